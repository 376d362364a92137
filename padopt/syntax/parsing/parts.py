"""Reads a file in parts: each function alone, and the frame that is left around them.

    #map = ...                      the frame:    #map = ...
    module {                                      module {
      func.func @f() {...}    =>                    "padopt.function"() : () -> ()
      func.func @g() {...}                          "padopt.function"() : () -> ()
    }                                             }

So an error in one function leaves the others readable, and after an edit only the parts whose text
has changed are read again. Each function then takes the place of its placeholder in the frame.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from padopt.diagnostics import Diagnostic, InputError, Location, Note, Source
from padopt.ir import Operation
from padopt.ir.locations import LocationAttr
from padopt.memo import memoized
from padopt.syntax.parsing.foreign_dialects import is_for_another_tool
from padopt.syntax.parsing.function_spans import Span, function_spans, gaps_between
from padopt.syntax.parsing.outline import tokenize
from padopt.syntax.parsing.recovery import Part, Surroundings
from padopt.syntax.parsing.terms import Alias
from padopt.syntax.preserving.trivia import is_foreign

PLACEHOLDER = '"padopt.function"() : () -> ()'


class Function(NamedTuple):
    """A function's part, and its place in one version of the file."""

    part: Part
    span: Span
    ops: list[Operation]
    """Its op, with any other that shares its last line; none if it could not be read."""
    placeholder: Operation | None
    needs: object
    """What the function used from its surroundings. It is parsed again if that changes."""


class PartedFile:
    """The parts of one file, or of one chunk of a split file."""

    def __init__(self, source: Source, earlier: "PartedFile | None" = None) -> None:
        """Take over the unchanged parts of an `earlier` version, which is of no use afterwards."""
        self.source = source
        spans = function_spans(source.text)
        texts = [source.text[start:end] for start, end in spans]
        gaps = [source.text[start:end] for start, end in gaps_between(spans, source.text)]
        self._gap_starts = [0, *(span.end for span in spans)]
        self._frame_starts = [0, *accumulate(len(gap) + len(PLACEHOLDER) for gap in gaps[:-1])]
        frame_text = PLACEHOLDER.join(gaps)
        self._is_for_another_tool = _asker([frame_text, *texts])
        spare = earlier._take_apart() if earlier else {}
        if earlier and earlier.frame.text == frame_text and self._still_holds(earlier.frame):
            self.frame: Part = earlier.frame
            self._frame_ops: dict[int, Operation] = earlier._frame_ops
        else:
            self.frame = self._read(frame_text, {}, may_shadow=False)
            ops = self.frame.module.walk() if self.frame.module else ()
            self._frame_ops = {op.location.offset: op for op in ops}
        self.functions = [
            self._function(text, span, start - len(PLACEHOLDER), spare)
            for text, span, start in zip(texts, spans, self._frame_starts[1:], strict=True)
        ]
        self._by_source = {function.part.source: function for function in self.functions}
        for function in self.functions:
            if function.ops and function.placeholder:
                _exchange([function.placeholder], function.ops)

    @property
    def parts(self) -> list[Part]:
        return [self.frame, *(function.part for function in self.functions)]

    def messages(self) -> Iterator[Diagnostic]:
        """The parser's errors and warnings, with locations in their parts."""
        parsers = [function.part.parser for function in self.functions]
        is_foreign_file = any(parser and parser.has_unknown_ops for parser in parsers)
        for part in self.parts:
            yield from part.errors if part is self.frame else map(_in_function, part.errors)
            yield from part.warnings
            if part.parser and (tolerated := part.parser.terms.tolerated):
                is_foreign_file = is_foreign_file or self._frame_has_unknown_ops()
                for fault in dict.fromkeys(tolerated):
                    yield fault._replace(severity="warning") if is_foreign_file else fault

    def part_at(self, offset: int) -> tuple[Part, int]:
        """The part in which a cursor at `offset` stands, and the offset in that part."""
        gap = bisect_right(self._gap_starts, offset - 1, lo=1) - 1
        if gap < len(self.functions) and offset >= self.functions[gap].span.start:
            return self.functions[gap].part, offset - self.functions[gap].span.start
        return self.frame, self._frame_starts[gap] + offset - self._gap_starts[gap]

    def function_of(self, part: Part) -> Function | None:
        """None for the frame."""
        return self._by_source.get(part.source)

    def in_file(self, place: Location | None) -> Location | None:
        """A location in one of the parts, as a location in the file; None for any other."""
        if place is None:
            return None
        if function := self._by_source.get(place.source):
            first, last = function.span
            start, end = min(first + place.offset, last), min(first + place.end, last)
        elif place.source is self.frame.source:
            start, end = self._from_frame(place.offset), self._from_frame(place.end)
        else:
            return None
        return Location(self.source, start, end)

    def located(self, found: Diagnostic) -> Diagnostic:
        """The diagnostic with locations in the file."""
        notes = tuple(Note(note.message, self.in_file(note.location)) for note in found.notes)
        return found._replace(location=self.in_file(found.location), notes=notes)

    def _from_frame(self, offset: int) -> int:
        gap = bisect_right(self._frame_starts, offset) - 1
        return min(self._gap_starts[gap] + offset - self._frame_starts[gap], len(self.source.text))

    def _frame_has_unknown_ops(self) -> bool:
        return any(op.is_unknown and op.name not in PLACEHOLDER for op in self._frame_ops.values())

    def _take_apart(self) -> dict[str, list[Function]]:
        """Put the placeholders back into the frame, and return the functions by their text."""
        by_text: dict[str, list[Function]] = {}
        for function in reversed(self.functions):
            if function.ops and function.placeholder and function.part.module:
                _exchange(function.ops, [function.placeholder])
                for op in function.ops:
                    function.part.module.regions[0].block.insert(op)
            by_text.setdefault(function.part.text, []).append(function)
        return by_text

    def _function(
        self, text: str, span: Span, frame_offset: int, spare: dict[str, list[Function]]
    ) -> Function:
        placeholder = self._frame_ops.get(frame_offset)
        if placeholder is not None and not placeholder.is_unknown:
            placeholder = None
        may_shadow = placeholder is not None and any(map(is_foreign, placeholder.ancestors()))
        aliases = dict(self._aliases_for(text, frame_offset))
        needs = aliases, may_shadow
        old = spare[text].pop() if spare.get(text) else None
        if old is not None and old.needs == needs and self._still_holds(old.part):
            return old._replace(span=span, placeholder=placeholder)
        part = self._read(text, aliases, may_shadow)
        ops = part.module.regions[0].block.ops if part.module else []
        return Function(part, span, ops, placeholder, needs)

    def _aliases_for(self, text: str, frame_offset: int) -> Iterator[tuple[str, Alias | None]]:
        """The aliases that a function names and may use, as if it had defined them itself."""
        parser = self.frame.parser
        for name in _alias_names(text):
            if parser is None or name in parser.broken_aliases:
                yield name, None
            elif (alias := parser.terms.aliases.get(name)) and (
                alias.offset < frame_offset or isinstance(alias.term, LocationAttr)
            ):
                # The limit on expansion allows for the file's length, most of which is the frame's.
                length = max(alias.length - len(self.frame.text), 0)
                yield name, alias._replace(offset=0, length=length)

    def _read(self, text: str, aliases: dict[str, Alias | None], may_shadow: bool) -> Part:
        surroundings = Surroundings(aliases, may_shadow, self._is_for_another_tool)
        return Part(Source(self.source.name, text), surroundings)

    def _still_holds(self, part: Part) -> bool:
        assumed = part.parser.assumed_another_tool if part.parser else None
        return assumed is None or assumed == self._is_for_another_tool()


