"""The questions that rewrites ask about index values and extents."""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from math import inf
from typing import Literal, NamedTuple, TypeVar

from padopt.affine.expr import fits_int64
from padopt.analysis.bounds import polynomials as poly
from padopt.analysis.bounds.elimination import Budget
from padopt.analysis.bounds.polynomials import Polynomial
from padopt.analysis.bounds.solver import System
from padopt.analysis.bounds.substitution import Substitution
from padopt.analysis.bounds.terms import Expansion, FactCache
from padopt.analysis.cache import Analysis
from padopt.ir import Formula, Quantity
from padopt.ir.sizes import Atom

T = TypeVar("T")
Comparison = Literal["<", "<=", "==", "!=", ">=", ">"]

_OPPOSITE: dict[Comparison, Comparison] = {
    "<": ">=",
    "<=": ">",
    "==": "!=",
    "!=": "==",
    ">=": "<",
    ">": "<=",
}


class Answer(Enum):
    """Whether a relation holds always (YES) or never (NO). Only YES is true in a condition."""

    YES = "yes"
    NO = "no"
    UNKNOWN = "unknown"

    def __bool__(self) -> bool:
        return self is Answer.YES


class Bound(NamedTuple):
    """An upper bound: the min or the max of some formulas.

    It bounds a quantity where that is defined. Before a loop that does not run it may have any
    value, even a negative one, and it may divide by whatever the quantity divides by.
    """

    combine: Literal["min", "max"]
    formulas: tuple[Formula, ...]


