"""Finds an accumulator's initial value in padded form, so that it need not be padded again.

    %wide = linalg.fill ... -> tensor<4xf32>        %wide = linalg.fill ... -> tensor<4xf32>
    %init = tensor.extract_slice %wide[0] [%n]  =>  scf.for ... iter_args(%tile = %wide)
    scf.for ... iter_args(%acc = %init)
      %tile = tensor.pad %acc

A fill of the unpadded size becomes one of the padded size. This is legal if the pad is of all of
the iter_arg, and nothing reads its padding, which may then hold anything but poison.
"""

from padopt.analysis.bounds import Bounds
from padopt.analysis.code_motion import may_be_poison
from padopt.dialects.tensor import CastOp, ExtractSliceOp, PadOp
from padopt.ir import Extent, Formula, TensorType, Value, integer_of
from padopt.transforms.hoisting.pads.accumulators import Accumulator
from padopt.transforms.hoisting.pads.nest import initial_value


def find_padded_start(pad: PadOp, accumulator: Accumulator, bounds: Bounds) -> Value | None:
    """A tensor of the padded type that the loops can start from, or a scalar to fill one with."""
    padded = pad.result.tensor_type
    if pad.nofold or accumulator.copy_back or accumulator.is_padding_read or not padded.is_static:
        return None
    if None in map(integer_of, pad.mixed_low):
        return None
    if not all(value.op is None or _keeps_all(value, bounds) for value in accumulator.chain):
        return None
    init = source = initial_value(accumulator.chain[-1])
    while source.op is not None and source.type is not padded and _keeps_all(source, bounds):
        source = source.op.operands[0]
    producer = source.op
    if isinstance(producer, ExtractSliceOp) and _is_unpad_of(pad, producer):
        scalar = _filled_with(producer.source)
        return None if may_be_poison([scalar or producer.source]) else producer.source
    scalar = _filled_with(source)
    if scalar is None or scalar.type is not padded.element or may_be_poison([scalar]):
        return None
    # The unpad after the loops runs even if they do not.
    ends = (Formula.extent(init, dim) + low for dim, low in enumerate(pad.mixed_low))
    fits = all(bounds.proves(end, "<=", n) for end, n in zip(ends, padded.shape, strict=True))
    return scalar if fits else None


def _filled_with(tensor: Value) -> Value | None:
    return tensor.op.operands[0] if tensor.op and tensor.op.name == "linalg.fill" else None


def _keeps_all(value: Value, bounds: Bounds) -> bool:
    """Whether the value is a cast of a ranked tensor, or a slice that is all of its source."""
    op = value.op
    if isinstance(op, CastOp):
        return isinstance(op.source.type, TensorType)
    return (
        isinstance(op, ExtractSliceOp)
        and not op.dropped_dims
        and op.slice.has_zero_offsets
        and op.slice.has_unit_strides
        and all(bounds.proves(n, "==", Extent(op.source, d)) for d, n in enumerate(op.slice.sizes))
    )


def _is_unpad_of(pad: PadOp, unpad: ExtractSliceOp) -> bool:
    return (
        unpad.source.type is pad.result.type
        and not unpad.dropped_dims
        and unpad.slice.has_unit_strides
        and [*map(integer_of, unpad.slice.offsets)] == [*map(integer_of, pad.mixed_low)]
    )
