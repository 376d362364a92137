"""Finds the uses of a tensor that may outlive its buffer, if that ends with the tensor's block.

A later canonicalization may fold an op that copies a tensor to that tensor: an insertion that
covers its destination, a pad of nothing, two transposes. So their results count as aliases too.
"""

from collections.abc import Sequence

from padopt.analysis.bounds import Bounds
from padopt.dialects.bufferization import AllocTensorOp
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.tensor import (
    CastOp,
    ConcatOp,
    ExtractSliceOp,
    InsertSliceOp,
    PadOp,
    ParallelInsertSliceOp,
)
from padopt.ir import DYNAMIC, Extent, Operation, Quantity, TensorType, UnrankedTensorType, Value
from padopt.rewrite.rewriter import Rewriter, name_after

_COPY_THEIR_FIRST_OPERAND = (
    "bufferization.alloc_tensor",
    "bufferization.materialize_in_destination",
    "linalg.softmax",
)


def escaping_uses(tensor: Value, bounds: Bounds) -> list[tuple[Operation, Value]]:
    """The ops through which the tensor's buffer may leave its block, each with the alias it uses.

    Those are the block's terminator, ops in other blocks, and ops that get hold of the buffer.
    """
    block, found = tensor.block, []
    aliases, pending = {tensor}, [tensor]
    while pending:
        alias = pending.pop()
        for user in alias.users:
            is_inside = any(op.parent is block for op in (user, *user.ancestors()))
            keeps_it = user.is_unknown or user.name == "bufferization.to_buffer"
            # An unranked alias could not be copied later on.
            keeps_it |= any(isinstance(type_, UnrankedTensorType) for type_ in user.result_types)
            if keeps_it or not is_inside or (user.is_terminator and user.parent is block):
                found.append((user, alias))
                continue
            new = [v for v in _aliases_through(user, alias, bounds) if v not in aliases]
            aliases.update(new)
            pending += new
    return found


def _aliases_through(user: Operation, tensor: Value, bounds: Bounds) -> list[Value]:
    """The tensors that may share the buffer of one that an op uses."""
    if isinstance(user, LinalgOp):
        pairs = zip(user.results, user.outputs, strict=False)
        return [r for r, dest in pairs if dest is tensor or _may_forward(user, tensor, r)]
    if user.name in _COPY_THEIR_FIRST_OPERAND and tensor not in user.operands[1:]:
        return []
    if user.name == "vector.transfer_read":
        writes = (op for op in user.result.users if op.name == "vector.transfer_write")
        return [result for write in writes for result in write.results]
    if isinstance(user, InsertSliceOp | ParallelInsertSliceOp) and user.dest is not tensor:
        whole = user.result if user.results else _forall_result(user)
        return [whole] if _may_cover(user.slice.sizes, user.dest, bounds) else _slices_of(whole)
    if isinstance(user, PadOp | ConcatOp):
        sizes = [Extent(tensor, dim) for dim in range(tensor.tensor_type.rank)]
        return [user.result] if _may_cover(sizes, user.result, bounds) else _slices_of(user.result)
    holder = (user.parent_op if user.is_terminator else None) or user
    blocks = (block for region in holder.regions for block in region.blocks)
    values = [*holder.results, *(argument for block in blocks for argument in block.arguments)]
    return [value for value in values if isinstance(value.type, TensorType)]


def _may_forward(op: LinalgOp, tensor: Value, result: Value) -> bool:
    """Whether the op may simplify to a copy of an input, as `x + 0` or a transpose may."""
    sums = [n for n, kind in enumerate(op.iterators) if kind == "reduction"]
    has_same_elements = tensor.tensor_type.element is result.tensor_type.element
    return has_same_elements and all(op.static_loop_sizes[loop] == 1 for loop in sums)


def _forall_result(insertion: InsertSliceOp | ParallelInsertSliceOp) -> Value:
    output = insertion.dest
    return output.owner.results[output.index - len(output.block.arguments)]


def _may_cover(sizes: Sequence[Quantity], whole: Value, bounds: Bounds) -> bool:
    """Whether a simplification may find that a part of these sizes is the whole tensor."""
    return all(
        bounds.proves(size, "==", Extent(whole, dim))
        if static == DYNAMIC
        else (bounds.upper(size) or 0) >= static
        for dim, (size, static) in enumerate(zip(sizes, whole.tensor_type.shape, strict=True))
    )


def _slices_of(whole: Value) -> list[Value]:
    """The slices that may fold to a part that was put into this tensor."""
    slices, wholes = [], [whole]
    for tensor in wholes:
        for user in tensor.users:
            if isinstance(user, ExtractSliceOp):
                slices.append(user.result)
            elif isinstance(user, InsertSliceOp | PadOp | ConcatOp | CastOp):
                wholes += [] if user.result in wholes else [user.result]
    return slices


def copy_before_escapes(tensor: Value, rewriter: Rewriter) -> list[Operation]:
    """Give each use that may outlive the buffer a copy on the heap. Returns those users."""
    users = []
    for user, alias in escaping_uses(tensor, rewriter.analyses.get(Bounds)):
        # No op but an insertion may stand inside an scf.forall.in_parallel.
        place = user.parent_op if isinstance(user, ParallelInsertSliceOp) else user
        assert place is not None
        if place is not user and user.operands[0] is not alias:
            continue
        copy = rewriter.before(place).insert(AllocTensorOp.create(copy=alias, result=alias.type))
        name_after(copy.result, alias, "copy")
        rewriter.set_operands(user, [copy.result if v is alias else v for v in user.operands])
        users.append(user)
    return users
