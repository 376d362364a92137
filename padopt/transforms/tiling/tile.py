"""Builds one tile of an op. Nothing here knows which loops, if any, stand around it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from padopt.affine import AffineMap, dim, symbol
from padopt.dialects.tensor import ExtractSliceOp, InsertSliceOp
from padopt.ir import MemRefType, Operation, Size, Slice, Tileable, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter, name_after, name_size
from padopt.transforms.tiling.model import TileSizes, model_of

_REST_OR_STEP = AffineMap(1, 2, (symbol(0) - dim(0), symbol(1)))


class Tile(NamedTuple):
    """The ops that compute one tile of `original`."""

    original: Tileable
    op: Operation
    operands: list[Value]
    """The slice of each of the original's operands, or the operand itself if it has no dims."""
    result_slices: list[Slice]
    """Where each result of `op` belongs in that of the original."""


def tile_at(
    offsets: Mapping[int, Value], sizes: TileSizes, extents: Sequence[Size], builder: Builder
) -> Slice:
    """The tile that starts at these multiples of its sizes, cut short where the domain ends."""

    def size_of(loop: int, extent: Size) -> Size:
        if (size := sizes.get(loop)) is None:
            return extent
        if size == 1 or (isinstance(extent, int) and isinstance(size, int) and extent % size == 0):
            return size
        cut = builder.apply(_REST_OR_STEP, [offsets[loop], extent, size], "affine.min")
        return name_size(cut, offsets[loop], "size")

    starts = [offsets.get(loop, 0) for loop in range(len(extents))]
    return Slice.of(starts, [size_of(*pair) for pair in enumerate(extents)])


def build_tile(
    op: Tileable, tile: Slice, outputs: Sequence[Value], builder: Builder, rewriter: Rewriter
) -> Tile:
    """Slice the op's inputs and `outputs`, which stand in for its own, and compute the tile."""
    model, inputs = model_of(op), len(op.operands) - len(outputs)
    slices = [model.operand_slice(n, tile, builder) for n in range(len(op.operands))]
    operands = [*op.operands[:inputs], *outputs]
    for n, slice_ in enumerate(slices):
        if slice_.sizes or (n >= inputs and op.results):
            part = builder.insert(_take_slice(operands[n], slice_))
            operands[n] = name_after(part.result, op.operands[n], "tile")
    tiled = model.build(operands, tile, builder, rewriter)
    for result, whole in zip(tiled.results, op.results, strict=True):
        name_after(result, whole, "tile")
    return Tile(op, tiled, operands, slices[inputs:] if op.results else [])


def insert_results(tile: Tile, destinations: Sequence[Value], builder: Builder) -> list[Value]:
    """The destination tensors, each with a result of the tile put in its place."""
    updated = []
    for n, result in enumerate(tile.op.results):
        insertion = InsertSliceOp.build(result, destinations[n], *tile.result_slices[n])
        output = tile.original.outputs[n]
        updated.append(name_after(builder.insert(insertion).result, output, "next"))
    return updated


def _take_slice(source: Value, slice_: Slice) -> Operation:
    if isinstance(source.type, MemRefType):
        from padopt.dialects.memref.views import SubViewOp

        return SubViewOp.build(source, slice_.offsets, slice_.sizes)
    return ExtractSliceOp.build(source, *slice_)
