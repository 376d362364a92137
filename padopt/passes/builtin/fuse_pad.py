"""The `--fuse-pad` pass."""

from padopt.dialects.tensor import PadOp
from padopt.ir import Operation
from padopt.passes import Context, Pass, frozen
from padopt.rewrite.declined import Declined
from padopt.transforms import fuse_pad
from padopt.transforms.pads import pads_around


@frozen
class FusePad(Pass):
    """Have each pad's producer write straight into the padded tensor."""

    def run(self, root: Operation, context: Context) -> None:
        for pad in sorted(context.ops(root, PadOp), key=pads_around, reverse=True):
            plan = fuse_pad.plan(pad)
            if isinstance(plan, Declined):
                context.declined(pad, plan)
                continue
            context.applied(pad, *plan.remark)
            fuse_pad.apply(plan, context.rewriter)
