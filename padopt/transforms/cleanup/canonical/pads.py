"""tensor.pad: zero padding goes, amounts become static, casts fold in, and chains merge.

A pad with a negative amount is left as it is.
"""

from collections.abc import Sequence
from typing import TypeGuard

from padopt.affine import AffineMap, dim
from padopt.analysis.effects import holds_unknown_op
from padopt.dialects.common.slices import mixed_fields
from padopt.dialects.tensor import ExtractSliceOp, PadOp
from padopt.ir import Operation, Size, Value, constant_of, integer_of, static_if_constant
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.cleanup.canonical.refine_types import (
    has_integer_operand,
    refined,
    replace_by_cast,
    replace_if_valid,
    uncast,
    update_if_valid,
)
from padopt.transforms.utils.pads import unfit_for_lowering

PATTERNS = Patterns()

SUM_OF_TWO = AffineMap(2, 0, (dim(0) + dim(1),))


def _are_zero(amounts: Sequence[Size]) -> bool:
    return {0}.issuperset(map(integer_of, amounts))


def is_same_scalar(first: Value | None, second: Value | None) -> bool:
    if first is None or second is None:
        return False
    known = constant_of(first)
    return first is second or (known is not None and known is constant_of(second))


def is_foldable_pad(op: Operation | None) -> TypeGuard[PadOp]:
    """Whether the op is a pad without `nofold` that its source, amounts and one value describe."""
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
    """Remove a pad by zero, unless it is `nofold` or holds an unknown op.

    tensor.pad %t low[0] high[0]  =>  %t, with a cast if the types differ
    """
    if pad.nofold or not (_are_zero(pad.mixed_high) and _are_zero(pad.mixed_low)):
        return False
    return not holds_unknown_op(pad) and replace_by_cast(pad, [pad.source], rewriter)


@PATTERNS.on("tensor.pad")
def make_static(pad: PadOp, rewriter: Rewriter) -> bool:
    """Make constant amounts static, and absorb a cast of the source that only forgets sizes.

    tensor.pad %t low[0] high[%c2] : tensor<4xf32> to tensor<?xf32>
    =>  tensor.cast (tensor.pad %t low[0] high[2] : tensor<4xf32> to tensor<6xf32>)
    """
    source = uncast(pad.source)
    if source is pad.source and not has_integer_operand(pad):
        return False
    low, high = ([*map(static_if_constant, side)] for side in (pad.mixed_low, pad.mixed_high))
    if any(isinstance(amount, int) and amount < 0 for amount in low + high):
        return False
    inferred = PadOp.infer_type(source.tensor_type, low, high).shape
    shape = refined(pad.result.tensor_type.shape, inferred)
    return update_if_valid(
        pad, rewriter, [shape], source=source, **mixed_fields(low=low, high=high)
    )


@PATTERNS.on("tensor.pad")
def merge_chained_pads(pad: PadOp, rewriter: Rewriter) -> bool:
    """Merge a pad of a pad, if both are foldable and have the same padding value.

    tensor.pad (tensor.pad %t low[1] high[2]) low[3] high[4]  =>  tensor.pad %t low[4] high[6]
    """
    inner = pad.source.op
    if not is_foldable_pad(inner) or not is_foldable_pad(pad) or inner is pad:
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
    if update_if_valid(
        pad, rewriter, [shape], source=inner.source, **mixed_fields(low=low, high=high)
    ):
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
    """Merge a slice that is padded in some dims with a slice of that which is padded in others.

        %a = tensor.pad (tensor.extract_slice %t[%i, 0] [%m, 64]) high[%p, 0] : ... to 8x64
        %b = tensor.pad (tensor.extract_slice %a[0, %j] [8, %n]) high[0, %q]
        =>  %b = tensor.pad (tensor.extract_slice %t[%i, %j] [%m, %n]) high[%p, %q]

    The pads must have one padding value and no low padding, and the first must be foldable. The
    slices must have unit strides and drop no dim, and only one may have an offset in each dim. The
    second slice must take the whole of each dim that the first pad grew.
    """
    cut = pad.source.op
    if not isinstance(cut, ExtractSliceOp) or not is_foldable_pad(first := cut.source.op):
        return False
    if not _is_plain_slice(cut):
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
