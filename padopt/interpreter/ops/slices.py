"""Slices of tensors, and views of memrefs."""

from collections.abc import Callable, Sequence
from typing import Any

from padopt.interpreter.machine import Evaluator, Machine, implements
from padopt.interpreter.ops.attributes import groups, mixed, numbers
from padopt.interpreter.ops.in_place import may_be_private, writable
from padopt.interpreter.traps import Trap
from padopt.interpreter.values import Array, RuntimeValue, Shape, format_shape, require_shape
from padopt.ir import Operation, Value

_KEYS = ("static_offsets", "static_sizes", "static_strides")


def dropped_dims(sizes: Sequence[int], small: Sequence[int]) -> list[bool]:
    """Which of the written sizes, all of them 1, the type of the slice leaves out."""
    dropped, kept = [], 0
    for dim, size in enumerate(sizes):
        is_needed = len(sizes) - dim == len(small) - kept
        is_kept = kept < len(small) and (is_needed or size != 1 or small[kept] == 1)
        dropped.append(not is_kept)
        kept += is_kept
    return dropped


def _window(
    op: Operation, small: Value
) -> Callable[[Sequence[RuntimeValue], Shape], tuple[Any, ...]]:
    """From the operands and the shape of the whole to a NumPy index, checked to be in bounds."""
    parts = zip(_KEYS, groups(op)[-3:], strict=True)
    offsets, sizes, strides = (mixed(op, key, group) for key, group in parts)
    dropped = dropped_dims(numbers(op, "static_sizes"), small.shaped_type.shape)

    def locate(operands: Sequence[RuntimeValue], shape: Shape) -> tuple[Any, ...]:
        where: list[Any] = []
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
            elif size <= 1:
                where.append(slice(offset, offset + size))
            elif stride == 0:
                raise Trap("has the stride 0", 1, 2 * dim + 1)
            else:
                end = last + 1 if stride > 0 else last - 1
                where.append(slice(offset, None if end < 0 else end, stride))
        return (*where, ...)

    return locate


@implements("tensor.extract_slice", "memref.subview")
def _extract(op: Operation, machine: Machine) -> Evaluator:
    locate, is_view = _window(op, op.result), op.name == "memref.subview"

    def run(*operands: Any) -> Array:
        source: Array = operands[0]
        machine.charge(8)
        part = source.at(locate(operands, source.shape))
        if source.is_private:
            machine.allocate(part.shape)
            part = part.copy()
        return part if is_view else part.trimmed()

    return run


def writer(op: Operation, machine: Machine) -> Evaluator:
    """Writes an insertion's source into its destination, in place."""
    locate = _window(op, op.operands[0])

    def write(*operands: Any) -> None:
        source, dest = operands[:2]
        where = locate(operands, dest.shape)
        require_shape(source.shape, dest.data[where].shape, "puts {} in a slice of {}", stage=100)
        machine.allocate(source.shape, passes=2)
        dest.write(where, source)

    return write


@implements("tensor.insert_slice")
def _insert(op: Operation, machine: Machine) -> Evaluator:
    write, stays_private = writer(op, machine), may_be_private(op.result)

    def run(source: Array, dest: Array, *rest: RuntimeValue) -> Array:
        result = writable(dest, machine, stays_private=stays_private)
        write(source, result, *rest)
        return result if stays_private else result.trimmed()

    return run
