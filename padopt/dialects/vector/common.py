"""Constraints, type arithmetic and base classes for the vector ops."""

from collections.abc import Iterable
from typing import NamedTuple

from padopt.ir import (
    I1,
    PURE,
    Effect,
    FloatType,
    IndexType,
    IntegerType,
    Invalid,
    Operation,
    Type,
    Value,
    VectorType,
    element_of,
)
from padopt.ir.constraints import Constraint


class Dim(NamedTuple):
    size: int
    is_scalable: bool = False


def dims_of(type_: Type) -> list[Dim]:
    """The dims of a vector type. A scalar has none."""
    if not isinstance(type_, VectorType):
        return []
    return [Dim(size, n in type_.scalable) for n, size in enumerate(type_.shape)]


def vector_of(dims: Iterable[Dim], element: Type) -> VectorType:
    listed = list(dims)
    scalable = tuple(n for n, dim in enumerate(listed) if dim.is_scalable)
    return VectorType(tuple(dim.size for dim in listed), element, scalable)


def vector_or_scalar(dims: list[Dim], element: Type) -> Type:
    return vector_of(dims, element) if dims else element


def vector_type(value: Value) -> VectorType:
    assert isinstance(value.type, VectorType)
    return value.type


def lane_type(type_: Type) -> Type:
    return type_.element if isinstance(type_, VectorType) else type_


def bit_width(type_: Type) -> int:
    if not isinstance(type_, IntegerType | IndexType | FloatType):
        raise Invalid(f"needs elements of a known width, not {type_}")
    return type_.width


def check_lanes(*values: Value) -> None:
    """Raise `Invalid` unless all are scalars of one type, or vectors of that type."""
    for value in values[1:]:
        if lane_type(value.type) is not lane_type(values[0].type):
            raise Invalid(f"needs the same element type in {values[0].type} and {value.type}")


def check_type(noun: str, value: Value, wanted: Type) -> None:
    if value.type is not wanted:
        raise Invalid(f"needs a {noun} of type {wanted}, not {value.type}")


RANKED_VECTOR = Constraint("a vector of rank 1 or more", lambda type_: bool(dims_of(type_)))
FIXED_VECTOR = Constraint(
    "a vector that is not scalable", lambda t: isinstance(t, VectorType) and not t.scalable
)
ANY_MASK = Constraint("a vector of i1", lambda t: isinstance(t, VectorType) and t.element is I1)
MASK = Constraint(
    "a vector of i1 of rank 1 or more", lambda t: bool(dims_of(t)) and element_of(t) is I1
)


class Computation(Operation):
    """A vector op that has no effect, and is defined for all operands."""

    effects = PURE
    is_total = True


class Maskable(Operation):
    """An op that `vector.mask` may hold. It must not fold: the mask changes what it means."""

    effects = PURE
    takes_passthru = False

    def mask_type(self) -> VectorType:
        raise NotImplementedError

    def memory_effects(self) -> tuple[Effect, ...]:
        return self.effects

    def own_effects(self) -> tuple[Effect, ...]:
        holder = self.parent_op
        is_masked = holder is not None and holder.name == "vector.mask"
        # "allocate" lets the op be erased, but never merged with a twin or moved from its mask.
        return (*self.memory_effects(), "allocate") if is_masked else self.memory_effects()
