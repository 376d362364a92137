"""Named sets of types, for the operands and results of ops."""

from collections.abc import Callable
from typing import NamedTuple

from padopt.ir.interning import Type
from padopt.ir.types import (
    I1,
    INDEX,
    FloatType,
    IntegerType,
    MemRefType,
    ShapedType,
    TensorType,
    UnrankedMemRefType,
    UnrankedTensorType,
    VectorType,
    element_of,
)


class Constraint(NamedTuple):
    description: str
    accepts: Callable[[Type], bool]


def instance_of(description: str, *kinds: type[Type]) -> Constraint:
    return Constraint(description, lambda type_: isinstance(type_, kinds))


def either(*choices: Constraint) -> Constraint:
    return Constraint(
        " or ".join(choice.description for choice in choices),
        lambda type_: any(choice.accepts(type_) for choice in choices),
    )


def elementwise(scalar: Constraint) -> Constraint:
    """The constraint that accepts such a scalar, or a vector or tensor of such scalars."""
    return Constraint(
        f"{scalar.description}, or a vector or tensor of that",
        lambda type_: not MEMREF.accepts(type_) and scalar.accepts(element_of(type_)),
    )


ANY = Constraint("any type", lambda _: True)
BOOL = Constraint("i1", lambda type_: type_ is I1)
FLOAT = instance_of("a float", FloatType)
SIGNLESS = Constraint("a signless integer", lambda t: isinstance(t, IntegerType) and not t.sign)
SIGNLESS_OR_INDEX = either(SIGNLESS, Constraint("index", lambda type_: type_ is INDEX))
RANKED = instance_of("a ranked tensor, memref or vector", ShapedType)
RANKED_TENSOR = instance_of("a ranked tensor", TensorType)
TENSOR = instance_of("a tensor", TensorType, UnrankedTensorType)
RANKED_MEMREF = instance_of("a ranked memref", MemRefType)
MEMREF = instance_of("a memref", MemRefType, UnrankedMemRefType)
VECTOR = instance_of("a vector", VectorType)
