"""Tiles one op in several levels, and fuses, parallelizes and peels the loops.

Each level tiles the tile of the one before. A level is built as up to two bands of loops: first
those that are independent, which may be one `scf.forall` and may hold fused ops, and then the rest.
With sizes for m, n and k, and fusion:

    scf.for m { scf.for n {
      linalg.fill
      scf.for k { linalg.matmul }
      the consumers
    } }

Fusion goes on through the levels until a reduction loop is built.
"""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import NamedTuple

from padopt.analysis.cache import Analyses
from padopt.ir import LoopLike, Operation, Tileable
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.tiling import engine
from padopt.transforms.tiling.fusion import Fusion, tile_and_fuse
from padopt.transforms.tiling.model import model_of


class Schedule(NamedTuple):
    levels: Sequence[engine.Options]
    """Outermost first. Each gives sizes, and perhaps an order, for the op's own loops."""
    fuse: bool = False
    parallel: bool = False
    """Make the independent loops of the first level one `scf.forall`."""
    peel: bool = False
    recompute: bool = True
    """Fuse an input's producer even where several tiles then compute the same part of it."""


class Band(NamedTuple):
    options: engine.Options
    fuses: bool


class Plan(NamedTuple):
    op: Tileable
    bands: Sequence[Band]
    """Empty if no loop is tiled."""
    schedule: Schedule


def plan(op: Tileable, schedule: Schedule, analyses: Analyses) -> Plan | Declined:
    bands: list[Band] = []
    may_fuse = schedule.fuse
    for level in schedule.levels:
        if isinstance(planned := engine.plan(op, level, analyses), Declined):
            return planned
        order, is_parallel = list(planned.sizes), schedule.parallel and not bands
        leading: list[int] = []
        if may_fuse or is_parallel:
            independent = [loop for loop in order if model_of(op).is_independent(loop, analyses)]
            keeps_order = bool(level.interchange) and not is_parallel
            leading = (
                list(takewhile(independent.__contains__, order)) if keeps_order else independent
            )
        if leading:
            options = _only(level, leading)._replace(loops="forall" if is_parallel else "for")
            bands.append(Band(options, may_fuse))
        if rest := [loop for loop in order if loop not in leading]:
            # If nothing else is tiled, the producers of the inputs are fused into these loops.
            bands.append(Band(_only(level, rest), may_fuse and not bands))
            may_fuse = False
    return Plan(op, bands, schedule)


def _only(level: engine.Options, loops: Sequence[int]) -> engine.Options:
    """The level with just these of its loops tiled, in this order."""
    sizes = [size if loop in loops else 0 for loop, size in enumerate(level.sizes)]
    order = [*loops, *(loop for loop in range(len(sizes)) if loop not in loops)]
    return level._replace(sizes=sizes, interchange=order)


def apply(
    plan: Plan, rewriter: Rewriter, selected: Callable[[Operation], bool] = lambda op: True
) -> Fusion:
    """Returns what was fused into the outermost band, and what was not. Only `selected` ops are."""
    op, fusion = plan.op, Fusion(plan.schedule.recompute, selected)
    loops: list[LoopLike] = []
    for band in plan.bands:
        planned = engine.plan(op, band.options, rewriter.analyses)
        if isinstance(planned, Declined):
            fusion.unfused[plan.op] = planned._replace(
                message=f"an inner level is {planned.message}"
            )
            break
        if band.fuses:
            record = Fusion(fusion.recompute, selected) if loops else fusion
            tiled = tile_and_fuse(planned, rewriter, record)
        else:
            tiled = engine.apply(planned, rewriter)
        loops += tiled.loops
        if not isinstance(tiled.op, Tileable):
            break
        op = tiled.op
    if plan.schedule.peel and loops:
        from padopt.transforms.tiling.whole_tiles import peel_nest

        peel_nest(loops, rewriter)
    return fusion
