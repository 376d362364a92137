"""Convolutions and pools under --tile='auto all=true' and --auto-schedule."""

import re
from typing import NamedTuple

import numpy as np
import pytest

from padopt.ir import op_class
from padopt.transforms.tiling.sizes import TARGETS, packed_filters
from padopt.transforms.tiling.sizes.windows import _register_tile
from tests.support import llvm
from tests.support.equivalence import assert_equivalent
from tests.support.scripts import diagnostics, run_text

# With four lanes and few registers, small tensors have whole tiles and partial ones.
SMALL = "vector-bytes=16 registers=9"
TILE = f"--tile=auto all=true fuse=true {SMALL}"


def tensor(shape, element="f32"):
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


class Layer(NamedTuple):
    """A border, a named op that slides a window, and an addition."""

    name: str = "conv_2d_nchw_fchw"
    sizes: str = ""
    """Changes to the sizes of the loops, which are named as in the table of named ops."""
    stride: int = 1
    dilation: int = 1
    constant: bool = True
    dynamic: str = ""
    """The letters of the dims whose sizes the types do not give."""
    element: str = "f32"

    def shapes(self):
        """Those of the image with its border, the image, the filter and the result."""
        image, filter_, *_, result = self.words()
        sizes = dict(zip("ngcfdhwDHW", (1, 2, 3, 10, 2, 2, 7, 2, 2, 3), strict=True))
        sizes |= {word[0]: int(word[1:]) for word in self.sizes.split()}
        wide = {
            w.lower(): (sizes[w.lower()] - 1) * self.stride + (sizes[w] - 1) * self.dilation + 1
            for w in filter_
            if w.isupper()
        }
        narrow = wide | {"w": wide["w"] - 1}
        parts = (image, wide), (image, narrow), (filter_, {}), (result, {})
        return [tuple((sizes | own)[letter] for letter in word) for word, own in parts]

    def words(self):
        return op_class(f"linalg.{self.name}").row.split()[1:]

    def inputs(self):
        _, image, filter_, result = self.shapes()
        return (image, result) if self.constant else (image, result, filter_)

    def text(self):
        image, filter_, *_, result = self.words()
        wide, x, w, y = (
            tensor(
                ("?" if c in self.dynamic else n for c, n in zip(word, shape, strict=True)),
                self.element,
            )
            for word, shape in zip((image, image, filter_, result), self.shapes(), strict=True)
        )
        is_float = "f" in self.element
        weights = np.random.default_rng(0).integers(-4, 5, self.shapes()[2])
        numbers = weights.astype(float if is_float else int).tolist()
        steps = tensor([sum(map(str.isupper, filter_))], "i64")
        return f"""
        func.func @main(%x: {x}, %start: {y}{"" if self.constant else f", %w: {w}"}) -> {y} {{
          {f"%w = arith.constant dense<{numbers}> : {w}" if self.constant else ""}
          %edge = arith.constant {2.0 if is_float else 2} : {self.element}
          %wide = tensor.pad %x low{[int(c == "w") for c in image]} high{[0] * len(image)} {{
          ^bb0({", ".join(f"%{c}_at: index" for c in image)}):
            tensor.yield %edge : {self.element}
          }} : {x} to {wide}
          %y = linalg.{self.name} {{strides = dense<{self.stride}> : {steps},
              dilations = dense<{self.dilation}> : {steps}}}
            ins(%wide, %w : {wide}, {w}) outs(%start : {y}) -> {y}
          %r = linalg.add ins(%y, %y : {y}, {y}) outs(%y : {y}) -> {y}
          return %r : {y}
        }}"""


LAYERS = {
    "dense": Layer(),
    "strided and dilated": Layer(stride=2, dilation=3),
    "1x1 with a stride": Layer(sizes="H1 W1 c8", stride=2),
    "1-D": Layer("conv_1d_ncw_fcw"),
    "3-D": Layer("conv_3d_ncdhw_fcdhw", "c1 w3 f5"),
    "grouped": Layer("conv_2d_ngchw_gfchw", "h1"),
    "depthwise": Layer("depthwise_conv_2d_nchw_chw", "c10", stride=2),
    "channel multiplier": Layer("depthwise_conv_2d_nhwc_hwcm", "m2"),
    "maximum": Layer("pooling_nchw_max", "c10", stride=2),
    "sum": Layer("pooling_nchw_sum", "c5 W11"),
    "three vectors": Layer(sizes="h7 H1 W1 f28"),
    "short rows": Layer(sizes="h5 w1"),
    "single pixels": Layer(sizes="n5 h1 w1"),
    "one channel": Layer(sizes="f1"),
    "integers": Layer(element="i32"),
    "filter is an argument": Layer(constant=False),
    "dynamic image": Layer(dynamic="nhw"),
    "dynamic channels": Layer(constant=False, dynamic="cf"),
    "dynamic window": Layer(constant=False, dynamic="HW"),
}


