"""Where a name is defined and used, and what a rename must change.

Values and blocks stay inside one part, whose source map has them. Symbols and aliases reach across
parts, and are found in the text, so that they work in a function with errors too.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

from padopt.diagnostics import Location, Source
from padopt.ir import Operation
from padopt.lsp.document import Chunk, Cursor, Document, Refusal
from padopt.syntax.parsing.function_spans import Span
from padopt.syntax.parsing.recovery import Part
from padopt.syntax.parsing.source_mapper import SYMBOL, SYMBOL_OR_ALIAS
from padopt.syntax.parsing.symbol_mapper import SYM_NAME, symbol_name

_SUFFIX = re.compile(r"[0-9]+|[a-zA-Z_$.-][\w$.-]*", re.ASCII)
_BARE_SYMBOL = re.compile(r"[a-zA-Z_][\w$.]*", re.ASCII)
_SPELLINGS = {
    "value": _SUFFIX,
    "block": _SUFFIX,
    "alias": re.compile(r"[a-zA-Z_][\w$]*", re.ASCII),
    "symbol": re.compile(r'[^"\\\x00-\x1f]+'),
}


class Name(NamedTuple):
    """A definition and its uses in the document. Each span includes the sigil."""

    kind: str
    definition: Span
    uses: list[Span]
    under_cursor: Span


class Symbol(NamedTuple):
    name: str
    definition: Location
    op: Operation | None
    """None if the function that defines it could not be read."""
    holder: Operation | None


class _Mention(NamedTuple):
    """A symbol or an alias in the text."""

    location: Location
    outer: "_Mention | None"
    """The `@a` before the `@b` of `@a::@b`."""


_MENTIONS: WeakKeyDictionary[Part, list[_Mention]] = WeakKeyDictionary()


def _mentions(part: Part) -> list[_Mention]:
    if part not in _MENTIONS:
        found: list[_Mention] = []
        for match in SYMBOL_OR_ALIAS.finditer(part.source.text):
            if match.lastgroup is not None:
                outer = found[-1] if found and match["nested"] else None
                found.append(_Mention(Location(part.source, *match.span(match.lastgroup)), outer))
        _MENTIONS[part] = found
    return _MENTIONS[part]


class Symbols:
    """The symbols of a chunk. Each is visible inside the op that holds its definition."""

    def __init__(self, chunk: Chunk) -> None:
        self._file = chunk.file
        self._places = {
            function.part: function.ops[0] if function.ops else function.placeholder
            for function in chunk.file.functions
        }

    @cached_property
    def all(self) -> list[Symbol]:
        """All symbols: the functions, those outside them, and those in a module inside a
        function."""
        found = list(self._defined_in(self._file.frame))
        for function in self._file.functions:
            part, place = function.part, self._places[function.part]
            head = SYM_NAME if part.text.startswith('"') else re.compile(f"({SYMBOL})")
            if named := head.search(part.source.text):
                definition = Location(part.source, *named.span(1))
                op = function.ops[0] if function.ops else None
                found.append(Symbol(symbol_name(named[1]), definition, op, self._holder(place)))
            if _may_hold_a_module(part):
                found += (each for each in self._defined_in(part) if each.op not in function.ops)
        return found

    @cached_property
    def _table(self) -> dict[tuple[Operation | None, str], Symbol]:
        return {(symbol.holder, symbol.name): symbol for symbol in reversed(self.all)}

    def find(self, part: Part, mention: _Mention) -> Symbol | None:
        name = symbol_name(mention.location.text)
        if mention.outer is not None:
            outer = self.find(part, mention.outer)
            return self._table.get((outer.op, name)) if outer and outer.op else None
        tables = self.tables_around(part, mention.location.offset)
        return next(filter(None, (self._table.get((table, name)) for table in tables)), None)

    def tables_around(self, part: Part, offset: int) -> list[Operation | None]:
        """The ops whose symbols are visible at a place, innermost first."""
        module = self._file.frame.module
        if part is not self._file.frame:
            inner = part.source_map.op_at(offset) if _may_hold_a_module(part) else None
            place = inner or self._places[part]
            return [*(place.ancestors() if place else ()), module]
        if (user := part.source_map.op_at(offset)) is not None:
            return [*user.ancestors(), user]
        return [module, *(module.regions[0].block.ops[:1] if module else ())]

    def _holder(self, place: Operation | None) -> Operation | None:
        """The op around a function; the file's module if the frame's errors hide that op."""
        module = self._file.frame.module
        return place.parent_op if place and module and module.contains(place) else module

    @staticmethod
    def _defined_in(part: Part) -> Iterator[Symbol]:
        for location, name, op in part.source_map.occurrences:
            if name.kind == "symbol" and isinstance(op, Operation):
                yield Symbol(symbol_name(location.text), location, op, op.parent_op)


def _may_hold_a_module(part: Part) -> bool:
    """Whether the part may hold a module.

    It checks the text, since building a source map is slow.
    """
    return "module" in part.text


def name_at(document: Document, offset: int) -> Name | None:
    """The name under the cursor, if it has a definition."""
    chunk, part, at = cursor = document.cursor(offset)
    if (found := cursor.occurrence) and found.name.kind in ("value", "block"):
        name = found.name
        spans = [chunk.span(each) for each in (name.definition, *name.uses)]
        here = chunk.span(found.location)
        own = next((span for span in spans if span.start == here.start), here)
        return Name(name.kind, spans[0], spans[1:], own)
    mention = _mention_at(cursor)
    if mention is not None and mention.location.text[0] != "@":
        return _alias(chunk, mention.location)
    symbols = Symbols(chunk)
    if (symbol := _symbol_at(cursor, symbols)) is None:
        return None
    definition = chunk.span(symbol.definition)
    uses = [
        span
        for each, mention in _symbol_mentions(chunk, symbol.name)
        if symbols.find(each, mention) is symbol
        and (span := chunk.span(mention.location)) != definition
    ]
    here = chunk.span(mention.location) if mention else definition
    return Name("symbol", definition, sorted(uses), here)


def _mention_at(cursor: Cursor) -> _Mention | None:
    near = (m for m in reversed(_mentions(cursor.part)) if m.location.offset <= cursor.offset)
    found = next(near, None)
    return found if found and cursor.offset <= found.location.end else None


def _symbol_at(cursor: Cursor, symbols: Symbols) -> Symbol | None:
    for symbol in symbols.all:
        place = symbol.definition
        if place.source is cursor.part.source and place.offset <= cursor.offset <= place.end:
            return symbol
    mention = _mention_at(cursor)
    return mention and symbols.find(cursor.part, mention)


def _symbol_mentions(chunk: Chunk, name: str) -> Iterator[tuple[Part, _Mention]]:
    for part in chunk.file.parts:
        for mention in _mentions(part) if name in part.text or "\\" in part.text else ():
            if (text := mention.location.text)[0] == "@" and symbol_name(text) == name:
                yield part, mention


def _alias_mentions(chunk: Chunk, alias: str) -> list[Span]:
    parts = [part for part in chunk.file.parts if alias in part.text]
    places = (mention.location for part in parts for mention in _mentions(part))
    return sorted(chunk.span(place) for place in places if place.text == alias)


def alias_definitions(chunk: Chunk) -> dict[str, Location]:
    found = chunk.file.frame.source_map.occurrences
    return {each.location.text: each.location for each in found if each.name.kind == "alias"}


def _alias(chunk: Chunk, place: Location) -> Name | None:
    if (defined := alias_definitions(chunk).get(place.text)) is None:
        return None
    definition = chunk.span(defined)
    uses = [span for span in _alias_mentions(chunk, place.text) if span != definition]
    return Name("alias", definition, uses, chunk.span(place))


def rename(document: Document, offset: int, wish: str) -> list[tuple[Span, str]]:
    """The new text for the definition and each use. `wish` may have the sigil. Raises Refusal."""
    if (name := name_at(document, offset)) is None:
        raise Refusal("there is no value, block, symbol or alias here that is defined in this file")
    text, spans = document.text.source.text, [name.definition, *name.uses]
    old = text[name.definition.start : name.definition.end]
    sigil = "@" if name.kind == "symbol" else old[0]
    new = wish.removeprefix(sigil)
    if name.kind == "symbol" and re.fullmatch('".*"', new):
        new = new[1:-1]
    if not _SPELLINGS[name.kind].fullmatch(new):
        raise Refusal(f"'{wish}' cannot be the name of a{'n' * (name.kind == 'alias')} {name.kind}")
    cursor = document.cursor(offset)
    if new == (symbol_name(old) if name.kind == "symbol" else old[1:]):
        return []
    if name.kind == "symbol":
        _check_symbol_is_free(cursor, new)
        use = f"@{new}" if _BARE_SYMBOL.fullmatch(new) else f'@"{new}"'
        return [(span, f'"{new}"' if text[span.start] == '"' else use) for span in spans]
    if name.kind != "alias":
        _check_bindings_stay(cursor, sigil + new)
    elif _alias_mentions(cursor.chunk, sigil + new):
        raise Refusal(f"{sigil}{new} is taken")
    return [(span, sigil + new) for span in spans]


def _check_symbol_is_free(cursor: Cursor, new: str) -> None:
    """Refuse a name that anything inside the symbol's table defines or refers to."""
    symbols = Symbols(cursor.chunk)
    symbol = _symbol_at(cursor, symbols)
    assert symbol is not None
    holders = [each.holder for each in symbols.all if each.name == new]
    for part, mention in _symbol_mentions(cursor.chunk, new):
        if mention.outer is None:
            holders += symbols.tables_around(part, mention.location.offset)[:1]
    table = symbol.holder
    if any(table is None or holder is None or table.contains(holder) for holder in holders):
        raise Refusal(f"@{new} is taken")


def _check_bindings_stay(cursor: Cursor, new: str) -> None:
    """Read the part with the new name, and refuse it unless each use keeps its definition."""
    part, found = cursor.part, cursor.occurrence
    assert found is not None
    if not part.is_only_missing_names:
        raise Refusal("this function has a syntax error, so some uses of the name may be hidden")
    pieces, done = [], 0
    for place in sorted([found.name.definition, *found.name.uses], key=lambda each: each.offset):
        pieces += [part.text[done : place.offset], new]
        done = place.end
    renamed = Part(Source(part.source.name, "".join(pieces) + part.text[done:]), part.surroundings)
    if len(renamed.errors) != len(part.errors) or _bindings(renamed) != _bindings(part):
        raise Refusal(f"{new} is taken in this scope")


def _bindings(part: Part) -> list[int]:
    """For each occurrence of a name, the position of that name's first occurrence."""
    firsts: dict[object, int] = {}
    return [firsts.setdefault(each.name, n) for n, each in enumerate(part.source_map.occurrences)]
