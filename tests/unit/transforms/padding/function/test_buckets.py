"""Which bodies `--bucket` builds, what stays outside them, and what it says of that."""

import re

import pytest

import padopt
from tests.support import llvm
from tests.support.buckets import (
    ADD,
    BUCKET,
    LENGTHS,
    MULTIPLY_ADD,
    TWO_FLAGS,
    checked,
    cosine,
    static,
    weighted,
)
from tests.support.equivalence import assert_equivalent, assert_same_or_stopped, said
from tests.support.scripts import run_text
from tests.support.snippets import Function


def two_dims():
    """Each row of a batch is scaled by the sum of all rows, which are flattened for a matmul."""
    f = Function("?x?x3", "3x3")
    rows = f.collapse("%a0", [[0, 1], [2]], "?x3")
    product = f.op(f"math.cos {f.matmul(rows, '%a1', '?x3', f.dim(rows, 0))} : $T", "?x3")
    sums = f.generic("i, j: i, j; j", [product], f.fill("3"), ADD)
    scale = "%y = arith.mulf %x0, %x1 : f32"
    return f.text(f.generic("b, s, j: b, s, j; j; b, s, j", ["%a0", sums], "%a0", scale), product)


@pytest.mark.llvm
@pytest.mark.parametrize("more", ["", " outline=true"])
def test_a_flag_for_each_dim_makes_every_combination(more):
    flags = [flag + more for flag in TWO_FLAGS]
    after = static(two_dims(), "2xSx3 3x3", *flags, lengths=range(5))
    assert re.findall(r"linalg.matmul ins\(.* : tensor<(\d+)x3", after) == ["2", "6", "4", "12"]
    inputs = [[(batch, length, 3), (3, 3)] for batch in (1, 2, 3) for length in (1, 3)]
    llvm.assert_same_results(two_dims(), after, *inputs)


def test_larger_inputs_take_the_original_in_each_dim():
    flags = "--bucket=2 dim=0:1", "--bucket=2 dim=0:0"
    inputs = [f"{batch}x{length}x3 3x3" for batch in (1, 3) for length in (2, 3)]
    assert assert_equivalent(two_dims(), *flags, inputs=inputs).count("linalg.matmul") == 2


def test_the_number_of_bodies_is_limited():
    with pytest.raises(padopt.UsageError, match="36 bodies, but 32"):
        run_text(two_dims(), "--bucket=1,2,3,4,5,6 dim=0:0", "--bucket=1,2,3,4,5,6 dim=0:1")


def test_what_stays_dynamic_is_a_warning_or_under_strict_an_error():
    outcome = run_text(two_dims(), TWO_FLAGS[0])
    assert outcome.status == 0 and "still computes on a dynamic shape" in said(outcome)
    assert run_text(two_dims(), TWO_FLAGS[0], "--strict").status == 1


def test_the_warning_names_the_dims_that_have_no_bucket():
    assert "none has dim=0:0" in said(run_text(two_dims(), TWO_FLAGS[0]))


def test_the_original_is_kept_once_for_empty_and_for_large_inputs():
    f = Function("?", "?")
    text = f.text(f.generic("i, k: i + k; k; i", ["%a0", "%a1"], f.fill("3"), MULTIPLY_ADD))
    inputs = [[(9,), (taps,)] for taps in (0, 1, 2, 3, 4, 5, 7)]
    after = assert_same_or_stopped(text, ["--bucket=2,4 dim=1:0"], inputs)
    assert "arith.ori" in after and after.count("linalg.generic") == 3


def test_a_dim_that_follows_from_another_is_declined():
    f = Function("?", "?")
    text = f.text(f.named("add", ["%a0", "%a1"], "%a0"))
    outcome = run_text(text, "--bucket=4 dim=0:0", "--bucket=4 dim=1:0", "--remarks")
    assert [message.code for message in outcome.messages] == ["dependent-dim"]


def test_a_malformed_request_still_stops():
    f = Function("?", "?")
    same = f.op(f"arith.cmpi eq, {f.dim('%a0', 0)}, {f.dim('%a1', 0)} : index", "i1")
    f.line(f'cf.assert {same}, "mismatched size"')
    text = f.text(f.total(f.named("add", ["%a0", "%a1"], "%a0")))
    assert "mismatched size" in static(text, "3 S")


@pytest.mark.parametrize("more", ["", " outline=true"])
def test_all_bodies_share_their_weights(more):
    after = checked(weighted(), BUCKET + more, "--align=8", "--fold-constants")
    assert len(re.findall(r'"0x[0-9A-F]{1000,}"', after)) == 1


def test_a_constant_op_that_could_trap_stays_in_its_place():
    f = Function("?xi32")
    first = f.op("arith.addi %a0, %a0 : $T", "?xi32")
    f.line(f'cf.assert {f.op("arith.constant false", "i1")}, "never"')
    table = f.constant("dense<[1, 0]>", "2xi32")
    quotient = f.op(f"arith.divsi {table}, {table} : $T", "2xi32")
    text = f.text(quotient, f.op(f"arith.muli {first}, {first} : $T", "?xi32"))
    after = run_text(text, "--bucket=4 otherwise=assert").text
    assert after.index('"never"') < after.index("arith.divsi")


def test_a_dynamic_op_outside_the_bodies_is_a_warning_too():
    f = Function("?", "?")
    outcome = run_text(f.text(f.total("%a0"), f.total("%a1")), BUCKET + " dim=0:0")
    assert [message.code for message in outcome.messages] == ["stays-dynamic"]


def with_callee(passed, sums=False):
    """A function that passes `passed(f)` to another, and returns its result or the sum of that."""
    f, callee = Function("?"), Function("?")
    result = f.op(f"func.call @callee({passed(f)}) : ($T) -> $T", "?")
    text = f.text(f.total(result) if sums else result)
    return text + callee.text(cosine(callee, "%a0")).replace("@main", "private @callee")


def test_a_callee_does_not_stop_a_request_that_fits():
    text = with_callee(lambda f: f.concat(0, ["%a0", "%a0"], "?"))
    assert_same_or_stopped(text, [BUCKET], [[(n,)] for n in LENGTHS])
    assert "run --inline first" in said(run_text(text, BUCKET))


def test_a_callee_that_gets_the_caller_s_size_is_static():
    assert "largest bucket" in static(with_callee(lambda f: "%a0"), "S")


def test_a_function_that_is_declined_beside_one_that_is_not_is_a_warning():
    outcome = run_text(with_callee(lambda f: "%a0", sums=True), BUCKET)
    assert [message.code for message in outcome.messages] == ["stays-dynamic"]
