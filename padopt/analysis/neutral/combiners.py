"""The ops that reductions are made of, and their neutral and absorbing operands."""

import math
from collections.abc import Sequence

from padopt.analysis.slices import used_values
from padopt.ir import Block, FloatAttr, IntegerAttr, Operation, Value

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
    return all(_is_fold(body, *pair) for pair in zip(accumulators, yielded, strict=True))


def _is_fold(body: Block, accumulator: Value, yielded: Value) -> bool:
    """The accumulator passes through ops of one commutative kind, and nothing else sees it."""
    running, kinds = {accumulator}, set()
    for op in body.ops[:-1]:
        used = [value in running for value in used_values(op)]
        if not any(used):
            continue
        # A mask chooses between two running values, by a condition that depends on neither.
        if not (op.name == "arith.select" and used == [False, True, True]):
            kinds.add(_kind_of_step(op, used))
        running.update(op.results)
    escaping = [value for value in body.terminator.operands if value in running]
    return escaping == [yielded] and None not in kinds and len(kinds) <= 1


def _kind_of_step(op: Operation, used: list[bool]) -> str | None:
    """The commutative op that this one amounts to. `used`: which operands hold the accumulator."""
    # A partial sum may overflow in one order and not in another.
    if sum(used) != 1 or "none" not in str(op.attributes.get("overflowFlags", "none")):
        return None
    if op.name in NEUTRAL or op.name == "complex.mul":
        return op.name
    if op.name == "math.fma":
        return "arith.addf" if used[2] else None
    return _AS_SUM.get(op.name) if used[0] else None
