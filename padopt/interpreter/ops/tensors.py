"""The tensor dialect apart from slices, and the ops on memrefs that mean the same."""

import math
from collections.abc import Callable, Sequence
from operator import index
from typing import Any

import numpy as np

from padopt.interpreter.formats import format_of, uninitialised
from padopt.interpreter.machine import Evaluator, Machine, implements, integers
from padopt.interpreter.ops.attributes import (
    attribute,
    groups,
    is_vectorizable,
    mixed,
    mixed_values,
    numbers,
    reassociation,
)
from padopt.interpreter.ops.in_place import may_be_private, writable
from padopt.interpreter.traps import Trap, Unsupported
from padopt.interpreter.values import (
    Array,
    Data,
    RuntimeValue,
    as_array,
    as_scalar,
    require_inside,
    require_shape,
    require_sizes,
    require_type,
)
from padopt.ir import MemRefType, Operation


def new_shape(op: Operation, machine: Machine, first: int = 0) -> Callable[..., tuple[int, ...]]:
    """Makes a function that gives the result's shape, from one operand for each dynamic dim."""
    sizes_of = mixed_values(op.result.shaped_type.shape, first)

    def shape_of(operands: Sequence[RuntimeValue]) -> tuple[int, ...]:
        sizes = sizes_of(operands)
        require_sizes(sizes)
        machine.allocate(sizes)
        return tuple(sizes)

    return shape_of


@implements("tensor.empty")
def empty(op: Operation, machine: Machine) -> Evaluator:
    shape_of, format_ = new_shape(op, machine), format_of(op.result.type)
    return lambda *operands: uninitialised(shape_of(operands), format_)


@implements("tensor.splat")
def _splat(op: Operation, machine: Machine) -> Evaluator:
    shape_of = new_shape(op, machine, first=1)
    return lambda *operands: as_array(operands[0]).broadcast_to(shape_of(operands))


@implements("tensor.from_elements", "vector.from_elements")
def _from_elements(op: Operation, machine: Machine) -> Evaluator:
    shape, dtype = op.result.shaped_type.shape, format_of(op.result.type).dtype

    def run(*elements: RuntimeValue) -> Array:
        machine.charge(4 + 2 * len(elements))
        result = Array(np.zeros(len(elements), dtype))
        for position, element in enumerate(elements):
            result.write(position, as_array(element))
        return result.reshaped(shape)

    return run


@implements("tensor.dim", "memref.dim", vectorizable=True)
def _dim(op: Operation, machine: Machine) -> Evaluator:
    def run(source: Array, dim: RuntimeValue) -> int:
        shape, position = source.shape, index(dim)
        if not 0 <= position < len(shape):
            raise Trap(f"asks for dim {position} at rank {len(shape)}", position)
        return shape[position]

    return run


@implements("tensor.rank", "memref.rank", vectorizable=True)
def _rank(op: Operation, machine: Machine) -> Evaluator:
    return lambda source: len(source.shape)


@implements("tensor.cast")
def _cast(op: Operation, machine: Machine) -> Evaluator:
    def run(source: Array) -> Array:
        require_type(source.shape, op.result.type)
        return source

    return run


@implements("tensor.extract", vectorizable=True)
def extract(op: Operation, machine: Machine) -> Evaluator:
    def run(source: Array, *indices: RuntimeValue) -> RuntimeValue:
        positions = tuple([n.defined_data() if isinstance(n, Array) else n for n in indices])
        require_inside(positions, source.shape)
        element = source.at(positions)
        if element.data.ndim:
            machine.allocate(element.shape, passes=2)
        else:
            machine.charge(4)
        return as_scalar(element)

    return run


def store(dest: Array, indices: Sequence[RuntimeValue], element: RuntimeValue) -> None:
    positions = tuple(integers(indices))
    require_inside(positions, dest.shape)
    dest.write(positions, as_array(element))


@implements("tensor.insert")
def _insert(op: Operation, machine: Machine) -> Evaluator:
    stays_private = may_be_private(op.result)

    def run(element: RuntimeValue, dest: Array, *indices: RuntimeValue) -> Array:
        machine.charge(5)
        result = writable(dest, machine, stays_private=stays_private)
        store(result, indices, element)
        return result

    return run


