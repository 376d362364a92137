"""The script op that vectorizes."""

from collections.abc import Sequence

from padopt.analysis.bounds import Bounds
from padopt.dialects.transform.tiling import VectorizeOp
from padopt.ir import Operation, Size, integer_of
from padopt.rewrite.declined import Declined
from padopt.script.adapters import adapter
from padopt.script.failures import Payloads
from padopt.script.state import Made, State
from padopt.transforms import vectors


@adapter(VectorizeOp)
def vectorize(op: VectorizeOp, state: State) -> Payloads:
    sizes = state.sizes(op, op.static_vector_sizes, op.vector_sizes)
    bounds = state.rewriter.analyses.get(Bounds)
    plans: dict[Operation, vectors.Plan] = {}

    def add_plan(target: Operation) -> Made | Declined:
        limits = _limits(op, sizes[target])
        if isinstance(limits, Declined):
            return limits
        plan = vectors.plan(target, bounds, limits=limits)
        if isinstance(plan, Declined):
            return plan
        for pad in vectors.pads_read_by([target]):
            if not isinstance(pad_plan := vectors.plan(pad, bounds), Declined):
                plans.setdefault(pad, pad_plan)
        plans[target] = plan
        state.context.applied(target, "vectorized", plan.remark)
        for dim, (equal, limit) in enumerate(zip(vectors.sizes_of(plan.op), limits, strict=False)):
            if not any(bounds.proves(size, "<=", limit) for size in equal):
                message = f"dim {dim} is not proven to fit {limit}; past that, results are wrong"
                state.context.warn(target, "unproven-vector-size", message)
        return []

    # The targets are rewritten together, also if one is declined, so that they share registers.
    try:
        return state.each(op, Operation, add_plan)
    finally:
        in_order = [plans[each] for each in state.root.walk() if each in plans]
        vectors.apply(in_order, state.rewriter)


def _limits(op: VectorizeOp, sizes: Sequence[Size]) -> list[int] | Declined:
    limits = [limit for limit in map(integer_of, sizes) if limit is not None]
    if len(limits) < len(sizes) or any(op.scalable_sizes):
        message = "not vectorized: each vector size must be a constant, and not scalable"
        return Declined("bad-vector-size", message)
    return limits
