"""Chooses the growth that brings matmuls and convolutions to multiples.

    linalg.matmul ins(13x50, 50x70)     =>     linalg.matmul ins(16x64, 64x80)

Each dim class grows to the least size that meets the multiples of all its members. Where a
reshape or a slice relates several classes, `merged_dims` decides for them together.
"""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.analysis.functions import function_around
from padopt.analysis.loop_roles import roles_of
from padopt.analysis.shapes import Shapes
from padopt.analysis.sizes import Sizes
from padopt.analysis.tensor_ops import tensor_ops
from padopt.dialects.linalg.structured import IndexedOp
from padopt.ir import DYNAMIC, Extent, Operation
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.cleanup import resolve_shapes
from padopt.transforms.padding.core import windows
from padopt.transforms.padding.core.dim_classes import DimClasses
from padopt.transforms.padding.core.factors import ShapesOf
from padopt.transforms.padding.core.growth import Growth, Plan
from padopt.transforms.padding.core.links import Link, Relation, Use
from padopt.transforms.padding.core.model import model_of
from padopt.transforms.padding.function import merged_dims
from padopt.transforms.padding.function.unit_dims import tie_unit_dims
from padopt.transforms.padding.one_op.shapes import MAX_SIZE
from padopt.transforms.utils.iteration_space import static_size

Multiples = Mapping[IndexedOp, Mapping[int, int]]
"""For each op, the multiple that each of some loops should have."""