def _generator(op: Operation, machine: Machine) -> Callable[[Array, Data], None]:
    """Makes a function that runs the op's region for each element that a mask selects."""
    block = op.regions[0].block
    body, is_at_once = machine.block(block), is_vectorizable(block)

    def fill(result: Array, mask: Data) -> None:
        if not is_at_once or mask.ndim == 0:
            for point in np.argwhere(mask).tolist():
                result.write(tuple(point), as_array(body(point)[0]))
        elif mask.any():
            machine.allocate(mask.shape, passes=2 * mask.ndim)
            lanes = np.nonzero(mask)
            result.write(lanes, as_array(body([Array(lane) for lane in lanes])[0]))

    return fill


@implements("tensor.generate")
def _generate(op: Operation, machine: Machine) -> Evaluator:
    shape_of, fill = new_shape(op, machine), _generator(op, machine)
    dtype = format_of(op.result.type).dtype

    def run(*operands: RuntimeValue) -> Array:
        result = Array(np.zeros(shape_of(operands), dtype))
        fill(result, np.ones(result.shape, np.bool_))
        return result

    return run


@implements("tensor.pad")
def _pad(op: Operation, machine: Machine) -> Evaluator:
    _, low_group, high_group = groups(op)
    lows_of, highs_of = mixed(op, "static_low", low_group), mixed(op, "static_high", high_group)
    fill, block = _generator(op, machine), op.regions[0].block
    yielded = block.terminator.operands[0]
    is_uniform = block.first is block.last and yielded not in block.arguments

    def run(*operands: Any) -> Array:
        source: Array = operands[0]
        lows, highs = lows_of(operands), highs_of(operands)
        require_sizes(lows + highs, "pad amount")
        shape = tuple(map(sum, zip(lows, source.shape, highs, strict=True)))
        require_type(shape, op.result.type)
        if shape == source.shape:
            machine.charge(5)
            return source
        machine.charge(8)
        machine.allocate(shape, passes=2)
        inside = tuple(slice(low, low + n) for low, n in zip(lows, source.shape, strict=True))
        result = Array(np.empty(shape, source.data.dtype))
        if is_uniform:
            result.write(..., as_array(machine.frame[yielded]))
        else:
            outside = np.ones(shape, np.bool_)
            outside[inside] = False
            fill(result, outside)
        result.write(inside, source)
        return result

    return run


@implements("tensor.concat")
def _concat(op: Operation, machine: Machine) -> Evaluator:
    dim = attribute(op, "dim")

    def run(*parts: Array) -> Array:
        shape = list(parts[0].shape)
        for n, part in enumerate(parts):
            shape[dim] = part.shape[dim]
            require_shape(part.shape, shape, "has a part of {} where {} fits", stage=10 * n)
        shape[dim] = sum(part.shape[dim] for part in parts)
        require_type(shape, op.result.type)
        machine.allocate(shape, passes=len(parts))
        result, start = Array(np.empty(shape, parts[0].data.dtype)), 0
        for part in parts:
            end = start + part.shape[dim]
            result.write((*[slice(None)] * dim, slice(start, end)), part)
            start = end
        return result

    return run


def _reshape(op: Operation, machine: Machine, source: Array, shape: Sequence[int]) -> Array:
    require_sizes(shape)
    require_shape([source.data.size], [math.prod(shape)], "makes {} elements into {}", stage=100)
    require_type(shape, op.result.type)
    machine.allocate(shape, passes=2)
    result = source.reshaped(shape)
    is_view = isinstance(op.result.type, MemRefType)
    if is_view and result.data.size and not np.may_share_memory(result.data, source.data):
        raise Unsupported("its source is not contiguous")
    return result


@implements("tensor.collapse_shape", "memref.collapse_shape")
def _collapse(op: Operation, machine: Machine) -> Evaluator:
    merged = reassociation(op)

    def run(source: Array) -> Array:
        shape = [math.prod(source.shape[dim] for dim in dims) for dims in merged]
        return _reshape(op, machine, source, shape)

    return run


@implements("tensor.expand_shape", "memref.expand_shape")
def _expand(op: Operation, machine: Machine) -> Evaluator:
    split, shape_of = reassociation(op), mixed_values(numbers(op, "static_output_shape"), 1)

    def run(*operands: Any) -> Array:
        shape = shape_of(operands)
        require_sizes(shape)
        merged = [math.prod(shape[dim] for dim in dims) for dims in split]
        require_shape(operands[0].shape, merged, "splits {} into sizes that make {}", stage=50)
        return _reshape(op, machine, operands[0], shape)

    return run


@implements("tensor.reshape", "memref.reshape")
def _reshape_by_operand(op: Operation, machine: Machine) -> Evaluator:
    return lambda source, shape: _reshape(op, machine, source, shape.defined_data().tolist())
