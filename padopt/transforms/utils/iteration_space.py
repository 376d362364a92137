"""The loops of a linalg op, as tiling and padding both see them."""

from collections.abc import Iterator, Sequence

from padopt.affine import AffineExpr, AffineMap
from padopt.analysis.bounds import Bounds
from padopt.dialects.linalg import LinalgOp
from padopt.ir import Extent, Formula, Quantity, TensorType, Tileable, Value
from padopt.rewrite.declined import Declined


def static_size(quantity: Quantity) -> int | None:
    """The size as a number, if types and constants give one. It does not ask value bounds."""
    return Formula.of(quantity).constant


def is_window(subscript: AffineExpr) -> bool:
    """Whether the subscript is a sum of loops with positive factors, such as `2 * d0 + d1`."""
    form = subscript.linear_form()
    return form is not None and form.constant >= 0 and all(c > 0 for c in form.dims.values())


def window_extent(subscript: AffineExpr, sizes: Sequence[Quantity]) -> Formula:
    """How many elements a window spans, when the loops have these sizes and none is empty."""
    form = subscript.linear_form()
    assert form is not None
    span = Formula.of(form.constant + 1)
    for loop, coefficient in form.dims.items():
        span += (Formula.of(sizes[loop]) - 1) * coefficient
    return span


def may_overrun(op: Tileable, subscript: AffineExpr, extent: Extent, bounds: Bounds) -> bool:
    """Whether the subscript may reach past its dim, as it can in an op that has no iterations."""
    if subscript.kind == "dim":
        return False
    loops = op.iteration_domain()
    if is_window(subscript):
        return not bounds.proves(window_extent(subscript, loops), "<=", extent)
    return None in map(static_size, [extent, *(loops[n] for n in subscript.used_dims())])


def sizes_every_loop(maps: Sequence[AffineMap]) -> bool:
    """Whether each loop indexes a dim of some operand alone, and so takes its size from there."""
    plain = {loop for map_ in maps for loop in map_.dim_positions()}
    return plain >= set(range(maps[0].num_dims))


def subscripts_of(op: LinalgOp) -> Iterator[tuple[AffineExpr, Extent]]:
    """Each result of each indexing map, with the dim that it indexes."""
    for operand, map_ in zip(op.operands, op.maps, strict=True):
        for n, subscript in enumerate(map_.results):
            yield subscript, Extent(operand, n)


def unsupported_subscript(operand: Value, subscript: AffineExpr, loop: int, verb: str) -> Declined:
    return Declined(
        "unsupported-map",
        f"not {verb}: {operand} is indexed by {subscript}, which is not a rising sum in d{loop}",
        culprit=operand,
        hint=f"leave dim {loop} as it is",
    )


def find_obstacle(op: LinalgOp, verb: str) -> Declined | None:
    """Decline an op that can be neither tiled nor padded. `verb` is "tiled" or "padded"."""
    for inner in op.region.walk():
        if inner.is_unknown:
            message = f"not {verb}: the body holds {inner.name}, which padopt does not know"
            return Declined("unknown-op", message, inner, hint="move it out of the body")
    for operand in op.operands:
        if isinstance(operand.type, TensorType) and operand.type.encoding is not None:
            message = f"not {verb}: {operand} has an encoding, which may depend on its shape"
            return Declined("has-encoding", message, operand, hint="set the encoding afterwards")
    for loop, extents in enumerate(op.extents_by_loop()):
        sizes = sorted({size for size in map(static_size, extents) if size is not None})
        if len(sizes) > 1:
            message = f"not {verb}: dim {loop} has both size {sizes[0]} and size {sizes[1]}"
            return Declined("sizes-disagree", message, hint="correct the types of the operands")
    return None
