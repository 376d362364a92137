"""Evaluates the ops of a linalg body on abstract scalars."""

import math
from collections.abc import Sequence

from padopt.analysis.effects import may_create_poison
from padopt.analysis.neutral.abstract_scalar import AbstractScalar
from padopt.analysis.used_values import used_values
from padopt.dialects.arith import ConstantOp
from padopt.ir import (
    I1,
    FloatAttr,
    FloatType,
    IndexType,
    IntegerAttr,
    IntegerType,
    Operation,
    Type,
    Value,
    element_of,
    number_attr,
)
from padopt.ir.algebra import Number, Special

_ZERO = AbstractScalar(is_defined=True, is_finite=True, is_zero=True)


def evaluate_body(
    op: Operation, arguments: Sequence[AbstractScalar], *, finite_math: bool = False
) -> list[AbstractScalar]:
    """What is known about each scalar that the op's region yields, if none of its ops traps."""
    body = op.regions[0].block
    known = {value: AbstractScalar.of_value(value) for value in op.captured_values()}
    known.update(zip(body.arguments, arguments, strict=True))
    for inner in body.ops[:-1]:
        operands = [known[value] for value in used_values(inner)]
        known |= dict.fromkeys(inner.results, evaluate(inner, operands, finite_math=finite_math))
    return [known[value] for value in body.terminator.operands]


def evaluate(
    op: Operation, operands: Sequence[AbstractScalar], *, finite_math: bool = False
) -> AbstractScalar:
    """What is known about each result of a harmless op. `finite_math`: real data is finite."""
    if (constant := op.constant_value()) is not None:
        return AbstractScalar.of_constant(constant)._replace(is_real=True)
    if _breaks_fastmath(op, operands):
        return AbstractScalar()
    is_real = all(operand.is_real for operand in operands)
    result = _simplify(op, operands) if len(op.results) == 1 and not op.regions else None
    if result is None:
        result = AbstractScalar(
            identity=_identity(op, operands),
            is_defined=all(operand.is_defined for operand in operands)
            and not may_create_poison(op),
            is_finite=(finite_math and is_real) or _stays_finite(op, operands),
        )
    return result._replace(is_real=is_real)


def _constant(number: float, type_: Type) -> AbstractScalar:
    return AbstractScalar.of_constant(number_attr(number, type_))


def _signed(number: Number) -> float:
    return number.signed if isinstance(number, IntegerAttr) else number.value


def _identity(op: Operation, operands: Sequence[AbstractScalar]) -> object:
    """Equal casts of one value are equal, as when a zero point is extended like the data."""
    if op.algebra.operator == "extend" and operands[0].identity is not None:
        return op.name, element_of(op.result.type), operands[0].identity
    return None


def _breaks_fastmath(op: Operation, scalars: Sequence[AbstractScalar]) -> bool:
    """Whether one of the scalars is a NaN or an infinity that the op's flags turn into poison."""
    return any(
        ("nnan" if scalar.equals(Special.NAN) else "ninf") in op.poison_flags()
        for scalar in scalars
        if scalar.number is not None and not scalar.is_finite
    )


def _stays_finite(op: Operation, operands: Sequence[AbstractScalar]) -> bool:
    if op.algebra.converts_integer:
        target, width = (
            element_of(op.result.type),
            getattr(element_of(op.operands[0].type), "width", math.inf),
        )
        return isinstance(target, FloatType) and width < target.format.bias
    return op.algebra.keeps_finite and operands[0].is_finite


def _simplify(op: Operation, operands: Sequence[AbstractScalar]) -> AbstractScalar | None:
    """The result, if the op's fold or one of its laws gives it."""
    operator = op.algebra.operator
    if operator == "select":
        condition, chosen, other = operands
        if condition.number is not None:
            return other if condition.is_zero else chosen
        return chosen if chosen.is_same(other) and condition.is_defined else None
    if (number := _fold(op, operands)) is not None:
        result = AbstractScalar.of_constant(number)
        return AbstractScalar() if _breaks_fastmath(op, [result]) else result
    if op.algebra.keeps_zero and operands[0].is_zero:
        return _ZERO
    if operator == "power":
        base, power = operands
        return _ZERO if base.is_zero and power.number and _signed(power.number) > 0 else None
    if operator == "multiply-add":
        return operands[2] if _is_zero_product(*operands[:2]) else None
    return _simplify_binary(op, *operands) if len(operands) == 2 else None


