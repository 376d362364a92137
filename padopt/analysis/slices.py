"""Backward slices: the ops that a value is computed by."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from padopt.ir import Operation, Value


class Slice(NamedTuple):
    ops: list[Operation]
    """In program order. An op stands for the ops in its regions too."""
    arguments: list[Value]
    """The block arguments that the ops use, of the enclosing op or of ops in it; outer first."""
    inputs: list[Value]
    """The other values that they use: those from outside, and those at which the search stopped."""


def used_values(op: Operation) -> list[Value]:
    """The operands, and then what the regions capture."""
    return [*op.operands, *op.captured_values()] if op.regions else list(op.operands)


def backward_slice(
    op: Operation, within: Operation, stop_at: Callable[[Value], bool] | None = None
) -> Slice:
    """The ops inside `within` that `op` depends on. `op` itself is not one of them."""
    return slice_of_values(used_values(op), within, stop_at)


def slice_of_values(
    values: Iterable[Value], within: Operation, stop_at: Callable[[Value], bool] | None = None
) -> Slice:
    """The ops inside `within` that compute the values. The search ends at block arguments."""
    ops: dict[Operation, None] = {}
    arguments: list[Value] = []
    inputs: list[Value] = []
    seen: set[Value] = set()
    pending = list(values)[::-1]
    while pending:
        value = pending.pop()
        if value in seen:
            continue
        seen.add(value)
        if not within.defines(value) or (stop_at is not None and stop_at(value)):
            inputs.append(value)
        elif value.op is None:
            arguments.append(value)
        elif value.op not in ops:
            ops[value.op] = None
            pending += reversed(used_values(value.op))
    arguments.sort(key=lambda argument: (_position(argument.owner, within), argument.index))
    return Slice(sorted(ops, key=lambda op: _position(op, within)), arguments, inputs)


def _position(op: Operation, within: Operation) -> list[tuple[int, int, int]]:
    """The region, block and place in it of each op on the way down from `within`."""
    path = []
    while op is not within:
        block = op.parent
        assert block is not None and block.parent is not None and block.parent.parent is not None
        if not block.ordered:
            block.renumber()
        region, parent = block.parent, block.parent.parent
        path.append((parent.regions.index(region), region.blocks.index(block), op.order))
        op = parent
    return path[::-1]
