"""The `--fuse-pad` pass."""

from dataclasses import dataclass

from padopt.dialects.tensor import PadOp
from padopt.ir import Operation
from padopt.passes import Context, Pass, option
from padopt.rewrite.declined import Declined
from padopt.transforms.padding import fuse_pad
from padopt.transforms.padding.copied_source import can_copy_source, copy_source
from padopt.transforms.utils.pads import pads_around


@dataclass(frozen=True)
class FusePad(Pass):
    """Have each pad's producer write straight into the padded tensor."""

    copy: bool = option(
        False, "Where that fails outside a loop, write the interior by linalg.copy."
    )

    def run(self, root: Operation, context: Context) -> None:
        for pad in sorted(context.ops(root, PadOp), key=pads_around, reverse=True):
            plan = fuse_pad.plan(pad)
            if isinstance(plan, Declined) and self.copy and can_copy_source(pad):
                copy_source(pad, context.rewriter)
                plan = fuse_pad.plan(pad)
            if isinstance(plan, Declined):
                context.declined(pad, plan)
                continue
            context.applied(pad, *plan.remark)
            fuse_pad.apply(plan, context.rewriter)
