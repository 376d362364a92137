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
    """Move ops that are the same in every iteration out of their loops."""

    def run(self, root: Operation, context: Context) -> None:
        def report(op: Operation, outcome: Motion | Declined) -> None:
            if isinstance(outcome, Declined):
                context.declined(op, outcome)
            elif op.constant_value() is None:
                context.applied(op, "moved", f"moved {op.name} out of a loop{_MANNERS[outcome]}")

        hoist_all_invariants(root, context.rewriter, context.selected, report)
