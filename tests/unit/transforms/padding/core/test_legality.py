"""One input for each condition under which padding may cross an op."""

import re

import numpy as np
import pytest

import padopt
from padopt.analysis.sizes import Sizes
from padopt.transforms.padding.core.model import model_of
from tests.support import llvm
from tests.support.equivalence import assert_equivalent, said
from tests.support.scripts import run_text
from tests.support.snippets import Function

ADD = "%y = arith.addf %x0, %out : f32"


def started(*more):
    """A function whose first op is a matmul that --align=4 grows from 3x3 to 4x4."""
    f = Function("3x3", "3x3", *more)
    return f, f.named("matmul", ["%a0", "%a1"], f.fill("3x3", value=1))


def aligned(text, *inputs, flag="--align=4"):
    """The aligned text, which computes the same. The default input suits `started()`."""
    result = assert_equivalent(text, flag, inputs=inputs or ["3x3 3x3"])
    assert "4x4x" in result
    return result


def stops(text, flag="--align=4"):
    outcome = run_text(text, flag, "--remarks")
    assert outcome.text, said(outcome)
    return said(outcome)


def test_an_integer_division_of_tensors_is_not_crossed():
    f = Function(*["3x3xi32"] * 3)
    product = f.matmul("%a0", "%a1", "3x3xi32")
    text = f.text(f.op(f"arith.divsi {product}, %a2 : $T", "3x3xi32"))
    assert "it could trap on the padding" in stops(text)


@pytest.mark.parametrize("name", ["math.exp", "math.sqrt", "math.cos", "arith.negf"])
def test_math_on_a_tensor_is_crossed_and_its_padding_is_followed(name):
    f = Function("3x3", "3x3")
    text = f.text(f.matmul("%a1", f.op(f"{name} %a0 : $T", "3x3"), "3x3"))
    assert re.search(rf"{name} .*tensor<4x4xf32>", aligned(text))


def test_a_select_between_whole_dynamic_tensors_is_not_crossed():
    f = Function("?x4", "?x4", "4x4", "i1")
    chosen = f.op("arith.select %a3, %a0, %a1 : $T", "?x4")
    text = f.text(f.matmul(chosen, "%a2", "?x4", f.dim(chosen, 0)))
    assert "whose sizes may differ" in stops(text)


def test_a_tensor_with_an_encoding_is_not_padded():
    f, product = started()
    text = f.text(f.op(f"tensor.cast {product} : $({product}) to $T", 'tensor<3x3xf32, "rows">'))
    assert "has an encoding" in stops(text)


def test_softmax_needs_minus_infinity_in_its_padding():
    f, product = started()
    assert "0xFF800000" in aligned(f.text(f.softmax(product, 1)))
    f = Function("3x3xf8E4M3FN")
    assert "cannot hold -inf" in stops(f.text(f.softmax("%a0", 1)), "--pad=4")


def test_softmax_reuses_earlier_padding_only_if_it_is_minus_infinity():
    f = Function("3x3")
    corner = f.slice(f.pad("%a0", [0, 0], [1, 1], "4x4"), [0, 0], [3, 3], "3x3")
    assert "0xFF800000" in aligned(f.text(f.softmax(corner, 1)), "3x3", flag="--pad=4")


def test_a_body_with_a_side_effect_is_not_crossed():
    f, product = started()
    body = "vector.print %x0 : f32\n%y = arith.negf %x0 : f32"
    text = f.text(f.generic("i, j: i, j; i, j", [product], f.empty("3x3"), body))
    assert "its body has effects" in stops(text)


def linked_loops(text):
    *_, op = (op for op in padopt.parse(text).walk() if op.name == "linalg.generic")
    return [link.loop for link in model_of(op).links(Sizes())]


def test_a_loop_that_slides_over_an_output_is_in_no_link():
    f = Function("3x3x3", "3x5")
    assert linked_loops(f.text(f.generic("b, i, j: b, i, j; b, i + j", ["%a0"], "%a1", ADD))) == [0]


def test_a_loop_whose_static_sizes_disagree_is_in_no_link():
    f = Function("?x3", "?x5")
    text = f.text(f.generic("i, j: i, j; i, j", ["%a0"], "%a1", ADD))
    assert linked_loops(text) == [0]


