"""Padding inside merged dims, and an input for each op that must count or skip that padding."""

import re

import numpy as np
import pytest

from tests.support import llvm
from tests.support.equivalence import assert_equivalent, assert_same_or_stopped, said
from tests.support.scripts import run_text
from tests.support.snippets import Function

MULTIPLY_ADD = "%p = arith.mulf %x0, %x1 : f32\n%y = arith.addf %out, %p : f32"


def projected(*more):
    """A projection into 2 heads of 3, which --align=4 grows to heads of 4 for their scores."""
    f = Function("4x4", "4x6", *more)
    merged = f.matmul("%a0", "%a1", "4x6")
    heads = f.transpose(f.expand(merged, [[0], [1, 2]], "4x2x3"), [1, 0, 2], "2x4x3")
    return f, merged, f.matmul(heads, f.transpose(heads, [0, 2, 1], "2x3x4"), "2x4x4")


def inputs_of(text):
    return " ".join(re.findall(r"%a\d: tensor<([\dx]+)x\w+>", text))


def aligned(text, *inputs, flag="--align=4", expected="tensor<4x2x4xf32>"):
    after = assert_equivalent(text, flag, "--canonicalize", inputs=inputs or [inputs_of(text)])
    assert expected in after
    return after


def remarks(text, flag="--align=4"):
    return said(run_text(text, flag, "--remarks"))


@pytest.mark.llvm
def test_heads_are_padded_in_the_weights():
    f, _, scores = projected()
    after = aligned(f.text(scores))
    assert after.count("tensor.pad") == 1 and "extract_slice" not in after
    assert re.search(r"expand_shape %arg1 .*\n.* tensor.pad", after)
    llvm.assert_same_results(f.text(scores), after, [(4, 4), (4, 6)])


def test_a_merged_result_is_unpadded_inside():
    f, merged, scores = projected()
    assert "tensor<4x2x4xf32> to tensor<4x2x3xf32>" in aligned(f.text(merged, scores))


@pytest.mark.parametrize(
    ("start", "body"),
    [
        (0, "%y = arith.addf %x0, %out : f32"),
        (1, "%y = arith.mulf %x0, %out : f32"),
        (-99, "%y = arith.maximumf %x0, %out : f32"),
        (0, "%e = math.cos %x0 : f32\n%y = arith.addf %e, %out : f32"),
        (0, "%h = arith.addf %out, %out : f32\n%y = arith.addf %x0, %h : f32"),
    ],
)
def test_a_reduction_over_a_merged_dim_skips_the_padding_inside(start, body):
    f, merged, scores = projected()
    reduced = f.generic("i, j: i, j; i", [merged], f.fill("4", value=start), body)
    assert "extract_slice" not in aligned(f.text(reduced, scores))


def test_a_softmax_over_a_merged_dim_skips_the_padding_inside():
    f, merged, scores = projected("6x4")
    mixed = f.matmul(f.softmax(merged, 1), "%a2", "4x4")
    assert "extract_slice" not in aligned(f.text(mixed, scores))


def test_an_index_counts_only_real_elements():
    f, merged, scores = projected()
    body = """%j = linalg.index 1 : index
        %n = arith.index_cast %j : index to i32
        %w = arith.sitofp %n : i32 to f32
        %p = arith.mulf %x0, %w : f32
        %y = arith.addf %p, %out : f32"""
    weighted = f.generic("i, j: i, j; i", [merged], f.fill("4"), body)
    assert "arith.divui" in aligned(f.text(weighted, scores))


def test_an_element_is_picked_by_its_real_position():
    f, merged, scores = projected()
    row, column = (f.constant(n, "index") for n in (1, 4))
    aligned(f.text(f.op(f"tensor.extract {merged}[{row}, {column}] : $({merged})", "f32"), scores))


def test_a_gather_reads_a_merged_dim_by_real_positions():
    f, merged, scores = projected()
    body = f"""%i = linalg.index 0 : index
        %j = affine.apply affine_map<(i) -> (i + 2)>(%i)
        %y = tensor.extract {merged}[%i, %j] : tensor<4x6xf32>"""
    aligned(f.text(f.generic("i: i", [], f.empty("4"), body), scores))


@pytest.mark.parametrize(
    ("offset", "size", "stride"), [(0, 3, 1), (3, 3, 1), (1, 4, 1), (2, 2, 1), (0, 3, 2), (4, 1, 1)]
)
def test_a_slice_of_a_merged_dim_takes_real_elements(offset, size, stride):
    f, merged, scores = projected()
    part = f.slice(merged, [0, offset], [4, size], f"4x{size}", [1, stride])
    aligned(f.text(f.total(part), part, scores))


