"""Turns a slice of a pad into a pad of a slice, so that only what is read gets padded.

    %p = tensor.pad %t low[0] high[3] { tensor.yield %v } : tensor<5xf32> to tensor<8xf32>
    %r = tensor.extract_slice %p[4] [4] [1]
    =>
    %source = tensor.extract_slice %t[4] [1] [1]
    %r = tensor.pad %source low[0] high[3] { tensor.yield %v }

The slice must have unit strides. The pad may have no negative constant amount and no effect in its
region. A slice that lies wholly in the padding becomes a tensor.generate, and where value bounds
cannot tell whether it does, an scf.if chooses at run time.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.dialects.tensor import ExtractSliceOp, GenerateOp, PadOp
from padopt.ir import (
    INDEX,
    Extent,
    Formula,
    Quantity,
    Region,
    Size,
    Slice,
    TensorType,
    Value,
    integer_of,
)
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.padding.lowering.decompose_pad import inline
from padopt.transforms.utils import slicing
from padopt.transforms.utils.pads import effect_in_region, unfit_for_lowering


class Overlap(NamedTuple):
    """What is proven about one dim of the slice."""

    starts_inside: bool
    """It reads no low padding."""
    ends_inside: bool
    """It reads no high padding."""
    needs_guard: bool
    """It may miss the source altogether."""


class Plan(NamedTuple):
    op: ExtractSliceOp
    pad: PadOp
    form: Literal["source", "padding", "both", "guarded"]
    """Where the slice lies. `guarded` leaves it to the run to choose `padding` or `both`."""
    overlaps: Sequence[Overlap] = ()


class _DimSplit(NamedTuple):
    """One dim of the new slice, and of the new pad."""

    offset: Size
    size: Size
    low: Size
    high: Size


def plan(slice_: ExtractSliceOp, analyses: Analyses) -> Plan | Declined:
    """Find where the slice lies in the pad that is its source."""
    pad = slice_.source.op
    assert isinstance(pad, PadOp)
    if refusal := unfit_for_lowering(pad) or effect_in_region(pad) or _strided(slice_.slice):
        return refusal
    bounds = analyses.get(Bounds).where_defined(*slice_.offsets, *slice_.sizes)
    box, overlaps = slice_.slice, []
    for dim, (offset, size) in enumerate(zip(box.offsets, box.sizes, strict=True)):
        has_low, has_high = (integer_of(side[dim]) != 0 for side in (pad.mixed_low, pad.mixed_high))
        start = Formula.of(offset) - pad.mixed_low[dim]
        end, extent = start + size, Extent(pad.source, dim)
        starts_inside = not has_low or bounds.proves(start, ">=", 0)
        ends_inside = not has_high or bounds.proves(end, "<=", extent)
        # The slice meets the source where each of these is positive.
        lengths: list[Quantity] = [size, extent, end, -start + extent]
        if any(bounds.proves(length, "<=", 0) for length in lengths):
            return Plan(slice_, pad, "padding")
        meets = (starts_inside and ends_inside) or all(bounds.proves(n, ">", 0) for n in lengths)
        overlaps.append(Overlap(starts_inside, ends_inside, not meets))
    if any(overlap.needs_guard for overlap in overlaps):
        return Plan(slice_, pad, "guarded", overlaps)
    is_inside = all(overlap.starts_inside and overlap.ends_inside for overlap in overlaps)
    return Plan(slice_, pad, "source" if is_inside and not pad.nofold else "both", overlaps)


def _strided(box: Slice) -> Declined | None:
    for dim, stride in enumerate(box.strides):
        # A slice of one element takes no step.
        if integer_of(stride) != 1 and integer_of(box.sizes[dim]) != 1:
            return Declined(
                "strided-slice",
                f"the slice's stride in dim {dim} is not known to be 1",
                stride if isinstance(stride, Value) else None,
                hint="take a slice with strides of 1 first, and the strided one from that",
            )
    return None


def apply(plan: Plan, rewriter: Rewriter) -> ExtractSliceOp | None:
    """Returns the new slice of the pad's source, if there is one."""
    slice_, pad = plan.op, plan.pad
    type_ = slice_.result.tensor_type.with_shape(slice_.static_sizes)
    of_source: list[ExtractSliceOp] = []

    def padding_only(builder: Builder) -> list[Value]:
        body = _shifted_region(builder, plan)
        generate = GenerateOp.create(dynamic_sizes=slice_.sizes, body=body, result=type_)
        return [name_after(builder.insert(generate).result, slice_.result, "padding")]

    def with_source(builder: Builder) -> list[Value]:
        offsets, sizes = [each.offset for each in splits], [each.size for each in splits]
        of_source.append(slicing.extract(builder, pad.source, Slice.of(offsets, sizes)))
        part = name_after(of_source[0].result, slice_.result, "source")
        if plan.form != "source":
            part = _pad_again(builder, plan, part, splits, type_)
        return [slicing.cast_to(builder, part, type_)]

    with slicing.replacing(slice_, rewriter) as builder:
        splits, misses = _split_dims(builder, plan)
        if plan.form == "padding":
            (result,) = padding_only(builder)
        elif misses is None:
            (result,) = with_source(builder)
        else:
            result = builder.if_else(misses, padding_only, with_source).result
        if type_ is not slice_.result.type:
            zeros = [0] * type_.rank
            reduced = slice_.result.tensor_type
            result = slicing.extract(
                builder, result, Slice.of(zeros, slice_.mixed_sizes), reduced
            ).result
        result.name = slice_.result.name
        rewriter.replace(slice_, [result])
    rewriter.erase_dead([pad.result])
    return of_source[0] if of_source else None


