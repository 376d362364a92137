"""Decides which aimed test inputs two functions need, and how much work each aim may take."""

from collections.abc import Iterable, Iterator
from itertools import islice, product

from padopt.checking.sampling.aims import Aims, Attempt, selecting_ops
from padopt.checking.sampling.changed_expressions import ChangedExpressions, NearMiss
from padopt.checking.sampling.expressions import origin_of
from padopt.checking.sampling.input_space import TestInput
from padopt.checking.sampling.precision import has_other_conversions
from padopt.checking.sampling.tables import changed_entries, indexed_extents
from padopt.checking.sampling.tester import FIRST_LIMIT_OF_A_RUN, LIMIT_FOR_LARGE_NUMBERS, Tester
from padopt.interpreter.formats import format_of
from padopt.interpreter.ops.kernels import DIVISIONS
from padopt.interpreter.traps import (
    Stop,
)
from padopt.ir import DYNAMIC, Block, SymbolTables

# In the machine's units of work.
_EFFORT_ON_AN_AIM = 200_000
_EFFORT_ON_FIRST_AIMS = 1_500_000
_EFFORT_ON_BRANCHES = 5_000_000

_COST_OF_ALL_BRANCHES = 100
"""How many usual test inputs the branches may cost together, if that is more than their effort."""


