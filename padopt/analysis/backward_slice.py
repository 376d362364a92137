"""Backward slices: everything that an op or a value is computed from."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from padopt.analysis.used_values import used_values
from padopt.ir import Operation, Value

Node = TypeVar("Node", bound=Hashable)


def backward_slice(
    root: Operation, follows: Callable[[Value], bool] = lambda value: True
) -> list[Operation]:
    """The ops that `root` depends on through the values that `follows` accepts, and then `root`.

    Each op comes after those whose results it uses. The slice ends at block arguments.
    """
    return post_order([root], lambda op: [v.op for v in used_values(op) if v.op and follows(v)])


def post_order(roots: Iterable[Node], inputs_of: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """The roots and all that `inputs_of` leads to, once each, with inputs before their users."""
    seen: set[Node] = set()
    ordered: list[Node] = []
    # An explicit stack, since a chain of ops can be longer than Python's recursion limit.
    pending = [(root, False) for root in roots][::-1]
    while pending:
        node, has_inputs_listed = pending.pop()
        if has_inputs_listed:
            ordered.append(node)
        elif node not in seen:
            seen.add(node)
            pending += [(node, True), *[(each, False) for each in inputs_of(node)][::-1]]
    return ordered
