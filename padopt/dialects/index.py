"""The index dialect. Its ops fold only where 32-bit and 64-bit indices give the same result."""

from collections.abc import Sequence
from typing import ClassVar

from padopt.dialects.common.elementwise import ElementwiseOp, fold_elements
from padopt.dialects.common.integers import PREDICATES, IntegerOperator, compare, holds_for_equals
from padopt.ir import (
    I1,
    I32,
    INDEX,
    Attribute,
    DialectAttr,
    Folded,
    IndexType,
    IntegerAttr,
    IntegerType,
    Invalid,
    Operand,
    Result,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import instance_of
from padopt.ir.operation import add_row

_INTEGER = instance_of("an integer or index", IntegerType, IndexType)


def _narrow(number: IntegerAttr) -> IntegerAttr:
    return IntegerAttr(number.value, I32)


class _Binary(IntegerOperator):
    lhs = Operand(INDEX)
    rhs = Operand(INDEX)
    result = Result(INDEX)
    format = " {lhs}, {rhs}{attrs}"

    def compute(self, lhs: IntegerAttr, rhs: IntegerAttr) -> IntegerAttr | None:
        wide = super().compute(lhs, rhs)
        agrees = wide is not None and _narrow(wide) is super().compute(_narrow(lhs), _narrow(rhs))
        return wide if agrees else None


for name in (
    *("add", "sub", "mul", "divs", "divu", "ceildivs", "ceildivu", "floordivs", "rems", "remu"),
    *("maxs", "maxu", "mins", "minu", "shl", "shrs", "shru", "and", "or", "xor"),
):
    add_row(_Binary, f"index.{name}", **IntegerOperator.row(name + "i"))


class _Cast(ElementwiseOp):
    is_signed: ClassVar[bool]
    operand = Operand(_INTEGER)
    result = Result(_INTEGER)
    format = " {operand}{attrs} : {type(operand)} to {type(result)}"

    def verify_signature(self) -> None:
        if (self.operand.type is INDEX) == (self.result.type is INDEX):
            raise Invalid("must cast between index and an integer")

    def _convert(self, number: IntegerAttr) -> IntegerAttr | None:
        type_ = self.result.type
        readings = (number, _narrow(number) if number.type is INDEX else number)
        wide, narrow = (
            IntegerAttr(n.signed if self.is_signed else n.unsigned, type_) for n in readings
        )
        # A type with a sign can have no arith.constant.
        return wide if wide is narrow and not getattr(type_, "sign", "") else None

    def fold(self) -> Folded:
        return fold_elements(self.operands, self.result.type, self._convert)


add_row(_Cast, "index.casts", is_signed=True)
add_row(_Cast, "index.castu", is_signed=False)


def _predicate_in(attribute: Attribute) -> str:
    is_ours = isinstance(attribute, DialectAttr) and attribute.name == "index"
    words = getattr(attribute, "body", "")[1:-1].split()
    return words[1] if is_ours and len(words) == 2 and words[0] == "cmp_predicate" else ""


class CmpOp(ElementwiseOp):
    name = "index.cmp"
    pred: prop.Property[str] = prop.Property(
        "a predicate such as #index<cmp_predicate eq>",
        lambda attribute: _predicate_in(attribute) in PREDICATES,
        _predicate_in,
        lambda case: DialectAttr("index", f"<cmp_predicate {case}>"),
        "keyword",
    ).changed(cases=PREDICATES)
    lhs = Operand(INDEX)
    rhs = Operand(INDEX)
    result = Result(I1)
    format = " {pred}({lhs}, {rhs}){attrs}"

    def _compare(self, lhs: IntegerAttr, rhs: IntegerAttr) -> IntegerAttr | None:
        wide = compare(self.pred, lhs, rhs)
        return wide if wide is compare(self.pred, _narrow(lhs), _narrow(rhs)) else None

    def fold(self) -> Folded:
        if self.lhs is self.rhs:
            return [IntegerAttr(holds_for_equals(self.pred), I1)]
        return fold_elements(self.operands, I1, self._compare)


class ConstantOp(ElementwiseOp):
    name = "index.constant"
    value = prop.integer(INDEX)
    result = Result(INDEX)
    format = "{attrs} {value}"

    def constant_value(self) -> Attribute:
        return self.attributes["value"]

    def result_hints(self) -> Sequence[str]:
        return (f"idx{self.value}",)


add_row(
    ElementwiseOp,
    "index.bool.constant",
    value=prop.boolean(),
    result=Result(I1),
    format="{attrs} {value}",
    constant_value=lambda op: op.attributes["value"],
    result_hints=lambda op: (op.attributes["value"].literal,),
)
add_row(ElementwiseOp, "index.sizeof", result=Result(INDEX), format="{attrs}")
