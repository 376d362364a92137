"""The `--vectorize` pass."""

from dataclasses import dataclass

from padopt.analysis.bounds import Bounds
from padopt.dialects.tensor import PadOp
from padopt.ir import Operation, Tileable
from padopt.passes import Context, Pass, option
from padopt.passes.builtin._linalg_targets import find_targets
from padopt.rewrite.declined import Declined
from padopt.transforms import vectors


@dataclass(frozen=True)
class Vectorize(Pass):
    """Turn small linalg ops and pads into vector ops. Float sums may be fused and reordered."""

    op: str | None = option(
        None, "Only ops of these names, with the pads that they read. A name may hold *."
    )
    max_elements: int = option(
        vectors.MAX_ELEMENTS, "Decline an op whose loops span more elements than this.", minimum=1
    )

    def run(self, root: Operation, context: Context) -> None:
        named = find_targets(root, context, "--vectorize", self.op, {}, Tileable)
        chosen = {*named, *(v.op for op in named for v in op.operands if isinstance(v.op, PadOp))}
        bounds, plans = context.rewriter.analyses.get(Bounds), []
        for op in context.ops(root, Tileable):
            if op not in chosen:
                continue
            plan = vectors.plan(op, bounds, self.max_elements)
            if isinstance(plan, Declined):
                context.declined(op, plan)
            else:
                context.applied(op, "vectorized", plan.remark)
                plans.append(plan)
        vectors.apply(plans, context.rewriter)
