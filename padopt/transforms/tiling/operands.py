"""Checks that tiling can take a slice of each operand."""

from collections.abc import Iterable

from padopt.dialects.common.memory import STRIDED
from padopt.ir import MemRefType, TensorType, Value
from padopt.rewrite.declined import Declined


def check_sliceable(operands: Iterable[Value]) -> Declined | None:
    """Decline a tensor that has an encoding, and a memref that is not strided."""
    for operand in operands:
        if isinstance(operand.type, TensorType) and operand.type.encoding is not None:
            message = f"not tiled: {operand} has an encoding, which may depend on its shape"
            return Declined("has-encoding", message, operand, hint="set the encoding afterwards")
        if isinstance(operand.type, MemRefType) and not STRIDED.accepts(operand.type):
            message = f"not tiled: the layout of {operand} is not strided, so it has no subviews"
            return Declined("unsupported-layout", message, operand, hint="normalize its layout")
    return None