def _split_dims(builder: Builder, plan: Plan) -> tuple[list[_DimSplit], Value | None]:
    """Split each dim, and build the condition on which the slice misses the source."""
    splits, misses = [], None
    for dim, overlap in enumerate(plan.overlaps):
        splits.append(split := _split_dim(builder, plan, dim))
        if overlap.needs_guard:
            size, zero = builder.materialize(split.size), builder.materialize(0)
            is_empty = builder.value("arith.cmpi", predicate="eq", lhs=size, rhs=zero)
            misses = builder.value("arith.ori", lhs=is_empty, rhs=misses) if misses else is_empty
    return splits, misses


def _split_dim(builder: Builder, plan: Plan, dim: int) -> _DimSplit:
    overlap, length = plan.overlaps[dim], plan.op.slice.sizes[dim]
    start = Formula.of(plan.op.slice.offsets[dim]) - plan.pad.mixed_low[dim]
    if overlap.starts_inside and overlap.ends_inside:
        return _DimSplit(builder.compute(start), length, 0, 0)
    extent = Formula.of(builder.dim(plan.pad.source, dim))
    low = 0 if overlap.starts_inside else builder.maximum(0, -start)
    offset = builder.compute(start) if overlap.starts_inside else builder.maximum(start, 0)
    if overlap.needs_guard:
        offset = builder.minimum(offset, extent)
    size = builder.minimum(extent - offset, Formula.of(length) - low)
    if overlap.needs_guard and not overlap.starts_inside:
        size = builder.maximum(size, 0)
    high = 0 if overlap.ends_inside else builder.compute(Formula.of(length) - size - low)
    return _DimSplit(offset, size, low, high)


def _pad_again(
    builder: Builder, plan: Plan, part: Value, splits: Sequence[_DimSplit], wanted: TensorType
) -> Value:
    low, high = [each.low for each in splits], [each.high for each in splits]
    pad = slicing.pad_toward(
        part, low, high, _shifted_region(builder, plan), wanted, plan.pad.nofold
    )
    pad.attributes |= plan.pad.discardable_attributes
    return name_after(builder.insert(pad).result, plan.op.result, "padded")


def _shifted_region(builder: Builder, plan: Plan) -> Region:
    """A copy of the pad's region that takes positions in the slice."""
    copy = plan.pad.region.clone({})
    used = [bool(index.users) for index in copy.block.arguments]
    if not any(used):
        return copy

    def body(inside: Builder, position: Sequence[Value]) -> list[Value]:
        shifted = [
            inside.value("arith.addi", lhs=index, rhs=inside.materialize(offset))
            if is_used and offset != 0
            else index
            for index, offset, is_used in zip(position, plan.op.slice.offsets, used, strict=True)
        ]
        return [inline(inside, copy, shifted)]

    return builder.region([INDEX] * len(used), "tensor.yield", body)
