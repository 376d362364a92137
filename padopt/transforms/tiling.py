"""Tiles a linalg op into a nest of `scf.for` loops."""

from collections.abc import Sequence
from typing import NamedTuple

from padopt.affine import AffineExpr, AffineMap, dim, symbol
from padopt.analysis.bounds import Bounds
from padopt.analysis.effects import only_reads
from padopt.analysis.neutral.combiners import commutes
from padopt.dialects._memory import STRIDED
from padopt.dialects.linalg import IndexOp, LinalgOp
from padopt.dialects.tensor import ExtractSliceOp, InsertSliceOp
from padopt.ir import (
    Extent,
    MemRefType,
    Operation,
    Size,
    Value,
    integer_of,
    is_available,
    static_if_constant,
)
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter, name_after, name_size
from padopt.transforms.iteration_space import (
    find_obstacle,
    is_window,
    loop_extents,
    static,
    unsupported_subscript,
)

_EDGE = AffineMap(1, 2, (symbol(0) - dim(0), symbol(1)))
_SUM = AffineMap(2, 0, (dim(0) + dim(1),))


class Options(NamedTuple):
    sizes: Sequence[Size]
    """For the first loops. 0 leaves a loop whole; a value must be positive at run time."""
    interchange: Sequence[int] = ()
    """The order of the first loops, outermost first."""
    scalable: Sequence[int] = ()
    """The loops whose size is multiplied by `vector.vscale`."""


class Plan(NamedTuple):
    op: LinalgOp
    steps: dict[int, Size]
    """The tile size of each tiled loop, outermost first."""
    scalable: Sequence[int]
    extents: list[Extent]
    maybe_empty: list[int]
    """Whole loops that share a window with a tiled one. If one is empty, no slice is safe."""


class Tiled(NamedTuple):
    op: LinalgOp
    loops: list[Operation]


def plan(op: LinalgOp, options: Options) -> Plan | Declined:
    rank = len(op.iterators)
    if (count := len(options.sizes)) > rank:
        message = f"too many tiles provided, expected at most {rank} found {count}"
        return Declined("wrong-count", message, hint="give one size for each loop")
    if sorted(options.interchange) != list(range(min(len(options.interchange), rank))):
        message = f"not tiled: {list(options.interchange)} is no order of the first of {rank} loops"
        return Declined("bad-interchange", message, hint="name each loop once, counting from 0")
    sizes = {n: static_if_constant(size) for n, size in enumerate(options.sizes)}
    order = [*options.interchange, *range(len(options.interchange), rank)]
    steps = {loop: sizes[loop] for loop in order if sizes.get(loop, 0) != 0}
    if not steps:
        return Plan(op, {}, (), [], [])
    extents = [group[0] for group in loop_extents(op)]
    reason = (
        find_obstacle(op, "tiled")
        or _check_steps(op, steps, extents)
        or _check_order(op, steps, extents)
    )
    if reason:
        return reason
    partners: set[int] = set()
    for operand, map_ in zip(op.operands, op.maps, strict=True):
        if isinstance(operand.type, MemRefType) and not STRIDED.accepts(operand.type):
            message = f"not tiled: the layout of {operand} is not strided, so it has no subviews"
            return Declined("unsupported-layout", message, operand, hint="normalize its layout")
        for subscript in map_.results:
            if tiled := [loop for loop in subscript.used_dims() if loop in steps]:
                if not is_window(subscript):
                    return unsupported_subscript(operand, subscript, tiled[0], "tiled")
                partners.update(subscript.used_dims())
    bounds = Bounds()
    maybe_empty = [
        n for n in sorted(partners - set(steps)) if not bounds.proves(extents[n], ">", 0)
    ]
    return Plan(op, steps, options.scalable, extents, maybe_empty)


def _check_steps(op: LinalgOp, steps: dict[int, Size], extents: list[Extent]) -> Declined | None:
    if 0 in map(Bounds().upper, extents):
        return Declined("empty-op", "not tiled: the op has no iterations", hint="remove the op")
    for step in steps.values():
        if step < 0 if isinstance(step, int) else not is_available(step, op):
            fault = "is negative" if isinstance(step, int) else "is not available at the op"
            return Declined("bad-tile-size", f"not tiled: the tile size {step!r} {fault}")
    return None


def _check_order(op: LinalgOp, steps: dict[int, Size], extents: list[Extent]) -> Declined | None:
    """Iterations that meet in one output element keep their order, unless it cannot matter."""
    body, first_output = op.region.block, len(op.inputs)
    has_effects = not all(map(only_reads, body.ops[:-1]))
    outputs = [map_.dim_positions() for map_ in op.maps[first_output:]]
    ordered = [
        loop
        for loop, extent in enumerate(extents)
        if static(extent) != 1 and (has_effects or any(loop not in own for own in outputs))
    ]
    split = [
        loop
        for loop, step in steps.items()
        if loop in ordered and not 0 < (static(extents[loop]) or 0) <= (integer_of(step) or 0)
    ]
    if split == ordered[: len(split)] and all(steps[loop] == 1 for loop in split[:-1]):
        return None
    if not has_effects and commutes(body, body.arguments[first_output:]):
        return None
    return Declined(
        "order-matters",
        "not tiled: the iterations would run in another order, and the body may depend on it",
        hint=f"of dims {', '.join(map(str, ordered))}, tile only the first",
    )


