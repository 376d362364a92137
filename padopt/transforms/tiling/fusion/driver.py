"""Builds one nest of loops around the tiles of an op, its consumers and their producers."""

from collections.abc import Mapping, Sequence

from padopt.analysis.code_motion import dims_of
from padopt.dialects.tensor import DimOp, EmptyOp, ExtractSliceOp
from padopt.ir import Extent, Operation, Slice, Tileable, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.tiling import engine
from padopt.transforms.tiling.fusion import rules
from padopt.transforms.tiling.fusion.consumers import Group, find_group
from padopt.transforms.tiling.fusion.producer_chain import ProducerChain
from padopt.transforms.tiling.fusion.tiled_dims import TiledDims, view_of_tile
from padopt.transforms.tiling.loop_nest import LoopNest
from padopt.transforms.tiling.model import model_of
from padopt.transforms.tiling.producers import check_movable
from padopt.transforms.tiling.tile import Tile, build_tile, domain_sizes
from padopt.transforms.utils import slicing


def tile_and_fuse(plan: engine.Plan, rewriter: Rewriter, fusion: rules.Fusion) -> engine.Tiled:
    """Apply the plan, fuse what may be fused, and note in `fusion` what was and what was not."""
    op, model, operands = plan.op, model_of(plan.op), plan.op.operands
    if not plan.sizes:
        return engine.apply(plan, rewriter)
    is_independent = [model.is_independent(loop, rewriter.analyses) for loop in plan.sizes]
    neighbours = [output.op for output in op.outputs]
    if fusion.greedy:
        tiled = engine.apply(plan, rewriter)
        dims = zip(
            (dim for loop in tiled.loops for dim in dims_of(loop)), is_independent, strict=True
        )
        is_disjoint = all(is_own or dim.constant_trips() == 1 for dim, is_own in dims)
        if not is_disjoint or plan.guarded:
            explain = rules.uncovered if is_disjoint else rules.not_owned
            fusion.unfused |= {
                each: explain(each) for each in neighbours if isinstance(each, Tileable)
            }
        ProducerChain(tiled.loops, is_disjoint and not plan.guarded, rewriter, fusion).pull(
            operands
        )
        return tiled
    if reason := check_movable(op):
        fusion.unfused[op] = reason._replace(hint="fuse on tensors, before bufferization")
        return engine.apply(plan, rewriter)
    # A guard may skip all tiles, and then the consumers and the fill must still run.
    if all(is_independent) and not plan.guarded:
        return _fuse_with_consumers(plan, rewriter, fusion)
    explain = rules.may_be_skipped if all(is_independent) else rules.unfinished_tile
    neighbours += [user for result in op.results for user in result.users]
    fusion.unfused |= {
        each: explain(each) for each in neighbours if each and rules.is_elementwise(each)
    }
    tiled = engine.apply(plan, rewriter)
    _erase(ProducerChain(tiled.loops, False, rewriter, fusion).pull(operands), rewriter)
    return tiled


