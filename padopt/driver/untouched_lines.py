"""Carries a pass's changes over to the user's text, and leaves every other line as it was.

The printer formats what it prints. So the IR is printed before and after the passes, and only the
lines that differ between those two are taken from the printer.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from padopt.driver.abridging import Abridger
from padopt.driver.line_matching import matching_lines


class _Passage(NamedTuple):
    """Whole lines of the user's text, and the formatted lines that hold the same tokens."""

    written: str
    formatted: range


class Editor:
    """Runs `keep_untouched_lines` on texts whose weights are replaced by stand-ins.

    It works in steps, so that the caller can free each large text before the next is built.
    """

    def __init__(self, written: str, before: Sequence[str]) -> None:
        self._abridger = Abridger()
        self._written = self._abridger.abridge([written])
        self._before = self._abridger.abridge(before)

    def edit(self, after: Sequence[str]) -> str:
        """The edited text, still with stand-ins."""
        return keep_untouched_lines(self._written, self._before, self._abridger.abridge(after))

    def restore(self, edited: str) -> str:
        """The result of `edit`, with its weights."""
        return self._abridger.restore(edited)


def keep_untouched_lines(written: str, before: str, after: str) -> str:
    """`after`, with each line that is also in `before` as it stands in `written`.

    `before` is `written` once formatted. Where the two differ by more than white space, an old
    spelling was upgraded, and the upgrade is kept: no LLVM would read a mix of old and new.
    """
    if before == after:
        return written
    old, new = _lines(before), _lines(after)
    passages = list(_passages(_lines(written), old))
    moved_to = dict(matching_lines(old, new))
    indents = _indents(passages, old)
    pieces, done = [], 0
    for text, lines in passages:
        # Lines that formatting drops, such as blank ones, stay if the line before them does.
        start = moved_to.get(lines.start) if lines else moved_to.get(lines.start - 1, -2) + 1
        if start is None or start < done:
            continue
        if all(moved_to.get(n) == start + k for k, n in enumerate(lines)):
            pieces += [*(_indented(line, indents) for line in new[done:start]), text]
            done = start + len(lines)
    pieces += (_indented(line, indents) for line in new[done:])
    ended = [p if p.endswith(("\n", "\r")) or not p else p + "\n" for p in pieces[:-1]]
    return "".join([*ended, *pieces[-1:]])


def _lines(text: str) -> list[str]:
    """The lines with their ends. `str.splitlines` would also break at a form feed."""
    return re.findall(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+", text)


def _passages(written: Sequence[str], formatted: Sequence[str]) -> Iterator[_Passage]:
    left, right = (["".join(line.split()) for line in lines] for lines in (written, formatted))
    i = j = 0
    for next_i, next_j in [*matching_lines(left, right), (len(left), len(right))]:
        if "".join(left[i:next_i]) == "".join(right[j:next_j]):
            # Formatting has split or joined lines. A passage ends where both texts end a line.
            ends = dict(zip(accumulate(map(len, right[j:next_j])), range(j, next_j), strict=True))
            lengths = accumulate(map(len, left[i:next_i]))
            for n, length in zip(range(i, next_i), lengths, strict=True):
                if length in ends or n == next_i - 1 or not length:
                    stop = max(j, ends.get(length, j - 1) + 1)
                    yield _Passage("".join(written[i : n + 1]), range(j, stop))
                    i, j = n + 1, stop
            if j < next_j:
                yield _Passage("", range(j, next_j))
        if next_i < len(left):
            yield _Passage(written[next_i], range(next_j, next_j + 1))
        i, j = next_i + 1, next_j + 1


def _margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _indents(passages: Sequence[_Passage], formatted: Sequence[str]) -> dict[str, str]:
    """For each indent that the printer uses, the one that the user first wrote in its place."""
    return {
        _margin(formatted[lines.start]): _margin(text)
        for text, lines in reversed(passages)
        if lines and text.strip()
    }


def _indented(line: str, indents: dict[str, str]) -> str:
    margin = _margin(line)
    known = max((each for each in indents if margin.startswith(each)), key=len, default="")
    return indents.get(known, "") + line[len(known) :] if line.strip() else line
