"""Recognises the reductions whose terms may be combined in any order."""

from collections.abc import Sequence

from padopt.analysis.used_values import used_values
from padopt.ir import Block, Operation, Value


def is_reorderable(body: Block, accumulators: Sequence[Value]) -> bool:
    """Whether the order of the iterations matters only to the rounding of floats."""
    ops, yielded = body.ops[:-1], body.terminator.operands
    combiners = (_combiners(ops, each, yielded, n) for n, each in enumerate(accumulators))
    return all(names is not None and len(names) <= 1 for names in combiners)


def combiner_of(
    ops: Sequence[Operation], accumulator: Value, yielded: Sequence[Value], position: int
) -> str | None:
    """The one combiner on the way from an accumulator to `yielded[position]`, if it is reorderable.

    The ops and the yielded values may be just a part of a body.
    """
    names = _combiners(ops, accumulator, yielded, position)
    return names.pop() if names is not None and len(names) == 1 else None


def _combiners(
    ops: Sequence[Operation], accumulator: Value, yielded: Sequence[Value], position: int
) -> set[str | None] | None:
    """The combiners that the accumulator passes through; None if anything else sees it."""
    running, combiners = {accumulator}, set()
    for op in ops:
        is_running = [value in running for value in used_values(op)]
        if not any(is_running):
            continue
        # A mask chooses between two running values, by a condition that depends on neither.
        if not (op.algebra.operator == "select" and is_running == [False, True, True]):
            combiners.add(_combiner_of(op, is_running))
        running.update(op.results)
    escaping = [value for value in yielded if value in running]
    is_private = escaping == [yielded[position]]
    return combiners if is_private and None not in combiners else None


def _combiner_of(op: Operation, is_running: list[bool]) -> str | None:
    """The name of the combiner that the op amounts to, given which operand is the accumulator."""
    # A partial sum may overflow in one order and not in another.
    if sum(is_running) != 1 or op.poison_flags() & {"nsw", "nuw"}:
        return None
    if op.algebra.accumulates is not None:
        combiner, operand = op.algebra.accumulates
        return combiner if is_running[operand] else None
    return op.name if op.algebra.is_combiner else None
