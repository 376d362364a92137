"""The script ops that tile and pad: their handles, their options and their failures."""

import pytest

import padopt
from tests.support.equivalence import assert_equivalent

PROGRAM = """
func.func @main(%a: tensor<5x?xf32>, %b: tensor<?x7xf32>, %c: tensor<5x7xf32>) -> tensor<5x7xf32> {
  %two = arith.constant 2 : index
  %r = linalg.matmul ins(%a, %b : tensor<5x?xf32>, tensor<?x7xf32>)
                     outs(%c : tensor<5x7xf32>) -> tensor<5x7xf32>
  return %r : tensor<5x7xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !h {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!h) -> !h
    %two = transform.structured.match ops{["arith.constant"]} in %root : (!h) -> !h
    %zero = transform.param.constant 0 : i64 -> !p
    %four = transform.param.constant 4 : i64 -> !p
    STEPS
    transform.yield
  }
}
"""


def script(*steps):
    aliases = "!h = !transform.any_op\n!p = !transform.param<i64>"
    return aliases + PROGRAM.replace("STEPS", "\n".join(steps))


def tile(words, types="!h", target="%op"):
    return f"%t:2 = transform.structured.tile_using_for {target} {words} : ({types}) -> (!h, !h)"


def pad(words, types="!h", target="%op"):
    return f"%p:3 = transform.structured.pad {target} {words} : ({types}) -> (!h, !h, !h)"


def pad_domain(words, target="%op"):
    return (
        f"%p:2 = transform.structured.pad_tiling_interface {target} to {words} : (!h) -> (!h, !h)"
    )


def run(*steps):
    module = padopt.parse(script(*steps))
    said = padopt.run(module, "transform-interpreter")
    return padopt.to_text(module), said


TILE_DEPTH = tile("tile_sizes [0, 0, 3]")


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([tile("tile_sizes [%four]", "!h, !p")], "step %c4"),
        ([tile("tile_sizes [0, %two] interchange = [1, 0]", "!h, !h")], "to %c7 step %c2"),
        ([pad("pad_to_multiple_of [%four] {padding_dimensions = [1]}", "!h, !p")], "<5x8xf32>"),
        ([TILE_DEPTH, pad("{padding_dimensions = [2]}", target="%t#0")], "<5x3xf32>"),
        (
            [
                TILE_DEPTH,
                pad(
                    "pad_to_multiple_of [2] use_prescribed_tensor_shapes"
                    " {padding_dimensions = [2]}",
                    target="%t#0",
                ),
            ],
            "ceildiv 2",
        ),
        (
            [pad('pad_to_multiple_of [2] {padding_dimensions = [0], padding_values = ["1.5"]}')],
            "1.500000e+00 : f32",
        ),
        ([TILE_DEPTH, pad_domain("padding_sizes [8, 0, 4]", "%t#0")], "<8x4xf32>"),
        ([pad_domain("padding_sizes [2, 0, 4] pad_to_multiple_of")], "<6x?xf32>"),
    ],
)
def test_a_script_keeps_the_results(steps, expected):
    inputs = [[(5, depth), (depth, 7), (5, 7)] for depth in (0, 4, 7)]
    flags = "--transform-interpreter", "--erase-schedule"
    assert expected in assert_equivalent(script(*steps), *flags, inputs=inputs)


def test_a_scalable_size_is_scaled():
    assert "step %c4_vscale" in run(tile("tile_sizes [[4]]"))[0]


def test_the_handles_hold_the_new_ops():
    marks = [f'transform.annotate %p#{n} "mark{n}" : !h' for n in range(3)]
    text, _ = run(pad("pad_to_multiple_of [2] {padding_dimensions = [0]}"), *marks)
    marked = [
        (op.name, key) for op in padopt.parse(text).walk() for key in op.attributes if "mark" in key
    ]
    assert marked == [
        ("tensor.pad", "mark1"),
        ("tensor.pad", "mark1"),
        ("linalg.matmul", "mark0"),
        ("bufferization.materialize_in_destination", "mark2"),
    ]


@pytest.mark.parametrize(
    ("step", "code"),
    [
        (pad_domain("padding_sizes [0, 0, 8]"), "unproven-padding-size"),
        (pad("{transpose_paddings = [[1, 0]]}"), "ignored-attribute"),
        (
            pad_domain(
                "padding_sizes [0, 0, 4] pad_to_multiple_of {padding_values = [#ub.poison]}"
            ),
            "harmful-padding-value",
        ),
    ],
)
def test_warnings(step, code):
    assert [said.code for said in run(step)[1] if said.severity == "warning"] == [code]


@pytest.mark.parametrize(
    ("step", "code", "message"),
    [
        (tile("tile_sizes [2, 0, 0, 0]"), "wrong-count", "expected at most 3 found 4"),
        (tile("tile_sizes [2] interchange = [0, 0]"), "bad-interchange", "[0, 0]"),
        (tile("tile_sizes [-2]"), "bad-tile-size", "is negative"),
        (tile("tile_sizes [%zero]", "!h, !p"), "bad-tile-size", "is 0"),
        (tile("tile_sizes [2]", target="%two"), "wrong-op-kind", "arith.constant"),
        (pad("", target="%two"), "wrong-op-kind", "expected LinalgOp target"),
        (pad("{padding_dimensions = [2]}"), "no-static-bound", "failed to pad op"),
        (pad("{padding_dimensions = [3]}"), "wrong-count", "no dim 3"),
        (pad("pad_to_multiple_of [0] {padding_dimensions = [0]}"), "bad-size", "at least 1"),
        (pad("{padding_values = [0 : i32]}"), "value-does-not-fit", "of type 'f32', got 0 : i32"),
        (pad('{padding_values = ["{x}"]}'), "value-does-not-fit", "parses to 'f32', got \"{x}\""),
        (pad_domain("padding_sizes [4]"), "size-too-small", "at least size 5"),
    ],
)
def test_failures(step, code, message):
    with pytest.raises(padopt.InputError) as raised:
        run(step)
    (said,) = [each for each in raised.value.diagnostics if each.severity == "error"]
    assert said.code == code
    assert message in said.message
