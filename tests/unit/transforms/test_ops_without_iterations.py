"""A convolution with an empty batch is defined for an image that is smaller than its window."""

import pytest

from tests.support.equivalence import assert_equivalent
from tests.support.scripts import run_text

CONVOLUTION = """
func.func @main(%all: tensor<?x?x2xf32>, %w: tensor<3x2x2xf32>, %y: tensor<?x?x2xf32>)
    -> tensor<?x?x2xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = tensor.dim %all, %c0 : tensor<?x?x2xf32>
  %width = tensor.dim %all, %c1 : tensor<?x?x2xf32>
  %batch = BATCH
  %x = tensor.extract_slice %all[0, 0, 0] [%batch, %width, 2] [1, 1, 1]
      : tensor<?x?x2xf32> to tensor<?x?x2xf32>
  %r = linalg.conv_1d_nwc_wcf ins(%x, %w : tensor<?x?x2xf32>, tensor<3x2x2xf32>)
      outs(%y : tensor<?x?x2xf32>) -> tensor<?x?x2xf32>
  return %r : tensor<?x?x2xf32>
}"""
WHOLE_BATCH = CONVOLUTION.replace("BATCH", "tensor.dim %all, %c0 : tensor<?x?x2xf32>")
INPUTS = ["0x1x2 3x2x2 0x5x2", "2x7x2 3x2x2 2x5x2"]


@pytest.mark.parametrize(
    ("flag", "made"),
    [
        ("--tile=m=2", "scf.for"),
        ("--tile=m=2 parallel=true", "scf.forall"),
        ("--bucket=4 dim=0:0", "tensor<4x?x2xf32>"),
        ("--bucket=4 dim=0:0 otherwise=assert", "tensor<4x?x2xf32>"),
    ],
)
def test_the_window_is_not_read_for_an_empty_batch(flag, made):
    assert made in assert_equivalent(WHOLE_BATCH, flag, inputs=INPUTS)


def test_a_window_that_fits_needs_no_guard():
    x, w, y = "tensor<?x7x2xf32>", "tensor<3x2x2xf32>", "tensor<?x5x2xf32>"
    text = f"""func.func @main(%x: {x}, %w: {w}, %y: {y}) -> {y} {{
      %r = linalg.conv_1d_nwc_wcf ins(%x, %w : {x}, {w}) outs(%y : {y}) -> {y}
      return %r : {y}
    }}"""
    tiled = assert_equivalent(text, "--tile=m=2")
    assert "scf.for" in tiled and "arith.select" not in tiled


def test_a_batch_that_may_be_empty_is_not_padded_to_its_bound():
    text = CONVOLUTION.replace("BATCH", "affine.min affine_map<(n) -> (n, 4)>(%count)")
    messages = run_text(text, "--pad=dims=0", "--remarks").messages
    assert [message.code for message in messages] == ["may-be-empty"]


def test_a_pack_of_no_elements_is_not_tiled():
    source, packed = "tensor<?x0xi32>", "tensor<1x?x1x4xi32>"
    text = f"""func.func @main(%a: {source}, %b: {packed}) -> {packed} {{
      %r = linalg.pack %a inner_dims_pos = [1, 0] inner_tiles = [1, 4] into %b
          : {source} -> {packed}
      return %r : {packed}
    }}"""
    messages = run_text(text, "--tile=2,0", "--remarks").messages
    assert [message.code for message in messages] == ["empty-op"]


@pytest.mark.parametrize(("m", "n", "k"), [(0, 5, 3), (3, 0, 5), (3, 5, 0)])
def test_a_matmul_with_a_static_size_of_zero_is_not_packed(m, n, k):
    a, b, c = (f"tensor<{rows}x{columns}xf32>" for rows, columns in [(m, k), (k, n), (m, n)])
    text = f"""func.func @main(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
      %r = linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
      return %r : {c}
    }}"""
    messages = run_text(text, "--pack=m=2 n=2 k=2", "--remarks").messages
    assert [message.code for message in messages] == ["empty-op"]
