"""Types, attributes and affine expressions are unique while they are used, and then are freed."""

import gc
import tracemalloc
import weakref

import pytest

import padopt
from padopt.affine import dim
from padopt.ir import F32, TensorType


def program(n):
    """Its weights, types, maps, strides and names are those of no other `n`."""
    size, weights = 1000 + n, f"{n:08X}{n + 1:08X}" * 5000
    return f"""func.func @f{n}(%t: tensor<1x{3 * size}x1xf32>, %i: index) -> (index, f32) {{
      %w = arith.constant dense<"0x{weights}"> : tensor<10000xf32>
      %j = affine.apply affine_map<(d0) -> (d0 * {size} floordiv 7 + {n})>(%i)
      %k = tensor.extract_slice %w[{n}] [1] [1] : tensor<10000xf32> to tensor<1xf32>
      %e = tensor.empty() : tensor<1x3x1xf32>
      %p = linalg.pooling_nwc_sum {{strides = dense<{size}> : tensor<1xi64>}}
          ins(%t, %k : tensor<1x{3 * size}x1xf32>, tensor<1xf32>) outs(%e : tensor<1x3x1xf32>)
          -> tensor<1x3x1xf32>
      %x = tensor.extract %p[%i, %i, %i] : tensor<1x3x1xf32>
      "op{n}.name"() {{a = ["0x{weights}"]}} : () -> ()
      return %j, %x : index, f32
    }}"""


def rewrite(n):
    module = padopt.parse(program(n))
    padopt.run(module, "canonicalize,cse")
    padopt.to_text(module)


def fail_to_parse(n):
    with pytest.raises(padopt.InputError):
        padopt.parse(program(n).replace("return %j", "return %missing"))


@pytest.mark.parametrize("use", [rewrite, fail_to_parse])
def test_modules_that_are_dropped_leave_nothing_behind(use):
    use(0)
    tracemalloc.start()
    try:
        for n in range(1, 21):
            use(n)
        gc.collect()
        # A weak table may have been resized meanwhile; its slots keep nothing alive.
        others = tracemalloc.Filter(False, weakref.__file__)
        kept = sum(t.size for t in tracemalloc.take_snapshot().filter_traces([others]).traces)
    finally:
        tracemalloc.stop()
    assert kept < len(program(0)) / 2


def test_what_is_in_use_stays_unique_across_a_collection():
    type_, expr = TensorType((12345,), F32), dim(77) * 12345 + 1
    module = padopt.parse(program(0))
    gc.collect()
    assert TensorType((12345,), F32, None) is type_
    assert dim(77) * 12345 + 1 is expr
    again = padopt.parse(program(0))
    assert [op.attributes for op in again.walk()] == [op.attributes for op in module.walk()]
