"""The ops that reductions are made of, and their neutral and absorbing operands."""

import math
from collections.abc import Sequence

from padopt.ir import Block, FloatAttr, IntegerAttr, Value

_NEUTRAL = {
    **dict.fromkeys(("addi", "ori", "xori", "maxui", "addf"), "zero"),
    **dict.fromkeys(("muli", "mulf"), "one"),
    **dict.fromkeys(("andi", "minui"), "all ones"),
    **dict.fromkeys(("maxsi", "maximumf"), "lowest"),
    **dict.fromkeys(("minsi", "minimumf"), "highest"),
    # An infinity would replace an accumulator that is NaN.
    **dict.fromkeys(("maxnumf", "minnumf"), "nan"),
}
NEUTRAL = {f"arith.{name}": role for name, role in _NEUTRAL.items()} | {"complex.add": "zero"}
"""For each commutative and associative op, the operand that leaves the other as it is."""

RIGHT_NEUTRAL = {
    **dict.fromkeys(("arith.subi", "arith.subf", "complex.sub"), "zero"),
    **dict.fromkeys(("arith.shli", "arith.shrsi", "arith.shrui"), "zero"),
    **dict.fromkeys(("arith.divf", "arith.divsi", "arith.divui"), "one"),
}
NEUTRAL_WITHOUT_NAN = {"arith.maxnumf": "lowest", "arith.minnumf": "highest"}
ABSORBING = {
    **dict.fromkeys(("arith.muli", "arith.andi", "arith.minui"), "zero"),
    **dict.fromkeys(("arith.ori", "arith.maxui"), "all ones"),
    "arith.maxsi": "highest",
    "arith.minsi": "lowest",
}
_AS_SUM = {"arith.subi": "arith.addi", "arith.subf": "arith.addf", "complex.sub": "complex.add"}


def plays(number: object, role: str | None) -> bool:
    """Whether the number is the one that a role in these tables stands for."""
    if isinstance(number, IntegerAttr):
        half = 1 << number.type.width >> 1
        bits = {"zero": 0, "one": 1, "all ones": 2 * half - 1, "lowest": half, "highest": half - 1}
        return number.unsigned == bits.get(role or "")
    if not isinstance(number, FloatAttr):
        return False
    if role == "nan":
        return math.isnan(number.value)
    values = {"zero": 0.0, "one": 1.0, "lowest": -math.inf, "highest": math.inf}
    return number.value == values.get(role or "")


def commutes(body: Block, accumulators: Sequence[Value]) -> bool:
    """Whether the order of the iterations matters only to the rounding of floats."""
    yielded = body.terminator.operands
    return all(_is_fold(*pair) for pair in zip(accumulators, yielded, strict=True))


def _is_fold(accumulator: Value, yielded: Value) -> bool:
    """The accumulator passes through ops of one commutative kind, and nothing else sees it."""
    value, kinds = accumulator, set()
    while value.use_count == 1 and value is not yielded:
        (user,) = value.users
        if user.name in NEUTRAL or user.name == "complex.mul":
            kinds.add(user.name)
        elif user.name in _AS_SUM and user.operands[0] is value:
            kinds.add(_AS_SUM[user.name])
        elif user.name == "math.fma" and user.operands[2] is value:
            kinds.add("arith.addf")
        else:
            return False
        value = user.result
    return value is yielded and value.use_count == 1 and len(kinds) <= 1
