"""Runs one op of a body on partly known scalars."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from padopt.analysis.neutral.combiners import (
    ABSORBING,
    NEUTRAL,
    NEUTRAL_WITHOUT_NAN,
    RIGHT_NEUTRAL,
    plays,
)
from padopt.dialects.arith import ConstantOp
from padopt.ir import (
    I1,
    ArrayAttr,
    Attribute,
    FloatAttr,
    FloatType,
    IndexType,
    IntegerAttr,
    IntegerType,
    Operation,
    TensorType,
    Value,
    number_attr,
)

Number = IntegerAttr | FloatAttr

DIVISIONS = ("divsi", "divui", "remsi", "remui", "ceildivsi", "ceildivui", "floordivsi")
_MAY_POISON = ("fptosi", "fptoui", "shli", "shrsi", "shrui", "shl", "shrs", "shru", "poison")
_KEEP_ZERO = (
    *("arith.extf", "arith.truncf", "arith.negf", "math.absf", "math.sqrt", "math.tanh"),
    *("math.sin", "math.erf", "math.expm1", "math.floor", "math.ceil", "math.roundeven"),
    *("complex.neg", "complex.conj", "complex.re", "complex.im", "complex.abs"),
)
_PRODUCTS = ("arith.mulf", "complex.mul")
# Results that every implementation gives exactly.
_EXACT = {
    ("math.exp", -math.inf): 0.0,
    ("math.exp2", -math.inf): 0.0,
    ("math.exp", 0.0): 1.0,
    ("math.exp2", 0.0): 1.0,
    ("math.exp", math.inf): math.inf,
    ("math.sqrt", 1.0): 1.0,
    ("math.sqrt", math.inf): math.inf,
    ("math.rsqrt", math.inf): 0.0,
    ("math.log", math.inf): math.inf,
    ("math.log", 1.0): 0.0,
    ("math.log", 0.0): -math.inf,
    ("math.log2", 1.0): 0.0,
    ("math.log1p", 0.0): 0.0,
}


class Known(NamedTuple):
    """What is known about a scalar in an added iteration. The default is nothing."""

    number: Number | None = None
    identity: object = None
    """Scalars with equal identities other than None are equal."""
    is_real: bool = False
    """It has the value that it has in some iteration of the original, as have all such scalars."""
    is_defined: bool = False
    """It is not poison, which no factor of zero can cancel."""
    is_finite: bool = False
    is_zero: bool = False
    """Of either sign."""


def known_constant(constant: Attribute) -> Known:
    if isinstance(constant, Number):
        return Known(constant, constant, False, True, _is_finite(constant), plays(constant, "zero"))
    if not isinstance(constant, ArrayAttr):
        return Known()
    is_zero = all(plays(part, "zero") for part in constant.items)
    return Known(is_defined=True, is_finite=is_zero, is_zero=is_zero)


def _signed(number: Number) -> float:
    return number.signed if isinstance(number, IntegerAttr) else number.value


def _is_finite(number: Number) -> bool:
    return isinstance(number, IntegerAttr) or math.isfinite(number.value)


def is_harmless(op: Operation, operands: Sequence[Known], original_runs: bool) -> bool:
    """Whether an op without effects is defined. `original_runs`: it has been, for real data."""
    if original_runs and all(operand.is_real for operand in operands):
        return True
    if op.name.partition(".")[2] in DIVISIONS:
        return _can_divide(op, operands[0], operands[1], original_runs)
    if op.name == "tensor.extract":
        return _can_extract(op, operands, original_runs)
    if op.regions and not all(operand.is_defined for operand in operands):
        return False
    # Not `is_speculatable`: value bounds know linalg.index by the sizes before padding.
    return all(
        (conditions := inner.preconditions()) is not None
        and all(each.constant is not None and each.constant >= 0 for each in conditions)
        for inner in op.walk()
    )


def _can_divide(op: Operation, dividend: Known, divisor: Known, original_runs: bool) -> bool:
    if divisor.number is None and not (divisor.is_real and original_runs) or divisor.is_zero:
        return False
    if op.name.endswith("ui") or not (divisor.number is None or plays(divisor.number, "all ones")):
        return True
    return dividend.number is not None and not plays(dividend.number, "lowest")


def _can_extract(op: Operation, operands: Sequence[Known], original_runs: bool) -> bool:
    table = op.operands[0].type
    is_read = original_runs and operands[0].is_real

    def fits(index: Known, extent: int) -> bool:
        if is_read and (index.is_real or index.is_zero):
            return True
        return isinstance(index.number, IntegerAttr) and 0 <= index.number.signed < extent

    return isinstance(table, TensorType) and all(map(fits, operands[1:], table.shape))


def evaluate(op: Operation, operands: Sequence[Known], finite_math: bool) -> Known:
    """What is known about each result of a harmless op."""
    is_real = all(operand.is_real for operand in operands)
    if (constant := op.constant_value()) is not None:
        return known_constant(constant)._replace(is_real=True)
    if _breaks_fastmath(op, operands):
        return Known()
    result = _simplify(op, operands) if len(op.results) == 1 and not op.regions else None
    if result is None:
        is_defined = all(operand.is_defined for operand in operands) and not may_poison(op)
        is_finite = (finite_math and is_real) or _stays_finite(op, operands)
        result = Known(None, _identity(op, operands), is_real, is_defined, is_finite)
    return result._replace(is_real=is_real)


def _identity(op: Operation, operands: Sequence[Known]) -> object:
    """Equal casts of one value are equal, as when a zero point is extended like the data."""
    is_cast = op.name in ("arith.extsi", "arith.extui", "arith.extf")
    if is_cast and operands[0].identity is not None:
        return op.name, op.result.type, operands[0].identity
    return None


def _flags(op: Operation, key: str) -> str:
    flags = str(op.attributes.get(key, "none"))
    return "" if "none" in flags else flags


def _excludes(op: Operation, flag: str) -> bool:
    flags = _flags(op, "fastmath").replace("fastmath", "")
    return flag in flags or "fast" in flags


def _breaks_fastmath(op: Operation, operands: Sequence[Known]) -> bool:
    return any(
        _excludes(op, "nnan" if math.isnan(number.value) else "ninf")
        for number in (operand.number for operand in operands)
        if number is not None and not _is_finite(number)
    )


def may_poison(op: Operation) -> bool:
    """Whether a result may be poison although no operand is."""
    dialect, _, kind = op.name.partition(".")
    is_plain = dialect in ("arith", "math", "complex", "index", "affine", "tensor", "linalg")
    if not is_plain or op.regions or kind in _MAY_POISON or "isExact" in op.attributes:
        return True
    return bool(_flags(op, "overflowFlags")) or _excludes(op, "nnan") or _excludes(op, "ninf")


def _stays_finite(op: Operation, operands: Sequence[Known]) -> bool:
    if op.name in ("arith.sitofp", "arith.uitofp"):
        target, width = op.result.type, getattr(op.operands[0].type, "width", math.inf)
        return isinstance(target, FloatType) and width < target.format.bias
    return op.name in ("arith.extf", "arith.negf", "math.absf") and operands[0].is_finite


def _simplify(op: Operation, operands: Sequence[Known]) -> Known | None:
    name = op.name
    if name == "arith.select":
        condition, chosen, other = operands
        if condition.number is not None:
            return other if condition.is_zero else chosen
        is_same = chosen.identity is not None and chosen.identity == other.identity
        return chosen if is_same and condition.is_defined else None
    if (number := _fold(op, operands)) is not None:
        result = known_constant(number)
        return Known() if _breaks_fastmath(op, [result]) else result
    if name in _KEEP_ZERO and operands[0].is_zero:
        return _ZERO
    if name in ("math.powf", "math.fpowi"):
        base, power = operands
        return _ZERO if base.is_zero and power.number and _signed(power.number) > 0 else None
    if name == "math.fma":
        return operands[2] if _is_zero_product(*operands[:2]) else None
    return _simplify_binary(op, *operands) if len(operands) == 2 else None


_ZERO = Known(is_defined=True, is_finite=True, is_zero=True)


def _fold(op: Operation, operands: Sequence[Known]) -> Number | None:
    numbers = [operand.number for operand in operands if operand.number is not None]
    if not numbers or len(numbers) < len(operands):
        return None
    if (exact := _EXACT.get((op.name, numbers[0].value))) is not None:
        return number_attr(exact, op.result.type)
    if op.name in ("math.absf", "math.absi"):
        return number_attr(abs(_signed(numbers[0])), op.result.type)
    constants = [ConstantOp.create(value=number).result for number in numbers]
    twin = type(op)(constants, op.result_types, dict(op.attributes))
    (folded,) = twin.fold() or (None,)
    if isinstance(folded, Value):
        folded = numbers[constants.index(folded)]
    if not isinstance(folded, Number):
        return None
    # A fold wraps around where these flags make poison.
    may_wrap = _flags(op, "overflowFlags") or "isExact" in op.attributes
    is_small = all(plays(each, "zero") or plays(each, "one") for each in (*numbers, folded))
    return None if may_wrap and not is_small else folded


def _is(operand: Known, role: str | None) -> bool:
    return operand.is_zero if role == "zero" else plays(operand.number, role)


def _is_zero_product(lhs: Known, rhs: Known) -> bool:
    return (lhs.is_zero or rhs.is_zero) and all(x.is_finite and x.is_defined for x in (lhs, rhs))


def _simplify_binary(op: Operation, lhs: Known, rhs: Known) -> Known | None:
    name = op.name
    if _is(rhs, RIGHT_NEUTRAL.get(name)):
        return _but_for_its_sign(lhs)
    for this, other in ((lhs, rhs), (rhs, lhs)):
        if _is(this, NEUTRAL.get(name)):
            return _but_for_its_sign(other)
        if _is(this, NEUTRAL_WITHOUT_NAN.get(name)) and (other.is_finite or _excludes(op, "nnan")):
            return other
        if _is(this, ABSORBING.get(name)) and other.is_defined:
            return this
    if not (lhs.is_defined and rhs.is_defined):
        return None
    if name in _PRODUCTS and _is_zero_product(lhs, rhs):
        return _ZERO
    if name in ("arith.addf", "arith.subf"):
        return _infinite_sum(lhs, rhs, -1 if name == "arith.subf" else 1)
    if name in ("arith.subi", "arith.xori") and lhs.identity is not None:
        is_zero = lhs.identity == rhs.identity and isinstance(
            op.result.type, IntegerType | IndexType
        )
        return known_constant(number_attr(0, op.result.type)) if is_zero else None
    if name.partition(".")[2] in DIVISIONS and lhs.is_zero:
        return lhs
    return _compare(op, lhs, rhs) if name in ("arith.cmpf", "arith.cmpi") else None


def _but_for_its_sign(operand: Known) -> Known:
    """Adding a zero may turn -0.0 into 0.0."""
    return _ZERO if operand.is_zero and isinstance(operand.number, FloatAttr) else operand


def _infinite_sum(lhs: Known, rhs: Known, sign: int) -> Known | None:
    for this, other, factor in ((lhs, rhs, 1), (rhs, lhs, sign)):
        if this.number is not None and math.isinf(this.number.value) and other.is_finite:
            return known_constant(number_attr(factor * this.number.value, this.number.type))
    return None


def _compare(op: Operation, lhs: Known, rhs: Known) -> Known | None:
    """Against the end of a range, a comparison may have one answer for every other operand."""
    if (number := lhs.number or rhs.number) is None:
        return None
    other = rhs if lhs.number else lhs
    if isinstance(number, FloatAttr):
        if _is_finite(number):
            return None
        probes = [0.0] if other.is_finite else [0.0, math.inf, -math.inf, math.nan]
    else:
        half = 1 << number.type.width >> 1
        probes = [0, -1, half, half - 1, number.value]
    pairs = [[known_constant(n) for n in (number, number_attr(p, number.type))] for p in probes]
    answers = {_fold(op, pair if lhs.number else pair[::-1]) for pair in pairs}
    answer = answers.pop()
    return None if answers or answer is None or answer.type is not I1 else known_constant(answer)
