"""`--canonicalize`."""

from dataclasses import dataclass

from padopt.dialects.tensor import PadOp
from padopt.ir import Operation
from padopt.passes import Context, Pass
from padopt.rewrite.declined import Declined
from padopt.transforms.canonical import canonicalize
from padopt.transforms.pads import negative_amount

_UNSETTLED = Declined(
    "not-settled",
    "stopped at the limit on rewrites; the IR is right, but may not be as simple as it can be",
    hint="run --canonicalize again",
)


@dataclass(frozen=True)
class Canonicalize(Pass):
    """Fold constants, casts, dims, slices and pads, simplify index math, and erase dead code."""

    def run(self, root: Operation, context: Context) -> None:
        before = _count_ops(root) if context.remarks else 0
        if not canonicalize(root, context.rewriter, context.selected):
            context.declined(root, _UNSETTLED)
        if context.remarks:
            message = f"ops before: {before}; ops after: {_count_ops(root)}"
            context.applied(root, "canonicalized", message)
        for pad in context.ops(root, PadOp):
            if refusal := negative_amount(pad):
                context.declined(pad, refusal)


def _count_ops(root: Operation) -> int:
    return sum(1 for _ in root.walk()) - 1
