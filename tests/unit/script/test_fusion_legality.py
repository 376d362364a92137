"""An input for each condition on which a script fuses, which meets all the other conditions."""

import pytest

import padopt
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.tiling.fusion.bubbling import bubble_up
from tests.support.equivalence import assert_same
from tests.support.scripts import codes, match, rewritten, signature
from tests.unit.script.test_fusion import (
    FUSE_MARKED,
    ROOT,
    SUM,
    before_the_loops,
    by_hand,
    by_run_time_tiles,
)

FUSE = ROOT + "transform.structured.fuse %op tile_sizes [2] {apply_cleanup}" + signature(1, 2)
INTO_FOR = FUSE_MARKED.replace('"scf.forall"]}', '"scf.for"]} attributes {outer}')


def generic(result, maps, source, output, marks="", body=""):
    """An op of one loop that adds the source, given as `value : type`, to the output."""
    listed = ", ".join(f"affine_map<(i) -> {each}>" for each in maps.split("; "))
    return f"""{result} = linalg.generic {{{marks} indexing_maps = [{listed}],
        iterator_types = ["parallel"]}} ins({source}) outs({output}) {{
    ^bb0(%in: f32, %old: f32):
      {body}
      %sum = arith.addf %in, %old : f32
      linalg.yield %sum : f32
    }} -> {output.partition(":")[2]}
    """


def function(body, result="V"):
    text = f"""func.func @main(%x: V, %y: V, %square: Q, %m: memref<f32>) -> {result} {{
      {body}
      return %r : {result}
    }}"""
    return text.replace("V", "tensor<8xf32>").replace("Q", "tensor<8x8xf32>")


def ceil(source, output, type_="V"):
    return f"%r = linalg.ceil {{root}} ins({source} : {type_}) outs({output} : {type_}) -> {type_}"


LOAD = "%read = memref.load %m[] : memref<f32>"


@pytest.mark.parametrize(
    ("producer", "type_", "code"),
    [
        (generic("%p", "(i); (i)", "%x : V", "%y : V", body=LOAD), "V", "has-effects"),
        (generic("%p", "(i mod 3); (i)", "%x : V", "%y : V"), "V", "unsupported-map"),
        (generic("%p", "(i); (i, i)", "%x : V", "%square : Q"), "Q", "needs-whole-dim"),
    ],
    ids=lambda each: each[:16],
)
def test_a_producer_that_has_no_such_tile_stays(producer, type_, code):
    text = function(producer + ceil("%p", "%y" if type_ == "V" else "%square", type_), type_)
    assert code in codes(FUSE, text, "remark")
    assert "linalg.generic" not in rewritten(FUSE, text).partition("scf.for")[2]


def test_a_loop_keeps_its_initial_value_if_only_other_slices_are_fused():
    text = """func.func @main(%x: tensor<4x4xf32>, %y: tensor<4x4xf32>) -> tensor<4x4xf32> {
      %p = linalg.softmax dimension(0) ins(%x : tensor<4x4xf32>) outs(%y : tensor<4x4xf32>)
          -> tensor<4x4xf32>
      %r = linalg.matmul {root} ins(%x, %p : tensor<4x4xf32>, tensor<4x4xf32>)
          outs(%p : tensor<4x4xf32>) -> tensor<4x4xf32>
      return %r : tensor<4x4xf32>
    }"""
    assert codes(FUSE, text, "remark").count("fused") == 1
    assert_same(text, rewritten(FUSE, text), [[(4, 4), (4, 4)]])


WINDOW = """func.func @main(%x: D, %w: D, %y: D, %v: f32) -> D {
  %init = linalg.fill ins(%v : f32) outs(%y : D) -> D
  %c = linalg.conv_1d {conv} ins(%x, %w : D, D) outs(%init : D) -> D
  %r = linalg.ceil ins(%c : D) outs(%y : D) -> D
  return %r : D
}""".replace("D", "tensor<?xf32>")


