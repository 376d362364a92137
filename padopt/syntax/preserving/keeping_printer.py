"""Prints for `--keep-names`: untouched ops as they were written, with every comment."""

import re
from collections.abc import Sequence

from padopt.diagnostics import Location
from padopt.ir import Block, Operation, Region
from padopt.ir.locations import AnnotatedLocation
from padopt.syntax.preserving.comment_placement import (
    Place,
    Placement,
    Printed,
    has_comments,
    place_comments,
)
from padopt.syntax.preserving.trivia import (
    Anchor,
    Slot,
    WrittenFile,
    WrittenLabel,
    WrittenOp,
    WrittenRegion,
    fingerprint,
    written_of,
)
from padopt.syntax.printing.aliases import Spellings
from padopt.syntax.printing.names import Names
from padopt.syntax.printing.printer import Printer, PrintOptions

_LONGEST_COPIED = 2000
"""Longer source text, which mostly holds weights, is passed on as a piece of its own."""


def print_kept(
    root: Operation, file: WrittenFile, options: PrintOptions, names: Names
) -> list[str]:
    """The text of the file, in pieces."""
    printer = _KeepingPrinter(options, names, Placement({}, set()))
    pieces = printer.file(root, file)
    placement = place_comments(file, printer.printed, printer.made_from)
    if placement.comments:
        return _KeepingPrinter(options, names, placement).file(root, file)
    return pieces


def _is_made_with(op: Operation, other: Operation | None) -> bool:
    return other is not None and other.written is None and other.location is op.location


def _on_one_line(text: str, region: Region, source: WrittenRegion) -> str | None:
    """The region's text on one line, if it was written so and has the same ops and no comment."""
    if source.one_line_ops is None or "//" in text or len(region.blocks) > 1:
        return None
    ops = [op for block in region.blocks for op in block.ops]
    if ops and ops[-1].is_terminator and ops[-1].written is None:
        ops.pop()
    lines = [line.strip() for line in text.split("\n")[1:-1]]
    if ops != source.one_line_ops or sum(line[:1] != "^" for line in lines) != len(ops):
        return None
    return f"{{ {' '.join(lines)} }}" if lines else "{}"


