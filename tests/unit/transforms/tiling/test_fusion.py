"""`--tile` with roles, `fuse=`, `parallel=` and `peel=`."""

import re

import pytest

import padopt
from padopt.passes import UsageError
from tests.support import llvm
from tests.support.equivalence import assert_same
from tests.support.layers import layers

T = "tensor<7x7xf32>"
SQUARE = [[(7, 7)] * 2]


def unary(name, result, source, output="%empty"):
    return f"{result} = linalg.{name} ins({source} : {T}) outs({output} : {T}) -> {T}\n"


def binary(name, result, left, right, output="%empty"):
    operands = f"ins({left}, {right} : {T}, {T}) outs({output} : {T})"
    return f"{result} = linalg.{name} {operands} -> {T}\n"


def matmul(result="%p", left="%x", right="%w"):
    return binary("matmul", result, left, right, "%zeros")


def transpose(result, source):
    operands = f"ins({source} : {T}) outs(%empty : {T})"
    return f"{result} = linalg.transpose {operands} permutation = [1, 0]\n"


def function(body, *returned):
    returned = returned or ["%r"]
    types = ", ".join([T] * len(returned))
    return f"""
    func.func private @effect({T})
    func.func @main(%x: {T}, %w: {T}) -> ({types}) {{
      %zero = arith.constant 0.0 : f32
      %empty = tensor.empty() : {T}
      %zeros = linalg.fill ins(%zero : f32) outs(%empty : {T}) -> {T}
      {body}
      return {", ".join(returned)} : {types}
    }}"""


def tiled(text, *options):
    """The tiled module, and the codes of the remarks."""
    module = padopt.parse(text)
    said = padopt.run(module, *(f"tile{{{each}}}" for each in options))
    return module, [remark.code for remark in said]


def depths(module):
    """For each kind of linalg op and for pads, how many loops stand around each such op."""
    found = {}
    for op in module.walk():
        if op.results and re.fullmatch(r"linalg\.\w+|tensor.pad", op.name):
            depth = sum(outer.name.startswith("scf.for") for outer in op.ancestors())
            found.setdefault(op.name.partition(".")[2], []).append(depth)
    return found


def checked(text, *options, inputs=SQUARE):
    module, codes = tiled(text, *options)
    assert_same(text, padopt.to_text(module), inputs)
    return depths(module), codes


DENSE = function(matmul() + binary("add", "%s", "%p", "%x") + unary("abs", "%r", "%s"))


@pytest.mark.parametrize(
    ("options", "around", "product"),
    [
        (["m=4 n=2 k=3 fuse=true"], 2, 3),
        (["m=4 n=2 fuse=true", "k=3"], 2, 3),
        (["m=4 n=2 k=3 fuse=true parallel=true"], 1, 2),
        (["m=4 n=4 fuse=true", "m=3 n=2 k=3 fuse=true"], 4, 5),
        (["4,2,3 interchange=1,2,0 fuse=true"], 1, 3),
    ],
)
def test_the_fill_and_the_consumers_stand_just_outside_the_reduction(options, around, product):
    found, _ = checked(DENSE, *options)
    assert found == {"fill": [around], "matmul": [product], "add": [around], "abs": [around]}


def test_only_results_that_are_used_elsewhere_leave_the_loops():
    def carried(text):
        module, _ = tiled(text, "m=4 fuse=true")
        assert_same(text, padopt.to_text(module), SQUARE)
        assert depths(module)["matmul"] == [1]
        return len(next(op for op in module.walk() if op.name == "scf.for").results)

    body = matmul() + unary("abs", "%r", "%p", output="%p")
    assert [carried(function(body)), carried(function(body, "%r", "%p"))] == [1, 2]


def test_an_earlier_user_moves_below_the_loops():
    softmax = f"%u = linalg.softmax dimension(1) ins(%p : {T}) outs(%empty : {T}) -> {T}\n"
    text = function(matmul() + softmax + unary("abs", "%r", "%p"), "%r", "%u")
    assert checked(text, "m=4 fuse=true")[0] == {
        "fill": [1],
        "matmul": [1],
        "abs": [1],
        "softmax": [0],
    }


