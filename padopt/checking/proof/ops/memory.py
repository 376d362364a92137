"""Buffers that a function allocates, fills and turns into tensors, as `--bufferize-pad` has it.

A buffer holds a symbolic tensor. It may only be written in the iteration and the branch that
allocated it, so that no loop or branch has to carry memory.
"""

from typing import Any

from padopt.checking.proof.buffers import Buffer
from padopt.checking.proof.elements import POISON
from padopt.checking.proof.execution import Execution, Symbolic, means
from padopt.checking.proof.ops import shapes, slices
from padopt.checking.proof.tensors import Tensor
from padopt.checking.proof.terms import Term
from padopt.interpreter.traps import Unsupported
from padopt.ir import Operation


@means("memref.alloc", "memref.alloca", on_buffers=True)
def _allocate(run: Execution, op: Any, *sizes: Term) -> Buffer:
    if op.result.type.layout is not None:
        raise Unsupported("its layout may put two elements in one place")
    return Buffer.holding(shapes.empty(run, op, *sizes), run.place)


@means("memref.dealloc", on_buffers=True)
def _free(run: Execution, op: Operation, buffer: Buffer) -> list[Any]:
    buffer.write(Tensor(buffer.read().shape, POISON), run.place)
    buffer.freeze()
    return []


@means("memref.subview", on_buffers=True)
def _subview(run: Execution, op: Operation, *operands: Any) -> Buffer:
    whole: Buffer = operands[0]
    window = slices.Window(run, op, operands, op.result, whole.read())
    return whole.view(window.extract, window.insert)


@means("memref.dim", on_buffers=True)
def _dim(run: Execution, op: Operation, buffer: Buffer, dim: Term) -> Term:
    size: Term = shapes.size_in_dim(run, op, buffer.read(), dim)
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
    # Once bufferized, the tensor is the buffer, and would change with it.
    buffer.freeze()
    contents = buffer.read()
    return Tensor(run.typed(contents.shape, op.result.type), contents.body)
