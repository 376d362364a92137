"""Prints for `--keep-names`: untouched ops as they were written, with every comment."""

from collections.abc import Sequence

from padopt.diagnostics import Location
from padopt.ir import Block, Operation, Region
from padopt.ir.locations import AnnotatedLocation
from padopt.syntax.aliases import Spellings
from padopt.syntax.names import Names
from padopt.syntax.printer import Printer, PrintOptions
from padopt.syntax.written import (
    Anchor,
    Slot,
    WrittenFile,
    WrittenLabel,
    WrittenRegion,
    fingerprint,
    written_of,
)

Inheritance = dict[Anchor | Operation, list[Anchor]]
"""For an anchor or a new op, the anchors that are gone and whose comments it prints."""


def print_kept(root: Operation, file: WrittenFile, options: PrintOptions, names: Names) -> str:
    printer = _KeepingPrinter(options, names, {})
    text = printer.file(root, file)
    heirs = _find_heirs(file, printer)
    return _KeepingPrinter(options, names, heirs).file(root, file) if heirs else text


def _comments(anchor: Anchor) -> list[str]:
    """All of an anchor's lines, for when it is gone."""
    opening = anchor.opening if isinstance(anchor, WrittenRegion) else ""
    own = [line.strip() for line in (opening, *anchor.inside, anchor.after) if line]
    return anchor.before + own


def _find_heirs(file: WrittenFile, printer: "_KeepingPrinter") -> Inheritance:
    """Comments go to the ops that took their op's place, or else to whatever came next."""
    heirs: Inheritance = {}
    following: Anchor | Operation = file
    for anchor in reversed(file.anchors):
        if anchor in printer.printed:
            following = anchor
        elif _comments(anchor):
            # An alias must stay outside regions, and before its uses.
            made = None if anchor.aliases else printer.made_from.get(anchor.location)
            heirs.setdefault(made or following, []).insert(0, anchor)
    return heirs


class _KeepingPrinter(Printer):
    def __init__(self, options: PrintOptions, names: Names, heirs: Inheritance) -> None:
        self._spellings = Spellings()
        super().__init__(options, names, self._spellings)
        self._heirs = heirs
        self.printed: set[Anchor] = set()
        self.made_from: dict[Location | None, Operation] = {}
        """For a place in the source, the first op of the last run of new ops that came from it."""

    def file(self, root: Operation, file: WrittenFile) -> str:
        is_bare = file.has_implicit_module and not root.attributes
        ops = root.regions[0].block.ops if is_bare else [root]
        return "".join([*(piece for op in ops for piece in self.lines(op)), self._before(file)])

    def _before(self, anchor: Anchor | Operation, own: Sequence[str] = ()) -> str:
        gone = self._heirs.get(anchor, [])
        lines = [line for lost in gone for line in _comments(lost)]
        if isinstance(anchor, Anchor):
            self.printed.add(anchor)
            # Blank lines around an op that is gone must not pile up.
            is_doubled = lines[-1:] == [""] == anchor.before[:1]
            lines += [*anchor.before[is_doubled:], *own]
            gone = [*gone, anchor]
        for source in gone:
            self._spellings.update(source.aliases)
        return "".join([f"{self.indent}{line}\n" if line else "\n" for line in lines])

    def lines(self, op: Operation) -> Sequence[str]:
        written = written_of(op)
        if written is None:
            previous = op.previous
            if previous is None or previous.written or previous.location is not op.location:
                self.made_from[op.location] = op
            return self._before(op), self.indent, self._anew(op), "\n"
        is_reprinted = self.options.generic or self.options.debug_info and not written.is_foreign
        is_untouched = written.is_foreign or written.fingerprint == fingerprint(op, written.text)
        if is_reprinted or not (written.text and is_untouched):
            before = self._before(written, written.inside)
            return before, self.indent, self._anew(op), written.after, "\n"
        before = self._before(written)
        results = self._fill(written.results, op) or (self._results(op) if op.is_used else "")
        return before, self.indent, results, self._fill(written.text, op), written.after, "\n"

    def _anew(self, op: Operation) -> str:
        is_located = self.options.debug_info or isinstance(op.location, AnnotatedLocation)
        text = self._results(op) + self._body(op) + self._location(op.location) * is_located
        # A last space would not survive a second printing.
        return text.rstrip(" ")

    def region(
        self, region: Region, *, arguments: bool = True, terminator: bool | None = None
    ) -> str:
        holder = region.parent
        is_inline = holder is not None and holder.has_inline_region and not self.options.generic
        if is_inline and (text := self._sole_untouched_op(region.block)) is not None:
            return f"{{ {text} }}"
        return super().region(region, arguments=arguments, terminator=terminator)

    def _sole_untouched_op(self, block: Block) -> str | None:
        """Its text, if the block's terminator is implicit and there is no comment to keep."""
        op, region = block.first, block.parent
        if op is None or region is None or op.next is None or op.next.written is not None:
            return None
        written = written_of(op)
        if written is None or written.results or not written.text:
            return None
        anchors = [a for a in (written, region.written) if isinstance(a, Anchor)]
        if any(map(_comments, anchors)) or written.fingerprint != fingerprint(op, written.text):
            return None
        return self._fill(written.text, op)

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
