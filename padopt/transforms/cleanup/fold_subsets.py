"""Folds a slice into the op that reads or writes through it.

    %s = tensor.extract_slice %t[%i] [8] [1]
    %v = vector.transfer_read %s[%j], %z {in_bounds = [true]}
    =>
    %v = vector.transfer_read %t[%i + %j], %z {in_bounds = [true]}

A transfer must be in bounds and unmasked, since the slice's end would no longer stop it. A write or
an inner insertion must cover all that is then inserted. All strides must be 1.
"""

from collections.abc import Sequence

from padopt.affine import AffineMap, dim
from padopt.dialects.common.slices import same_sizes
from padopt.dialects.tensor import ExtractSliceOp, InsertSliceOp, ParallelInsertSliceOp
from padopt.dialects.vector.transfers import TransferReadOp, TransferWriteOp
from padopt.ir import Size, Slice, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.utils.subsets import Transfer, box_of_transfer, is_unmasked_inside

PATTERNS = Patterns()

_SUM = AffineMap(2, 0, (dim(0) + dim(1),))

TensorSlice = ExtractSliceOp | InsertSliceOp | ParallelInsertSliceOp


def _kept_dims(op: TensorSlice) -> list[int]:
    dropped = op.dropped_dims
    return [n for n in range(len(op.static_sizes)) if n not in dropped]


def _place_in_whole(op: TensorSlice, place: Sequence[Size], builder: Builder) -> list[Value]:
    """The indices into the whole tensor of a place in the op's slice."""
    offsets = op.mixed_offsets
    for n, index in zip(_kept_dims(op), place, strict=True):
        offsets[n] = builder.apply(_SUM, [offsets[n], index])
    return [builder.materialize(offset) for offset in offsets]


def _map_from_whole(op: TensorSlice, transfer: Transfer) -> AffineMap:
    kept = [dim(n) for n in _kept_dims(op)]
    results = tuple(result.replace(kept, ()) for result in transfer.permutation_map.results)
    return AffineMap(len(op.static_sizes), 0, results)


@PATTERNS.on("vector.transfer_read")
def read_through_slice(read: TransferReadOp, rewriter: Rewriter) -> bool:
    slice_ = read.base.op
    if not (isinstance(slice_, ExtractSliceOp) and slice_.has_unit_strides):
        return False
    if not is_unmasked_inside(read):
        return False
    indices = _place_in_whole(slice_, read.indices, rewriter.before(read))
    map_ = _map_from_whole(slice_, read)
    rewriter.update(read, base=slice_.source, indices=indices, permutation_map=map_)
    return True


@PATTERNS.on("tensor.insert_slice")
def write_through_slice(op: InsertSliceOp, rewriter: Rewriter) -> bool:
    """Write a vector straight into the destination, if it overwrites all that is inserted.

    tensor.insert_slice (vector.transfer_write %v, %tile[0]) into %t[%i] [4] [1]
    =>  vector.transfer_write %v, %t[%i]
    """
    write = op.source.op
    if not (isinstance(write, TransferWriteOp) and op.has_unit_strides):
        return False
    box = box_of_transfer(write) if is_unmasked_inside(write) else None
    if box is None or tuple(box.sizes) != op.source.tensor_type.shape:
        return False
    builder = rewriter.before(op)
    direct = TransferWriteOp.create(
        value_to_store=write.value_to_store,
        base=op.dest,
        indices=_place_in_whole(op, write.indices, builder),
        permutation_map=_map_from_whole(op, write),
        in_bounds=write.in_bounds,
        outputs=[op.dest.type],
    )
    rewriter.replace(op, builder.insert(direct).results)
    return True


@PATTERNS.on("tensor.insert_slice", "tensor.parallel_insert_slice")
def skip_whole_insertion(op: InsertSliceOp | ParallelInsertSliceOp, rewriter: Rewriter) -> bool:
    """Insert the source of an insertion that overwrites all of its destination.

        tensor.insert_slice (tensor.insert_slice %a into %b[0] [%n] [1]) into %t[%i] [%n] [1]
        =>  tensor.insert_slice %a into %t[%i] [%n] [1]

    The inner insertion is as large as its destination, so it can only start at 0.
    """
    inner = op.source.op
    if not (isinstance(inner, InsertSliceOp) and inner.has_unit_strides and op.has_unit_strides):
        return False
    if not same_sizes(inner.mixed_sizes, op.kept_sizes):
        return False
    # The inner source's type agrees with the inner spelling of each size.
    sizes = op.mixed_sizes
    for n, size in zip(_kept_dims(op), inner.mixed_sizes, strict=True):
        sizes[n] = size
    direct = type(op).build(inner.source, op.dest, *Slice.of(op.mixed_offsets, sizes))
    rewriter.replace(op, rewriter.before(op).insert(direct).results)
    return True
