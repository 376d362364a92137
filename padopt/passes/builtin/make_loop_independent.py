"""`--make-loop-independent`."""

from dataclasses import dataclass
from functools import cache

from padopt.dialects.tensor import EmptyOp, PadOp
from padopt.ir import Operation
from padopt.passes import Context, Pass, option
from padopt.rewrite.declined import Declined
from padopt.transforms.hoisting.loop_independent import LoopVariance, apply, enclosing_loops, plan


@dataclass(frozen=True)
class MakeLoopIndependent(Pass):
    """Give pads and empties in loops their largest size.

    The op becomes a slice of one whose size is the same in every iteration, which
    --loop-invariant-code-motion can then move. See docs/passes/loop-independent.md.

    Group: Schedule
    Example: padopt docs/examples/shrinking.mlir --make-loop-independent
    """

    loops: int = option(1, "How many of the enclosing loops, at most, to look at.", main=True)

    def run(self, root: Operation, context: Context) -> None:
        rewriter, variance_in = context.rewriter, cache(LoopVariance)
        for op in root.walk():
            if not isinstance(op, PadOp | EmptyOp) or not context.selected(op):
                continue
            if not root.contains(op) or not (loops := enclosing_loops(op)[: self.loops]):
                continue
            decision = plan(op, variance_in(loops[-1]), rewriter.analyses)
            if isinstance(decision, Declined):
                context.declined(op, decision)
            else:
                context.applied(op, *decision.remark(len(loops)))
                apply(decision, rewriter)