@pytest.mark.parametrize(
    ("op", "flag"),
    [("matmul ins(%a, %a : T, T)", "--align=4"), ("softmax dimension(0) ins(%a : T)", "--pad=4")],
)
def test_an_op_on_memrefs_is_declined(op, flag):
    text = f"func.func @f(%a: T, %b: T) {{\nlinalg.{op} outs(%b : T)\nreturn\n}}"
    assert "it works on memrefs" in stops(text.replace("T", "memref<3x3xf32>"), flag)


def test_a_window_over_an_image_of_dynamic_size_is_not_aligned():
    f = Function("1x?x4", "2x4x4", "1x3x4")
    text = f.text(f.named("conv_1d_nwc_wcf", ["%a0", "%a1"], "%a2"))
    assert "slides a window of dynamic size" in stops(text, "--align=m=4")


def test_a_bucketed_window_stays_inside_its_image():
    f = Function("1x?x4", "2x4x4", "1x?x4")
    text = f.text(f.total(f.named("conv_1d_nwc_wcf", ["%a0", "%a1"], "%a2")))
    assert "x8x4" in assert_equivalent(text, "--bucket=8 dim=2:1", inputs=["1x4x4 2x4x4 1x3x4"])


def test_an_output_that_is_read_or_partly_written_keeps_its_elements():
    f, product = started("3x3", "3x3")
    added = f.generic("i, j: i, j; i, j", [product], "%a2", ADD)
    diagonal = f.generic("i: i, i; i, i", [product], "%a3", "%y = arith.negf %x0 : f32")
    aligned(f.text(added, diagonal), "3x3 3x3 3x3 3x3")


def test_a_sum_is_masked_beside_an_output_that_uses_its_loop_twice():
    f, product = started("3x3")
    total, maps = f.fill(""), ", ".join(f"affine_map<(i) -> ({s})>" for s in ("i, i", "i, i", ""))
    f.line(f"""%r:2 = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["reduction"]}}
        ins({f.typed(product)}) outs({f.typed("%a2", total)}) {{
      ^bb0(%x: f32, %o: f32, %sum: f32):
        %e = math.cos %x : f32
        %s = arith.addf %sum, %e : f32
        linalg.yield %x, %s : f32, f32
      }} -> (tensor<3x3xf32>, tensor<f32>)""")
    f.types["%r#1"] = "tensor<f32>"
    aligned(f.text("%r#1"), "3x3 3x3 3x3")


def test_a_reduction_that_may_not_run_does_not_select_the_padding_of_its_result():
    f = Function("3x?", "3x3")
    rows = f.generic("i, j: i, j; i", ["%a0"], f.fill("3", value=2), ADD)
    product = f.named("matvec", ["%a1", rows], f.fill("3"))
    aligned(f.text(product, f.total(rows)), "3x0 3x3", "3x2 3x3")


def test_an_op_under_a_branch_mask_leaves_its_padding_unknown():
    f = Function("3x3xi32", "3xi32", "3x3xi32")
    count = """%i = linalg.index 0 : index
      %n = arith.index_cast %i : index to i32
      %y = arith.addi %out, %n : i32"""
    divisors = f.generic("i, k: i, k; i", ["%a0"], "%a1", count)
    body = """%one = arith.constant 1 : i32
      %odd = arith.ori %x0, %one : i32
      %q = arith.divui %one, %odd : i32
      %y = arith.constant 0 : i32"""
    zeros = f.generic("i, j: i; i, j", [divisors], f.fill("3x3xi32", value=5), body)
    sums = f.generic("i, j: i, j; i", [zeros], "%a1", "%y = arith.addi %x0, %out : i32")
    aligned(f.text(sums, f.named("matmul", ["%a0", "%a0"], zeros)), "3x3 3 3x3")


def test_a_zero_point_is_not_used_before_it_is_defined():
    f = Function("3x3xi8", "3x3xi8", "i8")
    turned = f.transpose("%a0", [1, 0], "3x3xi8")
    shifted = f.generic(
        "i, j: i, j; i, j", ["%a1"], f.empty("3x3xi8"), "%y = arith.muli %x0, %x0 : i8"
    )
    point = f.op(f"arith.extsi {f.op('arith.addi %a2, %a2 : i8', 'i8')} : i8 to i32", "i32")
    product = f.named("quantized_matmul", [turned, shifted, point, point], f.fill("3x3xi32"))
    aligned(f.text(product), "3x3 3x3 5")


