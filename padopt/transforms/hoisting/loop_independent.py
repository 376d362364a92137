"""Replaces a pad or an empty whose sizes vary in loops by one of the largest size, and a slice.

    scf.for %i = %c0 to %c8 step %c1 {
      %t = tensor.empty(%i) : tensor<?xf32>
    =>
      %largest = tensor.empty() : tensor<7xf32>
      %t = tensor.extract_slice %largest[0] [%i] [1]

Each size or amount that varies needs an upper bound in terms of values that do not. A pad may have
no negative constant amount. Its region will run at more positions, so it must be free of effects,
be defined there, and not read a position that a larger low amount shifts.
"""

from collections.abc import Sequence
from typing import NamedTuple

from padopt.analysis.bounds import Bound, Bounds
from padopt.analysis.cache import Analyses
from padopt.analysis.effects import is_effect_free
from padopt.analysis.used_values import used_values
from padopt.dialects.tensor import EmptyOp, PadOp
from padopt.ir import (
    DYNAMIC,
    AnyLoop,
    Extent,
    Formula,
    Operation,
    Size,
    Slice,
    Value,
    static_if_constant,
)
from padopt.ir.dominance import is_available
from padopt.ir.sizes import Atom
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.utils import slicing
from padopt.transforms.utils.pads import effect_in_region, unfit_for_lowering

# Up to here a constant bound is worth more than a tighter one that is known only at run time.
_LARGEST_PREFERRED_CONSTANT = 1024


class Plan(NamedTuple):
    op: PadOp | EmptyOp
    limits: Sequence[Bound | None]
    """For each size, or each low and then each high amount: its bound, or None if it stays."""

    @property
    def changes(self) -> bool:
        return any(self.limits)

    def remark(self, loops: int) -> tuple[str, str]:
        """Return the code and the message of the remark for this plan."""
        aim = "independent of " + ("its loop" if loops == 1 else f"{loops} loops")
        if self.changes:
            return "made-independent", f"made the size of {self.op.name} {aim}"
        return "already-independent", f"{self.op.name} needs no larger size to be {aim}"


def enclosing_loops(op: Operation) -> list[AnyLoop]:
    """Return the counted loops around the op, innermost first."""
    return [
        each for each in op.ancestors() if isinstance(each, AnyLoop) and each.name != "scf.while"
    ]


class LoopVariance:
    """Which values may differ between the iterations of a loop, or of the loops inside it."""

    def __init__(self, loop: Operation) -> None:
        self.loop = loop
        self._varies: dict[Value, bool] = {}

    def varies(self, size: Size) -> bool:
        if isinstance(size, int):
            return False
        known, pending = self._varies, [size]
        while pending:
            value = pending.pop()
            if value in known:
                continue
            if not self.loop.defines(value):
                known[value] = False
            elif value.op is None or not is_effect_free(value.op):
                known[value] = True
            elif open_ := [used for used in used_values(value.op) if used not in known]:
                pending += [value, *open_]
            else:
                known[value] = any(known[used] for used in used_values(value.op))
        return known[size]


def plan(op: PadOp | EmptyOp, variance: LoopVariance, analyses: Analyses) -> Plan | Declined:
    """Find a bound for each size that varies in the loop of `variance`, or in a loop inside it."""
    if isinstance(op, PadOp) and (refusal := unfit_for_lowering(op)):
        return refusal

    def is_fixed(atom: Atom) -> bool:
        value = atom.value if isinstance(atom, Extent) else atom
        return not variance.varies(value) and is_available(value, op)

    bounds = analyses.get(Bounds)
    limits: list[Bound | None] = []
    for position, size in enumerate(_sizes(op)):
        if not variance.varies(size) or _fills_static_tile(op, position, variance):
            limits.append(None)
            continue
        assert isinstance(size, Value)
        if (bound := bounds.upper_in_terms_of(size, is_fixed)) is None:
            return Declined(
                "no-bound",
                f"found no upper bound for {size!r} that holds in every iteration",
                size,
                hint="cap it with affine.min, or ask for fewer loops",
            )
        limits.append(_prefer_constant(bound))
    found = Plan(op, limits)
    return (isinstance(op, PadOp) and found.changes and _unfit_region(op, limits)) or found


