"""The canonical patterns in scripts, and the adapter that simplifies affine.min and affine.max."""

from padopt.diagnostics import Note
from padopt.dialects.affine import MaxOp, MinOp
from padopt.dialects.transform.cleanup import PatternsOp
from padopt.dialects.transform.rewrites import SimplifyMinMaxAffineOpsOp
from padopt.rewrite.greedy import Patterns
from padopt.script.adapters import adapter, pattern_set
from padopt.script.failures import Payloads, definite, silenceable
from padopt.script.state import State
from padopt.transforms.cleanup import simplify_min_max
from padopt.transforms.cleanup.canonical import CanonicalPatterns


@pattern_set("canonicalization")
@pattern_set("linalg.tiling_canonicalization")
def canonical_patterns(_: PatternsOp) -> Patterns:
    return CanonicalPatterns()


@adapter(SimplifyMinMaxAffineOpsOp)
def simplify_min_max_ops(op: SimplifyMinMaxAffineOpsOp, state: State) -> Payloads:
    targets: list[MinOp | MaxOp] = []
    for target in dict.fromkeys(state.ops(op.target)):
        if not isinstance(target, MinOp | MaxOp):
            note = Note("target op", target.location)
            raise definite(op, "wrong-target", "target must be affine.min or affine.max", note)
        targets.append(target)
    simplified = 0
    for target in filter(state.context.selected, targets):
        plan = simplify_min_max.plan(target, state.rewriter.analyses)
        if isinstance(plan, simplify_min_max.Plan):
            dropped = len(target.map.results) - len(plan.map.results)
            state.context.applied(target, "simplified", f"results that never win: {dropped}")
            simplify_min_max.apply(plan, state.rewriter)
            simplified += 1
    if not simplified:
        message = "the transform failed to simplify any of the target operations"
        raise silenceable(op, "all-results-needed", message)
    return []
