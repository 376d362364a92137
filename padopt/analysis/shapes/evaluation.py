"""Runs the integer ops and the shape rules of a function on polynomials.

A comparison folds if the ranges of the symbols decide it, a select if its condition has folded, and
a division if it is exact or by a constant. Any other index is a new symbol. An i64 is followed only
from sizes and constants, since on data its arithmetic may be meant to wrap.
"""

from functools import reduce

from padopt.affine import AffineExpr
from padopt.analysis.shapes.polynomial import Poly
from padopt.analysis.shapes.symbols import Symbols
from padopt.analysis.sizes import shape_rule
from padopt.dialects.tensor import ReshapeOp
from padopt.ir import (
    I1,
    I64,
    INDEX,
    DenseElementsAttr,
    Extent,
    Formula,
    IntegerAttr,
    Operation,
    Quantity,
    TensorType,
    Value,
    constant_of,
    integer_of,
)
from padopt.ir.sizes import Atom

MAX_COEFFICIENT = 2**32
MAX_TERMS = 16
MAX_DEGREE = 6
"""A larger polynomial is taken for a hash or a count, and not for a size."""
MAX_LISTED = 64
"""A larger constant is taken for data, and not for a list of sizes."""

_BINARY = {
    "addi": "add",
    "subi": "sub",
    "muli": "mul",
    **{
        f"{name}{sign}i": name + sign
        for name in ("div", "rem", "min", "max", "ceildiv")
        for sign in "su"
    },
    "floordivsi": "floordivs",
}
"""The index dialect's name for each binary op of arith that is followed."""
_OPERATORS = {
    **{f"arith.{name}": operator for name, operator in _BINARY.items()},
    **{f"index.{operator}": operator for operator in _BINARY.values()},
}
_CASTS = ("arith.index_cast", "arith.index_castui", "index.casts", "index.castu")

Comparison = tuple[str, Poly]
"""A relation of a polynomial to zero: "==", "!=" or ">=" ."""


