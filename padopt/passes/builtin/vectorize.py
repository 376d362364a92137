"""The `--vectorize` pass."""

from dataclasses import dataclass

from padopt.analysis.bounds import Bounds
from padopt.ir import Operation, Tileable
from padopt.passes import Context, Pass, option
from padopt.passes.builtin._linalg_targets import find_targets
from padopt.rewrite.declined import Declined
from padopt.transforms import vectors


@dataclass(frozen=True)
class Vectorize(Pass):
    """Turn small linalg ops and pads into vector ops.

    Tile first, or use --auto-schedule. Float sums may be fused and reordered. See
    docs/passes/vectorize.md.

    Group: Schedule
    Example: padopt docs/examples/plain-matmul.mlir --tile=2,8,1 --pad --vectorize
    """

    op: str | None = option(
        None, "Only ops of these names, with the pads that they read. A name may hold *."
    )
    max_elements: int = option(
        vectors.MAX_ELEMENTS, "Decline an op whose loops span more elements than this.", minimum=1
    )

    def run(self, root: Operation, context: Context) -> None:
        named = find_targets(root, context, "--vectorize", self.op, {}, Tileable)
        chosen = {*named, *vectors.pads_read_by(named)}
        bounds = context.rewriter.analyses.get(Bounds)
        plans: dict[Operation, vectors.Plan] = {}
        for op in context.ops(root, Operation):
            is_copy = self.op is None and vectors.is_copy(op, plans)
            if op not in chosen and not is_copy:
                continue
            plan = vectors.plan(op, bounds, self.max_elements)
            if not isinstance(plan, Declined):
                context.applied(op, "vectorized", plan.remark)
                plans[op] = plan
            elif not is_copy:
                context.declined(op, plan)
        vectors.apply(list(plans.values()), context.rewriter)
