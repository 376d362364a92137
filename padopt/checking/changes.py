"""Tells whether code has changed. Nothing here needs NumPy.

Known ops are compared as they are in memory, so that a printer which drops something from both
sides cannot hide it.
"""

from collections.abc import Callable, Hashable

from padopt.dialects.builtin import ModuleOp
from padopt.ir import Block, Operation, Region, Value
from padopt.syntax import PrintOptions, print_op

_NOT_RUN = ("func.func", "memref.global")
_SCRIPT_DIALECTS = ("transform", "pdl")


def text_of(op: Operation) -> str:
    """The text of an op on its own, with canonical names."""
    # A copy in a module of its own is printed without naming the values of the whole module.
    outer = [*op.operands, *op.captured_values()]
    block = Block(value.type for value in outer)
    block.insert(copy := op.clone(dict(zip(outer, block.arguments, strict=True))))
    ModuleOp(regions=[Region(block)])
    return print_op(copy, PrintOptions(local_scope=True))


def structure(root: Operation, outer: Callable[[Value], Hashable] = id) -> Hashable:
    """A key that is equal for the same ops, wired alike. `outer` names the values from outside."""
    ops = list(root.walk())
    blocks = [block for op in ops for region in op.regions for block in region.blocks]
    arguments = [argument for block in blocks for argument in block.arguments]
    defined: list[Value | Block] = [*blocks, *arguments, *(r for op in ops for r in op.results)]
    numbers = {item: n for n, item in enumerate(defined)}
    parts = tuple(
        (
            op.name,
            frozenset(op.attributes.items()),
            tuple(numbers[x] if x in numbers else (outer(x),) for x in op.operands),
            tuple(op.result_types),
            tuple(numbers.get(block) for block in op.successors),
            tuple(tuple(numbers.get(b) for b in region.blocks) for region in op.regions),
            numbers.get(op.parent) if op.parent else None,
        )
        for op in ops
    )
    signatures = tuple(tuple(argument.type for argument in block.arguments) for block in blocks)
    # What an unknown op says is in its text alone.
    text = any(op.is_unknown for op in ops) and " ".join(text_of(root).split())
    return parts, signatures, text


def is_same_module(first: Operation, second: Operation) -> bool:
    return structure(first) == structure(second)


def outside_functions(root: Operation) -> tuple[Hashable, Operation | None]:
    """The structure of the code that is in no function and no script, and its first op."""
    if root.name in _NOT_RUN:
        return None, None
    rest = root.clone()
    for op in reversed(list(rest.walk())[1:]):
        is_module = op.name == "builtin.module"
        is_script = op.name.partition(".")[0] in _SCRIPT_DIALECTS
        if op.name in _NOT_RUN or is_script or (is_module and not op.regions[0].block.first):
            op.erase()
    ops = [op for op in rest.walk() if op.name != "builtin.module"]
    if not ops:
        return None, None
    if rest.name == "builtin.module":
        rest.attributes.clear()
    return structure(rest), ops[0]
