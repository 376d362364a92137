"""Prints ops as mlir-opt does. Formats and hand-written directives use its public methods."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from padopt.affine import AffineMap
from padopt.diagnostics import Location, error
from padopt.ir import (
    Attribute,
    Block,
    BlockArgument,
    FunctionType,
    Operation,
    Region,
    Size,
    Type,
    UnknownOp,
    Value,
)
from padopt.ir.attributes import quote, spell_entries
from padopt.ir.interning import Term
from padopt.ir.locations import debug_location
from padopt.ir.types import spell_results
from padopt.syntax.formats import compiled_format
from padopt.syntax.preserving.trivia import Slot, Template, WrittenOp, fingerprint, written_of
from padopt.syntax.printing.aliases import Spellings
from padopt.syntax.printing.names import Names


class PrintOptions(NamedTuple):
    generic: bool = False
    debug_info: bool = False
    local_scope: bool = False
    keep_names: bool = False
    llvm: int | None = None
    """The version of LLVM to write for. By default it is the one that the input came from."""


@cache
def _printed_name(name: str, default_dialect: str) -> str:
    name = name.partition("<")[0]  # See `Operation.mlir_name`.
    dialect, _, short = name.partition(".")
    return short if dialect == default_dialect and "." not in short else name


class Printer:
    """Spells the parts of ops. Call its methods in the order of the text, which numbers aliases."""

    def __init__(self, options: PrintOptions, names: Names, spellings: Spellings) -> None:
        self.options = options
        self._names = names
        self._stand_ins = names.respelling.stand_ins
        spellings.packs_bits = names.respelling.packs_bits
        self.value = names.values.__getitem__
        """The name of a value."""
        self.term = spellings.__getitem__
        """A type or an attribute, or its alias."""
        self._without_new_alias = spellings.without_new_alias
        self.indent = ""
        """The indent of the op that is being printed."""
        self._default_dialect = "builtin"
        self.argument_locations: list[Term] = []
        self._predecessors: dict[Block, list[str]] = {}

    def values(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.value, values))

    def sizes(self, sizes: Iterable[Size]) -> str:
        return ", ".join([str(s) if isinstance(s, int) else self.value(s) for s in sizes])

    def types(self, types: Iterable[Type]) -> str:
        return ", ".join(map(self.term, types))

    def typed_values(self, values: Sequence[Value]) -> str:
        """`%a, %b : i32, f32`, or nothing."""
        return f"{self.values(values)} : {self.types([v.type for v in values])}" if values else ""

    def arrow_types(self, types: Sequence[Type]) -> str:
        """` -> a`, ` -> (a, b)` or nothing."""
        return f" -> {spell_results(types, self.term)}" if types else ""

    def subscripts(self, map_: AffineMap, operands: Sequence[Value]) -> str:
        """`%i + 1, symbol(%n)`, without brackets."""

        def symbol(position: int) -> str:
            return f"symbol({self.value(operands[map_.num_dims + position])})"

        return ", ".join(r.format(lambda n: self.value(operands[n]), symbol) for r in map_.results)

    def dictionary(self, entries: Iterable[tuple[str, Attribute]]) -> str:
        """` {key = value}` in the order given, or nothing."""
        text = spell_entries(entries, self.term)
        return "" if text == "{}" else " " + text

    def argument_attributes(self, entries: Iterable[tuple[str, Attribute]]) -> str:
        """The dictionary of a named argument. As in mlir-opt, it makes no alias of its own."""
        text = spell_entries(entries, self._without_new_alias)
        return "" if text == "{}" else " " + text

    def attributes(self, op: Operation, elided: Collection[str], *, keyword: bool = False) -> str:
        """The op's dictionary, without the `elided` keys and the properties at their default."""
        usual = op.schema.usual
        entries = [
            (k, v) for k, v in op.attributes.items() if k not in elided and usual.get(k) is not v
        ]
        return " attributes" * keyword + self.dictionary(sorted(entries)) if entries else ""

    def argument(self, value: BlockArgument, attributes: str = "") -> str:
        """`%name: type`, then `attributes`, then its location if locations are printed."""
        text = f"{self.value(value)}: {self.term(value.type)}{attributes}"
        if not self.options.debug_info:
            return text
        # As in mlir-opt, an argument's location gets an alias, but is printed in full.
        self.argument_locations.append(location := debug_location(value.location))
        self.term(location)
        return f"{text} {location.spell(self.term)}"

    def block_name(self, block: Block) -> str:
        return self._names.blocks[block]

    def region(
        self, region: Region, *, arguments: bool = True, terminator: bool | None = None
    ) -> str:
        """`{ ... }`. Turn `arguments` off if the op has named them.

        By default a terminator is left out if it is implicit and says nothing.
        """
        holder = region.parent
        assert holder is not None
        outer = self.indent, self._default_dialect
        self.indent, self._default_dialect = self.indent + "  ", holder.default_dialect
        pieces = ["{", self._region_opening(region)]
        for block in region.blocks:
            is_entry = block is region.blocks[0]
            pieces += self._label(block, outer[0], is_entry, arguments)
            last = block.last if is_entry and self._omits_last(block, terminator) else None
            op = block.first
            while op is not last and op is not None:
                pieces += self.lines(op)
                op = op.next
        pieces += (self._region_closing(region), outer[0], "}")
        self.indent, self._default_dialect = outer
        return "".join(pieces)

    def _region_opening(self, region: Region) -> str:
        return "\n"

    def _region_closing(self, region: Region) -> str:
        return ""

    def _omits_last(self, block: Block, terminator: bool | None) -> bool:
        last, holder = block.last, block.parent_op
        if terminator or last is None or not last.is_terminator or holder is None:
            return False
        if terminator is not None:
            return True
        holds_ops = any(inner.first for region in last.regions for inner in region.blocks)
        if last.operands or holds_ops or last.discardable_attributes:
            return False
        bodies = zip(holder.schema.regions, holder.regions, strict=False)
        return any(body.implicit for body, region in bodies if region is block.parent)

    def _label(self, block: Block, indent: str, is_entry: bool, arguments: bool) -> Sequence[str]:
        is_empty = block.first is None and self._is_generic(block.parent_op)
        if is_entry and not (arguments and block.arguments) and not is_empty:
            return ()
        listed = f"({', '.join(map(self.argument, block.arguments))})" if block.arguments else ""
        return indent, self.block_name(block), listed, ":", self._label_comment(block), "\n"

    def _label_comment(self, block: Block) -> str:
        assert block.parent is not None
        if block is block.parent.block:
            return ""
        if block not in self._predecessors:
            self._predecessors |= {b: [] for b in block.parent.blocks}
            for source in block.parent.blocks:
                for target in source.last.successors if source.last else ():
                    self._predecessors[target].append(self.block_name(source))
        sources = self._predecessors[block]
        if len(sources) > 1:
            return f"  // {len(sources)} preds: {', '.join(sources)}"
        return f"  // pred: {sources[0]}" if sources else "  // no predecessors"

    def _is_generic(self, op: Operation | None) -> bool:
        return self.options.generic or op is None or op.format is None

    def lines(self, op: Operation) -> Sequence[str]:
        """The whole op, from its indent to its line end."""
        location = self._location(op.location) if self.options.debug_info else ""
        return self.indent, self._results(op), self._body(op), location, "\n"

    def inline(self, op: Operation) -> str:
        """The op without its results, for a parent op that prints it on the parent's own line."""
        if self.options.debug_info:
            self._location(op.location)  # Not printed, but it still gets an alias.
        return self._body(op)

    def _location(self, location: Location) -> str:
        text = self.term(debug_location(location))
        return f" loc({text})" if text[0] == "#" else " " + text

    def _results(self, op: Operation) -> str:
        if len(op.results) == 1:
            return self.value(op.results[0]) + " = "
        return self._names.results(op) + " = " if op.results else ""

    def _body(self, op: Operation) -> str:
        op = self._stand_ins.get(op, op)
        if op.format is not None and not self.options.generic:
            kept = written_of(op) if op.is_borrowed else None
            if kept and kept.fingerprint == fingerprint(op, kept.text):
                return self._fill(kept.text, op)
            name = _printed_name(op.name, self._default_dialect)
            return name + compiled_format(type(op)).write(op, self)
        if not (isinstance(op.written, WrittenOp) and op.written.is_foreign):
            return self._generic(op)
        if self.options.generic:
            message = f"'{op.name}' is not an op that padopt knows, so it has no generic form"
            raise error("no-generic-form", message, op.location)
        return self._fill(op.written.text, op)

    def _fill(self, template: Template, op: Operation) -> str:
        assert isinstance(op.written, WrittenOp)
        named = op.written.named_regions
        pieces = []
        for piece in template:
            if isinstance(piece, str):
                pieces.append(self._reindent(piece, self.indent))
            elif not isinstance(piece, Slot):
                pieces.append(self.term(piece))
            elif piece.kind == "operand":
                pieces.append(self.value(op.operands[piece.position]))
            elif piece.kind == "result":
                pieces.append(self.value(op.results[piece.position]).partition("#")[0])
            elif piece.kind == "successor":
                pieces.append(self.block_name(op.successors[piece.position]))
            elif piece.kind == "argument":
                pieces.append(
                    self.value(op.regions[piece.position].block.arguments[piece.argument])
                )
            else:
                region = op.regions[piece.position]
                pieces.append(self.region(region, arguments=piece.position not in named))
        return "".join(pieces)

    def _reindent(self, text: str, indent: str) -> str:
        """Indent the text's continuation lines under the op. Blank ones stay empty."""
        return re.sub(r"\n(?!\n)", "\n" + indent, text) if "\n" in text else text

    def _generic(self, op: Operation) -> str:
        # mlir-opt numbers aliases in this order, which is not that of the text.
        regions = ", ".join([self.region(region, terminator=True) for region in op.regions])
        signature = self.term(FunctionType(tuple(op.operand_types), tuple(op.result_types)))
        entries = sorted({**op.attributes, **op.derived_attributes()}.items())
        for _, attribute in entries:
            self.term(attribute)
        inherent = op.schema.inherent
        properties = self.dictionary(e for e in entries if e[0] in inherent)[1:]
        if isinstance(op, UnknownOp) and op.properties is not None:
            properties = self.term(op.properties)
        successors = ", ".join(map(self.block_name, op.successors))
        return "".join(
            [
                f"{quote(op.mlir_name)}({self.values(op.operands)})",
                f"[{successors}]" if successors else "",
                f" <{properties}>" if properties else "",
                f" ({regions})" if regions else "",
                self.dictionary(e for e in entries if e[0] not in inherent),
                f" : {signature}",
            ]
        )
