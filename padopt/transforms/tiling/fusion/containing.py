"""Fuses a producer into a containing op, at one of its uses there.

| The use | What the containing op gets |
|---|---|
| a slice | the producer's tile |
| the initial value of a carried tensor | the producer's tile, at each slice of that tensor |
| a `tensor.dim` | the dim of the producer's destination |
| any other | a copy of the whole producer |

The producer must have no effects. It stays where it is, for its other uses. A loop may stop
starting from the producer's result, or give that result to later ops, only where its tiles are
proven to be a partition of it.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.analysis.code_motion import LoopDim
from padopt.analysis.effects import first_with_effects
from padopt.dialects.linalg import GenericOp
from padopt.dialects.scf import ForallOp
from padopt.dialects.tensor import DimOp, ExtractSliceOp, ParallelInsertSliceOp
from padopt.ir import Extent, LoopLike, Operation, Tileable, Value, is_available
from padopt.rewrite.capture_barriers import is_barrier
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.tiling import Tile, model_of, producers
from padopt.transforms.tiling.fusion import rules
from padopt.transforms.tiling.fusion.partition import (
    Partition,
    is_same_box,
    owned_tiles,
    partition,
)
from padopt.transforms.utils.control_flow import build_run_condition

KnownShapes = Mapping[Value, Mapping[int, Extent]]
"""For each result of a loop, the `implied_extents` of the op that was tiled into that loop."""


def implied_extents(op: Tileable, position: int) -> dict[int, Extent]:
    """For each dim of a result, the dim of an operand that it equals wherever the op is defined."""
    domain, loops = op.iteration_domain(), model_of(op).result_loops(position)
    sizes = {dim: domain[loop] for dim, loop in enumerate(loops) if loop is not None}
    return {dim: size for dim, size in sizes.items() if isinstance(size, Extent)}


class AtSlice(NamedTuple):
    """Replace a slice by the producer's tile."""

    tile: producers.Plan
    yielding: ForallOp | None = None
    """The loop that is to return the producer's result, for the ops after it."""
    doubtful_dims: Sequence[LoopDim] = ()
    """If one of these dims is empty, the loop has not computed the result."""


class AtCarried(NamedTuple):
    """Replace each slice of an iter_arg by a tile of the producer of its initial value."""

    loop: LoopLike
    position: int
    tiles: Sequence[producers.Plan]
    is_complete: bool
    """The tiles cover the producer's result, so the loop can start from its destination."""
    doubtful_dims: Sequence[LoopDim] = ()
    """If one of these dims is empty, no tile runs, and the whole producer must run instead."""


class AtDim(NamedTuple):
    dim: DimOp
    destination: Value


class Copy(NamedTuple):
    producer: Operation
    user: Operation
    reason: Declined | None = None
    """Why the use, which is a slice, cannot have just a tile."""


Plan = AtSlice | AtCarried | AtDim | Copy


def uses_in(producer: Operation, container: Operation) -> list[Operation]:
    """The producer's users in the container or the container itself, in the order of mlir-opt."""
    users = [user for result in producer.results for user in reversed(result.users)]
    inside = [user for user in dict.fromkeys(users) if container.contains(user)]
    return sorted(inside, key=lambda op: (not isinstance(op, ExtractSliceOp), op is not container))


def plan(
    producer: Operation,
    user: Operation,
    container: Operation,
    analyses: Analyses,
    shapes: KnownShapes,
) -> Plan | Declined:
    if culprit := first_with_effects(producer):
        message = f"not fused: {culprit.name} may use memory or have an effect"
        return Declined("has-effects", message, culprit)
    if user is container:
        position = _carried_position(producer, container)
        if position is None or not isinstance(container, LoopLike):
            message = f"not fused: {container.name} needs the result before its regions run"
            return Declined("not-carried", message, container)
        return _plan_at_carried(container, position, analyses, shapes)
    if isinstance(producer, Tileable) and user.operands[0].op is producer:
        if isinstance(user, DimOp) and producer.outputs:
            return AtDim(user, producer.outputs[user.source.index])
        if isinstance(user, ExtractSliceOp):
            found = _plan_at_slice(user, container, analyses)
            if isinstance(found, Declined) and found.code == "needs-whole-dim":
                return Copy(producer, user, found)
            return found
    if is_barrier(user):
        message = "not fused: the use is in the region of an op that padopt does not know"
        return Declined("unknown-op", message, user.parent_op)
    return Copy(producer, user)


def _carried_position(producer: Operation, container: Operation) -> int | None:
    inits = container.initial_values if isinstance(container, LoopLike) else ()
    return next((n for n, init in enumerate(inits) if init.op is producer), None)


def _plan_at_slice(
    slice_: ExtractSliceOp, container: Operation, analyses: Analyses
) -> AtSlice | Declined:
    """Plan a tile, which may work in a tensor that the container carries, or add a result to it."""
    tile = producers.plan(slice_, analyses)
    if isinstance(tile, Declined):
        return tile
    producer, bounds = slice_.source.op, analyses.get(Bounds)
    assert isinstance(producer, Tileable)
    output = producer.outputs[slice_.source.index] if producer.outputs else None
    if isinstance(container, LoopLike) and output in container.initial_values:
        owned = owned_tiles(container, container.initial_values.index(output), bounds)
        is_owned = owned and is_same_box(slice_.slice, owned.partition.box, bounds)
        if owned and is_owned and is_available(owned.iter_arg, slice_):
            tile = tile._replace(iter_arg=owned.iter_arg)
    if isinstance(container, ForallOp) and (cover := _cover(slice_, container, bounds)):
        return AtSlice(tile, container, cover.doubtful_dims)
    return AtSlice(tile)


