"""Lowers linalg.pack to a pad, an expand_shape and a transpose, and linalg.unpack to the inverse.

    %r = linalg.pack %t padding_value(%v) inner_dims_pos = [0] inner_tiles = [4] into %d
        : tensor<7x5xf32> -> tensor<2x5x4xf32>
    =>
    %padded = tensor.pad %t low[0, 0] high[1, 0] { tensor.yield %v }
    %split = tensor.expand_shape %padded [[0, 1], [2]] : tensor<8x5xf32> into tensor<2x4x5xf32>
    %r = linalg.transpose ins(%split) outs(%d) permutation = [0, 2, 1]

An unpack becomes a transpose, a collapse_shape, an extract_slice and a copy. The only condition is
that the source and the destination have one element type.

Between the reshape and the transpose the tensor is *split*: its dims are in the unpacked order, and
each tiled one is two dims, the number of tiles and then the tile.
"""

from collections.abc import Sequence
from typing import NamedTuple

from padopt.affine import AffineMap, dim, permutation, symbol
from padopt.dialects.common.reshapes import collapsed_shape
from padopt.dialects.common.slices import dropped_dims
from padopt.dialects.linalg import CopyOp, TransposeOp
from padopt.dialects.linalg.relayout import PackOp, RelayoutOp, UnPackOp
from padopt.dialects.tensor import CollapseShapeOp, EmptyOp, ExpandShapeOp, PadOp
from padopt.ir import (
    DYNAMIC,
    FloatAttr,
    FloatType,
    IndexType,
    IntegerAttr,
    IntegerType,
    Operation,
    Shape,
    Size,
    Slice,
    Type,
    Value,
)
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.utils import slicing
from padopt.transforms.utils.pads import mixed_elements

# (tiles, size)[tile]: how much the tiles hold beyond the size.
_SPARE = AffineMap(2, 1, (dim(0) * symbol(0) - dim(1),))


class Plan(NamedTuple):
    op: RelayoutOp
    split_order: Sequence[int]
    """For each split dim, the packed dim that it is."""
    groups: Sequence[Sequence[int]]
    """For each unpacked dim, its one or two split dims."""
    as_slice: bool
    """The packed tensor is one tile, in the unpacked order, so a slice op does the whole job."""

    @property
    def split_shape(self) -> Shape:
        return tuple(permutation.apply(self.split_order, self.op.packed.tensor_type.shape))

    @property
    def padded_shape(self) -> Shape:
        return collapsed_shape(self.split_shape, self.groups)

    @property
    def remark(self) -> tuple[str, str]:
        """The code and the message of the remark for this plan."""
        how = "a slice of its one tile" if self.as_slice else "a reshape and a transpose"
        return "lowered", f"lowered {self.op.name} with {how}"


def plan(op: RelayoutOp, one_tile_as_slice: bool = True) -> Plan | Declined:
    if refusal := mixed_elements(op.source, op.dest):
        return refusal
    rank, tiled = op.unpacked.tensor_type.rank, list(op.inner_dims_pos)
    order: list[int] = []
    groups = []
    for position, outer in enumerate(permutation.invert(op.outer_order)):
        parts = [outer, rank + tiled.index(position)] if position in tiled else [outer]
        groups.append(range(len(order), len(order) + len(parts)))
        order += parts
    found = Plan(op, order, [list(group) for group in groups], as_slice=False)
    packed = op.packed.tensor_type.shape
    if not one_tile_as_slice or tiled != [*range(len(tiled))] or set(packed[:rank]) - {1}:
        return found
    if isinstance(op, UnPackOp):
        return found._replace(as_slice=len(tiled) == rank)
    return found._replace(as_slice=dropped_dims(packed, found.padded_shape) is not None)


def apply(plan: Plan, rewriter: Rewriter) -> Sequence[Operation | None]:
    """Returns the chief new ops, with None for each that was not needed.

    For a pack they are the pad, the expand_shape and the transpose. For an unpack they are the
    empty, the transpose, the collapse_shape and the extract_slice.
    """
    op, builder = plan.op, rewriter.before(plan.op)
    result, made = _pack(builder, plan, op) if isinstance(op, PackOp) else _unpack(builder, plan)
    rewriter.replace(op, [result])
    return made


