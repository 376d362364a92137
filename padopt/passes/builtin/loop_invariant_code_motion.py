"""`--loop-invariant-code-motion`."""

from dataclasses import dataclass

from padopt.ir import Operation
from padopt.passes import Context, Pass
from padopt.rewrite.declined import Declined
from padopt.transforms.hoisting.licm import Motion, hoist_all_invariants

_MANNERS = {
    "as-is": "",
    "clamped": ", with sizes clamped at 0 since the loop may not run",
    "guarded": ", under a guard since the loop may not run",
}


@dataclass(frozen=True)
class LoopInvariantCodeMotion(Pass):
    """Move ops that never change out of their loops.

    Where a loop may not run, an op that is not proven harmless is clamped or guarded. See
    docs/passes/cleanup.md.

    Group: Clean up
    Example: padopt docs/examples/matmul.mlir --loop-invariant-code-motion
    """

    def run(self, root: Operation, context: Context) -> None:
        def report(op: Operation, outcome: Motion | Declined) -> None:
            if isinstance(outcome, Declined):
                context.declined(op, outcome)
            elif op.constant_value() is None:
                context.applied(op, "moved", f"moved {op.name} out of a loop{_MANNERS[outcome]}")

        hoist_all_invariants(root, context.rewriter, context.selected, report)
