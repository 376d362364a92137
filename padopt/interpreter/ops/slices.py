"""Slices of tensors, and views of memrefs."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from padopt.interpreter.machine import Evaluator, Machine, implements
from padopt.interpreter.ops.attributes import groups, mixed, numbers
from padopt.interpreter.ops.in_place import may_be_private, writable
from padopt.interpreter.storage import is_view
from padopt.interpreter.traps import Trap
from padopt.interpreter.values import Array, Data, RuntimeValue, Shape, format_shape, require_shape
from padopt.ir import Operation, Value

SLICE_KEYS = ("static_offsets", "static_sizes", "static_strides")


def dropped_dims(sizes: Sequence[int], small: Sequence[int]) -> list[bool]:
    """For each size of a slice, whether it is a unit dim that the rank-reduced type drops."""
    dropped, kept = [], 0
    for dim, size in enumerate(sizes):
        is_needed = len(sizes) - dim == len(small) - kept
        is_kept = kept < len(small) and (is_needed or size != 1 or small[kept] == 1)
        dropped.append(not is_kept)
        kept += is_kept
    return dropped


class Place(NamedTuple):
    """Where a slice lies in the whole."""

    where: tuple[Any, ...]
    """A NumPy index. A dim with the stride 0 has one element in it."""
    shape: Shape

    def of(self, whole: Array) -> Array:
        """The slice, as a view. It repeats the element of a dim with the stride 0."""
        part = whole.at(self.where)
        return part if part.shape == self.shape else part.map_layers(self._repeated)

    def _repeated(self, data: Data) -> Data:
        # Unlike what `broadcast_to` gives, this view can be written.
        return as_strided(data, self.shape, np.broadcast_to(data, self.shape).strides)


def window(op: Operation, small: Value) -> Callable[[Sequence[RuntimeValue], Shape], Place]:
    """A function from the operands and the whole's shape to the slice. It traps out of bounds."""
    parts = zip(SLICE_KEYS, groups(op)[-3:], strict=True)
    offsets, sizes, strides = (mixed(op, key, group) for key, group in parts)
    dropped = dropped_dims(numbers(op, "static_sizes"), small.shaped_type.shape)

    def locate(operands: Sequence[RuntimeValue], shape: Shape) -> Place:
        where: list[Any] = []
        kept = []
        triples = zip(offsets(operands), sizes(operands), strides(operands), strict=True)
        for dim, (offset, size, stride) in enumerate(triples):
            if size < 0:
                raise Trap(f"has the negative size {size}", size, 2 * dim)
            last = offset + (size - 1) * stride if size else offset
            # An empty slice may start at the very end.
            excess = max(offset, last) - shape[dim] + bool(size)
            if excess > 0 or offset < 0 or last < 0:
                message = (
                    f"is out of bounds: offset {offset}, size {size} and stride {stride} "
                    f"in dim {dim} of {format_shape(shape)}"
                )
                raise Trap(message, max(excess, -offset, -last), 2 * dim + 1)
            if dropped[dim]:
                where.append(offset)
                continue
            kept.append(size)
            if size <= 1 or stride == 0:
                where.append(slice(offset, offset + min(size, 1)))
            else:
                end = last + 1 if stride > 0 else last - 1
                where.append(slice(offset, None if end < 0 else end, stride))
        return Place((*where, ...), tuple(kept))

    return locate


@implements("tensor.extract_slice", "memref.subview")
def _extract(op: Operation, machine: Machine) -> Evaluator:
    locate = window(op, op.result)

    def run(*operands: Any) -> Array:
        source: Array = operands[0]
        machine.charge(8)
        place = locate(operands, source.shape)
        if math.prod(place.shape) > source.data.size:
            machine.allocate(place.shape)  # A stride of 0 allows any size.
        part = place.of(source)
        if source.is_private:
            machine.allocate(part.shape)
            part = part.copy()
        return part if source.storage else part.trimmed()

    return run


def writer(op: Operation, machine: Machine) -> Evaluator:
    """Makes a function that writes an insertion's source into its destination, in place."""
    locate = window(op, op.operands[0])

    def write(*operands: Any) -> None:
        source, dest = operands[:2]
        place = locate(operands, dest.shape)
        require_shape(source.shape, place.shape, "puts {} in a slice of {}", stage=100)
        machine.allocate(source.shape, passes=2)
        # Along a stride of 0, the last element is the one that stays.
        if (room := dest.data[place.where].shape) != source.shape:
            source = source.at(tuple(slice(-n, None) for n in room))
        dest.write(place.where, source)

    return write


@implements("tensor.insert_slice")
def _insert(op: Operation, machine: Machine) -> Evaluator:
    write, stays_private = writer(op, machine), may_be_private(op.result)
    is_whole = is_view(op)

    def run(source: Array, dest: Array, *rest: RuntimeValue) -> Array:
        result = writable(dest, machine, stays_private=stays_private)
        write(source, result, *rest)
        if is_whole and source.storage:
            return source
        return result if stays_private else result.trimmed()

    return run
