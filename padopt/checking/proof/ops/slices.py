"""Slices of tensors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from padopt.checking.proof import integers
from padopt.checking.proof.execution import Execution, means
from padopt.checking.proof.integers import FALSE, at_most, both, if_else, in_range, less
from padopt.checking.proof.tensors import Tensor, axes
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


class Window:
    """The slice that an op names, which must lie in `whole`. `part` has the type of the slice."""

    def __init__(
        self, run: Execution, op: Operation, operands: Sequence[Any], part: Value, whole: Tensor
    ) -> None:
        pairs = zip(_KEYS, groups(op)[-3:], strict=True)
        columns = [run.mixed(key, operands[group]) for key, group in pairs]
        dropped = dropped_dims(numbers(op, "static_sizes"), part.shaped_type.shape)
        self.ranges = [_Range(*row) for row in zip(*columns, dropped, strict=True)]
        self.shape = [dim.size for dim in self.ranges if not dim.is_dropped]
        run.require_sizes([dim.size for dim in self.ranges])
        for (offset, size, stride, _), limit in zip(self.ranges, whole.shape, strict=True):
            if stride is ONE:
                fits = both(at_most(0, offset), at_most(offset + size, limit))
            else:
                ends = both(in_range(offset, limit), in_range(offset + (size - 1) * stride, limit))
                # An empty slice may start at the very end.
                fits = integers.either_case(less(0, size), ends, in_range(offset, limit + 1))
            run.require(fits, "its slice is in bounds")

    def covers(self, indices: Sequence[Term]) -> Term:
        """The condition that an element of the whole is in the slice."""
        return self._find(indices)[0]

    def extract(self, whole: Tensor) -> Tensor:
        kept = iter(axes(len(self.shape)))
        indices = [
            x.offset + (ZERO if x.is_dropped else next(kept)) * x.stride for x in self.ranges
        ]
        return Tensor(tuple(self.shape), whole.at(indices))

    def insert(self, part: Tensor, whole: Tensor) -> Tensor:
        is_covered, inner = self._find(axes(whole.rank))
        return Tensor(whole.shape, if_else(is_covered, part.at(inner), whole.body))

    def _find(self, indices: Sequence[Term]) -> tuple[Term, list[Term]]:
        """Whether an element of the whole is in the slice, and its indices there."""
        conditions, inner = [], []
        for index, dim in zip(indices, self.ranges, strict=True):
            step = if_else(integers.is_zero(dim.stride), ONE, dim.stride)
            place = integers.floordiv(index - dim.offset, step)
            is_hit = integers.equal(dim.offset + place * step, index)
            # Along a stride of 0, the last element is the one that stays.
            stays = integers.is_zero(dim.stride)
            is_first = both(integers.is_zero(place), less(0, dim.size))
            is_inside = in_range(place, dim.size)
            if stays is not FALSE:
                is_inside = integers.either_case(stays, is_first, is_inside)
            conditions += [is_inside, is_hit]
            if not dim.is_dropped:
                inner.append(if_else(stays, dim.size - 1, place))
        return integers.all_of(conditions), inner


@means("tensor.extract_slice")
def _extract(run: Execution, op: Operation, *operands: Any) -> Tensor:
    return Window(run, op, operands, op.result, operands[0]).extract(operands[0])


@means("tensor.insert_slice")
def insert(run: Execution, op: Operation, *operands: Any) -> Tensor:
    source, dest = operands[:2]
    window = Window(run, op, operands, op.operands[0], dest)
    run.require_shape(source.shape, window.shape)
    return window.insert(source, dest)
