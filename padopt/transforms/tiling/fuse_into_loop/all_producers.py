"""Fuses all that it can into the loops of a tiled op, breadth first, as `structured.fuse` does."""

from collections import deque
from collections.abc import Callable, Iterable

from padopt.dialects.tensor import ExtractSliceOp
from padopt.ir import LoopLike, Operation, Tileable, Value
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.tiling.fuse_into_loop import one_use
from padopt.transforms.tiling.fuse_into_loop.bubbling import bubble_up

MAX_TILES = 1000
"""A producer is computed once for each path to it, and the number of paths may be exponential."""


def fuse_all_producers(
    loop: LoopLike,
    rewriter: Rewriter,
    shapes: one_use.KnownShapes,
    through_views: bool,
    report: Callable[[Operation, Declined | None], None],
) -> None:
    """Fuse at each slice in a new loop nest, and then at the slices that this makes.

    With `through_views`, a slice first moves above the slices, casts and reshapes that it is of.
    `report` is called with each producer, and with the reason if it stays outside.
    """
    operands = (value for op in loop.walk() if isinstance(op, Tileable) for value in op.operands)
    pending, count = deque(_slices_among(operands, loop)), 0
    while pending:
        slice_ = pending.popleft()
        if slice_.parent is None:
            continue
        while through_views and (higher := bubble_up(slice_, rewriter)):
            slice_ = higher
        position = _carried_position(slice_.source, loop)
        producer = (slice_.source if position is None else loop.initial_values[position]).op
        if not isinstance(producer, Tileable) or loop.contains(producer):
            continue
        plan: one_use.AtSlice | one_use.AtCarried | Declined
        if count >= MAX_TILES:
            plan = Declined("too-many-tiles", f"not fused: the loop has {count} producers already")
        elif position is None:
            plan = one_use.plan_at_slice(slice_, None, rewriter.analyses)
        else:
            plan = one_use.plan_at_carried(loop, position, rewriter.analyses, shapes)
        if isinstance(plan, one_use.AtCarried) and not plan.is_complete:
            plan = one_use.uncovered(producer)
        elif isinstance(plan, one_use.AtCarried):
            # Tiling has asked for positive sizes already.
            plan = plan._replace(doubtful_dims=())
        report(producer, plan if isinstance(plan, Declined) else None)
        if not isinstance(plan, Declined):
            pending += _slices_among(one_use.apply(plan, rewriter).operands, loop)
            count += 1
            if position is not None and not producer.is_used:
                rewriter.erase(producer)


def _slices_among(values: Iterable[Value], loop: LoopLike) -> list[ExtractSliceOp]:
    ops = dict.fromkeys(value.op for value in values)
    return [op for op in ops if isinstance(op, ExtractSliceOp) and loop.contains(op)]


def _carried_position(tensor: Value, outermost: LoopLike) -> int | None:
    """Which of the outermost loop's carried tensors an iter_arg of the nest stands for, if any."""
    while tensor.op is None and outermost.contains(loop := tensor.owner):
        if not isinstance(loop, LoopLike):
            break
        if loop is outermost:
            return loop.position_of(tensor)
        tensor = loop.initial_value_of(tensor)
    return None
