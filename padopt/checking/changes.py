"""Tells whether code has changed. Nothing here needs NumPy.

Known ops are compared as they are in memory, so that a printer which drops something from both
sides cannot hide it.
"""

from collections.abc import Callable, Hashable
from functools import cache

from padopt.checking.outcomes import is_private
from padopt.dialects.builtin import ModuleOp
from padopt.interpreter.functions import Path, functions_of, with_callees
from padopt.ir import Block, Operation, Region, SymbolTables, Value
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
    """A key that is equal for structurally equal ops. `outer` gives a key for a captured value."""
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


def changed_functions(before: Operation, after: Operation) -> set[Path]:
    """The functions of either module whose code, or whose callees' code, differs in the other."""
    symbols, structure_of = SymbolTables(), cache(structure)
    old, new = (
        {
            path: [structure_of(op) for op in with_callees(function, symbols)]
            for path, function in functions_of(root).items()
        }
        for root in (before, after)
    )
    return {path for path in old.keys() | new.keys() if old.get(path) != new.get(path)}


def public_globals(root: Operation) -> list[Operation]:
    return [op for op in root.walk() if op.name == "memref.global" and not is_private(op)]


def outside_functions(root: Operation) -> tuple[Hashable, Operation | None]:
    """Returns the `structure` of the code outside all functions and scripts, and its first op."""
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