def _sizes(op: PadOp | EmptyOp) -> list[Size]:
    return op.mixed_low + op.mixed_high if isinstance(op, PadOp) else op.mixed_sizes


def _fills_static_tile(op: PadOp | EmptyOp, position: int, variance: LoopVariance) -> bool:
    """Whether a pad's high amount varies only so that the result keeps its static size."""
    shape = op.result.tensor_type.shape
    dim = position - len(shape)
    if not isinstance(op, PadOp) or dim < 0:
        return False
    return shape[dim] != DYNAMIC and not variance.varies(op.mixed_low[dim])


def _prefer_constant(bound: Bound) -> Bound:
    constants = [n for formula in bound.formulas if (n := formula.constant) is not None]
    if bound.combine == "min" and constants and min(constants) <= _LARGEST_PREFERRED_CONSTANT:
        # A bound is negative only in a loop that never runs.
        return Bound("min", (Formula.of(max(min(constants), 0)),))
    return bound


def _unfit_region(pad: PadOp, limits: Sequence[Bound | None]) -> Declined | None:
    """Declines a pad whose region cannot be run for more indices, or for shifted ones."""
    if refusal := effect_in_region(pad):
        return refusal
    if pad.padding_value is not None and all(op.is_total for op in pad.region.walk()):
        return None
    for index, limit in zip(pad.region.block.arguments, limits, strict=False):
        if index.users and limit is not None:
            return Declined(
                "value-by-position",
                f"the padding depends on the position in dim {index.index},"
                " which a larger low amount would shift",
                index,
                hint="use --decompose-pad",
            )
    for op in pad.region.walk():
        if op.preconditions() not in ((), []):
            return Declined(
                "value-by-position",
                f"{op.name} in the pad's region may be undefined at the added positions",
                op,
                hint="use --decompose-pad",
            )
    return None


def apply(plan: Plan, rewriter: Rewriter) -> Operation:
    """Returns the slice that replaced the op, or the op itself if it was independent already."""
    op = plan.op
    if not plan.changes:
        return op
    with slicing.replacing(op, rewriter) as builder:
        largest = [
            static_if_constant(size) if limit is None else _build_bound(builder, limit, size)
            for size, limit in zip(_sizes(op), plan.limits, strict=True)
        ]
        type_ = op.result.tensor_type
        offsets: list[Size] = [0] * type_.rank
        if isinstance(op, PadOp):
            low, high = largest[: type_.rank], largest[type_.rank :]
            whole: Operation = builder.insert(_larger_pad(plan, op, low, high))
            sizes = slicing.padded_sizes(builder, op)
            pairs = zip(low, op.mixed_low, strict=True)
            offsets = [builder.compute(Formula.of(new) - old) for new, old in pairs]
        else:
            whole = builder.insert(EmptyOp.build(largest, type_.element, type_.encoding))
            sizes = op.mixed_sizes
        whole.attributes |= op.discardable_attributes
        rewriter.modified(whole)
        name_after(whole.result, op.result, "largest")
        part = slicing.extract(builder, whole.result, Slice.of(offsets, sizes), type_)
        rewriter.replace(op, [part.result])
    return part


def _build_bound(builder: Builder, bound: Bound, size: Size) -> Size:
    most = (builder.minimum if bound.combine == "min" else builder.maximum)(*bound.formulas)
    if isinstance(most, Value) and isinstance(size, Value) and most.op and not most.name:
        name_after(most, size, "most")
    return most


def _larger_pad(plan: Plan, pad: PadOp, low: Sequence[Size], high: Sequence[Size]) -> PadOp:
    type_ = pad.result.tensor_type
    wanted = type_.with_shape(
        DYNAMIC if plan.limits[dim] or plan.limits[type_.rank + dim] else size
        for dim, size in enumerate(type_.shape)
    )
    return slicing.pad_toward(pad.source, low, high, pad.region.take(), wanted, pad.nofold)
