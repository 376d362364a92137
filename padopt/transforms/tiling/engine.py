"""Plans and applies the tiling of any `Tileable` op."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.ir import (
    Attribute,
    Formula,
    LoopLike,
    Operation,
    Size,
    Slice,
    Tileable,
    Value,
    is_available,
    static_if_constant,
)
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.tiling.loop_nest import LoopNest, build_for_nest, build_forall_nest
from padopt.transforms.tiling.model import TileSizes, model_of
from padopt.transforms.tiling.tile import build_tile, domain_sizes, tile_at

Loops = Literal["for", "forall", "threads"]
"""A nest of `scf.for`; one `scf.forall`; or one whose sizes are given as numbers of tiles."""


class Options(NamedTuple):
    sizes: Sequence[Size]
    """The tile sizes of the first loops. 0 leaves a loop whole; a value must be positive."""
    interchange: Sequence[int] = ()
    """The order of the first loops, outermost first."""
    scalable: Sequence[int] = ()
    """The loops whose size is multiplied by `vector.vscale`."""
    loops: Loops = "for"
    mapping: Attribute | None = None
    """The device mapping of the `scf.forall`."""


class Plan(NamedTuple):
    op: Tileable
    sizes: TileSizes
    scalable: Sequence[int] = ()
    guarded: Sequence[int] = ()
    """The untiled loops that may be empty, in which case no tile may be sliced."""
    loops: Loops = "for"
    mapping: Attribute | None = None
    not_empty: Sequence[int] = ()
    """The loops that need an iteration for a tile's slices to be in bounds."""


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
    if reason := _check_sizes(op, sizes):
        return reason
    checked = sizes
    if options.loops == "threads":
        # A size of 1 stands for tiles that may start anywhere.
        checked = {n: Formula.of(domain[n]).ceildiv(sizes[n]).constant or 1 for n in sizes}
    if reason := model.check(checked, analyses):
        return reason
    for loop in sizes if options.loops != "for" else ():
        if not model.is_independent(loop, analyses):
            message = f"not tiled: the tiles of dim {loop} depend on each other"
            return Declined("not-parallel", message, hint="tile that dim with scf.for")
    not_empty = model.must_not_be_empty(sizes, bounds)
    guarded = [n for n in not_empty if n not in sizes and not bounds.proves(domain[n], ">", 0)]
    return Plan(op, sizes, options.scalable, guarded, options.loops, options.mapping, not_empty)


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
    extents = domain_sizes(op, builder)
    nest, box = build_loops(plan, extents, model_of(op).destinations(builder), builder, rewriter)
    tile = build_tile(op, box, nest.iter_args or op.outputs, nest.body, rewriter)
    nest.yield_tiles(tile.results, tile.result_slices, rewriter)
    rewriter.replace(op, nest.results)
    return Tiled(tile.op, nest.loops)


def build_loops(
    plan: Plan,
    extents: Sequence[Size],
    inits: Sequence[Value],
    builder: Builder,
    rewriter: Rewriter,
) -> tuple[LoopNest, Slice]:
    """Build the plan's loops, which carry `inits`. Returns them and the tile of one iteration."""
    sizes = {
        loop: _scaled(size, builder) if loop in plan.scalable else size
        for loop, size in plan.sizes.items()
    }
    if plan.loops == "for":
        lowers = [builder.materialize(0) for _ in sizes]
        uppers = [builder.materialize(extents[loop]) for loop in sizes]
        steps = [builder.materialize(size) for size in sizes.values()]
        uppers[0] = builder.materialize(_guard(uppers[0], lowers[0], plan, extents, builder))
        ranges = dict(zip(sizes, zip(lowers, uppers, steps, strict=True), strict=True))
        nest = build_for_nest(ranges, inits, builder, rewriter)
        return nest, tile_at(nest.offsets, sizes, extents, nest.body)
    counts, overshooting = {}, []
    for loop, size in sizes.items():
        extent = Formula.of(extents[loop])
        if plan.loops == "threads" and loop in plan.not_empty:
            # Threads that would get no work are left out.
            sizes[loop] = builder.maximum(extent.ceildiv(size), 1)
        elif plan.loops == "threads":
            counts[loop], sizes[loop] = size, builder.compute(extent.ceildiv(size))
            last = (Formula.of(size) - 1) * sizes[loop]
            if not rewriter.analyses.get(Bounds).proves(last, "<", extent):
                overshooting.append(loop)
            continue
        counts[loop] = builder.compute(extent.ceildiv(sizes[loop]))
    first = next(iter(counts))
    counts[first] = _guard(counts[first], 0, plan, extents, builder)
    nest = build_forall_nest(counts, sizes, inits, builder, rewriter, plan.mapping)
    box = tile_at(nest.offsets, sizes, extents, nest.body, overshooting)
    offsets = list(box.offsets)
    for offset in nest.offsets.values() if plan.loops == "threads" else ():
        # As in mlir-opt, the offsets of threads come after their sizes.
        if isinstance(offset, Value) and offset.op and not offset.users:
            rewriter.move(offset.op, before=nest.loops[0].loop_body.terminator)
    for loop in overshooting:
        # Even an empty slice must not start past the end.
        if not rewriter.analyses.get(Bounds).proves(offsets[loop], "<=", extents[loop]):
            start, end = map(nest.body.materialize, (offsets[loop], extents[loop]))
            offsets[loop] = nest.body.value("arith.minsi", lhs=start, rhs=end)
    return nest, Slice.of(offsets, box.sizes)


def _scaled(size: Size, builder: Builder) -> Size:
    factor = builder.materialize(size)
    return builder.value("arith.muli", lhs=factor, rhs=builder.value("vector.vscale"))


def _guard(upper: Size, zero: Size, plan: Plan, extents: Sequence[Size], builder: Builder) -> Size:
    """The upper bound of the outermost loop, which does not run if a guarded loop is empty."""
    for loop in plan.guarded:
        extent, zero = builder.materialize(extents[loop]), builder.materialize(zero)
        runs = builder.value("arith.cmpi", predicate="sgt", lhs=extent, rhs=zero)
        upper = builder.value(
            "arith.select", condition=runs, true_value=builder.materialize(upper), false_value=zero
        )
    return upper
