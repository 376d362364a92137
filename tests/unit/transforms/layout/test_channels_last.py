"""--channels-last."""

import re

import pytest

from padopt.ir import op_class
from padopt.transforms.layout.channels_last.windowed import _GENERIC_FORMS, _NAMED_FORMS
from tests.support import llvm
from tests.support.equivalence import assert_equivalent
from tests.support.scripts import diagnostics, run_text

FLAG = "--channels-last"
Y = "tensor<2x4x3x5xf32>"
INPUTS = [[(2, 2, 4, 6), (4, 2, 2, 2)]]
EACH = "(n, c, h, w)"


def codes(text):
    return [each.code for each in diagnostics(run_text(text, FLAG, "--remarks"), "remark")]


def after_a_convolution(ops, result=Y, arguments=""):
    """A function in which `ops` compute %r from %y, a convolution's result, and %e, an empty."""
    return f"""
    func.func @main(%x: tensor<2x2x4x6xf32>, %w: tensor<4x2x2x2xf32>{arguments}) -> {result} {{
      %zero = arith.constant 0.0 : f32
      %e = tensor.empty() : {Y}
      %f = linalg.fill ins(%zero : f32) outs(%e : {Y}) -> {Y}
      %y = linalg.conv_2d_nchw_fchw ins(%x, %w : tensor<2x2x4x6xf32>, tensor<4x2x2x2xf32>)
        outs(%f : {Y}) -> {Y}
      {ops}
      return %r : {result}
    }}"""


def generic(body, reads=EACH, writes=EACH, kinds="pppp", out="%e", type_=Y):
    """A linalg.generic on %y, whose body computes %v from %a and the output's element %b."""
    maps = ", ".join(f"affine_map<{EACH} -> {each}>" for each in (reads, writes))
    iterators = ", ".join('"parallel"' if kind == "p" else '"reduction"' for kind in kinds)
    return f"""%r = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}}
        ins(%y : {Y}) outs({out} : {type_}) {{
      ^bb0(%a: f32, %b: f32):
        {body}
        linalg.yield %v : f32
      }} -> {type_}"""


def follows(text):
    """Whether the ops after the convolution take its new layout. They must compute the same."""
    after = assert_equivalent(text, FLAG, inputs=INPUTS)
    result = re.search(r"(%\w+) = linalg.conv_2d_nhwc_hwcf", after)[1]
    return f"linalg.transpose ins({result} :" not in after


def named_op(name):
    """The op on arguments whose channel dims all differ, with a stride and a dilation."""
    _, *words = op_class(f"linalg.{name}").row.split()
    sizes = dict(zip("ngcfdhwDHW", (2, 3, 4, 5, 1, 2, 3, 2, 1, 3), strict=True))
    windows = [letter for letter in "DHW" if letter in words[1]]
    image = sizes | {w.lower(): 2 * sizes[w.lower()] + 3 * sizes[w] for w in windows}
    element = "i32" if name.endswith("_q") else "f32"
    types = [
        element
        if word == "-"
        else f"tensor<{''.join(f'{(sizes if n else image)[c]}x' for c in word)}{element}>"
        for n, word in enumerate(words)
    ]
    names = [f"%a{n}" for n in range(len(types))]
    steps = f"tensor<{len(windows)}xi64>"
    return f"""
    func.func @main({", ".join(map(": ".join, zip(names, types, strict=True)))}) -> {types[-1]} {{
      %r = linalg.{name} {{strides = dense<2> : {steps}, dilations = dense<3> : {steps}}}
        ins({", ".join(names[:-1])} : {", ".join(types[:-1])})
        outs({names[-1]} : {types[-1]}) -> {types[-1]}
      return %r : {types[-1]}
    }}"""


@pytest.mark.parametrize("name", [*_NAMED_FORMS, *_GENERIC_FORMS])
def test_each_named_op_computes_the_same(name):
    after = assert_equivalent(named_op(name), FLAG)
    assert f"linalg.{_NAMED_FORMS.get(name, 'generic')} " in after
    assert f"linalg.{name} " not in after


