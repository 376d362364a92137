"""Looks for a test input on which two functions differ.

The search finds a valid test input and gives it the kinds of data that are always tried. It then
enters each branch, takes each size and scalar past the programs' constants, and tries the inputs of
`aims`. The remaining effort goes to edge values and random test inputs.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest

from padopt.checking.sampling.aimed_search import AimedSearch
from padopt.checking.sampling.aims import Attempt
from padopt.checking.sampling.data import FOR_FLOATS, FURTHER, PLAIN
from padopt.checking.sampling.input_space import InputSpace, TestInput
from padopt.checking.sampling.precision import moved_sums
from padopt.checking.sampling.shrinking import Difference, shrunk
from padopt.checking.sampling.tester import Tester
from padopt.checking.sampling.trials import Trials
from padopt.interpreter.traps import (
    OutOfWork,
    Unsupported,
)
from padopt.ir import Operation

# In the machine's units of work.
_EFFORT_ON_RANDOM_INPUTS = 300_000
_EFFORT_ON_EDGES = 900_000
_EFFORT_ON_THRESHOLDS = 5_000_000
_LIMIT_PAST_A_THRESHOLD = 2_500_000

_HIGHEST_RANK = 32
"""Some of NumPy's functions take no more dims than this."""
_MOST_RANDOM_INPUTS = 400
_MOST_RANDOM_DATA = 64
_KINDS = (*PLAIN, *PLAIN, *FOR_FLOATS, *FURTHER)


class Search(Tester):
    """A tester that chooses its own test inputs. `effort` scales the work that is optional."""

    def __init__(
        self, trials: Trials, new: Operation, space: InputSpace, effort: float = 1
    ) -> None:
        super().__init__(trials, new, space)
        self.effort = effort
        self.aimed = AimedSearch(self, effort)
        self.planned_work = float(_EFFORT_ON_EDGES)

    def run(self, is_covered: Callable[[], bool], *, must_finish: bool = True) -> Difference | None:
        """Returns the smallest difference that is found, if any.

        Raises Unsupported, or OverBudget if the required test inputs cannot all be run.
        `is_covered` tells whether enough code has run to stop at the usual effort. With
        `must_finish`, the search gives up as soon as it sees that the budget will not do.
        """
        _require_low_ranks([*self.old_code, *self.new_code])
        self.trials.machine.stepwise = moved_sums(self.old_code, self.new_code)
        self.trials.machine.prepare(self.trials.old)
        self.trials.machine.prepare(self.new)
        self.must_finish = must_finish
        found = self._first_difference(self._required_inputs())
        if not found and self.agreed and self.effort:
            try:
                found = self._first_difference(self._further_inputs(is_covered))
            except OutOfWork:
                if self.trials.work_left > _LIMIT_PAST_A_THRESHOLD:
                    raise
        return found and shrunk(found, self.attempt, self.trials)

    def _first_difference(self, attempts: Iterator[Attempt]) -> Difference | None:
        return next(filter(None, map(self.attempt, attempts)), None)

    def _required_inputs(self) -> Iterator[Attempt]:
        yield from self._first_inputs()
        if not self.agreed:
            return
        base, self.usual_cost = self.richest(), self.last_cost
        inputs = self.space.with_required_data(base)
        self.planned_work = self.trials.work + max(self.last_cost * len(inputs), _EFFORT_ON_EDGES)
        if self.must_finish and self.last_cost * (len(inputs) - 2) > self.trials.work_left:
            raise OutOfWork
        yield from map(Attempt, inputs)
        tested = self.last_blocks
        for seed, kind in enumerate(("fractions", "positive-fractions", "tiny", "constants") * 2):
            if self.evidence.blindness():
                yield Attempt(self.richest().with_kind(kind)._replace(seed=seed + 1))
        yield from self.aimed.into_new_branches(self.richest())
        end = self.trials.work + min(_EFFORT_ON_THRESHOLDS, self.trials.work_left / 3)
        yield from self._past_thresholds(end)
        yield from self.aimed.on_data(self.richest())
        yield from self.aimed.in_each_branch(tested)

    def _further_inputs(self, is_covered: Callable[[], bool]) -> Iterator[Attempt]:
        end = self.trials.work + self.effort * _EFFORT_ON_EDGES
        if self.space.variables:
            # Even a costly function is given the first edges, which are 0 and 1.
            end = max(end, self.trials.work + min(2 * self.usual_cost, _EFFORT_ON_THRESHOLDS))
        if self.space.variables or self.usual_cost < self.effort * _EFFORT_ON_EDGES:
            self.planned_work = end
            yield from self._edges(self.richest(), end)
            yield from self._random_inputs(end, is_covered)

    def _first_inputs(self) -> Iterator[Attempt]:
        """Yields random test inputs until there is a valid one to vary, preferably a cheap one."""
        if not self.space.variables:
            for kind in (*PLAIN, *FURTHER):
                if not self.agreed:
                    yield Attempt(self._fresh(0).with_kind(kind))
            return
        for n in range(300):
            effort = _EFFORT_ON_RANDOM_INPUTS if self.agreed else 3_600_000 + 4 * self.limit
            if len(self.agreed) >= 4 or (n >= 16 and self.agreed) or self.trials.work > effort:
                return
            input_ = self._fresh(n)
            if self.space.has_ids and n < 4:
                input_ = self.space.with_ids(input_)
            yield Attempt(self._with_random_data(input_) if n >= 8 and n % 2 else input_)

    def _limit_of_a_long_run(self) -> float:
        return min(_LIMIT_PAST_A_THRESHOLD, self.trials.work_left / 4)

    def _past_thresholds(self, end: float) -> Iterator[Attempt]:
        """Takes each variable in turn past the programs' constants, while the others stay small."""
        richest = self.richest()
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

    def _edges(self, base: TestInput, end: float) -> Iterator[Attempt]:
        """Yields the optional kinds of data, and each variable at each of its edge values."""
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
                yield Attempt(self._with_random_data(space.aimed(self.richest(), random)))
            elif space.variables and random.random() < 0.6:
                input_ = self.richest() if n % 3 == 0 else random.choice(list(self.agreed))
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
            numbers = [n if n <= 2 else 2 + (n - 2) % (self.largest_size - 1) for n in numbers]
        if turn % 8 == 5 and variables:
            # Many functions accept arguments that are all of one size.
            common = self.random.choice((1, 2, 4, *self.space.constants.sizes[:8]))
            numbers = [
                common if v.role == "size" else n for v, n in zip(variables, numbers, strict=True)
            ]
        return TestInput(tuple(numbers), ("fractions",) * len(self.space.parameters))

    def _with_random_data(self, input_: TestInput) -> TestInput:
        random = self.random
        input_ = input_._replace(seed=random.randrange(1 << 16), planted=())
        choice = random.random()
        if choice < 0.3 and self.space.variables:
            return input_.with_kind(random.choice(("fractions", "mixed")))
        if choice < 0.6:
            return input_.with_kind(random.choice(_KINDS))
        return input_._replace(kinds=tuple(random.choice(_KINDS) for _ in input_.kinds))


def _require_low_ranks(functions: Iterable[Operation]) -> None:
    for op in (op for function in functions for op in function.walk()):
        types = [*op.operand_types, *op.result_types]
        ranks = [len(getattr(type_, "shape", ())) for type_ in types]
        if max([len(getattr(op, "iterators", ())), *ranks]) > _HIGHEST_RANK:
            stop = Unsupported(f"it has more than {_HIGHEST_RANK} dims or loops")
            stop.op = op
            raise stop
