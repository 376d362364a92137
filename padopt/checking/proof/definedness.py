"""Shows that a function traps on no input on which the original is defined."""

from collections.abc import Collection, Iterator, Sequence
from itertools import product

from padopt.checking.proof import elements, integers
from padopt.checking.proof.execution import Obligation
from padopt.checking.proof.solver import Solver
from padopt.checking.proof.tensors import substitute
from padopt.checking.proof.terms import ZERO, Term, subterms
from padopt.ir import StringAttr

_MOST_VARIED_COUNTERS = 4


class Definedness:
    """What is known from the original not trapping.

    Its obligations hold in every iteration. The solver is told of the first and the last ones only:
    that is less than the truth, so it is sound, and it keeps quantifiers out of most queries.
    """

    def __init__(self, solver: Solver, assumptions: Collection[str]) -> None:
        self.solver = solver
        self.asserted: list[str] = []
        """The messages of the assertions that the user asked for, and that are taken to hold."""
        self._assumptions: dict[object, str] = {StringAttr(text): text for text in assumptions}
        self._valid: dict[Term, Obligation] = {}

    def assume(self, obligations: Sequence[Obligation]) -> None:
        for obligation in obligations:
            formula = obligation.formula
            if formula not in self._valid and not elements.depends_on_state(formula):
                self._valid[formula] = obligation
                for corner in _corners(obligation):
                    self.solver.assume(substitute(formula, corner))

    def first_unproved(self, obligations: Sequence[Obligation]) -> Obligation | None:
        for obligation in obligations:
            formula, op = obligation.formula, obligation.op
            if formula in self._valid:
                continue
            message = self._assumptions.get(op.attributes.get("msg"))
            if message is not None and op.name == "cf.assert" and not formula.free:
                self.solver.assume(formula)
                self.asserted.append(message)
            elif not self._proves(obligation):
                return obligation
            if not elements.depends_on_state(formula):
                self._valid[formula] = obligation
        return None

    def _proves(self, obligation: Obligation) -> bool:
        solver, path, condition = self.solver, obligation.path, obligation.condition
        if solver.proves(path, condition):
            return True
        in_loops = [known for known in self._valid.values() if known.formula.free]
        instances = [_in_same_iteration(known, obligation) for known in in_loops]
        if solver.proves(integers.both(path, *instances), condition):
            return True
        on_data = [known.formula for known in in_loops if _is_about_data(known.formula)]
        return bool(on_data) and solver.proves_with(path, condition, on_data)


def _corners(obligation: Obligation) -> Iterator[dict[Term, Term]]:
    """The first and the last iteration of each loop on which the condition depends."""
    relevant = set(obligation.condition.free)
    for name, trips in reversed(obligation.counters):
        if name in relevant:
            relevant |= trips.free
    varied = [name for name, _ in obligation.counters if name in relevant]
    for choices in product([False, True], repeat=len(varied)):
        if len(varied) > _MOST_VARIED_COUNTERS and 1 < sum(choices) < len(varied):
            continue
        is_last = dict(zip(varied, choices, strict=True))
        corner: dict[Term, Term] = {}
        for name, trips in obligation.counters:
            corner[name] = substitute(trips, corner) - 1 if is_last.get(name) else ZERO
        yield corner


def _in_same_iteration(known: Obligation, wanted: Obligation) -> Term:
    """`known`, in the iteration of `wanted` for the loops that are as long, and else the first."""
    iteration: dict[Term, Term] = {}
    unused = list(wanted.counters)
    for name, trips in known.counters:
        length = substitute(trips, iteration)
        alike = next((counter for counter in unused if counter.trips is length), None)
        iteration[name] = ZERO if alike is None else alike.name
        unused = [counter for counter in unused if counter is not alike]
    return substitute(known.formula, iteration)


def _is_about_data(condition: Term) -> bool:
    return any(term.kind in ("integer_of", "is_defined") for term in subterms(condition))
