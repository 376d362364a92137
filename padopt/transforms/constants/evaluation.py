"""Runs the ops that only move elements, on the bytes of constants.

A tensor is a NumPy array whose elements are opaque bytes. It is writeable only while one op alone
can see it, so a copy nest inserts its tiles in place. This shares nothing with the interpreter,
which therefore can check it.
"""

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from padopt.dialects.affine import MapOp
from padopt.dialects.arith import ConstantOp
from padopt.dialects.common.elementwise import ElementwiseOp
from padopt.dialects.linalg import LinalgOp, PackOp, UnPackOp
from padopt.dialects.scf import IfOp
from padopt.dialects.tensor import (
    CastOp,
    CollapseShapeOp,
    ConcatOp,
    DimOp,
    EmptyOp,
    ExpandShapeOp,
    ExtractSliceOp,
    InsertSliceOp,
    PadOp,
    ParallelInsertSliceOp,
    SplatOp,
)
from padopt.ir import (
    INDEX,
    Attribute,
    Block,
    DenseElementsAttr,
    Formula,
    IntegerAttr,
    LoopLike,
    Operation,
    Quantity,
    Size,
    Slice,
    TensorType,
    Type,
    Value,
    constant_of,
    shapes_agree,
)
from padopt.ir.algebra import Number
from padopt.ir.elements import scalar_layout
from padopt.rewrite.declined import Declined

Tensor = NDArray[Any]

MAX_ITERATIONS = 1 << 22

_MOVES = (
    *(CastOp, CollapseShapeOp, ExpandShapeOp, ConcatOp, DimOp, EmptyOp, SplatOp, MapOp, IfOp),
    *(ExtractSliceOp, InsertSliceOp, ParallelInsertSliceOp, PackOp, UnPackOp),
)


class NotFoldedError(Exception):
    """Evaluation has stopped, for the reason in `declined`."""

    def __init__(self, declined: Declined) -> None:
        self.declined = declined


def can_evaluate(op: Operation) -> bool:
    """Whether the op, apart from those in the bodies of loops and branches, only moves elements."""
    if isinstance(op, LinalgOp):
        return _moved_input(op) is not None
    if isinstance(op, PadOp):
        return op.padding_value is not None and op.region.block.first in _last_two(op)
    if isinstance(op, LoopLike):
        return not op.is_unsigned and all(iv.type is INDEX for iv in op.induction_variables)
    if isinstance(op, ElementwiseOp):
        return len(op.results) == 1 and not isinstance(op.result.type, TensorType)
    return isinstance(op, _MOVES)


def _constant(op: Operation | None) -> Attribute | None:
    """The value of a constant op. A complex one, which no fold looks at, is a pair of numbers."""
    if op is not None and op.name == "complex.constant":
        return op.attributes["value"]
    return op.constant_value() if op else None


def _last_two(op: PadOp) -> tuple[Operation | None, ...]:
    return op.region.block.terminator, op.yielded.op


def _moved_input(op: LinalgOp) -> int | None:
    """The input that a transpose, a copy, a fill or a broadcast of unit dims puts in its output."""
    position = op.copied_operand() if len(op.results) == 1 else None
    if position is None or position >= op.input_count or not op.maps[-1].is_permutation:
        return None
    map_, sizes = op.maps[position], op.static_loop_sizes
    repeats = any(size != 1 for n, size in enumerate(sizes) if n not in map_.dim_positions())
    return position if map_.is_projected_permutation and not (repeats and map_.results) else None


def dtype_of(element: Type) -> np.dtype[np.void]:
    _, size, parts = scalar_layout(element)
    return np.dtype((np.void, size * parts))


def is_splat(tensor: Tensor) -> bool:
    """Whether the array stands for one element repeated, and so takes no memory."""
    return all(
        size == 1 or not step for size, step in zip(tensor.shape, tensor.strides, strict=True)
    )


def _first(tensor: Tensor) -> Tensor:
    """The first element, as an array of rank 0."""
    return tensor.flat[:1].reshape(())


