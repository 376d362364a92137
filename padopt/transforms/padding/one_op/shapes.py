"""The sizes that the loops and the operands of a padded op get."""

from typing import Any, Literal, NamedTuple

from padopt.affine import AffineExpr
from padopt.analysis.bounds import Bounds
from padopt.ir import Extent, Formula
from padopt.rewrite.declined import Declined
from padopt.transforms.padding.core.model import LoopNestModel
from padopt.transforms.padding.one_op.options import Options
from padopt.transforms.utils.iteration_space import (
    is_window,
    may_overrun,
    static_size,
    unsupported_subscript,
    window_extent,
)

MAX_BOX = 2**31 - 2
"""A larger bound comes from the range of an integer type, and is of no use as a size."""
MAX_SIZE = 2**62


class PaddedLoop(NamedTuple):
    """One loop of the op, and the size that it is padded to."""

    extent: Extent
    size: int | None = None
    """The static size after padding."""
    multiple: int = 1
    """Without a static size: what the extent is rounded up to at run time."""
    grows: bool = False
    may_gain_first_iteration: bool = False
    is_assumed_to_fit: bool = False
    """The size was given, and the extent is not proven to be within it."""

    def padded(self, extent: Extent | None = None) -> Formula:
        """The size after padding, in terms of any operand dim that the loop indexes."""
        if self.size is not None:
            return Formula.of(self.size)
        return Formula.of(extent or self.extent).ceildiv(self.multiple) * self.multiple


class PaddedDim(NamedTuple):
    """The size that one dim of an operand is padded to."""

    size: Formula
    excess: Literal["none", "trim", "keep"] = "none"
    """What to do if the operand is larger, as one that is read through a window may be."""


def plan_loops(
    model: LoopNestModel[Any], options: Options, bounds: Bounds
) -> list[PaddedLoop] | Declined:
    loops = []
    for position, extents in enumerate(model.extents_by_loop()):
        loop: PaddedLoop | Declined = PaddedLoop(extents[0])
        if position in options.sizes:
            loop = _plan_loop(position, extents, options, bounds)
        if isinstance(loop, Declined):
            return loop
        loops.append(loop)
    return loops


def _plan_loop(
    position: int, extents: list[Extent], options: Options, bounds: Bounds
) -> PaddedLoop | Declined:
    extent, wanted = extents[0], options.sizes[position]
    lowest = highest = static_size(extent)
    if highest is None:
        uppers = [n for n in map(bounds.upper, extents) if n is not None and n <= MAX_BOX]
        highest = max(min(uppers), 0) if uppers else None
        lowest = max(bounds.lower(each) or 0 for each in extents)
    assert lowest is not None
    multiple = wanted or 1
    if options.sizing == "domain-exact":
        if lowest > multiple:
            message = f"not padded: dim {position} has at least size {lowest}, not {multiple}"
            return Declined("size-too-small", message, extent.value, hint="tile it first")
        is_assumed = highest is None or highest > multiple
        return PaddedLoop(extent, multiple, 1, lowest < multiple, lowest == 0, is_assumed)
    if highest is None and wanted is None:
        return Declined(
            "no-static-bound",
            f"not padded: dim {position} has no static bound",
            extent.value,
            f"the size of dim {extent.dim} of {extent.value} is not bounded",
            "tile the op first, give a multiple to round up to, or leave this dim out",
        )
    fills_one_tile = options.pads_domain and lowest > 0 and highest == multiple
    if highest is None or not (
        options.sizing == "box" or static_size(extent) == highest or fills_one_tile
    ):
        grows = multiple > 1 and not any(bounds.is_multiple(each, multiple) for each in extents)
        return PaddedLoop(extent, None, multiple if grows else 1, grows)
    size = -(-highest // multiple) * multiple
    return PaddedLoop(extent, size, 1, lowest < size, lowest == 0 < size)


def plan_operands(
    model: LoopNestModel[Any], loops: list[PaddedLoop], options: Options, bounds: Bounds
) -> list[list[PaddedDim | None]] | Declined:
    """For each dim of each operand, its target, or None if it stays as it is."""
    op, shapes = model.op, []
    revived = next((n for n, loop in enumerate(loops) if loop.may_gain_first_iteration), None)
    for n, (operand, map_) in enumerate(zip(op.operands, model.maps, strict=True)):
        shape = []
        for position, subscript in enumerate(map_.results):
            extent, target = Extent(operand, position), None
            chosen = [loop for loop in subscript.used_dims() if loop in options.sizes]
            grown = [loop for loop in chosen if loops[loop].grows]
            if chosen and subscript.kind == "dim":
                target = _plain_target(extent, loops[subscript.value], options)
            elif chosen and is_window(subscript):
                target = _window_target(extent, subscript, loops, options, bounds)
                if target and target.excess == "trim" and n >= len(op.inputs):
                    # What an output holds past its window belongs to the result.
                    target = target._replace(excess="keep")
            elif grown:
                return unsupported_subscript(operand, subscript, grown[0], "padded")
            if revived is not None and not target and may_overrun(op, subscript, extent, bounds):
                return Declined(
                    "may-be-empty",
                    f"not padded: dim {revived} may be empty, and {operand} then too small",
                    operand,
                    hint=f"leave dim {revived} out, or give {operand} static sizes",
                )
            if target and (target.size.constant or 0) > MAX_SIZE:
                message = f"not padded: dim {position} of {operand} would not fit in an index"
                return Declined("size-too-large", message, operand, hint="use a smaller multiple")
            is_same = (
                target
                and static_size(extent) is not None
                and target.size.constant == static_size(extent)
            )
            shape.append(None if is_same else target)
        shapes.append(shape)
    return shapes


def _plain_target(extent: Extent, loop: PaddedLoop, options: Options) -> PaddedDim | None:
    if loop.size is None and not loop.grows:
        return None
    return PaddedDim(loop.padded(None if options.pads_domain else extent))


def _window_target(
    extent: Extent, subscript: AffineExpr, loops: list[PaddedLoop], options: Options, bounds: Bounds
) -> PaddedDim | None:
    needed = window_extent(subscript, [loop.padded() for loop in loops])
    highest = bounds.upper(extent)
    if needed.constant is not None and highest is not None and highest <= MAX_BOX:
        return PaddedDim(Formula.of(max(needed.constant, highest, 0)))
    if not any(loops[loop].grows for loop in subscript.used_dims()):
        return None
    if bounds.proves(extent, "<=", needed):
        return PaddedDim(needed)
    is_exact = needed.constant is not None or options.pads_domain
    can_trim = is_exact and static_size(extent) is None and bounds.is_nonnegative(needed)
    return PaddedDim(needed, "trim" if can_trim else "keep")
