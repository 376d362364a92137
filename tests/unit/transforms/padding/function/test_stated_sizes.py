"""Entry points whose sizes IREE has stated, as it does for torch.export's ranges."""

import pytest

from tests.support.equivalence import assert_equivalent, run_checked

ROWS, VIEW = "tensor<?x4xf32>", "!hal.buffer_view"


def entry(stated):
    return f"""util.func public @main(%view: {VIEW}, %w: tensor<4x4xf32>) -> {VIEW} {{
      %c0 = arith.constant 0 : index
      %n = hal.buffer_view.dim<%view : {VIEW}>[0] : index
      %imported = hal.tensor.import %view : {VIEW} -> {ROWS}{{%n}}
      %dim = tensor.dim %imported, %c0 : {ROWS}
      %rows = util.assume.int %dim<{stated}> : index
      %x = flow.tensor.tie_shape %imported : {ROWS}{{%rows}}
      %y = linalg.matmul ins(%x, %w : {ROWS}, tensor<4x4xf32>) outs(%x : {ROWS}) -> {ROWS}
      %size = tensor.dim %y, %c0 : {ROWS}
      %result = hal.tensor.export %y : {ROWS}{{%size}} -> {VIEW}
      util.return %result : {VIEW}
    }}"""


@pytest.mark.parametrize("more", ["", " outline=true"])
def test_the_tied_tensor_is_bucketed(more):
    flags = f"--bucket=4,8 dim=0:0 otherwise=assert{more}", "--canonicalize", "--require-static"
    assert "tensor<8x4xf32>" in assert_equivalent(entry("umin = 1, umax = 64"), *flags)


@pytest.mark.parametrize(("multiple", "pads"), [(8, False), (2, True)])
def test_a_stated_multiple_reaches_the_tied_tensor(multiple, pads):
    after = assert_equivalent(entry(f"udiv = {multiple}"), "--align=4", "--require-aligned=4")
    assert ("tensor.pad" in after) == pads


@pytest.mark.parametrize("mode", [(), ("--prove",)], ids=["sampled", "proved"])
@pytest.mark.parametrize(
    ("stated", "size", "status"),
    [
        ("umin = 3, umax = 9", "affine.max affine_map<()[n] -> (n, 3)>", 0),
        ("umin = 3, umax = 9", "affine.min affine_map<()[n] -> (n, 9)>", 0),
        ("umin = 3, umax = 9", "affine.min affine_map<()[n] -> (n, 8)>", 3),
        ("udiv = 4", "affine.apply affine_map<()[n] -> (n floordiv 4 * 4)>", 0),
        ("udiv = 4", "affine.apply affine_map<()[n] -> (n floordiv 8 * 8)>", 3),
    ],
)
def test_the_checks_try_just_the_sizes_that_are_stated(stated, size, status, mode):
    other = entry(stated).replace(f"tensor.dim %y, %c0 : {ROWS}", f"{size}()[%dim]")
    assert run_checked(entry(stated), *mode, other=other).status == status
