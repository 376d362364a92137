"""Arithmetic on floats."""

import math
import operator
from collections.abc import Callable
from typing import ClassVar, NamedTuple

from padopt.dialects.common.elementwise import (
    FloatBinaryOp,
    FloatUnaryOp,
    constant_scalar,
    fold_elements,
    operands_of,
)
from padopt.ir import FloatAttr, FloatType, Folded, Type, Value
from padopt.ir.algebra import Algebra, Special
from padopt.ir.operation import add_row


def is_computable(type_: Type) -> bool:
    """Whether a Python float holds every value, and rounding its sums and products is exact."""
    return isinstance(type_, FloatType) and type_.width <= 64 and type_.format.specials == "ieee"


def _divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _remainder(a: float, b: float) -> float:
    return math.fmod(a, b) if b and math.isfinite(a) else math.nan


def _extreme(pick: Callable[..., float], *, skips_nan: bool) -> Callable[[float, float], float]:
    def compute(a: float, b: float) -> float:
        if math.isnan(a) or math.isnan(b):
            return b if math.isnan(a) == skips_nan else a
        return pick(a, b, key=lambda number: (number, math.copysign(1.0, number)))

    return compute


class _Row(NamedTuple):
    compute: Callable[[float, float], float]
    algebra: Algebra
    """Its neutral operand changes no left operand, not even the sign of a zero."""
    is_idempotent: bool = False


def _extreme_row(pick: Callable[..., float], neutral: Special, *, skips_nan: bool) -> _Row:
    algebra = Algebra(neutral=neutral, is_combiner=True)
    if skips_nan:
        # An infinity would replace an accumulator that is NaN.
        algebra = algebra._replace(neutral=Special.NAN, neutral_without_nan=neutral)
    return _Row(_extreme(pick, skips_nan=skips_nan), algebra, is_idempotent=True)


_ROWS = {
    "addf": _Row(operator.add, Algebra("add", Special.NEGATIVE_ZERO, is_combiner=True)),
    "subf": _Row(operator.sub, Algebra("subtract", Special.ZERO, accumulates=("arith.addf", 0))),
    "mulf": _Row(operator.mul, Algebra("multiply", Special.ONE, is_combiner=True)),
    "divf": _Row(_divide, Algebra("divide", Special.ONE)),
    "remf": _Row(_remainder, Algebra()),
    "minimumf": _extreme_row(min, Special.HIGHEST, skips_nan=False),
    "maximumf": _extreme_row(max, Special.LOWEST, skips_nan=False),
    "minnumf": _extreme_row(min, Special.HIGHEST, skips_nan=True),
    "maxnumf": _extreme_row(max, Special.LOWEST, skips_nan=True),
}


class _Binary(FloatBinaryOp):
    row: ClassVar[_Row]

    def _compute(self, lhs: FloatAttr, rhs: FloatAttr) -> FloatAttr | None:
        if not is_computable(lhs.type):
            return None
        number = self.row.compute(lhs.value, rhs.value)
        # The sign of a computed NaN depends on the machine.
        return FloatAttr.of(math.nan if math.isnan(number) else number, lhs.type)

    def _is_neutral(self, operand: Value) -> bool:
        known, neutral = constant_scalar(operand), self.algebra.neutral
        return (
            isinstance(known, FloatAttr)
            and neutral is not None
            and is_computable(known.type)
            and known is FloatAttr.of(neutral.value_in(known.type), known.type)
        )

    def fold(self) -> Folded:
        lhs, rhs = self.operands
        if self._is_neutral(rhs) or (lhs is rhs and self.row.is_idempotent):
            return [lhs]
        if self.is_commutative and self._is_neutral(lhs):
            return [rhs]
        return fold_elements(self.operands, lhs.type, self._compute)


for kind, row in _ROWS.items():
    add_row(
        _Binary,
        f"arith.{kind}",
        row=row,
        algebra=row.algebra,
        is_commutative=row.algebra.is_combiner,
    )


def _negated(number: FloatAttr) -> FloatAttr | None:
    if number.type.format.specials != "ieee":
        return None
    return FloatAttr(number.bits ^ 1 << (number.type.width - 1), number.type)


class NegFOp(FloatUnaryOp):
    name = "arith.negf"
    algebra = Algebra("negate", keeps_zero=True, keeps_finite=True)

    def fold(self) -> Folded:
        twice_negated = operands_of(self.operand, self.name)
        return twice_negated or fold_elements(self.operands, self.result.type, _negated)
