"""When `--tile` accepts a subscript that divides, and operands that may share memory."""

import pytest

import padopt
from padopt.ir import Slice, Tileable
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms import tiling
from tests.support.equivalence import assert_equivalent, assert_same

GATHER = """
func.func @main(%x: tensor<40xi32>, %y: tensor<ROWSx3xi32>) -> tensor<ROWSx3xi32> {
  %r = linalg.generic {
    indexing_maps = [affine_map<(i, j) -> (SUBSCRIPT)>, affine_map<(i, j) -> (i, j)>],
    iterator_types = ["parallel", "parallel"]}
    ins(%x : tensor<40xi32>) outs(%y : tensor<ROWSx3xi32>) {
  ^bb0(%a: i32, %b: i32):
    %s = arith.addi %a, %b : i32
    linalg.yield %s : i32
  } -> tensor<ROWSx3xi32>
  return %r : tensor<ROWSx3xi32>
}
"""


def codes(text, *passes):
    return [said.code for said in padopt.run(padopt.parse(text), *passes)]


@pytest.mark.parametrize("rows", ["12", "13", "?"])
@pytest.mark.parametrize(
    ("subscript", "sizes"),
    [
        ("i floordiv 2", "4,0"),
        ("i floordiv 2", "2,2"),
        ("(i + 1) floordiv 3 + 2", "6,0"),
        ("i ceildiv 2 + j", "4,2"),
        ("(i * 3 + j) floordiv 6", "2,0"),
        ("(i floordiv 2) floordiv 2", "4,1"),
        ("i mod 4", "8,0"),
        ("3 - i mod 4", "4,0"),
    ],
)
def test_tiles_that_start_with_a_group(subscript, sizes, rows):
    text = GATHER.replace("SUBSCRIPT", subscript).replace("ROWS", rows)
    inputs = [[(40,), (int(rows.replace("?", "11")), 3)]]
    assert "scf.for" in assert_equivalent(text, f"--tile={sizes}", inputs=inputs)


@pytest.mark.parametrize(
    ("subscript", "sizes"),
    [
        ("i floordiv 2", "3,0"),
        ("i floordiv 4", "2,0"),
        ("(i + j) floordiv 2", "4,1"),
        ("(i floordiv 2) floordiv 2", "2,0"),
        ("i mod 4", "6,0"),
        ("i floordiv 4 + i mod 4", "4,0"),
        ("20 - i floordiv 2", "4,0"),
    ],
)
def test_other_tiles_are_declined(subscript, sizes):
    text = GATHER.replace("SUBSCRIPT", subscript).replace("ROWS", "12")
    assert "unsupported-map" in codes(text, f"tile{{{sizes}}}")


BUFFERS = """
!whole = memref<8x8xi32>
!part = memref<4x4xi32, strided<[8, 1], offset: ?>>
memref.global @state : !whole
memref.global constant @table : !whole = dense<1>
func.func private @opaque(!whole) -> !whole
func.func @main(%a: !whole, %b: !whole, %flag: i1, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %new = memref.alloc() : !whole
  %state = memref.get_global @state : !whole
  %table = memref.get_global @table : !whole
  %either = arith.select %flag, %a, %b : !whole
  %lent = memref.alloc() : !whole
  %returned = func.call @opaque(%lent) : (!whole) -> !whole
  %promised:2 = memref.distinct_objects %returned, %either : !whole, !whole
  %tensor = bufferization.to_tensor %a : !whole to tensor<8x8xi32>
  %again = bufferization.to_buffer %tensor : tensor<8x8xi32> to !whole
  %in = memref.subview INPUT [4, 4] [1, 1] : !whole to !part
  %out = memref.subview OUTPUT [4, 4] [1, 1] : !whole to !part
  linalg.generic {
    indexing_maps = [affine_map<(i, j) -> (READ)>, affine_map<(i, j) -> (i, j)>],
    iterator_types = ["parallel", "parallel"]} ins(%in : !part) outs(%out : !part) {
  ^bb0(%x: i32, %y: i32):
    BODY
    linalg.yield %z : i32
  }
  return
}
"""


def on_buffers(source, output, read="i, j", body="%z = arith.addi %x, %y : i32"):
    text = BUFFERS.replace("READ", read).replace("BODY", body)
    for word, view in (("INPUT", source), ("OUTPUT", output)):
        text = text.replace(word, view if "[" in view else f"{view}[%c0, %c0]")
    return text


FOLDED_OUTPUT = """
!folded = memref<4x4xi32, strided<[1, 1]>>
func.func @main(%x: memref<4x4xi32>, %y: !folded) {
  linalg.copy ins(%x : memref<4x4xi32>) outs(%y : !folded)
  return
}
"""


@pytest.mark.parametrize(
    "text",
    [
        on_buffers("%a[%c0, %c1]", "%a[%c1, %c0]"),
        on_buffers("%a[%n, %c0]", "%a"),
        on_buffers("%a", "%a", read="j, i"),
        on_buffers("%either", "%a"),
        on_buffers("%again", "%a"),
        on_buffers("%state", "%a"),
        on_buffers("%returned", "%a"),
        on_buffers("%returned", "%lent"),
        on_buffers("%b", "%a", body="%z = memref.load %a[%c1, %c1] : !whole"),
        FOLDED_OUTPUT,
    ],
    ids=range(10),
)
def test_memrefs_that_may_overlap_keep_their_order(text):
    assert "operands-overlap" in codes(text, "tile{2,2}")
    assert codes(text, "tile{2,0}") == ["tiled"]


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("%a", "%b"),
        ("%a", "%a"),
        ("%a[%c0, %c4]", "%a[%c1, %c0]"),
        ("%either", "%new"),
        ("%returned", "%new"),
        ("%a", "%lent"),
        ("%again", "%b"),
        ("%table", "%a"),
        ("%promised#0", "%promised#1"),
    ],
)
def test_other_memrefs_are_tiled_twice(source, output):
    assert codes(on_buffers(source, output), "tile{2,2}", "tile{1,1}") == ["tiled", "tiled"]


def test_a_tile_can_be_built_outside_any_loop():
    """Two tiles, one after the other, as peeling would build them."""
    text = GATHER.replace("SUBSCRIPT", "i * 2 + j").replace("ROWS", "7")
    text = text.replace(
        "%s = arith.addi %a, %b : i32",
        "%i = linalg.index 0 : index\n%n = arith.index_cast %i : index to i32\n"
        "%s = arith.addi %a, %n : i32",
    )
    module, rewriter = padopt.parse(text), Rewriter()
    (op,) = [inner for inner in module.walk() if isinstance(inner, Tileable)]
    builder, outputs = rewriter.before(op), op.outputs
    for box in (Slice.of([0, 0], [4, 3]), Slice.of([4, 0], [3, 3])):
        tile = tiling.build_tile(op, box, outputs, builder, rewriter)
        outputs = tiling.insert_results(tile, outputs, builder)
    rewriter.replace(op, outputs)
    peeled = padopt.to_text(module)
    assert peeled.count("linalg.generic") == 2
    assert_same(text, peeled, [[(40,), (7, 3)]])