def test_an_insertion_into_a_merged_dim_writes_real_elements():
    f, merged, scores = projected("4x2", "6x4")
    box = "[0, 2] [4, 2] [1, 1] : tensor<4x2xf32> into $T"
    written = f.op(f"tensor.insert_slice %a2 into {merged}{box}", "4x6")
    aligned(f.text(f.matmul(written, "%a3", "4x4"), scores))


@pytest.mark.parametrize("low", [0, 1])
def test_a_pad_of_a_merged_dim_adds_at_its_real_ends(low):
    f, merged, scores = projected("7x4")
    longer = f.pad(merged, [0, low], [0, 1 - low], "4x7", value=2.0)
    aligned(f.text(f.matmul(longer, "%a2", "4x4"), scores))


@pytest.mark.parametrize("other", [1, 2, 3, 6])
def test_a_concat_along_a_merged_dim_keeps_the_order(other):
    f, merged, scores = projected(f"4x{other}", f"{6 + other}x4")
    joined = f.concat(1, ["%a2", merged], f"4x{6 + other}")
    aligned(f.text(f.matmul(joined, "%a3", "4x4"), scores))


def test_a_window_over_a_merged_dim_sees_real_neighbours():
    f, merged, scores = projected("2")
    windows = f.generic("i, j, w: i, j + w; w; i, j", [merged, "%a2"], f.fill("4x5"), MULTIPLY_ADD)
    aligned(f.text(windows, scores))


def test_a_merged_dim_stays_padded_through_a_loop():
    f, merged, scores = projected("6x4")
    zero, one, three = (f.constant(n, "index") for n in (0, 1, 3))
    f.types["%x"] = f.types["%last"] = "tensor<4x6xf32>"
    f.line(
        f"%last = scf.for %i = {zero} to {three} step {one} iter_args(%x = {merged}) -> $(%x) {{"
    )
    f.line(f"scf.yield {f.op('math.cos %x : $T', '4x6')} : $(%x)\n}}")
    assert "extract_slice" not in aligned(f.text(f.matmul("%last", "%a2", "4x4"), scores))


def test_factors_that_two_splits_do_not_share_stop_the_padding():
    f, merged, scores = projected("3x2x4")
    other = f.transpose(f.expand(merged, [[0], [1, 2]], "4x3x2"), [1, 0, 2], "3x4x2")
    text = f.text(f.matmul(other, "%a2", "3x4x4"), scores)
    aligned(text, expected="tensor<3x4x4xf32>, tensor<3x4x4xf32>")
    assert "padding stops at tensor.expand_shape" in remarks(text)


def test_a_fused_product_is_padded_in_each_part():
    f = Function("4x4", "4x6", "3x4")
    fused = f.matmul("%a0", "%a1", "4x6")
    gate, up = (f.slice(fused, [0, n], [4, 3], "4x3") for n in (0, 3))
    text = f.text(f.matmul(f.named("mul", [gate, up], f.empty("4x3")), "%a2", "4x4"))
    after = aligned(text, expected="[0, 4] [4, 4] [1, 1] : tensor<4x8xf32>")
    assert after.count("tensor.pad") == 2


def test_the_halves_of_a_head_are_swapped_with_their_padding():
    f = Function("4x4", "4x6", "6x4")
    head = f.matmul("%a0", "%a1", "4x6")
    halves = [f.slice(head, [0, n], [4, 3], "4x3") for n in (3, 0)]
    rotated = f.named("add", [head, f.concat(1, halves, "4x6")], f.empty("4x6"))
    after = aligned(f.text(f.matmul(rotated, "%a2", "4x4")), expected="4x8xf32")
    assert after.count("tensor.pad") == 2 and after.count("extract_slice") == 2


def test_the_scales_of_blocks_grow_with_their_weights():
    f = Function("4x6", "6x4", "3x4")
    maps = "k, n: k, n; k floordiv 2, n; k, n"
    weights = f.generic(maps, ["%a1", "%a2"], f.empty("6x4"), "%y = arith.mulf %x0, %x1 : f32")
    text = f.text(f.matmul("%a0", weights, "4x4"))
    assert "extract_slice" not in aligned(text, expected="tensor<8x4xf32>, tensor<4x4xf32>")


@pytest.mark.parametrize("subscript", ["k mod 2", "(5 - k) floordiv 2", "k ceildiv 3"])
def test_scales_that_are_indexed_otherwise_are_not_read_past_their_end(subscript):
    f = Function("4x6", "6x4", "3x4")
    maps = f"k, n: k, n; {subscript}, n; k, n"
    weights = f.generic(maps, ["%a1", "%a2"], f.empty("6x4"), "%y = arith.mulf %x0, %x1 : f32")
    aligned(f.text(f.matmul("%a0", weights, "4x4")), expected="tensor<4x8xf32>")


