"""`--lower-pack`."""

from dataclasses import dataclass

from padopt.dialects.linalg.relayout import RelayoutOp
from padopt.ir import Operation
from padopt.passes import Context, Pass
from padopt.rewrite.declined import Declined
from padopt.transforms.layout import lower_pack


@dataclass(frozen=True)
class LowerPack(Pass):
    """Lower packs and unpacks to reshapes and transposes.

    A linalg.pack becomes a pad, an expand_shape and a transpose, and a linalg.unpack the inverse.
    See docs/passes/lowering.md.

    Group: Lower
    Example: padopt docs/examples/dense.mlir --pack='m=8 n=16 k=4' --lower-pack
    """

    def run(self, root: Operation, context: Context) -> None:
        rewriter = context.rewriter
        for op in context.ops(root, RelayoutOp):
            plan = lower_pack.plan(op)
            if isinstance(plan, Declined):
                context.declined(op, plan)
                continue
            context.applied(op, *plan.remark)
            lower_pack.apply(plan, rewriter)