POSITION = """%i = arith.muli %{}, %{} : index
    %j = arith.addi %i, %{} : index
    %k = arith.index_cast %j : index to i32
    %v = arith.sitofp %k : i32 to f32"""
SIZE = "tensor<2x2x2x3x5xf32>"
FOLLOWERS = {
    "index": (
        generic(
            "%c = linalg.index 1 : index\n%h = linalg.index 2 : index\n"
            + POSITION.format("c", "c", "h").replace("%v", "%u")
            + "\n%v = arith.addf %u, %a : f32"
        ),
        Y,
    ),
    "constant subscript": (generic("%v = arith.negf %a : f32", reads="(1, c, h, w)"), Y),
    "look-up": (
        f"""%one = arith.constant 1 : index
        %two = arith.constant 2 : index
        %four = arith.constant 4 : index
        %r = tensor.extract %y[%one, %one, %two, %four] : {Y}""",
        "f32",
    ),
    "used output": (generic("%v = arith.subf %b, %a : f32", out="%y"), Y),
    "pad by position": (
        f"""%r = tensor.pad %y low[0, 1, 0, 2] high[0, 0, 1, 0] {{
        ^bb0(%n: index, %c: index, %h: index, %l: index):
          {POSITION.format("h", "l", "c")}
          tensor.yield %v : f32
        }} : {Y} to tensor<2x5x4x7xf32>""",
        "tensor<2x5x4x7xf32>",
    ),
    "concat": (
        f"%r = tensor.concat dim(1) %y, %f : ({Y}, {Y}) -> tensor<2x8x3x5xf32>",
        "tensor<2x8x3x5xf32>",
    ),
    "slices": (
        f"""%s = tensor.extract_slice %y[0, 1, 0, 1] [2, 2, 3, 2] [1, 2, 1, 3]
          : {Y} to tensor<2x2x3x2xf32>
        %r = tensor.insert_slice %s into %f[0, 2, 0, 0] [2, 2, 3, 2] [1, 1, 1, 2]
          : tensor<2x2x3x2xf32> into {Y}""",
        Y,
    ),
    "groups": (
        f"""%r = tensor.expand_shape %y [[0], [1, 2], [3], [4]] output_shape [2, 2, 2, 3, 5]
          : {Y} into {SIZE}""",
        SIZE,
    ),
    "pixels": (
        f"%r = tensor.collapse_shape %y [[0], [1], [2, 3]] : {Y} into tensor<2x4x15xf32>",
        "tensor<2x4x15xf32>",
    ),
    "cast": (f"%r = tensor.cast %y : {Y} to tensor<?x4x?x5xf32>", "tensor<?x4x?x5xf32>"),
    "broadcast": (
        f"""%big = tensor.empty() : tensor<2x4x7x3x5xf32>
        %r = linalg.broadcast ins(%y : {Y}) outs(%big : tensor<2x4x7x3x5xf32>) dimensions = [2]""",
        "tensor<2x4x7x3x5xf32>",
    ),
    "mean": (
        f"""%s = tensor.splat %zero : tensor<2x4xf32>
        %r = linalg.reduce {{ arith.addf }} ins(%y : {Y}) outs(%s : tensor<2x4xf32>)
          dimensions = [2, 3]""",
        "tensor<2x4xf32>",
    ),
    "reduction whose order matters": (
        "%s = tensor.splat %zero : tensor<2xf32>\n"
        + generic("%v = arith.subf %a, %b : f32", EACH, "(n)", "prrr", "%s", "tensor<2xf32>"),
        "tensor<2xf32>",
    ),
}


@pytest.mark.parametrize("name", FOLLOWERS)
def test_an_op_follows_the_layout(name):
    assert follows(after_a_convolution(*FOLLOWERS[name]))


