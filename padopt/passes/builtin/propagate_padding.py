"""`--propagate-padding`."""

from dataclasses import dataclass

from padopt.ir import Operation
from padopt.passes import Context, Pass, option
from padopt.passes.builtin._alignment import report_barriers
from padopt.transforms.padding.core import engine
from padopt.transforms.padding.function import propagate


@dataclass(frozen=True)
class PropagatePadding(Pass):
    """Remove the unpads and pads between padded ops.

    It is for ops that were padded one by one, by --pad or by another tool. See
    docs/passes/align.md.

    Group: Pad
    Example: padopt docs/examples/mlp.mlir --pad='16 op=linalg.matmul' --propagate-padding
    """

    finite_math: bool = option(False, "Assume that no data is infinite or NaN.")

    def run(self, root: Operation, context: Context) -> None:
        plan = propagate.plan(root, context.rewriter.analyses, self.finite_math, context.selected)
        for pad in plan.pads:
            context.applied(
                pad, "propagated", f"{pad.operands[0]} is now computed with its padding"
            )
        report_barriers(engine.apply(plan, context.rewriter), context)