def test_the_groups_of_a_convolution_are_padded_in_the_weights():
    f = Function("1x4x4x4", "6x4x1x1", "2x3x3x2x2", "4x6x1x1")
    first = f.named("conv_2d_nchw_fchw", ["%a0", "%a1"], f.fill("1x6x4x4"))
    groups = f.expand(first, [[0], [1, 2], [3], [4]], "1x2x3x4x4")
    grouped = f.named("conv_2d_ngchw_gfchw", [groups, "%a2"], f.fill("1x2x3x3x3"))
    merged = f.collapse(grouped, [[0], [1, 2], [3], [4]], "1x6x3x3")
    text = f.text(f.named("conv_2d_nchw_fchw", [merged, "%a3"], f.fill("1x4x3x3")))
    after = aligned(text, expected="tensor<1x2x4x3x3xf32>")
    assert after.count("tensor.pad") == 3 and "extract_slice" not in after


def test_a_dynamic_length_is_padded_inside_the_rows_of_a_batch():
    f = Function("2x?x4", "4x4")
    length = f.dim("%a0", 1)
    rows = f.collapse("%a0", [[0, 1], [2]], "?x4")
    product = f.matmul(rows, "%a1", "?x4", f.dim(rows, 0))
    batch = f.expand(product, [[0, 1], [2]], "2x?x4", length)
    keys = f.transpose(batch, [0, 2, 1], "2x4x?", length)
    text = f.text(f.matmul(keys, batch, "2x4x4"), f.total(product))
    after = aligned(text, "2x0x4 4x4", "2x3x4 4x4", "2x4x4 4x4", "2x5x4 4x4", expected="ceildiv 4")
    assert after.count("tensor.pad") == 1 and "extract_slice" not in after


def test_a_copy_is_kept_where_wider_heads_would_cost_more():
    f, _, scores = projected()
    assert "2.0 times the work" in remarks(f.text(scores), "--align=16")
    aligned(f.text(scores), flag="--align=16", expected="tensor<16x16xf32>, tensor<16x16xf32>")
    aligned(f.text(scores), flag="--align=16 max-inner-work=2", expected="tensor<16x32xf32>")


def test_max_work_bounds_a_merged_dim_too():
    f = Function("4x4", "4x12", "4x3x4")
    heads = f.expand(f.matmul("%a0", "%a1", "4x12"), [[0], [1, 2]], "4x4x3")
    text = f.text(f.matmul(heads, "%a2", "4x4x4"))
    aligned(text, flag="--align=4 max-work=1.34", expected="tensor<4x16xf32>")
    assert "16" not in aligned(text, flag="--align=4 max-work=1.3", expected="4x12xf32")


def test_a_padded_signature_has_padding_only_at_the_ends():
    f, _, scores = projected()
    caller = """func.func @caller(%x: tensor<4x4xf32>, %w: tensor<4x6xf32>) -> tensor<2x4x4xf32> {
      %y = call @main(%x, %w) : (tensor<4x4xf32>, tensor<4x6xf32>) -> tensor<2x4x4xf32>
      return %y : tensor<2x4x4xf32>
    }"""
    text = caller + f.text(scores)
    after = assert_same_or_stopped(text, ["--align=4 boundary=padded"], [[(4, 4), (4, 6)]])
    assert "padopt.shape = array<i64: 4, 6>" in after and "expand_shape %arg1" not in after


def test_aligning_twice_changes_nothing():
    f, merged, scores = projected()
    once = aligned(f.text(merged, scores))
    assert run_text(once, "--align=4", "--canonicalize").text == once


def test_scales_are_not_read_by_the_padded_position_in_a_merged_dim():
    f, merged, scores = projected("3", "6x4")
    maps, body = "i, k: i, k; k floordiv 2; i, k", "%y = arith.mulf %x0, %x1 : f32"
    scaled = f.generic(maps, [merged, "%a2"], f.empty("4x6"), body)
    aligned(f.text(f.matmul(scaled, "%a3", "4x4"), scores), expected="tensor<4x8xf32>")


