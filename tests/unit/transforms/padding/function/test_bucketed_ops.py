"""Each op that a bucket makes static, and an input for each way to get that wrong."""

import re

import numpy as np
import pytest

from tests.support.buckets import (
    BUCKET,
    GATE,
    LENGTHS,
    MULTIPLY_ADD,
    TWO_FLAGS,
    apply,
    cosine,
    static,
)
from tests.support.equivalence import assert_same_or_stopped, said
from tests.support.scripts import run_text
from tests.support.snippets import Function


@pytest.mark.parametrize(
    "order", [(0, 1), (1, 0), (0, 0), (0, 1, 0), (1, 0, 1)], ids=lambda order: str(order)
)
def test_a_concat_inserts_each_part_at_the_real_length(order):
    f = Function("?x2", "1x2")
    joined = f.concat(0, [f"%a{n}" for n in order], "?x2")
    weights = f.softmax(joined, 0, f.dim(joined, 0))
    assert "tensor.concat" not in static(f.text(joined, weights, f.total(joined)), "Sx2 1x2")


def test_a_concat_of_computed_parts_hides_their_padding():
    f = Function("?x2", "2x2")
    parts = [f.op(f"math.cos {name} : $T", f.types[name]) for name in f.arguments]
    joined = f.concat(0, parts, "?x2")
    scores = f.generic("i, j, k: k, i; k, j; i, j", [joined] * 2, f.fill("2x2"), MULTIPLY_ADD)
    static(f.text(scores), "Sx2 2x2")


@pytest.mark.parametrize(("offset", "stride"), [(0, 1), (3, 1), (0, 2), (1, 3)])
@pytest.mark.parametrize("rows", [6, 30])
def test_a_slice_of_a_position_table_is_not_read_past_its_end(offset, stride, rows):
    f = Function("?x2", f"{rows}x2")
    positions = f.slice("%a1", [offset, 0], [f.dim("%a0", 0), 2], "?x2", [stride, 1])
    text = f.text(f.total(f.named("add", ["%a0", positions], "%a0")))
    lengths = [n for n in range(9) if offset + (n - 1) * stride < rows]
    static(text, f"Sx2 {rows}x2", lengths=lengths)


def test_a_slice_at_a_dynamic_offset_reads_real_elements():
    f = Function("?x2", "9x2")
    length = f.dim("%a0", 0)
    start = f.op(f"affine.apply affine_map<()[n] -> (9 - n)>()[{length}]", "index")
    tail = f.slice("%a1", [start, 0], [length, 2], "?x2")
    static(f.text(f.named("mul", ["%a0", tail], "%a0")), "Sx2 9x2", lengths=LENGTHS[1:])


def test_the_last_row_is_the_last_real_one():
    f = Function("?x2")
    last = f.op(f"affine.apply affine_map<()[n] -> (n - 1)>()[{f.dim('%a0', 0)}]", "index")
    rows = f.op("math.cos %a0 : $T", "?x2")
    text = f.text(f.slice(rows, [last, 0], [1, 2], "1x2"), f.slice(rows, [0, 0], [last, 2], "?x2"))
    static(text, "Sx2", lengths=LENGTHS[1:])


def test_a_size_that_falls_as_the_dim_rises_gets_its_largest():
    f = Function("?")
    rest = f.op(f"affine.apply affine_map<()[n] -> (10 - n)>()[{f.dim('%a0', 0)}]", "index")
    ones = f.op(f"math.cos {f.fill('?', rest)} : $T", "?")
    assert "tensor<10xf32>" in static(f.text(f.total(ones), f.total("%a0")), "S")


