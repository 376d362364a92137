"""Conversions between types of numbers."""

import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

from padopt.dialects.arith.floats import is_computable
from padopt.dialects.common.elementwise import (
    FASTMATH,
    FLOATS,
    OVERFLOW,
    ROUNDING_MODE,
    ElementwiseOp,
    fold_elements,
    verify_same_shape,
)
from padopt.ir import (
    INDEX,
    Fact,
    FloatAttr,
    FloatType,
    Folded,
    Formula,
    IntegerAttr,
    Invalid,
    MemRefType,
    Operand,
    Result,
    ShapedType,
    Type,
    Value,
    element_of,
    shapes_agree,
)
from padopt.ir.algebra import Algebra, Number
from padopt.ir.attributes import scalar_attr
from padopt.ir.constraints import FLOAT, MEMREF, SIGNLESS, SIGNLESS_OR_INDEX, Constraint, either
from padopt.ir.operation import add_row

_TYPES = "{attrs} : {type(operand)} to {type(result)}"
_FLAGS = "{fastmath? fastmath{fastmath}}"


class _Row(NamedTuple):
    base: "type[CastOp]"
    source: Constraint
    target: Constraint
    convert: Callable[[Any, Any], Number | None] | None
    change: str = ""
    """What must become of the element type: a key of `_CHANGES`."""
    undoes: tuple[str, ...] = ()
    """The casts that this one reverses, provided that they lost no bits."""


_CHANGES: dict[str, Callable[[Any, Any], bool]] = {
    "": lambda a, b: True,
    "to a wider type": lambda a, b: a.width < b.width,
    "to a narrower type": lambda a, b: a.width > b.width,
    "to a type of the same width": lambda a, b: a.width == b.width,
    "between index and an integer": lambda a, b: (a is INDEX) != (b is INDEX),
}
_WIDER, _NARROWER, _SAME_WIDTH, _TO_OR_FROM_INDEX = list(_CHANGES)[1:]


class CastOp(ElementwiseOp):
    row: ClassVar[_Row]
    operand = Operand()
    result = Result()
    format = " {operand}" + _TYPES

    def verify_signature(self) -> None:
        row, source, target = self.row, self.operand.type, self.result.type
        takes_memrefs = row.change in (_SAME_WIDTH, _TO_OR_FROM_INDEX)
        for type_, wanted in ((source, row.source), (target, row.target)):
            is_refused = MEMREF.accepts(type_) and not takes_memrefs
            if is_refused or not wanted.accepts(element_of(type_)):
                raise Invalid(f"needs {wanted.description}, or a vector or tensor, not {type_}")
        if not _CHANGES[row.change](element_of(source), element_of(target)):
            raise Invalid(f"must cast {row.change}, but casts {source} to {target}")
        if not (isinstance(source, MemRefType) and isinstance(target, MemRefType)):
            verify_same_shape(source, target)
        elif not shapes_agree(source.shape, target.shape):
            raise Invalid(f"cannot change the shape of {source} to that of {target}")

    def fold(self) -> Folded:
        operand, type_ = self.operand, self.result.type
        convert, producer = self.row.convert, operand.op
        if operand.type is type_:
            return [operand]
        if isinstance(producer, CastOp) and producer.name[len("arith.") :] in self.row.undoes:
            original = producer.operand
            if original.type is type_ and _keeps_values(
                element_of(type_), element_of(operand.type)
            ):
                return [original]
        if convert is None:
            return None
        return fold_elements([operand], type_, lambda number: convert(number, element_of(type_)))

    def facts_about(self, value: Value) -> Sequence[Fact]:
        if value.type is INDEX and self.name.endswith("ui") and _width(self.operand.type) < 64:
            return [Fact("at-least", [Formula.of(0)])]
        return ()


class _TruncI(CastOp):
    overflow_flags = OVERFLOW.stored_as("overflowFlags").default("none")
    format = " {operand}{overflow_flags? overflow{overflow_flags}}" + _TYPES


class _ExtF(CastOp):
    fastmath = FASTMATH.optional()
    format = " {operand}" + _FLAGS + _TYPES


class _TruncF(_ExtF):
    roundingmode = ROUNDING_MODE
    format = " {operand}{roundingmode? {roundingmode}}" + _FLAGS + _TYPES


_SCALED_TYPES = "{attrs} : {type(operand)}, {type(scale)} to {type(result)}"


class _ScalingExtF(_ExtF):
    scale = Operand(FLOATS)
    format = " {operand}, {scale}" + _FLAGS + _SCALED_TYPES

    def verify_signature(self) -> None:
        super().verify_signature()
        scale, operand = self.scale.type, self.operand.type
        if isinstance(scale, ShapedType) and not (
            type(scale) is type(operand)
            and shapes_agree(scale.shape, self.operand.shaped_type.shape)
        ):
            raise Invalid(f"cannot scale {operand} by {scale}")