def test_a_size_that_only_a_branch_ties_to_a_merged_dim_is_not_split():
    f, merged, scores = projected("4x?", "i1")
    f.types["%sum"] = "tensor<4x6xf32>"
    early = f.op("math.cos %a2 : $T", "4x?")
    f.line("%sum = scf.if %a3 -> $(%sum) {")
    f.line(f"scf.yield {f.named('add', [merged, early], merged)} : $(%sum)")
    f.line(f"}} else {{\nscf.yield {merged} : $(%sum)\n}}")
    inputs = "4x4 4x6 4x6 true", "4x4 4x6 4x5 false"
    aligned(f.text("%sum", scores, early), *inputs, expected="tensor<2x4x4xf32>, tensor<2x4x4xf32>")


def test_the_number_of_parts_in_a_fused_product_does_not_grow():
    f = Function("4x4", "4x14")
    fused = f.matmul("%a0", "%a1", "4x14")
    parts = [f.total(f.slice(fused, [0, n], [4, 2], "4x2")) for n in (0, 6, 12)]
    aligned(f.text(*parts), expected="tensor<4x16xf32>")


def test_a_slice_whose_rows_grow_does_not_read_the_padding_inside_its_columns():
    f = Function("3x4", "4x6", "3x3x4", "4x4")
    merged = f.matmul("%a0", "%a1", "3x6")
    mixed = f.matmul(f.expand(merged, [[0], [1, 2]], "3x2x3"), "%a2", "3x2x4")
    part = f.matmul(f.slice(merged, [0, 1], [3, 4], "3x4"), "%a3", "3x4")
    aligned(f.text(mixed, part), flag="--align=k=4 n=4 m=2", expected="tensor<4x8xf32>")


def test_an_argument_is_split_only_after_its_size_has_been_checked():
    f = Function("?x4", "2x?x4", "4x4")
    length = f.dim("%a1", 1)
    twice = f.op(f"arith.addi {length}, {length} : index", "index")
    same = f.op(f"arith.cmpi eq, {f.dim('%a0', 0)}, {twice} : index", "i1")
    f.line(f'cf.assert {same}, "rows"')
    product = f.named("matmul", ["%a0", "%a2"], "%a0")
    batch = f.expand(product, [[0, 1], [2]], "2x?x4", length)
    keys = f.transpose("%a1", [0, 2, 1], "2x4x?", length)
    inputs = [[(rows, 4), (2, 3, 4), (4, 4)] for rows in (6, 5)]
    after = assert_same_or_stopped(f.text(f.matmul(keys, batch, "2x4x4")), ["--align=4"], inputs)
    assert "expand_shape %arg0" in after


def test_a_factor_whose_size_is_data_stops_the_padding():
    f = Function("tensor<1xindex>", "4x4", "3x4")
    count = f.op(f"tensor.extract %a0[{f.constant(0, 'index')}] : $(%a0)", "index")
    blocks = f.op(f"math.cos {f.fill('?x3x4', count)} : $T", "?x3x4")
    rows = f.collapse(blocks, [[0, 1], [2]], "?x4")
    text = f.text(f.total(f.named("matmul", [rows, "%a1"], rows)))
    assert_same_or_stopped(text, ["--align=4"], [[np.array([n]), (4, 4), (3, 4)] for n in (1, 3)])
    assert "padding stops at tensor.collapse_shape" in remarks(text)


def test_a_tensor_is_split_only_after_its_factors_are_defined():
    f = Function("4x4")
    rows = f.op("func.call @rows() : () -> $T", "?x4")
    mask = f.op("func.call @mask() : () -> $T", "2x?x4")
    length = f.dim(mask, 1)
    batch = f.expand(f.named("matmul", [rows, "%a0"], rows), [[0, 1], [2]], "2x?x4", length)
    keys = f.transpose(mask, [0, 2, 1], "2x4x?", length)
    callees = f"func.func private @rows() -> {f.types[rows]}\n"
    callees += f"func.func private @mask() -> {f.types[mask]}"
    after = run_text(f.text(f.matmul(keys, batch, "2x4x4")) + callees, "--align=4").text
    assert after.index("call @mask") < after.index("tensor.expand_shape")


def test_a_classifier_s_few_rows_do_not_multiply_the_batch_before_it():
    f = Function("2x4x4", "4x4", "4x4")
    rows = f.matmul(f.collapse("%a0", [[0, 1], [2]], "8x4"), "%a1", "8x4")
    hidden = f.named("add", [f.expand(rows, [[0, 1], [2]], "2x4x4"), "%a0"], "%a0")
    first = f.slice(hidden, [0, 0, 0], [2, 1, 4], "2x4")
    after = aligned(f.text(f.matmul(first, "%a2", "2x4")), expected="tensor<2x4xf32> to tensor<4x4")
    assert after.count("tensor.pad") == 1 and "4x4x4" not in after
