"""--pack."""

import pytest

import padopt
from tests.support import llvm
from tests.support.equivalence import assert_equivalent
from tests.support.programs import linalg_op
from tests.support.programs.layers import network
from tests.support.scripts import diagnostics, run_text

SQUARE = "--pack=m=2 n=2 k=2"


def counts(text):
    return text.count("linalg.pack "), text.count("linalg.unpack ")


def codes(text, *flags):
    return [each.code for each in diagnostics(run_text(text, *flags, "--remarks"), "remark")]


@pytest.mark.parametrize("kind", ["matmul", "batch", "quantized", "conv"])
def test_each_kind_of_contraction_computes_the_same(kind):
    packed = 0
    for seed in range(4):
        program = linalg_op(seed, kind)
        flag = "--pack=m=3 n=4 k=2 op=linalg.*" + " batch=2" * (seed % 3 == 0)
        packed += "linalg.pack" in assert_equivalent(program.text, flag, inputs=program.inputs)
    assert packed >= 3


def test_networks_compute_the_same_and_stay_packed():
    cancelled = 0
    for program in map(network, range(8)):
        after = assert_equivalent(program.text, SQUARE, inputs=program.inputs)
        assert "linalg.matmul" not in after
        cancelled += counts(after)[1] < after.count("linalg.mmt4d")
    assert cancelled >= 4


@llvm.needs_llvm
@pytest.mark.parametrize("seed", [20, 21, 22])
def test_llvm_agrees_on_networks(seed):
    program = network(seed)
    after = run_text(program.text, SQUARE, "--canonicalize", "--cse").text
    assert "linalg.mmt4d" in after
    llvm.assert_same_results(program.text, after, *program.inputs, data=["mixed", "infinite"])


def two_layers(element="f32", inner=5, between=""):
    hidden, zero = f"tensor<3x{inner}x{element}>", "0.0" if element == "f32" else "0"
    x, w, v, y = (
        f"tensor<{shape}x{element}>" for shape in ("3x4", f"4x{inner}", f"{inner}x2", "3x2")
    )
    middle = f"linalg.{between} ins(%h : {hidden}) outs(%e : {hidden}) -> {hidden}"
    return f"""
    func.func @main(%x: {x}, %w: {w}, %v: {v}, %y: {y}) -> {y} {{
      %zero = arith.constant {zero} : {element}
      %e = tensor.empty() : {hidden}
      %f = linalg.fill ins(%zero : {element}) outs(%e : {hidden}) -> {hidden}
      %h = linalg.matmul ins(%x, %w : {x}, {w}) outs(%f : {hidden}) -> {hidden}
      {f"%a = {middle}" if between else ""}
      %r = linalg.matmul ins({"%a" if between else "%h"}, %v : {hidden}, {v}) outs(%y : {y}) -> {y}
      return %r : {y}
    }}"""


@pytest.mark.parametrize(
    ("text", "unpacks", "is_masked"),
    [
        (two_layers(inner=6), 1, False),
        (two_layers("i32"), 1, False),
        (two_layers(), 2, False),
        (two_layers(inner=6, between="square"), 1, False),
        (two_layers(between="square"), 1, True),
    ],
    ids=["whole-tiles", "integers", "inf-times-zero", "elementwise", "masked"],
)
def test_an_unpack_cancels_only_where_the_padding_allows(text, unpacks, is_masked):
    after = assert_equivalent(text, SQUARE)
    assert (counts(after)[1], "arith.select" in after) == (unpacks, is_masked)


def test_other_tiles_do_not_cancel():
    after = assert_equivalent(two_layers(inner=8, between="square"), "--pack=m=2 n=4 k=2")
    assert counts(after)[1] == 2
    assert "linalg.square" in after


def test_ops_outside_the_chosen_lines_stay():
    text = two_layers(inner=6, between="square")
    after = run_text(text, SQUARE, "--lines=8:8").text
    assert [after.count(f"linalg.{name} ") for name in ("matmul", "square", "mmt4d")] == [1, 1, 1]


def contraction(
    body, maps="(m, k)|(k, n)|(m, n)", shapes="3x5 5x3 3x3", loops="m, n, k", kind="tensor"
):
    a, b, c = (f"{kind}<{shape}xf32>" for shape in shapes.split())
    listed = ", ".join(f"affine_map<({loops}) -> {each}>" for each in maps.split("|"))
    iterators = ", ".join(
        '"reduction"' if loop in "kl" else '"parallel"' for loop in loops.split(", ")
    )
    result, returned = (f"-> {c}", f"%r : {c}") if kind == "tensor" else ("", "")
    return f"""
    func.func @main(%A: {a}, %B: {b}, %C: {c}) {result} {{
      {"%r =" * bool(result)} linalg.generic {{indexing_maps = [{listed}],
          iterator_types = [{iterators}]}}
          ins(%A, %B : {a}, {b}) outs(%C : {c}) {{
      ^bb0(%a: f32, %b: f32, %c: f32):
        {body}
        linalg.yield %s : f32
      }} {result}
      return {returned}
    }}"""


