"""Reads on after a syntax error, to find the next one and to give an editor the ops around it.

An op that does not read is taken for an unknown op, so the names that it defines still exist. A
stray bracket or an open string is blanked out. An error that another may cause is dropped.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from padopt.diagnostics import Diagnostic, InputError, Location, Note, Source
from padopt.ir import Block, Operation, Region, UnknownOp, Value
from padopt.syntax.lexing.kinds import Kind
from padopt.syntax.lexing.lexer import Tokens, abbreviate
from padopt.syntax.parsing.op_maker import Made, OpMaker
from padopt.syntax.parsing.outline import OpOutline
from padopt.syntax.parsing.reader import PendingRegion
from padopt.syntax.parsing.source_map import SourceMap
from padopt.syntax.parsing.source_mapper import MappingParser, WatchedMaker, WatchedScopes
from padopt.syntax.parsing.symbol_mapper import SymbolMapper
from padopt.syntax.parsing.terms import ALIAS_USE, Alias
from padopt.syntax.parsing.unknown_ops import read_unknown
from padopt.syntax.preserving.trivia import WrittenOp

MOST_ERRORS = 100
"""After this many errors in one part of a file, its remaining ops are skipped."""
_MOST_REPAIRS = 8
_LONGEST_REPAIR = 10_000
"""A longer unclosed string is not repaired: it is truncated weights, and slow to read as blanks."""


class Surroundings(NamedTuple):
    """What a part of a file needs to know about the rest."""

    aliases: Mapping[str, Alias | None]
    """The aliases that it may use. None stands for one whose definition has an error."""
    may_shadow: bool
    """Whether it is inside an unknown op, whose regions may reuse outer names."""
    is_for_another_tool: Callable[[], bool]


class Part:
    """A function, or the text around the functions, read as far as its errors allow."""

    def __init__(self, source: Source, surroundings: Surroundings) -> None:
        self.text = source.text
        self.module: Operation | None = None
        """The module that was made for its ops; None if it could not be read at all."""
        self.parser: RecoveringParser | None = None
        damage: list[Diagnostic] = []
        while self.parser is None and len(damage) < _MOST_REPAIRS:
            try:
                parser = RecoveringParser(source, surroundings)
                self.module, self.parser = parser.read_file(implicit_module=True), parser
            except InputError as fault:
                damage.append(fault.diagnostics[0])
                if (repaired := _repaired(source, damage[-1])) is None:
                    break
                source = repaired
        self.source = source
        """The text with its repairs, which move no character. Every location refers to it."""
        found = self.parser.errors if self.parser else []
        # A repair is a guess, so any later error may be caused by the repair.
        self.errors = [self._relocated(damage[0])] if damage else found
        self.is_broken = bool(damage or (self.parser and self.parser.is_broken))
        self.warnings = self.parser.warnings if self.parser else []
        assumed = bool(self.parser and self.parser.assumed_another_tool)
        self.surroundings = surroundings._replace(is_for_another_tool=lambda: assumed)
        """The surroundings that the part was read with.

        The callback is replaced by its answer, since it would keep the whole file's text alive.
        """
        if self.parser is not None:
            self.parser.surroundings = self.surroundings

    @property
    def is_only_missing_names(self) -> bool:
        """Whether every op has been read, so that the source map has all uses of each name."""
        has_others = any(found.code != "undeclared" for found in self.errors)
        return not has_others and self.parser is not None and not self.parser.scopes.excused

    @cached_property
    def source_map(self) -> SourceMap:
        """The map of its ops, values and blocks. Of symbols and aliases it has only definitions."""
        return self.parser.source_map if self.parser else SourceMap({}, {})

    def _relocated(self, found: Diagnostic) -> Diagnostic:
        def moved(place: Location | None) -> Location | None:
            return place and Location(self.source, place.offset, place.end)

        notes = tuple(Note(note.message, moved(note.location)) for note in found.notes)
        return found._replace(location=moved(found.location), notes=notes)


def _repaired(source: Source, fault: Diagnostic) -> Source | None:
    """The source with the cause of a lexer error repaired; None if that cause is not known."""
    text, place = source.text, fault.location
    if place is None or fault.code == "limit":
        return None
    start, end = place.offset, place.offset + 1
    stop = fault.notes[0].location if fault.notes else None
    if text[start:end] == "{" and stop is not None and stop.offset == len(text):
        return Source(source.name, text + "\n}", source.first_line)
    if text[start:end] == "{" and stop is not None:
        start, end = stop.offset, stop.offset + 1
    elif text[start:end] == '"':
        end = (text + "\n").index("\n", start)
    elif (before := text[:start].rstrip()).endswith("="):
        start, end = before.rfind("\n") + 1, len(before)
    if end - start > _LONGEST_REPAIR or not text[start:end].strip():
        return None
    return Source(source.name, text[:start] + " " * (end - start) + text[end:], source.first_line)


class _RecoveringScopes(WatchedScopes):
    report: Callable[[InputError], None]

    def __init__(self, tokens: Tokens) -> None:
        super().__init__(tokens)
        self.excused: set[str] = set()
        """The names in the ops that did not read, any of which may have been a definition."""

    @property
    def depth(self) -> int:
        return len(self._stack)

    def allow_shadowing(self) -> None:
        self._stack[0].may_shadow = True

    def define(self, index: int, values: list[Value]) -> None:
        try:
            super().define(index, values)
        except InputError as fault:
            self.report(fault)
            name = self._tokens.texts[index]
            self._forward_refs.pop(name, None)
            self._stack[-1].hidden.setdefault(name, self.visible.get(name))
            self.visible[name], self.values[index] = values[0], values
            self.excused.add(name)

    def leave(self) -> None:
        undefined = self._stack[-1].undefined_blocks
        for name in self.excused.intersection(undefined):
            del undefined[name]
        for name, index in undefined.items():
            message = f"reference to an undefined block {abbreviate(name)}"
            self.report(self._tokens.error(index, message))
        undefined.clear()
        super().leave()

    def finish(self) -> None:
        for name, (_, index) in self._forward_refs.items():
            if name.partition("#")[0] not in self.excused:
                message = f"use of undeclared SSA value {abbreviate(self._tokens.texts[index])}"
                self.report(self._tokens.error(index, message, code="undeclared"))
        self._forward_refs.clear()
        super().finish()


class _RecoveringMaker(OpMaker):
    give_up: Callable[[InputError, OpOutline], None]
    ask_about_tool: Callable[[], bool]

    def make(
        self, outline: OpOutline, index: int, holder: Operation, results: Sequence[tuple[int, int]]
    ) -> Made:
        try:
            return super().make(outline, index, holder, results)
        except InputError as fault:
            self.give_up(fault, outline)
        reader = self._reader
        reader.begin(outline, index + 1)
        state = read_unknown(reader, outline, self._scopes, sum(count for _, count in results))
        op = self._build(state, self._tokens.location(index))
        assert isinstance(op, UnknownOp)
        op.name, op.written = self._tokens.texts[index].strip('"'), WrittenOp(is_foreign=True)
        return op, state, outline.end

    @cached_property
    def _is_for_another_tool(self) -> bool:
        return self.ask_about_tool()


class _Maker(WatchedMaker, _RecoveringMaker):
    """Notes where each op is written, the stand-ins for broken ones included."""


class RecoveringParser(MappingParser):
    """Gathers the errors of single ops. An error of the lexer or a limit still raises."""

    maker_class, scopes_class = _Maker, _RecoveringScopes
    maker: _Maker
    scopes: _RecoveringScopes

    def __init__(self, source: Source, surroundings: Surroundings) -> None:
        self.warnings: list[Diagnostic] = []
        super().__init__(source, False, self.warnings.append)
        self.errors: list[Diagnostic] = []
        self.is_broken = False
        """Whether something did not read, even if the error belongs to another part."""
        self.regions: list[tuple[Region, Location]] = []
        """Each region that is written, from its `{` to after its `}`, outer ones first."""
        self.broken_aliases = {name for name, alias in surroundings.aliases.items() if not alias}
        self.assumed_another_tool: bool | None = None
        """The answer of `is_for_another_tool`, or None if the parser never asked."""
        self.surroundings = surroundings
        self._reported: set[object] = set()
        self._failures = 0
        self.terms.aliases.update({n: alias for n, alias in surroundings.aliases.items() if alias})
        self.scopes.report, self.maker.give_up = self._report, self._give_up
        self.maker.ask_about_tool = self._ask_about_tool
        if surroundings.may_shadow:
            self.scopes.allow_shadowing()

    def read_alias(self, start: int, end: int) -> None:
        try:
            super().read_alias(start, end)
        except InputError as fault:
            self._report(fault)
            if self.tokens.texts[start] not in self.terms.aliases:
                self.broken_aliases.add(self.tokens.texts[start])

    def read_op(self, outline_: OpOutline, block: Block, holder: Operation) -> int:
        depth = self.scopes.depth
        if self._failures >= MOST_ERRORS:
            self._excuse(outline_)
            return outline_.end
        try:
            return super().read_op(outline_, block, holder)
        except InputError as fault:
            self._give_up(fault, outline_)
        while self.scopes.depth > depth:
            self.scopes.leave()
        return outline_.end

    def read_region(self, pending: PendingRegion, holder: Operation) -> None:
        offsets, (opening, _, closing) = self.tokens.offsets, pending.outline
        place = Location(self.tokens.source, offsets[opening], offsets[closing] + 1)
        self.regions.append((pending.region, place))
        super().read_region(pending, holder)

    def report_tolerated(self) -> None:
        """Do nothing: the caller reports `terms.tolerated`, whose severity depends on the whole
        file."""

    def upgrade(self, module: Operation) -> None:
        self._module = module
        if not self.is_broken:
            try:
                super().upgrade(module)
            except InputError as fault:
                self._report(fault)
                self._upgraded = {}

    def map_symbol_and_alias_uses(self, symbols: SymbolMapper, source_map: SourceMap) -> None:
        """Do nothing: a symbol or an alias may be defined in another part."""

    def _ask_about_tool(self) -> bool:
        self.assumed_another_tool = self.surroundings.is_for_another_tool()
        return self.assumed_another_tool

    def _give_up(self, fault: InputError, outline: OpOutline) -> None:
        self._report(fault)
        self._excuse(outline)

    def _excuse(self, outline: OpOutline) -> None:
        kinds, texts = self.tokens.kinds, self.tokens.texts
        named = (
            n for n in range(outline.start, outline.end) if kinds[n] in Kind.VALUE + Kind.BLOCK
        )
        self.scopes.excused.update(texts[n].partition("#")[0] for n in named)

    def _report(self, fault: InputError) -> None:
        """Keep an error, unless its line or its cause has one already."""
        found = fault.diagnostics[0]
        if found.code == "limit":
            raise fault
        self._failures += 1
        was_broken, self.is_broken = self.is_broken, True
        place = found.location or self.tokens.location(0)
        causes: set[object] = {place.line}
        if alias := re.compile(ALIAS_USE).match(place.source.text, place.offset):
            if alias[0] in self.broken_aliases:
                return
            causes.add(alias[0])
        elif found.code == "type-mismatch":
            causes.add(place.text)
        is_a_guess = found.code == "ambiguous" and was_broken
        if self._reported.isdisjoint(causes) and not is_a_guess and self._failures <= MOST_ERRORS:
            self.errors.append(found)
        self._reported |= causes