def test_a_pad_of_the_program_is_crossed_only_beside_its_own_dims():
    f, product = started()
    wide = f.pad(product, [0, 1], [0, 0], "3x4", value=2.0)
    zeroed = f.pad(f.op("arith.negf %a0 : $T", "3x3"), [0, 0], [0, 1], "3x4", value=2.0)
    summed = f.generic("i, j: i, j; i, j; j", [wide, zeroed], f.fill("4"), ADD.replace("x0", "x1"))
    aligned(f.text(summed, f.total(wide)))


def test_a_pad_whose_value_depends_on_the_position_is_not_crossed():
    f, product = started()
    wide = f.op(
        f"""tensor.pad {product} low[0, 0] high[0, 2] {{
        ^bb0(%i: index, %j: index):
          %e = tensor.extract %a0[%i, %i] : tensor<3x3xf32>
          tensor.yield %e : f32
        }} : $({product}) to $T""",
        "3x5",
    )
    assert "depends on the position" in stops(f.text(wide))


def test_padding_does_not_land_between_the_parts_of_a_concat():
    f, product = started()
    aligned(f.text(f.concat(1, [product, product], "3x6")))


@pytest.mark.parametrize(
    ("offset", "size", "stride"), [("%a2", 3, 1), (0, 2, 1), (0, 3, "%a2"), (1, 2, 1)]
)
def test_a_slice_keeps_the_padding_only_of_dims_that_it_takes_whole(offset, size, stride):
    f, product = started("index")
    part = f.slice(product, [0, offset], [3, size], f"3x{size}", [1, stride])
    result = aligned(f.text(f.total(part)), f"3x3 3x3 {int(stride != 1)}")
    assert re.search(rf"extract_slice.* to tensor<4x{size}xf32>", result)


@pytest.mark.parametrize("keeps_rows", [False, True])
def test_a_static_slice_of_a_dynamic_dim_still_verifies_in_a_small_bucket(keeps_rows):
    f = Function("?", "i1")
    size = f.dim("%a0", 0)
    body = "%y = arith.mulf %x0, %x1 : f32"
    negated = f.generic("i, j: i; j; i, j", ["%a0"] * 2, f.empty("?x?", size, size), body)
    f.line("%r = scf.if %a1 -> tensor<f32> {")
    rows = f.dim("%a0", 0) if keeps_rows else 1
    part = f.slice(negated, [0, 0], [rows, 6], f"{'?' if keeps_rows else 1}x6")
    f.line(f"scf.yield {f.total(part)} : tensor<f32>\n}} else {{")
    f.line(f"scf.yield {f.total(negated)} : tensor<f32>\n}}")
    f.types["%r"] = "tensor<f32>"
    outcome = run_text(f.text("%r"), "--bucket=4")
    assert outcome.text and "x4xf32>" in outcome.text, said(outcome)


def test_a_reshape_that_merges_a_padded_dim_keeps_the_order_of_the_elements():
    f = Function("5x3", "3x3")
    product = f.matmul("%a0", "%a1", "5x3")
    aligned(f.text(f.collapse(product, [[0, 1]], "15")), "5x3 3x3")


def decode_step():
    f = Function("1x1x8", "8x8", "1x8x8")
    row = f.matmul(f.collapse("%a0", [[0], [1, 2]], "1x8"), "%a1", "1x8")
    both = f.expand(row, [[0], [1, 2]], "1x1x8")
    return f.text(f.matmul(f.named("add", [both, "%a0"], f.empty("1x1x8")), "%a2", "1x1x8"))


def test_the_row_of_a_decode_step_grows_and_its_batch_does_not():
    result = assert_equivalent(decode_step(), "--align=4", inputs=["1x1x8 8x8 1x8x8"])
    assert "tensor<1x4x8xf32>, tensor<1x8x8xf32>" in result
    assert not re.search(r"tensor<4x\dx8", result)
    assert result.count("tensor.pad") == result.count("tensor.extract_slice") == 1


def test_a_batch_of_one_stays_in_a_matmul_even_if_it_is_the_row_of_another():
    f = Function("1x1", "1x1x1")
    row = f.matmul("%a0", "%a0", "1x1")
    batch = f.generic("b, i, j: b, j; b, i, j", [row], f.empty("1x1x1"), "%y = math.absf %x0 : f32")
    text = f.text(f.matmul(batch, "%a1", "1x1x1"))
    assert ": tensor<1x4x1xf32>, tensor<1x1x1xf32>)" in run_text(text, "--align=m=4").text


