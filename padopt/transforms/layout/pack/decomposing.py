"""Lowers a pack or an unpack in which each tiled dim is one tile, without a reshape.

Tiling leaves such ops. The untiled dims may have any size, but those that are not 1 must keep their
order.
"""

from collections.abc import Sequence

from padopt.affine import permutation
from padopt.dialects.linalg import TransposeOp
from padopt.dialects.linalg.relayout import PackOp, RelayoutOp, UnPackOp
from padopt.dialects.tensor import EmptyOp
from padopt.ir import Formula, Size, Slice, Value, split_sizes
from padopt.rewrite.builder import Builder
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.utils import slicing
from padopt.transforms.utils.pads import mixed_elements

PATTERNS = Patterns()


def _dims_in_packed_order(op: RelayoutOp) -> list[int] | None:
    """The unpacked dims that are tiled or not 1, as the packed tensor orders them.

    None unless the op is one that these patterns lower.
    """
    counts = dict(zip(op.outer_order, op.packed.tensor_type.shape, strict=False))
    if mixed_elements(op.source, op.dest) or any(counts[dim] != 1 for dim in op.inner_dims_pos):
        return None
    untiled = [dim for dim, count in counts.items() if count != 1]
    return [*untiled, *op.inner_dims_pos] if untiled == sorted(untiled) else None


def _transposed(builder: Builder, tensor: Value, order: Sequence[int]) -> Value:
    if list(order) == sorted(order):
        return tensor
    sizes = permutation.apply(order, slicing.stated_sizes(builder, tensor))
    empty = builder.insert(EmptyOp.build(sizes, tensor.tensor_type.element)).result
    transpose = builder.insert(TransposeOp.build(tensor, empty, order))
    return name_after(transpose.result, tensor, "transposed")


def _whole(builder: Builder, op: RelayoutOp) -> Slice:
    """The slice that is all of the packed tensor."""
    outer = [builder.dim(op.packed, dim) for dim in range(len(op.outer_order))]
    sizes = slicing.fit_sizes(builder, [*outer, *op.mixed_tiles], op.packed.tensor_type.shape)
    return Slice.from_origin(sizes)


def _shaped(builder: Builder, tensor: Value, sizes: Sequence[Size]) -> Value:
    """The tensor, cast so that it is static just where these sizes are numbers."""
    return slicing.cast_to(builder, tensor, tensor.tensor_type.with_shape(split_sizes(sizes)[0]))


@PATTERNS.on("linalg.pack")
def decompose_pack(op: PackOp, rewriter: Rewriter) -> bool:
    """Lower a pack of one tile to a pad, a transpose and an insertion.

    linalg.pack %t padding_value(%v) inner_dims_pos = [1, 0] inner_tiles = [2, 8] into %d
    =>  tensor.insert_slice (linalg.transpose (tensor.pad %t)) into %d[0, 0, 0, 0] [1, 1, 2, 8]
    """
    if _dims_in_packed_order(op) is None:
        return False
    builder, tile, rank = rewriter.before(op), op.source, len(op.outer_order)
    whole = _whole(builder, op)
    sizes = permutation.apply(permutation.invert(op.outer_order), whole.sizes[:rank])
    high: list[Size] = [0] * rank
    for dim, size in zip(op.inner_dims_pos, whole.sizes[rank:], strict=True):
        sizes[dim] = size
        if op.padding_value is not None:
            high[dim] = builder.compute(Formula.of(size) - Formula.extent(tile, dim))
    if op.padding_value is not None:
        wanted = tile.tensor_type.with_shape(split_sizes(sizes)[0])
        pad = slicing.pad_toward(tile, [0] * rank, high, op.padding_value, wanted)
        tile = name_after(builder.insert(pad).result, op.source, "padded")
    untiled = [dim for dim in op.outer_order if dim not in op.inner_dims_pos]
    tile = _transposed(builder, _shaped(builder, tile, sizes), [*untiled, *op.inner_dims_pos])
    rewriter.replace(op, slicing.insert(builder, tile, op.dest, whole).results)
    return True


@PATTERNS.on("linalg.unpack")
def decompose_unpack(op: UnPackOp, rewriter: Rewriter) -> bool:
    """Lower an unpack of one tile to a slice, a transpose, a slice and an insertion.

    linalg.unpack %t inner_dims_pos = [1, 0] inner_tiles = [2, 8] into %d : ... -> tensor<5x1xf32>
    =>  tensor.insert_slice (linalg.transpose (tensor.extract_slice %t))[0, 0] [5, 1] into %d
    """
    if (dims := _dims_in_packed_order(op)) is None:
        return False
    builder, packed = rewriter.before(op), op.source.tensor_type
    outer, inner = packed.shape[: len(op.outer_order)], packed.shape[len(op.outer_order) :]
    type_ = packed.with_shape([*(count for count in outer if count != 1), *inner])
    tile = slicing.extract(builder, op.source, _whole(builder, op), type_).result
    tile = _transposed(builder, tile, [dims.index(dim) for dim in sorted(dims)])
    sizes = slicing.stated_sizes(builder, op.dest)
    kept = Slice.from_origin(permutation.apply(sorted(dims), sizes))
    part = slicing.extract(builder, tile, kept).result
    rewriter.replace(op, slicing.insert(builder, part, op.dest, Slice.from_origin(sizes)).results)
    return True
