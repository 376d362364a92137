"""Finds a padded tensor that an operand was sliced from, so that its padding is used again."""

from collections.abc import Sequence

from padopt.analysis.bounds import Bounds
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.tensor import ExtractSliceOp, PadOp
from padopt.ir import Extent, Value
from padopt.transforms.padding.one_op.shapes import PaddedDim
from padopt.transforms.utils.iteration_space import static_size


def padded_source(
    operand: Value, shape: Sequence[PaddedDim | None], bounds: Bounds
) -> Value | None:
    """The tensor whose leading corner the operand is, if it has the shape that is wanted."""
    corner = operand.op
    if not (isinstance(corner, ExtractSliceOp) and isinstance(corner.source.op, LinalgOp | PadOp)):
        return None
    whole = corner.source
    if not (corner.has_zero_offsets and corner.has_unit_strides and any(shape)):
        return None
    sizes = [target.size if target else Extent(operand, n) for n, target in enumerate(shape)]
    fits = whole.tensor_type.rank == len(shape) and all(
        static_size(size) in (None, static_size(Extent(whole, n)))
        and bounds.proves(Extent(whole, n), "==", size)
        for n, size in enumerate(sizes)
    )
    return whole if fits else None
