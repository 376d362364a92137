"""Slices: constant operands become static, and casts fold in."""

from padopt.dialects._slices import mixed_fields
from padopt.dialects.tensor import ExtractSliceOp, InsertSliceOp, ParallelInsertSliceOp
from padopt.ir import DYNAMIC, Shape, Size, integer_of, split_sizes, static_if_constant
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.canonical.revising import revise, static_where_valid, uncast, with_shape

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
    earlier = op.dest.op
    if not isinstance(earlier, InsertSliceOp) or not op.is_same_slice(earlier):
        return False
    return revise(op, rewriter, dest=earlier.dest)


@PATTERNS.on("tensor.extract_slice", "tensor.insert_slice", "tensor.parallel_insert_slice")
def constants_become_static(op: ExtractSliceOp | Insertion, rewriter: Rewriter) -> bool:
    if all(integer_of(value) is None for value in op.operands):
        return False
    sizes, dropped = static_where_valid(op.mixed_sizes), op.dropped_dims
    shape = split_sizes([size for dim, size in enumerate(sizes) if dim not in dropped])[0]
    strides = [s if integer_of(s) == DYNAMIC else static_if_constant(s) for s in op.mixed_strides]
    fields = mixed_fields(
        offsets=static_where_valid(op.mixed_offsets), sizes=sizes, strides=strides
    )
    if isinstance(op, ExtractSliceOp):
        return revise(op, rewriter, [shape], **fields)
    return revise(op, rewriter, source=with_shape(op.source, shape), **fields)


@PATTERNS.on("tensor.extract_slice")
def slice_before_cast(op: ExtractSliceOp, rewriter: Rewriter) -> bool:
    source = uncast(op.source)
    return source is not op.source and revise(op, rewriter, source=source)


@PATTERNS.on("tensor.insert_slice", "tensor.parallel_insert_slice")
def insert_before_casts(op: Insertion, rewriter: Rewriter) -> bool:
    source = uncast(op.source)
    dest = uncast(op.dest) if op.results else op.dest
    if source is op.source and dest is op.dest:
        return False
    sizes = mixed_fields(sizes=sizes_for_part(op, source.tensor_type.shape))
    shapes = [dest.tensor_type.shape] * len(op.results)
    return revise(op, rewriter, shapes, source=source, dest=dest, **sizes)
