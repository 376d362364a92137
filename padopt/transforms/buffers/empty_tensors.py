"""Replaces a tensor.empty by the place that what is computed in it is then copied to.

    %empty = tensor.empty() : tensor<5xf32>
    %filled = linalg.fill ins(%v) outs(%empty)
    %r = tensor.insert_slice %filled into %t[1] [5] [1]
    =>
    %part = tensor.extract_slice %t[1] [5] [1]
    %filled = linalg.fill ins(%v) outs(%part)
    %r = tensor.insert_slice %filled into %t[1] [5] [1]

Any contents will do for those of an empty, so only the place of the new slice matters. The empty's
user must be in the block of the insertion, with nothing between them that may abort. What the slice
needs must be defined before that user, or be free to move there.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from padopt.analysis.cache import Analyses
from padopt.analysis.code_motion.aborts import MayAbort
from padopt.analysis.effects import is_effect_free
from padopt.analysis.used_values import used_values
from padopt.dialects.bufferization import MaterializeInDestinationOp
from padopt.dialects.tensor import CastOp, EmptyOp, InsertSliceOp, ParallelInsertSliceOp
from padopt.ir import Operation, TensorType, Value
from padopt.ir.dominance import is_available
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.buffers.allocation import as_tensor
from padopt.transforms.utils import slicing
from padopt.transforms.utils.destinations import destination_position

Insertion = InsertSliceOp | ParallelInsertSliceOp | MaterializeInDestinationOp


class Plan(NamedTuple):
    insertion: Insertion
    user: Operation
    position: int
    """That of the empty among the user's operands."""
    moved: Sequence[Operation]
    """The ops that go before the user, in their order, since the slice needs them."""


def plan(insertion: Insertion, analyses: Analyses) -> Plan | None:
    """The plan for an insertion, or None if it has no empty that can be replaced."""
    chain, position = [insertion.source], None
    while not isinstance(op := chain[-1].op, EmptyOp):
        position = 0 if isinstance(op, CastOp) else destination_position(chain[-1])
        if op is None or position is None or not isinstance(op.operands[position].type, TensorType):
            return None
        chain.append(op.operands[position])
    if position is None:
        return None
    user, end = chain[-2].owner, insertion.parent_op if insertion.feeds_parent else insertion
    if end is None or user.parent is not end.parent:
        return None
    between = [user]
    while (following := between[-1].next) is not None and following is not end:
        between.append(following)
    if any(map(analyses.get(MayAbort).first_in, between)):
        return None
    if isinstance(insertion, MaterializeInDestinationOp) and not insertion.on_tensors:
        # The buffer is written earlier now, and nothing else may see that.
        is_private = all(value.use_count == 1 for value in chain[:-1])
        if not (insertion.restrict and is_private and all(map(is_effect_free, between))):
            return None
    moved = _definitions_to_move(insertion.operands[1:], between)
    return None if moved is None else Plan(insertion, user, position, moved)


def _definitions_to_move(
    values: Iterable[Value], between: Sequence[Operation]
) -> list[Operation] | None:
    """The ops that the values need among `between`; None if one cannot go before the first."""
    needed, pending = set(), list(values)
    while pending:
        if is_available(value := pending.pop(), between[0]) or (op := value.owner) in needed:
            continue
        if op is between[0] or not is_effect_free(op):
            return None
        needed.add(op)
        pending += used_values(op)
    return [op for op in between if op in needed]


def apply(plan: Plan, rewriter: Rewriter) -> None:
    insertion, empty = plan.insertion, plan.user.operands[plan.position]
    for op in plan.moved:
        rewriter.move(op, before=plan.user)
    builder, place = rewriter.before(plan.user, insertion), insertion.dest
    if not isinstance(insertion, MaterializeInDestinationOp):
        place = slicing.extract(
            builder, place, insertion.slice, insertion.source.tensor_type
        ).result
    elif not insertion.on_tensors:
        type_ = empty.tensor_type.with_shape(place.shaped_type.shape)
        place = as_tensor(builder, place, type_)
        # Only one op may claim to be the only tensor of a buffer.
        rewriter.update(insertion, restrict=None)
    place = slicing.cast_to(builder, place, empty.tensor_type)
    rewriter.set_operand(plan.user, plan.position, place)
    rewriter.erase_dead([empty])
