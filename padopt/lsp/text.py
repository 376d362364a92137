"""One version of an editor's buffer, and the protocol's positions in it."""

import io
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from os.path import commonprefix

from lsprotocol import types

from padopt.diagnostics.saved_text import SavedText
from padopt.driver.line_matching import LineMatcher
from padopt.syntax.parsing.function_spans import Span

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
"""For each position encoding, Python's codec and the bytes in one unit."""


class Text:
    """A buffer's text.

    Offsets count in `source`, which has no byte order mark and only LF line ends.
    """

    def __init__(self, name: str, original: str, encoding: str) -> None:
        self._saved = SavedText(name, original)
        self.source = self._saved.source
        self._encoding = encoding
        self._mark = "\ufeff" if original.startswith("\ufeff") else ""

    def changed(self, range_: types.Range | None, new: str) -> "Text":
        """The text after the client has replaced a range, or all of it."""
        if range_ is not None:
            start, end = sorted(map(self._original_offset, (range_.start, range_.end)))
            new = self._saved.original[:start] + new + self._saved.original[end:]
        return Text(self.source.name, new, self._encoding)

    def offset(self, position: types.Position) -> int:
        """The offset of a position, clamped to the end of its line and of the text."""
        text, starts = self.source.text, self.source.line_starts
        if position.line >= len(starts):
            return len(text)
        start = starts[position.line]
        end = starts[position.line + 1] - 1 if position.line + 1 < len(starts) else len(text)
        units = max(position.character - self._margin(position.line), 0)
        before = text[start : min(start + units, end)]
        if before.isascii():
            return start + len(before)
        return start + bisect_right(list(accumulate(map(self._units, before))), units)

    def position(self, offset: int) -> types.Position:
        line = self.line(offset)
        before = self.source.text[self.source.line_starts[line] : offset]
        return types.Position(line, self._margin(line) + self._units(before))

    def line(self, offset: int) -> int:
        """The line that holds the offset, counted from 0."""
        return bisect_right(self.source.line_starts, offset) - 1

    def range(self, span: Span) -> types.Range:
        return types.Range(self.position(span.start), self.position(span.end))

    def edits(self, span: Span, new: str) -> list[types.TextEdit]:
        """Edits that turn the span into `new`. They touch only the lines that differ."""
        old_lines, new_lines = _lines(self.source.text[span.start : span.end]), _lines(new)
        starts = list(accumulate(map(len, old_lines), initial=span.start))
        return [
            types.TextEdit(
                self.range(Span(starts[old.start], starts[old.end])),
                self._saved.saved_alike("".join(lines)).removeprefix(self._mark),
            )
            for old, lines in _differences(old_lines, new_lines)
        ]

    def _units(self, characters: str) -> int:
        if characters.isascii():
            return len(characters)
        codec, size = _CODECS[self._encoding]
        return len(characters.encode(codec, "surrogatepass")) // size

    def _margin(self, line: int) -> int:
        return 0 if line else self._units(self._mark)

    def _original_offset(self, position: types.Position) -> int:
        if (position.line, position.character) == (0, 0):
            return 0
        offset = self.offset(position)
        if len(self._saved.original) == len(self.source.text):
            return offset
        line = self.line(offset)
        return self._original_line_starts[line] + offset - self.source.line_starts[line]

    @cached_property
    def _original_line_starts(self) -> list[int]:
        lines = _lines(self._saved.original.removeprefix(self._mark))
        return list(accumulate(map(len, lines), initial=len(self._mark)))


def _lines(text: str) -> list[str]:
    """Lines as the protocol counts them. `str.splitlines` would break at a form feed too."""
    return io.StringIO(text, newline="").readlines()


def _differences(old: list[str], new: list[str]) -> Iterator[tuple[Span, list[str]]]:
    """Each run of old lines that changes, with the lines that it becomes."""
    head = len(commonprefix([old, new]))
    tail = len(commonprefix([old[head:][::-1], new[head:][::-1]]))
    matcher = LineMatcher(old[head : len(old) - tail], new[head : len(new) - tail])
    for tag, i, i_end, j, j_end in matcher.get_opcodes():
        if tag != "equal":
            yield Span(head + i, head + i_end), new[head + j : head + j_end]