def with_other_errors(source: Source, first: InputError) -> InputError:
    """All syntax errors of a text, given the one at which a plain parse stopped."""
    if first.diagnostics[0].code == "limit":
        return first
    file = PartedFile(source)
    errors = [file.located(found) for found in file.messages() if found.severity == "error"]
    if len(errors) <= len(first.diagnostics):
        return first
    return InputError(*sorted(errors, key=lambda e: e.location.offset if e.location else 0))


def _in_function(found: Diagnostic) -> Diagnostic:
    """Reword an error in a function's part, where the lexer says "the file ends" for the
    function."""
    notes = (
        Note(text.replace("the file ends", "the function ends"), at) for text, at in found.notes
    )
    return found._replace(notes=tuple(notes))


def _exchange(old: list[Operation], new: list[Operation]) -> None:
    block = old[0].parent
    assert block is not None
    for op in new:
        op.detach()
        block.insert(op, before=old[0])
    for op in old:
        op.detach()


def _asker(texts: list[str]) -> Callable[[], bool]:
    return cache(lambda: any(map(_is_for_another_tool, texts)))


@memoized
def _is_for_another_tool(text: str) -> bool:
    try:
        return is_for_another_tool(tokenize(Source("", text)))
    except InputError:
        return False


@memoized
def _alias_names(text: str) -> frozenset[str]:
    """Every word that may name an alias. A search for one character is quick, even in weights."""
    return frozenset(
        name for sigil in "#!" if sigil in text for name in re.findall(rf"{sigil}[\w$-]+", text)
    )
