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


def called(*calls):
    """A product on three arguments, which @main reaches through these calls."""
    return (
        f"""
    func.func private @product(%a: M, %b: M, %c: M) {{
      linalg.matmul ins(%a, %b : M, M) outs(%c : M)
      return
    }}
    func.func private @relay(%a: M, %b: M, %c: M) {{
      call @product(%a, %b, %c) SIGNATURE
      call @relay(%b, %a, %c) SIGNATURE
      return
    }}
    func.func @main(%x: M, %y: M, %z: M, %rows: memref<8x4xf32>, %n: index) {{
      %top = memref.subview %rows[0, 0] [4, 4] [1, 1] : memref<8x4xf32> to PART<[4, 1]>>
      %low = memref.subview %rows[4, 0] [4, 4] [1, 1] : memref<8x4xf32> to PART<[4, 1], offset: 16>>
      %first = memref.cast %top : PART<[4, 1]>> to M
      %second = memref.cast %low : PART<[4, 1], offset: 16>> to M
      %flat = memref.reinterpret_cast %z to offset: [0], sizes: [4, 4], strides: [0, 1]
        : M to PART<[0, 1]>>
      %folded = memref.cast %flat : PART<[0, 1]>> to M
      %pointer = func.constant @product SIGNATURE
      {" ".join(f"func.{call} SIGNATURE" for call in calls)}
      return
    }}""".replace("SIGNATURE", ": (M, M, M) -> ()")
        .replace("PART", "memref<4x4xf32, strided")
        .replace("M", "memref<4x4xf32, strided<[?, 1], offset: ?>>")
    )


@pytest.mark.parametrize(
    ("call", "code"),
    [
        ("call @product(%x, %x, %z)", "tiled"),
        ("call @relay(%x, %y, %z)", "tiled"),
        ("call @product(%first, %y, %second)", "tiled"),
        ("call @product(%x, %y, %x)", "operands-overlap"),
        ("call @relay(%x, %y, %y)", "operands-overlap"),
        ("call_indirect %pointer(%x, %y, %y)", "operands-overlap"),
        ("call @relay(%x, %y, %folded)", "operands-overlap"),
    ],
)
def test_arguments_overlap_if_a_call_shows_it(call, code):
    assert codes(called("call @product(%x, %y, %z)", call), "tile{2,2,2}") == [code]
