"""Completes the names of values, blocks, symbols, aliases and ops."""

import re
from collections.abc import Iterator
from functools import cache

from lsprotocol import types

from padopt.diagnostics.render import shortened
from padopt.ir import UNKNOWN, Block, Region, Value
from padopt.ir.registry import dialect_names, op_names
from padopt.lsp.document import Cursor, Document
from padopt.lsp.names import Symbols, alias_definitions
from padopt.syntax.parsing.function_spans import Span
from padopt.syntax.parsing.terms import STRING

TRIGGERS = ["%", "^", "@", "#", "!", "."]

_LOOK_BACK = 1000
_TYPED = re.compile(r"(?:%[\w$.-]*(?:#\d*)?|[\^@#!][\w$.-]*|(?<![\w$.])[\w$.]*)\Z")
_CODE = re.compile(rf'(?>[^"/]++|/(?!/)|{STRING})*+')
_BEFORE_OP_NAME = re.compile(r'(?:.*[{}])?\s*(?:%[\w$.:,%\s-]*=\s*)?"?')
_Kind = types.CompletionItemKind


def complete(document: Document, offset: int) -> list[types.CompletionItem]:
    """All names of the kind that is being typed. The editor narrows them down."""
    text = document.text
    line_start = text.source.line_starts[text.line(offset)]
    line = text.source.text[max(line_start, offset - _LOOK_BACK) : offset]
    typed = _TYPED.search(line)
    assert typed is not None
    before, sigil = line[: typed.start()], typed[0][:1]
    is_at_op_name = _BEFORE_OP_NAME.fullmatch(before) and not re.match(r"[%^@#!\d]", sigil)
    if not _CODE.fullmatch(before.removesuffix('"') if is_at_op_name else before):
        return []
    cursor = document.cursor(offset)
    found: dict[str, str | None]
    if is_at_op_name:
        kind, found = _Kind.Function, dict.fromkeys(_op_names())
    elif sigil in ("%", ""):
        values = _values_in_scope(cursor, cursor.offset - len(line))
        kind = _Kind.Variable
        found = {repr(v): None if v.type is UNKNOWN else shortened(str(v.type)) for v in values}
    elif sigil == "^":
        blocks = [block for region in _regions_around(cursor)[-1:] for block in region.blocks[1:]]
        kind, found = _Kind.Reference, {f"^{block.name}": None for block in blocks}
    elif sigil == "@":
        kind, found = _Kind.Function, _symbols_in_scope(cursor)
    else:
        aliases = alias_definitions(cursor.chunk)
        kind, found = _Kind.Constant, {name: None for name in aliases if name[0] == sigil}
    replaced = text.range(Span(offset - len(typed[0]), offset))
    return [
        types.CompletionItem(
            name, kind=kind, detail=detail, text_edit=types.TextEdit(replaced, name)
        )
        for name, detail in found.items()
    ]


@cache
def _op_names() -> list[str]:
    return [name for dialect in dialect_names() for name in op_names(dialect)]


def _regions_around(cursor: Cursor) -> list[Region]:
    """The regions that hold the cursor, outermost first."""
    regions = cursor.part.parser.regions if cursor.part.parser else []
    return [region for region, place in regions if place.offset < cursor.offset < place.end]


def _values_in_scope(cursor: Cursor, line_start: int) -> Iterator[Value]:
    """The named values that are defined above the cursor, in the regions that it can see."""
    regions, source_map = _regions_around(cursor), cursor.part.source_map
    holders = {region.parent for region in regions}
    blocks: list[Block] = []
    if cursor.part is cursor.chunk.file.frame and cursor.part.module:
        blocks = list(cursor.part.module.regions[0].blocks)
    for region in regions:
        is_isolated = region.parent is not None and region.parent.is_isolated
        blocks = [*([] if is_isolated else blocks), *region.blocks]
    for block in blocks:
        results = [result for op in block.ops if op not in holders for result in op.results]
        for values, limit in ((block.arguments, cursor.offset), (results, line_start)):
            for value in values:
                if (name := source_map.name_of(value)) and name.definition.end < limit:
                    yield value


def _symbols_in_scope(cursor: Cursor) -> dict[str, str | None]:
    symbols = Symbols(cursor.chunk)
    tables = symbols.tables_around(cursor.part, cursor.offset)
    return {
        "@" + symbol.definition.text.removeprefix("@"): symbol.op.name if symbol.op else None
        for symbol in symbols.all
        if symbol.holder in tables
    }
