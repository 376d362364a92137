"""Splits a file into tokens, and matches its brackets."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate, count, islice

from padopt.diagnostics import InputError, Location, Note, Source, error
from padopt.syntax.lexing.kinds import Kind, kind_pattern
from padopt.syntax.limits import MAX_NESTING, TOO_DEEP

_OP_KEYWORDS = {"return", "module", "call", "yield", "func", "br", "cond_br", "global_memref"}
_SIGILS = {
    "%": Kind.VALUE,
    '"': Kind.STRING,
    "<": Kind.ANGLES,
    "#": Kind.HASH_NAME,
    "!": Kind.BANG_NAME,
    "@": Kind.SYMBOL,
    "^": Kind.BLOCK,
    "{": Kind.RESOURCES,
    "-": Kind.ARROW,
}
_CLOSING = {"(": ")", "[": "]", "{": "}"}
FLAT_GROUP = r"\([^(){}\[\]]*+\)|\[[^(){}\[\]]*+\]"
"""A pattern for `(...)` or `[...]` with no bracket inside."""
_NEXT_BRACKET = kind_pattern(rf"(?> {FLAT_GROUP} | [^(){{}}\[\] END]++)*+ .")
# `<=` and `>=` are comparisons of an integer set.
_ANGLE_OR_VALUE = r"[<>] (?! = [- NUMBER ( NAME]) | VALUE"
_SHORTEST_WEIGHTS = 2000
_LOOKAHEAD = 4
"""How many empty tokens follow the last, so that peeking needs no check."""


class _Kinds(dict[str, str]):
    """The kind of each token's text, worked out once for each distinct text."""

    def __missing__(self, word: str) -> str:
        first = word[0]
        if len(word) > 1 and first in _SIGILS:
            kind = _SIGILS[first]
        elif not first.isascii():
            kind = Kind.OTHER
        elif first.isalpha() or first == "_":
            undotted = Kind.OP_KEYWORD if word in _OP_KEYWORDS else Kind.NAME
            kind = Kind.DOTTED_NAME if "." in word else undotted
        elif first.isdigit():
            kind = Kind.NUMBER
        else:
            kind = first if first in ',:=()[]{}<>-"' else Kind.OTHER
        self[word] = kind
        return kind


def abbreviate(text: str) -> str:
    """A piece of the input, short enough to quote in a message."""
    return text if len(text) <= 40 else text[:37] + "..."


def _split(text: str, pattern: re.Pattern[str]) -> tuple[list[str], dict[int, int]]:
    """`pattern.split(text)` with the digits of weights left out, and those parts' real lengths.

    A regex takes many times as long as `str.find` to get through them, and a copy is never needed.
    """
    cuts = digits_of_weights(text)
    if not cuts:
        return pattern.split(text), {}
    edges = [0, *(edge for cut in cuts for edge in (cut.start, cut.stop)), len(text)]
    kept = [text[start:stop] for start, stop in zip(edges[::2], edges[1::2], strict=True)]
    parts = pattern.split("".join(kept))
    ends = list(accumulate(map(len, parts)))
    lengths: dict[int, int] = {}
    for cut, place in zip(cuts, accumulate(map(len, kept)), strict=False):
        index = bisect_right(ends, place)
        lengths[index] = lengths.get(index, len(parts[index])) + len(cut)
        # Leaving digits out is safe only inside a dense literal or a resource section, which accept
        # anything up to the next quote.
        if parts[index] == '<"0x">' and parts[index - 3] == "dense":
            # Make the token unique, so that the op cache does not confuse it with other weights.
            parts[index] = f'<"0x... at {cut.start}">'
        elif not parts[index].startswith("{-#"):
            return pattern.split(text), {}
    return parts, lengths


def digits_of_weights(text: str) -> list[range]:
    """Where the text has a long string that starts with `0x`, less that prefix and the quotes."""
    cuts = []
    start = text.find('"0x')
    while start >= 0 and (stop := text.find('"', start + 3)) >= 0:
        if stop - start > _SHORTEST_WEIGHTS:
            cuts.append(range(start + 3, stop))
        start = text.find('"0x', stop + 1)
    return cuts