def test_a_producer_stands_in_the_outermost_loop_that_determines_its_tile():
    text = function(unary("abs", "%a", "%x") + unary("negf", "%b", "%w") + matmul("%r", "%a", "%b"))
    found, _ = checked(text, "m=4 n=2 fuse=true")
    assert (found["abs"], found["negf"]) == ([1], [2])


def test_a_diamond_of_producers_is_computed_once():
    body = unary("abs", "%a0", "%x")
    for n in range(12):
        body += unary("negf", f"%b{n}", f"%a{n}") + binary("max", f"%a{n + 1}", f"%a{n}", f"%b{n}")
    found, _ = checked(function(body + matmul("%r", "%a12")), "m=4 fuse=true")
    assert found["abs"] + found["negf"] + found["max"] == [1] * 25


RESHAPED = (
    f"%flat = tensor.collapse_shape %p [[0, 1]] : {T} into tensor<49xf32>\n"
    "%a = linalg.abs ins(%flat : tensor<49xf32>) outs(%flat : tensor<49xf32>) -> tensor<49xf32>\n"
    f"%r = tensor.expand_shape %a [[0, 1]] output_shape [7, 7] : tensor<49xf32> into {T}"
)
IN_REGION = f"%r = scf.execute_region -> {T} {{\n{unary('abs', '%a', '%p')} scf.yield %a : {T}\n}}"
OUTER = "m=4 n=2 fuse=true"


@pytest.mark.parametrize(
    ("body", "options", "left", "code"),
    [
        (
            matmul() + transpose("%t", "%p") + binary("add", "%r", "%p", "%t"),
            OUTER,
            "add",
            "needs-all-tiles",
        ),
        (
            matmul() + matmul("%q", "%p") + binary("add", "%r", "%p", "%q"),
            OUTER,
            None,
            "needs-all-tiles",
        ),
        (matmul() + matmul("%r", "%p"), OUTER, None, "not-elementwise"),
        (matmul() + unary("abs", "%r", "%p"), "k=3 fuse=true", "abs", "reduction-outermost"),
        (matmul() + RESHAPED, OUTER, "abs", "behind-reshape"),
        (matmul() + IN_REGION, OUTER, "abs", "other-block"),
        (
            unary("abs", "%a", "%w") + matmul("%r", "%x", "%a"),
            "m=4 fuse=true",
            "abs",
            "would-recompute",
        ),
        (
            unary("abs", "%a", "%x") + matmul("%p", "%a") + matmul("%r", "%a", "%p"),
            OUTER,
            "abs",
            "has-other-users",
        ),
    ],
)
def test_what_is_not_fused_stays_right_and_is_explained(body, options, left, code):
    found, codes = checked(function(body), options)
    assert code in codes
    assert len(found["matmul"]) == body.count("matmul") and all(found["matmul"])
    assert left is None or found[left] == [0]


def test_a_user_with_effects_is_not_moved():
    call = f"func.call @effect(%p) : ({T}) -> ()\n"
    module, codes = tiled(function(matmul() + call + unary("abs", "%r", "%p")), OUTER)
    assert "has-effects" in codes
    assert depths(module)["abs"] == [0]


def test_what_is_not_fused_is_no_error_under_strict():
    padopt.run(
        padopt.parse(function(matmul() + matmul("%r", "%p"))), f"tile{{{OUTER}}}", strict=True
    )


CONVOLUTION = """
func.func @main(%x: tensor<9x9xf32>, %w: tensor<TAPSxf32>) -> tensor<9x9xf32> {
  %one = arith.constant 1.0 : f32
  %empty = tensor.empty() : tensor<9x9xf32>
  %padded = tensor.pad %x low[1, 1] high[1, 1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %one : f32
  } : tensor<9x9xf32> to tensor<11x11xf32>
  %ones = linalg.fill ins(%one : f32) outs(%empty : tensor<9x9xf32>) -> tensor<9x9xf32>
  %sums = linalg.conv_2d ins(%padded, %w : tensor<11x11xf32>, tensor<TAPSxf32>)
      outs(%ones : tensor<9x9xf32>) -> tensor<9x9xf32>
  %r = linalg.add ins(%sums, %x : tensor<9x9xf32>, tensor<9x9xf32>)
      outs(%empty : tensor<9x9xf32>) -> tensor<9x9xf32>
  return %r : tensor<9x9xf32>
}
"""


