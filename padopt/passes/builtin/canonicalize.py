"""`--canonicalize`."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from padopt.diagnostics import Diagnostic
from padopt.dialects.tensor import PadOp
from padopt.ir import Operation
from padopt.passes import Context, Pass, option
from padopt.rewrite.declined import Declined
from padopt.rewrite.greedy import MAX_SWEEPS, GreedyOptions
from padopt.transforms.cleanup.canonical import canonicalize
from padopt.transforms.utils.pads import negative_amount

_UNSETTLED = Declined(
    "not-settled",
    "stopped at the limit on rewrites; the IR is right, but may not be as simple as it can be",
    hint="run --canonicalize again",
)


@dataclass(frozen=True)
class Canonicalize(Pass):
    """Fold and simplify ops, and erase dead code.

    It folds constants, casts, dims, slices and pads, and simplifies index math. See
    docs/passes/cleanup.md.

    Group: Clean up
    Example: padopt docs/examples/matmul.mlir --hoist-padding --canonicalize
    """

    max_iterations: int = option(MAX_SWEEPS, "The most sweeps; -1 for any number.", minimum=-1)
    max_num_rewrites: int = option(-1, "The most rewrites in a sweep; -1 for any.", minimum=-1)
    top_down: bool = option(True, "Start each sweep at the first op, not at the last.")
    region_simplify: Literal["disabled", "normal", "aggressive"] | bool = option(
        "disabled", "normal erases dead blocks and block arguments; aggressive merges blocks too."
    )
    test_convergence: bool = option(False, "Fail if a limit is reached before the IR has settled.")

    def run(self, root: Operation, context: Context) -> None:
        before = _count_ops(root) if context.remarks else 0
        if not canonicalize(root, context.rewriter, context.selected, self._greedy_options()):
            if self.test_convergence:
                code, message = _UNSETTLED[:2]
                context.emit(Diagnostic("error", code, message, root.location))
            elif (self.max_iterations, self.max_num_rewrites) == (MAX_SWEEPS, -1):
                context.declined(root, _UNSETTLED)
            else:
                context.remark(root, _UNSETTLED.code, _UNSETTLED.message)
        if context.remarks:
            message = f"ops before: {before}; ops after: {_count_ops(root)}"
            context.applied(root, "canonicalized", message)
        for pad in context.ops(root, PadOp):
            if refusal := negative_amount(pad):
                context.declined(pad, refusal)

    def _greedy_options(self) -> GreedyOptions:
        limits = [None if n < 0 else n for n in (self.max_iterations, self.max_num_rewrites)]
        options = GreedyOptions(limits[0], limits[1], self.top_down)
        if self.region_simplify in ("disabled", False):
            return options
        from padopt.transforms.cleanup.simplify_regions import simplify_regions

        merges = self.region_simplify == "aggressive"
        return options._replace(after_sweep=partial(simplify_regions, merges_blocks=merges))


def _count_ops(root: Operation) -> int:
    return sum(1 for _ in root.walk()) - 1
