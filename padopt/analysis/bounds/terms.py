"""Turns quantities into polynomials, and gathers what their producers say about them."""

from collections.abc import Callable, Sequence
from math import gcd
from typing import NamedTuple

from padopt.affine.expr import AffineExpr, fits_int64
from padopt.analysis import iree
from padopt.analysis.bounds import polynomials as poly
from padopt.analysis.bounds.assumptions import STATING_OPS, stated_facts
from padopt.analysis.bounds.polynomials import Polynomial
from padopt.ir import Extent, Fact, Formula, Operation, Quantity, Value
from padopt.ir.sizes import Atom

# Past these limits a quantity is an unknown, so a query's cost does not grow with the function.
MAX_DEPTH = 160
"""The deepest that a query follows expressions and producers, counted together."""
MAX_ATOMS = 200
MAX_DEGREE = 4
MAX_MONOMIALS = 32


class Relation(NamedTuple):
    """A `Fact` about a term, or "quotient": it is the floor of one operand over the other."""

    kind: str
    operands: "Sequence[Term]"
    given: "Sequence[Term]" = ()


class Term:
    """A quantity's value. Wherever it is defined, its relations hold and its parts are defined."""

    __slots__ = ("parts", "relations", "value")

    def __init__(
        self, value: Polynomial, parts: "Sequence[Term]" = (), relations: Sequence[Relation] = ()
    ) -> None:
        self.value = value
        self.parts = parts
        self.relations = relations


_AT_LEAST_ZERO = Relation("at-least", (Term({}),))


class FactCache(dict[Atom, Sequence[Fact]]):
    """The facts about each atom. The op that defines an atom is asked only once."""

    def __missing__(self, atom: Atom) -> Sequence[Fact]:
        value = _value_of(atom)
        owner = value.op or value.block.parent_op
        facts: Sequence[Fact] = ()
        if owner is not None and isinstance(atom, Extent):
            tied = iree.tied_sizes(owner).get(atom.dim)
            size = Formula.of(tied) if tied else owner.size_of(value, atom.dim)
            facts = () if size is None else (Fact("equal", (size,)),)
        elif value.op is not None and value.op.name in STATING_OPS:
            facts = stated_facts(value.op, value)
        elif owner is not None:
            facts = owner.facts_about(value)
        if owner is not None and value.op is None:
            # A value from inside the region would be that of another iteration.
            facts = [fact for fact in facts if not _looks_inside(fact, owner)]
        self[atom] = facts
        return facts


def _value_of(atom: Atom) -> Value:
    return atom.value if isinstance(atom, Extent) else atom


def _is_inside(atom: Atom, op: Operation) -> bool:
    value = _value_of(atom)
    return (value.op is None or value.op.parent is not None) and op.defines(value)


def _looks_inside(fact: Fact, op: Operation) -> bool:
    formulas = (*fact.formulas, *fact.given)
    return any(_is_inside(atom, op) for formula in formulas for atom in formula.atoms)


