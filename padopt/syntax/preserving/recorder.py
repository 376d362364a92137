"""Splits the source text into the templates and comments of trivia.py while a file is read."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeVar

from padopt.diagnostics import Location
from padopt.ir import AffineMapAttr, Block, IntegerSetAttr, Operation, Region
from padopt.ir.interning import Term
from padopt.ir.locations import LocationAttr
from padopt.syntax.lexing.kinds import Kind
from padopt.syntax.lexing.lexer import Tokens
from padopt.syntax.parsing.outline import RegionOutline
from padopt.syntax.parsing.reader import PendingRegion, Use
from padopt.syntax.parsing.terms import ALIAS_USE, STRING, Terms, respell, squeeze
from padopt.syntax.preserving.trivia import (
    Anchor,
    Slot,
    Template,
    WrittenFile,
    WrittenLabel,
    WrittenOp,
    WrittenRegion,
    fingerprint,
)

A = TypeVar("A", bound=Anchor)
_TAB_WIDTH = 2
_MARGIN = re.compile(r"[ \t]*")


class Recorder:
    """Records the source text of ops; without `keeps_spelling`, only that of unknown ops."""

    def __init__(self, tokens: Tokens, terms: Terms, keeps_spelling: bool) -> None:
        self._tokens = tokens
        self._terms = terms
        self.file = WrittenFile()
        self.file.keeps_spelling = self.keeps_spelling = keeps_spelling
        # Aliases and resource sections that wait for the next op, as lines.
        self._waiting = Anchor()

    def _comment_after(self, index: int) -> str:
        rest = self._tokens.gap_before(index + 1).partition("\n")[0]
        return rest.rstrip() if "//" in rest else ""

    def _lines_before(self, index: int) -> list[str]:
        lines = self._tokens.gap_before(index).split("\n")[bool(index) :]
        lines = [line.strip() for line in lines]
        return lines if lines and lines[-1] else lines[:-1]

    def anchor(self, anchor: A, index: int) -> A:
        """Attach to the anchor the comments, blank lines and aliases before the token at
        `index`."""
        if self.keeps_spelling:
            anchor.before = self._waiting.before + self._lines_before(index)
            anchor.aliases, self._waiting = self._waiting.aliases, Anchor()
            anchor.start = index
            self.file.anchors.append(anchor)
        return anchor

    def top_level_text(self, start: int, end: int) -> None:
        """An alias or a resource section, which is printed again as it stands."""
        if self.keeps_spelling:
            text = self._today(self._tokens.span(start, end)) + self._comment_after(end - 1)
            if self._tokens.texts[start + 2] == "type":
                text = re.sub(r"=\s*type\b", "=", text, count=1)
            self._waiting.before += [*self._lines_before(start), text]
            if alias := self._terms.aliases.get(self._tokens.texts[start]):
                self._waiting.aliases[alias.term] = self._tokens.texts[start]

    def label(self, block: Block, start: int, end: int, names: Sequence[Use]) -> None:
        if self.keeps_spelling:
            block.written = label = self.anchor(WrittenLabel(), start)
            slots = {index: Slot("argument", 0, n) for n, index in enumerate(names)}
            label.text = self._template(
                label, start, end, slots | {start: Slot("successor", 0)}, {}
            )
            label.types = [argument.type for argument in block.arguments]
            label.after, label.last = self._comment_after(end - 1), end - 1

    def region_end(self, region: Region, outline: RegionOutline) -> None:
        if self.keeps_spelling:
            region.written = written = self.anchor(WrittenRegion(), outline.closing)
            written.opening = self._comment_after(outline.opening)
            written.opening_index = outline.opening
            written.starts_on_its_line = "\n" not in self._tokens.gap_before(outline.opening + 1)
            first, last = (self._tokens.offsets[n] for n in (outline.opening, outline.closing))
            if len(region.blocks) < 2 and self._tokens.source.text.find("\n", first, last) < 0:
                written.one_line_ops = [op for block in region.blocks for op in block.ops]
            for block in region.blocks:
                block.written = block.written or WrittenLabel()

    def op(
        self,
        op: Operation,
        written: WrittenOp,
        span: tuple[int, int, int],
        uses: Sequence[Use],
        pending: Sequence[PendingRegion],
    ) -> None:
        """Record an op's text.

        `span` has the indices of its first token, of its name, and after its end.
        """
        start, name, end = span
        texts, kinds = self._tokens.texts, self._tokens.kinds
        if not self.keeps_spelling:
            end = self._tokens.before_location(name + 1, end)
        op.written, written.location = written, op.location
        slots = {index: Slot("operand", n) for n, index in enumerate(uses)}
        by_name = {texts[index]: slot for index, slot in slots.items()}
        regions = {}
        positions = {region: n for n, region in enumerate(op.regions)}
        for region, outline, arguments in pending:
            position = positions[region]
            regions[outline.opening] = (Slot("region", position), outline.closing)
            for n, argument in enumerate(arguments):
                slot = by_name[texts[argument.name]] = Slot("argument", position, n)
                written.named_regions.add(position)
                if slots.setdefault(argument.name, slot).kind == "operand":
                    written.twins[position, n] = slots[argument.name].position
        index, successors = name, 0
        while index < end:
            if kinds[index] == Kind.BLOCK:
                slots[index], successors = Slot("successor", successors), successors + 1
            elif kinds[index] == Kind.VALUE and texts[index] in by_name:
                slots.setdefault(index, by_name[texts[index]])
            index = regions[index][1] + 1 if index in regions else index + 1
        if self.keeps_spelling and start < name:
            firsts = [r.index for r in op.results if (r.name or "").partition("#")[2] in ("", "0")]
            names = (index for index in range(start, name) if kinds[index] == Kind.VALUE)
            groups = {index: Slot("result", n) for index, n in zip(names, firsts, strict=True)}
            written.results = self._template(written, start, name, groups, {}, with_last_gap=True)
        written.text = self._template(written, name, end, slots, regions, line_of=start)
        if self.keeps_spelling:
            written.after, written.last = self._comment_after(end - 1), end - 1
            written.result_names = [result.name for result in op.results]
        if self.keeps_spelling or op.is_borrowed:
            written.fingerprint = fingerprint(op, written.text)

    def rename(self, written: WrittenOp, index: int, name: str) -> None:
        """Put today's name of the op in place of the token at `index`."""
        word, (first, *rest) = self._tokens.texts[index], written.text
        new = f'"{name}"' if word[0] == '"' else name
        written.text = [new + str(first).removeprefix(word), *rest]

    def aliased_bodies(self) -> None:
        """Keep the aliases inside other dialects' types and attributes."""
        for key, parts in self._terms.aliased_bodies.items():
            self.file.aliased_bodies[key] = [self._alias_in_body(part) for part in parts]

    def _alias_in_body(self, word: str) -> str | Term:
        alias = self._terms.aliases.get(word)
        # A location's alias may be defined after the IR, where a body could not refer to it.
        is_location = alias is not None and isinstance(alias.term, LocationAttr)
        return str(alias.term) if alias and is_location else self._alias(word)

    def _today(self, text: str) -> str:
        return respell(text) if self._terms.old_spellings else text

    def _template(
        self,
        anchor: Anchor,
        start: int,
        end: int,
        slots: Mapping[int, Slot],
        regions: Mapping[int, tuple[Slot, int]],
        line_of: int | None = None,
        with_last_gap: bool = False,
    ) -> Template:
        tokens, text = self._tokens, self._tokens.source.text
        first = tokens.offsets[start if line_of is None else line_of]
        indent = self._indent_at(first) if self.keeps_spelling else 0
        pieces: list[str | Slot | Term] = []
        done, last = tokens.offsets[start], start
        for index in sorted({*slots, *regions}):
            pieces += self._text(anchor, last, text[done : tokens.offsets[index]], indent)
            slot, last = regions.get(index) or (slots[index], index)
            pieces.append(slot)
            done = tokens.end_offset(last)
        stop = tokens.offsets[end] if with_last_gap else tokens.end_offset(end - 1)
        return [*pieces, *self._text(anchor, last, text[done:stop], indent)]

    def _indent_at(self, offset: int) -> int:
        """How far the line with that offset is indented."""
        source = self._tokens.source
        margin = _MARGIN.match(source.text, offset - Location(source, offset).column + 1)
        assert margin is not None
        return len(margin[0].expandtabs(_TAB_WIDTH))

    def _text(self, anchor: Anchor, index: int, text: str, indent: int) -> list[str | Term]:
        text = self._today(text)
        if not self.keeps_spelling:
            parts = re.split(rf"({STRING}|{ALIAS_USE})", squeeze(text))
            return [self._alias(part) for part in parts if part]
        if "\n" not in text:
            return [text]
        anchor.inside += [(index, c.rstrip()) for c in re.findall(rf"{STRING}|(//.*)", text) if c]

        def dedent(found: re.Match[str]) -> str:
            return "\n" + " " * (len(found[1].expandtabs(_TAB_WIDTH)) - indent)

        return [re.sub(r"[ \t]*\n([ \t]*)", dedent, text)]

    def _alias(self, word: str) -> str | Term:
        if word not in self._terms.aliases:
            return word
        term = self._terms.aliases[word].term
        if not isinstance(term, AffineMapAttr | IntegerSetAttr):
            self.file.foreign_aliases.setdefault(term, word)
        return term
