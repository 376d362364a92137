"""The complex dialect."""

from padopt.dialects.common.elementwise import FASTMATH, FLAGS_AND_TYPE, ElementwiseOp
from padopt.ir import (
    I1,
    ArrayAttr,
    ComplexType,
    FloatAttr,
    FloatType,
    IntegerAttr,
    IntegerType,
    Invalid,
    Operand,
    Result,
    Type,
)
from padopt.ir import properties as prop
from padopt.ir.algebra import Algebra, Special
from padopt.ir.constraints import FLOAT, SIGNLESS, Constraint, instance_of
from padopt.ir.operation import add_row

_COMPLEX = Constraint(
    "a complex type of floats", lambda t: isinstance(t, ComplexType) and FLOAT.accepts(t.element)
)
_CASTABLE = instance_of("an integer, a float or a complex", IntegerType, FloatType, ComplexType)


def _part_of(type_: Type) -> Type:
    return type_.element if isinstance(type_, ComplexType) else type_


class _Unary(ElementwiseOp):
    operand = Operand(_COMPLEX)
    fastmath = FASTMATH.default("none")
    result = Result(like="operand")
    format = " {operand}{fastmath? fastmath{fastmath}}{attrs} : {type(operand)}"


class _Binary(ElementwiseOp):
    lhs = Operand(_COMPLEX, like="result")
    rhs = Operand(_COMPLEX, like="result")
    fastmath = FASTMATH.default("none")
    result = Result(like="lhs")
    format = " {lhs}, {rhs}" + FLAGS_AND_TYPE


_ALGEBRA = {
    "add": Algebra("add", Special.NEGATIVE_ZERO, is_combiner=True),
    "sub": Algebra("subtract", Special.ZERO, accumulates=("complex.add", 0)),
    "mul": Algebra("multiply", is_combiner=True),
    **dict.fromkeys(("abs", "conj", "im", "neg", "re"), Algebra(keeps_zero=True)),
}
for name in ("add", "atan2", "div", "mul", "pow", "sub"):
    add_row(_Binary, f"complex.{name}", algebra=_ALGEBRA.get(name, Algebra()))
for name in (
    *("conj", "cos", "exp", "expm1", "log", "log1p", "neg"),
    *("rsqrt", "sign", "sin", "sqrt", "tan", "tanh"),
):
    add_row(_Unary, f"complex.{name}", algebra=_ALGEBRA.get(name, Algebra()))
for name in ("abs", "angle", "im", "re"):
    add_row(
        _Unary,
        f"complex.{name}",
        algebra=_ALGEBRA.get(name, Algebra()),
        result=Result(like="operand", via=_part_of),
    )
for name in ("eq", "neq"):
    add_row(
        ElementwiseOp,
        f"complex.{name}",
        lhs=Operand(_COMPLEX),
        rhs=Operand(like="lhs"),
        result=Result(I1),
        format=" {lhs}, {rhs}{attrs} : {type(lhs)}",
    )
add_row(
    _Binary,
    "complex.powi",
    rhs=Operand(SIGNLESS),
    fastmath=FASTMATH.optional(),
    format=" {lhs}, {rhs}" + FLAGS_AND_TYPE + ", {type(rhs)}",
)
add_row(
    ElementwiseOp,
    "complex.create",
    real=Operand(like="result", via=_part_of),
    imaginary=Operand(like="result", via=_part_of),
    result=Result(_COMPLEX),
    format=" {real}, {imaginary}{attrs} : {type(result)}",
)


def _width(type_: Type) -> int:
    part = _part_of(type_)
    return getattr(part, "width", 0) * (1 if part is type_ else 2)


class BitcastOp(ElementwiseOp):
    name = "complex.bitcast"
    operand = Operand(_CASTABLE)
    result = Result(_CASTABLE)
    format = " {operand}{attrs} : {type(operand)} to {type(result)}"

    def verify_signature(self) -> None:
        source, target = self.operand.type, self.result.type
        has_one_complex = isinstance(source, ComplexType) != isinstance(target, ComplexType)
        if source is not target and not (has_one_complex and _width(source) == _width(target)):
            raise Invalid("must cast between a complex type and a scalar of the same width")


class ConstantOp(ElementwiseOp):
    name = "complex.constant"
    value = prop.attribute(ArrayAttr, "an array")
    result = Result(instance_of("a complex type", ComplexType))
    format = " {value}{attrs} : {type(result)}"

    result_hint = "cst"

    def verify_signature(self) -> None:
        part, items = _part_of(self.result.type), self.value.items
        fits = all(isinstance(n, IntegerAttr | FloatAttr) and n.type is part for n in items)
        if len(items) != 2 or not fits:
            raise Invalid(f"needs two numbers of type {part}")
