"""Hoists a slice that each iteration extracts and inserts again, by making it an iter_arg.

    %r = scf.for ... iter_args(%t = %init) {
      %s = tensor.extract_slice %t[%o] [4] [1]
      %u = tensor.insert_slice f(%s) into %t[%o] [4] [1]
      scf.yield %u
    }

becomes

    %first = tensor.extract_slice %init[%o] [4] [1]
    %whole, %last = scf.for ... iter_args(%t = %init, %s = %first) {
      scf.yield %t, f(%s)
    }
    %r = tensor.insert_slice %last into %whole[%o] [4] [1]

A vector.transfer_read and transfer_write pair up in the same way, if in bounds and unmasked.

The box must be the same in every iteration, the read must come before the write, and all else that
the loop does with the tensor must be proven to stay out of the box. Where the loop may not run and
the box may be out of bounds, all three ops go under an scf.if.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.analysis.code_motion import MayAbort, always_runs, dims_of, is_speculatable
from padopt.analysis.effects import holds_unknown_op
from padopt.dialects.scf import IfOp, YieldOp
from padopt.dialects.tensor import DimOp
from padopt.ir import LoopLike, Operation, TensorType, Value, integer_of
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.utils.control_flow import build_run_condition
from padopt.transforms.utils.subsets import Subset, Transfer, is_unmasked_inside, subset_of


class Plan(NamedTuple):
    loop: LoopLike
    position: int
    """The position of the tensor among the loop's iter_args."""
    read: Subset
    write: Subset
    is_guarded: bool


def hoist_subsets(
    loop: LoopLike, rewriter: Rewriter, report: Callable[[Operation, Plan | Declined], None]
) -> None:
    """Hoists every matching read and write out of one loop. `report` is called for each pair."""
    position, is_guarded = 0, False
    # The list grows, since a part that is carried may have parts that can be carried in turn.
    while position < len(loop.yielded):
        decisions = list(plan(loop, position, rewriter.analyses, is_guarded))
        ready = next((each for _, each in decisions if isinstance(each, Plan)), None)
        if ready is None:
            for write, reason in decisions:
                report(write, reason)
            position += 1
        else:
            report(ready.write.op, ready)
            apply(ready, rewriter)
            is_guarded |= ready.is_guarded


def plan(
    loop: LoopLike, position: int, analyses: Analyses, runs: bool = False
) -> Iterator[tuple[Operation, Plan | Declined]]:
    """Plans or declines each write to one iter_arg. `runs` means that the loop is known to run."""
    if not isinstance(loop.results[position].type, TensorType):
        return
    accesses: list[Subset] = []
    obstacle = _follow(loop, position, accesses)
    for index, write in enumerate(accesses):
        reads = (each for each in accesses[:index] if _are_pair(each, write, loop))
        if (read := next(reads, None)) is None:
            continue
        bounds = analyses.get(Bounds)
        others = (each for each in accesses if each is not read and each is not write)
        clash = next((each.op for each in others if not each.is_disjoint_from(write, bounds)), None)
        if culprit := obstacle or clash:
            message = f"not hoisted: {culprit.name} may touch the same elements in the loop"
            yield write.op, Declined("subset-in-use", message, culprit)
        else:
            yield write.op, _plan_motion(Plan(loop, position, read, write, False), analyses, runs)


