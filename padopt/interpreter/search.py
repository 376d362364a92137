"""Looks for an input on which two functions differ."""

from collections.abc import Callable, Iterator
from itertools import count, zip_longest
from random import Random
from typing import NamedTuple

from padopt.interpreter import calling
from padopt.interpreter.calling import observables, observe
from padopt.interpreter.comparison import first_difference
from padopt.interpreter.data import ESSENTIAL, KINDS
from padopt.interpreter.machine import Machine
from padopt.interpreter.repair import Failure, Repairer
from padopt.interpreter.space import Point, Space
from padopt.interpreter.stops import OverBudget, Stop, Trap, Unsteady
from padopt.interpreter.values import Array, Data
from padopt.ir import Block, Operation

# In the machine's units of work.
_EFFORT_ON_RANDOM_POINTS = 400_000
_EFFORT_ON_EDGES = 1_500_000
_EFFORT_ON_SHRINKING = 500_000
_FIRST_LIMIT_OF_A_RUN = 100_000
_MOST_RANDOM_POINTS = 400
_MOST_RANDOM_DATA = 16


class Difference(NamedTuple):
    point: Point
    finding: str | Trap
    """The element that differs, or where the new function traps."""


class Search:
    """Raises Unsupported or OverBudget if it cannot finish."""

    def __init__(
        self, old: Operation, new: Operation, space: Space, report: Callable[[float], None]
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

    def _points(self, is_complete: Callable[[], bool]) -> Iterator[tuple[Point, int | None]]:
        space, random = self.space, self.random
        for n in range(200 if space.variables else 1):
            if (n >= 4 and self.agreed) or (n and self.work > _EFFORT_ON_EDGES):
                break
            yield self._fresh(n), None
        base = self._richest() if self.agreed else self._fresh(0)
        self._planned = max(self._planned, self.work * len(ESSENTIAL))
        if space.filled:
            yield from ((base.with_kind(kind), None) for kind in ESSENTIAL[1:])
        edges = [
            [(base.with_number(n, number), n) for number in space.edges(variable)]
            for n, variable in enumerate(space.variables)
        ]
        kinds = [(base.with_kind(kind), None) for kind in KINDS[len(ESSENTIAL) :] if space.filled]
        for round_ in zip_longest(kinds[::2], kinds[1::2], *edges):
            yield from (step for step in round_ if step and self.work < _EFFORT_ON_EDGES)
        enough = min(self.work + _EFFORT_ON_RANDOM_POINTS, _EFFORT_ON_EDGES)
        most = _MOST_RANDOM_POINTS if space.variables else _MOST_RANDOM_DATA * bool(space.filled)
        for n in count():
            is_late = self.work > 2 * _EFFORT_ON_EDGES or n >= 4 * most
            if is_late or ((self.work > enough or n >= most) and is_complete()):
                return
            if self.agreed and space.variables and random.random() < 0.6:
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
            self.work += 40 + work
            budget = min(limit, calling.BUDGET - self.work)
            return observe(self.machine, function, arguments, budget)
        finally:
            self.work += self.machine.work
            self._report()

    def _attempt(self, point: Point) -> Failure | bool:
        """Run the old function."""
        try:
            if self.agreed and self.space.element_count(point) > 30 * self._limit:
                return False
            self._expected = self._observe(self.old, point, self._limit)
        except (Trap, Unsteady, OverBudget) as stop:
            if isinstance(stop, OverBudget):
                if not self.space.variables or self.work >= calling.BUDGET:
                    raise
                # A long run is worth it only if it reaches code that no short one has.
                if self.machine.work > self._limit and not self.machine.entered <= self.covered:
                    self._limit *= 8
                    return self._attempt(point)
            self.dropped = self.dropped or (point, stop.with_traceback(None))
            if isinstance(stop, Trap):
                return Failure((stop.op, stop.stage), stop.gap, self.machine.steps)
            return False
        self._limit = max(self._limit, int(2 * self.machine.work) * (not self.agreed))
        return True

    def _try(self, start: Point, keep: int | None = None) -> Difference | None:
        point = self.repairer.repair(start, self._attempt, keep)
        if point is None or point in self.agreed:
            return None
        entered, steps = self.machine.entered, self.machine.steps
        try:
            if finding := self._differs(self.new, point):
                return Difference(point, finding)
        except Unsteady as stop:
            self.dropped = self.dropped or (point, stop.with_traceback(None))
            return None
        elements = sum(array.data.size for array in self._expected)
        self.elements_compared += elements
        self.covered |= entered | self.machine.entered
        self.agreed[point] = (len(entered), elements > 0, min(steps, 150), -steps)
        return None

    def _differs(self, function: Operation, point: Point) -> str | Trap | None:
        """Holds a function to what the old one gave last."""
        try:
            seen = self._observe(function, point, calling.BUDGET)
        except Trap as trap:
            return trap.with_traceback(None)
        self.work += 30 + sum(array.data.size for array in seen) / 100
        return first_difference(self._expected, seen, observables(self.old))

    def _shrunk(self, found: Difference) -> Difference:
        """A difference on smaller numbers and plainer data, if there is one."""
        enough = self.work + _EFFORT_ON_SHRINKING

        def weight(point: Point) -> tuple[int, int]:
            return sum(map(abs, point.numbers)), sum(kind != "mixed" for kind in point.kinds)

        def smaller(point: Point) -> Iterator[tuple[Point, int | None]]:
            for n, number in enumerate(point.numbers):
                sign = 1 if number > 0 else -1
                for less in dict.fromkeys((0, 1, 2, abs(number) // 2, abs(number) - 1)):
                    if 0 <= less < abs(number):
                        alike = tuple(sign * less if x == number else x for x in point.numbers)
                        yield point._replace(numbers=alike), n
                        yield point.with_number(n, sign * less), n
            yield point.with_kind("mixed"), None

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
            return self._differs(function, point)
        except Stop:
            return None

    def arguments(self, point: Point) -> list[Data]:
        return self.space.arguments(point)[0]
