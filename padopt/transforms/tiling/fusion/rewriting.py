"""Builds one nest of loops around the tiles of an op, its consumers and their producers."""

from collections.abc import Sequence

from padopt.dialects.tensor import CastOp, DimOp, EmptyOp, ExtractSliceOp
from padopt.ir import Extent, Operation, Slice, Tileable, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.tiling import engine
from padopt.transforms.tiling.fusion import rules
from padopt.transforms.tiling.fusion.consumers import Group, Member, find_group, is_size_query
from padopt.transforms.tiling.fusion.producer_chain import ProducerChain
from padopt.transforms.tiling.loop_nest import LoopNest
from padopt.transforms.tiling.model import model_of
from padopt.transforms.tiling.producers import check_movable
from padopt.transforms.tiling.tile import Tile, build_tile, domain_sizes


def tile_and_fuse(plan: engine.Plan, rewriter: Rewriter, fusion: rules.Fusion) -> engine.Tiled:
    """Apply the plan, fuse what may be fused, and note in `fusion` what was and what was not."""
    op, model = plan.op, model_of(plan.op)
    if reason := check_movable(op):
        fusion.unfused[op] = reason._replace(hint="fuse on tensors, before bufferization")
        return engine.apply(plan, rewriter)
    if all(model.is_independent(loop, rewriter.analyses) for loop in plan.sizes):
        # A guard may skip all tiles, and then the consumers and the fill must still run.
        if not plan.guarded:
            return _fuse_all(plan, rewriter, fusion)
        explain = rules.may_be_skipped
    else:
        explain = rules.unfinished_tile
    neighbours = [user for result in op.results for user in result.users]
    for other in (*(output.op for output in op.outputs), *neighbours):
        if other is not None and rules.is_elementwise(other):
            fusion.unfused[other] = explain(other)
    operands = op.operands
    tiled = engine.apply(plan, rewriter)
    _erase(ProducerChain(tiled.loops, (), rewriter, fusion).pull(operands), rewriter)
    return tiled


def _fuse_all(plan: engine.Plan, rewriter: Rewriter, fusion: rules.Fusion) -> engine.Tiled:
    group = find_group(plan.op, list(plan.sizes), rewriter.analyses, fusion)
    ops = [member.op for member in group.members]
    results = [result for op in ops for result in op.results]
    carried = [
        result
        for result in results
        if any(user not in ops and not is_size_query(user) for user in result.users)
    ] or ops[-1].results
    builder = rewriter.before(ops[-1], origin=plan.op)
    extents, destinations = domain_sizes(plan.op, builder), _destinations(ops, builder)
    inits = [destinations[result] for result in carried]
    nest, box = engine.build_loops(plan, extents, inits, builder, rewriter)
    tiles = _build_tiles(group, box, nest, rewriter)
    places = [(tiles[result.owner], result.index) for result in carried]
    parts = [tile.results[n] for tile, n in places]
    nest.yield_tiles(parts, [tile.result_slices[n] for tile, n in places], rewriter)

    for op in group.displaced:
        rewriter.move(op, before=ops[-1])
    chain = ProducerChain(nest.loops, [*ops, nest.loops[0]], rewriter, fusion)
    absorbed = chain.pull(value for op in ops for value in op.operands if value not in results)
    _write_in_place(nest, parts, rewriter)
    _shrink_empties(nest, rewriter)
    for op in reversed(ops):
        _answer_size_queries(op, rewriter)
    for result, final in zip(carried, nest.results, strict=True):
        final.name = result.name
        rewriter.replace_uses(result, final, lambda user: user not in ops)
    _erase([*reversed(ops), *absorbed], rewriter)
    rewriter.erase_dead(destinations.values())
    return engine.Tiled(tiles[plan.op].op, nest.loops)


def _destinations(ops: Sequence[Tileable], builder: Builder) -> dict[Value, Value]:
    """For each result of the ops, a tensor of its shape that exists before any of them."""
    found: dict[Value, Value] = {}
    for op in ops:
        for result, output in zip(op.results, model_of(op).destinations(builder), strict=True):
            found[result] = found.get(output, output)
    return found


def _build_tiles(
    group: Group, box: Slice, nest: LoopNest, rewriter: Rewriter
) -> dict[Operation, Tile]:
    tiles: dict[Operation, Tile] = {}
    ready: dict[Value, Value] = {}
    for member in group.members:
        op = member.op
        builder = rewriter.before(nest.loops[-1].loop_body.terminator, origin=op)
        own_box = _box_of(member, box, rewriter.before(nest.loops[0], op)) if tiles else box
        tiles[op] = build_tile(op, own_box, op.outputs, builder, rewriter, ready)
        ready |= zip(op.results, tiles[op].results, strict=True)
    return tiles


def _box_of(member: Member, box: Slice, builder: Builder) -> Slice:
    """The consumer's tile that goes with this one of the first member."""
    offsets = {own: box.offsets[loop] for loop, own in member.loops.items()}
    sizes = {own: box.sizes[loop] for loop, own in member.loops.items()}
    all_sizes = domain_sizes(member.op, builder, sizes)
    return Slice.of((offsets.get(loop, 0) for loop in range(len(all_sizes))), all_sizes)


def _write_in_place(nest: LoopNest, parts: Sequence[Value], rewriter: Rewriter) -> None:
    """Compute each carried tile on a slice of its iter_arg, so that it bufferizes without a copy.

    The tiles were built on slices of the original outputs. The iter_arg holds the same elements
    there, as no other tile writes them.
    """
    outer = nest.loops[0]
    for position, part in enumerate(parts):
        while isinstance(op := part.op, CastOp) or (isinstance(op, Tileable) and op.outputs):
            part = op.source if isinstance(op, CastOp) else op.outputs[part.index]
        if not isinstance(op, ExtractSliceOp) or op.source.type is not outer.results[position].type:
            continue
        if op.source in nest.iter_args:
            start = outer.initial_values[nest.iter_args.index(op.source)]
            rewriter.set_initial_value(outer, position, start)
        elif not outer.defines(op.source):
            rewriter.set_initial_value(outer, position, op.source)
            rewriter.set_operand(op, 0, nest.iter_args[position])


def _shrink_empties(nest: LoopNest, rewriter: Rewriter) -> None:
    """Give each intermediate a tensor.empty of its tile's size, not a slice of a large one."""
    for op in (op for loop in nest.loops for op in loop.loop_body.ops):
        if isinstance(op, ExtractSliceOp) and isinstance(op.source.op, EmptyOp):
            small = EmptyOp.build(op.mixed_sizes, op.result.tensor_type.element)
            operands = op.operands
            rewriter.replace(op, rewriter.before(op).insert(small).results)
            rewriter.erase_dead(operands)


def _answer_size_queries(op: Operation, rewriter: Rewriter) -> None:
    """Compute each `tensor.dim` of the op's results from its operands."""
    for result in op.results:
        for user in list(result.users):
            if isinstance(user, DimOp) and (dim := user.constant_index) is not None:
                builder = rewriter.before(user)
                size = builder.compute(op.size_of(result, dim) or Extent(result, dim))
                rewriter.replace(user, [builder.materialize(size)])


def _erase(ops: Sequence[Operation], rewriter: Rewriter) -> None:
    """Erase the ops, which come after their users, and what only they needed."""
    released: list[Value] = []
    for op in ops:
        _answer_size_queries(op, rewriter)
        if not op.is_used:
            released += op.operands
            rewriter.erase(op)
    rewriter.erase_dead(released)
