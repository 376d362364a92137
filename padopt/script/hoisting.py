"""The script ops that hoist pads."""

from padopt.dialects.tensor import PadOp
from padopt.dialects.transform.rewrites import BuildPackingLoopNestOp, HoistPadOp
from padopt.rewrite.declined import Declined
from padopt.script.adapters import adapter
from padopt.script.failures import Payloads, definite
from padopt.script.state import Made, State
from padopt.transforms.hoisting.pads import Options, apply, plan
from padopt.transforms.hoisting.pads.nest import is_crossed
from padopt.transforms.hoisting.pads.planning import plan_above
from padopt.transforms.hoisting.pads.remarks import describe
from padopt.transforms.hoisting.pads.rewriting import build_copy_nest, record_refusal


@adapter(HoistPadOp)
def hoist_pad(op: HoistPadOp, state: State) -> Payloads:
    context = state.context
    if op.num_loops < 0:
        raise definite(op, "bad-size", f"the number of loops is negative: {op.num_loops}")
    options = Options(op.num_loops, tuple(op.transpose), outputs=True)
    records = context.records if context.wants_records else None

    def hoist(pad: PadOp) -> Made | Declined:
        decision = plan(pad, options, state.rewriter.analyses)
        if isinstance(decision, Declined):
            record_refusal(pad, decision, records)
            return decision
        context.applied(pad, *describe(decision))
        return [apply(decision, state.rewriter, records).pad]

    return state.each(op, PadOp, hoist)


@adapter(BuildPackingLoopNestOp)
def build_packing_loop_nest(op: BuildPackingLoopNestOp, state: State) -> Payloads:
    pads, loops = state.ops(op.target), state.ops(op.loop)
    if len(pads) != 1 or len(loops) != 1:
        message = (
            f"requires exactly one target and one loop handle (got {len(pads)} and {len(loops)})"
        )
        raise definite(op, "handle-size", message)
    pad, loop = pads[0], loops[0]
    if not isinstance(pad, PadOp) or not is_crossed(loop):
        message = (
            "requires exactly 2 non-null handles: to a tensor.pad and to an scf.for, "
            f"not to {pad.name} and {loop.name}"
        )
        raise definite(op, "wrong-op-kind", message)
    if not state.context.selected(pad):
        return [[]]
    decision = plan_above(pad, loop, tuple(op.transpose), state.rewriter.analyses)
    if isinstance(decision, Declined):
        raise definite(op, decision.code, f"could not build packing loop nest: {decision.message}")
    state.context.applied(pad, "packing-nest", "built a copy nest; the pad stays in its loop")
    return [[build_copy_nest(decision, state.rewriter)]]
