"""Adapters for the script ops that bufferize tensors, or that avoid an allocation."""

from typing import cast

from padopt.analysis.bounds import Bounds
from padopt.diagnostics import Note
from padopt.dialects.bufferization import AllocTensorOp
from padopt.dialects.tensor import EmptyOp, PadOp
from padopt.dialects.transform import layouts as ops
from padopt.ir import Operation, Value
from padopt.rewrite.declined import Declined
from padopt.rewrite.listener import Listener
from padopt.script.adapters import adapter
from padopt.script.failures import Payloads, declined
from padopt.script.state import Made, State
from padopt.transforms.buffers import allocation, empty_tensors, escapes, pads, updates


class _NewOps(Listener):
    def __init__(self) -> None:
        self.ops: dict[Operation, None] = {}

    def inserted(self, op: Operation) -> None:
        self.ops |= dict.fromkeys(op.walk())


@adapter(ops.BufferizeToAllocationOp)
def bufferize_to_allocation(op: ops.BufferizeToAllocationOp, state: State) -> Payloads:
    options = allocation.Options(
        op.memory_space,
        cast(allocation.AllocName, op.alloc_op),
        cast(allocation.CopyName, op.memcpy_op),
        op.emit_dealloc,
    )
    buffers: list[Value] = []

    def rewrite(target: Operation) -> Made:
        plan = (
            pads.plan(target, options, state.rewriter.analyses)
            if isinstance(target, PadOp)
            else updates.plan(target, options, op.bufferize_destination_only)
        )
        if options.on_stack and all(
            holder.name == "builtin.module" for holder in target.ancestors()
        ):
            plan = Declined("unsupported-op", "outside a function there is no stack")
        if isinstance(plan, Declined):
            raise declined(op, target, plan, "failed to bufferize operation", "target payload op")
        new = _NewOps()
        rewriter = state.rewriter.with_listener(new)
        if isinstance(plan, pads.Plan):
            buffer, tensor = pads.apply(plan, rewriter)
        else:
            buffer, tensor = updates.apply(plan, rewriter)
        message = f"gave {target.name} a {options.alloc_op} of {buffer.type}"
        state.context.applied(target, "bufferized", message)
        if options.on_stack or options.deallocates:
            _warn_of_escapes(op, tensor, state)
        buffers.append(buffer)
        return [None, list(new.ops)]

    return [buffers, state.each(op, Operation, rewrite)[1]]


def _warn_of_escapes(op: Operation, tensor: Value, state: State) -> None:
    for user, _ in escapes.escaping_uses(tensor, state.rewriter.analyses.get(Bounds))[:1]:
        state.context.warn(
            op,
            "buffer-escapes",
            "the tensor may still be used after its buffer is freed",
            Note(f"{user.name} may keep it past the end of its block", user.location),
            Note("hint: use memref.alloc without emit_dealloc, and let mlir-opt free the buffer"),
        )


@adapter(ops.EliminateEmptyTensorsOp)
def eliminate_empty_tensors(op: ops.EliminateEmptyTensorsOp, state: State) -> Payloads:
    def rewrite(target: Operation) -> Made:
        for inner in filter(state.context.selected, target.walk()):
            if isinstance(inner, empty_tensors.Insertion) and (
                plan := empty_tensors.plan(inner, state.rewriter.analyses)
            ):
                message = f"{plan.user.name} now writes where {inner.name} would copy to"
                state.context.applied(inner, "eliminated-empty", message)
                empty_tensors.apply(plan, state.rewriter)
        return []

    return state.each(op, Operation, rewrite, works_inside=True)


@adapter(ops.EmptyTensorToAllocTensorOp)
def empty_tensor_to_alloc_tensor(op: ops.EmptyTensorToAllocTensorOp, state: State) -> Payloads:
    def rewrite(empty: EmptyOp) -> Made:
        alloc = AllocTensorOp.create(dynamic_sizes=empty.operands, result=empty.result.type)
        state.rewriter.replace(empty, state.rewriter.before(empty).insert(alloc).results)
        return [alloc]

    return state.each(op, EmptyOp, rewrite)
