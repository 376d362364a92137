"""Affine expressions. Building one applies the local rules of mlir-opt, so both print alike."""

from collections.abc import Callable, Iterator, Sequence
from math import gcd
from typing import Literal
from weakref import WeakValueDictionary

from padopt.memo import memoized

Kind = Literal["dim", "symbol", "constant", "+", "*", "floordiv", "ceildiv", "mod"]
Namer = Callable[[int], str]

_INT64_LIMIT = 1 << 63


class LinearForm(dict["AffineExpr", int]):
    """A view of an expression as a sum: the coefficient of each term, and of the constant 1.

    The terms are dims and symbols. While simplifying, quotients and products are terms too.
    """

    @property
    def dims(self) -> dict[int, int]:
        """The coefficients of the dims that are used, by position."""
        return {
            term.value: factor for term, factor in self.items() if term.kind == "dim" and factor
        }

    @property
    def constant(self) -> int:
        return self.get(constant(1), 0)

    def add(self, other: "LinearForm", scale: int = 1) -> "LinearForm":
        """Add `other * scale` in place, and return this form."""
        for term, factor in other.items():
            self[term] = self.get(term, 0) + factor * scale
        return self

    @classmethod
    def of_term(cls, term: "AffineExpr") -> "LinearForm":
        return cls({constant(1): term.value} if term.kind == "constant" else {term: 1})


