"""Sums and products that also give the bits that do not fit."""

from typing import ClassVar

from padopt.dialects.common.elementwise import (
    BOOLS,
    INTEGERS,
    ElementwiseOp,
    bools_like,
    constant_scalar,
    fold_elements,
    fold_to_integer,
)
from padopt.ir import I1, Folded, IntegerAttr, Operand, Result, define_op


class AddUIExtendedOp(ElementwiseOp):
    name = "arith.addui_extended"
    lhs = Operand(INTEGERS, like="sum")
    rhs = Operand(INTEGERS, like="sum")
    sum = Result(INTEGERS, like="lhs")
    overflow = Result(BOOLS, like="sum", via=bools_like)
    format = " {lhs}, {rhs}{attrs} : {type(sum)}, {type(overflow)}"

    is_commutative = True

    def result_hints(self) -> tuple[str, ...]:
        return ("sum", "overflow")

    def fold(self) -> Folded:
        known = constant_scalar(self.rhs)
        if known is not None and known.value == 0:
            return _both([self.lhs], fold_to_integer(0, self.overflow.type))
        return _both(
            fold_elements(
                self.operands, self.sum.type, lambda a, b: IntegerAttr(a.value + b.value, a.type)
            ),
            fold_elements(
                self.operands,
                self.overflow.type,
                lambda a, b: IntegerAttr((a.unsigned + b.unsigned) >> a.type.width, I1),
            ),
        )


class _MulExtended(ElementwiseOp):
    is_signed: ClassVar[bool]
    lhs = Operand(INTEGERS)
    rhs = Operand(INTEGERS, like="lhs")
    low = Result(INTEGERS, like="lhs")
    high = Result(INTEGERS, like="lhs")
    format = " {lhs}, {rhs}{attrs} : {type(lhs)}"

    is_commutative = True

    def result_hints(self) -> tuple[str, ...]:
        return ("low", "high")

    def _fold_half(self, half: int) -> Folded:
        def compute(a: IntegerAttr, b: IntegerAttr) -> IntegerAttr:
            product = a.signed * b.signed if self.is_signed else a.unsigned * b.unsigned
            return IntegerAttr(product >> half * a.type.width, a.type)

        return fold_elements(self.operands, self.lhs.type, compute)

    def fold(self) -> Folded:
        known = constant_scalar(self.rhs)
        if known is not None and known.value == 0:
            return [self.rhs, self.rhs]
        if known is not None and known.value == 1 and not self.is_signed:
            return _both([self.lhs], fold_to_integer(0, self.lhs.type))
        return _both(self._fold_half(0), self._fold_half(1))


def _both(first: Folded, second: Folded) -> Folded:
    return [*first, *second] if first and second else None


define_op(_MulExtended, "arith.mulsi_extended", is_signed=True)
define_op(_MulExtended, "arith.mului_extended", is_signed=False)
