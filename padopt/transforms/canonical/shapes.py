"""tensor.cast, tensor.dim and tensor.empty: sizes become static, and casts fold away."""

from padopt.dialects._slices import mixed_fields
from padopt.dialects.tensor import CastOp, DimOp, EmptyOp, ExtractSliceOp, GenerateOp, PadOp
from padopt.ir import DYNAMIC, Operation, TensorType, Value, shapes_agree, split_sizes
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.canonical.revising import (
    is_as_static,
    refined,
    replace_if_valid,
    revise,
    static_where_valid,
    with_shape,
)
from padopt.transforms.canonical.slices import sizes_for_part

PATTERNS = Patterns()

_MAX_DESTINATIONS = 64
"""How far a dim is followed, so that its cost does not grow with the function."""


@PATTERNS.on("tensor.empty", "tensor.generate")
def constant_sizes_become_static(op: EmptyOp | GenerateOp, rewriter: Rewriter) -> bool:
    shape, dynamic = split_sizes(static_where_valid(op.mixed_sizes))
    return len(dynamic) < len(op.operands) and revise(op, rewriter, [shape], dynamic)


@PATTERNS.on("tensor.cast")
def skip_inner_cast(op: CastOp, rewriter: Rewriter) -> bool:
    """Unless the type in the middle says something that neither end does."""
    if not isinstance(inner := op.source.op, CastOp):
        return False
    ends = [t for t in (inner.source.type, op.result.type) if isinstance(t, TensorType)]
    if isinstance(middle := op.source.type, TensorType):
        if not ends or any(end.encoding is not middle.encoding for end in ends):
            return False
        known = refined(ends[0].shape, ends[-1].shape)
        if refined(known, middle.shape) != known:
            return False
    return revise(op, rewriter, source=inner.source)


@PATTERNS.on("tensor.cast")
def give_sizes_to_producer(op: CastOp, rewriter: Rewriter) -> bool:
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
        return op.source.use_count == 1 and revise(producer, rewriter, [type_.shape])
    if not (producer.name.startswith("linalg.") and producer.regions):
        return False
    shapes = [result.tensor_type.shape for result in producer.results]
    shapes[op.source.index] = type_.shape
    operands, position = list(producer.operands), op.source.index - len(shapes)
    operands[position] = with_shape(operands[position], type_.shape)
    return revise(producer, rewriter, shapes, operands)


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
    """Casts and destination-style ops keep the shape."""
    tensor, position = op.source, op.constant_index
    for _ in range(_MAX_DESTINATIONS):
        producer: Operation | None = tensor.op
        if isinstance(producer, EmptyOp) and position is not None:
            size = producer.mixed_sizes[position]
            rewriter.replace(op, [rewriter.before(op).materialize(size)])
            return True
        earlier = producer.source if isinstance(producer, CastOp) else destination_of(tensor)
        if earlier is None:
            return tensor is not op.source and revise(op, rewriter, source=tensor)
        if not _is_ranked_alike(earlier, tensor):
            return revise(op, rewriter, source=earlier)
        tensor = earlier
        if position is not None and tensor.tensor_type.shape[position] != DYNAMIC:
            return revise(op, rewriter, source=tensor)
    return False


def _is_ranked_alike(first: Value, second: Value) -> bool:
    a, b = first.type, second.type
    return (
        isinstance(a, TensorType) and isinstance(b, TensorType) and shapes_agree(a.shape, b.shape)
    )
