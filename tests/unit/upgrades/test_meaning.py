"""Upgraded programs are run, and compared with what the old op meant."""

import numpy as np
import pytest

import padopt
from tests.support import llvm

pytestmark = llvm.needs_llvm


def tensor(shape, element="f32"):
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


def numbers(*shape):
    return np.random.default_rng(sum(shape)).integers(-9, 9, shape).astype(np.float32)


def run(arguments, result, body, *inputs):
    text = f"func @main({arguments}) -> {result} {{\n{body}\nreturn %r : {result}\n}}"
    upgraded = padopt.to_text(padopt.parse(text))
    return llvm.run(upgraded, list(inputs), data=["mixed"])[0].results[0]


def named(op, *arrays, before=""):
    types = [tensor(a.shape, f"{a.dtype.kind}{a.itemsize * 8}") for a in arrays]
    body = f"%r = linalg.{op} ins(%a, %b : {types[0]}, {types[1]}) outs(%c : {types[2]})"
    arguments = ", ".join(f"%{name}: {type_}" for name, type_ in zip("abc", types, strict=True))
    return run(arguments, types[2], f"{before}\n{body} -> {types[2]}", *arrays)


@pytest.mark.parametrize(
    "op, formula",
    [
        ("matmul_transpose_a", "km,kn->mn"),
        ("matmul_transpose_b", "mk,nk->mn"),
        ("batch_matmul_transpose_a", "bkm,bkn->bmn"),
        ("batch_matmul_transpose_b", "bmk,bnk->bmn"),
        ("matmul_column_major", "km,nk->nm"),
    ],
)
def test_removed_matmuls(op, formula):
    sizes = {"b": 2, "m": 3, "n": 4, "k": 5}
    a, b, c = (numbers(*map(sizes.get, word)) for word in formula.replace("->", ",").split(","))
    assert np.array_equal(named(op, a, b, c), c + np.einsum(formula, a, b))


def test_unsigned_matmul_extends_with_zeros():
    a, c = numbers(2, 2).astype(np.int8), np.zeros((2, 2), np.int32)
    wide = a.astype(np.uint8).astype(np.int32)
    assert np.array_equal(named("matmul_unsigned", a, a, c), wide @ wide)


@pytest.mark.parametrize(
    "op, layouts",
    [
        ("conv_1d_nwc", "nwc fWc nwf"),
        ("conv_1d_ncw", "ncw fcW nfw"),
        ("conv_1d_input_ncw_filter_wcf", "ncw Wcf nfw"),
        ("conv_2d_nhwc", "nhwc fHWc nhwf"),
        ("conv_2d_nchw", "nchw fcHW nfhw"),
        ("conv_2d_input_nchw_filter_hwcf", "nchw HWcf nfhw"),
        ("conv_3d_ndhwc", "ndhwc fDHWc ndhwf"),
        ("conv_3d_input_ncdhw_filter_dhwcf", "ncdhw DHWcf nfdhw"),
        ("conv_2d_ngchw_fgchw", "ngchw gfcHW ngfhw"),
    ],
)
def test_convolutions_keep_their_layouts(op, layouts):
    image, filter_, out = layouts.split()
    # Equal sizes, so that only the numbers can show a wrong layout.
    a = numbers(*(3 if letter in "dhw" else 2 for letter in image))
    b, c = numbers(*[2] * len(filter_)), numbers(*[2] * len(out))
    axes = [n for n, letter in enumerate(image) if letter in "dhw"]
    windows = np.lib.stride_tricks.sliding_window_view(a, [2] * len(axes), axes)
    offsets = "".join(image[n].upper() for n in axes)
    expected = c + np.einsum(f"{image}{offsets},{filter_}->{out}", windows, b)
    assert np.array_equal(named(op, a, b, c), expected)


def test_a_pooling_of_llvm_13_drops_an_earlier_nan():
    a = np.array([np.nan, 2], np.float32).reshape(1, 1, 2, 1)
    evidence = "%one = constant 1 : index\n%two = addi %one, %one : index"
    found = named("pooling_nhwc_max", a, numbers(1, 2), numbers(1, 1, 1, 1), before=evidence)
    assert found.item() == 2


def on_buffers(op, *arrays):
    """What the op leaves in the last of three memrefs of dynamic shape."""
    element = f"{arrays[0].dtype.kind}32"
    t = tensor("?" * arrays[0].ndim, element)
    m = t.replace("tensor", "memref")
    casts = "".join(f"%m{name} = memref.buffer_cast %{name} : {m}\n" for name in "abc")
    body = f"""{casts}linalg.{op.replace(" ", "(%ma, %mb, %mc) ", 1)} : {m}, {m}, {m}
      %r = bufferization.to_tensor %mc restrict : {m}"""
    return run(f"%a: {t}, %b: {t}, %c: {t}", t, body, *arrays)


