"""tensor.pad: zero padding goes, amounts become static, casts fold in, and chains merge.

A pad with a negative amount is left as it is.
"""

from collections.abc import Sequence
from typing import TypeGuard

from padopt.affine import AffineMap, dim
from padopt.analysis.effects import holds_unknown_op
from padopt.dialects._slices import mixed_fields
from padopt.dialects.tensor import ExtractSliceOp, PadOp
from padopt.ir import Operation, Size, Value, constant_of, integer_of, static_if_constant
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.canonical.revising import (
    refined,
    replace_by_cast,
    replace_if_valid,
    revise,
    uncast,
)
from padopt.transforms.pads import unfit_for_lowering

PATTERNS = Patterns()

SUM_OF_TWO = AffineMap(2, 0, (dim(0) + dim(1),))


def _are_zero(amounts: Sequence[Size]) -> bool:
    return all(integer_of(amount) == 0 for amount in amounts)


def is_same_scalar(first: Value | None, second: Value | None) -> bool:
    if first is None or second is None:
        return False
    known = constant_of(first)
    return first is second or (known is not None and known is constant_of(second))


def may_vanish(op: Operation | None) -> TypeGuard[PadOp]:
    """Whether it is a pad that is fully described by its source, its amounts and one value."""
    return isinstance(op, PadOp) and not op.nofold and _is_plain(op)


def _is_plain(pad: PadOp) -> bool:
    block = pad.region.block
    return (
        block.first is block.last
        and pad.padding_value is not None
        and pad.source.tensor_type.encoding is pad.result.tensor_type.encoding
        and not unfit_for_lowering(pad)
    )


@PATTERNS.on("tensor.pad")
def drop_zero_padding(pad: PadOp, rewriter: Rewriter) -> bool:
    if pad.nofold or not _are_zero(pad.mixed_low + pad.mixed_high):
        return False
    return not holds_unknown_op(pad) and replace_by_cast(pad, [pad.source], rewriter)


@PATTERNS.on("tensor.pad")
def make_static(pad: PadOp, rewriter: Rewriter) -> bool:
    source = uncast(pad.source)
    if source is pad.source and all(integer_of(value) is None for value in pad.operands):
        return False
    if pad.has_negative_amount:
        return False
    low, high = ([*map(static_if_constant, side)] for side in (pad.mixed_low, pad.mixed_high))
    inferred = PadOp.infer_type(source.tensor_type, low, high).shape
    shape = refined(pad.result.tensor_type.shape, inferred)
    return revise(pad, rewriter, [shape], source=source, **mixed_fields(low=low, high=high))


@PATTERNS.on("tensor.pad")
def merge_chained_pads(pad: PadOp, rewriter: Rewriter) -> bool:
    inner = pad.source.op
    if not may_vanish(inner) or not may_vanish(pad) or inner is pad:
        return False
    if not is_same_scalar(pad.padding_value, inner.padding_value):
        return False
    builder = rewriter.before(pad)
    high, low = (
        [builder.apply(SUM_OF_TWO, pair) for pair in zip(*sides, strict=True)]
        for sides in ((pad.mixed_high, inner.mixed_high), (pad.mixed_low, inner.mixed_low))
    )
    inferred = PadOp.infer_type(inner.source.tensor_type, low, high).shape
    shape = refined(pad.result.tensor_type.shape, inferred)
    if revise(pad, rewriter, [shape], source=inner.source, **mixed_fields(low=low, high=high)):
        return True
    rewriter.erase_dead(amount for amount in low + high if isinstance(amount, Value))
    return False


def _is_plain_slice(op: Operation | None) -> TypeGuard[ExtractSliceOp]:
    return (
        isinstance(op, ExtractSliceOp)
        and op.has_unit_strides
        and not op.dropped_dims
        and op.source.tensor_type.encoding is op.result.tensor_type.encoding
    )


@PATTERNS.on("tensor.pad")
def merge_pads_of_other_dims(pad: PadOp, rewriter: Rewriter) -> bool:
    """A slice is padded in some dims, and then sliced and padded in others."""
    if not _is_plain_slice(cut := pad.source.op) or not may_vanish(first := cut.source.op):
        return False
    if not _is_plain_slice(first_cut := first.source.op) or not _is_plain(pad):
        return False
    if not is_same_scalar(pad.padding_value, first.padding_value):
        return False
    if not _are_zero(pad.mixed_low + first.mixed_low):
        return False
    offsets, sizes, high = cut.mixed_offsets, cut.mixed_sizes, pad.mixed_high
    for n, (start, amount) in enumerate(
        zip(first_cut.mixed_offsets, first.mixed_high, strict=True)
    ):
        if integer_of(amount) != 0:
            is_whole = integer_of(sizes[n]) == first.result.tensor_type.shape[n]
            if not is_whole or not _are_zero([offsets[n], high[n]]):
                return False
            sizes[n], high[n] = first_cut.mixed_sizes[n], amount
        if integer_of(offsets[n]) == 0:
            offsets[n] = start
        elif integer_of(start) != 0:
            return False
    part = ExtractSliceOp.build(first_cut.source, offsets, sizes)
    type_ = pad.result.tensor_type
    merged = PadOp.build(part.result, pad.mixed_low, high, pad.yielded, pad.nofold, type_)
    merged.attributes = pad.discardable_attributes | merged.attributes
    return replace_if_valid(pad, rewriter, part, merged)
