"""Slices: constant operands become static, and casts fold in."""

from padopt.dialects.common.slices import mixed_fields
from padopt.dialects.tensor import ExtractSliceOp, InsertSliceOp, ParallelInsertSliceOp
from padopt.ir import DYNAMIC, Shape, Size, integer_of, split_sizes, static_if_constant
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.cleanup.canonical.refine_types import (
    has_integer_operand,
    planned_cast,
    static_where_valid,
    uncast,
    update_if_valid,
)

PATTERNS = Patterns()

Insertion = InsertSliceOp | ParallelInsertSliceOp


def sizes_for_part(op: ExtractSliceOp | Insertion, shape: Shape) -> list[Size]:
    """The slice's sizes, once its smaller tensor is known to have that shape."""
    sizes, dropped = op.mixed_sizes, op.dropped_dims
    kept = (dim for dim in range(len(sizes)) if dim not in dropped)
    for dim, static in zip(kept, shape, strict=True):
        if static != DYNAMIC:
            sizes[dim] = static
    return sizes


@PATTERNS.on("tensor.insert_slice")
def skip_overwritten_insertion(op: InsertSliceOp, rewriter: Rewriter) -> bool:
    """Bypass an insertion that the next one overwrites, since both have the same slice.

    tensor.insert_slice %b into (tensor.insert_slice %a into %d[%i] [4] [1])[%i] [4] [1]
    =>  tensor.insert_slice %b into %d[%i] [4] [1]
    """
    earlier = op.dest.op
    if not isinstance(earlier, InsertSliceOp) or not op.is_same_slice(earlier):
        return False
    return update_if_valid(op, rewriter, dest=earlier.dest)


@PATTERNS.on("tensor.extract_slice", "tensor.insert_slice", "tensor.parallel_insert_slice")
def constants_become_static(op: ExtractSliceOp | Insertion, rewriter: Rewriter) -> bool:
    """Make constant offsets, sizes and strides static, but for negative offsets and sizes.

    tensor.extract_slice %t[%c0] [%c4] [%c1] : ... to tensor<?xf32>
    =>  tensor.cast (tensor.extract_slice %t[0] [4] [1] : ... to tensor<4xf32>)
    """
    if not has_integer_operand(op):
        return False
    old = op.slice
    sizes, dropped = static_where_valid(old.sizes), op.dropped_dims
    shape = split_sizes([size for dim, size in enumerate(sizes) if dim not in dropped])[0]
    strides = [s if integer_of(s) == DYNAMIC else static_if_constant(s) for s in old.strides]
    fields = mixed_fields(offsets=static_where_valid(old.offsets), sizes=sizes, strides=strides)
    if isinstance(op, ExtractSliceOp):
        return update_if_valid(op, rewriter, [shape], **fields)
    return update_if_valid(op, rewriter, source=planned_cast(op.source, shape), **fields)


@PATTERNS.on("tensor.extract_slice")
def slice_before_cast(op: ExtractSliceOp, rewriter: Rewriter) -> bool:
    """Slice the source of a cast that only forgets sizes.

    tensor.extract_slice (tensor.cast %t)[%i] [4] [1]  =>  tensor.extract_slice %t[%i] [4] [1]
    """
    source = uncast(op.source)
    return source is not op.source and update_if_valid(op, rewriter, source=source)


@PATTERNS.on("tensor.insert_slice", "tensor.parallel_insert_slice")
def insert_before_casts(op: Insertion, rewriter: Rewriter) -> bool:
    """Absorb casts of an insertion's operands that only forget sizes.

        tensor.insert_slice (tensor.cast %a : tensor<4xf32>) into (tensor.cast %d)[0] [%n] [1]
        =>  tensor.cast (tensor.insert_slice %a into %d[0] [4] [1])

    A parallel insertion keeps its destination.
    """
    source = uncast(op.source)
    dest = uncast(op.dest) if op.results else op.dest
    if source is op.source and dest is op.dest:
        return False
    sizes = mixed_fields(sizes=sizes_for_part(op, source.tensor_type.shape))
    shapes = [dest.tensor_type.shape] * len(op.results)
    return update_if_valid(op, rewriter, shapes, source=source, dest=dest, **sizes)