class Expansion:
    """The terms of one query. A variable's number is above those of all that it depends on.

    With `stop_at`, the atoms that it accepts are not looked into, and an induction variable stays
    a variable. Without it, that is `lower + n * step`, which exposes divisibility.
    """

    def __init__(self, facts: FactCache, stop_at: Callable[[Atom], bool] | None = None) -> None:
        self.variables: list[Term] = []
        self.atom_of: dict[int, Atom] = {}
        self.stopped: set[int] = set()
        self._facts = facts
        self._stop_at = stop_at
        self._terms: dict[Atom, Term] = {}
        self._quotients: dict[object, Term] = {}
        self._entered: list[Operation] = []
        self._atoms_left = MAX_ATOMS

    def term(self, quantity: Quantity, depth: int = 0) -> Term:
        formula = Formula.of(quantity)
        return self._expression(formula.expr, formula.atoms, depth)

    def quotient(self, dividend: Term, divisor: Term) -> Term:
        """The term for `dividend floordiv divisor`. Equal quotients share one variable."""
        parts = (dividend, divisor)
        if not divisor.value:
            return self._variable(parts)
        whole, rest = poly.divide(dividend.value, divisor.value)
        by, sign = divisor.value, 1
        if (amount := poly.as_number(by)) is not None:
            carried, sign, rest, amount = _reduced_fraction(rest, amount)
            whole, by = poly.shift(whole, carried), poly.number(amount)
        if not rest:
            return Term(whole, parts)
        key = frozenset(rest.items()), frozenset(by.items())
        if key not in self._quotients:
            relation = Relation("quotient", (Term(rest), Term(by)))
            self._quotients[key] = self._variable((), [relation])
        shared = self._quotients[key]
        return Term(poly.add(whole, shared.value, sign), (*parts, shared))

    def _variable(self, parts: Sequence[Term] = (), relations: Sequence[Relation] = ()) -> Term:
        self.variables.append(Term({(len(self.variables),): 1}, parts, relations))
        return self.variables[-1]

    def _expression(self, expr: AffineExpr, atoms: Sequence[Atom], depth: int) -> Term:
        if expr.kind == "constant":
            return Term(poly.number(expr.value))
        if expr.kind == "symbol":
            return self._atom(atoms[expr.value], depth + 1)
        if depth > MAX_DEPTH:
            return self._variable()
        lhs = self._expression(expr.lhs, atoms, depth + 1)
        rhs = self._expression(expr.rhs, atoms, depth + 1)
        if expr.kind == "+":
            return self._limited(poly.add(lhs.value, rhs.value), lhs, rhs)
        if expr.kind == "*":
            return self._limited(poly.multiply(lhs.value, rhs.value), lhs, rhs)
        if expr.kind == "ceildiv":
            return _negated(self.quotient(_negated(lhs), rhs))
        quotient = self.quotient(lhs, rhs)
        if expr.kind == "floordiv":
            return quotient
        rounded = poly.multiply(quotient.value, rhs.value)
        return self._limited(poly.subtract(lhs.value, rounded), quotient)

    def _limited(self, value: Polynomial, *parts: Term) -> Term:
        is_small = len(value) <= MAX_MONOMIALS and all(
            len(monomial) <= MAX_DEGREE and fits_int64(c) for monomial, c in value.items()
        )
        return Term(value, parts) if is_small else self._variable(parts)

    def _atom(self, atom: Atom, depth: int) -> Term:
        if atom in self._terms:
            return self._terms[atom]
        relations = [_AT_LEAST_ZERO] if isinstance(atom, Extent) else []
        is_stop = self._is_stop(atom)
        if not is_stop and depth <= MAX_DEPTH and self._atoms_left > 0:
            self._atoms_left -= 1
            producer = _value_of(atom).op
            if producer is not None and producer.regions and self._stop_at:
                self._entered.append(producer)
            for fact in self._facts[atom]:
                operands = [self.term(formula, depth + 2) for formula in fact.formulas]
                given = [self.term(formula, depth + 2) for formula in fact.given]
                relations.append(Relation(fact.relation, operands, given))
        term = self._terms[atom] = self._substituted(relations) or self._variable((), relations)
        if self.variables and term is self.variables[-1]:
            self.atom_of[len(self.variables) - 1] = atom
            if is_stop:
                self.stopped.add(len(self.variables) - 1)
        return term

    def _is_stop(self, atom: Atom) -> bool:
        # What is reached through an op's result, but lives in its regions, is out of scope.
        return (
            self._stop_at is not None
            and not any(_is_inside(atom, op) for op in self._entered)
            and self._stop_at(atom)
        )

    def _substituted(self, relations: list[Relation]) -> Term | None:
        """The term, if some relation gives its value outright."""
        for relation in relations:
            kind, operands, given = relation
            if given:
                continue
            if kind == "multiple" and self._stop_at is None:
                count = self._variable()
                return Term(poly.multiply(count.value, operands[0].value), (count,), relations)
            if len(operands) == 1 and kind in ("equal", "min", "max", "one-of"):
                others = [other for other in relations if other is not relation]
                return Term(operands[0].value, operands, others)
            if kind == "induction" and self._stop_at is None:
                lower, _, step = operands
                count = self._variable((), [_AT_LEAST_ZERO])
                value = poly.add(lower.value, poly.multiply(count.value, step.value))
                return Term(self._limited(value).value, (count,), relations)
        return None


def _negated(term: Term) -> Term:
    return Term(poly.scale(term.value, -1), (term,))


def _reduced_fraction(dividend: Polynomial, divisor: int) -> tuple[int, int, Polynomial, int]:
    """(k, sign, p, d) such that the floor of the fraction is `k + sign * (p floordiv d)`.

    `p / d` is in lowest terms; p leads with a positive coefficient and has a constant in [0, d).
    """
    if divisor < 0:
        dividend, divisor = poly.scale(dividend, -1), -divisor
    sign = -1 if any(dividend) and dividend[max(dividend)] < 0 else 1
    if sign < 0:
        dividend = poly.shift(poly.scale(dividend, -1), divisor - 1)
    carried, offset = divmod(dividend.get((), 0), divisor)
    common = gcd(divisor, *(c for monomial, c in dividend.items() if monomial))
    reduced = {monomial: c // common for monomial, c in dividend.items() if monomial}
    return sign * carried, sign, poly.shift(reduced, offset // common), divisor // common