def _fuse_with_consumers(
    plan: engine.Plan, rewriter: Rewriter, fusion: rules.Fusion
) -> engine.Tiled:
    group = find_group(plan, rewriter.analyses, fusion)
    last = group.order[-1]
    replaced = set[Operation](group.members)

    def is_needed_outside(result: Value) -> bool:
        return any(user not in replaced and not rules.is_size_query(user) for user in result.users)

    for view in reversed(group.views):
        if not is_needed_outside(view.result):
            replaced.add(view)
    results = [result for op in group.members for result in op.results]
    carried = list(filter(is_needed_outside, results)) or last.results
    builder = rewriter.before(last, origin=plan.op)
    extents, destinations = domain_sizes(plan.op, builder), _destinations(group, builder)
    inits = [destinations[_first_writer(result, group)] for result in carried]
    nest, box = engine.build_loops(plan, extents, inits, builder, rewriter)
    # Of two results that share a destination, only the first can be computed in place.
    in_place = zip(
        [_first_writer(result, group) for result in carried], nest.iter_args, strict=True
    )
    tiles = _build_tiles(group, box, nest, dict(reversed([*in_place])), rewriter)
    places = [(tiles[result.owner], result.index) for result in carried]
    parts = [tile.results[n] for tile, n in places]
    nest.yield_tiles(parts, [tile.result_slices[n] for tile, n in places], rewriter)

    for op in group.order:
        if op not in replaced:
            rewriter.move(op, before=last)
    chain = ProducerChain(nest.loops, True, rewriter, fusion, replaced)
    absorbed = chain.pull(value for op in group.members for value in op.operands)
    _shrink_empties(nest, rewriter)
    for op in reversed(group.order):
        if op in group.members or op in group.views:
            _answer_size_queries(op, rewriter)
    for result, final in zip(carried, nest.results, strict=True):
        final.name = result.name
        rewriter.replace_uses(result, final, lambda user: user not in replaced)
    _erase([*(op for op in reversed(group.order) if op in replaced), *absorbed], rewriter)
    rewriter.erase_dead(destinations.values())
    return engine.Tiled(tiles[plan.op].op, nest.loops)


def _first_writer(result: Value, group: Group) -> Value:
    """The group's earliest result that this one is computed into, through a chain of `outs`."""
    while isinstance(op := result.op, Tileable) and op.outputs:
        output = op.outputs[result.index]
        if output.op not in group.members and output.op not in group.views:
            break
        result = output
    return result


def _destinations(group: Group, builder: Builder) -> dict[Value, Value]:
    """For each first writer, a tensor of its shape that exists before the loops."""
    found: dict[Value, Value] = {}
    for op in group.members:
        found |= zip(op.results, model_of(op).destinations(builder), strict=True)
        for view in (output for output in op.outputs if output.op in group.views):
            sizes = slicing.stated_sizes(builder, view)
            found[view] = builder.insert(EmptyOp.build(sizes, view.tensor_type.element)).result
    return found


def _build_tiles(
    group: Group, box: Slice, nest: LoopNest, iter_args: Mapping[Value, Value], rewriter: Rewriter
) -> dict[Operation, Tile]:
    """Build each member's tile. A result that has one of the `iter_args` is computed in it."""
    tiles: dict[Operation, Tile] = {}
    ready: dict[Value, Value] = {}
    for op in group.order:
        builder = rewriter.before(nest.loops[-1].loop_body.terminator, origin=op)
        if op in group.views and _feeds_a_member(op, group):
            ready[op.result] = view_of_tile(
                op, ready[op.operands[0]], group.views[op], box, builder
            )
        elif isinstance(op, Tileable) and (loops := group.members.get(op)):
            own_box = box
            if tiles:
                own_box = _box_of(op, loops, box, builder, rewriter.before(nest.loops[0], op))
            outputs = [iter_args.get(*pair) for pair in zip(op.results, op.outputs, strict=False)]
            tiles[op] = build_tile(op, own_box, outputs, builder, rewriter, ready)
            ready |= zip(op.results, tiles[op].results, strict=True)
    return tiles


def _feeds_a_member(view: Operation, group: Group) -> bool:
    return any(
        user in group.members or (user in group.views and _feeds_a_member(user, group))
        for user in view.result.users
    )


def _box_of(op: Tileable, loops: TiledDims, box: Slice, inside: Builder, outside: Builder) -> Slice:
    """The consumer's tile that goes with this tile of the first member."""
    offsets = {own.position: own.scaled(box.offsets[n], inside) for n, own in loops.items()}
    sizes = {own.position: own.scaled(box.sizes[n], inside) for n, own in loops.items()}
    all_sizes = domain_sizes(op, outside, sizes)
    return Slice.of((offsets.get(loop, 0) for loop in range(len(all_sizes))), all_sizes)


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
