"""Whether a value may be poison or uninitialised. Value bounds say nothing true of such a value.

Function arguments are taken to be defined, and an unknown op to make no poison of its own.
"""

from collections.abc import Iterable

from padopt.analysis.effects import may_create_poison
from padopt.dialects.common.dims import DimLike
from padopt.dialects.common.integers import SHIFTS, IntegerOperator
from padopt.ir import INDEX, LoopLike, Operation, Value, integer_of

MAX_VALUES = 512
"""A value that depends on more than this many others counts as possibly poison."""


def may_be_poison(values: Iterable[Value]) -> bool:
    """Whether poison, or an uninitialised element, may flow into one of the values."""
    seen = set(values)
    pending = list(seen)
    while pending:
        sources = _sources(pending.pop())
        if sources is None or len(seen) > MAX_VALUES:
            return True
        pending += set(sources) - seen
        seen.update(sources)
    return False


def _sources(value: Value) -> list[Value] | None:
    """The values from which poison would spread to this one; None if it may arise right here."""
    op = value.op or value.block.parent_op
    if op is None or isinstance(op, DimLike) or op.constant_value() is not None:
        return []
    if value.op is None:
        if not any(value.block is region.blocks[0] for region in op.regions if region.blocks):
            return None
        if op.is_isolated or (isinstance(op, LoopLike) and value in op.induction_variables):
            return []
    if op.is_unknown:
        return list(op.operands)
    if not op.regions:
        return None if _makes_poison(op) else list(op.operands)
    ends = [block.last for region in op.regions for block in region.blocks if block.last]
    return [*op.operands, *(v for end in ends for inner in end.walk() for v in inner.operands)]


def _makes_poison(op: Operation) -> bool:
    if isinstance(op, IntegerOperator) and op.result.type is INDEX:
        # Index arithmetic is taken not to overflow, which leaves other ways to make poison.
        is_small_shift = op.kind in SHIFTS and integer_of(op.operands[1]) in range(32)
        flags = op.poison_flags()
        if (is_small_shift or "nsw" in flags) and "nuw" not in flags:
            return "exact" in flags
    return op.name == "tensor.empty" or may_create_poison(op)
