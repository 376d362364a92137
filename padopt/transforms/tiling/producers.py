"""Replaces a slice of an op's result by that op on just the tile that the slice needs.

    %e = linalg.exp ins(%x) outs(%y)
    %r = tensor.extract_slice %e[%i] [8] [1]
    =>
    %x_tile = tensor.extract_slice %x[%i] [8] [1]
    %y_tile = tensor.extract_slice %y[%i] [8] [1]
    %r = linalg.exp ins(%x_tile) outs(%y_tile)

The producer must work on tensors and have no effects. The slice must have unit strides, and may cut
only dims that an independent loop indexes. The producer stays; its caller erases it if it is dead.

If a loop starts from %e, the slice may be of its iter_arg. The tile then takes %y_tile from that
iter_arg too, and the loop starts from %y. The caller must know that the loop's tiles partition %e.
"""

from collections.abc import Mapping
from typing import NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.analysis.effects import first_with_effects
from padopt.dialects.tensor import ExtractSliceOp
from padopt.ir import Extent, LoopLike, Slice, Tileable, Value, integer_of, static_if_constant
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.tiling.model import TileSizes, model_of
from padopt.transforms.tiling.tile import Tile, build_tile, domain_sizes
from padopt.transforms.utils import slicing


class Plan(NamedTuple):
    slice: ExtractSliceOp
    produced: Value
    """The result whose tile is computed."""
    cuts: Mapping[int, int]
    """For each loop of the producer that is cut, the dim of the slice that gives its range."""
    iter_arg: Value | None = None
    """The carried tensor that holds the producer's destination, if the tile is to work in it."""


def plan(
    slice_: ExtractSliceOp, analyses: Analyses, produced: Value | None = None
) -> Plan | Declined:
    """Plan to compute the slice. `produced` is its source, unless the caller knows another
    result whose slice is the same, such as the initial value of an iter_arg."""
    produced = produced or slice_.source
    op, box = produced.op, slice_.slice
    if not isinstance(op, Tileable):
        message = f"not fused: {produced} does not come from an op that can be tiled"
        return Declined("not-tileable", message, produced)
    if reason := check_movable(op):
        return reason
    if any(
        integer_of(s) != 1 != integer_of(n) for s, n in zip(box.strides, box.sizes, strict=True)
    ):
        message = "not fused: the slice's strides are not known to be 1"
        return Declined("strided-slice", message, slice_, hint="slice with strides of 1 first")
    model, cuts = model_of(op), dict[int, int]()
    bounds = analyses.get(Bounds).where_defined(*box.offsets, *box.sizes)
    loops = list(model.result_loops(produced.index))
    for dim, loop in enumerate(loops):
        size, extent = box.sizes[dim], Extent(produced, dim)
        if integer_of(box.offsets[dim]) == 0 and bounds.proves(size, "==", extent):
            continue
        if loop is None or loops.count(loop) > 1 or not model.is_independent(loop, analyses):
            message = f"not fused: {op.name} cannot compute a part of dim {dim} of its result"
            return Declined("needs-whole-dim", message, op, hint="leave that dim whole")
        cuts[loop] = dim
    sizes = {loop: box.sizes[dim] for loop, dim in cuts.items()}
    return check_tiles_anywhere(op, sizes, analyses, bounds) or Plan(slice_, produced, cuts)


def check_tiles_anywhere(
    op: Tileable, sizes: TileSizes, analyses: Analyses, bounds: Bounds | None = None
) -> Declined | None:
    """Decline unless the op can compute a tile of these sizes, wherever that starts."""
    model, anywhere, domain = model_of(op), dict.fromkeys(sizes, 1), op.iteration_domain()
    if reason := model.check(anywhere, analyses):
        return reason._replace(message=reason.message.replace("not tiled", "not fused"))
    bounds = bounds or analyses.get(Bounds)
    for loop in model.must_not_be_empty(anywhere, bounds):
        if not bounds.proves(sizes.get(loop, domain[loop]), ">", 0):
            message = f"not fused: loop {loop} of {op.name} may be empty in a tile"
            return Declined("may-be-empty", message, op, hint="give that dim a static size")
    return None


def check_movable(op: Tileable) -> Declined | None:
    """Decline an op that may not run elsewhere, or in parts."""
    if (culprit := first_with_effects(op)) is None:
        return None
    message = f"not fused: {culprit.name} may use memory or have an effect"
    return Declined("has-effects", message, culprit, hint="move it out of the body")


def apply(plan: Plan, rewriter: Rewriter) -> Tile:
    slice_, op = plan.slice, plan.produced.op
    assert isinstance(op, Tileable)
    builder, box = rewriter.before(slice_, origin=op), slice_.slice.map(static_if_constant)
    known = {
        loop: box.sizes[dim]
        for dim, loop in enumerate(model_of(op).result_loops(plan.produced.index))
        if loop is not None
    }
    sizes = domain_sizes(op, builder, known)
    offsets = [box.offsets[plan.cuts[n]] if n in plan.cuts else 0 for n in range(len(sizes))]
    tile = build_tile(op, Slice.of(offsets, sizes), op.outputs, builder, rewriter)
    if plan.iter_arg is not None and op.outputs:
        position = op.output_positions[plan.produced.index]
        if (destination := tile.operands[position]) is not op.operands[position]:
            rewriter.set_operand(destination.owner, 0, plan.iter_arg)
    part, wanted = tile.results[plan.produced.index], slice_.result.tensor_type
    part = slicing.cast_to(builder, part, wanted.with_shape(slice_.static_sizes))
    if part.type is not wanted:
        part = slicing.extract(builder, part, Slice.from_origin(slice_.mixed_sizes), wanted).result
    rewriter.replace(slice_, [part])
    return tile


def start_from_destination(loop: LoopLike, position: int, rewriter: Rewriter) -> None:
    """Replace an initial value whose tiles the loop now computes by its producer's destination."""
    init, builder = loop.initial_values[position], rewriter.before(loop)
    assert isinstance(init.op, Tileable)
    destination = model_of(init.op).destinations(builder)[init.index]
    start = slicing.cast_to(builder, destination, init.tensor_type)
    rewriter.set_initial_value(loop, position, start)
