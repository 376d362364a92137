"""--fuse-pad through expands and collapses."""

import pytest

from tests.support import llvm
from tests.support.equivalence import assert_equivalent
from tests.support.scripts import diagnostics, run_text
from tests.unit.transforms.buffers.test_pad_buffers import buffers_and_copies


def program(shape, steps, low, high, padded, extra="", value="%v"):
    """A pad of `%t0`, a square, after steps such as `("collapse_shape", "[[0, 1]]", "6")`."""
    dims = shape.split("x")
    lines = [f"%d{n} = tensor.dim %x, %c{n} : !in" for n in range(len(dims))]
    dynamic = ", ".join(f"%d{n}" for n, size in enumerate(dims) if size == "?")
    lines += [
        f"%e = tensor.empty({dynamic}) : !in",
        "%t0 = linalg.square ins(%x : !in) outs(%e : !in) -> !in",
    ]
    type_ = "!in"
    for n, (name, groups, result) in enumerate(steps):
        lines.append(
            f"%t{n + 1} = tensor.{name} %t{n} {groups} : {type_} into tensor<{result}xf32>"
        )
        type_ = f"tensor<{result}xf32>"
    indices = ", ".join(f"%i{n}: index" for n in range(len(padded.split("x"))))
    body = "\n".join(lines)
    return f"""
    !in = tensor<{shape}xf32>
    func.func @main(%x: !in, %v: f32, %n: index) -> (tensor<{padded}xf32>, index) {{
      {" ".join(f"%c{n} = arith.constant {n} : index" for n in range(4))}
      {body}
      %rows = tensor.dim %t{len(steps)}, %c0 : {type_}
      {extra}
      %p = tensor.pad %t{len(steps)} low[{low}] high[{high}] {{
      ^bb0({indices}):
        %at = arith.index_cast %i0 : index to i32
        %position = arith.sitofp %at : i32 to f32
        tensor.yield {value} : f32
      }} : {type_} to tensor<{padded}xf32>
      return %p, %rows : tensor<{padded}xf32>, index
    }}"""


def expand(groups, sizes, result=None):
    return "expand_shape", f"{groups} output_shape [{sizes}]", result or sizes.replace(", ", "x")


def collapse(groups, result):
    return "collapse_shape", groups, result


SPLIT, MERGE = expand("[[0, 1], [2]]", "2, 3, 4"), collapse("[[0, 1], [2]]", "6x4")
MERGE_DYNAMIC = collapse("[[0, 1], [2]]", "?x4")
FUSED = {
    "expand": (program("6x4", [SPLIT], "0, 0, 1", "0, 0, 2", "2x3x7"), (6, 4)),
    "collapse": (program("2x3x4", [MERGE], "0, 1", "0, 2", "6x7"), (2, 3, 4)),
    "padded-outside": (
        program("4x6", [expand("[[0], [1, 2]]", "4, 2, 3")], "1, 0, 0", "%n, 0, 0", "?x2x3"),
        (4, 6),
    ),
    "new-unit-dim": (
        program("4x4", [expand("[[0, 1], [2]]", "1, 4, 4")], "0, 1, 1", "0, 2, 0", "1x7x5"),
        (4, 4),
    ),
    "dynamic-collapse": (program("?x3x4", [MERGE_DYNAMIC], "0, %n", "0, 1", "?x?"), (2, 3, 4)),
    "dynamic-expand": (
        program(
            "?x4", [expand("[[0, 1], [2]]", "%d0, 1, 4", "?x1x4")], "1, 0, 1", "1, 0, 0", "?x1x5"
        ),
        (3, 4),
    ),
    "type-forgets-a-size": (program("2x3x4", [MERGE], "%c0, 1", "%c0, 2", "?x7"), (2, 3, 4)),
    "type-states-a-size": (program("?x3x4", [MERGE_DYNAMIC], "0, 1", "0, 2", "6x7"), (2, 3, 4)),
    "two-reshapes": (program("3x2x4", [MERGE, SPLIT], "0, 0, 1", "0, 0, 2", "2x3x7"), (3, 2, 4)),
    "by-position": (
        program("6x4", [SPLIT], "0, 0, 1", "0, 0, 2", "2x3x7", value="%position"),
        (6, 4),
    ),
}


@pytest.mark.parametrize("name", FUSED)
def test_a_pad_is_fused_through_reshapes_that_leave_its_dims_whole(name):
    text, shape = FUSED[name]
    inputs = [f"{'x'.join(map(str, shape))} 5 2"]
    assert "tensor.pad" not in assert_equivalent(text, "--fuse-pad", inputs=inputs)


@llvm.needs_llvm
@pytest.mark.parametrize("name", ["padded-outside", "dynamic-collapse", "two-reshapes"])
def test_llvm_copies_nothing(name):
    text, shape = FUSED[name]
    after = run_text(text, "--fuse-pad", "--canonicalize", "--cse").text
    assert buffers_and_copies(after) == (1, 0)
    llvm.assert_same_results(text, after, [shape, 5.0, 2], data=["mixed"])


def with_extra(extra):
    return program("3x2x4", [MERGE, SPLIT], "0, 0, 1", "0, 0, 2", "2x3x7", extra)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (program("6x4", [SPLIT], "0, 1, 0", "0, 0, 0", "2x4x4"), "splits or merges"),
        (program("2x3x4", [MERGE], "0, 0", "%n, 0", "?x4"), "splits or merges"),
        (program("4", [expand("[[0, 1]]", "1, 4")], "1, 0", "0, 0", "2x4"), "splits or merges"),
        (program("1", [expand("[[0, 1]]", "1, 1")], "1, 1", "0, 0", "2x2"), "splits or merges"),
        (program("?x?x4", [MERGE_DYNAMIC], "0, 1", "0, 1", "?x6"), "several dynamic dims"),
        (with_extra("%any = tensor.dim %t1, %n : tensor<6x4xf32>"), "constant dim"),
        (with_extra("%one = tensor.extract %t1[%c0, %c0] : tensor<6x4xf32>"), "other uses"),
        (with_extra("%one = tensor.extract %t0[%c0, %c0, %c0] : !in"), "reshape alone"),
        (with_extra("").replace("3x2x4xf32>", '3x2x4xf32, "tiled">'), "encoding"),
    ],
)
def test_other_reshapes_are_declined_with_the_reason(text, reason):
    outcome = run_text(text, "--fuse-pad", "--remarks")
    [remark] = diagnostics(outcome, "remark")
    assert remark.code == "no-producer"
    assert reason in remark.message
    assert outcome.text == run_text(text).text
