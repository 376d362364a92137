"""Each law that a proof may use holds in z3's theories of floats and bit vectors."""

import math
import operator

import pytest
import z3

from padopt.checking.proof import laws

RNE = z3.RNE()
FLOATS = {
    "f16": z3.FPSort(5, 11),
    "bf16": z3.FPSort(8, 8),
    "f32": z3.Float32(),
    "f64": z3.Float64(),
}
WIDTHS = (8, 16, 32, 64)


def larger(x, y):
    return z3.If(z3.Or(x > y, z3.And(z3.fpEQ(x, y), z3.fpIsPositive(x))), x, y)


def smaller(x, y):
    return z3.If(z3.Or(x < y, z3.And(z3.fpEQ(x, y), z3.fpIsNegative(x))), x, y)


def keeping_nan(choose):
    return lambda x, y: z3.If(z3.fpIsNaN(x), x, z3.If(z3.fpIsNaN(y), y, choose(x, y)))


def dropping_nan(choose):
    return lambda x, y: z3.If(z3.fpIsNaN(x), y, z3.If(z3.fpIsNaN(y), x, choose(x, y)))


def rounded_towards(sign):
    def divide(x, y):
        is_inexact, is_positive = z3.SRem(x, y) != 0, (x < 0) == (y < 0)
        return z3.If(z3.And(is_inexact, is_positive == (sign > 0)), x / y + sign, x / y)

    return divide


ON_FLOATS = {
    "addf": lambda x, y: z3.fpAdd(RNE, x, y),
    "subf": lambda x, y: z3.fpSub(RNE, x, y),
    "mulf": lambda x, y: z3.fpMul(RNE, x, y),
    "divf": lambda x, y: z3.fpDiv(RNE, x, y),
    "maximumf": keeping_nan(larger),
    "minimumf": keeping_nan(smaller),
    "maxnumf": dropping_nan(larger),
    "minnumf": dropping_nan(smaller),
}
ON_INTEGERS = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "shli": operator.lshift,
    "shrsi": operator.rshift,
    "shrui": z3.LShR,
    "divsi": operator.truediv,
    "divui": z3.UDiv,
    "floordivsi": rounded_towards(-1),
    "ceildivsi": rounded_towards(1),
    "ceildivui": lambda x, y: z3.If(z3.URem(x, y) == 0, z3.UDiv(x, y), z3.UDiv(x, y) + 1),
    "maxsi": lambda x, y: z3.If(x > y, x, y),
    "minsi": lambda x, y: z3.If(x < y, x, y),
    "maxui": lambda x, y: z3.If(z3.UGT(x, y), x, y),
    "minui": lambda x, y: z3.If(z3.ULT(x, y), x, y),
}
OPS = ON_FLOATS | ON_INTEGERS


def holds(claim):
    """`==` on floats compares as `laws` does: zeros have a sign, and there is one NaN."""
    solver = z3.Solver()
    solver.add(z3.Not(claim))
    return solver.check() == z3.unsat


def sorts_of(name):
    return list(FLOATS.values()) if name in ON_FLOATS else [z3.BitVecSort(n) for n in WIDTHS]


def constant(value, sort):
    return z3.FPVal(value, sort) if z3.is_fp_sort(sort) else z3.BitVecVal(value, sort)


def width_of(sort):
    return sort.ebits() + sort.sbits() if z3.is_fp_sort(sort) else sort.size()


@pytest.mark.parametrize("name", sorted({*laws.NEUTRAL, "maxsi", "minsi"} - {laws.SOFTMAX_ROW}))
def test_neutral_values(name):
    for sort in sorts_of(name):
        x, neutral = z3.Const("x", sort), laws.neutral_value(name, width_of(sort))
        assert holds(OPS[name](x, constant(neutral, sort)) == x)


@pytest.mark.parametrize("name", sorted(laws.NEUTRAL_BUT_FOR_SIGN))
def test_the_other_zero_changes_only_the_sign_of_a_zero(name):
    for sort in FLOATS.values():
        x = z3.Const("x", sort)
        result = OPS[name](x, constant(laws.NEUTRAL_BUT_FOR_SIGN[name], sort))
        assert holds(z3.Or(result == x, z3.And(z3.fpIsZero(result), z3.fpIsZero(x))))
        assert not holds(result == x)


@pytest.mark.parametrize("name", sorted(laws.COMMUTATIVE))
def test_commutative_ops(name):
    # Wider sums and products take the solver minutes.
    for sort in [z3.FPSort(4, 4)] if name in ("addf", "mulf") else sorts_of(name):
        x, y = z3.Consts("x y", sort)
        assert holds(OPS[name](x, y) == OPS[name](y, x))


@pytest.mark.parametrize("name", sorted(laws.EXACTLY_ASSOCIATIVE))
def test_associative_ops(name):
    assert name in laws.COMMUTATIVE
    op, (x, y, z) = OPS[name], z3.Consts("x y z", sorts_of(name)[0])
    assert holds(op(op(x, y), z) == op(x, op(y, z)))


@pytest.mark.parametrize("name", sorted({*laws.IDEMPOTENT, *laws.SELF_CANCELLING}))
def test_an_op_on_one_value_twice(name):
    for sort in sorts_of(name):
        x = z3.Const("x", sort)
        assert holds(OPS[name](x, x) == (x if name in laws.IDEMPOTENT else 0))


@pytest.mark.parametrize("name", sorted(laws.ABSORBING))
def test_absorbing_values(name):
    for sort in sorts_of(name):
        value = constant(laws.ABSORBING[name], sort)
        assert holds(OPS[name](z3.Const("x", sort), value) == value)


@pytest.mark.parametrize("zero", [0.0, -0.0])
def test_a_product_with_zero(zero):
    for sort in FLOATS.values():
        x = z3.Const("x", sort)
        result = OPS[laws.ZERO_IF_FINITE](x, constant(zero, sort))
        is_finite = z3.Not(z3.Or(z3.fpIsNaN(x), z3.fpIsInf(x)))
        assert holds(z3.If(is_finite, z3.fpIsZero(result), z3.fpIsNaN(result)))


def test_a_score_of_minus_infinity_leaves_a_softmax_alone():
    """`exp` is any function with exp(-inf) = 0, and `total` is the sum of the real terms."""
    sort = FLOATS["f16"]
    score, largest, total = z3.Consts("score largest total", sort)
    padding, exp = constant(laws.NEUTRAL[laws.SOFTMAX_ROW], sort), z3.Function("exp", sort, sort)
    maximum, add, subtract, divide = (OPS[x] for x in ("maximumf", "addf", "subf", "divf"))
    known = z3.And(
        exp(constant(-math.inf, sort)) == constant(0.0, sort),
        z3.fpIsNaN(exp(constant(math.nan, sort))),
        maximum(largest, score) == largest,
        z3.Not(z3.fpIsNegative(total)),
    )
    power, padded_total = exp(subtract(score, largest)), add(total, exp(subtract(padding, largest)))
    assert holds(maximum(largest, padding) == largest)
    assert holds(z3.Implies(known, z3.Or(padded_total == total, z3.fpIsNaN(power))))
    assert holds(z3.fpIsNaN(divide(constant(math.nan, sort), total)))