def test_a_gather_that_asserts_runs_only_for_real_tokens():
    f = Function("?xi64", "5x2")
    body = """%one = arith.constant 1 : i64
        %valid = arith.cmpi sge, %x0, %one : i64
        cf.assert %valid, "token 0 is reserved"
        %row = arith.index_cast %x0 : i64 to index
        %j = linalg.index 1 : index
        %y = tensor.extract %a1[%row, %j] : tensor<5x2xf32>"""
    text = f.text(f.generic("i, j: i; i, j", ["%a0"], f.empty("?x2", f.dim("%a0", 0)), body))
    inputs = [[np.array(tokens), (5, 2)] for tokens in ([4], [1, 2, 3, 4, 1], [2, 0, 2])]
    assert "token 0 is reserved" in assert_same_or_stopped(text, [BUCKET, *GATE], inputs)


@pytest.mark.parametrize("computed", [False, True])
@pytest.mark.parametrize("more", ["", " outline=true"])
def test_a_gather_from_a_dynamic_tensor_reads_a_static_one(computed, more):
    f = Function("?")
    length, source = f.dim("%a0", 0), f.op("math.cos %a0 : $T", "?") if computed else "%a0"
    body = f"""%i = linalg.index 0 : index
        %j = affine.apply affine_map<(i)[n] -> (n - 1 - i)>(%i)[{length}]
        %y = tensor.extract {source}[%j] : tensor<?xf32>"""
    after = static(f.text(f.generic("i: i", [], f.empty("?", length), body)), "S", BUCKET + more)
    assert not re.search(r"tensor.extract .*\?", after)


def test_a_gather_from_flattened_rows_finds_each_element():
    f = Function("?x?")
    batch, length = f.dim("%a0", 0), f.dim("%a0", 1)
    flat = f.collapse(f.op("math.cos %a0 : $T", "?x?"), [[0, 1]], "?")
    body = f"""%b = linalg.index 0 : index
        %s = linalg.index 1 : index
        %row = arith.muli %b, {length} : index
        %at = arith.addi %row, %s : index
        %y = tensor.extract {flat}[%at] : tensor<?xf32>"""
    text = f.text(f.generic("b, s: b, s", [], f.empty("?x?", batch, length), body))
    assert not re.search(r"tensor.extract .*\?", static(text, "2xS", *TWO_FLAGS, lengths=range(5)))


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("pool", [False, True])
def test_a_window_along_the_axis_sees_the_original_s_border(stride, pool):
    f = Function("?", "3")
    rows = f.pad(f.op("math.cos %a0 : $T", "?"), [1], [1], "?", value=-2.0)
    count = f"affine_map<()[n] -> ((n - 1) floordiv {stride} + 1)>()[{f.dim('%a0', 0)}]"
    output = f.fill("?", f.op(f"affine.apply {count}", "index"), value=-9)
    body = "%y = arith.maximumf %x0, %out : f32" if pool else MULTIPLY_ADD
    windows = f.generic(f"i, w: {stride} * i + w; w; i", [rows, "%a1"], output, body)
    static(f.text(windows, f.total(windows)), "S 3")


@pytest.mark.parametrize("offset", ["0", "2", "%a2"])
@pytest.mark.parametrize("rows", [6, 12])
def test_rows_that_are_written_into_a_cache_leave_the_others_alone(offset, rows):
    f = Function("?x2", f"{rows}x2", "index")
    box = f"[{offset}, 0] [{f.dim('%a0', 0)}, 2] [1, 1] : $(%a0) into $T"
    keys = f.op("math.cos %a0 : $T", "?x2")
    text = f.text(f.op(f"tensor.insert_slice {keys} into %a1{box}", f"{rows}x2"))
    inputs = [[(n, 2), (rows, 2), 2] for n in LENGTHS if n + 2 <= rows]
    assert_same_or_stopped(text, [BUCKET, *GATE], inputs)


@pytest.mark.parametrize("stride", [2, 3])
def test_elements_are_spread_out_as_for_a_transposed_convolution(stride):
    f = Function("?")
    length = f.dim("%a0", 0)
    spread = f.op(f"affine.apply affine_map<()[n] -> (n * {stride} + 2)>()[{length}]", "index")
    box = f"[2] [{length}] [{stride}] : $(%a0) into $T"
    whole = f.op(f"tensor.insert_slice %a0 into {f.fill('?', spread, value=7)}{box}", "?")
    static(f.text(whole, f.total(whole)), "S", lengths=LENGTHS[1:])