class AffineExpr:
    """Immutable and interned: equal expressions are one object. Build with the operators."""

    __slots__ = (
        "__weakref__",
        "depth",
        "is_pure_affine",
        "is_symbolic",
        "is_well_formed",
        "kind",
        "largest_known_divisor",
        "lhs",
        "rhs",
        "size",
        "value",
    )

    kind: Kind
    value: int
    """The position of a dim or symbol, or the constant."""
    lhs: "AffineExpr"
    rhs: "AffineExpr"
    """Only binary expressions have `lhs` and `rhs`."""
    depth: int
    """1 for a leaf."""
    size: int
    is_symbolic: bool
    """It uses no dim."""
    is_pure_affine: bool
    """It multiplies and divides by constants only."""
    is_well_formed: bool
    """MLIR can read it: no product of two dims, and no dim in a divisor."""
    largest_known_divisor: int

    def __add__(self, other: "AffineExpr | int") -> "AffineExpr":
        return _add(self, _lift(other))

    def __radd__(self, other: int) -> "AffineExpr":
        return _add(self, constant(other))

    def __sub__(self, other: "AffineExpr | int") -> "AffineExpr":
        return _add(self, -_lift(other))

    def __rsub__(self, other: int) -> "AffineExpr":
        return _add(-self, constant(other))

    def __mul__(self, other: "AffineExpr | int") -> "AffineExpr":
        return _multiply(self, _lift(other))

    def __rmul__(self, other: int) -> "AffineExpr":
        return _multiply(self, constant(other))

    def __neg__(self) -> "AffineExpr":
        return _multiply(self, constant(-1))

    def __floordiv__(self, other: "AffineExpr | int") -> "AffineExpr":
        return _divide("floordiv", self, _lift(other))

    def __mod__(self, other: "AffineExpr | int") -> "AffineExpr":
        return _modulo(self, _lift(other))

    def ceildiv(self, other: "AffineExpr | int") -> "AffineExpr":
        return _divide("ceildiv", self, _lift(other))

    def __deepcopy__(self, memo: object) -> "AffineExpr":
        return self

    def __str__(self) -> str:
        return self.format("d{}".format, "s{}".format)

    __repr__ = __str__

    def format(self, name_dim: Namer, name_symbol: Namer) -> str:
        def operand(expr: AffineExpr) -> str:
            return text(expr) if expr.depth == 1 else f"({text(expr)})"

        def text(expr: AffineExpr) -> str:
            kind = expr.kind
            if kind == "dim":
                return name_dim(expr.value)
            if kind == "symbol":
                return name_symbol(expr.value)
            if kind == "constant":
                return str(expr.value)
            if kind != "+":
                if split_factor(expr)[1] == -1:
                    return "-" + operand(expr.lhs)
                return f"{operand(expr.lhs)} {kind} {operand(expr.rhs)}"
            left, right = text(expr.lhs), expr.rhs
            term, factor = split_factor(right)
            if factor == -1:
                return f"{left} - {operand(term) if term.kind == '+' else text(term)}"
            if factor < 0:
                return f"{left} - {operand(term)} * {_wrapped(-factor).value}"
            if right.kind == "constant" and right.value < 0:
                return f"{left} - {_wrapped(-right.value).value}"
            return f"{left} + {text(right)}"

        return text(self)

    def replace(
        self, dims: "Sequence[AffineExpr]", symbols: "Sequence[AffineExpr]"
    ) -> "AffineExpr":
        """Substitute by position. Positions past the end of a sequence stay."""
        if self.depth == 1:
            table = dims if self.kind == "dim" else symbols if self.kind == "symbol" else ()
            return table[self.value] if 0 <= self.value < len(table) else self
        lhs, rhs = self.lhs.replace(dims, symbols), self.rhs.replace(dims, symbols)
        return self if lhs is self.lhs and rhs is self.rhs else binary(self.kind, lhs, rhs)

    def evaluate(self, dims: Sequence[int], symbols: Sequence[int] = ()) -> int:
        """Without wrapping. Raises ZeroDivisionError for `div 0`, and for `mod` below 1."""
        kind = self.kind
        if kind == "constant":
            return self.value
        if self.depth == 1:
            return (dims if kind == "dim" else symbols)[self.value]
        lhs, rhs = self.lhs.evaluate(dims, symbols), self.rhs.evaluate(dims, symbols)
        if kind == "+":
            return lhs + rhs
        if kind == "*":
            return lhs * rhs
        if kind != "mod":
            return _quotient(kind, lhs, rhs)
        if rhs < 1:
            raise ZeroDivisionError(f"mod by {rhs}")
        return lhs % rhs

    def walk(self) -> "Iterator[AffineExpr]":
        """Each distinct subexpression once, parents first and left to right."""
        seen, pending = set(), [self]
        while pending:
            expr = pending.pop()
            if expr not in seen:
                seen.add(expr)
                yield expr
                if expr.depth > 1:
                    pending += (expr.rhs, expr.lhs)

    def used_dims(self) -> list[int]:
        return list(_used(self, "dim"))

    def used_symbols(self) -> list[int]:
        return list(_used(self, "symbol"))

    def linear_form(self) -> LinearForm | None:
        """None if the expression divides, or multiplies two unknowns."""
        form, pending = LinearForm(), [(self, 1)]
        while pending:
            expr, scale = pending.pop()
            if expr.depth == 1:
                form.add(LinearForm.of_term(expr), scale)
            elif expr.kind == "+":
                pending += ((expr.rhs, scale), (expr.lhs, scale))
            elif _has_constant(expr, "*"):
                pending.append((expr.lhs, scale * expr.rhs.value))
            else:
                return None
        return form


_interned: WeakValueDictionary[tuple[object, ...], AffineExpr] = WeakValueDictionary()


def _leaf(kind: Kind, value: int) -> AffineExpr:
    expr = _interned.get((kind, value))
    if expr is None:
        expr = _interned[kind, value] = AffineExpr()
        expr.kind, expr.value = kind, int(value)
        expr.depth = expr.size = 1
        expr.is_symbolic = kind != "dim"
        expr.is_pure_affine = expr.is_well_formed = True
        expr.largest_known_divisor = abs(expr.value) if kind == "constant" else 1
    return expr


@memoized
def dim(position: int) -> AffineExpr:
    return _leaf("dim", position)


