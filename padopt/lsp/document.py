"""An open file: its text, and its chunks as they were last read."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from padopt.diagnostics import Diagnostic, Location, Source
from padopt.driver import failure
from padopt.driver.chunks import split
from padopt.ir import Operation
from padopt.lsp.text import Text
from padopt.lsp.verifying import Verification
from padopt.syntax.parsing.function_spans import Span
from padopt.syntax.parsing.parts import PartedFile
from padopt.syntax.parsing.recovery import Part
from padopt.syntax.parsing.source_map import Occurrence


class Refusal(Exception):
    """A request that cannot be met. The message tells the user why."""


class Chunk:
    """The text between two `// -----` lines, read and verified."""

    file: PartedFile
    verification: Verification

    def __init__(self, source: Source, earlier: "Chunk | None") -> None:
        self.text = source.text
        self.start = 0
        """Its offset in the document, which changes with the text above it."""
        self.faults: list[Diagnostic] = []
        try:
            self.file = PartedFile(source, earlier.file if earlier else None)
            self.verification = Verification(self.file, earlier.verification if earlier else None)
        except Exception as fault:
            messages = failure(fault, debug=False, stage="reading the file").messages
            self.faults = [each for each in messages if isinstance(each, Diagnostic)]
            self.file = PartedFile(Source(source.name, ""))
            self.verification = Verification(self.file, None)

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        """The errors and warnings, with locations in the parts."""
        return [*self.faults, *self.file.messages(), *self.verification.errors]

    def span(self, place: Location | None) -> Span:
        """The span in the document of a location in this chunk; the chunk's start for any other."""
        found = self.file.in_file(place)
        start, end = (found.offset, found.end) if found else (0, 0)
        return Span(self.start + start, self.start + end)

    def ops_of(self, part: Part) -> Iterator[Operation]:
        """The ops that are written in the part, outer ones first."""
        function = self.file.function_of(part)
        roots = function.ops if function else [part.module] if part.module else []
        return (op for root in roots for op in root.walk() if op.location.source is part.source)


class Cursor(NamedTuple):
    """A place in a document. `offset` counts from the start of the part."""

    chunk: Chunk
    part: Part
    offset: int

    @property
    def op(self) -> Operation | None:
        return self.part.source_map.op_at(self.offset)

    @property
    def occurrence(self) -> Occurrence | None:
        return self.part.source_map.occurrence_at(self.offset)

    @property
    def is_valid(self) -> bool:
        """Whether the part has no error, so that analyses and rewrites may rely on its ops."""
        return self.part in self.chunk.verification.valid


class Document:
    def __init__(self, uri: str, version: int, text: Text) -> None:
        self.uri = uri
        self.version = version
        self.text = text
        self._chunks: list[Chunk] = []
        self._read_text: Text | None = None

    @property
    def chunks(self) -> list[Chunk]:
        """The chunks of the current text. Only what has changed since the last call is read."""
        if self._read_text is not self.text:
            earlier, self._chunks = self._chunks, []
            self._chunks, self._read_text = _read_chunks(self.text.source, earlier), self.text
        return self._chunks

    def cursor(self, offset: int) -> Cursor:
        chunk = self.chunks[bisect_right(self.chunks, offset, key=lambda each: each.start) - 1]
        inside = min(offset - chunk.start, len(chunk.file.source.text))
        return Cursor(chunk, *chunk.file.part_at(inside))


def _read_chunks(source: Source, earlier: list[Chunk]) -> list[Chunk]:
    pieces = list(split(source))
    by_text: dict[str, list[Chunk]] = {}
    for chunk in earlier:
        by_text.setdefault(chunk.text, []).append(chunk)
    same = [by_text[each.text].pop() if by_text.get(each.text) else None for _, each in pieces]
    kept = set(same)
    edited = (chunk for chunk in earlier if chunk not in kept)
    chunks, start = [], 0
    for (marker, piece), known in zip(pieces, same, strict=True):
        chunks.append(known or Chunk(piece, next(edited, None)))
        chunks[-1].start = start + len(marker)
        start += len(marker) + len(piece.text)
    return chunks
