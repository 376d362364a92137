"""The lifetime of buffers, and tensors that are backed by one.

As in LLVM's bufferization, `bufferization.to_tensor` copies nothing. Its result, and any slice,
cast or reshape of it, is the buffer, and an op that uses it reads what the buffer holds then.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from padopt.interpreter.traps import Trap
from padopt.interpreter.values import Array
from padopt.ir import ContainerType, Operation, TensorType, VectorType

_VIEWS = frozenset(
    {"tensor.extract_slice", "memref.subview", "memref.memory_space_cast", "memref.transpose"}
    | {
        f"{dialect}.{name}"
        for dialect in ("tensor", "memref")
        for name in ("cast", "collapse_shape", "expand_shape", "reshape")
    }
)
_FORWARDING = frozenset({"func.call", "cf.br", "cf.cond_br", "cf.switch"})
_SHAPE_QUERIES = frozenset({"tensor.dim", "tensor.rank", "memref.dim", "memref.rank"})
_WRITES_SECOND_OPERAND = frozenset(
    {"memref.store", "affine.store", "memref.copy", "vector.store", "vector.transfer_write"}
)
_KEEPS_NO_VIEW = frozenset(
    {"tensor.extract", "bufferization.to_buffer", "bufferization.dealloc_tensor"}
    | {"vector.transfer_read", "vector.gather"}
)
"""These need no copy of a tensor operand to protect their result from a later write."""


def is_view(op: Operation) -> bool:
    """Whether the op's result shares the memory of its first operand."""
    if op.name != "tensor.insert_slice":
        return op.name in _VIEWS
    # An insertion of the whole tensor folds to its source.
    type_ = op.result.shaped_type
    strides: Any = op.attributes["static_strides"]
    is_whole = type_.is_static and op.operands[0].type is type_
    return is_whole and all(stride == 1 for stride in strides.values)


def forwards_operands(op: Operation) -> bool:
    """Whether the op passes a tensor or a memref on as it is, without reading it."""
    is_choice = op.name == "arith.select" and not isinstance(op.operands[0].type, ContainerType)
    return is_choice or op.name in _FORWARDING


def require_live(array: Array) -> None:
    if array.storage is not None and array.storage.end is not None:
        raise Trap(f"uses a buffer {array.storage.end}")


def _written_operands(op: Operation) -> range:
    """The positions of the operands that the op writes to, if they are memrefs."""
    if op.name in _WRITES_SECOND_OPERAND:
        return range(1, 2)
    if op.name == "vector.maskedstore":
        return range(1)
    is_writer = op.name.startswith("linalg.") or op.name.endswith("materialize_in_destination")
    first = len(op.inputs) if hasattr(op, "inputs") else 1
    return range(first, len(op.operands) if is_writer and not op.results else first)


def with_storage_rules(
    op: Operation, evaluate: Callable[..., Any], copy: Callable[[Array], Array]
) -> Callable[..., Any]:
    """Wraps an op's evaluator, to track its views and to check each access to a buffer."""
    types = op.operand_types
    shaped = [n for n, type_ in enumerate(types) if isinstance(type_, ContainerType)]
    shaped = [n for n in shaped if not isinstance(types[n], VectorType)]
    if not shaped or op.name in _SHAPE_QUERIES or forwards_operands(op):
        return evaluate

    def view(*operands: Any) -> Array:
        source: Array = operands[0]
        result: Array = evaluate(*operands)
        # A reshape of a tensor that is not contiguous makes a copy.
        if source.storage and (
            not result.data.size or np.may_share_memory(result.data, source.data)
        ):
            result.storage = source.storage
        return result

    written = _written_operands(op)
    copied = [n for n in shaped if isinstance(types[n], TensorType)]
    copied = [] if op.name in _KEEPS_NO_VIEW else copied

    def access(*operands: Any) -> Any:
        for n in shaped:
            if (storage := operands[n].storage) is not None:
                require_live(operands[n])
                if n in written and storage.is_read_only:
                    raise Trap("writes to a read-only buffer")
                if n in copied:
                    operands = (*operands[:n], copy(operands[n]), *operands[n + 1 :])
        return evaluate(*operands)

    return view if is_view(op) else access
