"""Rewrites a pad of a constant, or a generate that yields one, as a constant.

    %w = arith.constant dense<[3, 1, 4]> : tensor<3xi32>
    %p = tensor.pad %w low[1] high[2] { tensor.yield %c0 }
    =>
    %p = arith.constant dense<[0, 3, 1, 4, 0, 0]> : tensor<6xi32>

The pad must be foldable, and its amounts and its padding value must be constants.
"""

from collections.abc import Sequence
from math import prod

from padopt.analysis.effects import is_removable
from padopt.dialects.tensor import GenerateOp, PadOp
from padopt.ir import DenseElementsAttr, constant_of, integer_of, shapes_agree
from padopt.ir.algebra import Number
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.canonical.pads import is_foldable_pad
from padopt.transforms.slicing import cast_to

MAX_BYTES = 1 << 28
"""A larger constant is not made: a short pad could ask for any amount of memory."""


def fold_pad_of_constant(pad: PadOp, rewriter: Rewriter) -> bool:
    """Replace the pad by a constant if that is possible. Returns whether it was."""
    if (padded := _padded_constant(pad)) is None:
        return False
    builder = rewriter.before(pad)
    rewriter.replace(pad, [cast_to(builder, builder.materialize(padded), pad.result.tensor_type)])
    return True


def _padded_constant(pad: PadOp) -> DenseElementsAttr | None:
    source, value = constant_of(pad.source), constant_of(pad.yielded)
    if not (is_foldable_pad(pad) and isinstance(source, DenseElementsAttr)):
        return None
    amounts = [
        n for amount in pad.mixed_low + pad.mixed_high if (n := integer_of(amount)) is not None
    ]
    shape = source.type.shape
    if not isinstance(value, Number) or len(amounts) < 2 * len(shape):
        return None
    low, high = amounts[: len(shape)], amounts[len(shape) :]
    type_ = pad.result.tensor_type.with_shape(map(sum, zip(low, shape, high, strict=True)))
    if not shapes_agree(type_.shape, pad.result.tensor_type.shape) or not type_.element_count:
        return None
    filler = DenseElementsAttr.of(type_, [value])
    if source.digits in ("", filler.digits):
        return filler
    if type_.element_count * len(filler.digits) > 2 * MAX_BYTES:
        return None
    digits = source.digits * (source.type.element_count if source.is_splat else 1)
    return DenseElementsAttr(type_, _padded_digits(digits, shape, low, high, filler.digits))


def _padded_digits(
    digits: str, shape: Sequence[int], low: Sequence[int], high: Sequence[int], filler: str
) -> str:
    """The digits of a tensor in row-major order, padded one dim at a time from the innermost."""
    for dim in reversed(range(len(shape))):
        if low[dim] or high[dim]:
            before, after, step = filler * low[dim], filler * high[dim], len(filler) * shape[dim]
            starts = (n * step for n in range(prod(shape[:dim])))
            digits = "".join(before + digits[at : at + step] + after for at in starts)
        filler *= low[dim] + shape[dim] + high[dim]
    return digits


def fold_generate_of_constant(op: GenerateOp, rewriter: Rewriter) -> bool:
    """Replace a generate of static sizes that yields a constant by a splat, if it has no effect."""
    value, type_ = constant_of(op.yielded), op.result.tensor_type
    if not (isinstance(value, Number) and type_.is_static and is_removable(op)):
        return False
    splat = DenseElementsAttr.of(type_, [value] if type_.element_count else [])
    rewriter.replace(op, [rewriter.before(op).materialize(splat)])
    return True
