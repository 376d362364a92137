"""The values that an op depends on."""

from padopt.ir import Operation, Value


def used_values(op: Operation) -> list[Value]:
    """The operands, and then what the regions capture."""
    return [*op.operands, *op.captured_values()] if op.regions else list(op.operands)
