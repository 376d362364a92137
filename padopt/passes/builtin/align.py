"""`--align`."""

from dataclasses import dataclass
from typing import Literal

from padopt.analysis.functions import defined_functions
from padopt.analysis.symbol_uses import SymbolUsers
from padopt.analysis.workload import work_growths
from padopt.diagnostics import Note
from padopt.dialects.linalg.structured import IndexedOp
from padopt.ir import Operation, Shape
from padopt.passes import Context, UsageError, option
from padopt.passes.builtin._alignment import AlignmentOptions, report_barriers
from padopt.passes.builtin._unknown_ops import warn_left_alone
from padopt.rewrite.declined import Declined
from padopt.transforms.cleanup.resolve_shapes import keeping_lowerable
from padopt.transforms.padding.core import engine
from padopt.transforms.padding.core.growth import Plan, grown_type
from padopt.transforms.padding.function import align, boundary, propagate
from padopt.transforms.padding.function.remarks import describe_loops


@dataclass(frozen=True)
class Align(AlignmentOptions):
    """Pad a whole function once, to align its matmuls.

    Each matmul and convolution is brought to a multiple, with one pad for each argument and one
    unpad for each result. In between, the tensors stay padded. See docs/passes/align.md.

    Group: Pad
    Example: padopt docs/examples/mlp.mlir --align=16 --canonicalize --cse
    """

    boundary: Literal["same", "padded"] = option(
        "same", "Pad and unpad inside each function, or give it a padded signature."
    )
    finite_math: bool = option(False, "Assume that no data is infinite or NaN.")
    max_inner_work: float = option(
        1.5, "Pad inside a merged dim, such as heads, unless a matmul grows by a larger factor."
    )

    def check(self) -> None:
        super().check()
        if not self.max_inner_work >= 1:
            raise UsageError(f"'max-inner-work' must be at least 1, not {self.max_inner_work}")

    def run(self, root: Operation, context: Context) -> None:
        with keeping_lowerable(root, context.rewriter):
            self._align(root, context)

    def _align(self, root: Operation, context: Context) -> None:
        warn_left_alone(self.unjudged(root, context), "--align", context)
        wanted, rewriter = self.multiples(root, context), context.rewriter
        if context.lines is None:
            align.resolve(root, wanted, rewriter)
            wanted = {op: multiples for op, multiples in wanted.items() if op.parent is not None}
        decision = align.plan(
            root,
            wanted,
            rewriter.analyses,
            self.max_work,
            self.finite_math,
            self.max_inner_work,
            self.boundary == "padded",
        )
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
        self._warn_of_growth(root, decision.plan, context)
        outcome = engine.apply(decision.plan, rewriter)
        report_barriers(outcome, context)
        if self.boundary == "padded":
            self._pad_signatures(root, outcome, context)

    def _warn_of_growth(self, root: Operation, plan: Plan, context: Context) -> None:
        """Warn of the function that grows most, if it more than doubles and passes `max-work`."""

        def padded_shape(op: IndexedOp, position: int) -> Shape:
            return grown_type(op.operands[position], plan.of_operand(op, position)).shape

        growths = work_growths(root, padded_shape) if plan.links else {}
        large = [op for op, factor in growths.items() if factor > max(2, self.max_work or 0)]
        if large and not context.has_said("more-work"):
            worst = max(large, key=growths.__getitem__)
            more = f"; other functions that more than double: {len(large) - 1}" if large[1:] else ""
            message = f"--align gives this function {growths[worst]:.1f} times its multiply-adds"
            hint = "hint: max-work=FACTOR leaves a dim alone if it would grow by more than that"
            context.warn(worst, "more-work", message + more, Note(hint))

    def _pad_signatures(self, root: Operation, outcome: engine.Outcome, context: Context) -> None:
        rewriter, callers = context.rewriter, set()
        symbols = SymbolUsers(root)
        for function in defined_functions(root):
            plan = boundary.plan(function, outcome, symbols)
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


def _describe(op: IndexedOp, plan: Plan) -> str:
    shaped = [(n, value) for n, value in enumerate(op.inputs) if op.maps[n].results]
    types = ", ".join(str(grown_type(value, plan.of_operand(op, n))) for n, value in shaped)
    return f"padded the inputs of {op.name} to {types}"
