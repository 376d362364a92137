"""The ops that move the lanes of vectors, and compute nothing."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from padopt.interpreter.formats import format_of, uninitialised
from padopt.interpreter.machine import Evaluator, Machine, implements, results_of
from padopt.interpreter.ops.attributes import mixed_values, numbers
from padopt.interpreter.values import Array, RuntimeValue, as_array, as_scalar, require_inside
from padopt.ir import Operation, VectorType

_POISON_POSITION = -1


def _listed(op: Operation, key: str) -> list[int]:
    found: Any = op.attributes[key]
    return [item.value for item in found.items]


@implements("vector.broadcast")
def _broadcast(op: Operation, machine: Machine) -> Evaluator:
    shape = op.result.shaped_type.shape
    is_small = op.result.shaped_type.element_count <= 256

    def run(source: RuntimeValue) -> Array:
        machine.charge(4)
        array = as_array(source)
        if not is_small or array.poison is not None:
            return array.broadcast_to(shape)
        # Filling a small array takes a tenth of the time of making a view.
        data = np.empty(shape, array.data.dtype)
        data[...] = array.data
        return Array(data)

    return run


@implements("vector.shape_cast")
def _shape_cast(op: Operation, machine: Machine) -> Evaluator:
    shape = op.result.shaped_type.shape

    def run(source: Array) -> Array:
        machine.allocate(shape)
        return source.reshaped(shape)

    return run


@implements("vector.transpose")
def _transpose(op: Operation, machine: Machine) -> Evaluator:
    order = numbers(op, "permutation")
    return lambda source: source.map_layers(lambda data: data.transpose(order))


@implements("vector.step")
def _step(op: Operation, machine: Machine) -> Evaluator:
    lanes = Array(np.arange(op.result.shaped_type.shape[0], dtype=np.int64))
    return lambda: lanes


def _position(
    op: Operation, first: int
) -> Callable[[Sequence[RuntimeValue]], tuple[int, ...] | None]:
    """Makes a function that gives the position of an extract or insert, or None for poison.

    The vector is the operand before `first`, and the dynamic indices follow it.
    """
    static = numbers(op, "static_position")
    fill, shape = mixed_values(static, first), op.operands[first - 1].shaped_type.shape
    if _POISON_POSITION in static:
        return lambda operands: None
    if len(op.operands) == first:
        return lambda operands: static

    def locate(operands: Sequence[RuntimeValue]) -> tuple[int, ...]:
        position = tuple(fill(operands))
        require_inside(position, shape[: len(position)])
        return position

    return locate


@implements("vector.extract")
def _extract(op: Operation, machine: Machine) -> Evaluator:
    locate, type_ = _position(op, 1), op.result.type
    shape = type_.shape if isinstance(type_, VectorType) else ()

    def run(*operands: Any) -> RuntimeValue:
        if (position := locate(operands)) is None:
            return uninitialised(shape, format_of(type_))
        part: Array = operands[0].at(position).trimmed()
        part = part if part.shape == shape else part.reshaped(shape)
        return part if isinstance(type_, VectorType) else as_scalar(part)

    return run


def _with_part(dest: Array, where: Any, part: RuntimeValue, machine: Machine) -> Array:
    machine.allocate(dest.shape, passes=3)
    result = dest.copy()
    result.write(where, as_array(part))
    return result.trimmed()


@implements("vector.insert")
def _insert(op: Operation, machine: Machine) -> Evaluator:
    locate = _position(op, 2)

    def run(*operands: Any) -> Array:
        part, dest = operands[:2]
        if (position := locate(operands)) is None:
            return uninitialised(dest.shape, format_of(op.result.type))
        return _with_part(dest, position, part, machine)

    return run


@implements("vector.extract_strided_slice")
def _extract_slice(op: Operation, machine: Machine) -> Evaluator:
    pairs = zip(_listed(op, "offsets"), _listed(op, "sizes"), strict=True)
    where = tuple(slice(offset, offset + size) for offset, size in pairs)
    return lambda source: source.at(where).trimmed()


@implements("vector.insert_strided_slice")
def _insert_slice(op: Operation, machine: Machine) -> Evaluator:
    offsets, shape = _listed(op, "offsets"), op.operands[0].shaped_type.shape
    sizes = (1,) * (len(offsets) - len(shape)) + shape
    where = tuple(slice(at, at + size) for at, size in zip(offsets, sizes, strict=True))
    return lambda part, dest: _with_part(dest, where, part, machine)


@implements("vector.shuffle")
def _shuffle(op: Operation, machine: Machine) -> Evaluator:
    shape, format_ = op.result.shaped_type.shape, format_of(op.result.type)
    rows = list(numbers(op, "mask"))

    def run(*sources: Array) -> Array:
        first, second = (source.reshaped((-1, *shape[1:])) for source in sources)
        # The last row stays poison, and the position -1 chooses it.
        both = uninitialised((len(first.data) + len(second.data) + 1, *shape[1:]), format_)
        both = _with_part(both, slice(len(first.data)), first, machine)
        return _with_part(both, slice(len(first.data), -1), second, machine).at(rows).trimmed()

    return run


@implements("vector.to_elements")
def _to_elements(op: Operation, machine: Machine) -> Evaluator:
    def run(source: Array) -> Any:
        machine.charge(2 * source.data.size)
        return results_of(op, [as_scalar(source.at(lane)) for lane in np.ndindex(source.shape)])

    return run
