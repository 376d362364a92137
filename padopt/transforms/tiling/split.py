"""Splits a linalg op in two along one loop.

    %r = linalg.exp ins(%x) outs(%y) : tensor<100xf32>

becomes, after 42 iterations,

    %first = linalg.exp ins(%x[0] [42]) outs(%y[0] [42])
    %half = tensor.insert_slice %first into %y[0] [42] [1]
    %second = linalg.exp ins(%x[42] [58]) outs(%half[42] [58])
    %r = tensor.insert_slice %second into %half[42] [58] [1]

The parts are two tiles of unequal size, so this is legal where tiling that loop is. Where the loop
is part of a subscript such as a convolution's window, neither part may be empty.
"""

from typing import NamedTuple

from padopt.affine import AffineMap, dim
from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.dialects.linalg import LinalgOp
from padopt.ir import Operation, Size, Slice, is_available, static_if_constant
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms import tiling

_SMALLER = AffineMap.identity(2)
_DIFFERENCE = AffineMap(2, 0, (dim(0) - dim(1),))


class Plan(NamedTuple):
    op: LinalgOp
    loop: int
    size: Size
    """The iterations of the first part, unless the loop has fewer. A value must not be negative."""
    is_whole: bool = False
    """The first part is the whole op, so there is no second one."""


def plan(op: LinalgOp, loop: int, size: Size, analyses: Analyses) -> Plan | Declined:
    size, bounds, domain = static_if_constant(size), analyses.get(Bounds), op.iteration_domain()
    if not 0 <= loop < len(domain):
        return Declined("bad-dimension", f"dimension {loop} does not exist in target op")
    if bounds.proves(size, "<", 0):
        return Declined("bad-tile-size", f"not split: the size {size!r} is negative")
    if not isinstance(size, int) and not is_available(size, op):
        return Declined("bad-tile-size", f"not split: the size {size!r} is not available at the op")
    if isinstance(size, int) and 0 <= op.static_loop_sizes[loop] <= size:
        return Plan(op, loop, size, is_whole=True)
    if 0 in map(bounds.upper, domain):
        return Declined("empty-op", "not split: the op has no iterations", hint="remove the op")
    model, sizes = tiling.model_of(op), {loop: size or 1}
    if reason := model.check(sizes, analyses):
        return reason._replace(message=reason.message.replace("not tiled", "not split"))
    subscripts = (each for map_ in op.maps for each in map_.results)
    if any(each.kind != "dim" and loop in each.used_dims() for each in subscripts):
        positive = [size, *(domain[other] for other in model.must_not_be_empty(sizes, bounds))]
        has_rest = bounds.proves(size, "<", domain[loop])
        if not (has_rest and all(bounds.proves(each, ">", 0) for each in positive)):
            return Declined(
                "part-may-be-empty",
                f"not split: dim {loop} is part of a window, and a part may have no iterations",
                hint="give the op static sizes, and split it at a constant",
            )
    return Plan(op, loop, size)


def apply(plan: Plan, rewriter: Rewriter) -> list[Operation]:
    """Replace the op by its one or two parts, and return those."""
    op, loop = plan.op, plan.loop
    if plan.is_whole:
        return [op]
    builder = rewriter.before(op)
    extents = [builder.dim(*extent) for extent in op.iteration_domain()]
    first = builder.apply(_SMALLER, [plan.size, extents[loop]], "affine.min")
    rest = builder.apply(_DIFFERENCE, [extents[loop], first])
    parts, outputs = [], op.outputs
    ranges: list[tuple[Size, Size]] = [(0, first), (first, rest)]
    for offset, size in ranges:
        offsets = [offset if n == loop else 0 for n in range(len(extents))]
        box = Slice.of(offsets, [*extents[:loop], size, *extents[loop + 1 :]])
        tile = tiling.build_tile(op, box, outputs, builder, rewriter)
        if op.results:
            outputs = tiling.insert_results(tile, outputs, builder)
        parts.append(tile.op)
    rewriter.replace(op, outputs if op.results else ())
    return parts
