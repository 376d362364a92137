"""`--tile` with `fuse=true` follows tiles through reshapes, casts and slices."""

import pytest

import padopt
from tests.support.equivalence import assert_same
from tests.unit.transforms.tiling.test_fusion import depths, tiled


def tensor(shape):
    return f"tensor<{shape}xf32>"


def reshape(result, source, before, after, groups):
    if groups is None:
        return f"{result} = tensor.cast {source} : {tensor(before)} to {tensor(after)}\n"
    types = f"{tensor(before)} into {tensor(after)}\n"
    if before.count("x") > after.count("x"):
        return f"{result} = tensor.collapse_shape {source} {groups} : {types}"
    sizes = after.replace("x", ", ").replace("?", "%n")
    return f"{result} = tensor.expand_shape {source} {groups} output_shape [{sizes}] : {types}"


def unary(name, result, source, shape, output=None):
    type_ = tensor(shape)
    operands = f"ins({source} : {type_}) outs({output or source} : {type_})"
    return f"{result} = linalg.{name} {operands} -> {type_}\n"


def around_a_view(before, after, groups, output="%y", more="", returned=""):
    """ceil(view(negf(x))). Only the first dim may be dynamic."""
    a, b = tensor(before), tensor(after)
    extra = {"": "", ", %view": f", {b}", ", %a": f", {a}", ", %size": ", index"}[returned]
    return f"""func.func @main(%x: {a}, %y: {b}) -> ({b}{extra}) {{
      %c0 = arith.constant 0 : index
      %n = tensor.dim %x, %c0 : {a}
      {unary("negf", "%a", "%x", before)}
      {reshape("%view", "%a", before, after, groups)}
      %size = tensor.dim %view, %c0 : {b}
      {more}
      {unary("ceil", "%r", "%view", after, output)}
      return %r{returned} : {b}{extra}
    }}"""


def fused(text, options, inputs):
    """The loop depth of each kind of op, and the remarks, once the result is shown to be right."""
    module, codes = tiled(text, f"{options} fuse=true")
    assert_same(text, padopt.to_text(module), inputs)
    return {name: max(found) for name, found in depths(module).items()}, codes


def inputs_for(*shapes):
    def of(shape, rows):
        return tuple(int(size) for size in shape.replace("?", str(rows)).split("x"))

    return [[of(shape, rows) for shape in shapes] for rows in ((0, 5) if "?" in shapes[0] else [0])]


SPLIT = ("5x12", "5x3x4", [[0], [1, 2]])
MERGE = ("5x3x4", "5x12", [[0], [1, 2]])


@pytest.mark.parametrize("output", ["%y", "%view"])
@pytest.mark.parametrize(
    ("view", "sizes"),
    [
        (SPLIT, "2,0"),
        (SPLIT, "2,8"),
        (MERGE, "2,2,0"),
        (("5x6", "1x5x6", [[0, 1], [2]]), "2,4"),
        (("1x5x6", "5x6", [[0, 1], [2]]), "0,2,4"),
        (("?x12", "?x3x4", [[0], [1, 2]]), "2,4 parallel=true"),
        (("?x3x4", "?x12", [[0], [1, 2]]), "2,2,0 peel=true"),
        (("5x6", "?x6", None), "2,4"),
    ],
)
def test_a_consumer_is_fused_through_a_view(view, sizes, output):
    inputs = inputs_for(*view[:2]) if view[2] else [[(5, 6), (5, 6)]]
    found, _ = fused(around_a_view(*view, output), f"{sizes} op=linalg.negf", inputs)
    assert found["ceil"] == found["negf"] > 0


@pytest.mark.parametrize("returned", [", %view", ", %a", ", %size"])
def test_the_other_users_of_a_view_get_the_whole_result(returned):
    view = ("?x12", "?x3x4", [[0], [1, 2]])
    text = around_a_view(*view, returned=returned)
    assert fused(text, "2,4 op=linalg.negf", inputs_for(*view[:2]))[0] == {"negf": 2, "ceil": 2}