class _ScalingTruncF(_ScalingExtF):
    roundingmode = ROUNDING_MODE
    format = " {operand}, {scale}{roundingmode? {roundingmode}}" + _FLAGS + _SCALED_TYPES


def _width(type_: Type) -> int:
    element: Any = element_of(type_)
    return int(element.width)


def _keeps_values(source: Type, target: Type) -> bool:
    if isinstance(source, FloatType) and isinstance(target, FloatType):
        # Width is not enough: f16 lacks the range of f8E8M0FNU.
        narrow, wide = source.format, target.format
        return (
            narrow.specials == wide.specials == "ieee"
            and narrow.exponent_bits <= wide.exponent_bits
            and narrow.fraction_bits <= wide.fraction_bits
        )
    return _width(source) <= _width(target)


def _signed(number: IntegerAttr, type_: Type) -> Number | None:
    return _from_integer(number.signed, type_)


def _unsigned(number: IntegerAttr, type_: Type) -> Number | None:
    return _from_integer(number.unsigned, type_)


def _from_integer(number: int, type_: Type) -> Number | None:
    if not isinstance(type_, FloatType):
        return IntegerAttr(number, type_)
    # A larger number would be rounded twice.
    return FloatAttr.of(number, type_) if is_computable(type_) and abs(number) <= 2**53 else None


def _exactly(number: FloatAttr, type_: FloatType) -> Number | None:
    """The constant converted, if that needs no rounding and so no rounding mode matters."""
    if number.type.width > 64 or not is_computable(type_):
        return None
    converted = FloatAttr.of(number.value, type_)
    return converted if converted.value == number.value else None


def _to_integer(reading: str) -> Callable[[FloatAttr, Type], Number | None]:
    def convert(number: FloatAttr, type_: Type) -> Number | None:
        if number.type.width > 64 or not math.isfinite(number.value):
            return None
        whole = int(number.value)
        converted = IntegerAttr(whole, type_)
        return converted if getattr(converted, reading) == whole else None

    return convert


def _same_bits(number: Number, type_: Type) -> Number:
    return scalar_attr(number.bits if isinstance(number, FloatAttr) else number.unsigned, type_)


_NUMBER, _INTEGER = either(SIGNLESS, FLOAT), SIGNLESS_OR_INDEX
_INDEX_CASTS = ("index_cast", "index_castui")

_ROWS = {
    "extui": _Row(CastOp, SIGNLESS, SIGNLESS, _unsigned, _WIDER),
    "extsi": _Row(CastOp, SIGNLESS, SIGNLESS, _signed, _WIDER),
    "trunci": _Row(_TruncI, SIGNLESS, SIGNLESS, _signed, _NARROWER, ("extui", "extsi")),
    "extf": _Row(_ExtF, FLOAT, FLOAT, _exactly, _WIDER),
    "truncf": _Row(_TruncF, FLOAT, FLOAT, _exactly, _NARROWER, ("extf",)),
    "scaling_extf": _Row(_ScalingExtF, FLOAT, FLOAT, None, _WIDER),
    "scaling_truncf": _Row(_ScalingTruncF, FLOAT, FLOAT, None, _NARROWER),
    "uitofp": _Row(CastOp, SIGNLESS, FLOAT, _unsigned),
    "sitofp": _Row(CastOp, SIGNLESS, FLOAT, _signed),
    "fptoui": _Row(CastOp, FLOAT, SIGNLESS, _to_integer("unsigned")),
    "fptosi": _Row(CastOp, FLOAT, SIGNLESS, _to_integer("signed")),
    "index_cast": _Row(CastOp, _INTEGER, _INTEGER, _signed, _TO_OR_FROM_INDEX, _INDEX_CASTS),
    "index_castui": _Row(CastOp, _INTEGER, _INTEGER, _unsigned, _TO_OR_FROM_INDEX, _INDEX_CASTS),
    "bitcast": _Row(CastOp, _NUMBER, _NUMBER, _same_bits, _SAME_WIDTH, ("bitcast",)),
}
_ALGEBRA = {
    **dict.fromkeys(("extui", "extsi"), Algebra("extend")),
    "extf": Algebra("extend", keeps_zero=True, keeps_finite=True),
    "truncf": Algebra(keeps_zero=True),
    **dict.fromkeys(("uitofp", "sitofp"), Algebra(converts_integer=True)),
    **dict.fromkeys(("fptoui", "fptosi"), Algebra(may_poison=True)),
}


for kind in _ROWS:
    add_row(
        _ROWS[kind].base, f"arith.{kind}", row=_ROWS[kind], algebra=_ALGEBRA.get(kind, Algebra())
    )
