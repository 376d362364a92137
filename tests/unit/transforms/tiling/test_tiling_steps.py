"""The steps that flags and scripts share: each kind of loop and op, producer tiles, and peeling."""

import pytest

import padopt
from padopt.dialects.scf import ForOp
from padopt.dialects.tensor import ExtractSliceOp
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms import tiling
from padopt.transforms.tiling import peeling, producers
from tests.support.equivalence import assert_same


def function(source, result, body):
    """`body` makes %r from %x and %y."""
    source, result = f"tensor<{source}xf32>", f"tensor<{result}xf32>"
    body = body.replace("SOURCE", source).replace("RESULT", result)
    return (
        f"func.func @main(%x: {source}, %y: {result}, %v: f32) -> {result} {{\n"
        f"  %r = {body}\n  return %r : {result}\n}}"
    )


INTO = " ins(%x : SOURCE) outs(%y : RESULT) -> RESULT"
TILES = " outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [4, 3] into %y"
BODIES = {
    "linalg.exp": ("linalg.exp" + INTO, (7, 10), (7, 10)),
    "linalg.softmax": ("linalg.softmax dimension(2)" + INTO, (7, 5, 3), (7, 5, 3)),
    "tensor.pad": (
        "tensor.pad %x low[4, 0] high[1, 5] {\n^bb0(%i: index, %j: index):\n"
        "tensor.yield %v : f32\n} : SOURCE to RESULT",
        (3, 4),
        (8, 9),
    ),
    "linalg.pack": (
        f"linalg.pack %x padding_value(%v : f32){TILES} : SOURCE -> RESULT",
        (18, 13),
        (5, 5, 4, 3),
    ),
    "linalg.unpack": (f"linalg.unpack %x{TILES} : SOURCE -> RESULT", (5, 5, 4, 3), (18, 13)),
    "linalg.generic": (
        "linalg.generic {indexing_maps = [affine_map<(i, j) -> (i * 2, j)>,"
        ' affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}'
        " ins(%x : SOURCE) outs(%y : RESULT) {\n^bb0(%a: f32, %b: f32):\n"
        "linalg.yield %a : f32\n} -> RESULT",
        (13, 4),
        (7, 4),
    ),
}


def program(name, dynamic):
    body, *shapes = BODIES[name]
    types = ["x".join(map(str, ["?", "?", *s[2:]] if dynamic else s)) for s in shapes]
    return function(*types, body), [[*shapes, 2.5]]


def first(module, name):
    return next(op for op in module.walk() if op.name == name)


def tile(module, name, rewriter, *sizes, **options):
    plan = tiling.plan(first(module, name), tiling.Options(sizes, **options), rewriter.analyses)
    return plan if isinstance(plan, Declined) else tiling.apply(plan, rewriter)


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    ("loops", "sizes"), [("for", (2, 3)), ("forall", (4, 3)), ("threads", (6, 11))]
)
@pytest.mark.parametrize("name", BODIES)
def test_each_op_in_each_kind_of_loop(name, loops, sizes, dynamic):
    text, inputs = program(name, dynamic)
    module = padopt.parse(text)
    tiled = tile(module, name, Rewriter(), *sizes, loops=loops)
    assert [loop.name for loop in tiled.loops] == (
        ["scf.for"] * 2 if loops == "for" else ["scf.forall"]
    )
    assert tiled.loops[-1].contains(tiled.op)
    assert_same(text, padopt.to_text(module), inputs)


def test_a_softmax_keeps_its_rows_whole():
    module = padopt.parse(program("linalg.softmax", False)[0])
    assert tile(module, "linalg.softmax", Rewriter(), 0, 0, 2).code == "cuts-softmax"
    assert (
        tile(module, "linalg.softmax", Rewriter(), 0, 0, 3, loops="forall").code == "not-parallel"
    )