@llvm.needs_llvm
@pytest.mark.parametrize("name", ["index", "pad by position", "reduction whose order matters"])
def test_llvm_agrees(name):
    text = after_a_convolution(*FOLLOWERS[name])
    after = run_text(text, FLAG).text
    assert "nhwc" in after
    llvm.assert_same_results(text, after, *INPUTS, data=["mixed"])


BARRIERS = {
    "channels merge with pixels": (
        f"%r = tensor.collapse_shape %y [[0], [1, 2, 3]] : {Y} into tensor<2x60xf32>",
        "tensor<2x60xf32>",
    ),
    "slice drops a dim": (
        f"%r = tensor.extract_slice %y[0, 1, 0, 0] [2, 1, 3, 5] [1, 1, 1, 1] : {Y} to"
        " tensor<2x3x5xf32>",
        "tensor<2x3x5xf32>",
    ),
    "compound subscript": (generic("%v = arith.negf %a : f32", reads="(n, c, h, 4 - w)"), Y),
    "parallel loops write one element": (
        "%s = tensor.splat %zero : tensor<2xf32>\n"
        + generic("%v = arith.subf %a, %b : f32", EACH, "(n)", "pppp", "%s", "tensor<2xf32>"),
        "tensor<2xf32>",
    ),
    "effect": (
        generic(
            '%ok = arith.cmpf oeq, %zero, %zero : f32\ncf.assert %ok, "no"\n'
            "%v = arith.negf %a : f32"
        ),
        Y,
    ),
    "unranked": (
        f"%u = tensor.cast %y : {Y} to tensor<*xf32>\n%r = tensor.cast %u : tensor<*xf32> to {Y}",
        Y,
    ),
    "contraction": (
        f"""%s = tensor.splat %zero : tensor<2x4x3x3xf32>
        %r = linalg.contract indexing_maps = [affine_map<(n, c, i, j, k) -> (n, c, i, k)>,
            affine_map<(n, c, i, j, k) -> (n, c, j, k)>,
            affine_map<(n, c, i, j, k) -> (n, c, i, j)>]
          ins(%y, %y : {Y}, {Y}) outs(%s : tensor<2x4x3x3xf32>) -> tensor<2x4x3x3xf32>""",
        "tensor<2x4x3x3xf32>",
    ),
}


@pytest.mark.parametrize("name", BARRIERS)
def test_an_op_that_cannot_follow_gets_the_old_layout(name):
    text = after_a_convolution(*BARRIERS[name])
    assert not follows(text)
    assert codes(text) == ["channels-last", "transposed-back"]


def test_a_transpose_to_channels_last_cancels():
    last = "tensor<2x3x5x4xf32>"
    ops = f"""%t = tensor.empty() : {last}
      %r = linalg.transpose ins(%y : {Y}) outs(%t : {last}) permutation = [0, 2, 3, 1]"""
    after = assert_equivalent(after_a_convolution(ops, last), FLAG, inputs=INPUTS)
    assert "linalg.transpose" not in after.partition("linalg.conv")[2]


@pytest.mark.parametrize(("given", "read"), [("1x4x1x1", "1x1x1x4"), ("1x4x2x1", "1x4x2x1")])
def test_a_scale_for_each_channel_gets_its_channels_last_if_that_is_free(given, read):
    scale = f"tensor<{given}xf32>"
    ops = f"""%r = linalg.elementwise kind=#linalg.elementwise_kind<mul> indexing_maps = [
        affine_map<{EACH} -> {EACH}>, affine_map<{EACH} -> (0, c, 0, 0)>,
        affine_map<{EACH} -> {EACH}>]
      ins(%y, %scale : {Y}, {scale}) outs(%e : {Y}) -> {Y}"""
    after = assert_equivalent(after_a_convolution(ops, Y, f", %scale: {scale}"), FLAG)
    assert f"tensor<2x3x5x4xf32>, tensor<{read}xf32>) outs" in after
    assert after.count("linalg.transpose") == 3


