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


def repacked(packed, before, source, reshape, result, after, repacked):
    """An unpack, a reshape and a pack. `before` and `after` are layouts; the rest are shapes."""
    packed, source, result, repacked = map(type_of, (packed, source, result, repacked))
    return f"""func.func @main(%x: {packed}, %u: {source}, %d: {repacked}, %v: f32) -> {repacked} {{
      %y = linalg.unpack %x {before} into %u : {packed} -> {source}
      %z = tensor.{reshape} : {source} into {result}
      %r = linalg.pack %z padding_value(%v : f32) {after} into %d : {result} -> {repacked}
      return %r : {repacked}
    }}"""


def tiled(*dims):
    return f"inner_dims_pos = {list(dims)} inner_tiles = {[4] * len(dims)}"


def split(sizes, after, packed):
    expand = f"expand_shape %y [[0, 1]] output_shape {sizes}"
    return repacked("4x4", tiled(0), "16", expand, "x".join(map(str, sizes)), after, packed)


SPLIT = split([2, 8], tiled(1), "2x2x4")
REORDERED = split([2, 8], f"outer_dims_perm = [1, 0] {tiled(1)}", "2x2x4")
FROM_A_SCALAR = repacked(
    "1x4", tiled(0), "1", "expand_shape %s [] output_shape [1]", "1", tiled(0), "1x4"
).replace(
    "%z = tensor.expand_shape %s [] output_shape [1] : tensor<1xf32>",
    "%s = tensor.collapse_shape %y [] : tensor<1xf32> into tensor<f32>\n"
    "%z = tensor.expand_shape %s [] output_shape [1] : tensor<f32>",
)


def test_a_merge_of_dynamic_dims_has_no_partial_tile_if_its_last_dim_has_none():
    merge = "collapse_shape %y [[0, 1, 2]]"
    text = repacked("?x?x2x4", tiled(2), "?x?x8", merge, "?", tiled(0), "?x4")
    assert "pack " not in assert_equivalent(text, FLAG, inputs=["2x3x2x4 2x3x8 12x4 1"])


def test_a_merged_dim_needs_no_padding_even_if_another_operand_may():
    text = """
    !a = tensor<4x?xf32>
    !b = tensor<?x4xf32>
    !c = tensor<4x4xf32>
    func.func @main(%x: tensor<1x?x2x4x4xf32>, %u: tensor<?x8x4xf32>, %a: !a, %c: !c) -> !c {
      %y = linalg.unpack %x outer_dims_perm = [2, 0, 1] inner_dims_pos = [2, 1] inner_tiles = [4, 4]
          into %u : tensor<1x?x2x4x4xf32> -> tensor<?x8x4xf32>
      %b = tensor.collapse_shape %y [[0, 1], [2]] : tensor<?x8x4xf32> into !b
      %r = linalg.matmul ins(%a, %b : !a, !b) outs(%c : !c) -> !c
      return %r : !c
    }"""
    after = assert_equivalent(text, FLAG, inputs=["1x2x2x4x4 2x8x4 4x16 4x4"])
    assert after.count("linalg.unpack") == 1


def test_a_reshape_outside_the_chosen_lines_stays():
    text = SPLIT.replace(
        "%z = tensor.expand_shape %y",
        "%e = tensor.expand_shape %y [[0, 1]] output_shape [4, 4]"
        " : tensor<16xf32> into tensor<4x4xf32>\n"
        "%f = tensor.collapse_shape %e [[0, 1]] : tensor<4x4xf32> into tensor<16xf32>\n"
        "%z = tensor.expand_shape %f",
    )
    assert "pack " not in assert_equivalent(text, FLAG)
    assert run_text(text, FLAG, "--lines=4:6").text == run_text(text).text


@pytest.mark.parametrize("columns", [8, 6])
def test_a_pack_that_would_meet_no_unpack_stays_and_nothing_is_said(columns):
    text = program(f"2x{columns}x8", ["negf", (ROWS, f"{2 * columns}x8")])
    outcome = run_text(text, f"{FLAG} op=linalg.matmul", "--remarks", "--keep-names")
    assert "linalg.pack %t2 " in outcome.text
    assert [each.code for each in diagnostics(outcome, "remark")] == ["packed"]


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
        (split([16, 1], tiled(1), "16x1x4"), "not known to divide dim 1"),
        (FROM_A_SCALAR, "has no dims"),
        (SPLIT.replace("<16xf32>", '<16xf32, "sparse">'), "has an encoding"),
        (program("16x8", [(ROWS, "2x8x8"), (ROWS, "16x8")] * 3), "4 more reshapes"),
    ],
)
def test_a_reshape_in_the_way_is_named(text, reason):
    remarks = diagnostics(run_text(text, FLAG, "--remarks"), "remark")
    [message] = [each.message for each in remarks if each.code == "unpacked-for-reshape"]
    assert reason in message
    assert run_text(text, FLAG).text.count("linalg.unpack") == (text.count("matmul") or 1)