@memoized
def symbol(position: int) -> AffineExpr:
    return _leaf("symbol", position)


@memoized
def constant(value: int) -> AffineExpr:
    return _leaf("constant", value)


def binary(kind: Kind, lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr:
    """Apply the operator that `kind` names."""
    if kind == "+":
        return _add(lhs, rhs)
    if kind == "*":
        return _multiply(lhs, rhs)
    return _modulo(lhs, rhs) if kind == "mod" else _divide(kind, lhs, rhs)


def split_factor(expr: AffineExpr) -> tuple[AffineExpr, int]:
    """`e * c` as (e, c), and anything else as (itself, 1)."""
    return (expr.lhs, expr.rhs.value) if _has_constant(expr, "*") else (expr, 1)


def fits_int64(number: int) -> bool:
    return -_INT64_LIMIT <= number < _INT64_LIMIT


def _wrapped(number: int) -> AffineExpr:
    """Sums and products of indices wrap when the program runs, so their coefficients may too."""
    return constant((number + _INT64_LIMIT) % (2 * _INT64_LIMIT) - _INT64_LIMIT)


@memoized
def _used(expr: AffineExpr, kind: Kind) -> tuple[int, ...]:
    return tuple(sorted(part.value for part in expr.walk() if part.kind == kind))


def _lift(operand: AffineExpr | int) -> AffineExpr:
    return operand if isinstance(operand, AffineExpr) else constant(operand)


def _has_constant(expr: AffineExpr, kind: Kind) -> bool:
    return expr.kind == kind and expr.rhs.kind == "constant"


def _quotient(kind: Kind, dividend: int, divisor: int) -> int:
    return dividend // divisor if kind == "floordiv" else -(-dividend // divisor)


@memoized
def _node(kind: Kind, lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr:
    expr = _interned.get((kind, lhs, rhs))
    if expr is not None:
        return expr
    expr = _interned[kind, lhs, rhs] = AffineExpr()
    expr.kind, expr.value, expr.lhs, expr.rhs = kind, 0, lhs, rhs
    expr.depth = 1 + max(lhs.depth, rhs.depth)
    expr.size = 1 + lhs.size + rhs.size
    expr.is_symbolic = lhs.is_symbolic and rhs.is_symbolic
    by_constant = rhs.kind == "constant"
    expr.is_pure_affine = lhs.is_pure_affine and rhs.is_pure_affine and (kind == "+" or by_constant)
    expr.is_well_formed = (
        lhs.is_well_formed and rhs.is_well_formed and (kind == "+" or rhs.is_symbolic)
    )
    left, right = lhs.largest_known_divisor, rhs.largest_known_divisor
    if kind == "*":
        expr.largest_known_divisor = left * right if fits_int64(left * right) else 1
    elif kind in ("+", "mod"):
        expr.largest_known_divisor = gcd(left, right)
    else:
        is_exact = by_constant and right != 0 and left % right == 0
        expr.largest_known_divisor = left // right if is_exact else 1
    return expr


def _commutative_node(kind: Kind, lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr:
    if lhs.kind == rhs.kind and lhs.kind in ("dim", "symbol") and lhs.value > rhs.value:
        lhs, rhs = rhs, lhs
    return _node(kind, lhs, rhs)


@memoized
def _add(lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr:
    return _shorter_sum(lhs, rhs) or _commutative_node("+", lhs, rhs)


def _shorter_sum(lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr | None:
    if lhs.kind == rhs.kind == "constant":
        total = lhs.value + rhs.value
        return constant(total) if fits_int64(total) else None
    if lhs.kind == "constant" or (lhs.is_symbolic and not rhs.is_symbolic):
        return _add(rhs, lhs)
    has_offset = _has_constant(lhs, "+")
    if rhs.kind == "constant":
        if rhs.value == 0:
            return lhs
        if has_offset:
            return _add(lhs.lhs, _wrapped(lhs.rhs.value + rhs.value))
    (left, left_factor), (right, right_factor) = split_factor(lhs), split_factor(rhs)
    if left is right:
        return _multiply(left, _wrapped(left_factor + right_factor))
    if has_offset:
        return _add(_add(lhs.lhs, rhs), lhs.rhs)
    return _sum_as_remainder(lhs, rhs) if rhs.kind == "*" else None


def _sum_as_remainder(lhs: AffineExpr, product: AffineExpr) -> AffineExpr | None:
    """`e - (e floordiv q) * q` is `e mod q`."""
    first, second = product.lhs, product.rhs
    if second is constant(-1) and first.kind == "*":
        quotient = first.lhs
        if quotient.kind == "floordiv" and quotient.lhs is lhs and quotient.rhs is first.rhs:
            return _modulo(lhs, first.rhs)
    if first.kind != "floordiv":
        return None
    divisor = first.rhs
    if first.lhs is lhs and divisor.kind == "constant" and divisor.value > 0 and divisor is -second:
        return _modulo(lhs, divisor)
    if lhs.kind == "+" and (tail := _shorter_sum(lhs.rhs, product)):
        return _add(lhs.lhs, tail)
    return None


@memoized
def _multiply(lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr:
    if lhs.kind == rhs.kind == "constant":
        product = lhs.value * rhs.value
        return constant(product) if fits_int64(product) else _node("*", lhs, rhs)
    if not lhs.is_symbolic and not rhs.is_symbolic:
        return _commutative_node("*", lhs, rhs)
    if lhs.kind == "constant" or not rhs.is_symbolic:
        return _multiply(rhs, lhs)
    if rhs.kind == "constant" and rhs.value in (0, 1):
        return lhs if rhs.value else rhs
    if not _has_constant(lhs, "*"):
        return _commutative_node("*", lhs, rhs)
    if rhs.kind == "constant":
        return _multiply(lhs.lhs, _wrapped(lhs.rhs.value * rhs.value))
    return _multiply(_multiply(lhs.lhs, rhs), lhs.rhs)


def _divide(kind: Kind, lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr:
    divisor = rhs.value
    if rhs.kind != "constant" or divisor == 0:
        return _node(kind, lhs, rhs)
    if lhs.kind == "constant":
        quotient = _quotient(kind, lhs.value, divisor)
        return constant(quotient) if fits_int64(quotient) else _node(kind, lhs, rhs)
    if divisor == 1:
        return lhs
    if _has_constant(lhs, "*") and lhs.rhs.value % divisor == 0:
        return _multiply(lhs.lhs, _wrapped(lhs.rhs.value // divisor))
    is_floored_sum = kind == "floordiv" and lhs.kind == "+"
    if is_floored_sum and (_is_multiple(lhs.lhs, divisor) or _is_multiple(lhs.rhs, divisor)):
        return _add(_divide(kind, lhs.lhs, rhs), _divide(kind, lhs.rhs, rhs))
    return _node(kind, lhs, rhs)


def _modulo(lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr:
    modulus = rhs.value
    if rhs.kind != "constant" or modulus < 1:
        return _node("mod", lhs, rhs)
    if lhs.kind == "constant":
        return constant(lhs.value % modulus)
    if _is_multiple(lhs, modulus):
        return constant(0)
    if lhs.kind == "+":
        if _is_multiple(lhs.lhs, modulus):
            return _modulo(lhs.rhs, rhs)
        if _is_multiple(lhs.rhs, modulus):
            return _modulo(lhs.lhs, rhs)
    if _has_constant(lhs, "mod") and lhs.rhs.value >= 1 and lhs.rhs.value % modulus == 0:
        return _modulo(lhs.lhs, rhs)
    return _node("mod", lhs, rhs)


def _is_multiple(expr: AffineExpr, factor: int) -> bool:
    return expr.largest_known_divisor % factor == 0
