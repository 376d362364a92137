"""Builds scalars and 1-D vectors at one place in a block, and each of them only once."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import product
from typing import Any

from padopt.ir import (
    I1,
    INDEX,
    DenseElementsAttr,
    Size,
    Type,
    Value,
    VectorType,
    element_of,
    number_attr,
)
from padopt.rewrite.builder import Builder

Index = tuple[int, ...]

MOST_LANES = 64
"""A longer row is split: LLVM keeps all registers of one vector alive at once."""
_MOST_ODD_LANES = 7
"""LLVM turns a vector into scalars between blocks, if it is wider than a register and its length
is no power of two. So 37 lanes are split into 32 and 5."""


def pieces_of(size: int) -> tuple[tuple[int, int], ...]:
    """The rows that a dim is split into: the first lane of each, and its length."""
    pieces, start = [], 0
    while (left := min(size - start, MOST_LANES)) > 0:
        lanes = left if left <= _MOST_ODD_LANES else 1 << left.bit_length() - 1
        pieces.append((start, lanes))
        start += lanes
    return tuple(pieces)


def rows_of(shape: Sequence[int], lane_dim: int | None) -> Iterator[tuple[Index, int | None]]:
    """The rows that cover a shape: where each starts, and its lanes, or None for a scalar."""
    lanes = {} if lane_dim is None else dict(pieces_of(shape[lane_dim]))
    for start in product(*(lanes if d == lane_dim else range(n) for d, n in enumerate(shape))):
        yield start, None if lane_dim is None else lanes[start[lane_dim]]


def moved(index: Sequence[Any], dim: int, distance: int) -> tuple[Any, ...]:
    """The index, `distance` further along one dim."""
    return tuple(at + distance if d == dim else at for d, at in enumerate(index))


def lanes_of(value: Value) -> int | None:
    return value.type.shape[0] if isinstance(value.type, VectorType) else None


def row_type(element: Type, lanes: int | None) -> Type:
    return element if lanes is None else VectorType((lanes,), element)


class Emitter:
    """Wraps a builder. What it has built stays valid as long as no op is erased."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self._built: dict[Hashable, Any] = {}

    def once(self, key: Hashable, build: Callable[[], Any]) -> Any:
        """What `build` returned when this key was first given."""
        if key not in self._built:
            self._built[key] = build()
        return self._built[key]

    def value(self, name: str, **fields: Any) -> Value:
        """The result of a pure op. Give each list as a tuple."""
        key = name, *fields.items()
        result: Value = self.once(key, lambda: self.builder.create(name, **fields).results[0])
        return result

    def number(self, number: float, type_: Type) -> Value:
        return self.value("arith.constant", value=number_attr(number, type_))

    def index(self, size: Size) -> Value:
        return self.number(size, INDEX) if isinstance(size, int) else size

    def steps(self, lanes: int, step: int) -> Value:
        """The vector of indices 0, step, 2 * step, ..."""
        numbers = [number_attr(lane * step, INDEX) for lane in range(lanes)]
        steps = DenseElementsAttr.of(VectorType((lanes,), INDEX), numbers)
        return self.value("arith.constant", value=steps)

    def splat(self, value: Value, lanes: int | None) -> Value:
        """A scalar in each lane. A vector is returned as it is."""
        if lanes is None or lanes_of(value):
            return value
        return self.value("vector.broadcast", source=value, vector=row_type(value.type, lanes))

    def lane(self, vector: Value, lane: int) -> Value:
        """One lane of a vector. A scalar is returned as it is."""
        producer = vector.op
        if not lanes_of(vector):
            return vector
        if producer is not None and producer.name == "vector.broadcast":
            return producer.operands[0]
        if producer is not None and producer.name == "vector.from_elements":
            return producer.operands[lane]
        element = element_of(vector.type)
        return self.value("vector.extract", source=vector, static_position=(lane,), result=element)

    def gathered(self, scalars: Sequence[Value]) -> Value:
        """The vector of these scalars."""
        if len(set(scalars)) == 1:
            return self.splat(scalars[0], len(scalars))
        type_ = row_type(scalars[0].type, len(scalars))
        return self.value("vector.from_elements", elements=tuple(scalars), dest=type_)

    def shuffle(self, first: Value, second: Value, positions: Sequence[int]) -> Value:
        """The lanes at these positions, where those of `second` follow those of `first`."""
        if list(positions) == list(range(lanes_of(first) or 0)):
            return first
        type_ = row_type(element_of(first.type), len(positions))
        return self.value(
            "vector.shuffle", v1=first, v2=second, mask=tuple(positions), vector=type_
        )

    def first_lanes(self, count: Size, lanes: int) -> Value:
        """The mask of the lanes below `count`, which may be any number."""
        type_ = row_type(I1, lanes)
        return self.value("vector.create_mask", sizes=(self.index(count),), result=type_)

    def is_less(self, left: Size, right: Size) -> Value:
        return self.value(
            "arith.cmpi", predicate="slt", lhs=self.index(left), rhs=self.index(right)
        )

    def all_of(self, conditions: Sequence[Value]) -> Value:
        result, *others = conditions
        for other in others:
            result = self.value("arith.andi", lhs=result, rhs=other)
        return result

    def select(self, condition: Value, chosen: Value, otherwise: Value) -> Value:
        otherwise = self.splat(otherwise, lanes_of(chosen))
        return self.value(
            "arith.select", condition=condition, true_value=chosen, false_value=otherwise
        )
