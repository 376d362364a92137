"""Finds the uses of a tensor that may outlive its buffer, if that ends with the tensor's block."""

from padopt.dialects.bufferization import AllocTensorOp
from padopt.dialects.linalg import LinalgOp
from padopt.ir import LoopLike, Operation, TensorType, UnrankedTensorType, Value
from padopt.rewrite.rewriter import Rewriter, name_after

_COPY_THEIR_FIRST_OPERAND = (
    "bufferization.materialize_in_destination",
    "linalg.pack",
    "linalg.softmax",
    "linalg.unpack",
    "tensor.insert_slice",
    "tensor.pad",
)
_MAKE_A_NEW_TENSOR = ("bufferization.alloc_tensor", "tensor.concat")
_BRANCHES = ("affine.if", "scf.if", "scf.index_switch")


def escaping_uses(tensor: Value) -> list[tuple[Operation, Value]]:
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
            new = [value for value in _aliases_through(user, alias) if value not in aliases]
            aliases.update(new)
            pending += new
    return found


def _aliases_through(user: Operation, tensor: Value) -> list[Value]:
    """The tensors that may share the buffer of one that an op uses."""
    if isinstance(user, LinalgOp):
        return [r for r, dest in zip(user.results, user.outputs, strict=False) if dest is tensor]
    if user.name in _MAKE_A_NEW_TENSOR:
        return []
    if user.name in _COPY_THEIR_FIRST_OPERAND and tensor not in user.operands[1:]:
        return []
    holder = (user.parent_op if user.is_terminator else None) or user
    blocks = (block for region in holder.regions for block in region.blocks)
    values = [*holder.results, *(argument for block in blocks for argument in block.arguments)]
    return [value for value in values if isinstance(value.type, TensorType)]


def copy_before_escapes(tensor: Value, rewriter: Rewriter) -> list[Operation]:
    """Give each use that may outlive the buffer a copy on the heap. Returns those users."""
    users = []
    for user, alias in escaping_uses(tensor):
        copy = rewriter.before(user).insert(AllocTensorOp.create(copy=alias, result=alias.type))
        name_after(copy.result, alias, "copy")
        rewriter.set_operands(user, [copy.result if v is alias else v for v in user.operands])
        users.append(user)
    return users


def hoist_out_of_loops(alloca: Operation, rewriter: Rewriter) -> Operation | None:
    """Move an alloca whose buffer does not escape above the sequential loops around it.

    The stack is freed only when a function returns, so it would grow in each iteration. Returns the
    loop that still holds the op, if its sizes are dynamic.
    """
    for holder in list(alloca.ancestors()):
        if (isinstance(holder, LoopLike) and not holder.is_parallel) or holder.name == "scf.while":
            if alloca.operands:
                return holder
            rewriter.move(alloca, before=holder)
        elif holder.name not in _BRANCHES:
            break
    return None
