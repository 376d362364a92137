"""Slices of tensors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from padopt.checking.proof import integers
from padopt.checking.proof.execution import Execution, means
from padopt.checking.proof.integers import at_most, both, if_else, implies, in_range, less
from padopt.checking.proof.tensors import Tensor
from padopt.checking.proof.terms import ONE, ZERO, Term
from padopt.interpreter.ops.attributes import groups, numbers
from padopt.interpreter.ops.slices import dropped_dims
from padopt.ir import Operation, Value

_KEYS = ("static_offsets", "static_sizes", "static_strides")


class _Range(NamedTuple):
    """One dim of a slice."""

    offset: Term
    size: Term
    stride: Term
    is_dropped: bool


def _ranges(
    run: Execution, op: Operation, operands: Sequence[Any], part: Value, whole: Tensor
) -> list[_Range]:
    """The dims of an op's slice, which must lie in the whole."""
    pairs = zip(_KEYS, groups(op)[-3:], strict=True)
    columns = [run.mixed(key, operands[group]) for key, group in pairs]
    dropped = dropped_dims(numbers(op, "static_sizes"), part.shaped_type.shape)
    ranges = [_Range(*row) for row in zip(*columns, dropped, strict=True)]
    run.require_sizes([size for _, size, _, _ in ranges])
    for (offset, size, stride, _), limit in zip(ranges, whole.shape, strict=True):
        if stride is ONE:
            fits = both(at_most(0, offset), at_most(offset + size, limit))
        else:
            ends = both(in_range(offset, limit), in_range(offset + (size - 1) * stride, limit))
            # An empty slice may start at the very end.
            fits = integers.either_case(less(0, size), ends, in_range(offset, limit + 1))
        run.require(fits, "its slice is in bounds")
        moves = integers.negation(integers.is_zero(stride))
        run.require(implies(less(1, size), moves), "its stride is not zero")
    return ranges


def _shape(ranges: Sequence[_Range]) -> list[Term]:
    return [dim.size for dim in ranges if not dim.is_dropped]


@means("tensor.extract_slice")
def _extract(run: Execution, op: Operation, *operands: Any) -> Tensor:
    source: Tensor = operands[0]
    ranges = _ranges(run, op, operands, op.result, source)

    def element(indices: list[Term]) -> Term:
        kept = iter(indices)
        return source.at(
            [x.offset + (ZERO if x.is_dropped else next(kept)) * x.stride for x in ranges]
        )

    return Tensor.of(_shape(ranges), element)


@means("tensor.insert_slice")
def insert(run: Execution, op: Operation, *operands: Any) -> Tensor:
    source, dest = operands[:2]
    ranges = _ranges(run, op, operands, op.operands[0], dest)
    run.require_shape(source.shape, _shape(ranges))

    def element(indices: list[Term]) -> Term:
        conditions, inner = [], []
        for index, (offset, size, stride, is_dropped) in zip(indices, ranges, strict=True):
            step = if_else(integers.is_zero(stride), ONE, stride)
            place = integers.floordiv(index - offset, step)
            conditions += [in_range(place, size), integers.equal(offset + place * step, index)]
            if not is_dropped:
                inner.append(place)
        return if_else(integers.all_of(conditions), source.at(inner), dest.at(indices))

    return Tensor.of(dest.shape, element)
