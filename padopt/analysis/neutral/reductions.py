"""Recognises the reductions whose terms may be combined in any order."""

from collections.abc import Sequence

from padopt.analysis.used_values import used_values
from padopt.ir import Block, Operation, Value


def is_reorderable(body: Block, accumulators: Sequence[Value]) -> bool:
    """Whether the order of the iterations matters only to the rounding of floats."""
    yielded = body.terminator.operands
    return all(_has_one_combiner(body, *pair) for pair in zip(accumulators, yielded, strict=True))


def _has_one_combiner(body: Block, accumulator: Value, yielded: Value) -> bool:
    """Whether the accumulator passes through one kind of combiner, and nothing else sees it."""
    running, combiners = {accumulator}, set()
    for op in body.ops[:-1]:
        is_running = [value in running for value in used_values(op)]
        if not any(is_running):
            continue
        # A mask chooses between two running values, by a condition that depends on neither.
        if not (op.algebra.operator == "select" and is_running == [False, True, True]):
            combiners.add(_combiner_of(op, is_running))
        running.update(op.results)
    escaping = [value for value in body.terminator.operands if value in running]
    return escaping == [yielded] and None not in combiners and len(combiners) <= 1


def _combiner_of(op: Operation, is_running: list[bool]) -> str | None:
    """The name of the combiner that the op amounts to, given which operand is the accumulator."""
    # A partial sum may overflow in one order and not in another.
    if sum(is_running) != 1 or op.poison_flags() & {"nsw", "nuw"}:
        return None
    if op.algebra.accumulates is not None:
        combiner, operand = op.algebra.accumulates
        return combiner if is_running[operand] else None
    return op.name if op.algebra.is_combiner else None
