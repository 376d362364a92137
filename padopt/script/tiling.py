"""Adapters for the script ops that tile, fuse and peel."""

from padopt.diagnostics import Note
from padopt.dialects.scf import ForOp
from padopt.dialects.transform import tiling as ops
from padopt.ir import Operation, Tileable, integer_of
from padopt.rewrite.capture_barriers import WriteBarrier
from padopt.rewrite.declined import Declined
from padopt.script.adapters import adapter
from padopt.script.failures import Payloads, declined, definite, silenceable
from padopt.script.state import Made, State
from padopt.transforms import tiling
from padopt.transforms.tiling import peeling
from padopt.transforms.tiling.fusion import Fusion, containing, tile_and_fuse
from padopt.transforms.tiling.fusion.rules import uncovered
from padopt.transforms.utils.buffer_writes import crosses_a_write


def _tile(
    op: Operation,
    target: Operation,
    options: tiling.Options,
    loop_count: int | None,
    state: State,
    fusion: Fusion | None = None,
) -> tiling.Tiled:
    """Tile one target. The script op expects `loop_count` loops, if that is given."""
    if not isinstance(target, Tileable):
        message = f"only ops implementing TilingInterface are supported, not {target.name}"
        raise silenceable(op, "wrong-op-kind", message, Note("target op", target.location))
    plan = tiling.plan(target, options, state.rewriter.analyses)
    if isinstance(plan, Declined):
        raise declined(op, target, plan)
    if loop_count not in (None, len(plan.sizes)):
        cause = "a tile size is 0, so " if loop_count > len(plan.sizes) else ""
        message = f"not tiled: {cause}the sizes give {len(plan.sizes)} loops, not {loop_count}"
        raise declined(op, target, Declined("bad-tile-size", message))
    state.context.applied(target, "tiled", f"tiled {target.name}")
    shapes = [containing.implied_extents(target, result.index) for result in target.results]
    rewriter = state.rewriter
    tiled = tile_and_fuse(plan, rewriter, fusion) if fusion else tiling.apply(plan, rewriter)
    if tiled.loops:
        # Fusion may have erased the producer of an operand.
        kept = [{dim: e for dim, e in shape.items() if e.value.owner.parent} for shape in shapes]
        state.remember_shapes(tiled.loops[0], kept)
    return tiled._replace(op=containing.main_op(tiled.op))


@adapter(ops.TileUsingForOp)
def tile_using_for(op: ops.TileUsingForOp, state: State) -> Payloads:
    sizes = state.sizes(op, op.static_sizes, op.dynamic_sizes)
    scalable = [loop for loop, flag in enumerate(op.scalable_sizes) if flag]

    def tile(target: Operation) -> Made:
        options = tiling.Options(sizes[target], op.interchange, scalable)
        tiled = _tile(op, target, options, len(op.loops), state)
        return [tiled.op, *tiled.loops]

    return state.each(op, Operation, tile)


@adapter(ops.TileUsingForallOp)
def tile_using_forall(op: ops.TileUsingForallOp, state: State) -> Payloads:
    if op.packed is None:
        sizes = state.sizes(op, op.static_sizes, op.operands[1:])
    else:
        sizes = dict.fromkeys(state.ops(op.target), state.sizes_in(op, op.packed))

    def tile(target: Operation) -> Made:
        options = tiling.Options(
            sizes[target], loops="threads" if op.counts_threads else "forall", mapping=op.mapping
        )
        mapped = len(op.mapping.items) if op.mapping and op.mapping.items else None
        tiled = _tile(op, target, options, mapped, state)
        return [tiled.op, tiled.loops]

    return state.each(op, Operation, tile)


@adapter(ops.FuseOp)
def fuse(op: ops.FuseOp, state: State) -> Payloads:
    sizes = state.sizes(op, op.static_tile_sizes, op.tile_sizes)
    orders = state.sizes(op, op.static_tile_interchange, op.tile_interchange)

    def rewrite(target: Operation) -> Made:
        order = [number for size in orders[target] if (number := integer_of(size)) is not None]
        if len(order) < len(orders[target]):
            raise silenceable(op, "bad-size", "expected the interchange to be constant")
        options = tiling.Options(sizes[target], order, loops="forall" if op.use_forall else "for")
        fusion = Fusion(greedy=True, through_views=op.apply_cleanup)
        tiled = _tile(op, target, options, None if op.use_forall else len(op.loops), state, fusion)
        for producer in fusion.fused:
            state.context.applied(producer, "fused", f"fused {producer.name}")
        for producer, reason in fusion.unfused.items():
            state.context.remark(producer, reason.code, reason.message)
        return [tiled.op, tiled.loops] if op.use_forall else [tiled.op, *tiled.loops]

    return state.each(op, Operation, rewrite)


@adapter(ops.FuseIntoContainingOp)
def fuse_into_containing_op(op: ops.FuseIntoContainingOp, state: State) -> Payloads:
    containers = state.ops(op.containing_op)
    if len(containers) != 1:
        message = f"requires exactly one containing_op handle (got {len(containers)})"
        raise definite(op, "handle-size", message)
    (container,), fused = containers, []
    pending = list(filter(state.context.selected, dict.fromkeys(state.ops(op.target))))
    while pending:
        producer = next((each for each in pending if containing.uses_in(each, container)), None)
        if producer is None:
            for user in (user for each in pending for r in each.results for user in r.users):
                if isinstance(user, WriteBarrier) and containing.uses_in(user, container):
                    raise declined(op, *crosses_a_write(user))
            message = "could not find next producer to fuse into container"
            raise silenceable(op, "no-producer", message, Note("containing op", container.location))
        pending.remove(producer)
        fused += _fuse_all_uses(op, producer, container, state)
    return [fused, [container]]


def _fuse_all_uses(
    op: Operation, producer: Operation, container: Operation, state: State
) -> list[Operation]:
    fused: list[Operation] = []
    done: set[Operation] = set()
    while users := [user for user in containing.uses_in(producer, container) if user not in done]:
        shapes = state.known_shapes(container)
        plan = containing.plan(producer, users[0], container, state.rewriter.analyses, shapes)
        if isinstance(plan, Declined):
            raise declined(op, producer, plan, f"could not fuse {producer.name}", "producer")
        caveat = plan.reason if isinstance(plan, containing.Copy) else None
        if isinstance(plan, containing.AtCarried) and not plan.is_complete:
            caveat = uncovered(producer)
            done.add(container)
        if caveat is not None:
            rest = "each iteration computes all of it" if users[0] is not container else ""
            message = f"{caveat.message}; {rest or 'it runs both before the loop and in it'}"
            notes = Note("producer", producer.location), *caveat.notes
            state.context.warn(op, caveat.code, message.removeprefix("not fused: "), *notes)
        state.context.applied(producer, "fused", f"fused {producer.name} into {container.name}")
        fused += containing.apply(plan, state.rewriter)
    return fused


@adapter(ops.PeelOp)
def peel(op: ops.PeelOp, state: State) -> Payloads:
    def rewrite(loop: ForOp) -> Made:
        which = "first" if op.peel_front else "last"
        plan = peeling.plan(loop, state.rewriter.analyses, op.peel_front)
        if isinstance(plan, Declined):
            raise declined(op, loop, plan, f"failed to peel the {which} iteration")
        state.context.applied(loop, "peeled", f"peeled the {which} iteration")
        return peeling.apply(plan, state.rewriter)

    return state.each(op, ForOp, rewrite)
