"""The `--bufferize-pad` pass."""

from dataclasses import dataclass
from typing import Literal

from padopt.diagnostics import InputError, Note, Source
from padopt.dialects.tensor import PadOp
from padopt.ir import Attribute, DialectAttr, IntegerAttr, Operation, StringAttr, Value
from padopt.passes import Context, Pass, UsageError, option
from padopt.rewrite.declined import Declined
from padopt.syntax.parsing.terms import Terms
from padopt.transforms.buffers import allocation, escapes, pads
from padopt.transforms.utils.pads import pads_around


@dataclass(frozen=True)
class BufferizePad(Pass):
    """Give each pad a buffer of its own, and hand that back as a tensor."""

    memory_space: int | str | None = option(
        None, "The buffer's memory space: a number, or an attribute of a dialect."
    )
    alloc: Literal["heap", "stack"] = option("heap", "Use memref.alloc, or memref.alloca.")

    def check(self) -> None:
        self._space()

    def _space(self) -> Attribute | None:
        if self.memory_space is None:
            return None
        text = str(self.memory_space)
        try:
            space = Terms(Source("memory-space", text)).attribute(text, 0)
        except InputError:
            space = None
        if not isinstance(space, IntegerAttr | DialectAttr | StringAttr):
            example = "a number or an attribute such as #gpu.address_space<workgroup>"
            raise UsageError(f"'memory-space' must be {example}, not '{text}'")
        return space

    def run(self, root: Operation, context: Context) -> None:
        options = allocation.Options(
            self._space(), "memref.alloca" if self.alloc == "stack" else "memref.alloc"
        )
        for pad in sorted(context.ops(root, PadOp), key=pads_around, reverse=True):
            plan = pads.plan(pad, options, context.rewriter.analyses)
            if isinstance(plan, Declined):
                context.declined(pad, plan)
                continue
            buffer, tensor = pads.apply(plan, context.rewriter)
            context.applied(
                pad, "bufferized", f"gave the pad a {options.alloc_op} of {buffer.type}"
            )
            if options.on_stack:
                _keep_the_stack_safe(buffer, tensor, context)


def _keep_the_stack_safe(buffer: Value, tensor: Value, context: Context) -> None:
    for user in escapes.copy_before_escapes(tensor, context.rewriter):
        message = f"{user.name} gets a copy on the heap, since it may outlive the pad's buffer"
        context.remark(user, "copied-off-stack", message)
    if (loop := escapes.hoist_out_of_loops(buffer.owner, context.rewriter)) is not None:
        context.warn(
            tensor.owner,
            "stack-grows",
            "the buffer has a dynamic size, so each iteration takes more of the stack",
            Note("in this loop", loop.location),
            Note("hint: give the pad a static size with --pad, or use alloc=heap"),
        )