@llvm.needs_llvm
@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, "") for name in LAYERS),
        ("dense", "l2-bytes=64"),
        ("dense", "parallel=true"),
        ("three vectors", "registers=16 l2-bytes=64"),
        ("grouped", "parallel=true l2-bytes=64"),
    ],
)
def test_a_layer_becomes_vectors_that_compute_the_same(name, options):
    layer = LAYERS[name]
    settings = f"vector-bytes=16 {options}" if "registers" in options else f"{SMALL} {options}"
    after = run_text(layer.text(), f"--auto-schedule={settings}").text
    assert "vector.transfer_write" in after
    assert not re.findall(r"linalg\.\w+|tensor\.pad", after)
    llvm.assert_same_results(layer.text(), after, layer.inputs(), data=["mixed"])


@llvm.needs_llvm
def test_the_last_pixels_of_a_dynamic_row_need_no_branches():
    layer = Layer("conv_2d_nhwc_hwcf", "h1 H1 c1 f4", dynamic="w")
    after = run_text(layer.text(), "--fuse-pad=copy=true", TILE, "--cse", "--vectorize").text
    assert "vector.fma" in after
    assert "scf.if" not in after
    # The rows have only a partial tile, only a whole one, and both.
    inputs = (layer._replace(sizes=f"{layer.sizes} w{width}").inputs() for width in (1, 7, 9))
    llvm.assert_same_results(layer.text(), after, *inputs, data=["mixed"])


def tiled(text, layer, *flags):
    return assert_equivalent(text, *flags, TILE, inputs=[layer.inputs()])


LAST = Layer("conv_2d_nhwc_hwcf", "h1 H1 c1")


def test_the_tiles_of_a_constant_filter_read_its_pack():
    after = tiled(LAST.text(), LAST)
    packed = re.search(r"(%\w+) = linalg.pack .* -> tensor<\dx1x3x1x\dxf32>", after)[1]
    assert after.count(f"tensor.extract_slice {packed}[") == after.count("linalg.conv") > 1


@pytest.mark.parametrize(
    "filter_",
    [
        "arith.constant dense<3.0>",
        "arith.constant sparse<[[0, 1, 0, 7]], [3.0]>",
        "arith.constant dense_resource<__elided__>",
    ],
)
def test_a_filter_is_not_packed_if_the_pack_would_not_fold(filter_):
    text = re.sub(r"arith.constant dense<\[.*?>", filter_, LAST.text())
    after = run_text(text, TILE, "--fold-constants").text
    assert "scf.for" in after
    assert "linalg.pack" not in after


def test_a_filter_is_not_packed_if_it_is_too_large_to_fold(monkeypatch):
    monkeypatch.setattr(packed_filters, "DEFAULT_MAX_BYTES", 100)
    after = run_text(LAST.text(), TILE).text
    assert "scf.for" in after
    assert "linalg.pack" not in after


@pytest.mark.parametrize(("taps", "is_fused"), [(1, True), (3, False)])
def test_the_image_is_computed_in_the_tiles_only_if_they_do_not_overlap(taps, is_fused):
    layer = Layer("pooling_nhwc_sum", f"c4 h2 H1 w9 W{taps}")
    wide = tensor(layer.shapes()[0])
    producer = f"""%e = tensor.empty() : {wide}
      %in = linalg.negf ins(%wide : {wide}) outs(%e : {wide}) -> {wide}
      %y ="""
    text = layer.text().replace("%y =", producer).replace("ins(%wide, %w", "ins(%in, %w")
    remarks = diagnostics(run_text(text, TILE, "--remarks"), "remark")
    assert any("fused linalg.negf into" in each.message for each in remarks) == is_fused
    tiled(text, layer)


def test_only_a_depthwise_convolution_unrolls_its_window():
    filters = r"linalg\.\w*conv.*ins\(.*, tensor<(\w+)xf32>\) outs"
    dense = Layer("conv_2d_nhwc_hwcf", "H3 f4 w3")
    assert set(re.findall(filters, tiled(dense.text(), dense))) == {"1x1x3x4"}
    depthwise = Layer("depthwise_conv_2d_nhwc_hwc", "H3 c4 w3")
    assert set(re.findall(filters, tiled(depthwise.text(), depthwise))) == {"3x3x4"}


@pytest.mark.parametrize(
    ("target", "image", "channels", "box", "width"),
    [
        ("avx512", (1, 56, 56), 64, (1, 1, 14), 32),
        ("avx2", (1, 56, 56), 64, (1, 1, 6), 16),
        ("avx2", (1, 7, 7), 512, (1, 1, 4), 24),
        ("avx512", (1, 280, 1), 64, (1, 14, 1), 32),
        ("avx512", (8, 1, 1), 64, (8, 1, 1), 32),
        ("avx512", (None, None, None), 64, (1, 1, 14), 32),
    ],
)
def test_the_register_tile(target, image, channels, box, width):
    pixels, tile = _register_tile(image, channels, 4, TARGETS[target], is_dense=True)
    assert (pixels, tile.width) == (box, width)
    assert tile.accumulators + tile.vectors < TARGETS[target].registers
