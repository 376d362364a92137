"""Looks for an input on which two functions differ."""

from collections.abc import Callable, Iterator
from itertools import zip_longest
from random import Random
from typing import NamedTuple

from padopt.checking.comparison import first_difference
from padopt.checking.data import ESSENTIAL, KINDS
from padopt.checking.input_space import InputSpace, Point
from padopt.checking.repair import Failure, Repairer
from padopt.interpreter import calling
from padopt.interpreter.calling import observables, observe
from padopt.interpreter.machine import Machine
from padopt.interpreter.traps import OverBudget, RoundingDependent, Stop, Trap
from padopt.interpreter.values import Array, Data
from padopt.ir import Block, Operation

# In the machine's units of work.
_EFFORT_ON_RANDOM_POINTS = 400_000
_EFFORT_ON_EDGES = 1_200_000
_EFFORT_ON_SHRINKING = 500_000
_FIRST_LIMIT_OF_A_RUN = 80_000
_CHEAP_RUN = 8_000
_LIMIT_FOR_LARGE_NUMBERS = 500_000
_LARGE = 24
_MOST_RANDOM_POINTS = 400
_MOST_RANDOM_DATA = 16

Start = tuple[Point, int | None]
"""A point to try, and the variable that must keep its number if the point needs repair."""


class Difference(NamedTuple):
    point: Point
    finding: str | Trap
    """The element that differs, or where the new function traps."""


