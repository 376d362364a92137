"""The script ops that lower pads and packs, or make their sizes loop-independent."""

from functools import cache, partial

from padopt.diagnostics import Note
from padopt.dialects.linalg.relayout import PackOp, RelayoutOp, UnPackOp
from padopt.dialects.tensor import EmptyOp, PadOp
from padopt.dialects.transform.cleanup import PatternsOp
from padopt.dialects.transform.rewrites import (
    LowerPackOp,
    LowerUnPackOp,
    MakeLoopIndependentOp,
    RewriteInDestinationPassingStyleOp,
)
from padopt.ir import Operation
from padopt.rewrite.declined import Declined
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.script.adapters import adapter, pattern_set
from padopt.script.failures import Payloads, declined, silenceable
from padopt.script.state import Made, State
from padopt.transforms.buffers import destination_style
from padopt.transforms.hoisting import loop_independent
from padopt.transforms.layout import lower_pack
from padopt.transforms.padding.lowering import decompose_pad


@pattern_set("linalg.decompose_pad")
def decompose_pads(_: PatternsOp) -> Patterns:
    patterns = Patterns()

    @patterns.on("tensor.pad")
    def decompose(pad: PadOp, rewriter: Rewriter) -> bool:
        plan = decompose_pad.plan(pad, rewriter.analyses)
        if isinstance(plan, Declined):
            return False
        decompose_pad.apply(plan, rewriter)
        return True

    return patterns


@adapter(RewriteInDestinationPassingStyleOp)
def give_destinations(op: RewriteInDestinationPassingStyleOp, state: State) -> Payloads:
    def rewrite(target: Operation) -> Made | Declined:
        plan = destination_style.plan(target, state.rewriter.analyses)
        if isinstance(plan, Declined):
            return plan
        message = f"rewrote {target.name} to write into a destination"
        state.context.applied(target, "given-destination", message)
        return [destination_style.apply(plan, state.rewriter)]

    return state.each(op, Operation, rewrite)


@adapter(LowerPackOp)
def lower_packs(op: LowerPackOp, state: State) -> Payloads:
    return state.each(op, PackOp, partial(_lower, state, op.with_insert_slice))


@adapter(LowerUnPackOp)
def lower_unpacks(op: LowerUnPackOp, state: State) -> Payloads:
    def lower(target: UnPackOp) -> Made | Declined:
        made = _lower(state, op.with_extract_slice, target)
        if isinstance(made, Declined) or len(op.results) == len(made):
            return made
        # LLVM 24 has a fifth handle, to the copy that follows the slice unless there is one tile.
        empty, *_, slice_ = made
        return [*made, list(slice_.result.users) if empty and isinstance(slice_, Operation) else []]

    return state.each(op, UnPackOp, lower)


def _lower(state: State, one_tile_as_slice: bool, target: RelayoutOp) -> Made | Declined:
    plan = lower_pack.plan(target, one_tile_as_slice)
    if isinstance(plan, Declined):
        return plan
    state.context.applied(target, *plan.remark)
    return lower_pack.apply(plan, state.rewriter)


@adapter(MakeLoopIndependentOp)
def make_loop_independent(op: MakeLoopIndependentOp, state: State) -> Payloads:
    variance_in = cache(loop_independent.LoopVariance)

    def rewrite(target: Operation) -> Made:
        here = Note("target op", target.location)
        loops = [outer for outer in target.ancestors() if outer.name == "scf.for"]
        if len(loops) < op.num_loops:
            message = f"could not find {len(loops)}-th enclosing loop"
            raise silenceable(op, "too-few-loops", message, here)
        if not isinstance(target, PadOp | EmptyOp):
            message = f"unsupported target op: {target.name} is no tensor.pad or tensor.empty"
            raise silenceable(op, "unsupported-op", message, here)
        if op.num_loops < 1:
            return [target]
        variance = variance_in(loops[op.num_loops - 1])
        plan = loop_independent.plan(target, variance, state.rewriter.analyses)
        if isinstance(plan, Declined):
            headline = "could not make target op loop-independent"
            raise declined(op, target, plan, headline, here.message)
        state.context.applied(target, *plan.remark(op.num_loops))
        return [loop_independent.apply(plan, state.rewriter)]

    return state.each(op, Operation, rewrite)
