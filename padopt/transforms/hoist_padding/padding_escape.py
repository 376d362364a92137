"""Whether what a pad puts in its padding can have any bearing on the program's results."""

from collections.abc import Callable

from padopt.analysis.bounds import Bounds
from padopt.analysis.code_motion.speculation import is_speculatable
from padopt.analysis.effects import is_effect_free
from padopt.analysis.slices import used_values
from padopt.dialects._elementwise import ElementwiseOp
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.scf import ForOp, IfOp
from padopt.dialects.tensor import CastOp, DimOp, ExtractSliceOp, InsertOp, InsertSliceOp, PadOp
from padopt.ir import Operation, Value


def find_leak(
    pad: PadOp,
    outermost: Operation,
    cuts_padding_off: Callable[[ExtractSliceOp], bool],
    bounds: Bounds,
) -> Operation | None:
    """An op that may notice other values in the padding; None if they stay there until the cut.

    The padding is in the same place in every iteration of `outermost`.
    """
    seen = {pad.result}
    pending = [pad.result]
    while pending:
        value = pending.pop()
        for user in value.users:
            if isinstance(user, DimOp):
                continue
            if isinstance(user, ExtractSliceOp) and cuts_padding_off(user):
                continue
            leaves_the_loops = user.is_terminator and not outermost.contains(user)
            reached = None if leaves_the_loops else _same_lanes_in(user, value, bounds)
            if reached is None:
                return user
            pending += [each for each in reached if each not in seen]
            seen.update(reached)
    return None


def _same_lanes_in(user: Operation, value: Value, bounds: Bounds) -> list[Value] | None:
    """The values that an element of `value` affects, if only ever at its own position."""
    positions = [n for n, operand in enumerate(user.operands) if operand is value]
    if isinstance(user, CastOp):
        return list(user.results)
    if isinstance(user, ElementwiseOp):
        return list(user.results) if user.element_conditions() == () else None
    if isinstance(user, InsertOp | InsertSliceOp):
        return None if user.operands[0] is value else list(user.results)
    if isinstance(user, LinalgOp):
        return list(user.results) if _is_elementwise_in(user, positions, bounds) else None
    if isinstance(user, ForOp):
        first_init = len(user.operands) - len(user.results)
        return _carried(user, [n - first_init for n in positions])
    parent = user.parent_op
    if user.is_terminator and isinstance(parent, ForOp | IfOp):
        return _carried(parent, positions)
    return None


def _carried(op: ForOp | IfOp, positions: list[int]) -> list[Value]:
    iter_args = [op.iter_args[n] for n in positions] if isinstance(op, ForOp) else []
    return [*iter_args, *(op.results[n] for n in positions)]


def _is_elementwise_in(op: LinalgOp, positions: list[int], bounds: Bounds) -> bool:
    if not op.on_tensors or not is_effect_free(op):
        return False
    maps = op.maps
    lanes = maps[positions[0]]
    others = [*(maps[n] for n in positions), *maps[len(op.inputs) :]]
    if not lanes.is_projected_permutation or any(other != lanes for other in others):
        return False
    # The lanes that are thrown away still run, so no value in them may be undefined for the body.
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
