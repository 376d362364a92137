"""tensor.cast, tensor.dim and tensor.empty: sizes become static, and casts fold away."""

from padopt.dialects.common.slices import mixed_fields
from padopt.dialects.tensor import CastOp, DimOp, EmptyOp, ExtractSliceOp, GenerateOp, PadOp
from padopt.ir import DYNAMIC, Operation, TensorType, Value, shapes_agree, split_sizes
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.cleanup.canonical.refine_types import (
    is_as_static,
    planned_cast,
    refined,
    replace_if_valid,
    static_where_valid,
    update_if_valid,
)
from padopt.transforms.cleanup.canonical.slices import sizes_for_part

PATTERNS = Patterns()

_MAX_DESTINATIONS = 64
"""How far a dim is followed, so that its cost does not grow with the function."""


@PATTERNS.on("tensor.empty", "tensor.generate")
def constant_sizes_become_static(op: EmptyOp | GenerateOp, rewriter: Rewriter) -> bool:
    """Make the constant sizes of a tensor.empty or a tensor.generate static, unless negative.

    tensor.empty(%c4) : tensor<?xf32>  =>  tensor.cast (tensor.empty() : tensor<4xf32>)
    """
    shape, dynamic = split_sizes(static_where_valid(op.mixed_sizes))
    return len(dynamic) < len(op.operands) and update_if_valid(op, rewriter, [shape], dynamic)


@PATTERNS.on("tensor.cast")
def skip_inner_cast(op: CastOp, rewriter: Rewriter) -> bool:
    """Merge two casts, unless the type in the middle states something that neither end does.

    tensor.cast (tensor.cast %t : 4x? to ?x?) : ?x? to ?x8  =>  tensor.cast %t : 4x? to ?x8
    """
    if not isinstance(inner := op.source.op, CastOp):
        return False
    ends = [t for t in (inner.source.type, op.result.type) if isinstance(t, TensorType)]
    if isinstance(middle := op.source.type, TensorType):
        if not ends or any(end.encoding is not middle.encoding for end in ends):
            return False
        known = refined(ends[0].shape, ends[-1].shape)
        if refined(known, middle.shape) != known:
            return False
    return update_if_valid(op, rewriter, source=inner.source)


@PATTERNS.on("tensor.cast")
def give_sizes_to_producer(op: CastOp, rewriter: Rewriter) -> bool:
    """Fold a cast that only adds static sizes into an empty, a slice, a pad or a linalg op.

        tensor.cast (tensor.empty(%n)) : tensor<?xf32> to tensor<4xf32>
        =>  tensor.empty() : tensor<4xf32>

    A pad or a linalg op is changed in place, so it must be in the cast's block, and a pad may have
    no other use.
    """
    producer = op.source.op
    if producer is None or not is_as_static(op.result.type, op.source.type):
        return False
    type_ = op.result.tensor_type
    if isinstance(producer, EmptyOp):
        pairs = zip(producer.mixed_sizes, type_.shape, strict=True)
        sizes = [size if static == DYNAMIC else static for size, static in pairs]
        return replace_if_valid(op, rewriter, EmptyOp.build(sizes, type_.element, type_.encoding))
    if isinstance(producer, ExtractSliceOp):
        twin = ExtractSliceOp(producer.operands, [type_], dict(producer.attributes))
        twin.update(**mixed_fields(sizes=sizes_for_part(producer, type_.shape)))
        return replace_if_valid(op, rewriter, twin)
    # What a cast in a branch or a loop says may not hold outside it.
    if producer.parent is not op.parent:
        return False
    if isinstance(producer, PadOp):
        return op.source.use_count == 1 and update_if_valid(producer, rewriter, [type_.shape])
    if not (producer.name.startswith("linalg.") and producer.regions):
        return False
    shapes = [result.tensor_type.shape for result in producer.results]
    shapes[op.source.index] = type_.shape
    operands, position = list(producer.operands), op.source.index - len(shapes)
    operands[position] = planned_cast(operands[position], type_.shape)
    return update_if_valid(producer, rewriter, shapes, operands)


def destination_of(result: Value) -> Value | None:
    """The operand that a destination-style op updates to give this result."""
    op = result.op
    if op is None or op.is_unknown:
        return None
    if op.name in _UPDATE_SECOND_OPERAND:
        return op.operands[1]
    if op.name.startswith("linalg.") or op.name == "scf.forall":
        return op.operands[result.index - len(op.results)]
    return None


_UPDATE_SECOND_OPERAND = (
    "bufferization.materialize_in_destination",
    "linalg.pack",
    "linalg.unpack",
    "tensor.insert",
    "tensor.insert_slice",
    "vector.transfer_write",
)


@PATTERNS.on("tensor.dim")
def measure_the_origin(op: DimOp, rewriter: Rewriter) -> bool:
    """Take a dim from before casts and destination-style ops, which keep the shape.

    tensor.dim (linalg.fill outs(tensor.cast %t)), %c0  =>  tensor.dim %t, %c0
    tensor.dim (tensor.empty(%n)), %c0                  =>  %n
    """
    tensor, position = op.source, op.constant_index
    for _ in range(_MAX_DESTINATIONS):
        producer: Operation | None = tensor.op
        if isinstance(producer, EmptyOp) and position is not None:
            size = producer.mixed_sizes[position]
            rewriter.replace(op, [rewriter.before(op).materialize(size)])
            return True
        earlier = producer.source if isinstance(producer, CastOp) else destination_of(tensor)
        if earlier is None:
            return tensor is not op.source and update_if_valid(op, rewriter, source=tensor)
        if not _is_ranked_alike(earlier, tensor):
            return update_if_valid(op, rewriter, source=earlier)
        tensor = earlier
        if position is not None and tensor.tensor_type.shape[position] != DYNAMIC:
            return update_if_valid(op, rewriter, source=tensor)
    return False


def _is_ranked_alike(first: Value, second: Value) -> bool:
    a, b = first.type, second.type
    return (
        isinstance(a, TensorType) and isinstance(b, TensorType) and shapes_agree(a.shape, b.shape)
    )