PRODUCT = "%p = arith.mulf %b, %a : f32\n%s = arith.addf %p, %c : f32"


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (contraction(PRODUCT), "mmt4d"),
        (contraction(PRODUCT, "(k, m)|(n, k)|(n, m)", "5x3 4x5 4x3", "k, n, m"), "mmt4d"),
        (
            contraction(
                PRODUCT, "(m, b, k)|(b, k, n)|(b, m, n)", "3x2x5 2x5x3 2x3x3", "m, n, b, k"
            ),
            "batch_mmt4d",
        ),
        (contraction(PRODUCT.replace("%c :", "%c fastmath<contract> :")), "generic"),
        (contraction(PRODUCT, "(m, k)|(k)|(m)", "3x5 5 3", "m, k"), "generic"),
    ],
    ids=["commuted", "transposed", "batch", "fastmath", "matvec"],
)
def test_the_packed_op_is_named_if_a_name_fits(text, name):
    assert f"= linalg.{name} " in assert_equivalent(text, "--pack=m=2 n=4 k=2")


def test_a_zero_point_that_no_element_can_hold_is_masked():
    text = """
    func.func @main(%A: tensor<3x5xi8>, %B: tensor<5x3xi8>, %a: i32, %b: i32, %C: tensor<3x3xi32>)
        -> tensor<3x3xi32> {
      %r = linalg.quantized_matmul ins(%A, %B, %a, %b : tensor<3x5xi8>, tensor<5x3xi8>, i32, i32)
          outs(%C : tensor<3x3xi32>) -> tensor<3x3xi32>
      return %r : tensor<3x3xi32>
    }"""
    assert "arith.select" in assert_equivalent(text, SQUARE)


def padded_and_sliced(high=1, value="0.0"):
    rows = f"tensor<{3 + high}x4xf32>"
    return f"""
    func.func @main(%x: tensor<3x4xf32>, %w: tensor<4x4xf32>, %y: {rows}) -> tensor<3x4xf32> {{
      %v = arith.constant {value} : f32
      %p = tensor.pad %x low[0, 0] high[{high}, 0] {{
      ^bb0(%i: index, %j: index):
        tensor.yield %v : f32
      }} : tensor<3x4xf32> to {rows}
      %e = tensor.empty() : tensor<4x4xf32>
      %t = linalg.transpose ins(%w : tensor<4x4xf32>) outs(%e : tensor<4x4xf32>)
          permutation = [1, 0]
      %r = linalg.matmul ins(%p, %t : {rows}, tensor<4x4xf32>) outs(%y : {rows}) -> {rows}
      %s = tensor.extract_slice %r[0, 0] [3, 4] [1, 1] : {rows} to tensor<3x4xf32>
      return %s : tensor<3x4xf32>
    }}"""


@pytest.mark.parametrize(("high", "folds"), [(1, True), (3, False)])
def test_a_pad_and_a_slice_fold_unless_they_span_a_whole_tile(high, folds):
    after = assert_equivalent(padded_and_sliced(high, "7.0"), SQUARE)
    assert ("tensor.pad" not in after, "tensor.extract_slice" not in after) == (folds, folds)
    assert "linalg.transpose" not in after


@pytest.mark.parametrize(("size", "cancels"), [(8, True), (7, False)])
def test_a_pack_of_the_input_cancels_if_it_has_no_padding(size, cancels):
    text = f"""
    func.func @main(%t: tensor<2x4xf32>, %d: tensor<{size}xf32>, %v: f32) -> tensor<2x4xf32> {{
      %u = linalg.unpack %t inner_dims_pos = [0] inner_tiles = [4] into %d
          : tensor<2x4xf32> -> tensor<{size}xf32>
      %p = linalg.pack %u padding_value(%v : f32) inner_dims_pos = [0] inner_tiles = [4] into %t
          : tensor<{size}xf32> -> tensor<2x4xf32>
      return %p : tensor<2x4xf32>
    }}"""
    assert counts(run_text(text, SQUARE).text) == ((0, 0) if cancels else (1, 1))


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (contraction(PRODUCT, kind="memref"), "not-on-tensors"),
        (contraction(PRODUCT, "(m, k, k)|(k, n)|(m, n)", "3x5x5 5x3 3x3"), "unsupported-map"),
        (contraction(PRODUCT + '\n"my.op"() : () -> ()'), "unknown-op"),
        (contraction(PRODUCT + "\n%m = memref.alloca() : memref<f32>"), "region-has-effects"),
    ],
)
def test_a_declined_op_is_left_alone(text, code):
    assert codes(text, SQUARE) == [code]
    assert run_text(text, SQUARE).text == run_text(text).text


def test_a_convolution_is_packed_only_if_it_is_named():
    text = next(p.text for n in range(9) if "conv_2d_n" in (p := linalg_op(n, "conv")).text)
    assert [each.code for each in diagnostics(run_text(text, SQUARE), "warning")] == [
        "matches-no-op"
    ]
    assert codes(text, SQUARE + " op=*conv*") == ["packed"]
    assert codes(text, "--pack=m=2 op=*conv*") == ["unsupported-map"]


def test_what_is_packed_is_not_packed_again():
    for text in (two_layers(), contraction(PRODUCT, "(m, k)|(k)|(m)", "3x5 5 3", "m, k")):
        once = run_text(text, SQUARE).text
        assert "linalg.pack" in once
        assert run_text(once, SQUARE).text == once


def test_some_role_needs_a_size():
    with pytest.raises(padopt.UsageError, match="needs a tile size"):
        padopt.run(padopt.parse(two_layers()), "pack")