def test_a_residual_skips_the_transpose_that_a_convolution_undid():
    last = "tensor<2x3x5x4xf32>"
    text = f"""
    func.func @main(%x: {last}, %w: tensor<4x4x1x1xf32>, %s: {Y}) -> ({Y}, {Y}) {{
      %e = tensor.empty() : {Y}
      %t = linalg.transpose ins(%x : {last}) outs(%e : {Y}) permutation = [0, 3, 1, 2]
      %y = linalg.conv_2d_nchw_fchw ins(%t, %w : {Y}, tensor<4x4x1x1xf32>) outs(%s : {Y}) -> {Y}
      %r = linalg.negf ins(%t : {Y}) outs(%e : {Y}) -> {Y}
      return %y, %r : {Y}, {Y}
    }}"""
    assert "linalg.negf ins(%arg0 :" in assert_equivalent(text, FLAG)


def test_a_global_pool_is_reshaped_and_not_transposed():
    one = "tensor<2x4x1x1xf32>"
    ops = f"""%s = tensor.splat %zero : {one}
      %window = tensor.empty() : tensor<3x5xf32>
      %r = linalg.pooling_nchw_sum ins(%y, %window : {Y}, tensor<3x5xf32>)
        outs(%s : {one}) -> {one}"""
    after = assert_equivalent(after_a_convolution(ops, one), FLAG, inputs=INPUTS)
    assert "linalg.transpose" not in after.partition("linalg.conv")[2]


def test_dynamic_sizes_are_taken_from_the_new_layout():
    x, y = "tensor<?x2x?x5xf32>", "tensor<?x3x?x5xf32>"
    sizes = "%n{0} = tensor.dim %{0}, %c0 : {1}\n%h{0} = tensor.dim %{0}, %c2 : {1}"
    text = f"""
    func.func @main(%x: {x}, %w: tensor<3x2x1x1xf32>, %start: f32) -> {y} {{
      %c0 = arith.constant 0 : index
      %c2 = arith.constant 2 : index
      {sizes.format("x", x)}
      %e = tensor.empty(%nx, %hx) : {y}
      %f = linalg.fill ins(%start : f32) outs(%e : {y}) -> {y}
      %y = linalg.conv_2d_nchw_fchw ins(%x, %w : {x}, tensor<3x2x1x1xf32>) outs(%f : {y}) -> {y}
      {sizes.format("y", y)}
      %d = tensor.empty(%ny, %hy) : {y}
      %r = linalg.negf ins(%y : {y}) outs(%d : {y}) -> {y}
      return %r : {y}
    }}"""
    after = assert_equivalent(text, FLAG, inputs=["2x2x7x5 3x2x1x1 1.0"])
    assert after.count("linalg.transpose") == 3


def test_a_filter_is_transposed_outside_the_loop_that_uses_it():
    loop = f"""%c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%acc = %y) -> {Y} {{
        %next = linalg.conv_2d_nchw_fchw ins(%acc, %v : {Y}, tensor<4x4x1x1xf32>)
          outs(%f : {Y}) -> {Y}
        scf.yield %next : {Y}
      }}"""
    after = assert_equivalent(after_a_convolution(loop, Y, ", %v: tensor<4x4x1x1xf32>"), FLAG)
    assert after.index("linalg.transpose ins(%arg2") < after.index("scf.for")


def test_memrefs_and_encodings_are_declined():
    text = named_op("conv_1d_ncw_fcw")
    assert codes(re.sub(r"(tensor<[\dx]+f32)>", r'\1, "tag">', text)) == ["has-encoding"]
    on_memrefs = re.sub(r" -> \S+|%r = |%r : \S+", "", text)
    assert codes(re.sub(r"tensor(<[\dx]+f32>)", r"memref\1", on_memrefs)) == ["not-on-tensors"]