class Evaluator:
    """Remembers its answers. Ask in program order, so that no question recurses far."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.known: dict[Atom, Poly | None] = {}

    def of(self, quantity: Quantity) -> Poly:
        """A dim, an index value, or a formula of those."""
        formula = Formula.of(quantity)
        if formula.constant is not None:
            return Poly.of(formula.constant)
        atoms = [self.integer(atom) or self.symbols.symbol(atom) for atom in formula.atoms]
        poly = self._expression(formula.expr, [], atoms)
        if poly is None:
            raise ValueError(f"{formula} divides by a size")
        return poly

    def integer(self, atom: Atom) -> Poly | None:
        """A dim or an integer; None for an i64 or an i1 that is not followed. True is 1."""
        if atom not in self.known:
            self.known[atom] = None  # Ends a cycle.
            poly = self._extent(atom) if isinstance(atom, Extent) else self._value(atom)
            if poly is not None and not _is_plausible(poly):
                poly = None
            if poly is None and (isinstance(atom, Extent) or atom.type is INDEX):
                poly = self.symbols.symbol(atom)
            self.known[atom] = poly
        poly = self.known[atom]
        return poly and self.symbols.normal(poly)

    def by_rule(self, extent: Extent) -> Poly | None:
        """What the producer's operands say of a dim, even if its type is static."""
        if isinstance(op := extent.value.op, ReshapeOp):
            return self._element(op.shape, extent.dim)
        if (rule := shape_rule(extent)) is None:
            return None
        return self._expression(rule.expr, [], list(map(self.of, rule.atoms)))

    def _extent(self, extent: Extent) -> Poly | None:
        static = Formula.of(extent).constant
        return self.by_rule(extent) if static is None else Poly.of(static)

    def _value(self, value: Value) -> Poly | None:
        op = value.op
        if op is None or value.type not in (INDEX, I64, I1):
            return None
        if (number := integer_of(value)) is not None:
            return Poly.of(abs(number) if value.type is I1 else number)
        if (rule := shape_rule(value)) is not None:
            return self.of(rule)
        if value.type is I1:
            truth = self._truth(op)
            return None if truth is None else Poly.of(int(truth))
        if op.name == "tensor.extract" and len(op.operands) <= 2:
            position = self.of(op.operands[1]).constant if op.operands[1:] else 0
            return None if position is None else self._element(op.operands[0], position)
        if op.name == "arith.select":
            return self._chosen(op)
        if op.name in _CASTS or (op.name == "arith.extui" and op.operands[0].type is I1):
            is_whole = op.operands[0].type is not I1 or op.name == "arith.extui"
            return self.integer(op.operands[0]) if is_whole else None
        if op.name in ("affine.apply", "affine.min", "affine.max"):
            return self._affine(op)
        if op.name in _OPERATORS:
            lhs, rhs = map(self.integer, op.operands)
            return lhs and rhs and self._binary(_OPERATORS[op.name], lhs, rhs)
        return None

    def _element(self, listing: Value, position: int) -> Poly | None:
        """An element of a small tensor of sizes."""
        type_, constant = listing.type, constant_of(listing)
        if not isinstance(type_, TensorType) or not type_.is_static:
            return None
        if not 0 <= position < type_.element_count:
            return None
        if isinstance(constant, DenseElementsAttr):
            scalars = constant.scalars() if type_.element_count <= MAX_LISTED else []
            number = constant.splat_value or (scalars[position] if scalars else None)
            return Poly.of(number.signed) if isinstance(number, IntegerAttr) else None
        if listing.op is not None and listing.op.name == "tensor.from_elements":
            return self.integer(listing.op.operands[position])
        return None

    def _chosen(self, select: Operation) -> Poly | None:
        condition, first, second = map(self.integer, select.operands)
        if condition is not None:
            return first if condition.constant else second
        if first is None or second is None or first == second:
            return second and first
        # Front ends spell min and max as a select on a comparison of its own choices.
        relation, difference = self.comparison(select.operands[0]) or ("", first)
        if relation == ">=" and difference in (first - second, first - second - 1):
            return self.symbols.maximum(first, second)
        if relation == ">=" and difference in (second - first, second - first - 1):
            return self.symbols.minimum(first, second)
        return None

    def _affine(self, op: Operation) -> Poly | None:
        map_, inputs = op.map, list(map(self.of, op.operands))  # type: ignore[attr-defined]
        dims, symbols = inputs[: map_.num_dims], inputs[map_.num_dims :]
        results = [self._expression(result, dims, symbols) for result in map_.results]
        known = [result for result in results if result is not None]
        combine = self.symbols.maximum if op.name == "affine.max" else self.symbols.minimum
        return reduce(combine, known) if 0 < len(known) == len(results) else None

    def _expression(self, expr: AffineExpr, dims: list[Poly], symbols: list[Poly]) -> Poly | None:
        if expr.kind == "constant":
            return Poly.of(expr.value)
        if expr.kind in ("dim", "symbol"):
            return (dims if expr.kind == "dim" else symbols)[expr.value]
        lhs, rhs = (self._expression(side, dims, symbols) for side in (expr.lhs, expr.rhs))
        if lhs is None or rhs is None:
            return None
        if expr.kind == "mod":
            quotient = self.symbols.floordiv(lhs, rhs)
            return quotient and lhs - quotient * rhs
        operator = {"+": "add", "*": "mul"}.get(expr.kind, f"{expr.kind}s")
        return self._binary(operator, lhs, rhs)

    def _binary(self, operator: str, lhs: Poly, rhs: Poly) -> Poly | None:
        symbols = self.symbols
        if operator in ("add", "sub", "mul"):
            return lhs + rhs if operator == "add" else lhs - rhs if operator == "sub" else lhs * rhs
        name, is_unsigned = operator[:-1], operator[-1] == "u"
        if is_unsigned and not (symbols.is_nonnegative(lhs) and symbols.is_nonnegative(rhs)):
            return None
        if name in ("min", "max"):
            return symbols.minimum(lhs, rhs) if name == "min" else symbols.maximum(lhs, rhs)
        quotient = lhs.divided_by(rhs)
        if quotient is None and name == "ceildiv" and symbols.is_nonnegative(rhs):
            quotient = symbols.floordiv(lhs + rhs - 1, rhs)
        elif quotient is None and (
            name == "floordiv" or (name != "ceildiv" and symbols.is_nonnegative(lhs))
        ):
            quotient = symbols.floordiv(lhs, rhs)
        return quotient and (lhs - quotient * rhs if name == "rem" else quotient)

    def comparison(self, condition: Value) -> Comparison | None:
        """What it means for the result of an integer comparison to be true."""
        op = condition.op
        if op is None or op.name != "arith.cmpi" or op.operands[0].type not in (INDEX, I64):
            return None
        lhs, rhs = map(self.integer, op.operands)
        predicate: str = op.predicate  # type: ignore[attr-defined]
        if lhs is None or rhs is None:
            return None
        if predicate in ("eq", "ne"):
            return "==" if predicate == "eq" else "!=", lhs - rhs
        if predicate[0] == "u" and not all(map(self.symbols.is_nonnegative, (lhs, rhs))):
            return None
        difference = lhs - rhs if predicate[1] == "g" else rhs - lhs
        return ">=", difference - (predicate[2] == "t")

    def _truth(self, op: Operation) -> bool | None:
        if op.name in ("arith.andi", "arith.ori", "arith.xori"):
            lhs, rhs = (poly and poly.constant for poly in map(self.integer, op.operands))
            deciding = {"arith.andi": 0, "arith.ori": 1}.get(op.name)
            if deciding is not None and deciding in (lhs, rhs):
                return bool(deciding)
            if lhs is None or rhs is None:
                return None
            return lhs != rhs if deciding is None else not deciding
        if (comparison := self.comparison(op.results[0])) is None:
            return None
        relation, (low, high) = comparison[0], self.symbols.range(comparison[1])
        if relation == ">=":
            return True if low >= 0 else False if high < 0 else None
        is_zero = True if comparison[1].constant == 0 else False if low > 0 or high < 0 else None
        return None if is_zero is None else is_zero == (relation == "==")


def _is_plausible(poly: Poly) -> bool:
    """Whether a polynomial is small enough to be a size. A constant need only fit in an i64."""
    if poly.constant is not None:
        return -(2**63) <= poly.constant < 2**63
    is_small = all(
        len(m) <= MAX_DEGREE and abs(c) <= MAX_COEFFICIENT for m, c in poly.terms.items()
    )
    return is_small and len(poly.terms) <= MAX_TERMS