def sliced(name, dynamic, sizes="2, 3", strides="1, 1", rest=None):
    """The program, returning a slice of %r that cuts its first two dims."""
    text, inputs = program(name, dynamic)
    whole = text[text.rindex(": ") + 2 : -2]
    rest = BODIES[name][2][2:] if rest is None else rest
    kept = [size for size in [*sizes.split(", "), *map(str, rest)] if size != "1"]
    part = f"tensor<{'x'.join(kept)}xf32>"
    sizes += "".join(f", {size}" for size in rest)
    box = f"[1, 1{', 0' * len(rest)}] [{sizes}] [{strides}{', 1' * len(rest)}]"
    end = f"%s = tensor.extract_slice %r{box} : {whole} to {part}\nreturn %s : {part}\n}}"
    return text[: text.index("return")].replace(f") -> {whole} {{", f") -> {part} {{") + end, inputs


def plan_slice(module, rewriter):
    (slice_,) = [op for op in module.walk() if isinstance(op, ExtractSliceOp)]
    return producers.plan(slice_, rewriter.analyses)


@pytest.mark.parametrize(("dynamic", "sizes"), [(False, "1, 3"), (True, "4, 2")])
@pytest.mark.parametrize("name", BODIES)
def test_a_slice_becomes_the_producer_on_a_tile(name, dynamic, sizes):
    text, inputs = sliced(name, dynamic, sizes)
    module, rewriter = padopt.parse(text), Rewriter()
    whole = first(module, name)
    producers.apply(plan_slice(module, rewriter), rewriter)
    assert all(user.name == "tensor.dim" for user in whole.result.users)
    assert_same(text, padopt.to_text(module), inputs)


@pytest.mark.parametrize(
    ("name", "options", "code"),
    [
        ("linalg.exp", {"strides": "2, 1"}, "strided-slice"),
        ("linalg.softmax", {"rest": (2,)}, "needs-whole-dim"),
        ("linalg.pack", {"rest": (2, 3)}, "needs-whole-dim"),
    ],
)
def test_slices_that_no_tile_gives(name, options, code):
    module = padopt.parse(sliced(name, False, **options)[0])
    assert plan_slice(module, Rewriter()).code == code


def test_a_window_is_not_fused_into_a_slice_that_may_be_empty():
    text = sliced("linalg.generic", False)[0].replace("[2, 3]", "[%n, 3]").replace("2x3", "?x3")
    module = padopt.parse(text.replace("%v: f32", "%n: index"))
    assert plan_slice(module, Rewriter()).code == "may-be-empty"


LOOP = """
func.func @main(%lower: index, %upper: index, %step: index) -> index {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %lower to %upper step STEP iter_args(%sum = %c0) -> index {
    %size = affine.min affine_map<(i)[n, s] -> (n - i, s)>(%i)[%upper, STEP]
    %scaled = arith.muli %sum, %c4 : index
    %next = arith.addi %scaled, %size : index
    scf.yield %next : index
  }
  return %r : index
}
"""


@pytest.mark.parametrize("front", [False, True])
@pytest.mark.parametrize("step", ["%c4", "%step"])
def test_peeling_keeps_each_iteration_even_of_a_reversed_range(step, front):
    text = LOOP.replace("STEP", step)
    module, rewriter = padopt.parse(text), Rewriter()
    loop = first(module, "scf.for")
    peeled = peeling.apply(peeling.plan(loop, rewriter.analyses, front), rewriter)
    assert sum(isinstance(op, ForOp) for op in module.walk()) == 2
    assert front or not any(op.name == "affine.min" for each in peeled for op in each.walk())
    ranges = [(0, 10), (1, 9), (3, 4), (2, 2), (5, 2), (9, -2), (-7, 3)]
    assert_same(text, padopt.to_text(module), [[*range_, 3] for range_ in ranges])


@pytest.mark.parametrize(
    ("header", "code"),
    [
        ("%i = %c0 to %c4 step %c4", "nothing-to-peel"),
        ("unsigned %i = %lower to %upper step %c4", "unsupported-loop"),
    ],
)
def test_loops_that_are_not_peeled(header, code):
    text = LOOP.replace("%i = %lower to %upper step STEP", header).replace("STEP", "%c4")
    assert peeling.plan(first(padopt.parse(text), "scf.for"), Rewriter().analyses).code == code


def test_a_slice_of_an_argument_has_no_producer():
    text = sliced("linalg.exp", False)[0].replace("extract_slice %r", "extract_slice %x")
    assert plan_slice(padopt.parse(text), Rewriter()).code == "not-tileable"
