"""Folds, padding and the equivalence check obey LLVM 24's rounding modes and `nneg`."""

import itertools
import random
import re

import pytest

from padopt.driver import Status
from tests.support import llvm
from tests.support.equivalence import run_checked, said
from tests.support.scripts import run_text

MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")
LARGEST, INFINITY = "3.40282347E+38", "0x7F800000"


def on_constants(op, mode, lhs, rhs, type_="f32", name="f"):
    return f"""func.func @{name}() -> {type_} {{
      %a = arith.constant {lhs} : {type_}
      %b = arith.constant {rhs} : {type_}
      %r = arith.{op} %a, %b {mode} : {type_}
      return %r : {type_}
    }}\n"""


@pytest.mark.parametrize(
    ("op", "mode", "lhs", "rhs", "result"),
    [
        ("addf", "upward", "1.0", "1.0e-30", "1.00000012"),
        ("addf", "downward", "1.0", "1.0e-30", "1.000000e+00"),
        ("subf", "toward_zero", "1.0", "1.0e-30", "0.99999994"),
        ("addf", "to_nearest_away", "1.0", "0x33800000", "1.00000012"),
        ("addf", "to_nearest_even", "1.0", "0x33800000", "1.000000e+00"),
        ("divf", "downward", "1.0", "3.0", "0.333333313"),
        ("mulf", "toward_zero", LARGEST, "2.0", LARGEST),
        ("mulf", "upward", LARGEST, "2.0", INFINITY),
        ("mulf", "upward", "1.0e-30", "1.0e-30", "1.401300e-45"),
        ("subf", "downward", "1.0", "1.0", "-0.000000e+00"),
        ("addf", "downward", "0.0", "-0.0", "-0.000000e+00"),
        ("addf", "downward", "0.0", "0.0", "0.000000e+00"),
    ],
)
def test_a_fold_rounds_as_the_op_says(op, mode, lhs, rhs, result):
    text = run_text(on_constants(op, mode, lhs, rhs), "--canonicalize").text
    assert re.findall(r"arith\.(.*) :", text) == [f"constant {result}"]


@llvm.needs_iree
def test_folds_agree_with_llvm_24():
    draw = random.Random(0)
    widths = {"f16": 16, "bf16": 16, "f32": 32, "f64": 64}
    cases = itertools.product(("addf", "subf", "mulf", "divf"), MODES, widths, range(4))
    text = ""
    for n, (op, mode, type_, near) in enumerate(cases):
        bits = draw.getrandbits(widths[type_])
        other = bits ^ draw.getrandbits(widths[type_] - 3 * near)
        text += on_constants(op, mode, f"0x{bits:X}", f"0x{other:X}", type_, f"f{n}")
    ours, theirs = (
        # A NaN's payload is not promised.
        re.findall(r"arith\.(.*) :", re.sub(r"0x[7F]F\w*[1-9A-F]\w*|0x[7F][C-E]\w\w\b", "nan", t))
        for t in (run_text(text, "--canonicalize").text, llvm.iree_opt(text, "--canonicalize"))
    )
    assert len(ours) == 320
    assert ours == theirs


def on_argument(*lines):
    return "func.func @f(%x: f32) -> f32 {\n" + "\n".join(lines) + "\nreturn %r : f32\n}"


def test_adding_minus_zero_downward_is_not_folded_but_multiplying_by_one_is():
    total = on_argument("%c = arith.constant -0.0 : f32", "%r = arith.addf %x, %c downward : f32")
    assert "downward" in run_text(total, "--canonicalize").text
    product = on_argument("%c = arith.constant 1.0 : f32", "%r = arith.mulf %x, %c downward : f32")
    assert "return %arg0" in run_text(product, "--canonicalize").text


def test_ops_that_round_differently_are_not_merged():
    text = on_argument(
        *(f"%{n} = arith.mulf %x, %x {mode} : f32" for n, mode in enumerate(("", *MODES[1:3] * 2))),
        "%a = math.fma %0, %1, %2 : f32",
        "%r = math.fma %a, %3, %4 : f32",
    )
    assert run_text(text, "--cse").text.count("arith.mulf") == 3


def test_the_check_runs_the_usual_mode_and_cannot_tell_for_others():
    plain, even, upward = (
        on_argument(f"%r = arith.mulf %x, %x {mode} : f32") for mode in ("", MODES[0], "upward")
    )
    assert run_checked(plain, other=even).status is Status.DONE
    assert run_checked(plain, other=upward).status is Status.UNDECIDED


def reduction(element, *body):
    lines = "\n".join(body)
    return f"""func.func @f(%t: tensor<7x{element}>, %init: tensor<f32>) -> tensor<f32> {{
      %0 = linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
          iterator_types = ["reduction"]}}
          ins(%t : tensor<7x{element}>) outs(%init : tensor<f32>) {{
      ^bb0(%x: {element}, %sum: f32):
        {lines}
        linalg.yield %r : f32
      }} -> tensor<f32>
      return %0 : tensor<f32>
    }}"""


def padding_of(text):
    outcome = run_text(text, "--pad=multiple-of=8", "--keep-names")
    assert outcome.status is Status.DONE, said(outcome)
    name = re.search(r"tensor.yield (%\w+)", outcome.text)
    return name and re.search(rf"{name[1]} = arith.constant (\S+)", outcome.text)[1]


def test_a_rounded_sum_is_padded_with_zero():
    assert float(padding_of(reduction("f32", "%r = arith.addf %sum, %x upward : f32"))) == 0


@pytest.mark.parametrize(("mode", "is_padded"), [("downward", True), ("upward", False)])
def test_a_padding_value_must_be_neutral_in_the_ops_own_mode(mode, is_padded):
    # The factor is 1.0 for x = 1.0, unless the sum rounds up.
    text = reduction(
        "f32",
        "%tiny = arith.constant 1.0e-30 : f32",
        f"%factor = arith.addf %x, %tiny {mode} : f32",
        "%r = arith.mulf %sum, %factor : f32",
    )
    assert (padding_of(text) == "1.000000e+00") is is_padded


def test_nneg_rules_out_a_negative_padding_value():
    body = (
        "%wide = arith.uitofp %x FLAG : i8 to f32",
        "%top = arith.constant 255.0 : f32",
        "%term = arith.subf %wide, %top : f32",
        "%r = arith.addf %sum, %term : f32",
    )
    text = reduction("i8", *body)
    assert padding_of(text.replace("FLAG", "")) == "-1"
    assert padding_of(text.replace("FLAG", "nneg")) != "-1"


def test_the_check_finds_an_added_nneg():
    plain, flagged = (
        f"func.func @f(%x: i8) -> i32 {{\n%r = arith.extui %x {flag} : i8 to i32\nreturn %r : i32}}"
        for flag in ("", "nneg")
    )
    assert run_checked(plain, other=flagged).status is Status.DIFFERENT
    assert run_checked(flagged, other=plain).status is Status.DONE