@pytest.mark.parametrize(
    ("view", "sizes"),
    [
        (SPLIT, "2,6"),
        (MERGE, "0,0,2"),
        (("1x5x6", "5x6", [[0, 1], [2]]), "1,2,0"),
        (("3x?", "?", [[0, 1]]), "2,0"),
    ],
)
def test_a_consumer_stays_if_its_tile_would_be_no_box(view, sizes):
    inputs = [[(3, 2), (6,)]] if view[1] == "?" else inputs_for(*view[:2])
    found, codes = fused(around_a_view(*view), f"{sizes} op=linalg.negf", inputs)
    assert found["ceil"] == 0 and "behind-reshape" in codes


def test_a_view_whose_size_depends_on_the_result_is_not_crossed():
    text = around_a_view("?x12", "?x3x4", [[0], [1, 2]]).replace("[%n, 3, 4]", "[%late, 3, 4]")
    late = """%first = tensor.extract %a[%c0, %c0] : tensor<?x12xf32>
      %is = arith.cmpf oeq, %first, %first : f32
      %late = arith.select %is, %n, %n : index
      %view ="""
    found, _ = fused(text.replace("%view =", late), "2,0 op=linalg.negf", [[(5, 12), (5, 3, 4)]])
    assert found["ceil"] == 0


@pytest.mark.parametrize(
    ("view", "sizes"),
    [
        (SPLIT, "2,2,0"),
        (MERGE, "2,0"),
        (("5x6", "1x5x6", [[0, 1], [2]]), "0,2,4"),
        (("?x12", "?x3x4", [[0], [1, 2]]), "2,2,0"),
        (("5x6", "?x6", None), "2,4"),
    ],
)
def test_a_producer_is_fused_through_a_view(view, sizes):
    inputs = inputs_for(*view[:2]) if view[2] else [[(5, 6), (5, 6)]]
    module, _ = tiled(text := around_a_view(*view), f"{sizes} op=linalg.ceil fuse=true")
    assert_same(text, padopt.to_text(module), inputs)
    assert depths(module)["negf"] == depths(module)["ceil"] != [0]


@pytest.mark.parametrize(
    ("view", "changes", "sizes", "code"),
    [
        (SPLIT, {}, "2,2,2", "behind-reshape"),
        (MERGE, {}, "2,4", "behind-reshape"),
        (SPLIT, {"output": "%view"}, "2,0,0", "behind-reshape"),
        (SPLIT, {"returned": ", %view"}, "2,0,0", "has-other-users"),
        (SPLIT, {"returned": ", %a"}, "2,0,0", "has-other-users"),
    ],
)
def test_a_producer_behind_a_view_may_stay(view, changes, sizes, code):
    text = around_a_view(*view, **changes)
    found, codes = fused(text, f"{sizes} op=linalg.ceil", inputs_for(*view[:2]))
    assert found["negf"] == 0 and code in codes


def test_two_parts_of_a_broadcast_are_not_taken_for_one():
    text = """func.func @main(%x: tensor<6xf32>, %e: tensor<6x6xf32>, %y: tensor<6x4xf32>)
        -> tensor<6x4xf32> {
      %b = linalg.broadcast ins(%x : tensor<6xf32>) outs(%e : tensor<6x6xf32>) dimensions = [0]
      %left = tensor.extract_slice %b[0, 0] [6, 4] [1, 1] : tensor<6x6xf32> to tensor<6x4xf32>
      %r = linalg.generic {iterator_types = ["parallel", "parallel", "reduction"], indexing_maps = [
          affine_map<(i, j, k) -> (i, j)>, affine_map<(i, j, k) -> (i, k)>,
          affine_map<(i, j, k) -> (i, j)>]}
          ins(%left, %b : tensor<6x4xf32>, tensor<6x6xf32>) outs(%y : tensor<6x4xf32>) {
      ^bb0(%l: f32, %w: f32, %old: f32):
        %product = arith.mulf %l, %w : f32
        %sum = arith.addf %product, %old : f32
        linalg.yield %sum : f32
      } -> tensor<6x4xf32>
      return %r : tensor<6x4xf32>
    }"""
    assert depths(tiled(text, "2,0,0 fuse=true")[0])["broadcast"] == [1, 1]
    fused(text, "2,0,0", [[(6,), (6, 6), (6, 4)]])
