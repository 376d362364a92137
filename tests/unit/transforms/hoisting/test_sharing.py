"""Tiles are stored once, and those of constants are packed outside all loops."""

import json

import pytest

from tests.support import llvm
from tests.support.hoisting import hoist
from tests.support.scripts import run_text

X, W, Y = "tensor<7x9xf32>", "tensor<9x13xf32>", "tensor<7x13xf32>"
SHAPES = [(7, 9), (7, 9), (9, 13), (9, 13), (7, 13)]
CONVOLUTION = """
func.func @main(%x: tensor<1x9x9x7xf32>, %w: tensor<3x3x7x10xf32>, %y: tensor<1x9x9x10xf32>)
    -> tensor<1x9x9x10xf32> {
  %zero = arith.constant 0.0 : f32
  %p = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%a: index, %b: index, %c: index, %d: index):
    tensor.yield %zero : f32
  } : tensor<1x9x9x7xf32> to tensor<1x11x11x7xf32>
  %r = linalg.conv_2d_nhwc_hwcf ins(%p, %w : tensor<1x11x11x7xf32>, tensor<3x3x7x10xf32>)
    outs(%y : tensor<1x9x9x10xf32>) -> tensor<1x9x9x10xf32>
  return %r : tensor<1x9x9x10xf32>
}"""


def rewritten(text, *flags):
    return run_text(text, *flags).text


def matmul(name, left, right):
    return f"%{name} = linalg.matmul ins(%{left}, %{right} : {X}, {W}) outs(%y : {Y}) -> {Y}"


def two_products(body):
    return f"""func.func @main(%x: {X}, %z: {X}, %v: {W}, %w: {W}, %y: {Y}) -> ({Y}, {Y}) {{
      {body}
      return %a, %b : {Y}, {Y}
    }}"""


def padded(body):
    return rewritten(two_products(body), "--tile=4,8,4", "--pad")


def shared(hoisted):
    return sum("it shares that tensor" in remark.message for remark in hoisted.remarks)


@llvm.needs_llvm
@pytest.mark.parametrize(("second", "count"), [("xw", 1), ("zv", 1), ("xv", 2), ("zw", 0)])
def test_two_nests_share_the_tiles_of_the_same_operand(second, count):
    text = padded(f"{matmul('a', 'x', 'v')}\n{matmul('b', *second)}")
    hoisted = hoist(text, "loops=3")
    assert shared(hoisted) == count
    assert hoisted.text.count("tensor.empty") == 4 - count
    llvm.assert_same_results(text, hoisted.text, SHAPES)


@pytest.mark.parametrize(
    "change", [("0.000000e+00 : f32", "-0.0 : f32"), ("constant 9 : index", "constant 8 : index")]
)
def test_tiles_that_differ_in_one_value_are_not_shared(change):
    text = padded(f"{matmul('a', 'x', 'v')}\n{matmul('b', 'x', 'v')}")
    second = text.index("scf.yield", text.index("linalg.matmul"))
    assert change[0] in text[second:]
    assert shared(hoist(text, "loops=3")) == 2
    assert shared(hoist(text[:second] + text[second:].replace(*change), "loops=3")) == 0


def test_a_tensor_that_is_packed_in_a_branch_is_not_read_after_it():
    branch = f"""%flag = arith.constant true
      %a = scf.if %flag -> {Y} {{
        {matmul("t", "x", "v")}
        scf.yield %t : {Y}
      }} else {{
        scf.yield %y : {Y}
      }}"""
    hoisted = hoist(padded(f"{branch}\n{matmul('b', 'x', 'v')}"), "loops=3")
    assert (hoisted.codes.count("packed"), shared(hoisted)) == (4, 0)


def test_the_report_counts_a_shared_tensor_once():
    text = padded(f"{matmul('a', 'x', 'v')}\n{matmul('b', 'z', 'v')}")
    (report,) = run_text(text, "--hoist-padding", "--report=json").messages
    rows = [row for row in json.loads(report)["pads"] if row["packed_type"]]
    assert [(row["runs_after"], row["packed_bytes"]) for row in rows[1::2]] == [(6, 768), (0, 0)]


@llvm.needs_llvm
@pytest.mark.parametrize("cleanup", [(), ("--canonicalize",)])
def test_the_input_of_a_convolution_is_packed_once(cleanup):
    flags = "--tile=0,4,4,4,0,0,4", "--swap-slice-of-pad", "--pad", *cleanup
    hoisted = hoist(rewritten(CONVOLUTION, *flags))
    assert hoisted.codes.count("packed") == hoisted.text.count("tensor.empty") == 2
    llvm.assert_same_results(
        CONVOLUTION, hoisted.text, [(1, 9, 9, 7), (3, 3, 7, 10), (1, 9, 9, 10)]
    )


def with_weights(values):
    return two_products(
        f"""%k = arith.constant dense<{values}> : {W}
        {matmul("a", "x", "k")}
        %b = linalg.copy ins(%a : {Y}) outs(%y : {Y}) -> {Y}"""
    )


@llvm.needs_llvm
@pytest.mark.parametrize("tiles", ["4,8,4 interchange=1,0,2", "0,8,4"])
def test_tiles_of_a_constant_leave_all_loops(tiles):
    text = with_weights([[float(i * j % 7) for j in range(13)] for i in range(9)])
    hoisted = hoist(rewritten(text, f"--tile={tiles}", "--pad"))
    assert "tensor.empty() : tensor<2x3x4x8xf32>" in hoisted.text
    llvm.assert_same_results(text, hoisted.text, SHAPES)


def test_tiles_of_a_splat_stay_near_their_use():
    hoisted = hoist(rewritten(with_weights("1.0"), "--tile=4,8,4 interchange=1,0,2", "--pad"))
    assert "tensor.empty() : tensor<3x4x8xf32>" in hoisted.text
