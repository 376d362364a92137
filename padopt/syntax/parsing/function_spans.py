"""Finds the functions of a text without parsing it, even if its braces do not match.

A function is an op named `func`, `DIALECT.func` or `transform.named_sequence` that starts a line.
Such an op uses no value from outside, so it can be read on its own. In a dialect that is not known
to keep that rule, it counts as a function only if there is no value outside for it to use.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from padopt.memo import memoized
from padopt.syntax.parsing.terms import STRING

_NAME = r"(?:(?:\w+\.)*func|transform\.named_sequence)"
_HEAD = re.compile(rf'\n([ \t]*+)(?={_NAME}[ \t]+(?>\w+[ \t]+)*+@|"{_NAME}"\()')
_ISOLATED = re.compile(
    r'"?(?:func\b|(?:async|builtin|emitc|gpu|llvm|ml_program|spirv|transform|tt|util)\.)'
)
_RESULTS = r"%[\w$.-]+(?::\d+)?(?>\s*,\s*%[\w$.-]+(?::\d+)?)*+\s*="
_NEXT_ITEM = rf'\n[ \t]*+(?:{_RESULTS}|[#!][\w$-]+\s*=|\{{-#|"\w+\.|\w+\.\w|module\b|\^)'
# Weights are long strings without escapes, which the first branch passes over far sooner.
_BRACES = rf'"0x[^"]*+"|{STRING}|//.*|[{{}}]'
_BRACE = re.compile(_BRACES)
_BRACE_OR_ITEM = re.compile(f"{_BRACES}|{_NEXT_ITEM}")


class Span(NamedTuple):
    """The characters of a text from `start` up to `end`."""

    start: int
    end: int


class _Braces(NamedTuple):
    """The result of counting the braces of a text that starts with a function."""

    end: int | None
    """Where the function ends; None if it is still open at the end of the text."""
    left_open: int
    """How many more braces the whole text opens than it closes."""


def function_spans(text: str) -> list[Span]:
    """The span of each function that is not inside another, in order."""
    spans = list(_spans(text))
    isolated = [span for span in spans if _ISOLATED.match(text, span.start)]
    if len(isolated) < len(spans) and any("%" in text[a:b] for a, b in gaps_between(spans, text)):
        return isolated
    return spans


def gaps_between(spans: list[Span], text: str) -> list[Span]:
    """What is left of the text: one gap before each span, and one after the last."""
    starts, ends = [0, *(span.end for span in spans)], [*(span.start for span in spans), len(text)]
    return list(map(Span, starts, ends))


def _spans(text: str) -> Iterator[Span]:
    heads = [(found.end() - 1, found[1]) for found in _HEAD.finditer("\n" + text)]
    if not heads:
        return
    starts = [start for start, _ in heads]
    segments = [text[start:stop] for start, stop in pairwise([*starts, len(text)])]
    braces = [_follow_braces(segment) for segment in segments]
    is_balanced = _left_open(text[: starts[0]], 0) + sum(each.left_open for each in braces) == 0
    done = 0
    for (start, indent), segment, (end, _) in zip(heads, segments, braces, strict=True):
        if start < done:
            continue
        if not is_balanced and (end is None or not _is_closed_under_head(segment[:end], indent)):
            end = _end_by_indent(segment, indent) or end or len(segment.rstrip())
        elif end is None:  # Another function is nested in this one.
            end = _function_end(text, start)[0]
            end = len(segment.rstrip()) if end is None else end - start
        done = start + end
        yield Span(start, done)


@memoized
def _follow_braces(segment: str) -> _Braces:
    end, depth = _function_end(segment, 0)
    return _Braces(end, depth if end is None else _left_open(segment, end))


def _function_end(text: str, start: int) -> tuple[int | None, int]:
    """Where the function at `start` ends, or else how many braces are open at the text's end."""
    depth, stop, position = 0, len(text), start
    while found := (_BRACE if depth else _BRACE_OR_ITEM).search(text, position):
        first, position = text[found.start()], found.end()
        if not depth and first in "}\n":
            stop = found.start()
            break
        depth += (first == "{") - (first == "}")
    while stop > start and text[stop - 1].isspace():
        stop -= 1
    return None if depth else stop, depth


def _left_open(text: str, start: int) -> int:
    marks = [text[found.start()] for found in _BRACE.finditer(text, start)]
    return marks.count("{") - marks.count("}")


def _is_closed_under_head(function: str, indent: str) -> bool:
    """Whether the function's last brace is on its first line, or stands under its head."""
    line_start = function.rfind("\n", 0, max(function.rfind("}"), 0))
    return line_start < 0 or function.startswith(f"{indent}}}", line_start + 1)


def _end_by_indent(segment: str, indent: str) -> int | None:
    """The end of the first line that closes a brace under the function's head, and opens none."""
    found = re.search(rf"\n{indent}\}}(?:.*[^{{(\s])?(?=[ \t]*(?:\n|\Z))", segment)
    return found.end() if found else None
