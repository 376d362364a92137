"""Reads IREE's globals, and the ops at the boundary of its entry points.

    util.global private @w = dense_resource<w> : tensor<4x4xf32>
    util.func public @main(%view: !hal.buffer_view, %ready: !hal.fence) -> !hal.buffer_view {
      %x = hal.tensor.import wait(%ready) => %view : !hal.buffer_view -> tensor<4x4xf32>
      %w = util.global.load @w : tensor<4x4xf32>

These ops stay unknown ops, so they are printed as they were written. What is known of them is read
from their text, or from their properties in the generic form.
"""

import re
from typing import NamedTuple

from padopt.ir import (
    Attribute,
    DictionaryAttr,
    Operation,
    StringAttr,
    SymbolRefAttr,
    UnknownOp,
    Value,
)
from padopt.memo import memo_table
from padopt.syntax.lexing.literals import unquote
from padopt.syntax.parsing.terms import STRING
from padopt.syntax.preserving.trivia import Slot, written_of

GLOBAL, LOAD, INITIALIZER = "util.global", "util.global.load", "util.initializer"
IMPORT, EXPORT, BARRIER = "hal.tensor.import", "hal.tensor.export", "hal.tensor.barrier"
DIM = "hal.buffer_view.dim"

_SYMBOL = re.compile(rf"@({STRING}|[\w$.-]+)")


class Global(NamedTuple):
    op: Operation
    name: str
    is_mutable: bool
    is_private: bool


_tables: dict[Operation, dict[str, Global]] = memo_table({})


def is_boundary(op: Operation) -> bool:
    """Whether the op passes a tensor, or a size of one, between an entry point and its caller."""
    return op.name in (IMPORT, EXPORT, BARRIER, DIM)


def imported_from(op: Operation) -> Value | None:
    """The buffer view that a `hal.tensor.import` imports, or None for any other op."""
    if op.name != IMPORT or not op.operands:
        return None
    waits = re.search(r"\bwait\s*\(\s*$", spelling(op).partition("%")[0])
    return op.operands[1] if waits and len(op.operands) > 1 else op.operands[0]


def is_constant_load(op: Operation) -> bool:
    """Whether the op loads an immutable `util.global`, and so gives the same value each time.

    An initializer may store to such a global, so a load in an initializer does not count.
    """
    if op.name != LOAD or (loaded := loaded_global(op)) is None or loaded.is_mutable:
        return False
    return not any(outer.name == INITIALIZER for outer in op.ancestors())


def loaded_global(op: Operation) -> Global | None:
    """The global that a `util.global.load` reads, if the nearest module defines it."""
    if op.name != LOAD or op.operands or len(op.results) != 1:
        return None
    module = next((outer for outer in op.ancestors() if outer.is_symbol_table), None)
    if module is None or (name := named_symbol(op, "global")) is None:
        return None
    found = _tables.get(module, {}).get(name)
    if found is None or found.op.parent_op is not module:
        table = _tables[module] = globals_of(module)
        found = table.get(name)
    return found


def globals_of(module: Operation) -> dict[str, Global]:
    """The globals directly inside a module, by name."""
    ops = (op for region in module.regions for block in region.blocks for op in block.ops)
    return {found.name: found for op in ops if op.name == GLOBAL and (found := _global(op))}


def _global(op: Operation) -> Global | None:
    if (name := named_symbol(op, "sym_name")) is None:
        return None
    words, fields = spelling(op).partition("@")[0].split(), generic_fields(op)
    is_private = "private" in words or fields.get("sym_visibility") is StringAttr("private")
    return Global(op, name, "mutable" in words or "is_mutable" in fields, is_private)


def named_symbol(op: Operation, key: str) -> str | None:
    """The first symbol in the text of an unknown op; in the generic form, its property `key`."""
    if found := _SYMBOL.search(spelling(op)):
        return unquote(found[1]) if found[1][0] == '"' else found[1]
    field = generic_fields(op).get(key)
    if isinstance(field, SymbolRefAttr) and len(field.path) == 1:
        return field.path[0]
    return field.value if isinstance(field, StringAttr) else None


def spelling(op: Operation) -> str:
    """The text of an unknown op in custom syntax, or "" for any other op.

    Operand N is written `%N`. Comments, regions and other names of values are left out.
    """
    if (written := written_of(op)) is None or not written.is_foreign:
        return ""
    text = "".join(
        (f"%{part.position}" if part.kind == "operand" else "")
        if isinstance(part, Slot)
        else str(part)
        for part in written.text
    )
    return re.sub(rf"({STRING})|//.*", r"\1", text) if "//" in text else text


def generic_fields(op: Operation) -> dict[str, Attribute]:
    """The properties and attributes of an unknown op in the generic form."""
    properties = op.properties if isinstance(op, UnknownOp) else None
    entries = properties.entries if isinstance(properties, DictionaryAttr) else ()
    return {**dict(entries), **op.attributes}
