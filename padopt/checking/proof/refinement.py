"""Shows that a new element *refines* an old one: it is the same, unless the old one is poison.

The two terms are walked together, and the solver is only asked about indices. Where both are
elements of named tensors, it is shown once that the new tensor refines the old one wherever both
have an element. So a network is proved op by op, whatever its padding holds.
"""

from collections.abc import Sequence
from typing import NamedTuple

from padopt.checking.proof import elements, integers, laws, layouts, matching
from padopt.checking.proof.elements import POISON, value_of
from padopt.checking.proof.induction import loop_refines
from padopt.checking.proof.integers import both, inside, negation
from padopt.checking.proof.layouts import Layout
from padopt.checking.proof.operators import Operator
from padopt.checking.proof.padding import Padding
from padopt.checking.proof.reductions import FoldComparison
from padopt.checking.proof.sizes import is_nonlinear, without_carries
from padopt.checking.proof.solver import Solver
from padopt.checking.proof.tensors import Tensor, axes, substitute, unfolded, update_of
from padopt.checking.proof.terms import Term, number, variable

_WORK_PER_STEP = 200
_MOST_UNROLLED_STEPS = 8
_DEEPEST_UNFOLDING = 2
_DEEPEST_LEMMA = 6

_Digits = Sequence[Sequence[Term]]
"""The digits of the index in each dim; see `layouts`."""


class _Lemma(NamedTuple):
    """The new tensor refines the old one where both have an element, if `known` holds."""

    old: Tensor
    new: Tensor
    known: Term
    layouts: tuple[Layout, ...]
    """For each dim, where the new tensor has the old one's elements."""

    @classmethod
    def in_place(cls, old: Tensor, new: Tensor, known: Term) -> "_Lemma":
        return cls(old, new, known, ((),) * old.rank)

    def indices(self, digits: _Digits) -> tuple[list[Term], list[Term]]:
        pairs = [layouts.indices(*dim) for dim in zip(self.layouts, digits, strict=True)]
        return [old for old, _ in pairs], [new for _, new in pairs]

    def covers(self, digits: _Digits) -> Term:
        """The condition that both tensors have an element with these digits."""
        return integers.all_of(
            layouts.are_digits(own, [factor[side] for factor in layout], size)
            for side, tensor in enumerate([self.old, self.new])
            for own, layout, size in zip(digits, self.layouts, tensor.shape, strict=True)
        )


class _Postponed(Exception):
    """A lemma is needed that would nest too deeply, so it has to be proved first."""

    def __init__(self, lemma: _Lemma) -> None:
        self.lemma = lemma


