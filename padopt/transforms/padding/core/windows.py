"""Widens the operand dims that a linalg op reads through more than one loop's index.

    image[2 * x + w], 5 outputs and 3 taps: 11     =>     8 outputs: 17
    scales[k floordiv 8], k = 24: 3                =>     k = 32: 4

A subscript must never fall as its loops rise, so that its last iteration reads its last element.
"""

from padopt.affine import AffineExpr
from padopt.dialects.linalg import LinalgOp
from padopt.ir import DYNAMIC
from padopt.transforms.padding.core.growth import Plan, grown_type
from padopt.transforms.padding.core.links import Use


def subscript_of(use: Use) -> AffineExpr:
    assert isinstance(use.op, LinalgOp)
    return use.op.maps[use.position].results[use.dim]


def is_rising(subscript: AffineExpr) -> bool:
    """Whether the subscript is never negative, and never falls as a loop's index rises."""
    if subscript.kind in ("dim", "constant"):
        return subscript.value >= 0
    if subscript.kind not in ("+", "*", "floordiv"):
        return False
    return is_rising(subscript.lhs) and is_rising(subscript.rhs)


def widen(use: Use, at_least: int, plan: Plan) -> None:
    """Have a dim reach as far as its subscript does. Its loops must be static once padded."""
    op = use.op
    assert isinstance(op, LinalgOp)
    shapes = [
        grown_type(value, plan.of_operand(op, n)).shape if op.maps[n].results else ()
        for n, value in enumerate(op.operands)
    ]
    last = [0] * len(op.iterators)
    for shape, map_ in zip(shapes, op.maps, strict=True):
        for size, loop in zip(shape, map_.dim_positions(), strict=True):
            if loop is not None and size != DYNAMIC:
                last[loop] = max(size - 1, 0)
    needed = max(subscript_of(use).evaluate(last) + 1, at_least)
    if needed != use.extent.value.tensor_type.shape[use.dim]:
        plan.widen(use, needed)
