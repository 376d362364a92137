"""Recognises tiles of weights, whose copy nest `--fold-constants` can evaluate."""

from padopt.analysis.effects import is_effect_free
from padopt.ir import TensorType, Value

_MAX_TENSORS = 32


def is_made_of_constants(tile: Value) -> bool:
    """Whether all data in the tile come from tensor constants, one of which is no splat."""
    seen, pending, has_weights = {tile}, [tile], False
    while pending:
        op = pending.pop().op
        if op is None or len(seen) > _MAX_TENSORS or not is_effect_free(op):
            return False
        if (constant := op.constant_value()) is not None:
            has_weights = has_weights or not getattr(constant, "is_splat", False)
        used = [*op.operands, *(op.captured_values() if op.regions else ())]
        tensors = {value for value in used if isinstance(value.type, TensorType)} - seen
        seen |= tensors
        pending += tensors
    return has_weights
