"""Looks for an input on which two functions differ.

The search finds a valid test input, gives it the kinds of data that are always tried, and takes
each size and scalar past the programs' constants. The remaining effort goes to edge values and
random test inputs.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import product, zip_longest
from random import Random
from typing import NamedTuple

from padopt.checking.sampling.coverage import steered_blocks
from padopt.checking.sampling.data import FOR_FLOATS, FURTHER, PLAIN
from padopt.checking.sampling.evidence import Evidence
from padopt.checking.sampling.input_space import InputSpace, TestInput
from padopt.checking.sampling.repair import Failure, Repairer
from padopt.checking.sampling.trials import Finding, OutsideAssumptions, Trials
from padopt.interpreter.traps import OutOfWork, OverBudget, RoundingDependent, Stop, Trap
from padopt.ir import Block, Operation

# In the machine's units of work.
_EFFORT_ON_RANDOM_INPUTS = 300_000
_EFFORT_ON_EDGES = 900_000
_EFFORT_ON_THRESHOLDS = 5_000_000
_EFFORT_ON_SHRINKING = 500_000
_FIRST_LIMIT_OF_A_RUN = 80_000
_CHEAP_RUN = 8_000
_LIMIT_FOR_LARGE_NUMBERS = 500_000
_LIMIT_PAST_A_THRESHOLD = 2_500_000

_ELEMENTS_PER_UNIT_OF_LIMIT = 4
_LARGE = 24
_MOST_RANDOM_INPUTS = 400
_MOST_RANDOM_DATA = 64
_KINDS = (*PLAIN, *PLAIN, *FOR_FLOATS, *FURTHER)


class Attempt(NamedTuple):
    """A test input to try."""

    input_: TestInput
    keep: int | None = None
    """The variable that must keep its number if the test input needs repair."""
    limit: float | None = None
    """The most work for one run, if not the usual."""


class Difference(NamedTuple):
    input_: TestInput
    finding: Finding


class Search:
    """One search, and what it has seen. `effort` scales the work that is not required."""

    def __init__(
        self, trials: Trials, new: Operation, space: InputSpace, effort: float = 1
    ) -> None:
        self.trials, self.new, self.space, self.effort = trials, new, space, effort
        self.random = Random(0)
        self.repairer = Repairer(trials.old, space, self.random)
        self.evidence = Evidence(trials.old, new, space)
        self.agreed: dict[TestInput, tuple[float, ...]] = {}
        """The inputs on which both ran and agreed, each with a rank for how much it exercised."""
        self.blind: set[TestInput] = set()
        """Those of them whose results could not have shown a fault."""
        self.noisy: set[TestInput] = set()
        """The inputs on which rounding could have hidden a fault."""
        self.covered: set[Block] = set()
        """The blocks of either function that ran on the inputs that agreed."""
        self.elements_compared = 0
        self.dropped: tuple[TestInput, Stop] | None = None
        """The first test input that was of no use, and why."""
        self.has_only_trapped = True
        """Whether the original has trapped on every test input so far."""
        self.planned_work = float(_EFFORT_ON_EDGES)
        self._limit = float(_FIRST_LIMIT_OF_A_RUN)
        self._runs_cut_short = 0
        self._largest_size = 13 if len(space.variables) <= 8 else 5
        self._cost = 0.0
        """The work of the last test input that agreed."""
        self._usual_cost = 0.0
        self._must_finish = True

    def run(self, is_covered: Callable[[], bool], *, must_finish: bool = True) -> Difference | None:
        """Raises Unsupported, or OverBudget if the required inputs cannot all be run.

        `is_covered` tells whether enough code has run to stop at the usual effort. With
        `must_finish`, the search gives up as soon as it sees that the budget will not do.
        """
        self.trials.machine.prepare(self.trials.old)
        self.trials.machine.prepare(self.new)
        self._must_finish = must_finish
        found = self._first_difference(self._required_inputs())
        if not found and self.agreed and self.effort:
            try:
                found = self._first_difference(self._further_inputs(is_covered))
            except OutOfWork:
                if self.trials.work_left > _LIMIT_PAST_A_THRESHOLD:
                    raise
        return found and self._shrunk(found)

    def _first_difference(self, attempts: Iterator[Attempt]) -> Difference | None:
        return next(filter(None, map(self._try, attempts)), None)

    def _required_inputs(self) -> Iterator[Attempt]:
        yield from self._first_inputs()
        if not self.agreed:
            return
        base, self._usual_cost = self._richest(), self._cost
        inputs = self.space.with_required_data(base)
        self.planned_work = self.trials.work + max(self._cost * len(inputs), _EFFORT_ON_EDGES)
        if self._must_finish and self._cost * (len(inputs) - 2) > self.trials.work_left:
            raise OutOfWork
        yield from map(Attempt, inputs)
        for seed, kind in enumerate(("fractions", "positive-fractions", "tiny", "constants") * 2):
            if self.evidence.blindness():
                yield Attempt(self._richest().with_kind(kind)._replace(seed=seed + 1))
        for phase in self._into_new_branches, self._past_thresholds:
            yield from phase(
                self.trials.work + min(_EFFORT_ON_THRESHOLDS, self.trials.work_left / 3)
            )

    def _further_inputs(self, is_covered: Callable[[], bool]) -> Iterator[Attempt]:
        end = self.trials.work + self.effort * _EFFORT_ON_EDGES
        if self.space.variables:
            # Even a costly function is given the first edges, which are 0 and 1.
            end = max(end, self.trials.work + min(2 * self._usual_cost, _EFFORT_ON_THRESHOLDS))
        if self.space.variables or self._usual_cost < self.effort * _EFFORT_ON_EDGES:
            self.planned_work = end
            yield from self._edges(self._richest(), end)
            yield from self._random_inputs(end, is_covered)

    def _first_inputs(self) -> Iterator[Attempt]:
        """Points, until there is a valid one to vary, and if possible a cheap one."""
        if not self.space.variables:
            for kind in (*PLAIN, *FURTHER):
                if not self.agreed:
                    yield Attempt(self._fresh(0).with_kind(kind))
            return
        for n in range(300):
            effort = _EFFORT_ON_RANDOM_INPUTS if self.agreed else 3_600_000 + 4 * self._limit
            if len(self.agreed) >= 4 or (n >= 16 and self.agreed) or self.trials.work > effort:
                return
            input_ = self._fresh(n)
            yield Attempt(self._with_random_data(input_) if n >= 8 and n % 2 else input_)

    def _into_new_branches(self, end: float) -> Iterator[Attempt]:
        """Each variable at the constants that are compared with, while new code has not run."""
        blocks, base = set(steered_blocks(self.new)), self._richest()
        numbers = [number for number in self.space.constants.compared if number >= 0]
        for number, n in product(numbers, range(len(self.space.variables))):
            input_ = base.with_number(n, number)
            if self.trials.work < end and not blocks <= self.covered and self.space.holds(input_):
                yield Attempt(input_, n, self._limit_of_a_long_run())

    def _limit_of_a_long_run(self) -> float:
        return min(_LIMIT_PAST_A_THRESHOLD, self.trials.work_left / 4)

    def _past_thresholds(self, end: float) -> Iterator[Attempt]:
        """Each variable at ever larger numbers, while the others stay small."""
        richest = self._richest()
        peers = [p for p, rank in self.agreed.items() if rank[:3] >= self.agreed[richest][:3]]
        peers = [p for p in peers if p.kinds == richest.kinds and 1 not in p.numbers]
        base = min(peers, key=self.space.element_count, default=richest)
        ladders = [
            [(n, number) for number in ladder]
            for n, variable in enumerate(self.space.variables)
            for ladder in self.space.ladders(variable)
        ]
        failures: Counter[tuple[int, bool]] = Counter()
        for n, number in (rung for rungs in zip_longest(*ladders) for rung in rungs if rung):
            if (
                failures[n, number < 0] < 2
                and self.trials.work < end
                and not self.has_reached(n, number)
            ):
                yield Attempt(base.with_number(n, number), n, self._limit_of_a_long_run())
                failures[n, number < 0] += not self.has_reached(n, number)

    def has_reached(self, variable: int, number: int) -> bool:
        """Whether the functions have agreed with a variable at least as far from 0 as `number`."""
        return any(input_.numbers[variable] / number >= 1 for input_ in self.agreed)

    def _edges(self, base: TestInput, end: float) -> Iterator[Attempt]:
        """Each further kind of data, and each variable at each of its edges."""
        space = self.space
        data = list(map(Attempt, space.with_further_data(base)))
        edges = [
            [Attempt(base.with_number(n, number), n) for number in space.edges(variable)]
            for n, variable in enumerate(space.variables)
        ]
        for round_ in zip_longest(*edges, data[::2], data[1::2]):
            yield from (attempt for attempt in round_ if attempt and self.trials.work < end)

    def _random_inputs(self, end: float, is_covered: Callable[[], bool]) -> Iterator[Attempt]:
        space, random, trials = self.space, self.random, self.trials
        enough = min(trials.work + self.effort * _EFFORT_ON_RANDOM_INPUTS, end)
        most = _MOST_RANDOM_INPUTS if space.variables else _MOST_RANDOM_DATA * bool(space.filled)
        for n in range(4 * most):
            is_enough = trials.work > enough or n >= most
            if trials.work > end + 2 * _EFFORT_ON_EDGES or (is_enough and is_covered()):
                return
            if is_enough and n % 3 == 0 and any(v.compared for v in space.variables):
                yield Attempt(self._with_random_data(space.aimed(self._richest(), random)))
            elif space.variables and random.random() < 0.6:
                input_ = self._richest() if n % 3 == 0 else random.choice(list(self.agreed))
                for _ in range(random.choice((1, 1, 2, 3))):
                    keep = random.randrange(len(space.variables))
                    input_ = input_.with_number(
                        keep, space.draw(space.variables[keep], random, 0.6)
                    )
                yield Attempt(self._with_random_data(input_), keep)
            else:
                yield Attempt(self._with_random_data(self._fresh(n + 4)))

    def _fresh(self, turn: int) -> TestInput:
        """A random test input. The first turns give usual numbers, and later ones edges too."""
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
        return TestInput(tuple(numbers), ("fractions",) * len(self.space.parameters))

    def _with_random_data(self, input_: TestInput) -> TestInput:
        random = self.random
        input_ = input_._replace(seed=random.randrange(1 << 16))
        choice = random.random()
        if choice < 0.3 and self.space.variables:
            return input_.with_kind(random.choice(("fractions", "mixed")))
        if choice < 0.6:
            return input_.with_kind(random.choice(_KINDS))
        return input_._replace(kinds=tuple(random.choice(_KINDS) for _ in input_.kinds))

    def _richest(self) -> TestInput:
        return max(self.agreed, key=self.agreed.__getitem__)

    def _longest_run(self) -> float:
        """The work past which one run leaves no room for the other required ones."""
        return self.trials.budget / (len(PLAIN) + 1 if self._must_finish else 1)

    def _run_original(self, input_: TestInput, limit: float | None = None) -> Failure | bool:
        """True if the original gives results, and False if the test input is of no use."""
        trials, machine, has_variables = (
            self.trials,
            self.trials.machine,
            bool(self.space.variables),
        )
        most = limit or (self._limit if has_variables else self._longest_run())
        if has_variables and self.agreed:
            extra = self.space.element_count(input_) - self.space.element_count(
                next(iter(self.agreed))
            )
            if extra > _ELEMENTS_PER_UNIT_OF_LIMIT * most:
                return False
        try:
            arguments, work = self.space.arguments(input_)
            trials.work += work
            trials.run_original(arguments, most)
        except (Trap, OverBudget) as stop:
            if isinstance(stop, OverBudget) and (not has_variables or trials.work_left <= 0):
                raise
            if isinstance(stop, OutOfWork) and limit is None and self._deserves_longer():
                self._limit *= 8
                return self._run_original(input_)
            self._drop(input_, stop)
            if isinstance(stop, Trap):
                return Failure((stop.op, stop.stage), stop.gap, machine.steps)
            self.has_only_trapped = False
            return False
        finally:
            if machine.work > _CHEAP_RUN and len(self.agreed) < 4:
                self._largest_size = max(3, self._largest_size * 3 // 4)
        self.has_only_trapped = False
        if not self.agreed:
            self._limit = max(self._limit, 2 * machine.work)
        return True

    def _deserves_longer(self) -> bool:
        """Whether runs that were cut short reach code that short runs have failed to reach."""
        if self.trials.machine.entered <= self.covered:
            return False
        if self._limit > self._longest_run() and not self.agreed:
            raise OutOfWork
        self._runs_cut_short += 1
        return self._runs_cut_short % 3 == 0 and self._limit <= self._longest_run()

    def _drop(self, input_: TestInput, stop: Stop) -> None:
        self.dropped = self.dropped or (input_, stop.with_traceback(None))

    def _try(self, attempt: Attempt) -> Difference | None:
        trials, (input_, keep, limit) = self.trials, attempt
        if input_ in self.agreed:
            return None
        start = trials.work
        valid = self.repairer.repair(input_, lambda p: self._run_original(p, limit), keep)
        if valid is None or valid in self.agreed:
            return None
        machine = trials.machine
        entered, steps, has_reduced = machine.entered, machine.steps, machine.has_reduced
        start = max(start, trials.work - machine.work) if self.space.variables else start
        # Large numbers were our choice, and may be cheap only in the old function. On small ones,
        # a run without end is the new function's own doing.
        is_large = entered <= self.covered and any(abs(n) > _LARGE for n in valid.numbers)
        limit = limit or (_LIMIT_FOR_LARGE_NUMBERS if is_large else None)
        try:
            if finding := trials.compare(self.new, limit or self._longest_run()):
                return Difference(valid, finding)
        except OutsideAssumptions:
            return None
        except (RoundingDependent, OverBudget) as stop:
            if isinstance(stop, RoundingDependent):
                self.noisy.add(valid)
            elif limit is None:
                raise
            self._drop(valid, stop)
            return None
        self._cost = trials.work - start
        self._record(valid, entered, steps, has_reduced=has_reduced)
        return None

    def _record(
        self, input_: TestInput, entered: set[Block], steps: int, *, has_reduced: bool
    ) -> None:
        results = self.trials.expected
        if self.evidence.add(input_, results, has_reduced=has_reduced):
            self.blind.add(input_)
        if input_ not in self.blind or not has_reduced:
            self.covered |= entered | self.trials.entered
        elements = sum(array.data.size for array in results)
        self.elements_compared += elements
        expense = int(self._cost // (2 * _CHEAP_RUN)).bit_length()
        # Sizes that few tiles divide show the most.
        breadth = sum(min(n, 3) + (n > 3 and n % 6 in (1, 5)) for n in input_.numbers)
        is_telling = input_ not in self.blind
        is_small = all(abs(n) <= _LARGE for n in input_.numbers)
        is_ordinary = not {"fractions", "positive-fractions", "mixed"}.isdisjoint(input_.kinds)
        self.agreed[input_] = (
            *(is_telling, len(entered), elements > 0),
            *(
                is_small,
                is_ordinary,
                "fractions" in input_.kinds,
                -expense,
                min(steps, 150),
                breadth,
            ),
        )

    def _shrunk(self, found: Difference) -> Difference:
        """A difference on smaller numbers and plainer data, if there is one."""
        enough = self.trials.work + _EFFORT_ON_SHRINKING
        plain = ("mixed", "negative", "positive")

        def weight(input_: TestInput) -> tuple[int, int]:
            oddity = sum((kind != "mixed") + (kind not in plain) for kind in input_.kinds)
            return sum(map(abs, input_.numbers)), oddity

        def smaller(input_: TestInput) -> Iterator[Attempt]:
            for n, number in enumerate(input_.numbers):
                sign = 1 if number > 0 else -1
                steps = [abs(number) >> shift for shift in range(1, number.bit_length())]
                for less in dict.fromkeys([0, 1, 2, *(abs(number) - step for step in steps)]):
                    if 0 <= less < abs(number):
                        alike = tuple(sign * less if x == number else x for x in input_.numbers)
                        yield Attempt(input_._replace(numbers=alike), n, _EFFORT_ON_SHRINKING)
                        yield Attempt(input_.with_number(n, sign * less), n, _EFFORT_ON_SHRINKING)
            yield from (
                Attempt(input_.with_kind(kind), None, _EFFORT_ON_SHRINKING) for kind in plain
            )

        tried = {found.input_}
        pending = smaller(found.input_)
        while self.trials.work < enough and (attempt := next(pending, None)):
            if attempt.input_ in tried:
                continue
            tried.add(attempt.input_)
            try:
                other = self._try(attempt)
            except OverBudget:
                break
            if other and weight(other.input_) < weight(found.input_):
                found, pending = other, smaller(other.input_)
        return found
