"""Runs two functions on one input, within the budget of their check."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from padopt.checking.sampling import data
from padopt.checking.sampling.comparison import Results, first_difference
from padopt.interpreter.calling import observables, observe
from padopt.interpreter.machine import Machine
from padopt.interpreter.traps import FailedAssertion, OutOfWork, RoundingDependent, Trap
from padopt.interpreter.values import Array, Data
from padopt.ir import Block, Operation, StringAttr


class LostAssertion(NamedTuple):
    """The original stops at an assertion, and the new function at none."""

    failure: FailedAssertion
    instead: Trap | None
    """The undefined behaviour that the new function runs into, or None if it returns."""


Finding = str | Trap | LostAssertion
"""A description of the element that differs, the trap of the new function, or a lost assertion."""


class OutsideAssumptions(Exception):
    """The new function has refused an input, by an assertion that the user asked for."""


class Trials:
    """Compares functions with an original, and counts the work in the machine's units.

    This knows nothing of how inputs are chosen, so any source of inputs can be replayed on it.
    `assumptions` are the messages of the `cf.assert` ops by which a new function may refuse one.
    """

    def __init__(
        self,
        old: Operation,
        budget: float,
        assumptions: Collection[str] = (),
        report: Callable[[float], None] = lambda work: None,
    ) -> None:
        self.old = old
        self.budget = budget
        self.work = 0.0
        self.machine = Machine(lambda work: report(self.work + work), data.stand_in)
        self.expected: list[Array] = []
        """The results of the original on the last input."""
        self.entered: set[Block] = set()
        """The blocks of the new function that ran in the last `compare`."""
        self.has_differed = False
        """Whether some results were not identical, though rounding may have excused them."""
        self._arguments: Sequence[Data] = ()
        self._assumptions = {StringAttr(message) for message in assumptions}

    @property
    def work_left(self) -> float:
        return self.budget - self.work

    def run_original(self, arguments: Sequence[Data], limit: float) -> None:
        """Sets the input for `compare`. Raises a `Stop` if the original gives no results."""
        self._arguments = arguments
        self.expected = self._observe(self.old, limit)

    def compare(
        self, function: Operation, limit: float, *, has_doubts: bool = True
    ) -> Finding | None:
        """How a function differs from the original on the last input, if it does.

        Raises RoundingDependent, OutsideAssumptions or OverBudget if the input does not tell.
        Without `has_doubts`, a large difference counts even if rounding could have caused it.
        """
        try:
            results = Results(self.expected, self._observe(function, limit))
        except Trap as trap:
            if trap.op and trap.op.attributes.get("msg") in self._assumptions:
                raise OutsideAssumptions from None
            return self._confirmed(trap.with_traceback(None), function)
        self.entered = self.machine.entered
        size = sum(array.data.size for array in results.new)
        self.work += 20 + size / 300
        if results.are_identical():
            return None
        self.work += 100 + size / 15
        self.has_differed = True
        try:
            wide_old = self._observe(self.old, self.budget, is_wide=True)
            is_open = self.machine.rounding.is_open
            wide = Results(wide_old, self._observe(function, self.budget, is_wide=True))
        except Trap:
            raise RoundingDependent from None
        is_open |= self.machine.rounding.is_open
        try:
            return first_difference(results, wide if is_open else None, observables(self.old))
        except RoundingDependent:
            if has_doubts:
                raise
            return first_difference(results, None, observables(self.old))

    def compare_stop(
        self, function: Operation, failure: FailedAssertion, limit: float
    ) -> LostAssertion | None:
        """Checks that a function stops at some assertion on the last input, as the original did.

        Raises OverBudget if the function runs for too long.
        """
        try:
            self._observe(function, limit)
        except FailedAssertion:
            return None
        except Trap as trap:
            lost = LostAssertion(failure, trap.with_traceback(None))
        else:
            lost = LostAssertion(failure, None)
        # The condition may depend on how a sum is rounded. The wide runs then agree.
        stops = [self._stops_when_wide(each) for each in (self.old, function)]
        return lost if stops[0] != stops[1] or not self.machine.rounding.is_open else None

    def replay(self, function: Operation, arguments: Sequence[Data]) -> Finding | None:
        """Runs the original and a function on an input, with all of the budget that is left."""
        try:
            self.run_original(arguments, self.budget)
        except FailedAssertion as failure:
            return self.compare_stop(function, failure, self.budget)
        return self.compare(function, self.budget)

    def _stops_when_wide(self, function: Operation) -> bool:
        try:
            self._observe(function, self.budget, is_wide=True)
        except (Trap, RoundingDependent) as stop:
            return isinstance(stop, FailedAssertion)
        return False

    def _confirmed(self, trap: Trap, function: Operation) -> Trap:
        """Returns `trap`, or raises RoundingDependent if the rounding of a sum may cause it."""
        try:
            self._observe(function, self.budget, is_wide=True)
        except Trap:
            return trap
        if self.machine.rounding.is_open:
            raise RoundingDependent
        return trap

    def _observe(self, function: Operation, limit: float, *, is_wide: bool = False) -> list[Array]:
        if self.work_left <= 0:
            raise OutOfWork
        self.machine.work = 0
        try:
            budget = min(limit, self.work_left)
            return observe(self.machine, function, self._arguments, budget, is_wide=is_wide)
        finally:
            self.work += 50 + self.machine.work