def unaligned_loops(
    op: IndexedOp, multiples: Mapping[int, int], sizes: Sizes, bounds: Bounds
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
    declined: dict[IndexedOp, Declined]
    """The ops that keep a loop unaligned because padding is not possible."""
    too_costly: dict[IndexedOp, list[int]]
    """The loops that `max_work` leaves alone."""


def resolve(root: Operation, wanted: Multiples, rewriter: Rewriter) -> None:
    """Resolve the shapes of each function in which something is to be aligned."""
    analyses = rewriter.analyses
    sizes, bounds = analyses.get(Sizes), analyses.get(Bounds)
    unaligned = [op for op, own in wanted.items() if unaligned_loops(op, own, sizes, bounds)]
    for function in dict.fromkeys(filter(None, map(function_around, unaligned))):
        if resolve_shapes.may_apply(function):
            shapes = Shapes(function)
            if shapes.guards or resolve_shapes.is_worthwhile(shapes):
                resolve_shapes.apply(shapes, rewriter)


def plan(
    root: Operation,
    wanted: Multiples,
    analyses: Analyses,
    max_work: float | None,
    finite_math: bool,
    max_inner_work: float = 1.5,
    keeps_signatures_plain: bool = False,
) -> Alignment:
    """Decide how the dims in `root` grow. This changes nothing.

    With `keeps_signatures_plain`, arguments and results are padded only at their ends.
    """
    ops, sizes, bounds = list(tensor_ops([root]))[1:], analyses.get(Sizes), analyses.get(Bounds)
    needed: dict[Operation, list[int]] = {
        op: unaligned_loops(op, multiples, sizes, bounds) for op, multiples in wanted.items()
    }
    classes, refused = _dim_classes(ops, wanted, needed, sizes)
    multiples: dict[Hashable, int] = {}
    members: dict[Hashable, list[tuple[IndexedOp, Link]]] = {}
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

    growths: dict[Hashable, Growth | None] = {}
    too_costly: dict[IndexedOp, list[int]] = {}
    for found, group in members.items():
        growth = Growth(multiple=multiples[found])
        real = [size for _, link in group for e in link.extents if (size := static_size(e))]
        padded = [-(-size // growth.multiple) * growth.multiple for size in real]
        pairs = zip(real, padded, strict=True)
        if max(padded, default=growth.multiple) > MAX_SIZE:
            reason = "not aligned: a padded size would not fit in an index"
            hint = "use smaller multiples"
            declined |= {op: Declined("size-too-large", reason, hint=hint) for op, _ in group}
        elif max_work and any(b > max_work * a for a, b in pairs):
            for op, link in group:
                too_costly.setdefault(op, []).append(link.loop or 0)
        else:
            growths[found] = growth
    relations: list[Relation] = []
    reasons: dict[Operation, str] = {}
    if growths and classes.relations:
        frozen = members.keys() - growths.keys()
        met = {found: multiple for found, multiple in multiples.items() if found not in frozen}
        request = merged_dims.Request(
            met,
            set(growths),
            frozen,
            max_work,
            max_inner_work,
            keeps_signatures_plain,
        )
        merged, relations, reasons = merged_dims.solve(classes, request, _shapes_by_function())
        growths |= merged
    result = Plan(ops, classes, sizes, growths.get, relations, finite_math=finite_math)
    repeating = "its work would be repeated for each element that a small dim gains"
    result.stop_reasons = reasons | {
        op: repeating for op, extent in refused if growths.get(classes.find(extent))
    }
    for grown in result.links.values():
        for use in (use for link in grown for use in link.windows):
            windows.widen(use, static_size(use.extent) or 0, result)
    return Alignment(result, declined, too_costly)


def _shapes_by_function() -> ShapesOf:
    analysis = cache(Shapes)

    def shapes_of(op: Operation) -> Shapes | None:
        function = function_around(op)
        return analysis(function) if function and analysis(function).covers(op) else None

    return shapes_of


def _dim_classes(
    ops: Sequence[Operation], wanted: Multiples, needed: Mapping[Operation, list[int]], sizes: Sizes
) -> tuple[DimClasses, list[tuple[Operation, Extent]]]:
    """The classes, and the small dims that some ops keep out of them to save work."""
    budgets = {1: 0.0}
    for op, multiples in wanted.items():
        for size, elements in _small_dims(op, {loop: multiples[loop] for loop in needed[op]}):
            budgets[size] = max(budgets.get(size, 0), elements)
    fixed: list[Extent] = []
    refused: list[tuple[Operation, Extent]] = []

    def may_link(op: Operation, link: Link) -> bool:
        is_needed = link.loop in needed.get(op, ())
        if link.saves_no_copy or not all(_can_widen(use, is_needed) for use in link.windows):
            return False
        size = next((n for n in map(static_size, link.extents) if n in budgets), None)
        if is_needed or size is None:
            return True
        # A small dim, such as a batch, multiplies the work if it grows. So it grows in no other
        # matmul, and only in ops as small as those that ask for it.
        if roles_of(op):
            fixed.extend(link.extents if size == 1 else ())
        elif _work(op) <= budgets[size]:
            return True
        refused.extend((op, extent) for extent in link.extents)
        return False

    classes = DimClasses(ops, sizes, may_link)
    asked: tuple[list[Link], list[Link]] = [], []
    for op in wanted if budgets[1] else ():
        batch = roles.loops("batch") if (roles := roles_of(op)) else []
        for link in classes.links.get(op, ()):
            asked[link.loop in batch].extend([link] * (link.loop in needed[op]))
    # A batch that is asked for too is still no row.
    for these, others in (asked, asked[::-1]):
        apart = [extent for link in others for extent in link.extents]
        if these:
            tie_unit_dims(classes, these, [*fixed, *apart], may_link)
    return classes, refused


def _small_dims(op: IndexedOp, multiples: Mapping[int, int]) -> Iterator[tuple[int, float]]:
    """The size of each dim that the op needs at least doubled, and the elements in its tensor."""
    extents = op.extents_by_loop()
    for loop, multiple in multiples.items() if op.on_tensors else ():
        for extent in extents[loop]:
            if (size := static_size(extent)) and 2 * size <= multiple:
                yield size, _elements(extent.value.tensor_type.shape)


def _elements(shape: Sequence[int]) -> float:
    return math.inf if DYNAMIC in shape else math.prod(shape)


def _work(op: Operation) -> float:
    if isinstance(op, IndexedOp):
        return _elements(op.static_loop_sizes)
    # A small slice of a large tensor would have all of that padded.
    values = (*op.operands, *op.results) if model_of(op).moves_elements else op.results
    return max(_elements(getattr(value.type, "shape", ())) for value in values)


def _can_widen(use: Use, is_needed: bool) -> bool:
    """Whether a dim can be widened for a longer loop: all sizes in its subscript are static.

    An image is widened only for a loop that must be aligned, since that takes a copy of its own.
    The scales of blocks are small, and are widened for any.
    """
    assert isinstance(use.op, IndexedOp)
    subscript, loops = windows.subscript_of(use), use.op.iteration_domain()
    extents: list[Extent] = [use.extent, *(loops[n] for n in subscript.used_dims())]
    is_worthwhile = is_needed or subscript.kind == "floordiv"
    return is_worthwhile and windows.is_rising(subscript) and all(map(static_size, extents))


def _cannot_pad(op: IndexedOp, loop: int) -> Declined:
    reason = (
        model_of(op).obstacle()
        or f"loop {loop} slides a window of dynamic size, or is inside another op"
    )
    return Declined(
        "cannot-pad",
        f"{op.name} is not aligned: {reason}",
        hint="leave the op out with op=, or align it while it is on plain tensors of static size",
    )
