"""Runs two functions on the test inputs that a search proposes, and records the outcomes."""

from random import Random

from padopt.checking.sampling.aims import Attempt
from padopt.checking.sampling.coverage import Coverage
from padopt.checking.sampling.data import PLAIN
from padopt.checking.sampling.evidence import Evidence
from padopt.checking.sampling.input_space import InputSpace, TestInput
from padopt.checking.sampling.repair import Failure, Repairer
from padopt.checking.sampling.shrinking import Difference
from padopt.checking.sampling.trials import OutsideAssumptions, Trials
from padopt.interpreter.functions import with_callees
from padopt.interpreter.traps import (
    FailedAssertion,
    OutOfWork,
    OverBudget,
    RoundingDependent,
    Stop,
    Trap,
)
from padopt.ir import Block, Operation, SymbolTables

# In the machine's units of work.
FIRST_LIMIT_OF_A_RUN = 80_000
LIMIT_FOR_LARGE_NUMBERS = 500_000
_EFFORT_ON_ASSERTIONS = 500_000
_EFFORT_ON_OVERFLOWS = 1_500_000
_CHEAP_RUN = 8_000

_ELEMENTS_PER_UNIT_OF_LIMIT = 4
_LARGE = 24


class _Found(Exception):
    """Ends a repair, one of whose invalid test inputs has shown a difference."""

    def __init__(self, difference: Difference) -> None:
        self.difference = difference


class Tester:
    """Tries test inputs on two functions, and keeps what the runs have shown."""

    def __init__(self, trials: Trials, new: Operation, space: InputSpace) -> None:
        self.trials, self.new, self.space = trials, new, space
        symbols = SymbolTables()
        self.old_code, self.new_code = (with_callees(x, symbols) for x in (trials.old, new))
        self.coverage = Coverage(self.old_code, self.new_code)
        self.checks_assertions = True
        """Whether the new function must stop at an assertion wherever the original does."""
        self.runs_over_budget = 0
        self.random = Random(0)
        self.repairer = Repairer(trials.old, space, self.random)
        self.evidence = Evidence(trials.old, new, space)
        self.agreed: dict[TestInput, tuple[float, ...]] = {}
        """The test inputs on which the functions agreed, ranked by how much they exercised."""
        self.blind: set[TestInput] = set()
        """The agreeing test inputs whose results could not have shown a fault."""
        self.refused: set[TestInput] = set()
        """The inputs that the new function may refuse and did, as those past its last bucket."""
        self.noisy: set[TestInput] = set()
        """The inputs on which rounding could have hidden a fault."""
        self.covered: set[Block] = set()
        """The blocks of either function that ran on the inputs that agreed."""
        self.elements_compared = 0
        self.dropped: tuple[TestInput, Stop] | None = None
        """The first test input that was of no use, and why."""
        self.has_only_trapped = True
        """Whether the original has trapped on every test input so far."""
        self.limit = float(FIRST_LIMIT_OF_A_RUN)
        self._runs_cut_short = 0
        self.largest_size = 13 if len(space.variables) <= 8 else 5
        self.last_cost = 0.0
        """The work of the last test input that agreed."""
        self.usual_cost = 0.0
        self.must_finish = True
        self.costs: dict[TestInput, float] = {}
        self.pioneers: dict[TestInput, set[Block]] = {}
        """The test inputs that were the first to reach some steered blocks, with those blocks."""
        self.last_blocks: set[Block] = set()
        self.has_reduced = False
        self.overflow: Operation | None = None
        """An `arith.fptosi` with an unsigned result, in a run in which the original trapped."""
        self._work_on_assertions = self._work_on_overflows = 0.0

    @property
    def always_overflows(self) -> bool:
        """Whether the search for an input on which `overflow` does no harm is given up."""
        return not self.agreed and self._work_on_overflows > _EFFORT_ON_OVERFLOWS

    def attempt(self, attempt: Attempt) -> Difference | None:
        trials, (input_, keep, limit, repairs, is_near_miss) = self.trials, attempt
        if input_ in self.agreed:
            return None
        start = trials.work
        try:
            if repairs:
                valid = self.repairer.repair(
                    input_, lambda p: p in self.agreed or self._run_original(p, limit), keep
                )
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
        limit = limit or (LIMIT_FOR_LARGE_NUMBERS if is_large else None)
        try:
            most = limit or self._longest_run()
            if finding := trials.compare(
                self.new, most, has_doubts=has_reduced or not is_near_miss
            ):
                return Difference(valid, finding)
        except OutsideAssumptions:
            self.refused.add(valid)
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
        self.last_cost = trials.work - start
        self._record(valid, entered, steps, has_reduced=has_reduced)
        return None

    def richest(self) -> TestInput:
        return max(self.agreed, key=self.agreed.__getitem__)

    def has_reached(self, variable: int, number: int) -> bool:
        """Whether the functions have agreed with a variable at least as far from 0 as `number`."""
        return any(input_.numbers[variable] / number >= 1 for input_ in self.agreed)

    def _longest_run(self) -> float:
        """The most work that one run may take if all required test inputs are to fit the budget."""
        return self.trials.budget / (len(PLAIN) + 1 if self.must_finish else 1)

    def _run_original(self, input_: TestInput, limit: float | None = None) -> Failure | bool:
        """Runs the original. Returns True on success, its trap, or False if it costs too much."""
        trials, machine, has_variables = (
            self.trials,
            self.trials.machine,
            bool(self.space.variables),
        )
        if self.always_overflows:
            return False
        most = limit or (self.limit if has_variables else self._longest_run())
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
                self.limit *= 8
                return self._run_original(input_)
            self._drop(input_, stop)
            if isinstance(stop, Trap):
                failure = Failure((stop.op, stop.stage), stop.gap, machine.steps)
                if isinstance(stop, FailedAssertion) and self.checks_assertions:
                    self._require_a_stop(input_, stop, limit)
                elif machine.unsigned_conversion and not machine.allows_unsigned:
                    self.overflow = machine.unsigned_conversion
                    self._work_on_overflows += machine.work
                return failure
            self.has_only_trapped = False
            self.runs_over_budget += 1
            return False
        finally:
            if machine.work > _CHEAP_RUN and len(self.agreed) < 4:
                self.largest_size = max(3, self.largest_size * 3 // 4)
        self.has_only_trapped = False
        if not self.agreed:
            self.limit = max(self.limit, 2 * machine.work)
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
            most = limit or max(LIMIT_FOR_LARGE_NUMBERS, 4 * self.limit)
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
        if self.limit > self._longest_run() and not self.agreed:
            raise OutOfWork
        self._runs_cut_short += 1
        return self._runs_cut_short % 3 == 0 and self.limit <= self._longest_run()

    def _drop(self, input_: TestInput, stop: Stop) -> None:
        self.dropped = self.dropped or (input_, stop.with_traceback(None))

    def _record(
        self, input_: TestInput, entered: set[Block], steps: int, *, has_reduced: bool
    ) -> None:
        results = self.trials.expected
        if self.evidence.add(input_, results, has_reduced=has_reduced):
            self.blind.add(input_)
        if input_ not in self.blind or not has_reduced:
            self.last_blocks = entered | self.trials.entered
            if first := (self.last_blocks & self.coverage.blocks) - self.covered:
                self.pioneers[input_] = first
            self.covered |= self.last_blocks
        self.has_reduced |= has_reduced
        self.costs[input_] = self.last_cost
        elements = sum(array.data.size for array in results)
        self.elements_compared += elements
        expense = int(self.last_cost // (2 * _CHEAP_RUN)).bit_length()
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
