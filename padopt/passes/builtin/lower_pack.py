"""`--lower-pack`."""

from dataclasses import dataclass

from padopt.dialects.linalg.relayout import RelayoutOp
from padopt.ir import Operation
from padopt.passes import Context, Pass
from padopt.rewrite.declined import Declined
from padopt.transforms.layout import lower_pack


@dataclass(frozen=True)
class LowerPack(Pass):
    """Lower linalg.pack to pad, expand_shape and transpose, and linalg.unpack to the inverse."""

    def run(self, root: Operation, context: Context) -> None:
        rewriter = context.rewriter
        for op in context.ops(root, RelayoutOp):
            plan = lower_pack.plan(op)
            if isinstance(plan, Declined):
                context.declined(op, plan)
                continue
            context.applied(op, *plan.remark)
            lower_pack.apply(plan, rewriter)
