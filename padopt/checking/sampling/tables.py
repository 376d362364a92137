"""Finds the tables that a function indexes with its integer arguments, such as embeddings."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from padopt.interpreter.ops.constants import decoded
from padopt.interpreter.values import as_array
from padopt.ir import (
    DenseElementsAttr,
    Operation,
    ShapedType,
    SymbolRefAttr,
    SymbolTables,
    Value,
)

_LOADS = ("tensor.extract", "memref.load", "affine.load")
_OTHER_ACCESSES = (
    *("tensor.extract_slice", "tensor.insert", "tensor.insert_slice"),
    *("memref.store", "affine.store", "memref.subview"),
)
_MOST_ENTRIES = 16


class ChangedEntry(NamedTuple):
    """An element of a constant that has another value in an otherwise similar new constant."""

    op: Operation
    """The op of the original that holds the constant."""
    position: tuple[int, ...]


def indexed_extents(argument: Value, symbols: SymbolTables) -> set[int]:
    """The sizes of the dims whose index may follow from an argument's data. They may be DYNAMIC."""
    extents: set[int] = set()
    pending, seen = [argument], {argument}
    for value in pending:
        for user in value.users:
            if not isinstance(value.type, ShapedType):
                extents.update(_extents(user, value))
            following = [x for x in _followers(user, value, symbols) if x not in seen]
            pending += following
            seen.update(following)
    return extents


def _extents(user: Operation, index: Value) -> Sequence[int]:
    shapes = [type_.shape for type_ in user.operand_types if isinstance(type_, ShapedType)]
    if user.name in _LOADS and shapes:
        return [n for n, x in zip(shapes[0], user.operands[1:], strict=False) if x is index]
    is_index = user.name in _OTHER_ACCESSES and index is not user.operands[0]
    return shapes[-1] if is_index and shapes else ()


def _followers(user: Any, value: Value, symbols: SymbolTables) -> Sequence[Value]:
    """The values into which `user` may pass the data of `value`."""
    if user.name.endswith(".dim"):
        return ()
    if isinstance(name := user.attributes.get("callee"), SymbolRefAttr):
        callee = symbols.lookup(user, name.path)
        blocks = callee.regions[0].blocks[:1] if callee else []
        return [*(block.arguments[user.operands.index(value)] for block in blocks), *user.results]
    if hasattr(user, "maps"):
        pairs = zip(user.operands, user.regions[0].block.arguments, strict=False)
        return [argument for operand, argument in pairs if operand is value]
    if user.name.endswith(".yield"):
        return list(user.parent_op.results)
    return list(user.results)


def changed_entries(old: Sequence[Operation], new: Sequence[Operation]) -> Iterator[ChangedEntry]:
    """Yields the entries in which a constant differs from one of its type that has replaced it.

    Constants that differ in many entries are left out, since almost any run shows that.
    """
    before, after = _dense_constants(old), _dense_constants(new)
    gained = [found for found in after if found not in before]
    for constant, op in before.items():
        for other in gained if constant not in after else ():
            if other.type is constant.type:
                a, b = (as_array(decoded(x)).data.view(np.int64) for x in (constant, other))
                if np.count_nonzero(differs := a != b) <= max(a.size // 8, 1):
                    for position in np.argwhere(differs)[:_MOST_ENTRIES].tolist():
                        yield ChangedEntry(op, tuple(position))


def is_looked_up(constant: Operation) -> bool:
    """Whether single elements are read from a constant, at indices that are computed."""
    return constant.name == "memref.global" or any(
        user.name in _LOADS and not all(x.owner.name.endswith(".constant") for x in user.operands)
        for result in constant.results
        for user in result.users
    )


def _dense_constants(functions: Sequence[Operation]) -> dict[DenseElementsAttr, Operation]:
    return {
        found: op
        for function in functions
        for op in function.walk()
        for key, found in op.attributes.items()
        if key in ("value", "initial_value") and isinstance(found, DenseElementsAttr)
    }
