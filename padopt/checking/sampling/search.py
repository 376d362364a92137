"""Looks for an input on which two functions differ.

The search finds a valid test input, gives it the kinds of data that are always tried, and takes
each size and scalar past the programs' constants. The remaining effort goes to edge values and
random test inputs.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import product, zip_longest
from random import Random

from padopt.checking.sampling.aims import Aims, Attempt, selecting_ops
from padopt.checking.sampling.changed_expressions import ChangedExpressions, NearMiss
from padopt.checking.sampling.coverage import Coverage
from padopt.checking.sampling.data import FOR_FLOATS, FURTHER, PLAIN
from padopt.checking.sampling.evidence import Evidence
from padopt.checking.sampling.expressions import origin_of
from padopt.checking.sampling.input_space import InputSpace, TestInput
from padopt.checking.sampling.precision import has_other_conversions, moved_sums
from padopt.checking.sampling.repair import Failure, Repairer
from padopt.checking.sampling.shrinking import Difference, shrunk
from padopt.checking.sampling.tables import changed_entries, indexed_extents
from padopt.checking.sampling.trials import OutsideAssumptions, Trials
from padopt.interpreter.formats import format_of
from padopt.interpreter.functions import with_callees
from padopt.interpreter.traps import (
    FailedAssertion,
    OutOfWork,
    OverBudget,
    RoundingDependent,
    Stop,
    Trap,
    Unsupported,
)
from padopt.ir import DYNAMIC, Block, Operation, SymbolTables

# In the machine's units of work.
_EFFORT_ON_RANDOM_INPUTS = 300_000
_EFFORT_ON_EDGES = 900_000
_EFFORT_ON_THRESHOLDS = 5_000_000
_EFFORT_ON_AN_AIM = 200_000
_EFFORT_ON_FIRST_AIMS = 1_500_000
_EFFORT_ON_ASSERTIONS = 500_000
_FIRST_LIMIT_OF_A_RUN = 80_000
_CHEAP_RUN = 8_000
_LIMIT_FOR_LARGE_NUMBERS = 500_000
_LIMIT_PAST_A_THRESHOLD = 2_500_000

_ELEMENTS_PER_UNIT_OF_LIMIT = 4
_COST_OF_ALL_BRANCHES = 100
"""As a multiple of the cost of a usual test input."""
_HIGHEST_RANK = 32
"""NumPy's limit."""
_LARGE = 24
_MOST_RANDOM_INPUTS = 400
_MOST_RANDOM_DATA = 64
_KINDS = (*PLAIN, *PLAIN, *FOR_FLOATS, *FURTHER)


class _Found(Exception):
    """Ends a repair, one of whose invalid test inputs has shown a difference."""

    def __init__(self, difference: Difference) -> None:
        self.difference = difference


def _require_low_ranks(functions: Iterable[Operation]) -> None:
    for op in (op for function in functions for op in function.walk()):
        types = [*op.operand_types, *op.result_types]
        ranks = [len(getattr(type_, "shape", ())) for type_ in types]
        if max([len(getattr(op, "iterators", ())), *ranks]) > _HIGHEST_RANK:
            stop = Unsupported(f"it has more than {_HIGHEST_RANK} dims or loops")
            stop.op = op
            raise stop