class Refinement:
    """Compares the elements of one proof. `known` is a condition that their variables satisfy."""

    def __init__(self, solver: Solver, assumed: set[str], *, is_finite: bool) -> None:
        self.solver, self.assumed = solver, assumed
        self.padding = Padding(solver, assumed, is_finite=is_finite)
        self.suspicions: list[Term] = []
        """The conditions under which a comparison failed, and the functions may differ."""
        self.lemmas: dict[_Lemma, bool] = {}
        self._guesses = layouts.Guesses(solver)
        self._layouts: dict[tuple[Tensor, Tensor], tuple[Layout, ...]] = {}
        """The layouts in which a lemma about two tensors was last shown."""
        self._verdicts: dict[tuple[Term, Term, Term], bool] = {}
        self._variables = self._unfoldings = self._depth = 0

    def tensor_refines(self, old: Tensor, new: Tensor) -> bool:
        """Whether the new tensor refines the old one wherever both have an element."""
        goal = _Lemma.in_place(old, new, integers.TRUE)
        pending = [goal]
        while pending:
            try:
                self._lemma(pending[-1])
                pending.pop()
            except _Postponed as postponed:
                pending.append(postponed.lemma)
        return self.lemmas[goal]

    def _lemma(self, lemma: _Lemma) -> bool:
        if lemma in self.lemmas:
            return self.lemmas[lemma]
        if self._depth == _DEEPEST_LEMMA:
            raise _Postponed(lemma)
        outer = self._variables, self._unfoldings, self._depth
        # A lemma shares no variable with its user, and like names let layers share queries.
        self._variables, self._unfoldings, self._depth = 0, 0, self._depth + 1
        try:
            digits = [[self.fresh() for _ in range(len(x) + 1)] for x in lemma.layouts]
            at_old, at_new = lemma.indices(digits)
            known = both(lemma.known, lemma.covers(digits))
            self.lemmas[lemma] = self.refines(lemma.old.at(at_old), lemma.new.at(at_new), known)
            if self.lemmas[lemma]:
                self._layouts[lemma.old, lemma.new] = lemma.layouts
        finally:
            self._variables, self._unfoldings, self._depth = outer
        return self.lemmas[lemma]

    def fresh(self, kind: str = "variable") -> Term:
        self._variables += 1
        return variable("fresh", self._variables, kind=kind)

    def suspect(self, condition: Term) -> None:
        self.suspicions.append(condition)

    def shows(self, known: Term, claim: Term) -> bool:
        """Proves a claim, or else records its negation as a place to look for a difference."""
        if is_nonlinear(claim):
            claim = without_carries(self.solver, claim, known)
        if not (holds := self.solver.proves(known, claim)):
            self.suspect(both(known, negation(claim)))
        return holds

    def refines(self, old: Term, new: Term, known: Term) -> bool:
        if old is new or old is POISON:
            return True
        if (key := (old, new, known)) not in self._verdicts:
            self.solver.charge(_WORK_PER_STEP)
            self._verdicts[key] = (
                self._compare(*key)
                or self.solver.is_impossible(known)
                or self._compare_without_neutral(*key)
            )
        return self._verdicts[key]

    def _compare(self, old: Term, new: Term, known: Term) -> bool:
        a, b = elements.exact_integer(old), elements.exact_integer(new)
        if a is not None and b is not None:
            return self.shows(known, integers.equal(a, b))
        if new.kind == "if":
            return all(self.refines(old, x, there) for there, x in self.solver.cases(known, new))
        if old.kind == "if":
            return all(self.refines(x, new, there) for there, x in self.solver.cases(known, old))
        if old.kind == new.kind == "element":
            return self._compare_elements(old, new, known)
        if "fold" in (old.kind, new.kind) and "element" not in (old.kind, new.kind):
            return FoldComparison(self).refines(old, new, known) or self._unrolled(old, new, known)
        if old.kind == "element":
            return self.refines(unfolded(old), new, known)
        if new.kind == "element":
            return self.refines(old, unfolded(new), known)
        if old.kind == new.kind and self._compare_alike(old, new, known):
            return True
        if self._is_simplified(old, new, known):
            return True
        if old.kind != new.kind or old.kind == "float" or old.payload != new.payload:
            self.suspect(known)
        return False

    def _compare_without_neutral(self, old: Term, new: Term, known: Term) -> bool:
        """Compares two terms again, without an operand that is neutral where `known` holds.

        `x * 1` is simplified when it is built, but not if the ones come from a padded tensor.
        """
        a, b = (self.padding.without_neutral(term, known) for term in (old, new))
        return (a, b) != (old, new) and self.refines(a, b, known)

    def _compare_alike(self, old: Term, new: Term, known: Term) -> bool:
        match old.kind:
            case "argument" | "table":
                is_same = old.payload == new.payload
                return is_same and self.shows(known, integers.all_equal(old.args, new.args))
            case "carried":
                is_same = old.args[0] is new.args[0]
                return is_same and self.shows(known, integers.all_equal(old.args[1:], new.args[1:]))
            case "select":
                return self._all_refine(old.args, new.args, known)
            case "apply" if _allows(old.payload, new.payload):
                orders = new.payload.orders(new.args) or [new.args]
                return any(self._all_refine(old.args, args, known) for args in orders)
            case "loop":
                return loop_refines(self, old, new, known)
        return False

    def _all_refine(self, old: Sequence[Term], new: Sequence[Term], known: Term) -> bool:
        return all(self.refines(a, b, known) for a, b in zip(old, new, strict=True))

    def _compare_elements(self, old: Term, new: Term, known: Term) -> bool:
        a, b = old.payload, new.payload
        if old.args != new.args:
            old, new = (without_carries(self.solver, term, known) for term in (old, new))
        if a.rank == b.rank and self._refines_by_lemma(old, new, known):
            return True
        if a.rank < b.rank and not b.is_view and self._refines_packed(old, new, known):
            return True
        if b.is_view:
            return self.refines(old, unfolded(new), known)
        if a.is_view:
            return self.refines(unfolded(old), new, known)
        # The tensors are laid out in another way, or agree only on the part that is read.
        if self._unfoldings == _DEEPEST_UNFOLDING:
            return False
        self._unfoldings += 1
        try:
            return self.refines(unfolded(old), unfolded(new), known)
        finally:
            self._unfoldings -= 1

    def _refines_by_lemma(self, old: Term, new: Term, known: Term) -> bool:
        """Compares elements of tensors of one rank, by a lemma about all of their elements."""
        a, b = old.payload, new.payload
        if a == b:
            return self.solver.proves(known, integers.all_equal(old.args, new.args))
        # A few indices fit several layouts, so one that has served before goes first.
        for wanted in dict.fromkeys([self._layouts.get((a, b)), None]):
            found = self._guesses.of_elements(old.args, new.args, known, wanted)
            if found is not None:
                lemma, digits = _Lemma(a, b, _of_the_call(known), found[0]), found[1]
                at_old, at_new = lemma.indices(digits)
                is_there = integers.all_equal([*old.args, *new.args], [*at_old, *at_new])
                applies = both(is_there, lemma.covers(digits))
                if self.solver.proves(known, applies) and self._lemma(lemma):
                    return True
        return False

    def _refines_packed(self, old: Term, new: Term, known: Term) -> bool:
        """Compares elements by a lemma, where the new tensor is the old one in a packed layout."""
        a, b = old.payload, new.payload
        if (layout := matching.packed_layout(old.args, new.args, b.shape)) is None:
            return False
        packed = Tensor(b.shape, integers.if_else(inside(layout, a.shape), a.at(layout), POISON))
        at_new = dict(zip(axes(b.rank), new.args, strict=True))
        is_same_place = integers.all_equal(old.args, [substitute(x, at_new) for x in layout])
        lemma = _Lemma.in_place(packed, b, _of_the_call(known))
        applies = both(is_same_place, inside(old.args, a.shape), inside(new.args, b.shape))
        return self.solver.proves(known, applies) and self._lemma(lemma)

    def _unrolled(self, old: Term, new: Term, known: Term) -> bool:
        """Compares a short fold, step by step, with a term that is no fold."""
        fold = old if old.kind == "fold" else new
        trips, result = fold.args[:2]
        if old.kind == new.kind or trips.kind != "number" or trips.payload > _MOST_UNROLLED_STEPS:
            return False
        for n in range(trips.payload):
            result = update_of(fold, number(n), result)
        return self.refines(result, new, known) if fold is old else self.refines(old, result, known)

    def _is_simplified(self, old: Term, new: Term, known: Term) -> bool:
        """Whether the terms become the same once a law is applied or constants are folded."""
        if old.kind == "apply" and not old.payload.properties:
            operator: Operator = old.payload
            if (other := operator.other_than_neutral(old.args)) is not None:
                return self.refines(other, new, known)
            # With `nnan`, x * 0.0 is poison unless x is finite, and `nsz` frees its sign.
            is_lenient = "fast" in operator.flags or {"nnan", "nsz"} <= operator.flags
            if is_lenient and operator.name == laws.ZERO_IF_FINITE and value_of(new) == 0:
                return 0 in map(value_of, old.args)
        if old.kind not in ("apply", "select") and new.kind not in ("apply", "select"):
            return False
        values = self.padding.values(old, known)
        if values is None or len(values) > 1:
            return False
        return values[0] is POISON or values == self.padding.values(new, known)


def _of_the_call(known: Term) -> Term:
    """The part of a condition that depends only on the function's arguments."""
    return integers.all_of(x for x in integers.conjuncts(known) if not x.free)


def _allows(old: Operator, new: Operator) -> bool:
    """Whether the two are the same op, and the new one has no flag that the old one lacks."""
    return new.flags <= old.flags and old.without_flags == new.without_flags
