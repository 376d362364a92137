"""Reads the attributes and operand groups of an op, by their names in the generic form."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from operator import index
from typing import Any

from padopt.interpreter.machine import VECTORIZABLE
from padopt.interpreter.values import RuntimeValue
from padopt.ir import (
    DYNAMIC,
    ArrayAttr,
    Block,
    ContainerType,
    DialectAttr,
    IntegerAttr,
    Operation,
)


def attribute(op: Operation, key: str) -> Any:
    """The Python value of a number, map, set or string."""
    found: Any = op.attributes[key]
    return found.value


def numbers(op: Operation, key: str) -> tuple[int, ...]:
    found: Any = op.attributes.get(key)
    return () if found is None else found.values


def groups(op: Operation) -> list[slice]:
    """The slice of the operands that each operand segment takes."""
    ends = accumulate(numbers(op, "operandSegmentSizes"), initial=0)
    return [slice(start, end) for start, end in pairwise(ends)]


def mixed(op: Operation, key: str, group: slice) -> Callable[[Sequence[RuntimeValue]], list[int]]:
    """Makes a function that fills the dynamic entries of the attribute from an operand group."""
    static = numbers(op, key)
    return mixed_values(static, group.start)


def mixed_values(
    static: Sequence[int], first: int = 0
) -> Callable[[Sequence[RuntimeValue]], list[int]]:
    """Makes a function that fills the dynamic entries of `static` from operand `first` on."""
    places = list(enumerate((n for n, size in enumerate(static) if size == DYNAMIC), first))

    def fill(operands: Sequence[RuntimeValue]) -> list[int]:
        filled = list(static)
        for operand, place in places:
            filled[place] = index(operands[operand])
        return filled

    return fill


def reassociation(op: Operation) -> list[list[int]]:
    found = op.attributes["reassociation"]
    assert isinstance(found, ArrayAttr)
    return [
        [dim.value for dim in group.items if isinstance(dim, IntegerAttr)]
        for group in found.items
        if isinstance(group, ArrayAttr)
    ]


def flags(op: Operation, key: str) -> list[str]:
    """The words of `#arith.fastmath<...>` and its like."""
    found = op.attributes.get(key)
    words = found.body[1:-1].replace(",", " ").split() if isinstance(found, DialectAttr) else []
    return [word for word in words if word != "none"]


def is_vectorizable(block: Block) -> bool:
    """Whether a body can run for many iterations at once."""
    return all(
        op.name in VECTORIZABLE
        and not any(isinstance(type_, ContainerType) for type_ in op.result_types)
        and all(is_vectorizable(inner) for region in op.regions for inner in region.blocks)
        for op in block.ops[:-1]
    )
