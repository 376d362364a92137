"""An input for each condition on which `--tile` fuses, which meets all the other conditions."""

import pytest

import padopt
from tests.support.equivalence import assert_same
from tests.unit.transforms.tiling.test_fusion import (
    SQUARE,
    T,
    depths,
    function,
    matmul,
    tiled,
    unary,
)


def generic(result, source, maps="(i, j); (i, j)", body="", output="%empty"):
    listed = ", ".join(f"affine_map<(i, j) -> {each}>" for each in maps.split("; "))
    return f"""{result} = linalg.generic {{indexing_maps = [{listed}],
        iterator_types = ["parallel", "parallel"]}} ins({source} : {T}) outs({output} : {T}) {{
    ^bb0(%in: f32, %out: f32):
      {body}
      %sum = arith.addf %in, %out : f32
      linalg.yield %sum : f32
    }} -> {T}
    """


def test_a_consumer_that_reads_memory_stays():
    load = "%c0 = arith.constant 0 : index\n%read = memref.load %m[%c0] : memref<1xf32>"
    body = "%m = memref.alloc() : memref<1xf32>\n" + matmul() + generic("%r", "%p", body=load)
    module, codes = tiled(function(body), "m=4 fuse=true")
    assert depths(module)["generic"] == [0] and "has-effects" in codes


def test_an_op_that_reads_memory_takes_no_consumer():
    load = "%c0 = arith.constant 0 : index\n%read = memref.load %m[%c0] : memref<1xf32>"
    body = "%m = memref.alloc() : memref<1xf32>\n" + generic("%p", "%x", body=load)
    module, codes = tiled(
        function(body + unary("abs", "%r", "%p")), "4,0 op=linalg.generic fuse=true"
    )
    assert depths(module)["abs"] == [0] and "has-effects" in codes


@pytest.mark.parametrize("maps", ["(i, j); (0, j)", "(i, i); (i, j)"], ids=["writes", "reads"])
def test_a_consumer_that_needs_other_tiles_stays(maps):
    text = function(matmul() + generic("%r", "%p", maps, output="%x"))
    module, codes = tiled(text, "m=4 fuse=true")
    assert depths(module)["generic"] == [0] and "needs-all-tiles" in codes
    assert_same(text, padopt.to_text(module), SQUARE)


def test_a_consumer_that_cannot_be_tiled_stays():
    consumer = f"""%r = linalg.generic {{iterator_types = ["parallel", "parallel"],
        indexing_maps = [
        affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i mod 3, j)>,
        affine_map<(i, j) -> (i, j)>]}} ins(%p, %x : {T}, {T}) outs(%empty : {T}) {{
    ^bb0(%a: f32, %b: f32, %out: f32):
      %sum = arith.addf %a, %b : f32
      linalg.yield %sum : f32
    }} -> {T}"""
    module, codes = tiled(function(matmul() + consumer), "m=4 fuse=true")
    assert depths(module)["generic"] == [0] and "unsupported-map" in codes


def test_a_window_is_not_sliced_outside_a_loop_that_may_not_run():
    text = """func.func @main(%x: tensor<?x?xf32>, %w: tensor<2x2xf32>, %y: tensor<?x?xf32>)
        -> tensor<?x?xf32> {
      %a = linalg.abs ins(%x : tensor<?x?xf32>) outs(%x : tensor<?x?xf32>) -> tensor<?x?xf32>
      %r = linalg.generic {iterator_types = ["parallel", "parallel", "reduction"], indexing_maps = [
          affine_map<(i, j, k) -> (i + k, 0)>, affine_map<(i, j, k) -> (k, 0)>,
          affine_map<(i, j, k) -> (i, j)>]}
          ins(%a, %w : tensor<?x?xf32>, tensor<2x2xf32>) outs(%y : tensor<?x?xf32>) {
      ^bb0(%in: f32, %tap: f32, %out: f32):
        %sum = arith.addf %in, %out : f32
        linalg.yield %sum : f32
      } -> tensor<?x?xf32>
      return %r : tensor<?x?xf32>
    }"""
    module, _ = tiled(text, "2,2,0 fuse=true")
    assert depths(module)["abs"] == [2]
    assert_same(text, padopt.to_text(module), [[(5, 1), (2, 2), (4, 3)], [(1, 1), (2, 2), (4, 0)]])


def test_a_fill_is_fused_into_the_branch_of_each_pad():
    def pad(result):
        return f"""{result} = tensor.pad %a low[5] high[5] {{
        ^bb0(%i: index):
          tensor.yield %v : f32
        }} : S to L
        """

    text = f"""func.func @main(%x: S, %y: L, %v: f32) -> L {{
      %a = linalg.fill ins(%v : f32) outs(%x : S) -> S
      {pad("%p")} {pad("%q")}
      %r = linalg.add ins(%p, %q : L, L) outs(%y : L) -> L
      return %r : L
    }}""".replace("S", "tensor<3xf32>").replace("L", "tensor<13xf32>")
    module, _ = tiled(text, "2 op=linalg.add fuse=true")
    assert depths(module)["fill"] == [1, 1]
    assert_same(text, padopt.to_text(module), [[(3,), (13,), 2.0]])


def test_of_two_equal_slices_the_earlier_one_gets_the_tile():
    text = """func.func @main(%x: S, %w: tensor<6x4xf32>, %v: f32) -> S {
      %a = linalg.abs ins(%x : S) outs(%x : S) -> S
      %wide = tensor.pad %a low[0, 0] high[0, 2] {
      ^bb0(%i: index, %j: index):
        tensor.yield %v : f32
      } : S to tensor<4x6xf32>
      %p = linalg.matmul ins(%wide, %w : tensor<4x6xf32>, tensor<6x4xf32>) outs(%x : S) -> S
      %r = linalg.add ins(%p, %a : S, S) outs(%p : S) -> S
      return %r : S
    }""".replace("S", "tensor<4x4xf32>")
    module, _ = tiled(text, "m=2 fuse=true")
    assert depths(module)["abs"] == [1]
    assert_same(text, padopt.to_text(module), [[(4, 4), (6, 4), 2.0]])