def test_a_batch_of_one_grows_if_its_role_is_asked_for():
    result = assert_equivalent(decode_step(), "--align=4 batch=2", inputs=["1x1x8 8x8 1x8x8"])
    assert "tensor<2x4x8xf32>, tensor<2x8x8xf32>" in result


def loop(f, inits, body, name="%r"):
    """An scf.for of %a2 iterations. `body` gets the iter_args, and returns what to yield."""
    zero, one = f.constant(0, "index"), f.constant(1, "index")
    carried = [f"%h{n}" for n in range(len(inits))]
    results = [f"{name}#{n}" for n in range(len(inits))]
    for names in (carried, results):
        f.types |= {new: f.types[init] for new, init in zip(names, inits, strict=True)}
    pairs = ", ".join(map(" = ".join, zip(carried, inits, strict=True)))
    types = ", ".join(f.types[init] for init in inits)
    f.line(f"{name}:{len(inits)} = scf.for %i = {zero} to %a2 step {one}")
    f.line(f"iter_args({pairs}) -> ({types}) {{")
    f.line(f"scf.yield {f.typed(*body(*carried))}\n}}")
    return results


def test_a_loop_invariant_says_nothing_of_the_corner_of_the_padding():
    f = Function("3x3", "3x3", "index")
    start = f.named("add", ["%a0", "%a0"], f.empty("3x3"))

    def body(h, total):
        diagonal = f.generic("i: i, i; i", [h], f.empty("3"), "%y = math.absf %x0 : f32")
        return f.matmul(h, "%a1", "3x3"), f.generic("i: i;", [diagonal], total, ADD)

    results = loop(f, [start, f.fill("")], body)
    aligned(f.text(*results, f.softmax(start, 0)), "3x3 3x3 1", "3x3 3x3 2")


def test_a_carried_tensor_has_its_padding_reset_before_the_loop_and_each_yield():
    f, product = started("index")
    (last,) = loop(f, [product], lambda h: [f.named("matmul", [h, "%a1"], product)])
    aligned(f.text(f.total(last)), "3x3 3x3 0", "3x3 3x3 2")


def test_a_carried_tensor_whose_size_changes_is_not_padded():
    f = Function("?x4", "4x4", "index")
    product = f.matmul("%a0", "%a1", "?x4", f.dim("%a0", 0))
    results = loop(f, [product], lambda h: [f.concat(0, [h, h], "?x4")])
    assert "a size may change" in stops(f.text(*results))


def test_a_parallel_loop_is_not_crossed():
    f, product = started()
    text = f"""scf.forall (%i) in (1) shared_outs(%o = {product}) -> $T {{
      scf.forall.in_parallel {{
        tensor.parallel_insert_slice %a0 into %o[0, 0] [3, 3] [1, 1] : $T into $T
      }}
    }}"""
    assert "it is a parallel loop" in stops(f.text(f.op(text, "3x3")))


def test_a_branch_result_holds_only_what_both_branches_agree_on():
    f, product = started("i1")
    for first, second in ("%a0", product), (product, "%a0"):
        ways = f"scf.yield {first} : $T\n}} else {{\nscf.yield {second} : $T"
        f.arguments.append(f.total(f.op(f"scf.if %a2 -> $T {{\n{ways}\n}}", "3x3")))
    *f.arguments, one, two = f.arguments
    aligned(f.text(one, two), "3x3 3x3 true", "3x3 3x3 false")


@llvm.needs_llvm
@pytest.mark.parametrize("flag", ["--align=4", "--pad=4"])
def test_a_tensor_of_no_elements_is_made_anew_since_llvm_cannot_pad_it(flag):
    f = Function("3x0", "0x4", "3x4")
    text = f.text(f.named("matmul", ["%a0", "%a1"], "%a2"))
    result = run_text(text, flag, "--require-aligned=4").text
    assert "tensor.empty() : tensor<4x0xf32>" in result
    llvm.mlir_opt(result, "--one-shot-bufferize=bufferize-function-boundaries")


