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
    """A character offset in a source. Lines and columns count from 1, and are found on demand."""

    __slots__ = ("offset", "source")

    def __init__(self, source: Source, offset: int) -> None:
        self.source = source
        self.offset = offset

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
