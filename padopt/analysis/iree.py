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

from padopt.diagnostics import InputError, Source
from padopt.ir import (
    DYNAMIC,
    Attribute,
    DialectAttr,
    DictionaryAttr,
    Operation,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    Type,
    TypeAttr,
    UnknownOp,
    Value,
)
from padopt.ir.symbols import symbol_of
from padopt.memo import memo_table
from padopt.syntax.lexing.literals import unquote
from padopt.syntax.parsing.terms import ALIAS_USE, STRING, Terms
from padopt.syntax.preserving.trivia import Slot, written_of

GLOBAL, LOAD, STORE = "util.global", "util.global.load", "util.global.store"
INITIALIZER = "util.initializer"
IMPORT, EXPORT, BARRIER = "hal.tensor.import", "hal.tensor.export", "hal.tensor.barrier"
DIM = "hal.buffer_view.dim"
TIE = "flow.tensor.tie_shape"
"""Gives its first operand, whose dynamic sizes are the others. It follows an import."""

_SYMBOL = re.compile(rf"@({STRING}|[\w$.-]+)")


class Global(NamedTuple):
    op: Operation
    name: str
    is_mutable: bool
    is_private: bool


_tables: dict[Operation, dict[str, Global]] = memo_table({})


def is_boundary(op: Operation) -> bool:
    """Whether the op passes a tensor, or a size of one, between an entry point and its caller."""
    return op.name in (IMPORT, EXPORT, BARRIER, DIM, TIE)


def imported_from(op: Operation) -> Value | None:
    """The buffer view that a `hal.tensor.import` imports, or None for any other op."""
    if op.name != IMPORT or not op.operands:
        return None
    waits = re.search(r"\bwait\s*\(\s*$", spelling(op).partition("%")[0])
    return op.operands[1] if waits and len(op.operands) > 1 else op.operands[0]


def argument_behind(tensor: Value) -> Value | None:
    """The function's argument that a tensor is, or that it is imported from and tied to."""
    while op := tensor.op:
        if (source := op.operands[0] if tied_sizes(op) else imported_from(op)) is None:
            return None
        tensor = source
    function = tensor.block.parent_op
    is_entry = function and function.is_function and function.regions[0].blocks[0] is tensor.block
    return tensor if is_entry else None


def tied_sizes(op: Operation) -> dict[int, Value]:
    """The size that a `flow.tensor.tie_shape` states for each dynamic dim; none for another op."""
    type_ = op.result.type if op.name == TIE and len(op.results) == 1 else None
    shape = type_.shape if isinstance(type_, TensorType) else ()
    dims = [dim for dim, size in enumerate(shape) if size == DYNAMIC]
    return (
        dict(zip(dims, op.operands[1:], strict=True)) if len(op.operands) == len(dims) + 1 else {}
    )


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
    return {found.name: found for op in ops if op.name == GLOBAL and (found := as_global(op))}


def as_global(op: Operation) -> Global | None:
    """What a `util.global` says of itself, or None if it has no name."""
    if (name := named_symbol(op, "sym_name")) is None:
        return None
    words, fields = spelling(op).partition("@")[0].split(), generic_fields(op)
    is_private = "private" in words or fields.get("sym_visibility") is StringAttr("private")
    return Global(op, name, "mutable" in words or "is_mutable" in fields, is_private)


def global_parts(found: Global) -> tuple[str, str, str]:
    """The text of a global's attribute dictionary, type and initial value; each may be empty."""
    text = spelling(found.op)
    rest = text[name.end() :].strip() if (name := _SYMBOL.search(text)) else ""
    depth = end = 0
    for token in re.finditer(rf"{STRING}|[{{}}]", rest) if rest.startswith("{") else ():
        depth, end = depth + (token[0] == "{") - (token[0] == "}"), token.end()
        if not depth:
            break
    type_, _, value = rest[end:].partition("=")
    return rest[:end], type_.strip().removeprefix(":").strip(), value.strip()


def initial_value(found: Global) -> Attribute | None:
    """A global's initial value, unless it has none or that is another dialect's attribute."""
    value = generic_fields(found.op).get("initial_value")
    if (text := global_parts(found)[2]) and not text.startswith("#"):
        value = _parse_attribute(text)
    return None if isinstance(value, DialectAttr) else value


def parse_type(text: str) -> Type | None:
    """The type that a part of an op's `spelling` stands for, or None if it is no type."""
    found = _parse_attribute(text)
    return found.value if isinstance(found, TypeAttr) else None


def _parse_attribute(text: str) -> Attribute | None:
    try:
        return Terms(Source("<unknown op>", text)).attribute(text, 0)
    except InputError:
        return None


def named_symbols(op: Operation) -> list[str]:
    """The symbols in the text of an unknown op in custom syntax."""
    return [unquote(name) if name[0] == '"' else name for name in _SYMBOL.findall(spelling(op))]


def symbol_name(op: Operation) -> str | None:
    """The symbol that an op defines; for an unknown op, the one that it may define."""
    return symbol_of(op) or named_symbol(op, "sym_name")


def named_symbol(op: Operation, key: str) -> str | None:
    """The first symbol in the text of an unknown op; in the generic form, its property `key`."""
    if names := named_symbols(op):
        return names[0]
    field = generic_fields(op).get(key)
    if isinstance(field, SymbolRefAttr) and len(field.path) == 1:
        return field.path[0]
    return field.value if isinstance(field, StringAttr) else None


def spelling(op: Operation) -> str:
    """The text of an unknown op in custom syntax, or "" for any other op.

    Operand N is written `%N`. Comments, regions and other names of values are left out, and
    aliases are spelled out.
    """
    if (written := written_of(op)) is None or not written.is_foreign:
        return ""
    text = "".join(
        (f"%{part.position}" if part.kind == "operand" else "")
        if isinstance(part, Slot)
        else str(part)
        for part in written.text
    )
    file = top.file if (top := written_of([op, *op.ancestors()][-1])) else None
    if file is None or not file.keeps_spelling:
        return text

    def plain(token: re.Match[str]) -> str:
        if token[0].startswith(('"', "//")):
            return token[0] if token[0][0] == '"' else ""
        aliases = (each for anchor in file.anchors for each in anchor.aliases.items())
        return next((str(term) for term, name in aliases if name == token[0]), token[0])

    return re.sub(rf"{STRING}|//.*|{ALIAS_USE}", plain, text)


def generic_fields(op: Operation) -> dict[str, Attribute]:
    """The properties and attributes of an unknown op in the generic form."""
    properties = op.properties if isinstance(op, UnknownOp) else None
    entries = properties.entries if isinstance(properties, DictionaryAttr) else ()
    return {**dict(entries), **op.attributes}
