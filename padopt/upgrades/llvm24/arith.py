"""What LLVM 24 adds to arith: rounding modes, `nneg`, and a few ops."""

import math
from typing import Any

from padopt.dialects.common.elementwise import (
    BOOLS,
    FASTMATH,
    FLOATS,
    INTEGERS,
    ROUNDING_MODE,
    ElementwiseOp,
    FloatBinaryOp,
    FloatUnaryOp,
    bools_like,
    fold_elements,
    verify_same_shape,
)
from padopt.ir import FloatAttr, Folded, Invalid, Operand, Operation, Result, element_of
from padopt.syntax.versions import NewerOp


class Rounded(NewerOp, register=False):
    """Float arithmetic with a rounding mode.

    Unless that is the usual mode, the op's `name` is `arith.addf<downward>` or the like. So code
    that tests names never takes it for the plain op, and the interpreter says that it cannot run
    it. The plain op's algebra holds in every mode, but for the sign of a zero.
    """

    roundingmode: Any
    row: Any

    def __init__(self, *arguments: Any, **named: Any) -> None:
        super().__init__(*arguments, **named)
        given = self.attributes.get("roundingmode")
        if ROUNDING_MODE.accepts(given) and (mode := self.roundingmode) != "to_nearest_even":
            self.name = f"{self.name}<{mode}>"

    def fold(self) -> Folded:
        if self.name == self.mlir_name:
            return super().fold()
        if len(self.operands) != 2:
            return None
        # `x + -0.0` is not `x`: rounding downward, `0.0 + -0.0` is `-0.0`.
        kept = super().fold() if self.algebra.operator in ("multiply", "divide") else None
        if kept and kept[0] in self.operands:
            return kept
        return fold_elements(self.operands, self.result.type, self._compute_rounded)

    def _compute_rounded(self, lhs: FloatAttr, rhs: FloatAttr) -> FloatAttr | None:
        from fractions import Fraction

        from padopt.dialects.arith.floats import is_computable

        if not is_computable(lhs.type):
            return None
        a, b, mode, operator = lhs.value, rhs.value, self.roundingmode, self.algebra.operator
        if math.isfinite(a) and math.isfinite(b) and (b or operator != "divide"):
            x, y = Fraction(a), Fraction(b)
            if exact := x / y if operator == "divide" else self.row.compute(x, y):
                bits = lhs.type.format.round(
                    exact < 0, abs(exact.numerator), exact.denominator, mode
                )
                return FloatAttr(bits, lhs.type)
        # What is left needs no rounding: a zero, an infinity or NaN.
        if mode == "downward" and operator in ("add", "subtract"):
            number = -self.row.compute(-a, -b)  # A sum that cancels is -0.0 in this mode.
        else:
            number = self.row.compute(a, b)
        return FloatAttr.of(math.nan if math.isnan(number) else number, lhs.type)


class NonNegative(NewerOp, register=False):
    """An unsigned cast with `nneg`, which gives poison if the operand's highest bit is set."""

    def poison_flags(self) -> frozenset[str]:
        return super().poison_flags() | {"nneg"}

    def fold(self) -> Folded:
        # The analysis of neutral values takes whatever folds to be defined.
        is_sound = fold_elements(self.operands, self.operands[0].type, _unless_negative)
        return super().fold() if is_sound else None


def _unless_negative(number: Any) -> Any:
    return None if number.signed < 0 else number


class ConvertF(NewerOp, ElementwiseOp, register=False):
    operand = Operand(FLOATS)
    roundingmode = ROUNDING_MODE
    fastmath = FASTMATH.optional()
    result = Result(FLOATS)
    format = (
        " {operand}{roundingmode? {roundingmode}}{fastmath? fastmath{fastmath}}{attrs}"
        " : {type(operand)} to {type(result)}"
    )

    def verify_signature(self) -> None:
        verify_same_shape(self.operand.type, self.result.type)
        source: Any = element_of(self.operand.type)
        target: Any = element_of(self.result.type)
        if source is target or source.width != target.width:
            raise Invalid(f"must cast to another type of the same width, not {source} to {target}")


class FlushDenormals(NewerOp, FloatUnaryOp, register=False):
    pass


class Extremum(NewerOp, FloatBinaryOp, register=False):
    is_commutative = True


class SubUIExtended(NewerOp, ElementwiseOp, register=False):
    lhs = Operand(INTEGERS, like="diff")
    rhs = Operand(INTEGERS, like="diff")
    diff = Result(INTEGERS, like="lhs")
    borrow = Result(BOOLS, like="diff", via=bools_like)
    format = " {lhs}, {rhs}{attrs} : {type(diff)}, {type(borrow)}"


def signed_elements(constant: Operation) -> str | None:
    element = element_of(constant.result.type)
    return f"elements of type {element}" if getattr(element, "sign", "") else None
