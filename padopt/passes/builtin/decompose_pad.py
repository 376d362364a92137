"""`--decompose-pad`."""

from dataclasses import dataclass

from padopt.dialects.tensor import PadOp
from padopt.ir import Operation
from padopt.passes import Context, Pass
from padopt.rewrite.declined import Declined
from padopt.transforms.padding.lowering import decompose_pad
from padopt.transforms.utils.pads import pads_around

_BACKGROUNDS = {
    "fill": "tensor.empty, linalg.fill",
    "generate": "tensor.generate",
    "guarded": "a guarded tensor.generate",
}


@dataclass(frozen=True)
class DecomposePad(Pass):
    """Rewrite each pad as a fill and an insert_slice.

    See docs/passes/lowering.md.

    Group: Lower
    Example: padopt docs/examples/halo.mlir --decompose-pad
    """

    def run(self, root: Operation, context: Context) -> None:
        rewriter = context.rewriter
        for pad in sorted(context.ops(root, PadOp), key=pads_around, reverse=True):
            plan = decompose_pad.plan(pad, rewriter.analyses)
            if isinstance(plan, Declined):
                context.declined(pad, plan)
                continue
            message = f"rewrote the pad as {_BACKGROUNDS[plan.form]} and tensor.insert_slice"
            context.applied(pad, "decomposed", message)
            decompose_pad.apply(plan, rewriter)
