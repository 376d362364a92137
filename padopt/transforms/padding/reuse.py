"""Finds a padded tensor that an operand was sliced from, and what its other elements hold."""

from collections.abc import Sequence

from padopt.analysis.bounds import Bounds
from padopt.analysis.neutral.scalars import Known, known_constant, may_poison
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.tensor import ExtractSliceOp, PadOp
from padopt.ir import Extent, Value, constant_of, integer_of
from padopt.transforms.iteration_space import static
from padopt.transforms.padding.shapes import Target

MAX_PRODUCERS = 32


def padded_source(operand: Value, shape: Sequence[Target | None], bounds: Bounds) -> Value | None:
    """The tensor whose leading corner the operand is, if it has the shape that is wanted."""
    corner = operand.op
    if not (isinstance(corner, ExtractSliceOp) and isinstance(corner.source.op, LinalgOp | PadOp)):
        return None
    whole = corner.source
    if not (corner.has_zero_offsets and corner.has_unit_strides and any(shape)):
        return None
    sizes = [target.size if target else Extent(operand, n) for n, target in enumerate(shape)]
    fits = whole.tensor_type.rank == len(shape) and all(
        static(size) in (None, static(Extent(whole, n)))
        and bounds.proves(Extent(whole, n), "==", size)
        for n, size in enumerate(sizes)
    )
    return whole if fits else None


def other_elements(whole: Value, corner: Value, bounds: Bounds) -> Known:
    """What is known about the elements of `whole` outside its leading corner."""
    producer, value = whole.op, None
    if producer is not None and producer.name == "linalg.fill":
        value = producer.operands[0]
    elif isinstance(producer, PadOp) and all(integer_of(low) == 0 for low in producer.mixed_low):
        dims = range(whole.tensor_type.rank)
        if all(bounds.proves(Extent(producer.source, n), "<=", Extent(corner, n)) for n in dims):
            value = producer.padding_value
    is_element = value is not None and value.type is whole.tensor_type.element
    if value is not None and is_element and (constant := constant_of(value)) is not None:
        return known_constant(constant)
    return Known(is_defined=_is_free_of_poison(whole))


def _is_free_of_poison(tensor: Value) -> bool:
    """Padding may hold poison that the program's own data does not."""
    pending = [tensor]
    for _ in range(MAX_PRODUCERS):
        if not pending:
            return True
        op = pending.pop().op
        if isinstance(op, LinalgOp | PadOp):
            inside = op.region.block.ops[:-1]
            outside = [value.op for value in op.captured_values() if value.op]
            if any(map(may_poison, [*inside, *outside])):
                return False
            pending += op.operands if isinstance(op, LinalgOp) else ()
    return False