@pytest.mark.parametrize(
    ("target", "code"), [("conv_1d", "tiles-do-not-cover"), ("ceil", "may-be-empty")]
)
def test_a_window_that_may_be_empty_stops_fusion(target, code):
    script = FUSE.replace(ROOT, match("%op", f"linalg.{target}"))
    assert code in codes(script, WINDOW, "remark")
    assert_same(WINDOW, rewritten(script, WINDOW), [[(1,), (0,), (5,), 2.0]])


def test_a_strided_slice_is_not_merged_with_the_tile():
    view = "%view = tensor.extract_slice %e[0] [4] [2] : V to tensor<4xf32>\n"
    view += "%out = tensor.empty() : tensor<4xf32>\n"
    body = f"%e = linalg.negf ins(%x : V) outs(%y : V) -> V\n{view}"
    text = function(body + ceil("%view", "%out", "tensor<4xf32>"), "tensor<4xf32>")
    assert "linalg.negf" in before_the_loops(rewritten(FUSE, text, "--canonicalize"))


def test_a_run_that_is_no_box_stays_below_a_collapse():
    text = """func.func @main(%x: S, %y: R) -> R {
      %e = linalg.negf ins(%x : S) outs(%x : S) -> S
      %flat = tensor.collapse_shape %e [[0], [1, 2]] : S into tensor<4x12xf32>
      %view = tensor.extract_slice %flat[0, 1] [4, 6] [1, 1] : tensor<4x12xf32> to R
      %r = linalg.ceil {root} ins(%view : R) outs(%y : R) -> R
      return %r : R
    }""".replace("S", "tensor<4x3x4xf32>").replace("R", "tensor<4x6xf32>")
    assert "behind-reshape" in codes(FUSE, text, "remark")
    assert_same(text, rewritten(FUSE, text), [[(4, 3, 4), (4, 6)]])


def test_a_slice_that_drops_a_dim_stays_below_a_reshape():
    text = """func.func @main(%x: S, %y: R) -> R {
      %e = linalg.negf ins(%x : S) outs(%x : S) -> S
      %rows = tensor.expand_shape %e [[0, 1]] output_shape [3, 4] : S into tensor<3x4xf32>
      %view = tensor.extract_slice %rows[1, 0] [1, 4] [1, 1] : tensor<3x4xf32> to R
      %r = linalg.ceil {root} ins(%view : R) outs(%y : R) -> R
      return %r : R
    }""".replace("S", "tensor<12xf32>").replace("R", "tensor<4xf32>")
    assert "behind-reshape" in codes(FUSE, text, "remark")


def carrying(
    lower=0, offset="%i", size=2, stride=1, read=None, more="", yielded="%next", rows=3, upper=8
):
    """An scf.for that starts from a fill, and negates a tile of it in each iteration."""
    box = f"[{offset}, 0] [{size}, {rows}] [{stride}, 1]"
    part = f"tensor<{size}x{rows}xf32>"
    return f"""func.func @main(%y: T, %v: f32) -> T {{
      %c0 = arith.constant 0 : index
      %c2 = arith.constant 2 : index
      %lower = arith.constant {lower} : index
      %upper = arith.constant {upper} : index
      %p = linalg.fill {{p}} ins(%v : f32) outs(%y : T) -> T
      %r = scf.for %i = %lower to %upper step %c2 iter_args(%acc = %p) -> T {{
        %after = affine.apply affine_map<(i) -> (i + 1)>(%i)
        %part = tensor.extract_slice %acc{read or box} : T to {part}
        %new = arith.negf %part : {part}
        %next = tensor.insert_slice %new into %acc{box} : {part} into T
        {more}
        scf.yield {yielded} : T
      }} {{outer}}
      return %r : T
    }}""".replace("T", "tensor<8x3xf32>")


def test_a_loop_whose_tiles_partition_its_tensor_takes_in_the_producer():
    after = rewritten(INTO_FOR, carrying(), "--canonicalize")
    assert "linalg.fill" not in before_the_loops(after)
    assert_same(carrying(), after, [[(8, 3), 2.0]])


@pytest.mark.parametrize(
    "changes", [{"lower": 2}, {"rows": 2}, {"offset": "%after", "size": 1}, {"size": 1}], ids=str
)
def test_tiles_that_leave_a_gap_do_not_cover(changes):
    text = carrying(**changes)
    assert codes(INTO_FOR, text, "warning") == ["tiles-do-not-cover"]
    assert_same(text, rewritten(INTO_FOR, text), [[(8, 3), 2.0]])


