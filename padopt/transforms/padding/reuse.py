"""Finds a padded tensor that an operand was sliced from, and what its other elements hold."""

from collections.abc import Sequence

from padopt.analysis.bounds import Bounds
from padopt.analysis.neutral import AbstractScalar, evaluate_body, may_create_poison
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.tensor import EmptyOp, ExtractSliceOp, PadOp
from padopt.ir import Extent, TensorType, Value, integer_of
from padopt.transforms.iteration_space import static_size
from padopt.transforms.padding.shapes import PaddedDim

MAX_PRODUCERS = 32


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


def padding_contents(whole: Value, corner: Value, bounds: Bounds) -> AbstractScalar:
    """What is known about the elements of `whole` outside its leading corner."""
    sizes = [Extent(corner, n) for n in range(whole.tensor_type.rank)]
    held = _PaddingTracer(bounds).of(whole, sizes)
    if held.number is not None or held.is_zero:
        return held
    return AbstractScalar(is_defined=_is_free_of_poison(whole))


class _PaddingTracer:
    """Follows padding values through the elementwise ops that have worked on them."""

    def __init__(self, bounds: Bounds) -> None:
        self._bounds, self._budget = bounds, MAX_PRODUCERS

    def of(self, tensor: Value, corner: Sequence[Extent]) -> AbstractScalar:
        self._budget -= 1
        producer = tensor.op
        if isinstance(producer, LinalgOp) and self._budget > 0:
            return self._computed(producer, tensor.index, corner)
        if not isinstance(producer, PadOp) or (value := producer.padding_value) is None:
            return AbstractScalar()
        covers_source = all(
            integer_of(low) == 0 and self._bounds.proves(Extent(producer.source, n), "<=", size)
            for n, (low, size) in enumerate(zip(producer.mixed_low, corner, strict=True))
        )
        return AbstractScalar.of_value(value) if covers_source else AbstractScalar()

    def _computed(self, op: LinalgOp, result: int, corner: Sequence[Extent]) -> AbstractScalar:
        body, own = op.region.block, op.maps[len(op.inputs) + result]
        if not all(map_.is_permutation for map_ in op.maps[len(op.inputs) :]):
            return AbstractScalar()
        sizes = dict(zip(own.dim_positions(), corner, strict=True))
        arguments = []
        for operand, argument, map_ in zip(op.operands, body.arguments, op.maps, strict=True):
            if operand.type is argument.type:
                arguments.append(AbstractScalar.of_value(operand))
            elif argument.users and map_.is_permutation:
                arguments.append(self.of(operand, [sizes[n] for n in map_.dim_positions()]))
            else:
                arguments.append(AbstractScalar())
        return evaluate_body(op, arguments)[result]._replace(is_real=False)


def _is_free_of_poison(tensor: Value) -> bool:
    """Whether no producer can have left poison or an uninitialised element in the padding."""
    pending = [tensor]
    for _ in range(MAX_PRODUCERS):
        if not pending:
            return True
        op = pending.pop().op
        if isinstance(op, LinalgOp | PadOp):
            inside = op.region.block.ops[:-1]
            outside = [value.op for value in op.captured_values() if value.op]
            if any(map(may_create_poison, [*inside, *outside])):
                return False
            if isinstance(op, LinalgOp):
                pairs = zip(op.operands, op.region.block.arguments, strict=True)
                pending += [operand for operand, argument in pairs if argument.users]
                # Where an output may not be written, it keeps what it held.
                outputs = zip(op.outputs, op.maps[len(op.inputs) :], strict=True)
                pending += [output for output, map_ in outputs if not map_.is_permutation]
        elif op is not None:
            if isinstance(op, EmptyOp) or may_create_poison(op):
                return False
            pending += [value for value in op.operands if isinstance(value.type, TensorType)]
    return False
