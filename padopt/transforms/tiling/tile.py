"""Builds one tile of an op. Nothing here knows which loops, if any, stand around it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from padopt.affine import AffineMap, constant, dim, symbol
from padopt.dialects.tensor import ExtractSliceOp, InsertSliceOp
from padopt.ir import (
    Extent,
    MemRefType,
    Operation,
    Quantity,
    Size,
    Slice,
    Tileable,
    Value,
    split_sizes,
)
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter, name_after, name_size
from padopt.transforms.tiling.model import TileSizes, model_of
from padopt.transforms.utils.slicing import cast_to

_REST_OR_STEP = AffineMap(1, 2, (symbol(0) - dim(0), symbol(1)))
_NOT_NEGATIVE = AffineMap(1, 0, (constant(0), dim(0)))


class Tile(NamedTuple):
    """The ops that compute one tile of `original`."""

    original: Tileable
    op: Operation
    operands: list[Value]
    """The slice of each of the original's operands, or the operand itself if it needs none."""
    results: Sequence[Value]
    """The tile of each of the original's results."""
    result_slices: list[Slice]
    """Where each of those belongs in the original's result."""


def domain_sizes(
    op: Tileable, builder: Builder, known: Mapping[int, Size] | None = None
) -> list[Size]:
    """The size of each of the op's loops, computed unless it is `known`."""

    def compute(extent: Quantity) -> Size:
        return builder.dim(*extent) if isinstance(extent, Extent) else builder.compute(extent)

    return [
        known[loop] if known and loop in known else compute(extent)
        for loop, extent in enumerate(op.iteration_domain())
    ]


def tile_at(
    offsets: Mapping[int, Size],
    sizes: TileSizes,
    extents: Sequence[Size],
    builder: Builder,
    overshooting: Sequence[int] = (),
) -> Slice:
    """The tile that starts at these multiples of its sizes, cut short where the domain ends.

    In the `overshooting` loops it may start past the end, and is then empty.
    """

    def size_of(loop: int, extent: Size) -> Size:
        if (size := sizes.get(loop)) is None:
            return extent
        divides = size == 1 or (
            isinstance(extent, int) and isinstance(size, int) and extent % size == 0
        )
        if divides and loop not in overshooting:
            return size
        cut = builder.apply(_REST_OR_STEP, [offset := offsets[loop], extent, size], "affine.min")
        if loop in overshooting:
            cut = builder.apply(_NOT_NEGATIVE, [cut], "affine.max")
        return name_size(cut, offset, "size") if isinstance(offset, Value) else cut

    starts = [offsets.get(loop, 0) for loop in range(len(extents))]
    return Slice.of(starts, [size_of(*pair) for pair in enumerate(extents)])


def build_tile(
    op: Tileable,
    tile: Slice,
    outputs: Sequence[Value],
    builder: Builder,
    rewriter: Rewriter,
    ready: Mapping[Value, Value] | None = None,
) -> Tile:
    """Slice the op's inputs and `outputs`, which stand in for its own, and compute the tile.

    `ready` maps operands to their slices, where the caller has those already.
    """
    model, operands = model_of(op), list(op.operands)
    slices = model.operand_slices(tile, builder, rewriter.analyses)
    for n, output in zip(op.output_positions, outputs, strict=False):
        operands[n] = output
    for n, slice_ in enumerate(slices):
        if slice_ is None:
            continue
        if ready and operands[n] in ready:
            type_ = operands[n].tensor_type.with_shape(split_sizes(slice_.sizes)[0])
            operands[n] = cast_to(builder, ready[operands[n]], type_)
        else:
            part = builder.insert(_take_slice(operands[n], slice_))
            operands[n] = name_after(part.result, op.operands[n], "tile")
    tiled, results = model.build(operands, tile, builder, rewriter)
    for result, whole in zip(results, op.results, strict=True):
        name_after(result, whole, "tile")
    return Tile(op, tiled, operands, results, model.result_slices(tile, slices))


def insert_results(tile: Tile, destinations: Sequence[Value], builder: Builder) -> list[Value]:
    """The destination tensors, each with a result of the tile put in its place."""
    places = zip(tile.results, destinations, tile.result_slices, strict=True)
    return [
        name_after(builder.insert(InsertSliceOp.build(part, whole, *slice_)).result, whole, "next")
        for part, whole, slice_ in places
    ]


def _take_slice(source: Value, slice_: Slice) -> Operation:
    if isinstance(source.type, MemRefType):
        from padopt.dialects.memref.views import SubViewOp

        return SubViewOp.build(source, slice_.offsets, slice_.sizes)
    return ExtractSliceOp.build(source, *slice_)
