"""Simplification: flatten an expression to a sum of terms, and rebuild it in mlir-opt's order."""

from math import gcd

from padopt.affine.expr import AffineExpr, LinearForm, binary, constant, fits_int64, split_factor
from padopt.memo import memoized

_ZERO, _ONE = constant(0), constant(1)


class _Unflattenable(Exception):
    """A constant divisor is not positive, or a coefficient does not fit 64 bits."""


@memoized
def simplify(expr: AffineExpr, num_dims: int, num_symbols: int) -> AffineExpr:
    """Collect like terms. The value is kept wherever every symbolic divisor is positive."""
    if expr.depth == 1:
        return expr
    if not expr.is_pure_affine:
        expr = _cancel_symbols(expr)
    flattener = _Flattener()
    try:
        terms = flattener.flatten(expr)
    except _Unflattenable:
        return expr
    rebuilt = flattener.rebuild(terms)
    if expr.is_pure_affine or rebuilt is expr:
        return rebuilt
    return _total(terms, _semi_affine_order(flattener.ordered(terms), max(num_dims, num_symbols)))


class _Flattener:
    def __init__(self) -> None:
        self.opaque: dict[AffineExpr, int] = {}
        """Opaque terms, numbered as they are met."""

    def flatten(self, expr: AffineExpr) -> LinearForm:
        if expr.depth == 1:
            return LinearForm.of_term(expr)
        terms, right = self.flatten(expr.lhs), self.flatten(expr.rhs)
        if expr.kind == "+":
            terms.add(right)
        elif expr.rhs.kind != "constant":
            terms = self._as_term(binary(expr.kind, self.rebuild(terms), self.rebuild(right)))
        elif expr.kind == "*":
            terms = LinearForm().add(terms, expr.rhs.value)
        else:
            terms = self._divide(expr, terms, expr.rhs.value)
        if not all(map(fits_int64, terms.values())):
            raise _Unflattenable
        return terms

    def _divide(self, expr: AffineExpr, dividend: LinearForm, divisor: int) -> LinearForm:
        if divisor <= 0:
            raise _Unflattenable
        common = gcd(divisor, *dividend.values())
        quotient = LinearForm({term: factor // common for term, factor in dividend.items()})
        if common != divisor:
            reduced, rest = self.rebuild(quotient), divisor // common
            rounded = reduced.ceildiv(rest) if expr.kind == "ceildiv" else reduced // rest
            quotient = self._as_term(rounded)
        return dividend.add(quotient, -divisor) if expr.kind == "mod" else quotient

    def _as_term(self, expr: AffineExpr) -> LinearForm:
        if expr.depth > 1:
            self.opaque.setdefault(expr, len(self.opaque))
        return LinearForm.of_term(expr)

    def ordered(self, terms: LinearForm) -> list[AffineExpr]:
        """Dims, then symbols, then opaque terms."""

        def rank(term: AffineExpr) -> tuple[int, int]:
            if term.depth > 1:
                return 2, self.opaque[term]
            return term.kind == "symbol", term.value

        return sorted((term for term in terms if terms[term] and term is not _ONE), key=rank)

    def rebuild(self, terms: LinearForm) -> AffineExpr:
        return _total(terms, self.ordered(terms))


def _total(terms: LinearForm, order: list[AffineExpr]) -> AffineExpr:
    total = _ZERO
    for term in order:
        total += term * terms[term]
    return total + terms.constant


def _semi_affine_order(terms: list[AffineExpr], width: int) -> list[AffineExpr]:
    """Group the terms by the position of their leading dim or symbol; complex ones come last."""
    simple = [term for term in terms if term.depth == 2 and term.lhs.kind != "constant"]
    symbols = [term for term in terms if term.kind == "symbol"]
    dims = [term for term in terms if term.kind == "dim"]
    ranks: dict[AffineExpr, tuple[int, int]] = {}
    for count, term in enumerate(symbols + simple + dims):
        leader = term if term.depth == 1 else term.lhs
        if leader.kind == "symbol":
            ranks[term] = leader.value, width + count
        elif term is leader or term.rhs.kind == "constant":
            ranks[term] = leader.value, -1 - count
        else:
            ranks[term] = leader.value, term.rhs.value
    return sorted(ranks, key=ranks.__getitem__) + [term for term in terms if term not in ranks]


def _cancel_symbols(expr: AffineExpr) -> AffineExpr:
    """Carry out the divisions by a symbol that is a factor of the dividend."""
    if expr.depth == 1:
        return expr
    lhs, rhs = _cancel_symbols(expr.lhs), _cancel_symbols(expr.rhs)
    by_symbol = rhs.kind == "symbol"
    if expr.kind == "mod":
        if (by_symbol and _exact_quotient(expr.lhs, rhs)) or _is_rounded_down_to(lhs, rhs):
            return _ZERO
    elif expr.kind not in ("+", "*") and by_symbol and _rounded_quotient(expr.lhs, rhs, expr.kind):
        return _rounded_quotient(lhs, rhs, expr.kind) or binary(expr.kind, lhs, rhs)
    return binary(expr.kind, lhs, rhs)


def _exact_quotient(expr: AffineExpr, divisor: AffineExpr) -> AffineExpr | None:
    if expr.depth == 1:
        return _ONE if expr is divisor else _ZERO if expr is _ZERO else None
    if expr.kind in ("floordiv", "ceildiv"):
        return None
    lhs, rhs = _exact_quotient(expr.lhs, divisor), _exact_quotient(expr.rhs, divisor)
    if expr.kind == "*":
        return lhs * expr.rhs if lhs else expr.lhs * rhs if rhs else None
    return binary(expr.kind, lhs, rhs) if lhs and rhs else None


def _rounded_quotient(expr: AffineExpr, divisor: AffineExpr, kind: str) -> AffineExpr | None:
    """Two divisions that round the same way commute. Only one summand may be inexact."""
    if expr.kind == kind:
        inner = _rounded_quotient(expr.lhs, divisor, kind)
        return binary(expr.kind, inner, expr.rhs) if inner else None
    if expr.kind != "+":
        return _exact_quotient(expr, divisor)
    lhs, rhs = _exact_quotient(expr.lhs, divisor), _exact_quotient(expr.rhs, divisor)
    if lhs and not rhs:
        rhs = _rounded_quotient(expr.rhs, divisor, kind)
    elif rhs and not lhs:
        lhs = _rounded_quotient(expr.lhs, divisor, kind)
    return lhs + rhs if lhs and rhs else None


def _summands(expr: AffineExpr) -> list[AffineExpr]:
    return _summands(expr.lhs) + _summands(expr.rhs) if expr.kind == "+" else [expr]


def _is_rounded_down_to(expr: AffineExpr, modulus: AffineExpr) -> bool:
    """Whether `expr` is `e - e mod modulus`, as the bound of a peeled loop is."""
    summands = _summands(expr)
    for index, summand in enumerate(summands):
        term, factor = split_factor(summand)
        if factor == -1 and term.kind == "mod" and term.rhs is modulus:
            others = sum(summands[:index] + summands[index + 1 :], _ZERO)
            if simplify(others - term.lhs, 0, 0) is _ZERO:
                return True
    return False
