"""Puts the loops of a linalg.generic in another order, by renumbering them.

    linalg.generic {indexing_maps = [(d0, d1) -> (d0, d1), (d0, d1) -> (d0)],
                    iterator_types = ["parallel", "reduction"]}

becomes, with the order [1, 0],

    linalg.generic {indexing_maps = [(d0, d1) -> (d1, d0), (d0, d1) -> (d1)],
                    iterator_types = ["reduction", "parallel"]}

That runs the iterations as tiles of size 1 in that order would, so it is legal where they are:
iterations that depend on each other keep their order, or form a reduction that may be reordered.
"""

from collections.abc import Sequence
from typing import NamedTuple

from padopt.affine import dim
from padopt.analysis.cache import Analyses
from padopt.dialects.linalg import GenericOp, IndexOp
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.tiling.dependences import check_order
from padopt.transforms.utils.iteration_space import find_obstacle


class Plan(NamedTuple):
    op: GenericOp
    order: Sequence[int]
    """For each new loop, the number that it had."""


def plan(op: GenericOp, order: Sequence[int], analyses: Analyses) -> Plan | Declined:
    """Plan to put the op's loops in this order, which must be a permutation."""
    if len(order) != len(op.iterators):
        return Declined(
            "wrong-count",
            f"iterator_interchange has length ({len(order)}) different from the number of loops"
            f" in the target operation ({len(op.iterators)})",
        )
    if reason := find_obstacle(op, "interchanged"):
        return reason
    if reason := check_order(op, dict.fromkeys(order, 1), analyses):
        message = reason.message.replace("not tiled", "not interchanged")
        return reason._replace(message=message, hint="")
    return Plan(op, order)


def apply(plan: Plan, rewriter: Rewriter) -> None:
    op, order = plan
    new_dims = [dim(order.index(old)) for old in range(len(order))]
    maps = [map_.with_results(r.replace(new_dims, ()) for r in map_.results) for map_ in op.maps]
    rewriter.update(op, indexing_maps=maps, iterator_types=[op.iterators[old] for old in order])
    for inner in op.region.block.ops:
        if isinstance(inner, IndexOp):
            rewriter.update(inner, dim=order.index(inner.dim))