def test_a_convolution_reads_zeros_in_its_padding():
    taps, image, out = numbers(3, 2, 4), numbers(1, 6, 2), numbers(1, 4, 4)
    op = "conv {strides = [2], padding = dense<[[2, 1]]> : tensor<1x2xi64>}"
    padded = np.pad(image, ((0, 0), (2, 1), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, 3, 1)[:, ::2]
    expected = out + np.einsum("nwcW,Wcf->nwf", windows, taps)
    assert np.array_equal(on_buffers(op, taps, image, out), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
@pytest.mark.parametrize("kind, sign, start", [("max", -1, -99), ("min", 1, 99), ("sum", 1, 0)])
def test_the_padding_of_a_pooling_never_counts(kind, sign, start, dtype):
    a = sign * np.array([4, 1, 3, 5], dtype)
    op = f"pooling_{kind} {{padding = dense<[[1, 2]]> : tensor<1x2xi64>}}"
    expected = [getattr(np, kind)(a[max(n - 1, 0) : n + 2]) for n in range(5)]
    assert on_buffers(op, a, np.zeros(3, dtype), np.full(5, start, dtype)).tolist() == expected


def test_a_copy_applies_both_permutations():
    t, m = tensor((3, 3, 3)), "memref<3x3x3xf32>"
    body = f"""
      %from = memref.buffer_cast %a : {m}
      %to = memref.alloc() : {m}
      linalg.copy(%from, %to) {{inputPermutation = affine_map<(i, j, k) -> (j, k, i)>,
                               outputPermutation = affine_map<(i, j, k) -> (k, j, i)>}} : {m}, {m}
      %r = bufferization.to_tensor %to restrict : {m}"""
    a = numbers(3, 3, 3)
    assert np.array_equal(run(f"%a: {t}", t, body, a), np.einsum("jki->kji", a))


def test_simple_pad_after_an_expansion_of_unknown_size():
    body = """
      %x = constant 7.0 : f32
      %e = linalg.tensor_reshape %a [affine_map<(i, j) -> (i, j)>]
        : tensor<?xf32> into tensor<?x3xf32>
      %r = linalg.simple_pad %e pad %x : tensor<?x3xf32> to tensor<4x5xf32> pad f32"""
    a = numbers(6)
    expected = np.pad(a.reshape(2, 3), ((0, 2), (0, 2)), constant_values=7)
    assert np.array_equal(run("%a: tensor<?xf32>", "tensor<4x5xf32>", body, a), expected)


def test_a_tiled_loop_carries_its_output_through_an_indexed_generic():
    t = tensor((2, 3))
    body = f"""
      %c0 = constant 0 : index
      %c1 = constant 1 : index
      %c2 = constant 2 : index
      %c5 = constant 5 : index
      %r = linalg.tiled_loop (%p, %q) = (%c0, %c1) to (%c2, %c5) step (%c1, %c2)
          outs (%acc = %a: {t}) iterators["reduction", "reduction"] {{
        %new = linalg.indexed_generic {{indexing_maps = [affine_map<(i, j) -> (i, j)>],
            iterator_types = ["parallel", "parallel"]}} outs(%acc : {t}) {{
        ^bb0(%i: index, %j: index, %old: f32):
          %product = muli %j, %q : index
          %sum = addi %product, %p : index
          %int = index_cast %sum : index to i32
          %float = sitofp %int : i32 to f32
          %total = addf %old, %float : f32
          linalg.yield %total : f32
        }} -> {t}
        linalg.yield %new : {t}
      }}"""
    a = numbers(2, 3)
    added = sum(np.arange(3) * q + p for p in (0, 1) for q in (1, 3))
    assert np.array_equal(run(f"%a: {t}", t, body, a), a + added)


def test_spare_tiles_of_a_pack_hold_the_padding():
    body = """
      %x = constant 7.0 : f32
      %e = tensor.empty() : tensor<4x2xf32>
      %r = tensor.pack %a padding_value(%x : f32) inner_dims_pos = [0] inner_tiles = [2] into %e
        : tensor<3xf32> -> tensor<4x2xf32>"""
    a = numbers(3)
    expected = np.pad(a, (0, 5), constant_values=7).reshape(4, 2)
    assert np.array_equal(run("%a: tensor<3xf32>", "tensor<4x2xf32>", body, a), expected)


def test_a_bare_name_in_generic_form_is_not_an_old_op():
    text = 'func.func @f(%a: f32) {\n%r = "NAME"(%a, %a) : (f32, f32) -> f32\nreturn\n}'
    assert '"addf"' in padopt.to_text(padopt.parse(text.replace("NAME", "addf")))
    assert "arith.addf" in padopt.to_text(padopt.parse(text.replace("NAME", "std.addf")))
