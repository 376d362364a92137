"""Finds a padded tensor that an operand was sliced from, and what its other elements hold."""

from collections.abc import Sequence

from padopt.affine import AffineMap
from padopt.analysis.bounds import Bounds
from padopt.analysis.neutral.scalars import Known, evaluate, known_constant, may_poison
from padopt.analysis.slices import used_values
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.tensor import ExtractSliceOp, PadOp
from padopt.ir import Extent, TensorType, Value, constant_of, integer_of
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
    sizes = [Extent(corner, n) for n in range(whole.tensor_type.rank)]
    held = _Outside(bounds).of(whole, sizes)
    if held.number is not None or held.is_zero:
        return held
    return Known(is_defined=_is_free_of_poison(whole))


class _Outside:
    """Follows padding values through the elementwise ops that have worked on them."""

    def __init__(self, bounds: Bounds) -> None:
        self._bounds, self._budget = bounds, MAX_PRODUCERS

    def of(self, tensor: Value, corner: Sequence[Extent]) -> Known:
        self._budget -= 1
        producer = tensor.op
        if isinstance(producer, LinalgOp) and self._budget > 0:
            return self._computed(producer, tensor.index, corner)
        if not isinstance(producer, PadOp) or (value := producer.padding_value) is None:
            return Known()
        covers_source = all(
            integer_of(low) == 0 and self._bounds.proves(Extent(producer.source, n), "<=", size)
            for n, (low, size) in enumerate(zip(producer.mixed_low, corner, strict=True))
        )
        return _scalar(value) if covers_source else Known()

    def _computed(self, op: LinalgOp, result: int, corner: Sequence[Extent]) -> Known:
        body, own = op.region.block, op.maps[len(op.inputs) + result]
        if not all(map(_is_permutation, op.maps[len(op.inputs) :])):
            return Known()
        sizes = dict(zip(own.dim_positions(), corner, strict=True))
        known = {value: _scalar(value) for value in op.captured_values()}
        for operand, argument, map_ in zip(op.operands, body.arguments, op.maps, strict=True):
            if operand.type is argument.type:
                known[argument] = _scalar(operand)
            elif argument.users and _is_permutation(map_):
                known[argument] = self.of(operand, [sizes[n] for n in map_.dim_positions()])
            else:
                known[argument] = Known()
        for inner in body.ops[:-1]:
            operands = [known[value] for value in used_values(inner)]
            known |= dict.fromkeys(inner.results, evaluate(inner, operands, finite_math=False))
        return known[body.terminator.operands[result]]._replace(is_real=False)


def _is_permutation(map_: AffineMap) -> bool:
    loops = map_.dim_positions()
    return len(loops) == map_.num_dims and all(loop in loops for loop in range(len(loops)))


def _scalar(value: Value) -> Known:
    return Known() if (constant := constant_of(value)) is None else known_constant(constant)


def _is_free_of_poison(tensor: Value) -> bool:
    """Padding may hold poison, or nothing at all, where the program's own data does not."""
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
            if isinstance(op, LinalgOp):
                pairs = zip(op.operands, op.region.block.arguments, strict=True)
                pending += [operand for operand, argument in pairs if argument.users]
                # Where an output may not be written, it keeps what it held.
                outputs = zip(op.outputs, op.maps[len(op.inputs) :], strict=True)
                pending += [output for output, map_ in outputs if not _is_permutation(map_)]
        elif op is not None:
            if op.name == "tensor.empty" or may_poison(op):
                return False
            pending += [value for value in op.operands if isinstance(value.type, TensorType)]
    return False
