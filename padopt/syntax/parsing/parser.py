"""Builds the IR of a file from its outline."""

import re
from collections.abc import Callable, Sequence
from math import prod

from padopt.diagnostics import Diagnostic, InputError, Location, Note, Source, error
from padopt.ir import Block, Operation, Region, op_class
from padopt.ir.locations import AnnotatedLocation, FileLoc
from padopt.ir.registry import BASE_LLVM, REGISTRY
from padopt.syntax.lexing.grammar import Token
from padopt.syntax.lexing.kinds import Kind
from padopt.syntax.lexing.lexer import abbreviate
from padopt.syntax.lexing.marks import RESULT_LIST
from padopt.syntax.limits import MAX_RESULTS, allow_deep_recursion
from padopt.syntax.parsing.finalize_op import complete_regions, keep_meaning, upgrade
from padopt.syntax.parsing.op_maker import OpMaker
from padopt.syntax.parsing.op_names import OldOp, is_renamed
from padopt.syntax.parsing.op_syntax import OpSyntax
from padopt.syntax.parsing.outline import OpOutline, outline, tokenize
from padopt.syntax.parsing.reader import Argument, PendingRegion, Reader
from padopt.syntax.parsing.resources import read_resources
from padopt.syntax.parsing.scopes import Scopes
from padopt.syntax.parsing.terms import Terms
from padopt.syntax.parsing.unknown_ops import doubtful_arguments
from padopt.syntax.preserving.recorder import Recorder
from padopt.syntax.preserving.trivia import WrittenOp, is_foreign, written_of

_ONE_RESULT = Kind.VALUE + "="


def parse(
    source: Source,
    *,
    implicit_module: bool = True,
    keep_spelling: bool = False,
    warn: Callable[[Diagnostic], None] | None = None,
) -> Operation:
    """The file's one module, or else a new module that holds its ops. Raises InputError.

    The result is not verified. `keep_spelling` keeps what printing with `keep_names` needs.
    """
    return Parser(source, keep_spelling, warn).read_file(implicit_module)


