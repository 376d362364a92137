"""Follows a tensor back through the ops that would update it in place once bufferized."""

from padopt.dialects.bufferization import AllocTensorOp
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.tensor import EmptyOp
from padopt.ir import DYNAMIC, LoopLike, Operation, TensorType, Value
from padopt.transforms.cleanup.canonical.shapes import destination_of

_WRITE_EVERY_ELEMENT = ("linalg.pack", "linalg.unpack", "linalg.softmax")


def destination_position(result: Value) -> int | None:
    """The position of the operand that an op updates to give this result, which has its shape."""
    op, type_ = result.op, result.type
    if op is None or not isinstance(type_, TensorType):
        return None
    from_the_end = len(op.operands) - len(op.results) + result.index
    if isinstance(op, LoopLike) and not op.is_parallel:
        dynamic = (dim for dim, size in enumerate(type_.shape) if size == DYNAMIC)
        return None if any(op.size_of(result, dim) is None for dim in dynamic) else from_the_end
    if (dest := destination_of(result)) is None:
        return None
    return from_the_end if op.operands[from_the_end] is dest else 1


def is_uninitialised(tensor: Value) -> bool:
    op = tensor.op
    return isinstance(op, EmptyOp) or (isinstance(op, AllocTensorOp) and op.copy is None)


def overwrites(op: Operation, position: int) -> bool:
    """Whether the op writes every element of this destination, and reads none."""
    if isinstance(op, LinalgOp):
        return op.maps[position].is_permutation and not op.argument_of(position).users
    return op.name in _WRITE_EVERY_ELEMENT
