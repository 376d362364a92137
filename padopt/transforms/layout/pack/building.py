"""Builds the packs, the op on tiles, and the unpacks of its results."""

from collections.abc import Mapping
from typing import NamedTuple

from padopt.affine import AffineMap, dim, permutation
from padopt.dialects.linalg import GenericOp, IndexOp, LinalgOp
from padopt.dialects.linalg.relayout import PackOp, UnPackOp
from padopt.dialects.linalg.structured import MEMOIZED_MAPS
from padopt.ir import Formula, Operation, Quantity, Size, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.layout.pack.layout import build_pack, build_packed_empty, build_unpack
from padopt.transforms.layout.pack.planning import Plan
from padopt.transforms.padding.core import masks
from padopt.transforms.padding.core.tensors import materialize_padding


class Packed(NamedTuple):
    op: GenericOp
    packs: dict[int, PackOp]
    """By the position of the operand."""
    unpacks: dict[int, UnPackOp]
    """By the position of the output among the operands."""


def apply(plan: Plan, rewriter: Rewriter) -> Packed:
    op, builder, inputs = plan.op, rewriter.before(plan.op), len(plan.op.inputs)
    tiles = {loop: _build_tile_size(tile, builder) for loop, tile in plan.tiles.items()}
    packs = {
        n: _pack(plan, n, tiles, builder) for n, layout in enumerate(plan.layouts) if layout.inner
    }
    operands = [packs[n].result if n in packs else value for n, value in enumerate(op.operands)]
    generic = GenericOp.build(
        operands[:inputs],
        operands[inputs:],
        [_packed_map(plan, n) for n in range(len(operands))],
        [op.iterators[loop] for loop in (*plan.loop_order, *tiles)],
        op.region.clone({}),
    )
    copy_attributes(op, generic)
    _adapt_body(plan, builder.insert(generic), tiles, rewriter)

    results, unpacks = list(generic.results), {}
    for n, result in enumerate(generic.results, inputs):
        if n in packs:
            name_after(result, op.results[result.index], "packed")
            layout, sizes = plan.layouts[n], packs[n].mixed_tiles
            unpacks[n] = build_unpack(builder, result, op.operands[n], layout, sizes)
            results[result.index] = unpacks[n].result
    rewriter.replace(op, results)
    return Packed(generic, packs, unpacks)


def copy_attributes(old: Operation, new: Operation) -> None:
    """Give a detached op the attributes that a user has put on the op that it replaces."""
    kept = {key: value for key, value in old.discardable_attributes.items() if key != MEMOIZED_MAPS}
    new.attributes = kept | new.attributes


def _build_tile_size(tile: Quantity, builder: Builder) -> Size:
    # A size that follows from a loop's extent is 0 for an empty loop, and no pack may have that.
    return builder.maximum(tile, 1) if isinstance(tile, Formula) else builder.compute(tile)


def _pack(plan: Plan, position: int, tiles: Mapping[int, Size], builder: Builder) -> PackOp:
    source, layout = plan.op.operands[position], plan.layouts[position]
    subscripts, type_ = plan.maps[position].results, source.tensor_type
    sizes = [tiles[subscripts[n].value] for n in layout.inner]
    dest = build_packed_empty(builder, source, layout, sizes)
    padding = None
    # As in mlir-opt, only a pack whose types show that its tiles are whole has no padding value.
    if plan.dims_along(plan.grown, position) or not dest.tensor_type.is_static:
        padding = materialize_padding(plan.values[position], type_.element, builder)
    return build_pack(builder, source, dest, layout, sizes, padding)


def _packed_map(plan: Plan, position: int) -> AffineMap:
    layout, subscripts = plan.layouts[position], plan.maps[position].results
    outer_loops = [dim(n) for n in permutation.invert(plan.loop_order)]
    inner_loops = {loop: dim(n) for n, loop in enumerate(plan.tiles, len(outer_loops))}
    order = layout.outer if layout.inner else range(len(subscripts))
    results = [subscripts[n].replace(outer_loops, ()) for n in order]
    results += [inner_loops[subscripts[n].value] for n in layout.inner]
    return AffineMap(len(outer_loops) + len(inner_loops), 0, tuple(results))


def _adapt_body(
    plan: Plan, generic: GenericOp, tiles: Mapping[int, Size], rewriter: Rewriter
) -> None:
    """Mask the body if it needs that, and have each `linalg.index` give what it gave before."""
    outer_loop = permutation.invert(plan.loop_order)
    for index in _indices(generic):
        rewriter.update(index, dim=outer_loop[index.dim])
    builder, extents = rewriter.before(generic), plan.op.loop_extents()
    limits = {
        outer_loop[loop]: builder.materialize(builder.dim(*extents[loop]))
        for loop in masks.masked_loops(plan.maps[len(generic.inputs) :], plan.grown, plan.masking)
    }
    masks.mask(generic, plan.masking, limits, rewriter)
    for index in _indices(generic):
        if (loop := plan.loop_order[index.dim]) in tiles:
            inner_loop = len(outer_loop) + list(tiles).index(loop)
            whole = build_index(rewriter.before(index), index.dim, inner_loop, tiles[loop])
            rewriter.replace(index, [whole])


def _indices(op: LinalgOp) -> list[IndexOp]:
    return [inner for inner in op.region.block.ops if isinstance(inner, IndexOp)]


def build_index(builder: Builder, outer_loop: int, inner_loop: int, tile: Size) -> Value:
    """Build, in the body of a packed op, the index that a tiled loop had before it was packed."""
    outer, inner = (builder.insert(IndexOp.create(dim=n)).result for n in (outer_loop, inner_loop))
    start = builder.create("arith.muli", lhs=outer, rhs=builder.materialize(tile)).result
    return builder.create("arith.addi", lhs=start, rhs=inner).result
