"""Bounds rules and preconditions of arith, index and affine ops, and valid dims and symbols."""

from itertools import product
from math import ceil, floor, fmod, trunc

import pytest

from padopt.analysis.bounds import Bounds
from padopt.analysis.code_motion.speculation import is_speculatable
from padopt.diagnostics import Source
from padopt.dialects.affine.scopes import is_valid_dim, is_valid_symbol
from padopt.ir import Formula, to_signed, verify
from padopt.syntax import parse


def values_in(body, arguments="%a: index, %b: index"):
    """The values of a function by name."""
    root = parse(Source("test.mlir", f"func.func @f({arguments}) {{\n{body}\nreturn\n}}"))
    verify(root)
    values = [result for op in root.walk() for result in op.results]
    for op in root.walk():
        values += [
            value for region in op.regions if region.blocks for value in region.block.arguments
        ]
    return {value.name: value for value in values}


def unsigned(compute):
    return lambda a, b: to_signed(compute(a % 2**64, b % 2**64), 64)


MEANINGS = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "and": lambda a, b: a & b,
    "mins": min,
    "maxs": max,
    "minu": unsigned(min),
    "maxu": unsigned(max),
    "divs": lambda a, b: trunc(a / b),
    "floordivs": lambda a, b: floor(a / b),
    "ceildivs": lambda a, b: ceil(a / b),
    "rems": lambda a, b: int(fmod(a, b)),
    "divu": unsigned(lambda a, b: a // b),
    "ceildivu": unsigned(lambda a, b: (a + b - 1) // b),
    "remu": unsigned(lambda a, b: a % b),
    "shl": lambda a, b: a << b,
    "shrs": lambda a, b: a >> b,
    "shru": unsigned(lambda a, b: a >> b),
}


def applicable_facts_hold(value, number, known):
    """One verdict for each fact whose conditions are met."""

    def evaluate(formula):
        return formula.expr.evaluate((), [known[atom.name] for atom in formula.atoms])

    for relation, formulas, given in value.op.facts_about(value):
        if all(evaluate(condition) >= 0 for condition in given):
            numbers = [evaluate(formula) for formula in formulas]
            yield {
                "equal": number == numbers[0],
                "at-least": number >= numbers[0],
                "at-most": number <= numbers[0],
                "min": number == min(numbers),
                "max": number == max(numbers),
                "one-of": number in numbers,
            }[relation]


@pytest.mark.parametrize("op", MEANINGS)
def test_facts_hold_for_operands_of_either_sign(op):
    verdicts = []
    for b in (0, 1, 3) if op.startswith("sh") else (-3, -1, 1, 2, 5):
        values = values_in(
            f"%c = arith.constant {b} : index\n"
            f"%x = arith.{op}i %a, %b : index\n%y = index.{op} %a, %c"
        )
        for a, name in product(range(-7, 8), "xy"):
            verdicts += applicable_facts_hold(values[name], MEANINGS[op](a, b), {"a": a, "b": b})
    assert verdicts and all(verdicts)


@pytest.mark.parametrize("predicate", ["slt", "sge", "ult", "ne"])
def test_facts_of_a_select(predicate):
    values = values_in(
        f"%c = arith.cmpi {predicate}, %a, %b : index\n"
        "%x = arith.select %c, %a, %b : index\n%y = arith.select %c, %b, %a : index"
    )
    for a, b in product((-2, 0, 3), repeat=2):
        holds = {"slt": a < b, "sge": a >= b, "ult": a % 2**64 < b % 2**64, "ne": a != b}[predicate]
        for name, number in zip("xy", (a, b) if holds else (b, a), strict=True):
            assert list(applicable_facts_hold(values[name], number, {"a": a, "b": b})) == [True]


def test_narrow_integers_wrap_so_they_have_no_facts():
    value = values_in("%x = arith.addi %a, %a : i8", "%a: i8")["x"]
    assert not value.op.facts_about(value)


@pytest.mark.parametrize(
    ("body", "lowest", "highest"),
    [
        ("affine.for %x = 2 to 12 step 4 {}", 2, 10),
        (
            "affine.for %x = max affine_map<()[s0] -> (s0, 1)>()[%a]"
            " to min affine_map<()[s0] -> (s0, 9)>()[%b] {}",
            1,
            8,
        ),
        ("affine.parallel (%i, %x) = (0, 3) to (4, min(%a, 7)) {}", 3, 6),
        (
            "affine.for %i = 0 to %a step 4 {\n"
            "%x = affine.min affine_map<(d0)[s0] -> (s0 - d0, 4)>(%i)[%a]\n}",
            1,
            4,
        ),
        ("%i, %x, %k = affine.delinearize_index %a into (5, 3) : index, index, index", 0, 4),
        ("%x, %i = affine.delinearize_index %a into (5, 3) : index, index", None, None),
        (
            "affine.for %i = 0 to 3 {\n%x = affine.linearize_index [%i, %i] by (3, 10) : index\n}",
            0,
            22,
        ),
        ("%c = arith.constant 4 : index\n%x = arith.remui %a, %c : index", 0, 3),
        ("%c = arith.constant 4 : index\n%x = arith.remsi %a, %c : index", -3, 3),
    ],
)
def test_constant_bounds(body, lowest, highest):
    value = values_in(body)["x"]
    assert (Bounds().lower(value), Bounds().upper(value)) == (lowest, highest)


@pytest.mark.parametrize(
    ("op", "is_harmless"),
    [
        ("arith.divsi %a, %b : index", False),
        ("arith.remui %a, %b : index", False),
        ("arith.floordivsi %a, %zero : index", False),
        ("arith.remsi %a, %minus_one : index", False),
        ("arith.divui %a, %minus_one : index", True),
        ("arith.ceildivsi %a, %positive : index", True),
        ("arith.divsi %n, %n : i8", False),
        ("index.divu %a, %b", False),
        ("index.rems %a, %positive", True),
        ("affine.apply affine_map<(d0) -> (d0 floordiv 4)>(%a)", True),
        ("affine.apply affine_map<(d0)[s0] -> (d0 mod s0)>(%a)[%b]", False),
        ("affine.apply affine_map<(d0)[s0] -> (d0 mod s0)>(%a)[%zero]", False),
        ("affine.min affine_map<(d0)[s0] -> (3, d0 ceildiv s0)>(%a)[%positive]", True),
        ("affine.min affine_map<(d0)[s0] -> (3, d0 ceildiv (s0 - 1))>(%a)[%positive]", False),
        ("affine.delinearize_index %a into (%b) : index", True),
        ("affine.linearize_index [%a, %a] by (%b) : index", True),
    ],
)
def test_a_division_is_harmless_only_with_a_safe_divisor(op, is_harmless):
    values = values_in(
        "%zero = arith.constant 0 : index\n%minus_one = arith.constant -1 : index\n"
        f"%positive = affine.max affine_map<(d0) -> (d0, 1)>(%b)\n%x = {op}",
        "%a: index, %b: index, %n: i8",
    )
    assert is_speculatable(values["x"].op, Bounds()) == is_harmless


def test_valid_dims_and_symbols():
    values = values_in(
        """affine.for %i = 0 to 4 {
          %fixed = arith.muli %a, %a : index
          %shifted = affine.apply affine_map<(d0)[s0] -> (d0 + s0)>(%i)[%fixed]
          %square = arith.muli %i, %i : index
          %quotient = arith.divsi %a, %b : index
          %foreign = "some.op"() : () -> index
        }"""
    )
    assert {name for name, value in values.items() if is_valid_symbol(value)} == {"a", "b", "fixed"}
    dims = {name for name, value in values.items() if is_valid_dim(value)}
    assert dims == {"a", "b", "fixed", "i", "shifted"}


def test_the_verifier_trusts_an_unknown_op_but_a_rewrite_does_not():
    values = values_in(
        """"some.scope"() ({
        ^entry(%n: index):
          affine.for %i = 0 to %n {}
        }) : () -> ()"""
    )
    assert not is_valid_symbol(values["n"])


def test_a_long_chain_of_dims_is_verified():
    links = "".join(
        f"%v{n + 1} = affine.apply affine_map<(d0) -> (d0 + 1)>(%v{n})\n" for n in range(3000)
    )
    body = f"affine.for %v0 = 0 to 4 {{\n{links}%x = affine.load %m[%v3000] : memref<?xf32>\n}}"
    assert values_in(body, "%m: memref<?xf32>")["x"].op.indices[0].name == "v3000"


@pytest.mark.parametrize("op", ["divsi", "divui", "floordivsi", "ceildivsi", "remsi", "remui"])
def test_a_division_tells_nothing_about_the_sign_of_its_operands(op):
    values = values_in(f"%x = arith.{op} %a, %b : index")
    bounds = Bounds().where_defined(values["x"])
    assert not any(bounds.is_nonnegative(values[name]) for name in "abx")
    assert bounds.assuming(values["a"], Formula.of(values["b"]) - 1).is_nonnegative(values["x"])


def test_a_quotient_is_bounded_whatever_the_sign_of_the_dividend():
    values = values_in(
        "%two = arith.constant 2 : index\n%eight = arith.constant 8 : index\n"
        "%m = arith.minsi %a, %eight : index\n%x = arith.divsi %m, %two : index"
    )
    assert Bounds().upper(values["x"]) == 4
