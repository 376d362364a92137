"""Hovers and inlay hints."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from lsprotocol import types

from padopt.analysis.bounds import Bounds
from padopt.diagnostics import Location
from padopt.diagnostics.render import shortened
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.tensor import PadOp
from padopt.ir import INDEX, UNKNOWN, Operation, Value, constant_of
from padopt.lsp import facts
from padopt.lsp.document import Cursor, Document
from padopt.lsp.names import name_at
from padopt.syntax.parsing.function_spans import Span
from padopt.syntax.parsing.recovery import Part

_LONGEST_DEFINITION = 300


class _Hover(NamedTuple):
    span: Span
    code: str
    facts: list[str]


def hover(document: Document, offset: int, *, as_markdown: bool) -> types.Hover | None:
    cursor = document.cursor(offset)
    found = _on_value(cursor) or _on_op_name(cursor) or _on_other_name(document, offset)
    if found is None:
        return None
    blocks = {"mlir": shortened(found.code), "text": "\n".join(map(shortened, found.facts))}
    # Code blocks keep a name or a type from being taken for Markdown or HTML.
    shown = [_fenced(text, kind) if as_markdown else text for kind, text in blocks.items() if text]
    kind = types.MarkupKind.Markdown if as_markdown else types.MarkupKind.PlainText
    content = types.MarkupContent(kind, "\n\n".join(shown))
    return types.Hover(content, document.text.range(found.span))


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _on_value(cursor: Cursor) -> _Hover | None:
    found = cursor.occurrence
    if found is None or not isinstance(value := found.target, Value):
        return None
    is_group = value.op is not None and found.location is found.name.definition
    group = value.op.results if value.op and is_group else [value]
    values = [each for each in group if cursor.part.source_map.name_of(each) is found.name]
    code = "\n".join(f"{v} : {v.type}" if v.type is not UNKNOWN else repr(v) for v in values)
    known = []
    if value.type is UNKNOWN:
        known = ["Its type is not known, since padopt does not know the op that defines it."]
    elif cursor.is_valid and len(values) == 1:
        known = facts.index_facts(value) if value.type is INDEX else _op_facts(value.op)
    return _Hover(cursor.chunk.span(found.location), code or repr(value), known)


def _on_op_name(cursor: Cursor) -> _Hover | None:
    op = cursor.op
    if op is None or not op.location.offset <= cursor.offset <= op.location.end:
        return None
    span = cursor.chunk.span(op.location)
    if op.is_unknown:
        known = ["padopt does not know this op, and leaves it alone."] * cursor.is_valid
        return _Hover(span, op.name, known)
    inputs, outputs = (", ".join(map(str, each)) for each in (op.operand_types, op.result_types))
    code = f"{op.name} : ({inputs}) -> ({outputs})" if inputs or outputs else op.name
    return _Hover(span, code, _op_facts(op) if cursor.is_valid else [])


def _op_facts(op: Operation | None) -> list[str]:
    if isinstance(op, PadOp):
        return facts.pad_facts(op)
    return facts.loop_facts(op) if isinstance(op, LinalgOp) else []


def _on_other_name(document: Document, offset: int) -> _Hover | None:
    """The hover for a symbol, an alias or a block, which shows the line that defines it."""
    if (name := name_at(document, offset)) is None:
        return None
    source = document.text.source
    start = source.line_starts[document.text.line(name.definition.start)]
    line = source.text[start : start + _LONGEST_DEFINITION].partition("\n")[0]
    line += "..." * (len(line) == _LONGEST_DEFINITION)
    return _Hover(name.under_cursor, line.strip().removesuffix("{").rstrip(), [])


_LABELS: WeakKeyDictionary[Part, dict[int, list[tuple[Location, str]]]] = WeakKeyDictionary()
"""The labels of each op that has been shown, by the offset of its name in its part."""


def inlay_hints(document: Document, wanted: Span) -> list[types.InlayHint]:
    """Bounds after the name of an index, and a summary after that of a pad or a linalg op."""
    hints = []
    for chunk in document.chunks:
        for part in chunk.file.parts:
            start, end = chunk.span(Location(part.source, 0, len(part.text)))
            if end < wanted.start or wanted.end < start or part not in chunk.verification.valid:
                continue
            labels, bounds = _LABELS.setdefault(part, {}), Bounds()
            for op in chunk.ops_of(part):
                whole = part.source_map.range_of(op)
                start, end = chunk.span(whole)
                if whole is None or end < wanted.start or wanted.end < start:
                    continue
                if op.location.offset not in labels:
                    labels[op.location.offset] = list(_labels(op, part, bounds))
                for place, label in labels[op.location.offset]:
                    if label and wanted.start <= (at := chunk.span(place).end) <= wanted.end:
                        position = document.text.position(at)
                        hints.append(types.InlayHint(position, label, padding_left=True))
    return sorted(hints, key=lambda hint: (hint.position.line, hint.position.character))


def _labels(op: Operation, part: Part, bounds: Bounds) -> Iterator[tuple[Location, str]]:
    if isinstance(op, PadOp):
        yield op.location, facts.pad_summary(op)
    elif isinstance(op, LinalgOp):
        yield op.location, facts.loop_summary(op, bounds)
    arguments = [a for region in op.regions for block in region.blocks for a in block.arguments]
    for value in (*op.results, *arguments):
        name = part.source_map.name_of(value)
        is_shown = "#" not in (value.name or "") and constant_of(value) is None
        # That a size is at least 0 is not worth a hint.
        if name and is_shown and value.type is INDEX and bounds.upper(value) is not None:
            yield name.definition, facts.constant_bounds(value, bounds)
