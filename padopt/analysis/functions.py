"""Finds the functions inside an op, and the one around it."""

from padopt.ir import Operation


def defined_functions(root: Operation) -> list[Operation]:
    """The functions that have a body, as a list, so that a pass may add more as it goes."""
    return [op for op in root.walk() if op.is_function and op.regions[0].blocks]


def function_around(op: Operation) -> Operation | None:
    """The innermost function that holds the op, if there is one."""
    return next((outer for outer in op.ancestors() if outer.is_function), None)
