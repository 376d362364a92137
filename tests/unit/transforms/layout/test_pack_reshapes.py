"""--pack stays packed through expands and collapses."""

import pytest

from tests.support import llvm
from tests.support.equivalence import assert_equivalent
from tests.support.scripts import diagnostics, run_text

FLAG = "--pack=m=4 n=4 k=4"


def type_of(shape):
    return f"tensor<{shape}xf32>"


def program(first, steps):
    """A product of shape `first`, the steps, and a product of the result with a square.

    A step is "negf", a permutation, or the groups and the shape of a reshape. `?` is `%rows`.
    """
    lines, shape = [], first

    def empty(name):
        sizes = "%rows" * ("?" in shape)
        lines.append(f"%{name} = tensor.empty({sizes}) : {type_of(shape)}")
        return f"outs(%{name} : {type_of(shape)})"

    def product(name, left, right):
        *batch, _, columns = shape.split("x")
        square, type_ = type_of("x".join([*batch, columns, columns])), type_of(shape)
        room = empty(f"{name}_room")
        lines.append(f"%{name}_zeros = linalg.fill ins(%zero : f32) {room} -> {type_}")
        lines.append(
            f"%{name} = linalg.{'batch_' * len(batch)}matmul"
            f" ins({left}, {right} : {type_}, {square}) outs(%{name}_zeros : {type_}) -> {type_}"
        )
        return square

    w = product("t0", "%x", "%w")
    for n, step in enumerate(steps):
        source, head = f"%t{n} : {type_of(shape)}", f"%t{n + 1} = "
        if step == "negf":
            lines.append(f"{head}linalg.negf ins({source}) {empty(f'e{n}')} -> {type_of(shape)}")
        elif isinstance(step, list):
            shape = "x".join(shape.split("x")[dim] for dim in step)
            room = empty(f"e{n}")
            lines.append(f"{head}linalg.transpose ins({source}) {room} permutation = {step}")
        else:
            (groups, new), name = step, "collapse_shape"
            if new.count("x") > shape.count("x"):
                sizes = new.replace("x", ", ").replace("?", "%rows")
                name, groups = "expand_shape", f"{groups} output_shape [{sizes}]"
            types = f"{type_of(shape)} into {type_of(new)}"
            lines.append(f"{head}tensor.{name} %t{n} {groups} : {types}")
            shape = new
    u = product("r", f"%t{len(steps)}", "%u")
    body = "\n".join(lines)
    return f"""
    func.func @main(%x: {type_of(first)}, %w: {w}, %u: {u}) -> {type_of(shape)} {{
      %zero = arith.constant 0.0 : f32
      %c0 = arith.constant 0 : index
      %rows = tensor.dim %x, %c0 : {type_of(first)}
      {body}
      return %r : {type_of(shape)}
    }}"""


ROWS, COLUMNS = "[[0, 1], [2]]", "[[0], [1, 2]]"
PACKED = {
    "expand": program("16x8", [(ROWS, "2x8x8")]),
    "collapse": program("2x8x8", [(ROWS, "16x8")]),
    "elementwise-between": program("16x8", [(ROWS, "2x8x8"), "negf", (ROWS, "16x8")]),
    "two-in-a-row": program("2x12x8", [(ROWS, "24x8"), (ROWS, "3x8x8")]),
    "heads": program("6x16", [(COLUMNS, "6x2x8"), [1, 0, 2]]),
    "heads-merged": program("2x6x8", [[1, 0, 2], (COLUMNS, "6x16")]),
    "partial-tiles-in-a-whole-dim": program("16x7", ["negf", (ROWS, "2x8x7")]),
    "unit-dim": program("7x7", [(ROWS, "1x7x7"), "negf", (ROWS, "7x7")]),
    "dynamic": program("?x16", [(COLUMNS, "?x2x8"), "negf", (COLUMNS, "?x16")]),
}


@pytest.mark.parametrize("name", PACKED)
def test_layers_stay_packed(name):
    inputs = ["6x16 16x16 16x16"] if name == "dynamic" else ()
    after = assert_equivalent(PACKED[name], FLAG, "--canonicalize", inputs=inputs)
    assert after.count("linalg.unpack") == 1
    assert "unpacked-for-reshape" not in str(run_text(PACKED[name], FLAG, "--remarks").messages)


@llvm.needs_llvm
def test_llvm_agrees_where_the_padding_is_read():
    text = PACKED["partial-tiles-in-a-whole-dim"]
    after = run_text(text, FLAG, "--lower-pack").text
    llvm.assert_same_results(text, after, [(16, 7), (7, 7), (2, 7, 7)], data=["mixed", "infinite"])


def test_padding_that_may_hold_a_nan_is_still_reset():
    after = assert_equivalent(program("16x7", [(ROWS, "2x8x7")]), FLAG)
    assert after.count("linalg.unpack") == 2


REORDERED = """
func.func @main(%x: tensor<4x4xf32>, %u: tensor<16xf32>, %d: tensor<2x2x4xf32>)
    -> tensor<2x2x4xf32> {
  %y = linalg.unpack %x inner_dims_pos = [0] inner_tiles = [4] into %u
      : tensor<4x4xf32> -> tensor<16xf32>
  %z = tensor.expand_shape %y [[0, 1]] output_shape [2, 8] : tensor<16xf32> into tensor<2x8xf32>
  %r = linalg.pack %z outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [4] into %d
      : tensor<2x8xf32> -> tensor<2x2x4xf32>
  return %r : tensor<2x2x4xf32>
}"""


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (program("12x8", [(ROWS, "2x6x8")]), "4 is not known to divide dim 1 of tensor<2x6x8xf32>"),
        (program("2x6x8", ["negf", (ROWS, "12x8")]), "not known to divide"),
        (program("12x8", [(ROWS, "2x6x8"), "negf", (ROWS, "12x8")]), "not known to divide"),
        (program("8x16", [(COLUMNS, "8x4x4")]), "dim 1 is tiled, but is not the last"),
        (program("2x4x8", [(COLUMNS, "2x32")]), "differ from those after it"),
        (program("2x4x8", [(COLUMNS, "2x32"), "negf"]), "differ from those after it"),
        (REORDERED, "reorders the dims"),
    ],
)
def test_a_reshape_in_the_way_is_named(text, reason):
    remarks = diagnostics(run_text(text, FLAG, "--remarks"), "remark")
    [message] = [each.message for each in remarks if each.code == "unpacked-for-reshape"]
    assert reason in message
    assert run_text(text, FLAG).text.count("linalg.unpack") == (text.count("matmul") or 1)