class Evaluator:
    """Evaluates ops in order. `read` decodes a constant tensor, or the load of a global."""

    def __init__(self, read: Callable[[Operation], Tensor], max_bytes: int) -> None:
        self._read, self._max_bytes = read, max_bytes
        self._values: dict[Value, Any] = {}
        """An array for a tensor, an int for an index, and an attribute for another scalar."""
        self._iterations = 0

    def run(self, ops: Sequence[Operation], result: Value) -> Tensor:
        """The value of `result`, given all ops that it depends on. Raises NotFoldedError."""
        for op in ops:
            self._run(op)
        tensor: Tensor = self._values[result]
        return tensor

    def _run(self, op: Operation) -> None:
        try:
            results = self._evaluate(op)
        except (ZeroDivisionError, ValueError, IndexError, OverflowError):
            message = f"not folded: {op.name} is not defined for these constants"
            raise NotFoldedError(Declined("undefined", message, op)) from None
        for value, result in zip(op.results, results, strict=True):
            type_ = value.type
            if isinstance(type_, TensorType) and not shapes_agree(type_.shape, result.shape):
                message = f"not folded: {op.name} gives a shape that its type does not have"
                raise NotFoldedError(Declined("undefined", message, op))
            self._values[value] = result

    def _take(self, value: Value, user: Operation) -> Tensor:
        """An operand, which stays writeable only if nothing else can see it."""
        tensor: Tensor = self._values[value]
        if value.use_count == 1 and value.block is user.parent:
            del self._values[value]
            return tensor
        tensor = tensor.view()
        tensor.flags.writeable = False
        return tensor

    def _any(self, value: Value, user: Operation) -> Any:
        return (
            self._take(value, user) if isinstance(value.type, TensorType) else self._values[value]
        )

    def _indices(self, sizes: Sequence[Size]) -> list[int]:
        return [size if isinstance(size, int) else self._values[size] for size in sizes]

    def _index(self, quantity: Quantity) -> int:
        formula = Formula.of(quantity)
        return formula.expr.evaluate((), [self._values[atom] for atom in formula.atoms])  # type: ignore[index]

    def _element(self, value: Value) -> Tensor:
        """A scalar as an array of rank 0."""
        scalar: Any = _constant(value.op) or self._values[value]
        number = IntegerAttr(scalar, INDEX) if isinstance(scalar, int) else scalar
        parts = [number] if isinstance(number, Number) else number.items
        digits = DenseElementsAttr.of(TensorType((), value.type), parts).digits
        return np.frombuffer(bytes.fromhex(digits), dtype_of(value.type)).reshape(())

    def _zero(self, type_: Type) -> Tensor:
        """What stands for an element of a `tensor.empty`."""
        return np.zeros((), dtype_of(type_))

    def _writeable(self, tensor: Tensor, op: Operation) -> Tensor:
        self.check_size(tensor.shape, tensor.dtype, op)
        return tensor if tensor.flags.writeable else tensor.copy()

    def check_size(self, shape: Sequence[int], dtype: np.dtype[np.void], op: Operation) -> None:
        if (size := math.prod(shape) * dtype.itemsize) > self._max_bytes:
            message = f"not folded: the constant would take {size} bytes, above {self._max_bytes}"
            raise NotFoldedError(Declined("too-large", message, op, hint="raise max-bytes"))

    def _evaluate(self, op: Operation) -> Sequence[Any]:
        if isinstance(op, MapOp):
            inputs = self._indices(op.operands)
            results = op.map.evaluate(inputs[: op.map.num_dims], inputs[op.map.num_dims :])
            return [max(results) if op.relation == "max" else min(results)]
        if isinstance(op, LoopLike):
            return self._loop(op)
        if isinstance(op, IfOp):
            return self._block(op.regions[not self._values[op.condition].value].block, ())
        if isinstance(op.result.type, TensorType):
            return [self._read(op) if op.constant_value() or op.is_unknown else self._tensor(op)]
        if isinstance(op, DimOp):
            return [self._values[op.source].shape[self._values[op.index]]]
        return [self._scalar(op)]

    def _scalar(self, op: Operation) -> Attribute | int:
        """A constant, or what an op on scalars folds to."""
        folded: Attribute | Value | None = _constant(op)
        if folded is None:
            known = [self._values[value] for value in op.operands]
            numbers = [IntegerAttr(n, INDEX) if isinstance(n, int) else n for n in known]
            constants = [ConstantOp.create(value=number).result for number in numbers]
            results = type(op)(constants, op.result_types, dict(op.attributes)).fold()
            folded = results[0] if results else None
        number = constant_of(folded) if isinstance(folded, Value) else folded
        if number is None:
            raise ValueError(op)
        return number.signed if isinstance(number, IntegerAttr) and number.type is INDEX else number

    def _tensor(self, op: Operation) -> Tensor:
        if isinstance(op, EmptyOp | SplatOp):
            element = op.result.tensor_type.element
            one = self._element(op.input) if isinstance(op, SplatOp) else self._zero(element)
            return np.broadcast_to(one, self._indices(op.mixed_sizes))
        if isinstance(op, LinalgOp):
            return self._copy(op)
        if isinstance(op, ConcatOp):
            parts = [self._take(part, op) for part in op.inputs]
            self.check_size([sum(part.size for part in parts)], parts[0].dtype, op)
            return np.concatenate(parts, op.dim)
        source = self._take(op.operands[0], op)
        if isinstance(op, PadOp):
            low, high = self._indices(op.mixed_low), self._indices(op.mixed_high)
            return self._padded(source, low, high, self._element(op.yielded), op)
        if isinstance(op, ExtractSliceOp):
            part: Tensor = source[self._box(op.slice, source)]
            return part.reshape(
                [size for n, size in enumerate(part.shape) if n not in op.dropped_dims]
            )
        if isinstance(op, InsertSliceOp):
            return self._inserted(source, self._writeable(self._take(op.dest, op), op), op)
        if isinstance(op, ExpandShapeOp):
            return _reshaped(source, self._indices(op.mixed_output_shape))
        if isinstance(op, CollapseShapeOp):
            return _reshaped(
                source, [math.prod(source.shape[n] for n in g) for g in op.reassociation]
            )
        if isinstance(op, PackOp):
            return self._packed(source, op)
        return self._unpacked(source, op) if isinstance(op, UnPackOp) else source

    def _copy(self, op: LinalgOp) -> Tensor:
        position, shape = _moved_input(op), self._take(op.outputs[0], op).shape
        assert position is not None
        operand, loops = op.operands[position], op.maps[-1].dim_positions()
        if not isinstance(operand.type, TensorType):
            return np.broadcast_to(self._element(operand), shape)
        own = op.maps[position].dim_positions()
        moved = self._take(operand, op).transpose([own.index(n) for n in loops if n in own])
        spread = moved[(*(slice(None) if n in own else None for n in loops), ...)]
        if any(spread.shape[n] != shape[n] for n, loop in enumerate(loops) if loop in own):
            raise ValueError(op)
        return spread if spread.shape == shape else np.broadcast_to(spread, shape)

    def _padded(
        self, source: Tensor, low: Sequence[int], high: Sequence[int], value: Tensor, op: Operation
    ) -> Tensor:
        if not any([*low, *high]):
            return source
        if min([*low, *high]) < 0:
            raise ValueError(op)
        whole = np.broadcast_to(
            value, [sum(sizes) for sizes in zip(low, source.shape, high, strict=True)]
        )
        if not source.size or (is_splat(source) and _first(source) == value):
            return whole
        whole = self._writeable(whole, op)
        whole[tuple(slice(a, a + n) for a, n in zip(low, source.shape, strict=True))] = source
        return whole

    def _box(self, slice_: Slice, whole: Tensor) -> tuple[Any, ...]:
        box = []
        for offset, size, step, extent in zip(
            *map(self._indices, slice_), whole.shape, strict=True
        ):
            end = offset + (size - 1) * step + 1 if size else offset
            if min(offset, size, step - 1) < 0 or end > extent:
                raise IndexError(slice_)
            box.append(slice(offset, end, step))
        return (*box, ...)

    def _inserted(
        self, part: Tensor, whole: Tensor, op: InsertSliceOp | ParallelInsertSliceOp
    ) -> Tensor:
        if list(part.shape) != self._indices(op.kept_sizes):
            raise ValueError(op)
        place = whole[self._box(op.slice, whole)]
        place[...] = part.reshape(place.shape)
        return whole

    def _packed(self, source: Tensor, op: PackOp) -> Tensor:
        tiles = dict(zip(op.inner_dims_pos, self._indices(op.mixed_tiles), strict=True))
        high = [-size % tiles.get(dim, 1) for dim, size in enumerate(source.shape)]
        if any(high):
            if op.padding_value is None:
                raise ValueError(op)
            source = self._padded(
                source, [0] * len(high), high, self._element(op.padding_value), op
            )
        inner = [tiles.get(dim, 1) for dim in range(source.ndim)]
        split = [
            n for size, tile in zip(source.shape, inner, strict=True) for n in (size // tile, tile)
        ]
        order = [*(2 * dim for dim in op.outer_order), *(2 * dim + 1 for dim in tiles)]
        untiled = [2 * dim + 1 for dim in range(source.ndim) if dim not in tiles]
        packed = _reshaped(source, split).transpose([*order, *untiled])
        packed = _reshaped(packed, packed.shape[: len(order)])
        if packed.shape != self._take(op.dest, op).shape:
            raise ValueError(op)
        return packed

    def _unpacked(self, source: Tensor, op: UnPackOp) -> Tensor:
        shape = self._take(op.dest, op).shape
        dims = [*op.outer_order, *op.inner_dims_pos]
        ordered = source.transpose(sorted(range(len(dims)), key=dims.__getitem__))
        joined = [
            math.prod(n for d, n in zip(dims, source.shape, strict=True) if d == dim)
            for dim in range(len(shape))
        ]
        whole = _reshaped(ordered, joined)
        return np.asarray(whole[self._box(Slice.from_origin(shape), whole)])

    def _block(self, block: Block, arguments: Sequence[Any]) -> list[Any]:
        self._values.update(zip(block.arguments, arguments, strict=True))
        *ops, ending = block.ops
        for op in ops:
            self._run(op)
        insertions = [inner for region in ending.regions for inner in region.walk()]
        # A part may be a view of an output that an earlier insertion overwrites.
        parts = [self._values[op.operands[0]].copy() for op in insertions]
        for op, part in zip(insertions, parts, strict=True):
            assert isinstance(op, ParallelInsertSliceOp)
            self._inserted(part, self._values[op.dest], op)
        return [self._any(value, ending) for value in ending.operands]

    def _loop(self, loop: LoopLike) -> list[Any]:
        ranges = [
            range(max(map(self._index, lower)), min(map(self._index, upper)), self._index(step))
            for lower, upper, step in loop.loop_ranges
        ]
        if any(each.step < 0 for each in ranges):
            raise ValueError(loop)
        self._iterations += math.prod(map(len, ranges))
        if self._iterations > MAX_ITERATIONS:
            message = f"not folded: the loops have more than {MAX_ITERATIONS} iterations"
            raise NotFoldedError(
                Declined("too-many-iterations", message, loop, hint="use larger tiles")
            )
        carried = [self._any(value, loop) for value in loop.initial_values]
        if loop.is_parallel:
            carried = [self._writeable(tensor, loop) for tensor in carried]
        for point in product(*ranges):
            yielded = self._block(loop.loop_body, [*point, *carried])
            carried = carried if loop.is_parallel else yielded
        return carried


def _reshaped(tensor: Tensor, shape: Sequence[int]) -> Tensor:
    if min(shape, default=0) < 0 or math.prod(shape) != tensor.size:
        raise ValueError(shape)
    return (
        np.broadcast_to(_first(tensor), shape)
        if tensor.size and is_splat(tensor)
        else tensor.reshape(shape)
    )
