"""Patterns for linalg.pack and linalg.unpack."""

from padopt.analysis.bounds import Bounds
from padopt.dialects.common.slices import same_sizes
from padopt.dialects.linalg import PackOp, UnPackOp
from padopt.dialects.linalg.relayout import RelayoutOp
from padopt.dialects.tensor import ExtractSliceOp
from padopt.ir import DYNAMIC, Extent, Formula, integer_of, split_sizes
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.cleanup.canonical.refine_types import (
    planned_cast,
    replace_if_valid,
    uncast,
    update_if_valid,
)
from padopt.transforms.cleanup.canonical.shapes import destination_of

PATTERNS = Patterns()


@PATTERNS.on("linalg.pack", "linalg.unpack")
def cancel_round_trip(op: RelayoutOp, rewriter: Rewriter) -> bool:
    """Cancel an unpack of a pack, or a pack of an unpack.

        linalg.unpack (linalg.pack %t inner_tiles = [4]) inner_tiles = [4]  =>  %t

    Both ops must have the same tiles and orders, the result must have the type and the sizes of %t,
    and the pack may not have partial tiles.
    """
    inner = op.source.op
    if not isinstance(inner, RelayoutOp) or inner.name == op.name:
        return False
    original, pack = inner.source, op if isinstance(op, PackOp) else inner
    if (
        original.type is not op.result.type
        or pack.allows_partial_tiles
        or op.inner_dims_pos != inner.inner_dims_pos
        or list(op.outer_order) != list(inner.outer_order)
        or not same_sizes(op.mixed_tiles, inner.mixed_tiles)
    ):
        return False
    if isinstance(op, UnPackOp):
        # An unpack may leave out the end of the last tile.
        sizes = [(Extent(original, dim), Extent(op.dest, dim)) for dim in op.inner_dims_pos]
        if not all(rewriter.analyses.get(Bounds).proves(had, "==", kept) for had, kept in sizes):
            return False
    rewriter.replace(op, [original])
    return True


@PATTERNS.on("linalg.pack")
def drop_unused_padding_value(op: PackOp, rewriter: Rewriter) -> bool:
    """Drop the padding value of a pack whose constant tiles divide its static sizes.

    linalg.pack %t padding_value(%v) inner_tiles = [4] : tensor<8xf32>
    =>  linalg.pack %t inner_tiles = [4] : tensor<8xf32>
    """
    if op.padding_value is None:
        return False
    for dim, tile in zip(op.inner_dims_pos, map(integer_of, op.mixed_tiles), strict=True):
        size = op.source.tensor_type.shape[dim]
        if size == DYNAMIC or tile is None or tile < 1 or size % tile:
            return False
    return update_if_valid(op, rewriter, padding_value=None)


@PATTERNS.on("linalg.unpack")
def skip_overwritten_destination(op: UnPackOp, rewriter: Rewriter) -> bool:
    """Bypass a destination-style op whose every element an unpack overwrites.

    linalg.unpack %t into (linalg.fill outs(%d))  =>  linalg.unpack %t into %d
    """
    earlier = destination_of(op.dest)
    return earlier is not None and update_if_valid(op, rewriter, dest=earlier)


@PATTERNS.on("linalg.pack", "linalg.unpack")
def relayout_before_casts(op: RelayoutOp, rewriter: Rewriter) -> bool:
    """Absorb casts that only forget sizes. A tile becomes static where the packed type gives it.

    linalg.pack (tensor.cast %t) into (tensor.cast %d)
    =>  tensor.cast (linalg.pack %t into %d)
    """
    source, dest = uncast(op.source), uncast(op.dest)
    if source is op.source and dest is op.dest:
        return False
    inner_shape = uncast(op.packed).tensor_type.shape[len(op.outer_order) :]
    pairs = zip(op.mixed_tiles, inner_shape, strict=True)
    static, dynamic = split_sizes([tile if size == DYNAMIC else size for tile, size in pairs])
    fields = {"source": source, "dest": dest, "inner_tiles": dynamic, "static_inner_tiles": static}
    return update_if_valid(op, rewriter, [dest.tensor_type.shape], None, **fields)


@PATTERNS.on("linalg.pack", "linalg.unpack")
def share_untiled_sizes(op: RelayoutOp, rewriter: Rewriter) -> bool:
    """Make an untiled dim static in both operands if it is static in one.

    linalg.pack %t inner_dims_pos = [1] into %d : tensor<?x8xf32> -> tensor<3x2x4xf32>
    =>  linalg.pack (tensor.cast %t) ... into %d : tensor<3x8xf32> -> tensor<3x2x4xf32>
    """
    packed, unpacked = list(op.packed.tensor_type.shape), list(op.unpacked.tensor_type.shape)
    for position, dim in enumerate(op.outer_order):
        if dim not in op.inner_dims_pos and DYNAMIC in (packed[position], unpacked[dim]):
            packed[position] = unpacked[dim] = max(packed[position], unpacked[dim])
    shapes = (unpacked, packed) if isinstance(op, PackOp) else (packed, unpacked)
    source, dest = map(planned_cast, (op.source, op.dest), shapes)
    return update_if_valid(op, rewriter, [dest.tensor_type.shape], source=source, dest=dest)


@PATTERNS.on("linalg.unpack")
def unpack_only_the_slice(op: UnPackOp, rewriter: Rewriter) -> bool:
    """Unpack into a smaller destination instead of slicing the result.

        tensor.extract_slice (linalg.unpack %t inner_tiles = [4] into %d)[0] [7] [1]
        =>  linalg.unpack %t inner_tiles = [4] into (tensor.extract_slice %d[0] [7] [1])

    The slice must be the only user and in the same block, have zero offsets and unit strides, drop
    no dim, and be proven to leave out only part of the last tiles.
    """
    part = next(iter(op.result.users), None)
    if not isinstance(part, ExtractSliceOp) or len(op.result.users) > 1:
        return False
    if part.parent is not op.parent:
        return False
    if not trims_only_the_last_tiles(part, op, rewriter.analyses.get(Bounds)):
        return False
    dest = part.clone({op.result: op.dest})
    smaller = op.clone()
    smaller.set_operand(1, dest.result)
    rewriter.set_type(smaller.result, part.result.type)
    dest.result.name = None
    return replace_if_valid(part, rewriter, dest, smaller)


def trims_only_the_last_tiles(part: ExtractSliceOp, unpack: UnPackOp, bounds: Bounds) -> bool:
    """Whether a slice of an unpack is a leading corner that is proven to reach into every tile."""
    if part.dropped_dims or not (part.has_zero_offsets and part.has_unit_strides):
        return False
    tiles = dict(zip(unpack.inner_dims_pos, map(integer_of, unpack.mixed_tiles), strict=True))
    for position, dim in enumerate(unpack.outer_order):
        count, tile = Formula.extent(unpack.source, position), tiles.get(dim, 1)
        needed = Formula.of(part.slice.sizes[dim]).ceildiv(tile or 1)
        if not tile or not bounds.proves(needed, "==", count):
            return False
    return True
