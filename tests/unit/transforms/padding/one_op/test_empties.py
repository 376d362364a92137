"""`--pad` grows a tensor.empty, unless what its padding holds could matter."""

import pytest

from tests.support.equivalence import assert_equivalent

LAYER = """
func.func @main(%a: tensor<?x5xf32>, %b: tensor<5x3xf32>) -> tensor<?x3xf32> {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f32
  %rows = tensor.dim %a, %c0 : tensor<?x5xf32>
  %e = tensor.empty(%rows) : tensor<?x3xf32>
  %f = linalg.fill ins(%one : f32) outs(%e : tensor<?x3xf32>) -> tensor<?x3xf32>
  %p = linalg.matmul ins(%a, %b : tensor<?x5xf32>, tensor<5x3xf32>)
                     outs(%f : tensor<?x3xf32>) -> tensor<?x3xf32>
  %n = linalg.negf ins(%p : tensor<?x3xf32>) outs(%e : tensor<?x3xf32>) -> tensor<?x3xf32>
  return %n : tensor<?x3xf32>
}
"""


def padded_empties(text):
    names = [line.split()[0] for line in text.splitlines() if "= tensor.empty" in line]
    return sum(text.count(f"tensor.pad {name} ") for name in names)


@pytest.mark.parametrize(
    ("options", "grown"), [("4", "tensor<?x4xf32>"), ("4 dims=0", "tensor<?x3xf32>")]
)
def test_an_empty_output_grows(options, grown):
    inputs = [[(rows, 5), (5, 3)] for rows in (0, 3, 4, 5)]
    text = assert_equivalent(LAYER, f"--pad={options}", inputs=inputs)
    empties = [line for line in text.splitlines() if "tensor.empty" in line]
    assert "tensor.pad" in text
    assert padded_empties(text) == 0
    assert sum(line.endswith(grown) for line in empties) >= 2


def test_a_nofold_pad_is_kept():
    text = assert_equivalent(LAYER, "--pad=4 nofold=0,1", inputs=[[(3, 5), (5, 3)]])
    assert padded_empties(text) == 2


def test_the_window_of_a_pooling_op_grows_under_a_mask():
    text = """
    func.func @main(%x: tensor<1x7x1xf32>, %y: tensor<1x5x1xf32>) -> tensor<1x5x1xf32> {
      %w = tensor.empty() : tensor<3xf32>
      %r = linalg.pooling_nwc_max ins(%x, %w : tensor<1x7x1xf32>, tensor<3xf32>)
                                  outs(%y : tensor<1x5x1xf32>) -> tensor<1x5x1xf32>
      return %r : tensor<1x5x1xf32>
    }"""
    text = assert_equivalent(text, "--pad=4 dims=3", inputs=[[(1, 7, 1), (1, 5, 1)]])
    assert "tensor.empty() : tensor<4xf32>" in text
    assert "arith.select" in text


def test_an_empty_whose_padding_is_read_is_padded():
    """With no elements the original is defined, and the added iterations must add zeros."""
    text = """
    func.func @main(%n: index, %sum: tensor<i32>) -> tensor<i32> {
      %size = affine.min affine_map<(n) -> (n, 4)>(%n)
      %e = tensor.empty(%size) : tensor<?xi32>
      %r = linalg.reduce { arith.addi } ins(%e : tensor<?xi32>) outs(%sum : tensor<i32>)
           dimensions = [0]
      return %r : tensor<i32>
    }"""
    assert padded_empties(assert_equivalent(text, "--pad", inputs=[[0, ()]])) == 1