class Search:
    """One search, and what it has seen. `effort` scales the work that is not required."""

    def __init__(
        self, trials: Trials, new: Operation, space: InputSpace, effort: float = 1
    ) -> None:
        self.trials, self.new, self.space, self.effort = trials, new, space, effort
        symbols = SymbolTables()
        self._old_code, self._new_code = (with_callees(x, symbols) for x in (trials.old, new))
        self.coverage = Coverage(self._old_code, self._new_code)
        self.checks_assertions = True
        """Whether the new function must stop at an assertion wherever the original does."""
        self.near_misses: list[NearMiss] = []
        """The changed expressions that differ from their originals, though no whole run did."""
        self.runs_over_budget = 0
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
        self._aims = Aims(space, new)
        self._costs: dict[TestInput, float] = {}
        self._pioneers: dict[TestInput, set[Block]] = {}
        """The test inputs that were the first to reach some steered blocks, with those blocks."""
        self._blocks_with_all_data: set[Block] = set()
        self._last_blocks: set[Block] = set()
        self._has_reduced = False
        self._work_on_assertions = 0.0

    def run(self, is_covered: Callable[[], bool], *, must_finish: bool = True) -> Difference | None:
        """Returns the smallest difference that is found, if any.

        Raises Unsupported, or OverBudget if the required test inputs cannot all be run.
        `is_covered` tells whether enough code has run to stop at the usual effort. With
        `must_finish`, the search gives up as soon as it sees that the budget will not do.
        """
        _require_low_ranks([*self._old_code, *self._new_code])
        self.trials.machine.stepwise = moved_sums(self._old_code, self._new_code)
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
        return found and shrunk(found, self._try, self.trials)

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
        self._blocks_with_all_data = self._last_blocks
        for seed, kind in enumerate(("fractions", "positive-fractions", "tiny", "constants") * 2):
            if self.evidence.blindness():
                yield Attempt(self._richest().with_kind(kind)._replace(seed=seed + 1))
        yield from self._into_new_branches(self._richest())
        end = self.trials.work + min(_EFFORT_ON_THRESHOLDS, self.trials.work_left / 3)
        yield from self._past_thresholds(end)
        yield from self._aimed_inputs(self._richest())
        yield from self._affordable(self._in_each_branch(), 2 * len(self._pioneers))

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

    def _aimed_inputs(self, base: TestInput) -> Iterator[Attempt]:
        """The test inputs of `Aims` that apply to these two functions."""
        aims, old, new = self._aims, self._old_code, self._new_code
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
        if any(op.name == "cf.assert" for function in old for op in function.walk()):
            attempts = aims.malformed(base, extents)
            yield from self._affordable(attempts, 5 * (len(self.space.variables) + len(extents)))
        yield from self._affordable(aims.extreme_numbers(base), 0)
        yield from self._at_changed_expressions(base)

    def _affordable(self, attempts: Iterable[Attempt], least: int) -> Iterator[Attempt]:
        """Yields attempts for a fixed effort. The first `least` may cost several times as much."""
        start = self.trials.work
        usual = _EFFORT_ON_AN_AIM * max(self.effort, 0.25)
        most = min(max(_EFFORT_ON_FIRST_AIMS, 2 * self._usual_cost), self.trials.work_left / 3)
        limit = min(max(_LIMIT_FOR_LARGE_NUMBERS, 2 * self._usual_cost), self.trials.work_left / 3)
        for n, attempt in enumerate(attempts):
            if self.trials.work - start + self._usual_cost > (
                most if n < least else min(usual, most)
            ):
                return
            yield attempt._replace(limit=limit)

    def _longest(self) -> list[TestInput]:
        """For each size, the cheap test input on which it was the largest."""
        cheap = [x for x, cost in self._costs.items() if cost < _FIRST_LIMIT_OF_A_RUN]
        sizes = [n for n, v in enumerate(self.space.variables) if v.role == "size" and cheap]
        return list(dict.fromkeys(max(cheap, key=lambda x: x.numbers[n]) for n in sizes))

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
                self.trials.run_original(arguments, self._limit)
                low = row
            except Stop:
                high = row
            row = (low + high) // 2
        return low + 1

    def _at_changed_expressions(self, base: TestInput) -> Iterator[Attempt]:
        """Runs the whole functions on the operands at which a changed expression may be wrong."""
        changed = ChangedExpressions(self._old_code, self._new_code, is_finite=self.space.is_finite)
        self.trials.work += min(changed.work, self.trials.work_left / 2)
        for miss in changed.near_misses:
            attempts = [x for probe in miss.probes for x in self._aims.probed(base, probe)]
            sources = {origin_of(leaf.source) for leaf in miss.probes[0].leaves if leaf.source}
            is_direct = len(sources & {*self.space.parameters}) == len(miss.probes[0].leaves)
            unclear, tried = len(self.noisy) + self.runs_over_budget, 0
            for attempt in self._affordable(attempts, len(attempts)):
                tried += 1
                yield attempt._replace(is_near_miss=is_direct)
            is_clear = tried == len(attempts) and unclear == len(self.noisy) + self.runs_over_budget
            # Without a reduction to hide it, a fault in direct reach of the arguments would show.
            if not (is_direct and is_clear) or self._has_reduced:
                self.near_misses.append(miss)
        probed = (x for probe in changed.probes for x in self._aims.probed(base, probe))
        yield from self._affordable(probed, 2)

    def _into_new_branches(self, base: TestInput) -> Iterator[Attempt]:
        """Each variable at and just past the constants in comparisons, while code has not run."""
        trials, space = self.trials, self.space
        yield from self._affordable(self._aims.common_sizes(base), 2)
        # A bucket costs as much as its size, however small the first test input was.
        effort = max(_EFFORT_ON_THRESHOLDS, _COST_OF_ALL_BRANCHES * self._usual_cost)
        end = trials.work + min(effort, trials.work_left * 2 / 3)
        numbers = sorted({n + step for n in space.constants.compared for step in (0, 1) if n >= 0})
        for number, n in product(numbers, range(len(space.variables))):
            input_ = base.with_number(n, number)
            if self.coverage.is_whole(self.covered):
                return
            if trials.work >= end:
                self.runs_over_budget += 1
                return
            if space.holds(input_):
                yield Attempt(input_, n, (end - trials.work) / 2)

    def _in_each_branch(self) -> Iterator[Attempt]:
        """Gives the kinds of data that show a wrong padding to the branches that have had none."""
        others = [x for x in self._pioneers if not self._pioneers[x] <= self._blocks_with_all_data]
        for kind, input_ in product(("negative", "infinite", "one-nan", "positive"), others):
            if self.space.filled and self._costs[input_] < _LIMIT_FOR_LARGE_NUMBERS:
                yield Attempt(input_.with_kind(kind))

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
        input_ = input_._replace(seed=random.randrange(1 << 16), planted=())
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
                failure = Failure((stop.op, stop.stage), stop.gap, machine.steps)
                if isinstance(stop, FailedAssertion) and self.checks_assertions:
                    self._require_a_stop(input_, stop, limit)
                return failure
            self.has_only_trapped = False
            self.runs_over_budget += 1
            return False
        finally:
            if machine.work > _CHEAP_RUN and len(self.agreed) < 4:
                self._largest_size = max(3, self._largest_size * 3 // 4)
        self.has_only_trapped = False
        if not self.agreed:
            self._limit = max(self._limit, 2 * machine.work)
        return True

    def _require_a_stop(
        self, input_: TestInput, failure: FailedAssertion, limit: float | None
    ) -> None:
        """Raises _Found unless the new function also stops at an assertion on this test input."""
        # Repairs fail the same few assertions again and again, so they get a fixed effort.
        if limit is None and self._work_on_assertions > _EFFORT_ON_ASSERTIONS:
            return
        start = self.trials.work
        try:
            most = limit or max(_LIMIT_FOR_LARGE_NUMBERS, 4 * self._limit)
            if lost := self.trials.compare_stop(self.new, failure.with_traceback(None), most):
                raise _Found(Difference(input_, lost))
        except OverBudget:
            self.runs_over_budget += 1
        finally:
            self._work_on_assertions += self.trials.work - start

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
        trials, (input_, keep, limit, repairs, is_near_miss) = self.trials, attempt
        if input_ in self.agreed:
            return None
        start = trials.work
        try:
            if repairs:
                valid = self.repairer.repair(input_, lambda p: self._run_original(p, limit), keep)
            else:
                valid = input_ if self._run_original(input_, limit) is True else None
        except _Found as found:
            return found.difference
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
            most = limit or self._longest_run()
            if finding := trials.compare(
                self.new, most, has_doubts=has_reduced or not is_near_miss
            ):
                return Difference(valid, finding)
        except OutsideAssumptions:
            return None
        except (RoundingDependent, OverBudget) as stop:
            if isinstance(stop, RoundingDependent):
                self.noisy.add(valid)
            elif limit is None:
                raise
            else:
                self.runs_over_budget += 1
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
            self._last_blocks = entered | self.trials.entered
            if first := (self._last_blocks & self.coverage.blocks) - self.covered:
                self._pioneers[input_] = first
            self.covered |= self._last_blocks
        self._has_reduced |= has_reduced
        self._costs[input_] = self._cost
        elements = sum(array.data.size for array in results)
        self.elements_compared += elements
        expense = int(self._cost // (2 * _CHEAP_RUN)).bit_length()
        # Sizes that few tiles divide show the most.
        breadth = sum(min(n, 3) + (n > 3 and n % 6 in (1, 5)) for n in input_.numbers)
        is_telling = input_ not in self.blind and not input_.planted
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
