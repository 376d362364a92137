"""The `--pad-strides` pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from padopt.analysis.bounds import Bounds
from padopt.diagnostics import Diagnostic, Note
from padopt.dialects.common.memory import memref_type
from padopt.ir import Attribute, IntegerAttr, Operation
from padopt.passes import Context, Pass, UsageError, option
from padopt.passes.builtin._memory_space import read_memory_space
from padopt.transforms.layout.strides import rows
from padopt.transforms.layout.strides.budget import Budget
from padopt.transforms.layout.strides.rows import Allocation, Plan


@dataclass(frozen=True)
class PadStrides(Pass):
    """Give buffers longer rows, and keep their shapes.

    This starts rows on cache lines, or avoids bank conflicts in shared memory. See
    docs/passes/buffers.md.

    Group: Change layouts and buffers
    Example: padopt docs/examples/shared-memory.mlir --pad-strides='skew=4 memory-space=3'
    """

    multiple_of: int | None = option(
        None, "Round each row up to a multiple of this many bytes.", main=True, minimum=1
    )
    skew: int = option(0, "Then add this many bytes to each row.")
    memory_space: int | str | None = option(
        None, "Pad only buffers in this memory space: a number, or an attribute of a dialect."
    )
    max_bytes: int | None = option(
        None, "The most that those buffers may take in one function, all together.", minimum=1
    )

    def check(self) -> None:
        if self.multiple_of is None and not self.skew:
            raise UsageError("needs a multiple or a skew, as in --pad-strides=64 or skew=4")
        read_memory_space(self.memory_space)

    def run(self, root: Operation, context: Context) -> None:
        space = read_memory_space(self.memory_space)
        by_function: dict[Operation, list[Allocation]] = {}
        for op in root.walk():
            if isinstance(op, Allocation) and _is_in(op, space):
                by_function.setdefault(_function_of(op, root), []).append(op)
        if not by_function:
            where = "" if space is None else f" in memory space {self.memory_space}"
            message = f"--pad-strides found no memref.alloc or memref.alloca{where}"
            context.unmatched("matches-no-op", message, Note("hint: run it after bufferization"))
        for function, buffers in by_function.items():
            rows.apply(self._plan(function, buffers, context), context.rewriter)

    def _plan(
        self, function: Operation, buffers: Sequence[Allocation], context: Context
    ) -> list[Plan]:
        """Plans for the buffers of one function, in order, as far as `max_bytes` allows."""
        bounds, plans = context.rewriter.analyses.get(Bounds), []
        options = rows.Options(self.multiple_of or 0, self.skew)
        budget = Budget(self.max_bytes, function, buffers, bounds) if self.max_bytes else None
        for op in filter(context.selected, buffers):
            plan = rows.plan(op, options, bounds)
            if isinstance(plan, Plan) and budget:
                plan = budget.spend(plan) or plan
            if isinstance(plan, Plan):
                plans.append(plan)
                row = plan.row.constant or "a dynamic number of"
                context.applied(op, "padded-rows", f"gave {op.memref.type} rows of {row} elements")
            elif plan is not None and plan.code == rows.NOT_WHOLE_ELEMENTS:
                context.emit(Diagnostic("error", plan.code, plan.message, op.location, plan.notes))
            elif plan is not None:
                context.declined(op, plan)
        return plans


def _is_in(op: Allocation, space: Attribute | None) -> bool:
    own = memref_type(op.memref).space
    if not isinstance(space, IntegerAttr):
        return space is None or own is space
    # The default space is 0, and the type of the number does not matter.
    return space.value == (own.value if isinstance(own, IntegerAttr) else own or 0)


def _function_of(op: Operation, root: Operation) -> Operation:
    """The function around the op, which may be of an unknown dialect, as `gpu.func` is."""
    functions = (each for each in op.ancestors() if each.is_function or each.name.endswith(".func"))
    return next(functions, root)
