"""The symbols of a document as a tree, and the ranges that an editor may fold."""

import re
from collections.abc import Iterator

from lsprotocol import types

from padopt.ir import Operation
from padopt.ir.attributes import quote_unless_bare
from padopt.lsp.document import Chunk, Document
from padopt.lsp.names import Symbols, alias_definitions
from padopt.syntax.parsing.function_spans import Span

_COMMENT_LINES = re.compile(r"^(?:[ \t]*//(?! -----).*\n){2,}", re.MULTILINE)


def symbols(document: Document) -> list[types.DocumentSymbol]:
    """Functions, modules, globals and aliases. The aliases of locations are left out."""
    return _in_order([each for chunk in document.chunks for each in _symbols(document, chunk)])


def flattened(
    uri: str, tree: list[types.DocumentSymbol], holder: str | None = None
) -> Iterator[types.SymbolInformation]:
    """The symbols for a client that takes no tree."""
    for symbol in tree:
        place = types.Location(uri, symbol.range)
        yield types.SymbolInformation(place, symbol.name, symbol.kind, container_name=holder)
        yield from flattened(uri, list(symbol.children or ()), symbol.name)


def _symbols(document: Document, chunk: Chunk) -> Iterator[types.DocumentSymbol]:
    text, file = document.text, chunk.file
    for name, place in alias_definitions(chunk).items():
        if not re.compile(r"\s*=\s*loc\b").match(place.source.text, place.end):
            kind = types.SymbolKind.TypeParameter if name[0] == "!" else types.SymbolKind.Constant
            here = text.range(chunk.span(place))
            yield types.DocumentSymbol(name, kind, here, here)
    functions = {function.part.source: function.span for function in file.functions}
    children: dict[Operation | None, list[types.DocumentSymbol]] = {}
    found = Symbols(chunk).all
    holders = {symbol.op for symbol in found}
    # Inner symbols come later, and are made first.
    for name, place, op, holder in sorted(found, key=lambda s: chunk.span(s.definition))[::-1]:
        if span := functions.get(place.source):
            kind, whole = types.SymbolKind.Function, Span(*(chunk.start + edge for edge in span))
        else:
            assert op is not None
            kind, whole = _kind_of(op), chunk.span(file.frame.source_map.range_of(op))
        symbol = types.DocumentSymbol(
            f"@{quote_unless_bare(name)}",
            kind,
            text.range(whole),
            text.range(chunk.span(place)),
            detail=op.name if op else None,
            children=_in_order(children.get(op, [])) if op else [],
        )
        around = [holder, *holder.ancestors()] if holder else []
        children.setdefault(next((a for a in around if a in holders), None), []).append(symbol)
    yield from children.get(None, [])


def _kind_of(op: Operation) -> types.SymbolKind:
    if op.name.endswith(("func", "named_sequence")):
        return types.SymbolKind.Function
    return types.SymbolKind.Module if op.regions else types.SymbolKind.Variable


def _in_order(found: list[types.DocumentSymbol]) -> list[types.DocumentSymbol]:
    return sorted(found, key=lambda each: (each.range.start.line, each.range.start.character))


def folding_ranges(document: Document) -> list[types.FoldingRange]:
    """Each region, less the line of its closing brace, and each run of comment lines."""
    text, folds = document.text, []
    for chunk in document.chunks:
        for part in chunk.file.parts:
            for _, place in part.parser.regions if part.parser else ():
                first, last = map(text.line, chunk.span(place))
                if first < last - 1:
                    folds.append(types.FoldingRange(first, last - 1))
    for found in _COMMENT_LINES.finditer(text.source.text):
        first, last = text.line(found.start()), text.line(found.end() - 1)
        folds.append(types.FoldingRange(first, last, kind=types.FoldingRangeKind.Comment))
    return sorted(folds, key=lambda fold: fold.start_line)
