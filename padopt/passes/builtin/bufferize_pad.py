"""The `--bufferize-pad` pass."""

from dataclasses import dataclass
from typing import Literal

from padopt.dialects.tensor import PadOp
from padopt.ir import Operation, Value
from padopt.passes import Context, Pass, option
from padopt.passes.builtin._memory_space import read_memory_space
from padopt.rewrite.declined import Declined
from padopt.transforms.buffers import allocation, escapes, pads
from padopt.transforms.buffers.stack import place_of_alloca
from padopt.transforms.utils.pads import pads_around


@dataclass(frozen=True)
class BufferizePad(Pass):
    """Give each pad a buffer of its own.

    The buffer is handed back as a tensor, so the rest of the function stays on tensors. See
    docs/passes/buffers.md.

    Group: Change layouts and buffers
    Example: padopt docs/examples/halo.mlir --bufferize-pad=alloc=stack
    """

    memory_space: int | str | None = option(
        None, "The buffer's memory space: a number, or an attribute of a dialect."
    )
    alloc: Literal["heap", "stack"] = option("heap", "Use memref.alloc, or memref.alloca.")

    def check(self) -> None:
        read_memory_space(self.memory_space)

    def run(self, root: Operation, context: Context) -> None:
        on_heap = allocation.Options(read_memory_space(self.memory_space))
        on_stack = on_heap._replace(alloc_op="memref.alloca")
        for pad in sorted(context.ops(root, PadOp), key=pads_around, reverse=True):
            is_static = pad.result.tensor_type.is_static
            place = place_of_alloca(pad, is_static=is_static) if self.alloc == "stack" else None
            options = on_stack if isinstance(place, Operation) else on_heap
            plan = pads.plan(pad, options, context.rewriter.analyses)
            if isinstance(plan, Declined):
                context.declined(pad, plan)
                continue
            buffer, tensor = pads.apply(plan, context.rewriter)
            context.applied(
                pad, "bufferized", f"gave the pad a {options.alloc_op} of {buffer.type}"
            )
            if isinstance(place, Declined):
                message = f"the pad's buffer is on the heap: {place.message}"
                context.warn(pad, place.code, message, *place.notes)
            elif place is not None:
                _copy_off_the_stack(tensor, context)
                if place is not pad:
                    context.rewriter.move(buffer.owner, before=place)


def _copy_off_the_stack(tensor: Value, context: Context) -> None:
    for user in escapes.copy_before_escapes(tensor, context.rewriter):
        message = f"{user.name} gets a copy on the heap, since it may outlive the pad's buffer"
        context.remark(user, "copied-off-stack", message)
