import pytest

import padopt
from padopt.analysis.loop_roles import roles_of
from padopt.dialects.linalg import LinalgOp

NAMED = {
    "matmul 2x3 3x4 2x4": "m n k",
    "batch_matmul 5x2x3 5x3x4 5x2x4": "batch m n k",
    "vecmat 3 3x4 4": "n k",
    "matvec 2x3 3 2": "m k",
    "mmt4d 2x3x4x5 6x3x7x5 2x6x4x7": "batch batch - m n k",
    "conv_2d_nhwc_hwcf 1x5x5x2 3x3x2x4 1x3x3x4": "batch batch m n - - k",
    "conv_2d_nchw_fchw 1x2x5x5 4x2x3x3 1x4x3x3": "batch n batch m k - -",
    "conv_2d_ngchw_gfchw 1x2x3x5x5 2x4x3x3x3 1x2x4x3x3": "batch batch n batch m k - -",
    "depthwise_conv_2d_nhwc_hwc 1x5x5x2 3x3x2 1x3x3x2": "batch batch m n - -",
    "pooling_nhwc_sum 1x5x5x2 3x3 1x3x3x2": None,
    "mul 2x3 2x3 2x3": None,
}


def spelled(op):
    roles = roles_of(op)
    return roles and " ".join(role or "-" for role in roles.of_loop)


@pytest.mark.parametrize(("spec", "expected"), NAMED.items())
def test_a_named_op_and_its_generic_form_have_the_same_roles(spec, expected):
    name, *shapes = spec.split()
    a, b, c = (f"tensor<{shape}xf32>" for shape in shapes)
    module = padopt.parse(
        f"func.func @f(%a: {a}, %b: {b}, %c: {c}) {{\n"
        f"%r = linalg.{name} ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}\nreturn\n}}"
    )
    op = next(op for op in module.walk() if isinstance(op, LinalgOp))
    assert spelled(op) == spelled(op.generalized()) == expected