@llvm.needs_llvm
def test_a_pad_that_goes_leaves_a_zero_of_the_same_sign():
    f = Function("3")
    corner = f.slice(f.pad("%a0", [0], [1], "4"), [0], [3], "3")
    negated = f.named("negf", [corner], f.empty("3"))
    text = f.text(f.slice(again := f.pad(negated, [0], [1], "4"), [0], [3], "3"), again)
    result = run_text(text, "--propagate-padding").text
    assert result.count("tensor.pad") == 1
    (run,) = llvm.run(result, [(3,)], data="mixed")
    assert not np.signbit(run.results[1][3])


@pytest.mark.parametrize(("low", "flag"), [(1, ""), (0, "nofold")])
def test_only_a_plain_pad_at_the_end_is_propagated(low, flag):
    f = Function("4")
    negated = f.named("negf", [f.slice("%a0", [0], [3], "3")], f.empty("3"))
    text = f.text(f.pad(negated, [low], [1 - low], "4", flag=flag))
    assert "tensor.pad" in assert_equivalent(text, "--propagate-padding", inputs=["4"])
    plain = text.replace("nofold", "").replace("low[1] high[0]", "low[0] high[1]")
    assert "tensor.pad" not in assert_equivalent(plain, "--propagate-padding", inputs=["4"])


def test_a_slice_that_may_be_longer_than_its_source_type_is_no_unpad():
    f = Function("4", "index", "i1")
    part = f.slice("%a0", [0], ["%a1"], "?")
    size = f.op("affine.apply affine_map<(n) -> (4 - n)>(%a1)", "index")
    text = f.text(f.pad(f.named("negf", [part], part), [0], [size], "4"))
    assert "tensor.pad" in assert_equivalent(text, "--propagate-padding", inputs=["4 3 true"])


def test_padding_is_propagated_only_between_sizes_that_are_known_to_be_equal():
    f = Function("8", "?", "index")
    part = f.slice("%a0", [0], [f.op("affine.min affine_map<(n) -> (n, 8)>(%a2)", "index")], "?")
    total = f.named("add", [part, "%a1"], part)
    rest = f.op(f"affine.apply affine_map<(n) -> (8 - n)>({f.dim(part, 0)})", "index")
    text = f.text(f.pad(total, [0], [rest], "8"), f.pad(part, [0], [rest], "8"))
    result = assert_equivalent(text, "--propagate-padding", inputs=["8 3 3"])
    assert "tensor.pad %arg1" not in result


def test_a_bucket_does_not_take_sizes_as_equal_from_an_op_that_may_not_run():
    f = Function("?", "?", "i1")
    own, other = f.total("%a0"), f.total("%a1")
    f.line("scf.if %a2 {")
    f.named("add", ["%a0", "%a1"], "%a0")
    f.line("}")
    result = assert_equivalent(f.text(own, other), "--bucket=4 dim=0:0", inputs=["2 9 false"])
    assert "tensor.pad %arg0" in result and "tensor.pad %arg1" not in result


def test_a_bucket_leaves_a_function_whose_affine_symbols_it_would_spoil():
    f = Function("?")
    negated = f.op("arith.negf %a0 : $T", "?")
    size = f.op(
        f"tensor.extract {f.op(f'arith.fptosi {negated} : $({negated}) to $T', '?xi32')}"
        f"[{f.constant(0, 'index')}] : tensor<?xi32>",
        "i32",
    )
    f.line(f"affine.for %i = 0 to {f.op(f'arith.index_cast {size} : i32 to index', 'index')} {{}}")
    outcome = run_text(f.text(f.total(negated)), "--bucket=4", "--remarks")
    assert [message.code for message in outcome.messages] == ["affine-symbol"]


def test_a_gather_in_an_empty_bucket_reads_nothing():
    f = Function("?xi32", "?")
    body = "%z = arith.constant 0 : index\n%y = tensor.extract %a1[%z] : tensor<?xf32>"
    text = f.text(f.generic("i: i; i", ["%a0"], f.empty("?", f.dim("%a0", 0)), body))
    assert "tensor<4xf32>" in assert_equivalent(text, "--bucket=4 dim=0:0", inputs=["0 0", "2 1"])


@pytest.mark.parametrize(("offset", "stride", "slices"), [(0, 1, 1), (1, 1, 2), (0, 2, 2)])
def test_an_unpad_takes_in_the_slice_before_it_only_if_that_is_a_corner(offset, stride, slices):
    f, product = started()
    rows = f.slice(product, [offset, 0], [2, 3], "2x3", [stride, 1])
    assert aligned(f.text(rows)).count("tensor.extract_slice") == slices