class _KeepingPrinter(Printer):
    def __init__(self, options: PrintOptions, names: Names, placement: Placement) -> None:
        self._spellings = Spellings()
        super().__init__(options, names, self._spellings)
        self._placement = placement
        self._long_texts: list[str] = []
        self.printed: dict[Place, Printed] = {}
        self._outermost: Place = Anchor()
        self.made_from: dict[Location | None, Operation] = {}
        """For a place in the source, the first op of the last run of new ops that came from it."""

    def file(self, root: Operation, file: WrittenFile) -> list[str]:
        is_bare = file.has_implicit_module and not root.attributes
        ops = root.regions[0].block.ops if is_bare else [root]
        text = "".join([*(piece for op in ops for piece in self.lines(op)), self._before(file)])
        pieces = text.split("\r") if self._long_texts else [text]
        pieces[1::2] = [self._long_texts[int(number)] for number in pieces[1::2]]
        return pieces

    def _set_aside(self, text: str) -> str:
        """Replace long text by a placeholder: its number between CRs, which no source contains."""
        if len(text) <= _LONGEST_COPIED:
            return text
        self._long_texts.append(text)
        return f"\r{len(self._long_texts) - 1}\r"

    def _reindent(self, text: str, indent: str) -> str:
        return super()._reindent(text, indent) if "\n" in text else self._set_aside(text)

    def _before(self, anchor: Place, own: Sequence[str] = ()) -> str:
        if not self.indent:
            self._outermost = anchor
        self.printed[anchor] = Printed(len(self.printed), self._outermost)
        gone = self._placement.comments.get(anchor, ())
        lines = [line for comments in gone for line in comments.lines]
        for comments in gone:
            self._spellings.update(comments.aliases)
        if isinstance(anchor, Anchor):
            # Blank lines around an op that is gone must not pile up.
            before = [] if anchor in self._placement.left_behind else anchor.before
            is_doubled = lines[-1:] == [""] == before[:1]
            lines += [*before[is_doubled:], *own]
            self._spellings.update(anchor.aliases)
        elif anchor.previous is None and lines[:1] == [""]:
            del lines[0]
        if not self.indent:
            lines = list(map(self._set_aside, lines))
        return "".join([f"{self.indent}{line}\n" if line else "\n" for line in lines])

    def lines(self, op: Operation) -> Sequence[str]:
        written = written_of(op)
        if written is None:
            if not (_is_made_with(op, op.previous) or _is_made_with(op, op.parent_op)):
                self.made_from[op.location] = op
            return self._before(op), self.indent, self._anew(op), "\n"
        is_reprinted = self.options.generic or self.options.debug_info and not written.is_foreign
        if is_reprinted or not self._is_untouched(op, written):
            before = self._before(written, [comment for _, comment in written.inside])
            return before, self.indent, self._anew(op), written.after, "\n"
        before = self._before(written)
        results = self._kept_results(op, written) or (self._results(op) if op.is_used else "")
        return before, self.indent, results, self._fill(written.text, op), written.after, "\n"

    def _is_untouched(self, op: Operation, written: WrittenOp) -> bool:
        if not written.text or op in self._names.respelling.outdated:
            return False
        return written.is_foreign or written.fingerprint == fingerprint(op, written.text)

    def _kept_results(self, op: Operation, written: WrittenOp) -> str:
        # A rewrite that renames one result of `%r:2` splits the group.
        if written.results and written.result_names != [result.name for result in op.results]:
            return self._results(op)
        return self._fill(written.results, op)

    def _anew(self, op: Operation) -> str:
        is_located = self.options.debug_info or isinstance(op.location, AnnotatedLocation)
        text = self._results(op) + self._body(op) + self._location(op.location) * is_located
        # A space at the end of a line would not survive a second printing.
        return text.replace(" \n", "\n").rstrip(" ")

    def region(
        self, region: Region, *, arguments: bool = True, terminator: bool | None = None
    ) -> str:
        source, holder = region.written, region.parent
        if self.options.generic or not isinstance(source, WrittenRegion) or holder is None:
            return super().region(region, arguments=arguments, terminator=terminator)
        if holder.has_inline_region and (text := self._sole_untouched_op(region.block, source)):
            return text
        text = super().region(region, arguments=arguments, terminator=terminator)
        return _on_one_line(text, region, source) or text

    def _sole_untouched_op(self, block: Block, source: WrittenRegion) -> str | None:
        """The block's only op in braces, or None if it has changed or has a comment."""
        op = block.first
        if op is None or op.next is None or op.next.written is not None:
            return None
        written = written_of(op)
        if written is None or written.results or not self._is_untouched(op, written):
            return None
        if has_comments(written) or has_comments(source):
            return None
        text = self._fill(written.text, op)
        if source.starts_on_its_line:
            return f"{{ {text} }}"
        return "{" + re.sub(r"\n(?!\n)", "\n  ", f"\n{self.indent}{text}") + f"\n{self.indent}}}"

    def _region_opening(self, region: Region) -> str:
        return (region.written.opening if isinstance(region.written, WrittenRegion) else "") + "\n"

    def _region_closing(self, region: Region) -> str:
        return self._before(region.written) if isinstance(region.written, WrittenRegion) else ""

    def _omits_last(self, block: Block, terminator: bool | None) -> bool:
        last = block.last
        if last is None or last.written is not None:
            return False
        return super()._omits_last(block, terminator)

    def _label(self, block: Block, indent: str, is_entry: bool, arguments: bool) -> Sequence[str]:
        label = block.written
        if not (isinstance(label, WrittenLabel) and label.text and (arguments or not is_entry)):
            return super()._label(block, indent, is_entry, arguments)
        if label.types != [argument.type for argument in block.arguments]:
            return super()._label(block, indent, is_entry, arguments)
        pieces = [self._before(label), indent]
        for piece in label.text:
            if not isinstance(piece, Slot):
                pieces.append(self._reindent(str(piece), indent))
            elif piece.kind == "argument":
                pieces.append(self.value(block.arguments[piece.argument]))
            else:
                pieces.append(self.block_name(block))
        return [*pieces, label.after, "\n"]

    def _label_comment(self, block: Block) -> str:
        return ""
