"""Places in source text."""

from bisect import bisect_right
from functools import cached_property
from itertools import accumulate


class Source:
    """A named text. `first_line` is above 1 for a later chunk of a split file."""

    def __init__(self, name: str, text: str, first_line: int = 1) -> None:
        self.name = name
        self.text = text
        self.first_line = first_line

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n")[:-1])]


class Location:
    """The characters of a source from `offset` up to `end`. Without an `end` it is a point.

    Lines and columns count from 1, and are found on demand. An op's location covers its name.
    """

    __slots__ = ("end", "offset", "source")

    def __init__(self, source: Source, offset: int, end: int = 0) -> None:
        self.source = source
        self.offset = offset
        self.end = end or offset

    @property
    def text(self) -> str:
        return self.source.text[self.offset : self.end]

    @property
    def end_point(self) -> "Location":
        """The point after the last character, which gives the line and column of the end."""
        return Location(self.source, self.end)

    @property
    def _line_index(self) -> int:
        return bisect_right(self.source.line_starts, self.offset) - 1

    @property
    def line(self) -> int:
        return self._line_index + self.source.first_line

    @property
    def column(self) -> int:
        return self.offset - self.source.line_starts[self._line_index] + 1

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"