def _follow(loop: LoopLike, position: int, accesses: list[Subset]) -> Operation | None:
    """Gather the accesses to a carried tensor, in the order of its updates, inner loops included.

    Returns an op that uses the tensor in another way, if there is one.
    """
    tensor: Value | None = loop.iter_args[position]
    end, obstacle = loop.loop_body.terminator, None
    while tensor is not None:
        updates: list[Operation] = []
        for user in tensor.users:
            access = subset_of(user)
            if user.operands.count(tensor) > 1 or (access and access.tensor is not tensor):
                obstacle = user
            elif access and not access.writes:
                accesses.append(access)
            elif access or user is end or (isinstance(user, LoopLike) and not user.is_parallel):
                updates.append(user)
            elif not isinstance(user, DimOp):
                obstacle = user
        if len(updates) != 1 or updates[0].parent is not loop.loop_body:
            return obstacle or (updates[-1] if updates else end)
        (update,) = updates
        if update is end:
            return obstacle or (None if loop.yielded[position] is tensor else end)
        if isinstance(update, LoopLike):
            inner = update.initial_values.index(tensor)
            obstacle, tensor = _follow(update, inner, accesses) or obstacle, update.results[inner]
        elif access := subset_of(update):
            accesses.append(access)
            tensor = update.result
    return obstacle


def _are_pair(read: Subset, write: Subset, loop: LoopLike) -> bool:
    """Whether the read and the write access the same box, which is the same in every iteration."""
    if read.writes or not write.writes or read.part.type is not write.part.type:
        return False
    if not read.box.is_same(write.box) or 0 in map(integer_of, read.box.strides):
        return False
    if isinstance(read.op, Transfer) and isinstance(write.op, Transfer):
        is_alike = read.op.permutation_map == write.op.permutation_map
        if not (is_alike and is_unmasked_inside(read.op) and is_unmasked_inside(write.op)):
            return False
    body = loop.loop_body
    return all(
        each.op.parent is body
        and all(v.block is not body or v in (each.tensor, each.part) for v in each.op.operands)
        for each in (read, write)
    )


def _plan_motion(plan: Plan, analyses: Analyses, runs: bool) -> Plan | Declined:
    loop, read, bounds = plan.loop, plan.read.op, analyses.get(Bounds)
    if is_speculatable(read, bounds):
        return plan
    if abort := analyses.get(MayAbort).first_before(read, loop):
        message = f"not hoisted: {read.name} may be undefined, and {abort.name} may stop first"
        return Declined("may-not-be-reached", message, abort, hint=f"put {read.name} before it")
    if runs or always_runs(loop, bounds):
        return plan
    if holds_unknown_op(loop) or loop.name != "scf.for":
        return Declined(
            "cannot-guard",
            f"not hoisted: {read.name} may be undefined where the loop does not run,"
            " and no guard fits",
            loop,
            hint="give the loop bounds that show that it runs",
        )
    return plan._replace(is_guarded=True)


def apply(plan: Plan, rewriter: Rewriter) -> None:
    loop, position, read, write, _ = plan
    if plan.is_guarded:
        _guard(loop, rewriter)
    init, result = loop.initial_values[position], loop.results[position]
    first = rewriter.before(loop).clone(read.op, {read.tensor: init}).result
    (carried,) = rewriter.add_iter_args(loop, [name_after(first, read.part, "first")])
    final_values = {write.tensor: result, write.part: loop.results[-1]}
    last = rewriter.after(loop).clone(write.op, final_values)
    rewriter.replace_uses(result, last.result, lambda user: user is not last)
    rewriter.set_operand(loop.loop_body.terminator, len(loop.results) - 1, write.part)
    rewriter.replace(write.op, [write.tensor])
    rewriter.replace(read.op, [carried])


def _guard(loop: LoopLike, rewriter: Rewriter) -> None:
    """Wraps the loop in an `scf.if` whose condition is that the loop runs at least once."""
    builder = rewriter.before(loop)
    condition = build_run_condition(builder, dims_of(loop))
    guard = builder.insert(IfOp.build(condition, loop.result_types))
    for result, guarded in zip(loop.results, guard.results, strict=True):
        rewriter.replace_uses(result, name_after(guarded, result, "guarded"))
    then, otherwise = (builder.at_end_of(region.block) for region in guard.regions)
    rewriter.move(loop, before=then.insert(YieldOp(loop.results)))
    otherwise.insert(YieldOp(loop.initial_values))