class Parser:
    """Reads one file. A subclass may watch the ops and the names through these two classes."""

    maker_class = OpMaker
    scopes_class = Scopes

    def __init__(
        self, source: Source, keep_spelling: bool, warn: Callable[[Diagnostic], None] | None
    ) -> None:
        self.tokens = tokenize(source)
        self.terms = Terms(source)
        self.scopes = self.scopes_class(self.tokens)
        self.reader = Reader(self.tokens, self.terms, self.scopes.block_named, warn)
        self.recorder = Recorder(self.tokens, self.terms, keep_spelling)
        self.old: list[OldOp] = []
        self.explicit_bodies: list[Operation] = []
        self.has_unknown_ops = False
        self.warn = warn
        self.syntax = OpSyntax(self.reader)
        self.maker = self.maker_class(self.reader, self.syntax, self.scopes)

    def read_file(self, implicit_module: bool) -> Operation:
        allow_deep_recursion()
        items = outline(self.tokens)
        # Aliases come first, since those of locations may follow their uses.
        for item in items:
            if isinstance(item, Token) and item.type == "ALIAS":
                self.read_alias(item.offset, item.value)
            elif isinstance(item, Token):
                read_resources(self.tokens, self.terms, item.offset, self.recorder.file.resources)
        body = Block()
        module = op_class("builtin.module")(regions=[Region(body)])
        whole_file = FileLoc(self.tokens.source.name, (0, 0), (0, 0))
        module.location = AnnotatedLocation(self.tokens.location(0), whole_file)
        for item in items:
            if isinstance(item, Token):
                self.recorder.top_level_text(item.offset, item.value)
            else:
                self.read_ops(item, body, module)
        self.scopes.finish()
        self.report_tolerated()
        self.recorder.aliased_bodies()
        file = self.recorder.anchor(self.recorder.file, self.tokens.kinds.index(Kind.END))
        file.llvm = max(self.reader.llvm, self.terms.llvm)
        if file.llvm > BASE_LLVM:
            self.refuse_ambiguous_bits()
        self.upgrade(module)
        root, ops = module, body.ops
        if len(ops) == 1 and (type(ops[0]) is type(module) or not implicit_module):
            root = ops[0]
            root.detach()
        elif not implicit_module:
            message = f"expected one top-level operation, found {len(ops)}"
            raise error("syntax", message, ops[1].location if ops else module.location)
        file.has_implicit_module = root is module
        root.written = written = written_of(root) or WrittenOp()
        written.file = file
        return root

    def refuse_ambiguous_bits(self) -> None:
        """In a file from LLVM 24, refuse one byte for up to eight i1: 22 reads it otherwise."""
        from padopt.syntax.parsing.hex_bits import hex_bit_literals

        source = self.tokens.source
        has_one_byte = re.search(r'"0x\w\w"', source.text)
        for start, digits, shape in hex_bit_literals(source.text) if has_one_byte else ():
            if len(digits) == 2 and digits.upper() not in ("00", "FF") and 1 < prod(shape) <= 8:
                message = (
                    "LLVM 22 reads this byte as eight i1 elements, and LLVM 24 as one for all;"
                    " write them as true and false"
                )
                raise error("ambiguous", message, Location(source, start))

    def upgrade(self, module: Operation) -> None:
        for op in self.old:
            upgrade(op)
        for named in self.explicit_bodies:
            keep_meaning(named)
        names = self.maker.old_names | self.terms.old_spellings
        if names or self.maker.may_need_repairs:
            for upgrader in REGISTRY.upgraders:
                upgrader.repair(module, names, self.warn)
        if self.warn is not None:
            for name, location in self.maker.strays.items():
                message = f"'{abbreviate(name)}' is not in LLVM 22, and is left as it is"
                self.warn(Diagnostic("warning", "no-upgrade", message, location))

    def report_tolerated(self) -> None:
        """Report `1 : f32`, which LLVM refuses: as a warning in another project's file."""
        if self.terms.tolerated and not self.has_unknown_ops:
            raise InputError(*self.terms.tolerated)
        if self.warn is not None:
            for fault in self.terms.tolerated:
                self.warn(fault._replace(severity="warning"))

    def read_alias(self, start: int, end: int) -> None:
        tokens, name = self.tokens, self.tokens.texts[start]
        if "." in name or name in self.terms.aliases:
            fault = "has a dot, like a dialect's name" if "." in name else "is defined twice"
            raise tokens.error(start, f"the alias '{abbreviate(name)}' {fault}")
        # Up to LLVM 14, a type alias was `!name = type ...`.
        value = start + 2 + (tokens.texts[start + 2] == "type")
        if value >= end:
            raise tokens.error(start + 1, "expected the value of the alias after '='")
        self.terms.define(name, tokens.span(value, end), tokens.offsets[value])

    def read_ops(self, outline_: OpOutline, block: Block, holder: Operation) -> None:
        """Read the ops of one outline.

        There are several if an op starts with a name that has no dialect prefix, which the lexer
        cannot mark.
        """
        end = self.read_op(outline_, block, holder)
        while end < outline_.end:
            regions = [region for region in outline_.regions if region.opening > end]
            end = self.read_op(OpOutline(end, outline_.end, regions), block, holder)

    def read_op(self, outline_: OpOutline, block: Block, holder: Operation) -> int:
        """Read one op into the block, and return the index after its last token."""
        start = name = outline_.start
        groups: list[tuple[int, int]] = []
        if self.tokens.kinds.startswith(_ONE_RESULT, start):
            name, groups = start + 2, [(start, 1)]
        elif results := RESULT_LIST.match(self.tokens.kinds, start):
            name, groups = results.end(), self.result_groups(start, results.end())
        op, state, end = self.maker.make(outline_, name, holder, groups)
        block.insert(op)
        is_kept = self.recorder.keeps_spelling or op.written is not None
        written = self.recorder.anchor(written_of(op) or WrittenOp(), start) if is_kept else None
        if op.regions:
            for region in state.written:
                self.read_region(region, op)
            if self.tokens.kinds[name] != Kind.STRING:
                complete_regions(op, state.written)
            elif op.has_implied_body:
                self.explicit_bodies.append(op)
        if name == start + 2 and len(op.results) == 1:
            self.scopes.define(start, op.results)
        elif groups:
            self.name_results(op, groups)
        elif op.results and op.previous and is_foreign(op.previous):
            self.check_stands_alone(op, start)
        if op.is_unknown:
            self.has_unknown_ops = True
            # Only in a graph region, or after a label, can a use come before its definition.
            if holder.has_graph_regions or block.name:
                for index in doubtful_arguments(self.tokens, state.written):
                    self.scopes.doubt(index)
        elif op.is_borrowed:
            self.has_unknown_ops = True
        elif isinstance(op, OldOp):
            self.old.append(op)
        if written is not None:
            written.llvm = state.llvm
            self.recorder.op(op, written, (start, name, end), state.uses, state.written)
            if not op.is_unknown and is_renamed(self.tokens.texts[name], op, holder):
                self.recorder.rename(written, name, op.name)
        return end

    def check_stands_alone(self, op: Operation, start: int) -> None:
        """Refuse an op that may be a part of the unknown op before it on the same line."""
        if "\n" not in self.tokens.gap_before(start):
            message = (
                f"cannot tell whether '{op.name}' is an op or a part of the unknown op before it;"
                " start each op on a line of its own"
            )
            raise self.tokens.error(start, message, code="ambiguous")

    def result_groups(self, start: int, name: int) -> list[tuple[int, int]]:
        """The index of each result name, and how many results it stands for."""
        reader = self.reader
        reader.begin(OpOutline(start, name, []), start)
        groups = [
            (start + value, 1 if size is None else reader.at(start + size).integer())
            for value, size in self.syntax.results()
        ]
        for index, count in groups:
            if not 0 < count <= MAX_RESULTS:
                raise reader.error(f"a name stands for 1 to {MAX_RESULTS:,} results", index)
        return groups

    def name_results(self, op: Operation, groups: list[tuple[int, int]]) -> None:
        named = 0
        for index, count in groups:
            if named + count <= len(op.results):
                self.scopes.define(index, op.results[named : named + count])
            named += count
        if named != len(op.results):
            message = f"'{op.name}' has {len(op.results)} results here, but {named} are named"
            raise self.tokens.error(groups[0][0], message)

    def read_region(self, pending: PendingRegion, holder: Operation) -> None:
        region, outline_, arguments = pending
        self.scopes.enter(may_shadow=is_foreign(holder))
        items = outline_.items
        block = None
        if arguments or (items and isinstance(items[0], OpOutline)):
            region.append(block := Block())
            self.define_arguments(block, arguments)
        for item in items:
            if isinstance(item, OpOutline):
                assert block is not None
                self.read_ops(item, block, holder)
            elif arguments and item is items[0] and not is_foreign(holder):
                note = Note("they are named here", self.tokens.location(arguments[0].name))
                message = "this region's arguments are already named, so it takes no entry label"
                raise self.tokens.error(item.offset, message, note)
            else:
                block = self.read_label(item, region)
        self.scopes.leave()
        self.recorder.region_end(region, outline_)

    def read_label(self, label: Token, region: Region) -> Block:
        reader, start = self.reader, label.offset
        reader.begin(OpOutline(start, label.value, []), start)
        arguments = []
        for name, type_at, location_at in self.syntax.label():
            reader.position = start + type_at
            arguments.append(Argument(start + name, reader.type(), reader.location(start + name)))
            if location_at is not None and reader.position == start + location_at:
                raise reader.expected("')'")  # It has the shape of `loc(...)`, but another name.
        region.append(block := self.scopes.define_block(label.offset))
        self.define_arguments(block, arguments)
        self.recorder.label(block, label.offset, label.value, [a.name for a in arguments])
        return block

    def define_arguments(self, block: Block, arguments: Sequence[Argument]) -> None:
        for name, type_, location in arguments:
            value = block.add_argument(type_)
            value.place = location or self.tokens.location(name)
            self.scopes.define(name, [value])
