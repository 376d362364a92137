"""Gives the destination of an op a buffer of its own, and may have the op work on that buffer.

    %r = tensor.insert %v into %t[%i]
    =>
    %buffer = memref.alloc()
    bufferization.materialize_in_destination %t in writable %buffer
    memref.store %v, %buffer[%i]
    %r = bufferization.to_tensor %buffer restrict writable

With `destination_only` the op stays on tensors, and updates the tensor that stands for the buffer.
The op must have one tensor among its results, and a destination for it. A `vector.mask` has that of
the write inside it. A `bufferization.alloc_tensor` has none, and simply becomes the buffer.
"""

from typing import NamedTuple

from padopt.dialects.bufferization import AllocTensorOp
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.tensor import InsertSliceOp
from padopt.ir import LoopLike, Operation, TensorType, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.buffers import allocation
from padopt.transforms.buffers.allocation import Options
from padopt.transforms.utils import slicing
from padopt.transforms.utils.destinations import destination_position, is_uninitialised

_HAVE_A_FORM_ON_BUFFERS = ("tensor.insert", "vector.transfer_write")


class Plan(NamedTuple):
    result: Value
    writer: Operation
    """The op that has the destination: that of `result`, or the one that it masks."""
    position: int | None
    """That of the destination among the writer's operands; None for an `alloc_tensor`."""
    options: Options
    destination_only: bool


def plan(op: Operation, options: Options, destination_only: bool) -> Plan | Declined:
    tensors = [result for result in op.results if isinstance(result.type, TensorType)]
    if len(tensors) != 1:
        message = f"{op.name} has {len(tensors)} ranked tensors as results, not one"
        return Declined("unsupported-op", message, hint="match an op that makes one tensor")
    [result] = tensors
    if result.tensor_type.encoding is not None:
        message = f"{result} has an encoding, which may give it another layout in memory"
        return Declined("has-encoding", message, result, hint="set the encoding afterwards")
    if isinstance(op, AllocTensorOp):
        return Plan(result, op, None, options, False)
    writer = getattr(op, "masked_op", None) or op
    position = destination_position(result if writer is op else writer.results[0])
    if isinstance(op, LoopLike):
        # Only the start gets a buffer, so it does not matter whether the loop keeps the sizes.
        position = len(op.operands) - len(op.results) + result.index
    if position is None:
        message = f"{op.name} has no destination that could get a buffer"
        hint = "use structured.rewrite_in_destination_passing_style first"
        return Declined("unsupported-op", message, hint=hint)
    if not (destination_only or _has_form_on_buffers(writer)):
        message = f"padopt has no form of {op.name} on buffers"
        return Declined("unsupported-op", message, hint="set bufferize_destination_only")
    return Plan(result, writer, position, options, destination_only)


def _has_form_on_buffers(op: Operation) -> bool:
    if isinstance(op, InsertSliceOp):
        return op.has_unit_strides and not op.dropped_dims
    return isinstance(op, LinalgOp) or op.name in _HAVE_A_FORM_ON_BUFFERS


def apply(plan: Plan, rewriter: Rewriter) -> tuple[Value, Value]:
    """Rewrite the op. Returns the buffer, and the tensor that stands for it."""
    op, options = plan.result.owner, plan.options
    builder = rewriter.before(op)
    if isinstance(op, AllocTensorOp):
        dest = op.copy
        sizes = op.dynamic_sizes if dest is None else slicing.stated_sizes(builder, dest)
    else:
        assert plan.position is not None
        dest = plan.writer.operands[plan.position]
        sizes = slicing.stated_sizes(builder, dest)
    buffer = allocation.allocate(builder, plan.result, sizes, options, rewriter)
    if dest is not None and not is_uninitialised(dest):
        allocation.copy_into(builder, dest, buffer, options)
    if plan.position is not None and not plan.destination_only:
        _update_buffer(builder, plan, buffer)
    tensor = allocation.as_tensor(builder, buffer, plan.result.type)
    if plan.position is not None and plan.destination_only:
        rewriter.set_operand(plan.writer, plan.position, tensor)
    else:
        rewriter.replace(op, [tensor])
    return buffer, tensor


def _update_buffer(builder: Builder, plan: Plan, buffer: Value) -> None:
    """Build what the op does, on the buffer."""
    op, writer = plan.result.owner, plan.writer
    if isinstance(op, LinalgOp):
        inputs = [
            allocation.view_for_reading(builder, value) if value.type is not arg.type else value
            for value, arg in zip(op.inputs, op.region.block.arguments, strict=False)
        ]
        builder.insert(op.with_operands(inputs, [buffer]))
    elif isinstance(op, InsertSliceOp):
        view = slicing.subview(builder, buffer, op.slice)
        allocation.copy_into(builder, op.source, view, plan.options)
    elif op.name == "tensor.insert":
        builder.create("memref.store", value=op.operands[0], memref=buffer, indices=op.operands[2:])
    else:
        operands = [writer.operands[0], buffer, *writer.operands[2:]]
        write = type(writer)(operands, [], dict(writer.attributes))
        if writer is not op:
            masked = write

            def body(inside: Builder, _: object) -> list[Value]:
                inside.insert(masked)
                return []

            region = builder.region([], "vector.yield", body)
            write = type(op)(op.operands, [], dict(op.attributes), [region])
        builder.insert(write)