@pytest.mark.parametrize("stride", [-1, "%a2"])
@pytest.mark.parametrize("inserts", [False, True])
def test_a_slice_that_may_run_backwards_is_not_made_longer(stride, inserts):
    f = Function("?", "6", "index")
    length = f.dim("%a0", 0)
    if inserts:
        box = f"[5] [{length}] [{stride}] : $(%a0) into $T"
        result = f.op(f"tensor.insert_slice %a0 into %a1{box}", "6")
    else:
        result = f.named("add", ["%a0", f.slice("%a1", [5], [length], "?", [stride])], "%a0")
    inputs = [[(n,), (6,), -1] for n in (1, 5, 6)]
    assert "tensor<8xf32>" in assert_same_or_stopped(
        f.text(result, f.total("%a0")), [BUCKET], inputs
    )


def test_an_insertion_that_a_small_bucket_cannot_hold_still_verifies():
    f = Function("?", "3")
    written = f.op("tensor.insert_slice %a1 into %a0[3] [3] [1] : $(%a1) into $T", "?")
    static(f.text(written, f.total(written)), "S 3", lengths=[6, 8])


def test_a_concat_that_is_spelled_as_insertions_is_static():
    f = Function("?")
    length = f.dim("%a0", 0)
    twice = f.op(f"arith.addi {length}, {length} : index", "index")
    whole = f.empty("?", twice)
    for start, part in (length, "%a0"), (0, f.op("math.cos %a0 : $T", "?")):
        box = f"[{start}] [{length}] [1] : $(%a0) into $T"
        whole = f.op(f"tensor.insert_slice {part} into {whole}{box}", "?")
    static(f.text(whole, f.total(whole)), "S")


def test_single_elements_are_read_and_written_in_the_padded_tensor():
    f = Function("?")
    last = f.op(f"affine.apply affine_map<()[n] -> (n - 1)>()[{f.dim('%a0', 0)}]", "index")
    element = f.op(f"tensor.extract %a0[{last}] : $(%a0)", "f32")
    written = f.op(f"tensor.insert {element} into %a0[{f.constant(0, 'index')}] : $T", "?")
    static(f.text(written, f.total(written)), "S", lengths=LENGTHS[1:])


def test_a_mean_divides_by_the_real_length():
    f = Function("?")
    values = f.op("math.cos %a0 : $T", "?")
    body = f"""%zero = arith.constant 0 : index
        %n = tensor.dim {values}, %zero : tensor<?xf32>
        %i = arith.index_cast %n : index to i32
        %f = arith.sitofp %i : i32 to f32
        %q = arith.divf %x0, %f : f32
        %y = arith.addf %q, %out : f32"""
    static(f.text(f.generic("i: i;", [values], f.fill(""), body)), "S")


def test_parts_that_would_not_fit_once_padded_are_joined_in_a_longer_tensor():
    f = Function("?")
    rest = f.op(f"affine.apply affine_map<()[n] -> (10 - n)>()[{f.dim('%a0', 0)}]", "index")
    ones = f.op(f"math.cos {f.fill('?', rest)} : $T", "?")
    wholes = f.concat(0, ["%a0", "%a0", ones], "?"), f.concat(0, [ones, "%a0"], "10")
    static(f.text(*wholes, *map(f.total, wholes)), "S")


def test_a_pad_with_a_negative_amount_is_not_made_longer():
    f = Function("?")
    text = f.text(f.total(f.pad(f.op("math.cos %a0 : $T", "?"), [-1], [2], "?")))
    assert "padding stops at tensor.pad" in said(run_text(text, BUCKET, "--remarks"))


def flattened():
    """A function, and a tensor in it whose padding lies inside its one dim."""
    f = Function("?x?")
    return f, f.collapse(cosine(f, "%a0"), [[0, 1]], "?")