class Search:
    """Raises Unsupported or OverBudget if it cannot finish."""

    def __init__(
        self, old: Operation, new: Operation, space: InputSpace, report: Callable[[float], None]
    ) -> None:
        self.old, self.new, self.space = old, new, space
        self.random = Random(0)
        self.repairer = Repairer(old, space, self.random)
        self.machine = Machine(lambda work: self._report(work))
        self.report = report
        self.work = 0.0
        self.agreed: dict[Point, tuple[int, ...]] = {}
        """The points on which both ran and agreed, each with a rank for how much it exercised."""
        self.covered: set[Block] = set()
        """The blocks of either function that ran on those points."""
        self.elements_compared = 0
        self.dropped: tuple[Point, Stop] | None = None
        """The first point that was of no use, and why."""
        self._limit = _FIRST_LIMIT_OF_A_RUN if space.variables else calling.BUDGET
        self._largest_size = 13 if len(space.variables) <= 8 else 5
        self._expected: list[Array] = []
        self._planned = float(_EFFORT_ON_EDGES)

    def run(self, is_complete: Callable[[], bool]) -> Difference | None:
        """`is_complete` tells whether enough has been covered to stop at the usual effort."""
        self.machine.prepare(self.old)
        self.machine.prepare(self.new)
        for point, keep in self._points(is_complete):
            if point not in self.agreed and (found := self._try(point, keep)):
                return self._shrunk(found)
        return None

    def _points(self, is_complete: Callable[[], bool]) -> Iterator[Start]:
        yield from self._first_points()
        if self.agreed:
            end = self.work + _EFFORT_ON_EDGES
            self._planned = max(end, self.work * len(ESSENTIAL))
            yield from self._edges(self._richest(), end)
            yield from self._random_points(end, is_complete)

    def _first_points(self) -> Iterator[Start]:
        """Until there is a valid point to vary, and if possible a cheap one."""
        if not self.space.variables:
            for kind in KINDS:
                yield from [] if self.agreed else [(self._fresh(0).with_kind(kind), None)]
            return
        for n in range(300):
            effort = _EFFORT_ON_RANDOM_POINTS if self.agreed else 3 * _EFFORT_ON_EDGES
            if len(self.agreed) >= 4 or (n >= 16 and self.agreed) or self.work > effort:
                return
            point = self._fresh(n)
            yield (self._with_random_data(point) if n >= 8 and n % 2 else point), None

    def _edges(self, base: Point, end: float) -> Iterator[Start]:
        """Each kind of data, and each variable at each of its edges."""
        space = self.space
        kinds = [(base.with_kind(kind), None) for kind in KINDS if space.filled]
        yield from kinds[: len(ESSENTIAL)]
        kinds = kinds[len(ESSENTIAL) :]
        edges = [
            [(base.with_number(n, number), n) for number in space.edges(variable)]
            for n, variable in enumerate(space.variables)
        ]
        for round_ in zip_longest(kinds[::2], kinds[1::2], *edges):
            yield from (start for start in round_ if start and self.work < end)

    def _random_points(self, end: float, is_complete: Callable[[], bool]) -> Iterator[Start]:
        space, random = self.space, self.random
        enough = min(self.work + _EFFORT_ON_RANDOM_POINTS, end)
        most = _MOST_RANDOM_POINTS if space.variables else _MOST_RANDOM_DATA * bool(space.filled)
        for n in range(4 * most):
            is_enough = self.work > enough or n >= most
            if self.work > end + _EFFORT_ON_EDGES or (is_enough and is_complete()):
                return
            if is_enough and n % 3 == 0 and any(v.compared for v in space.variables):
                yield self._with_random_data(space.aimed(self._richest(), random)), None
            elif space.variables and random.random() < 0.6:
                point = self._richest() if n % 3 == 0 else random.choice(list(self.agreed))
                for _ in range(random.choice((1, 1, 2, 3))):
                    keep = random.randrange(len(space.variables))
                    point = point.with_number(keep, space.draw(space.variables[keep], random, 0.6))
                yield self._with_random_data(point), keep
            else:
                yield self._with_random_data(self._fresh(n + 4)), None

    def _fresh(self, turn: int) -> Point:
        variables, odd = self.space.variables, 0.0 if turn < 4 else self.random.choice((0.1, 0.5))
        numbers = [self.space.draw(variable, self.random, odd) for variable in variables]
        if turn < 4 or turn % 2:
            numbers = [n if n <= 2 else 2 + (n - 2) % (self._largest_size - 1) for n in numbers]
        if turn % 8 == 5 and variables:
            # Many functions accept arguments that are all of one size.
            common = self.random.choice((1, 2, 4, *self.space.constants.sizes[:8]))
            numbers = [
                common if v.role == "size" else n for v, n in zip(variables, numbers, strict=True)
            ]
        return Point(tuple(numbers), ("mixed",) * len(self.space.parameters))

    def _with_random_data(self, point: Point) -> Point:
        random = self.random
        point = point._replace(seed=random.randrange(1 << 16))
        choice = random.random()
        if choice < 0.3 and self.space.variables:
            return point.with_kind("mixed")
        if choice < 0.6:
            return point.with_kind(random.choice(ESSENTIAL + KINDS))
        return point._replace(kinds=tuple(random.choice(ESSENTIAL + KINDS) for _ in point.kinds))

    def _richest(self) -> Point:
        return max(self.agreed, key=self.agreed.__getitem__)

    def _report(self, work: float = 0) -> None:
        self.report(min((self.work + work) / self._planned, 1.0))

    def _observe(self, function: Operation, point: Point, limit: float) -> list[Array]:
        self.machine.work = 0
        try:
            arguments, work = self.space.arguments(point)
            self.work += 70 + work
            budget = min(limit, calling.BUDGET - self.work)
            return observe(self.machine, function, arguments, budget)
        finally:
            self.work += self.machine.work
            if self.machine.work > _CHEAP_RUN and len(self.agreed) < 4:
                self._largest_size = max(3, self._largest_size * 3 // 4)
            self._report()

    def _attempt(self, point: Point) -> Failure | bool:
        """Run the old function."""
        try:
            if self.agreed and self.space.element_count(point) > 30 * self._limit:
                return False
            self._expected = self._observe(self.old, point, self._limit)
        except (Trap, RoundingDependent, OverBudget) as stop:
            if isinstance(stop, OverBudget):
                if not self.space.variables or self.work >= calling.BUDGET:
                    raise
                if self.machine.work > self._limit and self._deserves_longer():
                    self._limit *= 8
                    return self._attempt(point)
            self.dropped = self.dropped or (point, stop.with_traceback(None))
            if isinstance(stop, Trap):
                return Failure((stop.op, stop.stage), stop.gap, self.machine.steps)
            return False
        self._limit = max(self._limit, int(2 * self.machine.work) * (not self.agreed))
        return True

    def _deserves_longer(self) -> bool:
        """Whether a run that was cut short reaches code that short runs have failed to reach."""
        return self.work > _EFFORT_ON_RANDOM_POINTS and not self.machine.entered <= self.covered

    def _try(self, start: Point, keep: int | None = None) -> Difference | None:
        point = self.repairer.repair(start, self._attempt, keep)
        if point is None or point in self.agreed:
            return None
        entered, steps = self.machine.entered, self.machine.steps
        # Large numbers were our choice, and may be cheap only in the old function. On small ones,
        # a run without end is the new function's own doing.
        is_optional = entered <= self.covered and any(abs(n) > _LARGE for n in point.numbers)
        limit = _LIMIT_FOR_LARGE_NUMBERS if is_optional else calling.BUDGET
        try:
            if finding := self._differs(self.new, point, limit):
                return Difference(point, finding)
        except (RoundingDependent, OverBudget) as stop:
            if isinstance(stop, OverBudget) and not is_optional:
                raise
            self.dropped = self.dropped or (point, stop.with_traceback(None))
            return None
        elements = sum(array.data.size for array in self._expected)
        self.elements_compared += elements
        self.covered |= entered | self.machine.entered
        expense = int(self.machine.work // _CHEAP_RUN).bit_length()
        # Sizes that few tiles divide show the most.
        breadth = sum(min(n, 3) + (n > 3 and n % 6 in (1, 5)) for n in point.numbers)
        self.agreed[point] = (len(entered), elements > 0, -expense, min(steps, 150), breadth)
        return None

    def _differs(self, function: Operation, point: Point, limit: float) -> str | Trap | None:
        """Holds a function to what the old one gave last."""
        try:
            seen = self._observe(function, point, limit)
        except Trap as trap:
            return trap.with_traceback(None)
        self.work += 30 + sum(array.data.size for array in seen) / 100
        return first_difference(self._expected, seen, observables(self.old))

    def _shrunk(self, found: Difference) -> Difference:
        """A difference on smaller numbers and plainer data, if there is one."""
        enough = self.work + _EFFORT_ON_SHRINKING

        def weight(point: Point) -> tuple[int, int]:
            oddity = sum((kind != "mixed") + (kind not in ESSENTIAL) for kind in point.kinds)
            return sum(map(abs, point.numbers)), oddity

        def smaller(point: Point) -> Iterator[Start]:
            for n, number in enumerate(point.numbers):
                sign = 1 if number > 0 else -1
                steps = [abs(number) >> shift for shift in range(1, number.bit_length())]
                for less in dict.fromkeys([0, 1, 2, *(abs(number) - step for step in steps)]):
                    if 0 <= less < abs(number):
                        alike = tuple(sign * less if x == number else x for x in point.numbers)
                        yield point._replace(numbers=alike), n
                        yield point.with_number(n, sign * less), n
            yield from ((point.with_kind(kind), None) for kind in ESSENTIAL)

        tried = {found.point}
        pending = smaller(found.point)
        while self.work < enough and (step := next(pending, None)):
            if step[0] in tried:
                continue
            tried.add(step[0])
            try:
                other = self._try(*step)
            except OverBudget:
                break
            if other and weight(other.point) < weight(found.point):
                found, pending = other, smaller(other.point)
        return found

    def finding_in(self, function: Operation, point: Point) -> str | Trap | None:
        """How another version of the function differs from the old one on a point, if it does."""
        self.work = 0
        try:
            self._expected = self._observe(self.old, point, calling.BUDGET)
            return self._differs(function, point, calling.BUDGET)
        except Stop:
            return None

    def arguments(self, point: Point) -> list[Data]:
        return self.space.arguments(point)[0]
