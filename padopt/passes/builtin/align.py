"""`--align`."""

from dataclasses import dataclass
from typing import Literal

from padopt.dialects.linalg import LinalgOp
from padopt.ir import Operation
from padopt.passes import Context, UsageError, option
from padopt.passes.builtin._alignment import AlignmentOptions, report_barriers
from padopt.rewrite.declined import Declined
from padopt.transforms.padding.core import engine
from padopt.transforms.padding.core.growth import Plan, grown_type
from padopt.transforms.padding.function import align, boundary, propagate
from padopt.transforms.padding.function.remarks import describe_loops


@dataclass(frozen=True)
class Align(AlignmentOptions):
    """Pad each function once, so that its matmuls and convolutions have aligned sizes."""

    max_work: float | None = option(None, "Leave a dim alone if it would grow by a larger factor.")
    boundary: Literal["same", "padded"] = option(
        "same", "Pad and unpad inside each function, or give it a padded signature."
    )
    finite_math: bool = option(False, "Assume that no data is infinite or NaN.")

    def check(self) -> None:
        super().check()
        if self.max_work is not None and not self.max_work >= 1:
            raise UsageError(f"'max-work' must be at least 1, not {self.max_work}")

    def run(self, root: Operation, context: Context) -> None:
        wanted, rewriter = self.multiples(root, context), context.rewriter
        decision = align.plan(root, wanted, rewriter.analyses, self.max_work, self.finite_math)
        for op in wanted:
            if op in decision.declined:
                context.declined(op, decision.declined[op])
            elif op in decision.plan.links:
                context.applied(op, "aligned", _describe(op, decision.plan))
            if loops := decision.too_costly.get(op):
                message = f"left {describe_loops(op, loops)} of {op.name} alone"
                context.remark(
                    op, "too-costly", f"{message}: max-work={self.max_work:g} forbids it"
                )
        outcome = engine.apply(decision.plan, rewriter)
        report_barriers(outcome, context)
        if self.boundary == "padded":
            self._pad_signatures(root, outcome, context)

    def _pad_signatures(self, root: Operation, outcome: engine.Outcome, context: Context) -> None:
        rewriter, callers = context.rewriter, set()
        for function in [op for op in root.walk() if op.is_function and op.regions[0].blocks]:
            plan = boundary.plan(function, outcome)
            if isinstance(plan, Declined):
                context.declined(function, plan)
            elif plan:
                for argument in plan.kept:
                    message = f"{argument} is still padded inside: its size or padding is not fixed"
                    context.warn(argument.location, "boundary-kept", message)
                boundary.apply(plan, rewriter)
                callers |= {op for call in plan.calls for op in call.ancestors() if op.is_function}
        # Around each call, the caller's own unpads and pads now meet the new ones.
        for caller in filter(callers.__contains__, root.walk()):
            engine.apply(
                propagate.plan(caller, rewriter.analyses, self.finite_math, lambda op: True),
                rewriter,
            )


def _describe(op: LinalgOp, plan: Plan) -> str:
    shaped = [(n, value) for n, value in enumerate(op.inputs) if op.maps[n].results]
    types = ", ".join(str(grown_type(value, plan.of_operand(op, n))) for n, value in shaped)
    return f"padded the inputs of {op.name} to {types}"
