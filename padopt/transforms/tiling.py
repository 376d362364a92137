"""Tiles a linalg op into a nest of `scf.for` loops."""

from collections.abc import Sequence
from math import gcd, lcm
from typing import NamedTuple

from padopt.affine import AffineExpr, AffineMap, dim, symbol
from padopt.analysis.bounds import Bounds
from padopt.analysis.effects import is_effect_free, only_reads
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
            if any(loop in steps for loop in subscript.used_dims()):
                if reason := _check_subscript(operand, subscript, steps):
                    return reason
                partners.update(subscript.used_dims())
    bounds = Bounds()
    maybe_empty = [
        n for n in sorted(partners - set(steps)) if not bounds.proves(extents[n], ">", 0)
    ]
    return Plan(op, steps, options.scalable, extents, maybe_empty)


def _check_subscript(
    operand: Value, subscript: AffineExpr, steps: dict[int, Size]
) -> Declined | None:
    """A tile keeps the op's maps, so each tile must read the first one's pattern, moved along."""

    def fits(multiples: dict[int, int]) -> bool:
        shift = _shift(subscript, multiples)
        if shift is None or shift == 0:
            return shift == 0
        return _rises(subscript) and subscript.evaluate([0] * (max(loops) + 1)) >= 0

    loops = subscript.used_dims()
    if is_window(subscript) or fits({n: integer_of(step) or 1 for n, step in steps.items()}):
        return None
    tiled = [loop for loop in loops if loop in steps]
    reason = unsupported_subscript(operand, subscript, tiled[0], "tiled")
    period = _period(subscript)
    if not fits(dict.fromkeys(tiled, period)):
        return reason
    dims = " and ".join(f"dim {loop}" for loop in tiled)
    return reason._replace(
        message=f"not tiled: {operand} is indexed by {subscript}, and a tile may start mid-group",
        hint=f"tile {dims} by a multiple of {period}, or by 0",
    )


def _shift(subscript: AffineExpr, multiples: dict[int, int]) -> int | None:
    """A divisor of how far the subscript moves between tiles that start at these multiples.

    0 if it does not move, and None if the distance differs from one element of a tile to the next.
    """
    if subscript.depth == 1:
        return multiples.get(subscript.value, 0) if subscript.kind == "dim" else 0
    left, right = _shift(subscript.lhs, multiples), _shift(subscript.rhs, multiples)
    if left is None or right is None:
        return None
    if subscript.kind == "+":
        return gcd(left, right)
    if subscript.rhs.kind != "constant" or (factor := abs(subscript.rhs.value)) == 0:
        return None
    if subscript.kind == "*":
        return left * factor
    if left % factor:
        return None
    return 0 if subscript.kind == "mod" else left // factor


def _rises(subscript: AffineExpr) -> bool:
    """Whether the subscript never falls as an index grows."""
    return all(
        part.depth == 1 or part.kind == "+" or (part.kind != "mod" and part.rhs.value > 0)
        for part in subscript.walk()
    )


def _period(subscript: AffineExpr) -> int:
    """A tile size at whose multiples each division in the subscript starts a new group."""
    if subscript.depth == 1:
        return 1
    inner = lcm(_period(subscript.lhs), _period(subscript.rhs))
    return inner if subscript.kind in ("+", "*") else inner * max(abs(subscript.rhs.value), 1)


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
    overlap = None if op.on_tensors else _find_overlap(op)
    has_effects = overlap is not None or not all(map(only_reads, body.ops[:-1]))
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
    hint = f"of dims {', '.join(map(str, ordered))}, tile only the first"
    if overlap is not None:
        output, other = overlap
        return Declined(
            "operands-overlap",
            f"not tiled: the iterations would run in another order, and {output} may overlap"
            f" {'itself' if other is None else other}",
            other or output,
            hint=f"write to a buffer of its own; or, {hint}",
        )
    return Declined(
        "order-matters",
        "not tiled: the iterations would run in another order, and the body may depend on it",
        hint=hint,
    )


def _find_overlap(op: LinalgOp) -> tuple[Value, Value | None] | None:
    """An output, and a memref through which another iteration may reach one of its elements.

    The second is None if the output's own layout allows that.
    """
    from padopt.analysis import aliasing

    bounds = Bounds()
    in_body = [
        value for inner in op.region.walk() if not is_effect_free(inner) for value in inner.operands
    ]
    for n, output in enumerate(op.outputs, len(op.inputs)):
        if aliasing.may_overlap_itself(output):
            return output, None
        is_written_once = set(range(len(op.iterators))) <= set(op.maps[n].dim_positions())
        for m, other in enumerate([*op.operands, *in_body]):
            if m == n or not aliasing.is_memref(other):
                continue
            has_same_map = m < len(op.maps) and op.maps[m] == op.maps[n]
            is_in_place = is_written_once and has_same_map and aliasing.is_same_view(output, other)
            if not is_in_place and aliasing.may_overlap(output, other, bounds):
                return output, other
    return None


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
    is_tiled = any(loop in offsets for loop in subscript.used_dims())
    # `plan` accepts a subscript that may fall only if it is the same in every tile.
    if not (is_tiled and (is_window(subscript) or _rises(subscript))):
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