def test_a_convolution_pads_its_own_tiles():
    text = CONVOLUTION.replace("TAPS", "3x3")
    found, _ = checked(text, "m=4 batch=2 fuse=true", inputs=[[(9, 9), (3, 3)]])
    assert found == {"pad": [2], "fill": [2], "conv_2d": [2], "add": [2]}


def test_the_fill_and_the_consumer_still_run_if_the_window_is_empty():
    inputs = [[(9, 9), (3, 3)], [(9, 9), (3, 0)]]
    found, codes = checked(CONVOLUTION.replace("TAPS", "?x?"), "m=4 fuse=true", inputs=inputs)
    assert (found["fill"], found["conv_2d"], found["add"]) == ([0], [1], [0])
    assert "may-be-empty" in codes


def test_a_pad_is_tiled_if_it_is_named_or_no_structured_op_fits():
    text = CONVOLUTION.replace("TAPS", "3x3")
    assert depths(tiled(text, "4,4")[0])["pad"] == [0]
    assert depths(tiled(text, "4,4 op=tensor.pad,linalg.a*")[0]) == {
        "pad": [2],
        "fill": [0],
        "conv_2d": [0],
        "add": [2],
    }
    assert depths(tiled(text, "1,1 op=linalg.fill,linalg.add", "0,0,0,0")[0])["pad"] == [0]
    alone = re.sub(r"%ones = .*return %r", "return %x", text, flags=re.S)
    assert depths(tiled(alone, "4,4")[0]) == {"pad": [2]}


def test_reductions_are_never_parallel():
    module, codes = tiled(DENSE, "k=3 parallel=true")
    assert "not-parallel" in codes
    assert "scf.forall" not in padopt.to_text(module)


@pytest.mark.parametrize("options", ["", "parallel=true"])
def test_peeled_tiles_have_static_sizes(options):
    module, _ = tiled(DENSE, f"m=4 n=2 k=3 fuse=true peel=true {options}")
    after = padopt.to_text(module)
    assert "affine.min" not in after and "?" not in after
    assert len(depths(module)["matmul"]) == 8
    assert_same(DENSE, after, SQUARE)


@pytest.mark.parametrize("options", ["", "parallel=true"])
def test_whole_tiles_are_static_even_if_the_op_is_not(options):
    text = DENSE.replace("7x7", "?x?").replace(
        "tensor.empty() :", "tensor.cast %x : tensor<?x?xf32> to"
    )
    after = padopt.to_text(tiled(text, f"m=4 n=2 k=3 peel=true {options}")[0])
    assert "tensor<4x3xf32>, tensor<3x2xf32>" in re.search("linalg.matmul.*", after)[0]
    assert_same(text, after, [[(size, size)] * 2 for size in (0, 1, 7, 12)])


@pytest.mark.parametrize("options", ["m=4 2,2,2", "m=4 interchange=1,0", "fuse=true"])
def test_options_that_do_not_go_together(options):
    with pytest.raises(UsageError):
        tiled(DENSE, options)


SCHEDULES = [
    "m=2 n=3 k=2 fuse=true",
    "m=4 n=2 k=3 fuse=true parallel=true",
    "2,3 fuse=true",
    "m=2 n=3 fuse=true peel=true",
    "2,3,2 interchange=1,2,0 fuse=true",
    "m=2 n=4 fuse=true parallel=true peel=true",
]


@llvm.needs_llvm
@pytest.mark.parametrize("seed", range(12))
def test_generated_layers_compute_the_same(seed):
    program = layers(seed)
    module, codes = tiled(program.text, SCHEDULES[seed % len(SCHEDULES)])
    assert "fused" in codes
    llvm.assert_same_results(program.text, padopt.to_text(module), *program.inputs)