def _pack(builder: Builder, plan: Plan, op: PackOp) -> tuple[Value, Sequence[Operation | None]]:
    pad = _pad_to_whole_tiles(builder, plan, op)
    padded = pad.result if pad else op.source
    padded = slicing.cast_to(builder, padded, padded.tensor_type.with_shape(plan.padded_shape))
    if plan.as_slice:
        sizes = slicing.stated_sizes(builder, op.dest)
        inserted = slicing.insert(builder, padded, op.dest, Slice.from_origin(sizes))
        return inserted.result, (pad, None, None)
    sizes = slicing.fit_sizes(builder, _split_sizes(builder, plan, padded), plan.split_shape)
    expand = builder.insert(ExpandShapeOp.build(padded, plan.groups, sizes))
    name_after(expand.result, op.source, "split")
    transpose = TransposeOp.build(expand.result, op.dest, permutation.invert(plan.split_order))
    return builder.insert(transpose).result, (pad, expand, transpose)


def _pad_to_whole_tiles(builder: Builder, plan: Plan, op: PackOp) -> PadOp | None:
    """A pack with no padding value gets a pad too, as in mlir-opt, if its type has a zero."""
    source = op.source.tensor_type
    zero = _zero(source.element)
    if op.padding_value is None and zero is None:
        return None
    low: list[Size] = [0] * source.rank
    high = low.copy()
    for position, tile in zip(op.inner_dims_pos, op.mixed_tiles, strict=True):
        size = builder.dim(op.source, position)
        tiles = builder.dim(op.dest, op.outer_order.index(position))
        high[position] = builder.apply(_SPARE, [tiles, size, tile])
    value = op.padding_value or builder.value("arith.constant", value=zero)
    pad = slicing.pad_toward(op.source, low, high, value, source.with_shape(plan.padded_shape))
    name_after(builder.insert(pad).result, op.source, "padded")
    return pad


def _zero(type_: Type) -> FloatAttr | IntegerAttr | None:
    if isinstance(type_, FloatType):
        return FloatAttr(0, type_)
    if isinstance(type_, IndexType) or (isinstance(type_, IntegerType) and not type_.sign):
        return IntegerAttr(0, type_)
    return None


def _split_sizes(builder: Builder, plan: Plan, padded: Value) -> list[Size]:
    sizes: list[Size] = list(plan.split_shape)
    for size, group in zip(builder.sizes(padded), plan.groups, strict=True):
        tile = plan.split_shape[group[1]] if len(group) == 2 else 1
        if tile == DYNAMIC:
            for part in group:
                sizes[part] = builder.dim(plan.op.dest, plan.split_order[part])
        elif sizes[group[0]] == DYNAMIC:
            lhs, rhs = builder.materialize(size), builder.materialize(tile)
            sizes[group[0]] = builder.value("arith.divsi", lhs=lhs, rhs=rhs)
    return sizes


def _unpack(builder: Builder, plan: Plan) -> tuple[Value, Sequence[Operation | None]]:
    source, dest = plan.op.source, plan.op.dest
    zeros = [0] * dest.tensor_type.rank
    if plan.as_slice:
        sizes = [1] * len(zeros) + slicing.stated_sizes(builder, dest)
        tile = slicing.extract(builder, source, Slice.of(zeros * 2, sizes), dest.tensor_type)
        return tile.result, (None, None, None, tile)
    sizes = permutation.apply(plan.split_order, slicing.stated_sizes(builder, source))
    empty = builder.insert(EmptyOp.build(sizes, source.tensor_type.element))
    transpose = builder.insert(TransposeOp.build(source, empty.result, plan.split_order))
    collapse = builder.insert(CollapseShapeOp.build(transpose.result, plan.groups))
    sizes = slicing.stated_sizes(builder, dest)
    unpadded = slicing.extract(builder, collapse.result, Slice.of(zeros, sizes), dest.tensor_type)
    made = (empty, transpose, collapse, unpadded)
    for op, suffix in zip(made, ("empty", "split", "padded", "unpadded"), strict=True):
        name_after(op.result, plan.op.result, suffix)
    # The copy keeps the result in the destination's buffer.
    return builder.insert(CopyOp.build(unpadded.result, dest)).result, made