class Tokens:
    """The tokens of a file, as parallel sequences: `texts`, `kinds` and `offsets` in the source.

    The text of a `dense` literal or a resource section may lack its weights; `span` has them.
    """

    def __init__(self, source: Source, pattern: re.Pattern[str]) -> None:
        """Split the source by `pattern`, whose groups are the gap before a token and the token."""
        self.source = source
        parts, real_lengths = _split(source.text, pattern)
        self.texts: list[str] = parts[2::3] + [""] * _LOOKAHEAD
        lengths: Iterable[int] = map(len, parts)
        if real_lengths:
            lengths = map(real_lengths.get, count(), lengths)
        self.offsets = array("q", islice(accumulate(lengths), 1, None, 3))
        self._ends_of_weights = {
            self.offsets[part // 3]: self.offsets[part // 3] + length
            for part, length in real_lengths.items()
        }
        self.offsets.extend([len(source.text)] * _LOOKAHEAD)
        del parts
        self.kinds = "".join(map(_Kinds({"": Kind.END}).__getitem__, self.texts))
        if "<" in self.kinds:
            self._join_angles()
        if '"' in self.kinds:
            raise self.error(self.kinds.index('"'), "this string does not end on its line")
        if "\x1b" in source.text and "\x1b" in self.texts:
            message = "this is a terminal's colour code; save the text without colours"
            raise self.error(self.texts.index("\x1b"), message)
        self._closers: dict[int, int] = {}
        self._match_brackets()

    def without_value_names(self) -> list[str]:
        """The tokens, with "%" for each value."""
        return list(map({Kind.VALUE: "%"}.get, self.kinds, self.texts))

    def location(self, index: int) -> Location:
        offset = self.offsets[index]
        return Location(self.source, offset, offset + len(self.texts[index]))

    def end_offset(self, index: int) -> int:
        offset = self.offsets[index]
        return self._ends_of_weights.get(offset) or offset + len(self.texts[index])

    def span(self, start: int, end: int) -> str:
        """The source of the tokens from `start` up to `end`, with what is between them."""
        return self.source.text[self.offsets[start] : self.end_offset(end - 1)]

    def gap_before(self, index: int) -> str:
        return self.source.text[self.end_offset(index - 1) if index else 0 : self.offsets[index]]

    def closer(self, index: int) -> int:
        """Where the bracket at `index` is closed."""
        return self._closers.get(index) or self.kinds.index(_CLOSING[self.kinds[index]], index)

    def before_location(self, start: int, end: int) -> int:
        """Where the tokens from `start` to `end` would end without a last `loc(...)`."""
        call = Kind.NAME + "("
        opening = self.kinds.rfind(call, start, end) if self.kinds[end - 1] == ")" else -1
        while opening >= 0 and self.closer(opening + 1) < end - 1:
            opening = self.kinds.rfind(call, start, opening)
        return opening if opening >= 0 and self.texts[opening] == "loc" else end

    def error(self, index: int, message: str, *notes: Note, code: str = "syntax") -> InputError:
        return error(code, message, self.location(index), *notes)

    def _join_angles(self) -> None:
        """Make one token of each `<...>` that the lexer left in pieces, unless it has a value."""
        opened: list[int] = []
        spans: list[tuple[int, int]] = []
        for found in kind_pattern(_ANGLE_OR_VALUE).finditer(self.kinds):
            if found[0] == Kind.VALUE:
                opened.clear()
            elif found[0] == "<":
                opened.append(found.start())
                if len(opened) > MAX_NESTING:
                    raise self.error(found.start(), TOO_DEEP, code="limit")
            elif opened:
                start = opened.pop()
                while spans and spans[-1][0] > start:
                    spans.pop()
                spans.append((start, found.end()))
        texts: list[str] = []
        offsets, kinds, done = array("q"), [], 0
        for start, end in spans:
            texts += [*self.texts[done:start], self.span(start, end)]
            offsets += self.offsets[done : start + 1]
            kinds.append(self.kinds[done:start] + Kind.ANGLES)
            done = end
        self.texts = texts + self.texts[done:]
        self.offsets = offsets + self.offsets[done:]
        self.kinds = "".join(kinds) + self.kinds[done:]

    def _match_brackets(self) -> None:
        kinds = self.kinds
        opened: list[int] = []
        for found in _NEXT_BRACKET.finditer(kinds):
            index = found.end() - 1
            kind = kinds[index]
            if kind in _CLOSING:
                opened.append(index)
                if len(opened) > MAX_NESTING:
                    raise self.error(index, TOO_DEEP, code="limit")
            elif not opened:
                if kind == Kind.END:
                    return
                raise self.error(index, f"this '{kind}' closes nothing")
            elif _CLOSING[kinds[opened[-1]]] == kind:
                self._closers[opened.pop()] = index
            else:
                what = "the file ends" if kind == Kind.END else f"found '{kind}'"
                note = Note(f"{what} here", self.location(index))
                raise self.error(opened[-1], f"this '{kinds[opened[-1]]}' is never closed", note)
