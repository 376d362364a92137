"""Plans and applies the tiling of any `Tileable` op."""

from collections.abc import Sequence
from typing import NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.ir import (
    Extent,
    LoopLike,
    Operation,
    Size,
    Tileable,
    is_available,
    static_if_constant,
)
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.tiling.loop_nest import build_for_nest
from padopt.transforms.tiling.model import TileSizes, model_of
from padopt.transforms.tiling.tile import build_tile, insert_results, tile_at


class Options(NamedTuple):
    sizes: Sequence[Size]
    """The tile sizes of the first loops. 0 leaves a loop whole; a value must be positive."""
    interchange: Sequence[int] = ()
    """The order of the first loops, outermost first."""
    scalable: Sequence[int] = ()
    """The loops whose size is multiplied by `vector.vscale`."""


class Plan(NamedTuple):
    op: Tileable
    sizes: TileSizes
    scalable: Sequence[int] = ()
    guarded: Sequence[int] = ()
    """The untiled loops that may be empty, in which case no tile may be sliced."""


class Tiled(NamedTuple):
    op: Operation
    loops: list[LoopLike]


def plan(op: Tileable, options: Options, analyses: Analyses) -> Plan | Declined:
    rank = len(op.iterators)
    if (count := len(options.sizes)) > rank:
        message = f"too many tiles provided, expected at most {rank} found {count}"
        return Declined("wrong-count", message, hint="give one size for each loop")
    if sorted(options.interchange) != list(range(min(len(options.interchange), rank))):
        message = f"not tiled: {list(options.interchange)} is no order of the first of {rank} loops"
        return Declined("bad-interchange", message, hint="name each loop once, counting from 0")
    given = dict(enumerate(map(static_if_constant, options.sizes)))
    order = [*options.interchange, *range(len(options.interchange), rank)]
    sizes = {loop: given[loop] for loop in order if given.get(loop, 0) != 0}
    if not sizes:
        return Plan(op, {})
    model, bounds, domain = model_of(op), analyses.get(Bounds), op.iteration_domain()
    if 0 in map(bounds.upper, domain):
        return Declined("empty-op", "not tiled: the op has no iterations", hint="remove the op")
    if reason := _check_sizes(op, sizes) or model.check(sizes, analyses):
        return reason
    guarded = [n for n in model.must_not_be_empty(sizes) if not bounds.proves(domain[n], ">", 0)]
    return Plan(op, sizes, options.scalable, guarded)


def _check_sizes(op: Tileable, sizes: TileSizes) -> Declined | None:
    for size in sizes.values():
        if size < 0 if isinstance(size, int) else not is_available(size, op):
            fault = "is negative" if isinstance(size, int) else "is not available at the op"
            return Declined("bad-tile-size", f"not tiled: the tile size {size!r} {fault}")
    return None


def apply(plan: Plan, rewriter: Rewriter) -> Tiled:
    op = plan.op
    if not plan.sizes:
        return Tiled(op, [])
    builder = rewriter.before(op)
    sizes = {
        loop: _scaled(size, builder) if loop in plan.scalable else size
        for loop, size in plan.sizes.items()
    }
    extents = [
        builder.dim(*extent) if isinstance(extent, Extent) else builder.compute(extent)
        for extent in op.iteration_domain()
    ]
    ranges = _loop_ranges(sizes, extents, plan.guarded, builder)
    nest = build_for_nest(ranges, op.outputs if op.results else (), builder, rewriter)
    box = tile_at(nest.offsets, sizes, extents, nest.body)
    tile = build_tile(op, box, nest.iter_args or op.outputs, nest.body, rewriter)
    nest.set_yielded(insert_results(tile, nest.iter_args, nest.body), rewriter)
    rewriter.replace(op, nest.results)
    return Tiled(tile.op, nest.loops)


def _scaled(size: Size, builder: Builder) -> Size:
    factor = builder.materialize(size)
    return builder.value("arith.muli", lhs=factor, rhs=builder.value("vector.vscale"))


def _loop_ranges(
    sizes: TileSizes, extents: Sequence[Size], guarded: Sequence[int], builder: Builder
) -> dict[int, tuple[Size, Size, Size]]:
    """The bounds and step of each loop. The outermost does not run if a guarded loop is empty."""
    lowers = [builder.materialize(0) for _ in sizes]
    uppers = [builder.materialize(extents[loop]) for loop in sizes]
    steps = [builder.materialize(size) for size in sizes.values()]
    for loop in guarded:
        extent = builder.materialize(extents[loop])
        runs = builder.value("arith.cmpi", predicate="sgt", lhs=extent, rhs=lowers[0])
        uppers[0] = builder.value(
            "arith.select", condition=runs, true_value=uppers[0], false_value=lowers[0]
        )
    return dict(zip(sizes, zip(lowers, uppers, steps, strict=True), strict=True))