def _fold(op: Operation, operands: Sequence[AbstractScalar]) -> Number | None:
    numbers = [operand.number for operand in operands if operand.number is not None]
    if not numbers or len(numbers) < len(operands):
        return None
    exact_result = op.algebra.exact_result
    if exact_result and (exact := exact_result(_signed(numbers[0]))) is not None:
        return number_attr(exact, element_of(op.result.type))
    constants = [ConstantOp.create(value=number).result for number in numbers]
    twin = type(op)(constants, [element_of(op.result.type)], dict(op.attributes))
    (folded,) = twin.fold() or (None,)
    if isinstance(folded, Value):
        folded = numbers[constants.index(folded)]
    if not isinstance(folded, Number):
        return None
    # A fold wraps around or rounds where these flags make poison.
    is_strict = op.poison_flags() & {"nsw", "nuw", "exact"}
    is_small = all(Special.ZERO.matches(n) or Special.ONE.matches(n) for n in (*numbers, folded))
    return None if is_strict and not is_small else folded


def _is_zero_product(lhs: AbstractScalar, rhs: AbstractScalar) -> bool:
    """A factor of zero gives zero only beside a finite one: `inf * 0` is NaN."""
    return (lhs.is_zero or rhs.is_zero) and all(x.is_finite and x.is_defined for x in (lhs, rhs))


def _simplify_binary(
    op: Operation, lhs: AbstractScalar, rhs: AbstractScalar
) -> AbstractScalar | None:
    algebra = op.algebra
    if not algebra.is_combiner and rhs.equals(algebra.neutral):
        return _without_sign_of_zero(lhs)
    for this, other in ((lhs, rhs), (rhs, lhs)) if algebra.is_combiner else ():
        if this.equals(algebra.neutral):
            return _without_sign_of_zero(other)
        is_no_nan = other.is_finite or "nnan" in op.poison_flags()
        if this.equals(algebra.neutral_without_nan) and is_no_nan:
            return other
        if this.equals(algebra.absorbing) and other.is_defined:
            return this
    if not (lhs.is_defined and rhs.is_defined):
        return None
    if algebra.operator == "multiply" and _is_zero_product(lhs, rhs):
        return _ZERO
    if algebra.cancels_itself:
        is_zero = lhs.is_same(rhs) and isinstance(
            element_of(op.result.type), IntegerType | IndexType
        )
        return _constant(0, element_of(op.result.type)) if is_zero else None
    if algebra.operator in ("add", "subtract"):
        return _infinite_sum(lhs, rhs, 1 if algebra.operator == "add" else -1)
    if algebra.integer_division and lhs.is_zero:
        return lhs
    return _compare(op, lhs, rhs) if algebra.operator == "compare" else None


def _without_sign_of_zero(operand: AbstractScalar) -> AbstractScalar:
    """The operand, with the sign of a zero forgotten: adding a zero may turn -0.0 into 0.0."""
    return _ZERO if operand.is_zero and isinstance(operand.number, FloatAttr) else operand


def _infinite_sum(lhs: AbstractScalar, rhs: AbstractScalar, sign: int) -> AbstractScalar | None:
    """`lhs + sign * rhs`, if one is an infinity and the other is finite."""
    for this, other, factor in ((lhs, rhs, 1), (rhs, lhs, sign)):
        if isinstance(this.number, FloatAttr) and math.isinf(this.number.value) and other.is_finite:
            return _constant(factor * this.number.value, this.number.type)
    return None


def _compare(op: Operation, lhs: AbstractScalar, rhs: AbstractScalar) -> AbstractScalar | None:
    """Against the end of a range, a comparison may have one answer for every other operand."""
    known, other = (lhs, rhs) if lhs.number else (rhs, lhs)
    if (number := known.number) is None:
        return None
    if isinstance(number, FloatAttr):
        if known.is_finite:
            return None
        probes = [0.0] if other.is_finite else [0.0, math.inf, -math.inf, math.nan]
    else:
        ends = Special.ZERO, Special.ALL_ONES, Special.LOWEST, Special.HIGHEST
        probes = [*(end.value_in(number.type) for end in ends), number.value]
    pairs = [[known, _constant(probe, number.type)] for probe in probes]
    answers = {_fold(op, pair if known is lhs else pair[::-1]) for pair in pairs}
    answer = answers.pop()
    is_decided = not answers and answer is not None and answer.type is I1
    return AbstractScalar.of_constant(answer) if is_decided else None
