"""arith.constant."""

from collections.abc import Sequence
from typing import Self

from padopt.dialects.common.elementwise import ElementwiseOp
from padopt.ir import (
    I1,
    INDEX,
    Attribute,
    DenseElementsAttr,
    DialectAttr,
    IntegerAttr,
    IntegerType,
    Invalid,
    Result,
    ShapedType,
    Type,
    TypedAttr,
    VectorType,
    number_attr,
)
from padopt.ir import properties as prop


class ConstantOp(ElementwiseOp):
    name = "arith.constant"
    value = prop.attribute(Attribute)
    result = Result(like="value")
    format = "{attrs} {value}"

    @classmethod
    def build(cls, number: float, type_: Type = INDEX) -> Self:
        """A scalar constant."""
        return cls((), (type_,), {"value": number_attr(number, type_)})

    def constant_value(self) -> Attribute:
        return self.attributes["value"]

    def result_hints(self) -> Sequence[str]:
        value = self.value
        if not isinstance(value, IntegerAttr):
            return ("cst",)
        if value.type is I1:
            return (value.literal,)
        return (f"c{value.signed}" if value.type is INDEX else f"c{value.signed}_{value.type}",)

    def verify_signature(self) -> None:
        value, type_ = self.value, self.result.type
        if isinstance(type_, IntegerType) and type_.sign:
            raise Invalid(f"needs a signless integer type, not {type_}")
        may_be_elements = isinstance(value, DialectAttr) and isinstance(type_, ShapedType)
        if not (isinstance(value, TypedAttr) or may_be_elements):
            raise Invalid("needs an integer, a float or elements as its value")
        is_splat = isinstance(value, DenseElementsAttr) and value.is_splat
        if isinstance(type_, VectorType) and type_.scalable and not is_splat:
            raise Invalid("can fill a scalable vector only with a splat")