def apply(plan: Plan, rewriter: Rewriter) -> Tiled:
    op = plan.op
    if not plan.steps:
        return Tiled(op, [])
    builder = rewriter.before(op)
    steps = {loop: _step(plan, loop, builder) for loop in plan.steps}
    extents = [builder.dim(*extent) for extent in plan.extents]
    lowers = [builder.materialize(0) for _ in steps]
    uppers = [builder.materialize(extents[loop]) for loop in steps]
    strides = [builder.materialize(step) for step in steps.values()]
    for loop in plan.maybe_empty:
        size = builder.materialize(extents[loop])
        runs = builder.value("arith.cmpi", predicate="sgt", lhs=size, rhs=lowers[0])
        uppers[0] = builder.value(
            "arith.select", condition=runs, true_value=uppers[0], false_value=lowers[0]
        )

    loops: list[Operation] = []
    offsets: dict[int, Value] = {}
    carried = list(op.outputs) if op.results else []
    for loop, bounds in zip(steps, zip(lowers, uppers, strides, strict=True), strict=True):
        made, builder = builder.for_loop(*bounds, carried)
        if loops:
            rewriter.set_operands(loops[-1].regions[0].block.terminator, made.results)
            for result, output in zip(made.results, op.outputs, strict=False):
                name_after(result, output, "next")
        loops.append(made)
        arguments = made.regions[0].block.arguments
        offsets[loop], carried = arguments[0], list(arguments[1:])
        offsets[loop].name = f"i{loop}"
        for argument, output in zip(carried, op.outputs, strict=False):
            name_after(argument, output, "acc")

    sizes = [
        _tile_size(builder, offsets[loop], extent, steps[loop]) if loop in steps else extent
        for loop, extent in enumerate(extents)
    ]
    tile, results = _build_tile(op, carried, offsets, sizes, builder)
    rewriter.set_operands(builder.block.terminator, results)
    _offset_indices(tile, offsets, rewriter)
    rewriter.replace(op, loops[0].results)
    return Tiled(tile, loops)


def _step(plan: Plan, loop: int, builder: Builder) -> Size:
    if loop not in plan.scalable:
        return plan.steps[loop]
    factor = builder.materialize(plan.steps[loop])
    return builder.value("arith.muli", lhs=factor, rhs=builder.value("vector.vscale"))


def _tile_size(builder: Builder, offset: Value, extent: Size, step: Size) -> Size:
    if step == 1 or (isinstance(extent, int) and isinstance(step, int) and extent % step == 0):
        return step
    size = builder.apply(_EDGE, [offset, extent, step], "affine.min")
    return name_size(size, offset, "size")


def _build_tile(
    op: LinalgOp, carried: list[Value], offsets: dict[int, Value], sizes: list[Size], at: Builder
) -> tuple[LinalgOp, list[Value]]:
    """The op on one tile, and the carried tensors with its results inserted."""
    inputs = len(op.inputs)
    sources = [*op.inputs, *(carried or op.outputs)]
    boxes = [
        [_span(at, Extent(operand, n), each, offsets, sizes) for n, each in enumerate(map_.results)]
        for operand, map_ in zip(op.operands, op.maps, strict=True)
    ]
    places = [([start for start, _ in box], [size for _, size in box]) for box in boxes]
    tiles = []
    for n, (source, place) in enumerate(zip(sources, places, strict=True)):
        if place[0] or (n >= inputs and carried):
            source = name_after(at.insert(_slice(source, *place)).result, op.operands[n], "tile")
        tiles.append(source)
    tile = op.with_operands(tiles[:inputs], tiles[inputs:])
    if tile.has_implied_body and any(
        isinstance(inner, IndexOp) and inner.dim in offsets for inner in tile.region.block.ops
    ):
        # The body is about to get the tile's offsets, which only a linalg.generic can show.
        named, tile = tile, tile.generalized()
        named.erase()
    at.insert(tile)
    updated = []
    for n, result in enumerate(tile.results):
        name_after(result, op.results[n], "tile")
        inserted = at.insert(InsertSliceOp.build(result, carried[n], *places[inputs + n]))
        updated.append(name_after(inserted.result, op.outputs[n], "next"))
    return tile, updated


def _slice(source: Value, offsets: list[Size], sizes: list[Size]) -> Operation:
    if isinstance(source.type, MemRefType):
        from padopt.dialects.memref.views import SubViewOp

        return SubViewOp.build(source, offsets, sizes)
    return ExtractSliceOp.build(source, offsets, sizes)


def _span(
    at: Builder, whole: Extent, subscript: AffineExpr, offsets: dict[int, Value], sizes: list[Size]
) -> tuple[Size, Size]:
    """The offset and size of what one tile reads along one dim of an operand."""
    if subscript.kind == "dim":
        return offsets.get(subscript.value, 0), sizes[subscript.value]
    if not any(loop in offsets for loop in subscript.used_dims()):
        return 0, at.dim(*whole)
    rank = len(sizes)
    # The tile's own map adds the subscript's constant again.
    first = subscript - subscript.evaluate([0] * rank)
    count = subscript.replace([dim(loop) - 1 for loop in range(rank)], ()) + 1
    starts = [offsets.get(loop, 0) for loop in range(rank)]
    offset = at.apply(AffineMap(rank, 0, (first,)), starts)
    return offset, at.apply(AffineMap(rank, 0, (count,)), sizes)


def _offset_indices(tile: LinalgOp, offsets: dict[int, Value], rewriter: Rewriter) -> None:
    for index in tile.region.block.ops:
        if isinstance(index, IndexOp) and index.dim in offsets and index.is_used:
            users = set(index.result.users)
            builder = rewriter.after(index)
            moved = builder.apply(_SUM, [offsets[index.dim], index.result])
            rewriter.replace_uses(index.result, builder.materialize(moved), users.__contains__)
