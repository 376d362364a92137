"""Shows that a function traps on no input on which the original is defined."""

from collections.abc import Collection, Iterator, Sequence
from itertools import product

from padopt.checking.proof import elements, integers, matching
from padopt.checking.proof.execution import Counter, Obligation
from padopt.checking.proof.layouts import counted_in_digits
from padopt.checking.proof.sizes import is_about_data, is_nonlinear, without_carries
from padopt.checking.proof.solver import Solver
from padopt.checking.proof.tensors import substitute
from padopt.checking.proof.terms import ZERO, Term, subterms, variable
from padopt.ir import StringAttr

_MOST_VARIED_COUNTERS = 4
_READS = ("argument", "element", "table")


class Definedness:
    """Proves obligations from those that are known to hold, such as the original's.

    A known obligation holds in every iteration. The solver is told only of the first and
    the last one. That assumes less, so it is sound, and it keeps quantifiers out of most queries.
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
                # A gather through a merged dim would make every later query nonlinear.
                is_costly = formula.free and is_about_data(formula) and is_nonlinear(formula)
                for corner in () if is_costly else _corners(obligation):
                    self.solver.assume(substitute(formula, corner))

    def first_unproved(self, obligations: Sequence[Obligation]) -> Obligation | None:
        for obligation in obligations:
            formula, op = obligation.formula, obligation.op
            if formula in self._valid:
                continue
            message = self._assumptions.get(op.attributes.get("msg"))
            if message is not None and obligation.is_assertion and not formula.free:
                self.solver.assume(formula)
                self.asserted.append(message)
            elif not self.proves(obligation):
                return obligation
            if not elements.depends_on_state(formula):
                self._valid[formula] = obligation
        return None

    def proves(self, obligation: Obligation, premise: Term = integers.TRUE) -> bool:
        """Whether an obligation holds in each iteration in which the premise does."""
        if obligation.formula in self._valid:
            return True
        solver = self.solver
        obligation = obligation._replace(path=integers.both(obligation.path, premise))
        obligation = _in_digits(solver, obligation)
        path, condition = obligation.path, obligation.condition
        in_loops = [known for known in self._valid.values() if known.formula.free]
        on_data = [known for known in in_loops if is_about_data(known.formula)]
        instances = [x for known in on_data for x in _on_same_elements(known, obligation)]
        if instances:
            instances = [without_carries(solver, x, path) for x in instances]
            if solver.proves(integers.both(path, *instances), condition):
                return True
        if solver.proves(path, condition):
            return True
        instances = [_in_same_iteration(known, obligation) for known in in_loops]
        if obligation.is_assertion:
            # Padding changes the trip counts. Counters are named by depth, so these pair by it.
            instances += [known.formula for known in in_loops if known.is_assertion]
        if solver.proves(integers.both(path, *instances), condition):
            return True
        universal = [known.formula for known in on_data]
        return bool(universal) and solver.proves_with(path, condition, universal)


def _in_digits(solver: Solver, obligation: Obligation) -> Obligation:
    """Splits each counter that a gather divides by a size, as it does over a merged dim."""
    for counter in obligation.counters if is_about_data(obligation.condition) else ():
        quotients = (x.args for x in subterms(obligation.condition) if x.kind == "floordiv")
        sizes = [b for a, b in quotients if a is counter.name and not b.free][:1]
        digits = [variable("digit", counter.name.serial, n) for n in range(2)]
        if sizes and (found := counted_in_digits(solver, obligation.path, counter, digits, sizes)):
            path, value = found
            condition = without_carries(solver, substitute(obligation.condition, value), path)
            others = [x for x in obligation.counters if x is not counter]
            outer = Counter(digits[0], integers.ceildiv(counter.trips, sizes[0]))
            counters = *others, outer, Counter(digits[1], sizes[0])
            obligation = obligation._replace(counters=counters, path=path, condition=condition)
    return obligation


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
    """Instantiates `known` in the iteration of `wanted`.

    Loops are paired by their trip counts. One without a partner is taken at its first iteration.
    """
    iteration: dict[Term, Term] = {}
    unused = list(wanted.counters)
    for name, trips in known.counters:
        length = substitute(trips, iteration)
        alike = next((counter for counter in unused if counter.trips is length), None)
        iteration[name] = ZERO if alike is None else alike.name
        unused = [counter for counter in unused if counter is not alike]
    return substitute(known.formula, iteration)


def _on_same_elements(known: Obligation, wanted: Obligation) -> Iterator[Term]:
    """Instantiates `known` in the iterations that seem to read the elements that `wanted` reads."""
    renaming = {x.name: variable("known", n) for n, x in enumerate(known.counters)}
    formula = substitute(known.formula, renaming)
    unknowns, others = list(renaming.values()), [counter.name for counter in wanted.counters]
    for a, b in product(_reads(formula), _reads(wanted.condition)):
        if a.payload == b.payload:
            found = matching.equations(a, b, frozenset(unknowns + others))
            solution = matching.solved(matching.joined(found, unknowns), unknowns, others)
            yield substitute(formula, solution)


def _reads(condition: Term) -> list[Term]:
    return [x for x in subterms(condition) if x.kind in _READS and x.free]