def _cover(slice_: ExtractSliceOp, loop: ForallOp, bounds: Bounds) -> Partition | None:
    """The loop's tiles, if they cover the result of a generic that ops after the loop use."""
    result = slice_.source
    if not isinstance(result.op, GenericOp) or slice_.parent is not loop.loop_body:
        return None
    if not (loop.results and _later_users(result, loop) and is_available(result, loop)):
        return None
    tiles = partition([loop], slice_.slice, bounds)
    return tiles if tiles is not None and tiles.covers(_extents(result)) else None


def _later_users(result: Value, loop: LoopLike) -> list[Operation]:
    return [user for user in result.users if is_available(loop.results[0], user)]


def _extents(tensor: Value) -> list[Extent]:
    return [Extent(tensor, dim) for dim in range(tensor.tensor_type.rank)]


def _plan_at_carried(
    loop: LoopLike, position: int, analyses: Analyses, shapes: KnownShapes
) -> AtCarried | Declined:
    """Plan to fuse the producer of one of the loop's initial values."""
    init, owned = loop.initial_values[position], owned_tiles(loop, position, analyses.get(Bounds))
    if owned is None or not owned.reads:
        return rules.not_owned(init.owner)._replace(culprit=loop)
    known, own = shapes.get(loop.results[position], {}), _extents(init)
    implied = [known.get(dim, extent) for dim, extent in enumerate(own)]
    is_complete = owned.partition.covers(implied) or owned.partition.covers(own)
    tiles = []
    for read in owned.reads:
        tile = producers.plan(read, analyses, init)
        if isinstance(tile, Declined):
            return tile
        tiles.append(tile._replace(iter_arg=owned.iter_arg if is_complete else None))
    return AtCarried(loop, position, tiles, is_complete, owned.partition.doubtful_dims)


def apply(plan: Plan, rewriter: Rewriter) -> list[Operation]:
    """Returns the copies of the producer that the containing op has got."""
    if isinstance(plan, AtDim):
        rewriter.update(plan.dim, source=plan.destination)
        return []
    if isinstance(plan, Copy):
        return [_copy(plan.producer, plan.user, rewriter)]
    if isinstance(plan, AtSlice):
        return [main_op(_tile(plan, rewriter).op)]
    loop, position, plans, is_complete, doubtful_dims = plan
    tiles = [producers.apply(each, rewriter) for each in plans]
    if is_complete:
        _fall_back(loop.results[position], loop.initial_values[position], doubtful_dims, rewriter)
        producers.start_from_destination(loop, position, rewriter)
    return [main_op(tile.op) for tile in tiles]


def _fall_back(looped: Value, produced: Value, dims: Sequence[LoopDim], rewriter: Rewriter) -> None:
    """Have the users of a loop's result run the whole producer if one of the dims is empty."""
    if not dims or not (users := set(looped.users)):
        return
    builder = rewriter.after(looped.owner, origin=produced.owner)
    guard = builder.if_else(
        build_run_condition(builder, dims),
        lambda _: [looped],
        lambda inside: [inside.clone(produced.owner, {}).results[produced.index]],
    )
    rewriter.replace_uses(looped, guard.result, users.__contains__)


def main_op(tiled: Operation) -> Operation:
    """The op of a tile that is of the original's kind. A pad may end a branch of an `scf.if`."""
    inside = (
        [] if isinstance(tiled, Tileable) else [op for r in tiled.regions for op in r.block.ops]
    )
    return next((op for op in reversed(inside) if isinstance(op, Tileable)), tiled)


def _copy(producer: Operation, user: Operation, rewriter: Rewriter) -> Operation:
    place = user.parent_op if user.feeds_parent else user
    assert place is not None
    copy = rewriter.before(place).clone(producer, {})
    for old, new in zip(producer.results, copy.results, strict=True):
        rewriter.replace_uses(old, new, lambda each: each is user)
    return copy


def _tile(plan: AtSlice, rewriter: Rewriter) -> Tile:
    if (loop := plan.yielding) is None:
        return producers.apply(plan.tile, rewriter)
    result = plan.tile.produced
    assert isinstance(result.op, GenericOp)
    later = _later_users(result, loop)
    (shared,) = rewriter.add_iter_args(loop, [result.op.outputs[result.index]])
    tile = producers.apply(plan.tile._replace(iter_arg=shared), rewriter)
    end, part = loop.loop_body.terminator, tile.results[result.index]
    insertion = ParallelInsertSliceOp.build(part, shared, *tile.result_slices[result.index])
    rewriter.before(end).at_end_of(end.regions[0].block).insert(insertion)
    rewriter.replace_uses(result, loop.results[-1], later.__contains__)
    _fall_back(loop.results[-1], result, plan.doubtful_dims, rewriter)
    return tile
