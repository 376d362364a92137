"""What the ops with offsets, sizes and strides share, on tensors and on memrefs."""

from collections.abc import Sequence
from typing import Any

from padopt.ir import (
    DYNAMIC,
    INDEX,
    Formula,
    Invalid,
    Operands,
    Operation,
    Quantity,
    Shape,
    Size,
    Slice,
    Value,
    join_sizes,
    split_sizes,
    static_if_constant,
)
from padopt.ir import properties as prop

SLICE_FORMAT = (
    "{mixed(offsets, static_offsets)} {mixed(sizes, static_sizes)} {mixed(strides, static_strides)}"
)


def mixed_fields(**lists: Sequence[Size]) -> dict[str, Any]:
    """For `create` and `update`: `low=[%a, 4]` gives the fields `low` and `static_low`."""
    fields: dict[str, Any] = {}
    for name, sizes in lists.items():
        fields["static_" + name], fields[name] = split_sizes(sizes)
    return fields


def verify_mixed(noun: str, static: Sequence[int], dynamic: Sequence[Value], count: int) -> None:
    if len(static) != count:
        raise Invalid(f"expected {count} {noun} values, got {len(static)}")
    if (wanted := static.count(DYNAMIC)) != len(dynamic):
        raise Invalid(f"expected {wanted} dynamic {noun} values, got {len(dynamic)}")


def same_sizes(first: Sequence[Size], second: Sequence[Size]) -> bool:
    """Whether each pair is one value or equal constants."""
    return list(map(static_if_constant, first)) == list(map(static_if_constant, second))


def dropped_dims(full: Sequence[int], reduced: Sequence[int]) -> tuple[int, ...] | None:
    """The unit dims to leave out of `full` to get `reduced`: the first ones, given the choice."""
    dropped, left = [], len(reduced)
    for dim in reversed(range(len(full))):
        if left and full[dim] == reduced[left - 1]:
            left -= 1
        elif full[dim] == 1:
            dropped.append(dim)
        else:
            return None
    return None if left else tuple(reversed(dropped))


def within(index: Formula, extent: Formula) -> list[Formula]:
    """Preconditions for 0 <= index < extent."""
    return [index, extent - index - 1]


def equal(first: Formula, second: Quantity) -> list[Formula]:
    """Preconditions for the two to be equal."""
    return [first - second, -first + second]


class SliceLike(Operation):
    """An op with offsets, sizes and strides. List the base with its earlier operands after this."""

    offsets = Operands(INDEX)
    sizes = Operands(INDEX)
    strides = Operands(INDEX)
    static_offsets = prop.dense_integers()
    static_sizes = prop.dense_integers()
    static_strides = prop.dense_integers()

    @property
    def mixed_offsets(self) -> list[Size]:
        return join_sizes(self.static_offsets, self.offsets)

    @property
    def mixed_sizes(self) -> list[Size]:
        return join_sizes(self.static_sizes, self.sizes)

    @property
    def mixed_strides(self) -> list[Size]:
        return join_sizes(self.static_strides, self.strides)

    @property
    def slice(self) -> Slice:
        return Slice(self.mixed_offsets, self.mixed_sizes, self.mixed_strides)

    @property
    def has_zero_offsets(self) -> bool:
        return self.slice.has_zero_offsets

    @property
    def has_unit_strides(self) -> bool:
        return self.slice.has_unit_strides

    def is_same_slice(self, other: "SliceLike") -> bool:
        return self.slice.is_same(other.slice)

    def verify_lists(self, rank: int, offset_count: int | None = None) -> None:
        """Check the offsets, sizes and strides. Call this before any other use of them."""
        count = rank if offset_count is None else offset_count
        verify_mixed("offset", self.static_offsets, self.offsets, count)
        verify_mixed("size", self.static_sizes, self.sizes, rank)
        verify_mixed("stride", self.static_strides, self.strides, rank)
        for noun, numbers in (("offsets", self.static_offsets), ("sizes", self.static_sizes)):
            if negative := [number for number in numbers if DYNAMIC < number < 0]:
                raise Invalid(f"expected {noun} to be non-negative, but got {negative[0]}")

    def verify_in_bounds(self, shape: Shape) -> None:
        lists = (shape, self.static_offsets, self.static_sizes, self.static_strides)
        for dim, (extent, offset, size, stride) in enumerate(zip(*lists, strict=True)):
            if DYNAMIC in (extent, offset):
                continue
            if offset >= extent:
                raise Invalid(f"offset {dim} is out-of-bounds: {offset} >= {extent}")
            if DYNAMIC not in (size, stride) and (last := offset + (size - 1) * stride) >= extent:
                raise Invalid(f"slice along dimension {dim} runs out-of-bounds: {last} >= {extent}")

    def in_bounds_conditions(self, whole: Value) -> list[Formula]:
        """Preconditions for the slice to lie in `whole`. An empty one may start at the end."""
        conditions = []
        lists = (self.mixed_offsets, self.mixed_sizes, self.mixed_strides)
        for dim, (offset, size, stride) in enumerate(zip(*lists, strict=True)):
            extent, first, step = Formula.extent(whole, dim), Formula.of(offset), Formula.of(stride)
            last = first + (Formula.of(size) - 1) * step
            conditions += [first, Formula.of(size), extent - last - 1]
            if step.constant != 1:
                conditions += [step - 1, extent - first]
        return conditions
