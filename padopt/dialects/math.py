"""The math dialect."""

from math import inf

from padopt.dialects.common.elementwise import (
    BOOLS,
    FASTMATH,
    FLAGS_AND_TYPE,
    FLOATS,
    INTEGERS,
    ElementwiseOp,
    FloatBinaryOp,
    FloatUnaryOp,
    bools_like,
    verify_same_shape,
)
from padopt.ir import Operand, Result
from padopt.ir.algebra import Algebra
from padopt.ir.operation import add_row


class _IntegerUnary(ElementwiseOp):
    operand = Operand(INTEGERS, like="result")
    result = Result(INTEGERS, like="operand")
    format = " {operand}{attrs} : {type(result)}"


class _Classification(ElementwiseOp):
    operand = Operand(FLOATS)
    fastmath = FASTMATH.default("none")
    result = Result(BOOLS, like="operand", via=bools_like)
    format = " {operand}{attrs} : {type(operand)}"


def _float_operands(first: str, *rest: str) -> dict[str, object]:
    return {
        **{name: Operand(FLOATS, like="result") for name in (first, *rest)},
        "fastmath": FASTMATH.default("none"),
        "result": Result(FLOATS, like=first),
    }


_FAMILIES = {
    FloatUnaryOp: "absf acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1"
    " floor log log10 log1p log2 round roundeven rsqrt sin sinh sqrt tan tanh trunc",
    FloatBinaryOp: "atan2 copysign powf",
    _IntegerUnary: "absi ctlz ctpop cttz",
    _Classification: "isfinite isinf isnan isnormal",
}
_ALGEBRA = {
    **dict.fromkeys(
        ("ceil", "erf", "expm1", "floor", "roundeven", "sin", "tanh"), Algebra(keeps_zero=True)
    ),
    "absf": Algebra(keeps_zero=True, keeps_finite=True, exact_result=abs),
    "absi": Algebra(exact_result=abs),
    "exp": Algebra(exact_result={-inf: 0.0, 0.0: 1.0, inf: inf}.get),
    "exp2": Algebra(exact_result={-inf: 0.0, 0.0: 1.0}.get),
    "log": Algebra(exact_result={0.0: -inf, 1.0: 0.0, inf: inf}.get),
    "log1p": Algebra(exact_result={0.0: 0.0}.get),
    "log2": Algebra(exact_result={1.0: 0.0}.get),
    "powf": Algebra("power"),
    "rsqrt": Algebra(exact_result={inf: 0.0}.get),
    "sqrt": Algebra(keeps_zero=True, exact_result={1.0: 1.0, inf: inf}.get),
}
for base, names in _FAMILIES.items():
    for name in names.split():
        add_row(base, f"math.{name}", algebra=_ALGEBRA.get(name, Algebra()))

add_row(
    ElementwiseOp,
    "math.fma",
    algebra=Algebra("multiply-add", accumulates=("arith.addf", 2)),
    **_float_operands("a", "b", "c"),
    format=" {a}, {b}, {c}" + FLAGS_AND_TYPE,
)
add_row(
    ElementwiseOp,
    "math.clampf",
    **_float_operands("value", "min", "max"),
    format=" {value} to [{min}, {max}]" + FLAGS_AND_TYPE,
)
add_row(
    ElementwiseOp,
    "math.sincos",
    operand=Operand(FLOATS),
    fastmath=FASTMATH.default("none"),
    sin=Result(FLOATS, like="operand"),
    cos=Result(FLOATS, like="operand"),
    result_hints=lambda op: ("sin", "cos"),
    format=" {operand}{fastmath? fastmath{fastmath}}{attrs} : {type(operand)}",
)
add_row(
    FloatBinaryOp,
    "math.fpowi",
    algebra=Algebra("power"),
    rhs=Operand(INTEGERS),
    format=" {lhs}, {rhs}" + FLAGS_AND_TYPE + ", {type(rhs)}",
    verify_signature=lambda op: verify_same_shape(*op.operand_types),
)
add_row(
    ElementwiseOp,
    "math.ipowi",
    lhs=Operand(INTEGERS, like="result"),
    rhs=Operand(INTEGERS, like="result"),
    result=Result(INTEGERS, like="lhs"),
    format=" {lhs}, {rhs}{attrs} : {type(result)}",
    is_total=False,  # Zero to a negative power divides by zero.
)