class Bounds(Analysis):
    """Answers questions about index values, and remembers the facts and the answers."""

    def __init__(self, assumptions: Iterable[Quantity] = ()) -> None:
        """Bounds under assumptions, each of which is taken to be defined and >= 0."""
        self._assumptions = tuple(assumptions)
        self._defined: tuple[Quantity, ...] = ()
        self._facts = FactCache()
        self._shared_budget: Budget | None = None
        self._proofs: dict[object, bool] = {}
        self._maxima: dict[object, float] = {}

    def assuming(self, *nonnegative: Quantity) -> "Bounds":
        narrower = Bounds(self._assumptions + nonnegative)
        narrower._facts, narrower._defined = self._facts, self._defined
        return narrower

    def where_defined(self, *quantities: Quantity) -> "Bounds":
        """Bounds for places where the quantities are defined, such as inside a variable's loop."""
        narrower = self.assuming()
        narrower._defined += quantities
        return narrower

    def proves(self, lhs: Quantity, comparison: Comparison, rhs: Quantity) -> bool:
        """Whether the comparison is proven to hold. False means "not proven"."""
        key = _key(lhs), comparison, _key(rhs)
        if key not in self._proofs:
            self._proofs[key] = self._prove(lhs, comparison, rhs)
        return self._proofs[key]

    def compare(self, lhs: Quantity, comparison: Comparison, rhs: Quantity) -> Answer:
        if self.proves(lhs, comparison, rhs):
            return Answer.YES
        return Answer.NO if self.proves(lhs, _OPPOSITE[comparison], rhs) else Answer.UNKNOWN

    def is_nonnegative(self, quantity: Quantity) -> bool:
        known = Formula.of(quantity).constant
        return self.proves(quantity, ">=", 0) if known is None else known >= 0

    def is_multiple(self, quantity: Quantity, factor: Quantity) -> bool:
        """Whether the factor is proven to be positive and to divide the quantity."""
        remainder = Formula.of(quantity) % factor
        here = self.where_defined(quantity)
        return here.proves(factor, ">", 0) and here.proves(remainder, "==", 0)

    def upper(self, quantity: Quantity) -> int | None:
        """An inclusive constant upper bound. In code that is proven never to run, it is 0."""
        return self._extreme(quantity, 1)

    def lower(self, quantity: Quantity) -> int | None:
        return self._extreme(quantity, -1)

    def constant(self, quantity: Quantity) -> int | None:
        """The one value that the quantity takes, if that is proven."""
        highest = self._maximum(quantity, 1)
        is_fixed = abs(highest) != inf and highest == -self._maximum(quantity, -1)
        return self.upper(quantity) if is_fixed else None

    def upper_in_terms_of(
        self, quantity: Quantity, allowed: Callable[[Atom], bool]
    ) -> Bound | None:
        """An inclusive upper bound that uses only the atoms that `allowed` accepts."""
        here = self.where_defined(quantity)
        here._shared_budget = Budget()
        expansion = Expansion(self._facts, allowed)
        substitution = Substitution(expansion, here.is_nonnegative)
        estimate = substitution.upper(expansion.term(quantity).value) or [[]]
        fixed = self.upper(quantity)

        def is_within(first: Formula, second: Formula) -> bool:
            return here.proves(first, "<=", second)

        groups = []
        for limits in estimate:
            written = [
                substitution.formula(limit)
                for limit in limits
                if all(fits_int64(abs(coefficient)) for coefficient in limit.values())
            ]
            group = [] if fixed is None else [Formula.of(fixed)]
            group += [formula for formula in written if formula is not None]
            if not group:
                return None
            groups.append(_without_needless(group, is_within))
        groups = _without_needless(
            groups, lambda wide, narrow: all(any(is_within(n, w) for n in narrow) for w in wide)
        )
        if len(groups) == 1:
            return Bound("min", tuple(groups[0]))
        # A max of mins is no Bound. Any one member of each min will do.
        members = _without_needless([group[-1] for group in groups], lambda a, b: is_within(b, a))
        return Bound("max", tuple(members))

    def _difference(self, lhs: Quantity, rhs: Quantity) -> tuple[Polynomial, Callable[[], System]]:
        """`lhs - rhs`, and a function that gathers the facts, which a constant does not need."""
        expansion = Expansion(self._facts)
        left, right = expansion.term(lhs), expansion.term(rhs)

        def gather() -> System:
            assumed = [expansion.term(quantity) for quantity in self._assumptions]
            terms = [left, right, *assumed, *map(expansion.term, self._defined)]
            return System(terms, [term.value for term in assumed], self._shared_budget or Budget())

        return poly.subtract(left.value, right.value), gather

    def _prove(self, lhs: Quantity, comparison: Comparison, rhs: Quantity) -> bool:
        if comparison == "!=":
            return self.proves(lhs, "<", rhs) or self.proves(lhs, ">", rhs)
        difference, gather = self._difference(lhs, rhs)
        signs = (1, -1) if comparison == "==" else (1,) if comparison[0] == ">" else (-1,)
        margin = 0 if comparison[-1] == "=" else -1
        goals = [poly.shift(poly.scale(difference, sign), margin) for sign in signs]
        if not any(difference):
            return all(goal.get((), 0) >= 0 for goal in goals)
        return all(map(gather().proves, goals))

    def _maximum(self, quantity: Quantity, sign: int) -> float:
        key = _key(quantity), sign
        if key not in self._maxima:
            value, gather = self._difference(quantity, 0)
            value = poly.scale(value, sign)
            self._maxima[key] = gather().maximum(value) if any(value) else value.get((), 0)
        return self._maxima[key]

    def _extreme(self, quantity: Quantity, sign: int) -> int | None:
        highest = self._maximum(quantity, sign)
        if abs(highest) == inf:
            return None if highest > 0 else 0
        bound = sign * int(highest)
        return bound if fits_int64(bound) else None


def _key(quantity: Quantity) -> object:
    return (quantity.expr, quantity.atoms) if isinstance(quantity, Formula) else quantity


def _without_needless(items: Sequence[T], covers: Callable[[T, T], bool]) -> list[T]:
    """Drop each item that another one covers. Of two that cover each other, the first stays."""
    kept: list[T] = []
    for item in items:
        if not any(covers(other, item) for other in kept):
            kept = [other for other in kept if not covers(item, other)] + [item]
    return kept
