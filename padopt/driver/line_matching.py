"""Finds the lines that two texts have in common, in close to linear time.

difflib takes cubic time on a file of similar kernels. So long texts are first split at anchors,
as in a patience diff, and difflib only sees the short gaps between them.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from difflib import Match, SequenceMatcher

_MOST_PAIRS = 40_000
"""difflib gets a gap if the product of its two lengths is no more than this."""
_RUN = 4
"""The lines in a run that anchors a match. Single lines such as `}` pair up by chance."""


class LineMatcher(SequenceMatcher[str]):
    """A `SequenceMatcher` that takes its matches from `matching_lines`."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        runs: list[list[int]] = []
        following = None
        for i, j in matching_lines(self._old, self._new):
            if (i, j) != following:
                runs.append([i, j, 0])
            runs[-1][2] += 1
            following = i + 1, j + 1
        return [*(Match(*run) for run in runs), Match(len(self._old), len(self._new), 0)]


def matching_lines(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The positions in `old` and `new` of the lines that they have in common, in order."""
    matches: list[tuple[int, int]] = []
    gaps = [(0, len(old), 0, len(new))]
    while gaps:
        i, i_end, j, j_end = gaps.pop()
        if (i_end - i) * (j_end - j) > _MOST_PAIRS:
            while i < i_end and j < j_end and old[i] == new[j]:
                matches.append((i, j))
                i, j = i + 1, j + 1
            while i < i_end and j < j_end and old[i_end - 1] == new[j_end - 1]:
                i_end, j_end = i_end - 1, j_end - 1
                matches.append((i_end, j_end))
        left, right = old[i:i_end], new[j:j_end]
        if set(left).isdisjoint(right):
            continue
        if len(left) * len(right) <= _MOST_PAIRS:
            blocks = SequenceMatcher(None, left, right, autojunk=False).get_matching_blocks()
            matches += ((i + a + n, j + b + n) for a, b, size in blocks for n in range(size))
            continue
        anchors = [(i + a, j + b) for a, b in _anchors(left, right)]
        matches += anchors
        for a, b in [*anchors, (i_end, j_end)]:
            if i < a and j < b:
                gaps.append((i, a, j, b))
            i, j = a + 1, b + 1
    return sorted(matches)


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """Matches to split at: the nth occurrence of some text in `old` with its nth in `new`.

    An added or removed occurrence shifts all later pairs. So the first choice is a run of lines
    that occurs equally often in both, the second a single such line, and the last any line.
    """
    for length, needs_equal_counts in ((_RUN, True), (1, True), (1, False)):
        positions: dict[object, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, lines in enumerate((old, new)):
            for start in range(len(lines) - length + 1):
                positions[tuple(lines[start : start + length])][side].append(start)
        pairs = sorted(
            pair
            for left, right in positions.values()
            if len(left) == len(right) or not needs_equal_counts
            for pair in zip(left, right, strict=False)
        )
        if pairs:
            break
    return [pairs[n] for n in _longest_increasing([j for _, j in pairs])]


def _longest_increasing(values: Sequence[int]) -> list[int]:
    """The positions of a longest increasing subsequence."""
    # For each length, where the subsequence of that length with the smallest last value ends.
    ends: list[int] = []
    previous = []
    for position, value in enumerate(values):
        length = bisect_left(ends, value, key=values.__getitem__)
        previous.append(ends[length - 1] if length else -1)
        ends[length : length + 1] = [position]
    found = ends[-1:]
    while found and previous[found[-1]] >= 0:
        found.append(previous[found[-1]])
    return found[::-1]
