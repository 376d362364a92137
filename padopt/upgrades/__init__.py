"""Older spellings of ops, which the parser turns into today's on the way in."""

from collections.abc import Sequence

from padopt.ir import Operation, op_class


def old_ops(name: str) -> Sequence[type[Operation]]:
    """What the name, as it was written, meant to older versions of LLVM."""
    return [op_class(f"func.{name}")] if name in ("func", "return", "call") else []
