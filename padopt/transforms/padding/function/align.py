"""Chooses the growth that brings matmuls and convolutions to multiples.

    linalg.matmul ins(13x50, 50x70)     =>     linalg.matmul ins(16x64, 64x80)

Each dim class grows to the least size that meets the multiples of all its members.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.analysis.loop_roles import roles_of
from padopt.analysis.sizes import Sizes
from padopt.analysis.tensor_ops import tensor_ops
from padopt.dialects.linalg import LinalgOp
from padopt.ir import DYNAMIC, Extent, Operation
from padopt.rewrite.declined import Declined
from padopt.transforms.padding.core.dim_classes import DimClasses
from padopt.transforms.padding.core.growth import Growth, Plan
from padopt.transforms.padding.core.links import Link
from padopt.transforms.padding.core.model import model_of
from padopt.transforms.padding.function.unit_dims import tie_unit_dims
from padopt.transforms.padding.one_op.shapes import MAX_SIZE
from padopt.transforms.utils.iteration_space import is_window, static_size, window_extent

Multiples = Mapping[LinalgOp, Mapping[int, int]]
"""For each op, the multiple that each of some loops should have."""


def unaligned_loops(
    op: LinalgOp, multiples: Mapping[int, int], sizes: Sizes, bounds: Bounds
) -> list[int]:
    """The loops whose size is not proven to be a multiple of their number."""
    extents = op.extents_by_loop()
    return [
        loop
        for loop, multiple in multiples.items()
        if not any(sizes.is_multiple(extent, multiple, bounds) for extent in extents[loop])
    ]


class Alignment(NamedTuple):
    plan: Plan
    declined: dict[LinalgOp, Declined]
    """The ops that keep a loop unaligned because padding is not possible."""
    too_costly: dict[LinalgOp, list[int]]
    """The loops that `max_work` leaves alone."""


def plan(
    root: Operation,
    wanted: Multiples,
    analyses: Analyses,
    max_work: float | None,
    finite_math: bool,
) -> Alignment:
    """Decide how the dims in `root` grow. This changes nothing."""
    ops, sizes, bounds = list(tensor_ops([root]))[1:], analyses.get(Sizes), analyses.get(Bounds)
    needed: dict[Operation, list[int]] = {
        op: unaligned_loops(op, multiples, sizes, bounds) for op, multiples in wanted.items()
    }
    budget = max((_unit_budget(op, needed[op]) for op in wanted), default=0)

    fixed: list[Extent] = []

    def may_link(op: Operation, link: Link) -> bool:
        is_needed = link.loop in needed.get(op, ())
        if link.windows and not (is_needed and _can_slide(link)):
            return False
        if is_needed or all(static_size(extent) != 1 for extent in link.extents):
            return True
        # A dim of size 1, such as a batch, multiplies the work if it grows. So it grows in no
        # other matmul, and only in ops as small as those that ask for it.
        if roles_of(op):
            fixed.extend(link.extents)
            return False
        return _work(op) <= budget

    classes = DimClasses(ops, sizes, may_link)
    if budget:
        asked: tuple[list[Link], list[Link]] = [], []
        for op in wanted:
            batch = roles.loops("batch") if (roles := roles_of(op)) else []
            for link in classes.links.get(op, ()):
                asked[link.loop in batch].extend([link] * (link.loop in needed[op]))
        # A batch that is asked for too is still no row.
        for these, others in (asked, asked[::-1]):
            apart = [extent for link in others for extent in link.extents]
            tie_unit_dims(classes, these, [*fixed, *apart], may_link)
    multiples: dict[Hashable, int] = {}
    members: dict[Hashable, list[tuple[LinalgOp, Link]]] = {}
    declined = {}
    for op, own in wanted.items():
        links = {link.loop: link for link in classes.links.get(op, ())}
        for loop, multiple in own.items():
            if loop in links:
                found = classes.find(links[loop])
                multiples[found] = math.lcm(multiples.get(found, 1), multiple)
                if loop in needed[op]:
                    members.setdefault(found, []).append((op, links[loop]))
            elif loop in needed[op]:
                declined[op] = _cannot_pad(op, loop)

    growths: dict[Hashable, Growth] = {}
    too_costly: dict[LinalgOp, list[int]] = {}
    for found, group in members.items():
        growth = Growth(multiple=multiples[found])
        real = [size for _, link in group for e in link.extents if (size := static_size(e))]
        padded = [-(-size // growth.multiple) * growth.multiple for size in real]
        if max(padded, default=growth.multiple) > MAX_SIZE:
            reason = "not aligned: a padded size would not fit in an index"
            hint = "use smaller multiples"
            declined |= {op: Declined("size-too-large", reason, hint=hint) for op, _ in group}
        elif max_work and any(b > max_work * a for a, b in zip(real, padded, strict=True)):
            for op, link in group:
                too_costly.setdefault(op, []).append(link.loop or 0)
        else:
            growths[found] = growth
    result = Plan(ops, classes, sizes, growths.get, finite_math=finite_math)
    for op in wanted:
        _widen_windows(op, result)
    return Alignment(result, declined, too_costly)


def _unit_budget(op: LinalgOp, loops: Sequence[int]) -> float:
    """The most elements in a tensor of which the op needs a dim of size 1 to grow."""
    extents = op.extents_by_loop()
    unit = [extent for loop in loops for extent in extents[loop] if static_size(extent) == 1]
    return max(
        (_elements(extent.value.tensor_type.shape) for extent in unit if op.on_tensors), default=0
    )


def _elements(shape: Sequence[int]) -> float:
    return math.inf if DYNAMIC in shape else math.prod(shape)


def _work(op: Operation) -> float:
    if isinstance(op, LinalgOp):
        return _elements(op.static_loop_sizes)
    return max(_elements(getattr(result.type, "shape", ())) for result in op.results)


def _can_slide(link: Link) -> bool:
    """Whether the image can be widened for a longer loop: all sizes in its window are static."""
    for use in link.windows:
        assert isinstance(use.op, LinalgOp)
        index, loops = use.op.maps[use.position].results[use.dim], use.op.iteration_domain()
        sizes: list[Extent] = [use.extent, *(loops[n] for n in index.used_dims())]
        if not is_window(index) or not all(map(static_size, sizes)):
            return False
    return True


def _widen_windows(op: LinalgOp, plan: Plan) -> None:
    links = plan.links.get(op, [])
    loops = [static_size(extent) or 0 for extent in op.iteration_domain()]
    for link in links:
        for use in link.uses:
            growth = plan.of_operand(op, use.position)[use.dim]
            if link.loop is not None and growth and growth.size:
                loops[link.loop] = growth.size
    for use in (use for link in links for use in link.windows):
        needed = window_extent(op.maps[use.position].results[use.dim], loops).constant or 0
        if needed > (static_size(use.extent) or 0):
            plan.widen(use, needed)


def _cannot_pad(op: LinalgOp, loop: int) -> Declined:
    reason = (
        model_of(op).obstacle()
        or f"loop {loop} slides a window of dynamic size, or is inside another op"
    )
    return Declined(
        "cannot-pad",
        f"{op.name} is not aligned: {reason}",
        hint="leave the op out with op=, or align it while it is on plain tensors of static size",
    )
