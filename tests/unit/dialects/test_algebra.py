"""The laws in the rows of the arith ops hold for what the ops compute."""

import math
from itertools import product

import pytest

import padopt
from padopt.dialects.arith import ConstantOp
from padopt.ir import F32, IntegerType, number_attr, op_class
from padopt.ir.algebra import Special

I3 = IntegerType(3)
SAMPLES = {I3: range(-4, 4), F32: [0.0, -0.0, 1.0, -2.0, 0.5, math.inf, -math.inf, math.nan]}
INTEGER_OPS = "addi subi muli andi ori xori minsi maxsi minui maxui shli shrsi shrui"
DIVISIONS = "divsi divui ceildivsi ceildivui floordivsi remsi remui"
FLOAT_OPS = "addf subf mulf divf minimumf maximumf minnumf maxnumf"
OPS = [(name, I3) for name in f"{INTEGER_OPS} {DIVISIONS}".split()]
OPS += [(name, F32) for name in FLOAT_OPS.split()]


@pytest.mark.parametrize(("name", "type_"), OPS, ids=[name for name, _ in OPS])
def test_the_laws_hold_on_samples(name, type_):
    kind = op_class(f"arith.{name}")
    algebra, zero = kind.algebra, ConstantOp.build(0, type_).result
    op = kind.create(lhs=zero, rhs=zero)
    # Not `fold`, which reads the very laws that are under test.
    compute = op.compute if type_ is I3 else op._compute
    numbers = [number_attr(number, type_) for number in SAMPLES[type_]]

    def special(which):
        return number_attr(which.value_in(type_), type_)

    assert algebra.neutral or name.startswith("rem")
    for x in numbers:
        if algebra.neutral:
            assert compute(x, special(algebra.neutral)) is x
        if algebra.neutral_without_nan and not math.isnan(x.value):
            assert compute(x, special(algebra.neutral_without_nan)) is x
        if algebra.absorbing:
            assert compute(x, special(algebra.absorbing)) is special(algebra.absorbing)
        if algebra.cancels_itself:
            assert Special.ZERO.matches(compute(x, x))
    is_partial = any(compute(x, y) is None for x, y in product(numbers, repeat=2))
    assert is_partial == bool(algebra.integer_division or algebra.may_poison)
    if algebra.is_combiner:
        for x, y, z in product(numbers, repeat=3):
            assert compute(compute(x, y), z) is compute(compute(z, x), y)


@pytest.mark.parametrize(
    ("op", "flags"),
    [
        ("arith.addf %x, %x : f32", ""),
        ("arith.addf %x, %x fastmath<nsz,afn> : f32", ""),
        ("arith.addf %x, %x fastmath<nnan,nsz> : f32", "nnan"),
        ("math.exp %x fastmath<fast> : f32", "nnan ninf"),
        ("arith.addi %n, %n overflow<nsw, nuw> : i32", "nsw nuw"),
        ("arith.divsi %n, %n exact : i32", "exact"),
    ],
)
def test_poison_flags(op, flags):
    module = padopt.parse(f"func.func @f(%x: f32, %n: i32) {{\n%r = {op}\nreturn\n}}")
    (found,) = [inner for inner in module.walk() if inner.results]
    assert found.poison_flags() == set(flags.split())
