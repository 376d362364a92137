"""`--tile=auto`: the model's rules, its options, and the programs that it makes."""

import platform
import random
import re

import pytest

import padopt
from padopt.transforms.tiling.sizes import TARGETS, model, native_target
from tests.support import llvm
from tests.support.programs import linalg_op
from tests.support.scripts import run_text

TINY = "vector-bytes=8 registers=4 l1-bytes=64 l2-bytes=64"
"""A processor on which small ops get two levels of tiles."""


def matmul(m, k, n, element="f32", weights=None):
    a, b, c = (f"tensor<{x}x{y}x{element}>" for x, y in ((m, k), (k, n), (m, n)))
    right = f"%w = arith.constant dense<{weights}> : {b}" if weights else ""
    return f"""func.func @main(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
      {right}
      %r = linalg.matmul ins(%a, {"%w" if weights else "%b"} : {a}, {b}) outs(%c : {c}) -> {c}
      return %r : {c}
    }}"""


def convolution(name, image, filter_, result):
    x, w, y = (f"tensor<{shape}xf32>" for shape in (image, filter_, result))
    return f"""func.func @main(%x: {x}, %w: {w}, %y: {y}) -> {y} {{
      %r = linalg.{name} ins(%x, %w : {x}, {w}) outs(%y : {y}) -> {y}
      return %r : {y}
    }}"""


def remarks(text, options=""):
    return {r.code: r.message for r in padopt.run(padopt.parse(text), f"tile{{auto {options}}}")}


def levels(text, options=""):
    return remarks(text, options)["tiled"].partition(" by ")[2].split(", then ")


@pytest.mark.parametrize(
    ("options", "element", "tile"),
    [
        ("", "f32", "6x16x4"),
        ("", "f64", "6x8x4"),
        ("target=avx512", "f32", "12x32x4"),
        ("target=neon", "f16", "12x16x4"),
        ("target=avx512 vector-bytes=32", "f32", "12x16x4"),
        ("registers=8", "f32", "3x16x4"),
    ],
)
def test_the_register_tile_fits_the_target(options, element, tile):
    assert levels(matmul("?", "?", "?", element), options)[-1] == tile


@pytest.mark.parametrize(
    ("sizes", "tiles"),
    [
        ((45, 64, 64), ["5x16x4"]),
        ((600, 64, 13), ["12x8x4"]),
        ((60, 5, 64), ["6x16x1"]),
        ((1, 4096, 4096), ["0x16x4"]),
        ((600, 1200, 640), ["0x80x400", "6x16x4"]),
    ],
)
def test_the_sizes_of_the_op_count(sizes, tiles):
    assert levels(matmul(*sizes)) == tiles


def test_each_cache_bounds_its_side_of_the_block():
    text = matmul(600, 1200, 640)
    assert levels(text, "l1-bytes=4800")[0] == "0x320x100"
    assert levels(text, "l2-bytes=1048576")[0] == "0x160x600"
    assert levels(text, f"l2-bytes={8 << 20}") == ["6x16x4"]


def test_a_fused_or_parallel_reduction_has_no_blocks():
    assert levels(matmul(600, 1000, 640), "fuse=true")[0] == "0x32x0"
    assert levels(matmul(600, 1000, 640), "parallel=true")[0] == "0x32x0"
    assert levels(matmul(600, 1000, 128), "parallel=true")[0] == "150x32x0"


def test_vectors_lie_along_the_last_dim_of_a_convolution():
    nhwc = convolution("conv_2d_nhwc_hwcf", "2x50x50x8", "3x3x8x32", "2x48x48x32")
    nchw = convolution("conv_2d_nchw_fchw", "2x8x50x50", "36x8x3x3", "2x36x48x48")
    assert (levels(nhwc), levels(nchw)) == (["1x1x6x16x0x0x4"], ["1x6x1x16x4x0x0"])