@pytest.mark.parametrize(
    "changes",
    [
        {"stride": 2, "upper": 6},
        {"offset": "%c0"},
        {"size": 3, "upper": 6},
        {"read": "[0, 0] [2, 3] [1, 1]"},
        {"yielded": "%y"},
        {"more": "%corner = tensor.extract %acc[%c0, %c0] : T"},
    ],
    ids=str,
)
def test_tiles_that_other_iterations_may_touch_are_not_owned(changes):
    assert codes(INTO_FOR, carrying(**changes)) == ["tiles-not-owned"]


def nested(inner_upper="%c8", yielded="%inner"):
    return f"""func.func @main(%y: T, %v: f32) -> T {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c8 = arith.constant 8 : index
      %p = linalg.fill {{p}} ins(%v : f32) outs(%y : T) -> T
      %r = scf.for %i = %c0 to %c8 step %c1 iter_args(%rows = %p) -> T {{
        %inner = scf.for %j = %c0 to {inner_upper} step %c1 iter_args(%acc = %rows) -> T {{
          %part = tensor.extract_slice %acc[%i, %j] [1, 1] [1, 1] : T to tensor<1x1xf32>
          %next = tensor.insert_slice %part into %acc[%i, %j] [1, 1] [1, 1] : tensor<1x1xf32> into T
          scf.yield %next : T
        }}
        scf.yield {yielded} : T
      }} {{outer}}
      return %r : T
    }}""".replace("T", "tensor<8x8xf32>")


def test_a_nest_must_be_rectangular_and_pass_its_tensor_on():
    assert codes(INTO_FOR, nested()) == []
    assert codes(INTO_FOR, nested(inner_upper="%i")) == ["tiles-not-owned"]
    assert codes(INTO_FOR, nested(yielded="%y")) == ["tiles-not-owned"]


def test_a_strided_slice_gets_no_tile():
    text = by_hand(SUM, offset="i").replace("%p[%at] [2] [1]", "%p[%at] [2] [2]")
    assert codes(FUSE_MARKED, text) == ["strided-slice"]


def test_a_tile_writes_only_into_its_own_part_of_the_carried_tensor():
    text = by_hand(SUM).replace("%p[%at]", "%p[0]")
    assert "tensor.extract_slice %arg1[0]" in rewritten(FUSE_MARKED, text)


def test_a_tile_under_a_condition_is_not_returned_from_the_loop():
    more = """%true = arith.constant true
      scf.if %true { %tile = tensor.extract_slice %p[%at] [2] [1] : T to tensor<2xf32> }"""
    after = rewritten(FUSE_MARKED, by_hand(SUM, source="%x", more=more))
    assert after.count("tensor.parallel_insert_slice") == 1


@pytest.mark.parametrize(("stride", "moves"), [(1, True), (2, False)])
def test_only_a_slice_with_unit_strides_moves_above_a_reshape(stride, moves):
    module = padopt.parse(f"""func.func @f(%x: tensor<12xf32>) -> tensor<2x4xf32> {{
      %rows = tensor.expand_shape %x [[0, 1]] output_shape [3, 4]
          : tensor<12xf32> into tensor<3x4xf32>
      %r = tensor.extract_slice %rows[0, 0] [2, 4] [{stride}, 1]
          : tensor<3x4xf32> to tensor<2x4xf32>
      return %r : tensor<2x4xf32>
    }}""")
    slice_ = next(op for op in module.walk() if op.name == "tensor.extract_slice")
    assert (bubble_up(slice_, Rewriter()) is not None) == moves


def test_a_loop_that_runs_empty_tiles_for_a_negative_size_does_not_cover():
    text = by_run_time_tiles("%given", is_carried=True).replace("8 ceildiv n", "8 ceildiv n + 4")
    clamp = "%length = affine.max affine_map<(n) -> (n, 0)>(%rest)\n%part ="
    text = text.replace("%length =", "%rest =").replace("%part =", clamp)
    assert codes(FUSE_MARKED, text, "warning") == ["tiles-do-not-cover"]
