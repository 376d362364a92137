"""The `--fuse-pad` pass."""

from dataclasses import dataclass

from padopt.dialects.tensor import PadOp
from padopt.ir import Operation
from padopt.passes import Context, Pass, option
from padopt.rewrite.declined import Declined
from padopt.transforms.padding import copied_source, fuse_pad
from padopt.transforms.utils.pads import pads_around


@dataclass(frozen=True)
class FusePad(Pass):
    """Have a pad's producer write into the padded tensor.

    One-shot bufferization then gives the two one buffer, and copies nothing. See
    docs/passes/buffers.md.

    Group: Change layouts and buffers
    Example: padopt docs/examples/halo.mlir --fuse-pad
    """

    copy: bool = option(
        False, "Outside loops, write the interior by linalg.copy if that fails or others read it."
    )

    def run(self, root: Operation, context: Context) -> None:
        for pad in sorted(context.ops(root, PadOp), key=pads_around, reverse=True):
            plan = fuse_pad.plan(pad)
            needs_copy = isinstance(plan, Declined) or copied_source.has_other_readers(pad)
            if self.copy and needs_copy and copied_source.can_copy_source(pad):
                copied_source.copy_source(pad, context.rewriter)
                plan = fuse_pad.plan(pad)
            if isinstance(plan, Declined):
                context.declined(pad, plan)
                continue
            context.applied(pad, *plan.remark)
            fuse_pad.apply(plan, context.rewriter)