def test_the_model_keeps_its_limits_on_any_sizes():
    pick = random.Random(0)
    for _ in range(300):
        target = pick.choice([*TARGETS.values()])._replace(registers=pick.randint(1, 40))
        rows, columns, limit = (pick.randint(1, 10 ** pick.randint(1, 4)) for _ in range(3))
        tile = model.register_tile(rows, columns, pick.choice([1, 3, 4, 8, 256]), target)
        assert tile.accumulators <= max(1, target.registers * 3 // 4)
        assert (tile.rows <= rows, tile.width <= columns, tile.width.bit_count()) == (True, True, 1)
        if block := model.even_block(columns, limit, tile.width):
            assert block % tile.width == 0
            assert block <= max(limit, tile.width)


def test_the_remark_gives_the_reason():
    reason = remarks(matmul(599, 1200, 640))["tile-choice"]
    assert "m=6 n=16 k=4 keeps its sums in 12 of 16 registers" in reason
    assert "0.2% of the work is padding; a block of n=80 k=400" in reason
    assert remarks(matmul(2, 4, 8)) == {
        "tile-choice": "for avx2, the op is no larger than one register tile"
    }


def test_a_block_is_packed_even_if_the_tiles_divide_the_sizes():
    tiled = run_text(matmul(60, 512, 512), "--tile=auto", "--pad", "--hoist-padding").text
    assert "tensor.empty() : tensor<4x128x4x16xf32>" in tiled
    assert "tensor.pad" not in run_text(matmul(60, 64, 64), "--tile=auto", "--pad").text


@pytest.mark.parametrize(("rows", "blocks"), [(96, "0x64x0"), (102, "0x16x4")])
def test_weights_that_few_rows_read_get_larger_blocks(rows, blocks):
    weights = [[float(i + j) for j in range(128)] for i in range(8)]
    assert levels(matmul(rows, 8, 128, weights=weights), "l2-bytes=256")[0] == blocks


def test_large_weights_are_packed_even_without_reuse():
    text = matmul(1, 8, 8, weights=[[float(i + j) for j in range(8)] for i in range(8)])
    tiled = run_text(text, f"--tile=auto {TINY}", "--hoist-padding").text
    assert tiled.index("tensor.pad") < tiled.index("tensor.extract_slice %arg0")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("auto,4", "chooses every size"),
        ("auto m=4", "with roles"),
        ("auto interchange=0", "the order"),
        ("4,4,4 l1-bytes=100", "'l1-bytes' is used only with"),
        ("auto vector-bytes=24", "power of two"),
        ("auto registers=0", "at least 1"),
        ("auto target=avx", "did you mean"),
    ],
)
def test_wrong_options_are_refused(options, complaint):
    with pytest.raises(padopt.UsageError, match=complaint):
        padopt.run(padopt.parse(matmul(8, 8, 8)), f"tile{{{options}}}")


def test_native_reads_the_vector_unit_and_the_data_caches(tmp_path, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    assert native_target(tmp_path) is None
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/cpuinfo").write_text("flags\t: sse2 avx avx2 avx512f\n")
    assert native_target(tmp_path) == TARGETS["avx512"]
    caches = [(1, "Data", "48K"), (1, "Instruction", "16K"), (2, "Unified", "2048K")]
    for n, facts in enumerate(caches):
        folder = tmp_path / f"sys/devices/system/cpu/cpu0/cache/index{n}"
        folder.mkdir(parents=True)
        for name, fact in zip(("level", "type", "size"), facts, strict=True):
            (folder / name).write_text(f"{fact}\n")
    assert native_target(tmp_path)[1:] == (64, 32, 48 << 10, 2 << 20, False)
    (tmp_path / "proc/cpuinfo").write_text("vendor_id\t: AuthenticAMD\nflags\t: sse2 avx\n")
    assert native_target(tmp_path).has_fast_l3


@llvm.needs_llvm
@pytest.mark.parametrize("seed", range(12))
def test_generated_ops_get_static_tiles_and_keep_their_results(seed):
    program = linalg_op(seed, ("matmul", "batch", "conv")[seed % 3])
    more = ("", "fuse=true", "parallel=true", "fuse=true parallel=true")[seed % 4]
    flags = f"--tile=auto {TINY} {more}", "--pad", "--hoist-padding=forall=true", "--canonicalize"
    tiled = run_text(program.text, *flags).text
    assert "scf.for" in tiled
    assert not re.search(r"linalg\.\w*(matmul|conv).*\?", tiled)
    llvm.assert_same_results(program.text, tiled, *program.inputs)


@pytest.mark.parametrize(
    ("rows", "columns", "options", "blocks"),
    [
        (45, 1001, "target=avx512", "0x32x84"),
        (45, 1001, "target=avx512 fuse=true", "0x32x0"),
        (45, 9000, "target=avx512", "0x32x412"),
        (450, 1001, "target=avx512", "0x352x344"),
        (45, 1001, "target=avx2", "0x64x512"),
    ],
)
def test_few_rows_get_blocks_of_one_tile_where_l3_is_slow(rows, columns, options, blocks):
    a, b, c = (f"tensor<{m}x{n}xf32>" for m, n in [(rows, 2045), (2045, columns), (rows, columns)])
    text = f"""func.func @main(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
      %r = linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
      return %r : {c}
    }}"""
    messages = run_text(text, f"--tile=auto {options}", "--remarks").messages
    assert f"by {blocks}, then" in messages[1].message
