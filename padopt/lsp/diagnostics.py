"""The errors and warnings of a document, and a hint for each pad that cannot be hoisted."""

import re
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from lsprotocol import types

from padopt.diagnostics import Diagnostic, Location
from padopt.diagnostics.render import shortened
from padopt.dialects.tensor import PadOp
from padopt.lsp.document import Chunk, Document
from padopt.lsp.facts import hoisting_of
from padopt.rewrite.declined import Declined
from padopt.syntax.parsing.function_spans import Span
from padopt.syntax.parsing.recovery import Part
from padopt.transforms.hoisting.pads.planning import NothingToHoist
from padopt.transforms.hoisting.pads.remarks import describe_refusal

PADS_AT_ONCE = 16
"""How many pads are analysed in one batch. The server answers waiting requests between batches."""

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "remark": types.DiagnosticSeverity.Hint,
}
_WORD = re.compile(r"[#!%@^]?[\w$.]{1,200}|.?")


class _PadHints:
    """The hints of one part so far. It holds no op, which would keep the part alive."""

    def __init__(self) -> None:
        self.found: list[Diagnostic] = []
        self.pads_seen = 0
        self.is_complete = False


_HINTS: WeakKeyDictionary[Part, _PadHints] = WeakKeyDictionary()


def find_more_hints(document: Document) -> bool:
    """Analyse the next batch of pads, and return whether all pads are done."""
    left = PADS_AT_ONCE
    for chunk in document.chunks:
        for part in chunk.file.parts:
            if part not in chunk.verification.valid:
                continue
            hints = _HINTS.get(part) or _HINTS.setdefault(part, _PadHints())
            if hints.is_complete:
                continue
            pads = [op for op in chunk.ops_of(part) if isinstance(op, PadOp)][hints.pads_seen :]
            batch, hints.is_complete = pads[:left], len(pads) <= left
            hints.pads_seen += len(batch)
            left -= len(batch)
            hints.found += _hints_for(batch)
            if not hints.is_complete:
                return False
    return True


def diagnostics(document: Document) -> list[types.Diagnostic]:
    """The errors and warnings, and the hints that have been found so far."""
    found = []
    for chunk in document.chunks:
        valid = [part for part in chunk.file.parts if part in chunk.verification.valid]
        hints = [hint for part in valid if part in _HINTS for hint in _HINTS[part].found]
        found += [_converted(each, chunk, document) for each in (*chunk.diagnostics, *hints)]
    return sorted(found, key=lambda each: (each.range.start.line, each.range.start.character))


def _hints_for(pads: list[PadOp]) -> Iterator[Diagnostic]:
    for pad, decision in zip(pads, hoisting_of(pads), strict=True):
        if isinstance(decision, Declined) and not isinstance(decision, NothingToHoist):
            reason = describe_refusal(pad, decision)
            yield Diagnostic("remark", reason.code, reason.message, pad.location, reason.notes)


def _converted(found: Diagnostic, chunk: Chunk, document: Document) -> types.Diagnostic:
    def range_of(place: Location | None) -> types.Range:
        start, end = chunk.span(place)
        if start == end and (word := _WORD.match(document.text.source.text, start)):
            end = word.end()
        return document.text.range(Span(start, end))

    related = [
        types.DiagnosticRelatedInformation(
            types.Location(document.uri, range_of(note.location)), shortened(note.message)
        )
        for note in found.notes
        if note.location
    ]
    lines = [found.message, *(note.message for note in found.notes if not note.location)]
    return types.Diagnostic(
        range_of(found.location),
        "\n".join(map(shortened, lines)),
        severity=_SEVERITIES[found.severity],
        code=found.code,
        source="padopt",
        related_information=related or None,
    )
