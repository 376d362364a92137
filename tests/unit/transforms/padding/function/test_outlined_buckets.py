"""The functions that `outline=true` makes, called through the entry and directly."""

import re

import numpy as np
import pytest

from tests.support import llvm
from tests.support.buckets import (
    ADD,
    BUCKET,
    GATE,
    MULTIPLY_ADD,
    apply,
    checked,
    cosine,
    static,
    weighted,
)
from tests.support.equivalence import assert_equivalent, assert_same
from tests.support.scripts import run_text
from tests.support.snippets import Function


@pytest.mark.llvm
def test_an_outlined_body_takes_padding_that_holds_anything():
    after = checked(weighted(), BUCKET + " outline=true")
    assert "@main_4(%arg0: tensor<4x20xf32>, %arg1: index) -> (tensor<4x20xf32>, " in after
    rows = np.arange(80, dtype=np.float32).reshape(4, 20)
    rows[3] = np.nan
    (want,) = llvm.run(weighted(), [rows[:3]], data="mixed")
    (got,) = llvm.run(after, [rows, 3], data="mixed", function="main_4")
    assert (got.results[0][:3] == want.results[0]).all()
    assert (got.results[1] == want.results[1]).all()


def test_an_outlined_body_is_the_whole_model():
    f = Function("?x2", "2")
    scaled = f.generic(
        "i, j: i, j; j; j", ["%a0", f.op("math.sin %a1 : $T", "2")], "%a1", MULTIPLY_ADD
    )
    after = static(f.text(f.op(f"math.cos {scaled} : $T", "2")), "Sx2 2", BUCKET + " outline=true")
    assert "math." not in after.partition("func.func @main_4")[0]
    assert (
        "@main_4(%arg0: tensor<4x2xf32>, %arg1: tensor<2xf32>, %arg2: index) -> tensor<2x" in after
    )


def test_an_outlined_body_gives_its_results_in_the_original_s_order():
    f = Function("?")
    first = f.op("math.cos %a0 : $T", "?")
    after = static(f.text(f.total(first), first), "S", BUCKET + " outline=true")
    assert "index) -> (tensor<f32>, tensor<4xf32>)" in after


def test_an_outlined_body_gets_a_name_that_is_free():
    text = weighted() + "func.func private @main_4()"
    assert "call @main_4_1(" in checked(text, BUCKET + " outline=true")


def test_an_outlined_body_does_not_take_the_name_of_an_unknown_op():
    text = weighted() + "util.global private @main_4 = 1 : i32"
    assert "call @main_4_1(" in run_text(text, BUCKET + " outline=true").text


def test_writes_to_a_buffer_keep_their_order_in_an_outlined_body():
    f = Function("?", "memref<f32>")
    stored = f.op(f"tensor.extract {f.total('%a0')}[] : tensor<f32>", "f32")
    f.line(f"memref.store {stored}, %a1[] : $(%a1)")
    total = f.op("memref.load %a1[] : $(%a1)", "f32")
    scaled = f.generic("i: i; i", ["%a0"], "%a0", f"%y = arith.mulf %x0, {total} : f32")
    assert_equivalent(f.text(scaled), BUCKET + " outline=true", *GATE, inputs=["3 ?", "5 ?"])


def called_directly(text, pattern, *flags):
    """The signature of the smallest body. Each body must ignore the NaNs that pad its arguments."""
    after = run_text(text, *(flags or [BUCKET + " outline=true"]), "--require-static").text
    entry, opening, bodies = after.partition("func.func @main_4")
    nan = "%nan = arith.constant 0x7FC00000 : f32\ntensor.yield %nan"
    entry, count = re.subn(r"tensor.yield %\w+", nan, entry)
    assert count
    inputs = [pattern.replace("S", str(n)) for n in (1, 3, 4)]
    assert_same(text, entry + opening + bodies, inputs)
    return re.search(r"\(.*?\)", re.sub(r"%\w+: ", "", bodies))[0]


@pytest.mark.parametrize("side", ["low", "high"])
def test_the_program_s_own_pad_of_an_argument_is_in_the_outlined_body(side):
    f = Function("?")
    rest = [apply(f, "6 - n", f.dim("%a0", 0))]
    padded = f.pad("%a0", *([rest, [0]] if side == "low" else [[0], rest]), "6", value=3.0)
    text = f.text(cosine(f, padded))
    assert called_directly(text, "S") == "(tensor<4xf32>, index)"
    static(text, "S", lengths=range(7))


def test_a_pad_with_a_value_that_the_body_computes_stays_in_it():
    f = Function("?")
    value = f.op(f"tensor.extract {f.total('%a0')}[] : tensor<f32>", "f32")
    region = f"{{\n^bb0(%i: index):\ntensor.yield {value} : f32\n}}"
    padded = f.op(f"tensor.pad %a0 low[1] high[2] {region} : $T to $T", "?")
    called_directly(f.text(padded), "S")


def test_an_argument_that_is_reshaped_before_it_is_padded_is_not_trusted():
    f = Function("?x6")
    rows = f.op(f"arith.index_cast {f.dim('%a0', 0)} : index to i32", "i32")
    sizes = f"{rows}, {f.constant(2, 'i32')}, {f.constant(3, 'i32')}"
    shape = f.op(f"tensor.from_elements {sizes} : $T", "3xi32")
    heads = f.op(f"tensor.reshape %a0({shape}) : ($(%a0), $({shape})) -> $T", "?x2x3")
    called_directly(f.text(f.total(heads)), "Sx6")


def test_an_argument_that_is_padded_in_several_ways_is_passed_once():
    f = Function("?")
    largest = f.generic("i: i;", ["%a0"], f.fill("", value=-9), ADD.replace("addf", "maximumf"))
    text = f.text(largest, f.total("%a0"), f.total(f.concat(0, ["%a0", f.fill("1")], "?")))
    assert called_directly(text, "S") == "(tensor<5xf32>, index)"


def test_an_outlined_body_flattens_its_argument_itself():
    f = Function("?x?")
    text = f.text(f.total(f.collapse("%a0", [[0, 1]], "?")))
    flags = (
        "--bucket=4 dim=0:1 otherwise=assert outline=true",
        "--bucket=3 dim=0:0 otherwise=assert",
    )
    assert called_directly(text, "2xS", *flags) == "(tensor<3x4xf32>, index, index)"
