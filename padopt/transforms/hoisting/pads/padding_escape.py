"""Escape analysis for padding: whether its values can affect anything but other padding."""

from collections.abc import Callable

from padopt.analysis.bounds import Bounds
from padopt.analysis.code_motion import is_speculatable
from padopt.analysis.effects import is_effect_free
from padopt.analysis.used_values import used_values
from padopt.dialects.common.elementwise import ElementwiseOp
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.scf import IfOp
from padopt.dialects.tensor import CastOp, DimOp, ExtractSliceOp, InsertOp, InsertSliceOp, PadOp
from padopt.ir import LoopLike, Operation, Value


def find_escape(
    pad: PadOp,
    outermost: Operation,
    is_unpad: Callable[[ExtractSliceOp], bool],
    bounds: Bounds,
) -> Operation | None:
    """An op through which the padding may escape; None if it stays in place until the unpad.

    The padding is in the same place in every iteration of `outermost`.
    """
    seen = {pad.result}
    pending = [pad.result]
    while pending:
        value = pending.pop()
        for user in value.users:
            if isinstance(user, DimOp):
                continue
            if isinstance(user, ExtractSliceOp) and is_unpad(user):
                continue
            leaves_the_loops = user.is_terminator and not outermost.contains(user)
            reached = None if leaves_the_loops else _affected_in_place(user, value, bounds)
            if reached is None:
                return user
            pending += [each for each in reached if each not in seen]
            seen.update(reached)
    return None


def _affected_in_place(user: Operation, value: Value, bounds: Bounds) -> list[Value] | None:
    """The values that `value` affects through `user`; None if an element may change its place."""
    positions = [n for n, operand in enumerate(user.operands) if operand is value]
    if isinstance(user, CastOp):
        return list(user.results)
    if isinstance(user, ElementwiseOp):
        return list(user.results) if user.element_conditions() == () else None
    if isinstance(user, InsertOp | InsertSliceOp):
        return None if user.operands[0] is value else list(user.results)
    if isinstance(user, LinalgOp):
        return list(user.results) if _is_elementwise_in(user, positions, bounds) else None
    if isinstance(user, LoopLike) and not user.is_parallel:
        return _carried(user, [n for n, init in enumerate(user.initial_values) if init is value])
    parent = user.parent_op
    if user.is_terminator and isinstance(parent, LoopLike | IfOp):
        return _carried(parent, positions)
    return None


def _carried(op: LoopLike | IfOp, positions: list[int]) -> list[Value]:
    iter_args = [op.iter_args[n] for n in positions] if isinstance(op, LoopLike) else []
    return [*iter_args, *(op.results[n] for n in positions)]


def _is_elementwise_in(op: LinalgOp, positions: list[int], bounds: Bounds) -> bool:
    if not op.on_tensors or not is_effect_free(op):
        return False
    maps = op.maps
    indexing = maps[positions[0]]
    others = [*(maps[n] for n in positions), *maps[len(op.inputs) :]]
    if not indexing.is_projected_permutation or any(other != indexing for other in others):
        return False
    # The body also runs on the padding, so it must be defined for any value there.
    body = op.region.block
    arbitrary: set[Value] = {
        op.argument_of(n) for n in (*positions, *range(len(op.inputs), len(maps)))
    }
    for inner in body.ops[:-1]:
        if any(operand in arbitrary for operand in used_values(inner)):
            if not is_speculatable(inner, bounds):
                return False
            arbitrary.update(inner.results)
    return True
