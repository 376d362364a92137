"""Buffers that a function allocates, fills and turns into tensors, as `--bufferize-pad` has it.

A buffer holds a symbolic tensor. It may only be written in the iteration and the branch that
allocated it, so that no loop or branch has to carry memory.
"""

from typing import Any

from padopt.checking.proof import integers
from padopt.checking.proof.buffers import Buffer
from padopt.checking.proof.execution import Execution, Symbolic, means
from padopt.checking.proof.integers import FALSE, TRUE
from padopt.checking.proof.ops import shapes, slices
from padopt.checking.proof.tensors import Tensor
from padopt.checking.proof.terms import Term
from padopt.interpreter.storage import forwards_operands, is_view
from padopt.interpreter.traps import Unsupported
from padopt.ir import Operation, TensorType, Value


@means("memref.alloc", "memref.alloca", on_buffers=True)
def _allocate(run: Execution, op: Any, *sizes: Term) -> Buffer:
    if op.result.type.layout is not None:
        raise Unsupported("its layout may put two elements in one place")
    return Buffer.holding(
        shapes.empty(run, op, *sizes), run.place, is_on_stack=op.name == "memref.alloca"
    )


@means("memref.dealloc", on_buffers=True)
def _free(run: Execution, op: Operation, buffer: Buffer) -> list[Any]:
    run.require(FALSE if buffer.storage.is_on_stack else TRUE, "its buffer is on the heap")
    buffer.write(buffer.outline, run.place)
    buffer.freeze(stays_readable=False)
    return []


@means("memref.subview", on_buffers=True)
def _subview(run: Execution, op: Operation, *operands: Any) -> Buffer:
    whole: Buffer = operands[0]
    window = slices.Window(run, op, operands, op.result, whole.outline)
    moves = [integers.negation(integers.is_zero(dim.stride)) for dim in window.ranges]
    if not run.solver.proves(run.path, integers.all_of(moves)):
        raise Unsupported("a stride of 0 would put two of its elements in one place")
    return whole.view(window.extract, window.insert)


@means("memref.dim", on_buffers=True)
def _dim(run: Execution, op: Operation, buffer: Buffer, dim: Term) -> Term:
    size: Term = shapes.size_in_dim(run, op, buffer.outline, dim)
    return size


@means("memref.copy", "bufferization.materialize_in_destination", on_buffers=True)
def _copy(run: Execution, op: Operation, source: Any, dest: Any) -> Symbolic | list[Any]:
    if isinstance(source, Buffer) and source.storage is dest.storage:
        raise Unsupported("its source and its destination may overlap")
    contents, old = (x.read() if isinstance(x, Buffer) else x for x in (source, dest))
    run.require_shape(contents.shape, old.shape)
    if not isinstance(dest, Buffer):
        return Tensor(*contents)
    dest.write(Tensor(old.shape, contents.body), run.place)
    return []


@means("bufferization.to_tensor", on_buffers=True)
def _to_tensor(run: Execution, op: Operation, buffer: Buffer) -> Tensor:
    if buffer.storage.is_on_stack and _may_be_returned(op.result):
        raise Unsupported("its buffer is on the stack, and the function may return it")
    contents = buffer.read()
    # A use of the tensor reads the buffer. With later writes refused, it reads these contents.
    buffer.freeze(stays_readable="writable" not in op.attributes)
    return Tensor(run.typed(contents.shape, op.result.type), contents.body)


def _may_be_returned(tensor: Value) -> bool:
    """Whether the tensor, or a view of it, may be a result of its function."""
    aliases = [tensor]
    for alias in aliases:
        for user in alias.users:
            if user.name == "func.return":
                return True
            owner = user.parent_op if user.name in ("scf.yield", "affine.yield") else user
            if owner and (owner is not user or is_view(user) or forwards_operands(user)):
                found = [x for x in owner.results if isinstance(x.type, TensorType)]
                aliases += [x for x in found if x not in aliases]
    return False