@pytest.mark.parametrize("user", ["concat", "pad", "slice", "window"])
def test_padding_inside_a_merged_dim_moves_to_its_end_and_back(user):
    f, flat = flattened()
    length = f.dim(flat, 0)
    longer = f.pad(flat, [1], [0], "?", value=2.0)
    if user == "concat":
        longer = f.concat(0, [f.fill("1", value=2), flat], "?")
    shifted = f.slice(longer, [0], [length], "?")
    if user == "window":
        taps = [longer, f.fill("2", value=3)]
        shifted = f.generic("i, w: i + w; w; i", taps, f.fill("?", length), MULTIPLY_ADD)
    elif user == "slice":
        longer = f.slice(flat, [0], [apply(f, "n floordiv 2", length)], "?", [2])
    text = f.text(longer, f.total(longer), f.named("add", [shifted, flat], flat))
    inputs = [[shape] for shape in ((0, 2), (2, 0), (1, 1), (2, 3), (3, 1), (3, 4))]
    assert_same_or_stopped(text, [*TWO_FLAGS, *GATE], inputs)


def test_a_dim_that_can_have_only_one_size_becomes_static_too():
    f = Function("?x?")
    is_two = f.op(f"arith.cmpi eq, {f.dim('%a0', 0)}, {f.constant(2, 'index')} : index", "i1")
    f.line(f'cf.assert {is_two}, "two rows"')
    text = f.text(f.total(cosine(f, "%a0")))
    assert_same_or_stopped(text, [BUCKET, *GATE], [[(2, 3)], [(2, 8)], [(3, 3)], [(1, 3)]])


def test_a_mask_of_half_the_length_is_no_independent_dim():
    f = Function("?", "?")
    half = f.slice("%a0", [0], [apply(f, "n floordiv 2", f.dim("%a0", 0))], "?", [2])
    text = f.text(f.total(f.named("add", [half, "%a1"], half)))
    assert_same_or_stopped(text, [BUCKET, *GATE], [[(n,), (n // 2,)] for n in LENGTHS])


def test_a_slice_to_the_largest_integer_takes_the_whole_dim():
    f = Function("?x?")
    end = f.op(f"arith.minsi {f.constant(2**63 - 1, 'index')}, {f.dim('%a0', 1)} : index", "index")
    rows = f.slice(cosine(f, "%a0"), [0, 0], [f.dim("%a0", 0), end], "?x?")
    static(f.text(f.total(f.collapse(rows, [[0, 1]], "?"))), "2xS", *TWO_FLAGS, lengths=range(5))


def stacked_frames(shape):
    f = Function("?")
    halves = f.expand(cosine(f, "%a0"), [[0, 1]], shape, apply(f, "n floordiv 2", f.dim("%a0", 0)))
    return f.text(cosine(f, halves), f.total(halves))


def test_frames_are_stacked_in_pairs_with_their_padding():
    static(stacked_frames("?x2"), "S", lengths=(0, 2, 4, 6, 8))


@pytest.mark.parametrize(("shape", "flag"), [("2x?", "--bucket=8"), ("?x2", "--bucket=7")])
def test_a_split_that_would_misplace_the_padding_gets_the_real_size(shape, flag):
    assert_same_or_stopped(stacked_frames(shape), [flag], [[(n,)] for n in (2, 6)])
    assert "still computes" in said(run_text(stacked_frames(shape), flag))


def test_a_remark_names_sizes_that_the_analysis_cannot_equate():
    f = Function("?")
    even = f.fill("?", apply(f, "(n floordiv 2) * 2", f.dim("%a0", 0)))
    text = f.text(f.named("add", [cosine(f, "%a0"), cosine(f, even)], "%a0"))
    assert "not known to be equal" in said(run_text(text, BUCKET, "--remarks"))


def test_the_producer_of_a_class_token_is_not_called_a_barrier():
    f = Function("?", "1")
    text = f.text(f.concat(0, [f.op("math.cos %a1 : $T", "1"), "%a0"], "?"))
    assert [each.code for each in run_text(text, BUCKET, "--remarks").messages] == ["bucketed"]
