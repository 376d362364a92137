"""Adapters for the script ops that split ops, reorder their loops, and hoist subsets."""

from padopt.diagnostics import Note
from padopt.dialects.linalg import GenericOp, LinalgOp
from padopt.dialects.transform import tiling as ops
from padopt.ir import LoopLike, Operation, Size
from padopt.rewrite.declined import Declined
from padopt.script.adapters import adapter
from padopt.script.failures import Payloads, Silenceable, declined, definite, silenceable
from padopt.script.navigation import inner_first
from padopt.script.state import Made, State
from padopt.transforms.hoisting import subsets as hoist_subsets
from padopt.transforms.tiling import interchange, split


@adapter(ops.SplitOp)
def split_ops(op: ops.SplitOp, state: State) -> Payloads:
    targets = state.ops(op.target)
    sizes: list[Size] = [op.static_chunk_sizes] * len(targets)
    if op.dynamic_chunk_sizes is not None:
        sizes = state.sizes_in(op, op.dynamic_chunk_sizes)
    if op.multiway:
        return [_split_many_ways(op, targets, sizes, state)]
    if len(sizes) != len(targets):
        message = (
            f"expected the dynamic split point handle to point to as many operations ({len(sizes)})"
            f" as the target handle ({len(targets)})"
        )
        raise definite(op, "handle-size", message)
    pairs = zip(targets, sizes, strict=True)
    parts = [_split(op, *pair, state) for pair in pairs if state.context.selected(pair[0])]
    results = [[each[n] for n in (0, 1) for each in parts if len(each) > n]]
    if len({len(each) for each in parts}) > 1:
        whole = next(each[0] for each in parts if len(each) == 1)
        failure = silenceable(
            op,
            "handle-size",
            "splitting does not produce the second part for a subset of targets",
            Note("expected splitting to produce the second part of all or none of the targets"),
            Note("first target with no second part", whole.location),
        )
        raise Silenceable(*failure.diagnostics, results=results)
    return results


def _split_many_ways(
    op: ops.SplitOp, targets: list[Operation], sizes: list[Size], state: State
) -> list[Operation]:
    if len(targets) != 1:
        message = f"requires exactly one target when multiway split is enabled (got {len(targets)})"
        raise silenceable(op, "handle-size", message)
    parts, rest = [], list(filter(state.context.selected, targets))
    for size in sizes:
        if rest:
            first, *rest = _split(op, rest[0], size, state)
            parts.append(first)
    return parts + rest


def _split(op: ops.SplitOp, target: Operation, size: Size, state: State) -> list[Operation]:
    if not isinstance(target, LinalgOp):
        note = Note("target op", target.location)
        raise silenceable(op, "wrong-op-kind", "only applies to structured ops", note)
    plan = split.plan(target, op.dimension, size, state.rewriter.analyses)
    if isinstance(plan, Declined):
        raise declined(op, target, plan, target_note="target op")
    if not plan.is_whole:
        state.context.applied(target, "split", f"split dim {plan.loop} of {target.name}")
    return split.apply(plan, state.rewriter)


@adapter(ops.InterchangeOp)
def interchange_loops(op: ops.InterchangeOp, state: State) -> Payloads:
    def rewrite(target: GenericOp) -> Made | Declined:
        if not op.iterator_interchange:
            return [target]
        plan = interchange.plan(target, op.iterator_interchange, state.rewriter.analyses)
        if isinstance(plan, Declined):
            return plan
        state.context.applied(target, "interchanged", f"reordered the loops as {list(plan.order)}")
        interchange.apply(plan, state.rewriter)
        return [target]

    return state.each(op, GenericOp, rewrite)


@adapter(ops.HoistLoopInvariantSubsetsOp)
def hoist_loop_invariant_subsets(op: ops.HoistLoopInvariantSubsetsOp, state: State) -> Payloads:
    def report(write: Operation, outcome: hoist_subsets.Plan | Declined) -> None:
        if isinstance(outcome, Declined):
            state.context.remark(write, outcome.code, outcome.message)
        else:
            guard = ", under a guard" if outcome.is_guarded else ""
            state.context.applied(write, "hoisted-subset", f"the loop now carries this part{guard}")

    def rewrite(target: Operation) -> Made:
        for loop in inner_first(target):
            if isinstance(loop, LoopLike) and not loop.is_parallel and state.context.selected(loop):
                hoist_subsets.hoist_subsets(loop, state.rewriter, report)
        return []

    return state.each(op, Operation, rewrite, works_inside=True)