class AimedSearch:
    """The aimed phases of a search. Each yields attempts, and sees in `tester` what they showed."""

    def __init__(self, tester: Tester, effort: float) -> None:
        self.trials, self.space, self.effort = tester.trials, tester.space, effort
        self.near_misses: list[NearMiss] = []
        """The changed expressions that differ from their originals, though no whole run did."""
        self._tester = tester
        self._aims = Aims(tester.space, tester.new)

    def on_data(self, base: TestInput) -> Iterator[Attempt]:
        """Yields the test inputs of `Aims` that apply to these two functions."""
        aims, old, new = self._aims, self._tester.old_code, self._tester.new_code
        if self.trials.machine.stepwise or has_other_conversions(old, new):
            yield from self._affordable(aims.long_sums(base), 1 + len(self.space.variables))
        if ops := selecting_ops([*old, *new]):
            yield from self._affordable(aims.lone_extremes([base, *self._longest()], ops), 4)
        extents = self._table_extents(base)
        if extents:
            rows = list(dict.fromkeys(n for x in changed_entries(old, new) for n in x.position))
            rows += [n for n in self.space.constants.compared[-6:] if n > 0]
            attempts = aims.table_rows(base, extents, rows)
            yield from self._affordable(attempts, 2 + min(len(rows), 4))
            yield from self._affordable(self._in_long_tables(), 2)
        if any(op.name == "cf.assert" for function in old for op in function.walk()):
            attempts = aims.malformed(base, extents)
            yield from self._affordable(attempts, 5 * (len(self.space.variables) + len(extents)))
        # Expressions are compared at these edges anyway, but not for the traps of their divisions.
        divides = any(op.name.partition(".")[2] in DIVISIONS for f in new for op in f.walk())
        yield from self._affordable(aims.extreme_numbers(base, in_tensors=divides), 0)
        yield from self._at_changed_expressions(base)

    def into_new_branches(self, base: TestInput) -> Iterator[Attempt]:
        """Sets each variable to each compared constant and one more, until all blocks have run."""
        trials, space = self.trials, self.space
        yield from self._affordable(self._aims.common_sizes(base), 2)
        # A bucket costs as much as its size, however small the first test input was.
        effort = max(_EFFORT_ON_BRANCHES, _COST_OF_ALL_BRANCHES * self._tester.usual_cost)
        end = trials.work + min(effort, trials.work_left * 2 / 3)
        numbers = sorted({n + step for n in space.constants.compared for step in (0, 1) if n >= 0})
        for number, n in product(numbers, range(len(space.variables))):
            input_ = base.with_number(n, number)
            if self._tester.coverage.is_whole(self._tester.covered):
                return
            if trials.work >= end:
                self._tester.runs_over_budget += 1
                return
            if not space.holds(input_) or self._is_past_the_buckets(n, number):
                continue
            earlier = list(self._tester.pioneers)
            yield Attempt(input_, n, (end - trials.work) / 2)
            # With buckets for two dims, each new size of one goes with each size of the other.
            for other in earlier if len(self._tester.pioneers) > len(earlier) else ():
                combined = other.with_number(n, number)
                if trials.work < end and space.holds(combined):
                    yield Attempt(combined, n, (end - trials.work) / 2)

    def _is_past_the_buckets(self, n: int, number: int) -> bool:
        """Whether an input was refused for a lesser value of variable `n`, and for that alone."""
        agreed, ties = self._tester.agreed, self._tester.repairer.ties
        largest = [max(column) for column in zip(*(x.numbers for x in agreed), strict=True)]
        own = set(next((tie for tie in ties if n in tie), [n]))
        return any(
            input_.numbers[n] <= number
            and {k for k, value in enumerate(input_.numbers) if value > largest[k]} == own
            for input_ in self._tester.refused
        )

    def in_each_branch(self, tested: set[Block]) -> Iterator[Attempt]:
        """Gives the kinds of data that show a wrong padding to each block outside `tested`."""
        tester, kinds = self._tester, ("negative", "infinite", "one-nan", "positive")
        others = [
            input_
            for input_, blocks in tester.pioneers.items()
            if self.space.filled
            and blocks - tested
            and tester.costs[input_] < LIMIT_FOR_LARGE_NUMBERS
        ]
        attempts = (Attempt(input_.with_kind(kind)) for kind, input_ in product(kinds, others))
        return self._affordable(attempts, 2 * len(others))

    def _affordable(self, attempts: Iterable[Attempt], least: int) -> Iterator[Attempt]:
        """Yields attempts for a fixed effort. The first `least` may cost several times as much."""
        start = self.trials.work
        usual = _EFFORT_ON_AN_AIM * max(self.effort, 0.25)
        most = min(
            max(_EFFORT_ON_FIRST_AIMS, 2 * self._tester.usual_cost), self.trials.work_left / 3
        )
        limit = min(
            max(LIMIT_FOR_LARGE_NUMBERS, 2 * self._tester.usual_cost), self.trials.work_left / 3
        )
        for n, attempt in enumerate(attempts):
            if self.trials.work - start + self._tester.usual_cost > (
                most if n < least else min(usual, most)
            ):
                return
            yield attempt._replace(limit=limit)

    def _longest(self) -> list[TestInput]:
        """For each size, the cheap test input on which it was the largest."""
        cheap = [x for x, cost in self._tester.costs.items() if cost < FIRST_LIMIT_OF_A_RUN]
        sizes = [n for n, v in enumerate(self.space.variables) if v.role == "size" and cheap]
        return list(dict.fromkeys(max(cheap, key=lambda x: x.numbers[n]) for n in sizes))

    def _in_long_tables(self) -> Iterator[Attempt]:
        """Yields indices at the end of each dynamic table, made twice as long as it has been."""
        for input_ in self._longest():
            most = max(input_.numbers)
            longer = input_._replace(
                numbers=tuple(2 * n if n == most else n for n in input_.numbers)
            )
            if self.space.holds(longer) and (extents := self._table_extents(longer)):
                yield from islice(self._aims.table_rows(longer, extents, ()), 2)

    def _table_extents(self, base: TestInput) -> dict[int, int]:
        """For each integer argument that indexes a table, how many rows it can reach."""
        space, symbols, extents = self.space, SymbolTables(), {}
        scalars = [v.argument for v in space.variables if v.role == "number"]
        for n in (*space.integer_data, *scalars):
            found = indexed_extents(space.parameters[n], symbols)
            if DYNAMIC in found and n not in scalars:
                found.update(base.numbers)
            if (end := max(found, default=0)) > 1:
                end = min(end, int(format_of(space.parameters[n].type).highest) + 1)
                extents[n] = self._defined_below(base, n, end)
        return extents

    def _defined_below(self, base: TestInput, argument: int, end: int) -> int:
        """Bisects for the end of the valid indices, since they may be scaled before their use."""
        low, high, start = 0, end, self.trials.work
        row = end - 1
        while high - low > 1 and self.trials.work - start < min(
            _EFFORT_ON_FIRST_AIMS, self.trials.work_left / 8
        ):
            try:
                arguments, _ = self.space.arguments(self.space.with_data(base, argument, (row,)))
                self.trials.run_original(arguments, self._tester.limit)
                low = row
            except Stop:
                high = row
            row = (low + high) // 2
        return low + 1

    def _at_changed_expressions(self, base: TestInput) -> Iterator[Attempt]:
        """Runs the whole functions on the operands at which a changed expression may be wrong."""
        changed = ChangedExpressions(
            self._tester.old_code, self._tester.new_code, is_finite=self.space.is_finite
        )
        self.trials.work += min(changed.work, self.trials.work_left / 2)
        for miss in changed.near_misses:
            attempts = [
                x for probe in miss.probes for x in self._aims.probed(base, probe, is_thorough=True)
            ]
            sources = {origin_of(leaf.source) for leaf in miss.probes[0].leaves if leaf.source}
            is_direct = len(sources & {*self.space.parameters}) == len(miss.probes[0].leaves)
            unclear, tried = len(self._tester.noisy) + self._tester.runs_over_budget, 0
            for attempt in self._affordable(attempts, len(attempts)):
                tried += 1
                yield attempt._replace(is_near_miss=is_direct)
            is_clear = (
                tried == len(attempts)
                and unclear == len(self._tester.noisy) + self._tester.runs_over_budget
            )
            # Without a reduction to hide it, a fault in direct reach of the arguments would show.
            if not (is_direct and is_clear) or self._tester.has_reduced:
                self.near_misses.append(miss)
        probed = (
            x for probe in changed.probes for x in self._aims.probed(base, probe, is_thorough=False)
        )
        yield from self._affordable(probed, 2)
