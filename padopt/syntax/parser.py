"""Builds the IR of a file from its outline."""

import re
from collections.abc import Callable, Iterator, Sequence

from padopt.diagnostics import Diagnostic, InputError, Location, Note, Source, error
from padopt.ir import NOWHERE, Block, Invalid, Operation, Region, UnknownOp, find_op, op_class
from padopt.ir.locations import AnnotatedLocation, FileLoc
from padopt.ir.verifier import verify_signature
from padopt.syntax.grammar import Lexeme
from padopt.syntax.limits import MAX_RESULTS, allow_deep_recursion
from padopt.syntax.op_names import OldOp, current_op, near_miss, old_ops
from padopt.syntax.op_reading import Plan, read_custom, read_generic
from padopt.syntax.outline import RESULTS, OpOutline, outline, split_words
from padopt.syntax.reader import Argument, PendingRegion, Reader, Use
from padopt.syntax.recorder import Recorder
from padopt.syntax.resources import read_resources
from padopt.syntax.scopes import Scopes
from padopt.syntax.terms import Terms
from padopt.syntax.unknown_ops import doubtful_arguments, read_unknown
from padopt.syntax.words import abbreviate
from padopt.syntax.written import WrittenOp, is_foreign, written_of

_RESULTS = re.compile(RESULTS)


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
    allow_deep_recursion()
    return _Parser(source, keep_spelling, warn).read_file(implicit_module)


class _Parser:
    def __init__(
        self, source: Source, keep_spelling: bool, warn: Callable[[Diagnostic], None] | None
    ) -> None:
        self.words = split_words(source)
        self.terms = Terms(source)
        self.scopes = Scopes(self.words)
        self.reader = Reader(self.words, self.terms, self.scopes.block_named, warn)
        self.recorder = Recorder(self.words, self.terms, keep_spelling)
        self.old: list[OldOp] = []
        # Most ops repeat an earlier one but for the names of their values, and are not read again.
        self.blanked = ["%" if text[:1] == "%" else text for text in self.words.texts]
        self.plans: dict[tuple[str, ...], tuple[Plan, int]] = {}

    def read_file(self, implicit_module: bool) -> Operation:
        items = outline(self.words)
        # Aliases come first, since those of locations may follow their uses.
        for item in items:
            if isinstance(item, Lexeme) and item.type == "ALIAS":
                self.read_alias(item.offset, item.value)
            elif isinstance(item, Lexeme):
                read_resources(self.words, self.terms, item.offset, self.recorder.file.resources)
        body = Block()
        module = op_class("builtin.module")(regions=[Region(body)])
        whole_file = FileLoc(self.words.source.name, (0, 0), (0, 0))
        module.location = AnnotatedLocation(self.words.location(0), whole_file)
        for item in items:
            if isinstance(item, Lexeme):
                self.recorder.top_level_text(item.offset, item.value)
            else:
                self.read_ops(item, body, module)
        self.scopes.finish()
        file = self.recorder.anchor(self.recorder.file, self.words.kinds.index("$"))
        for op in self.old:
            _upgrade(op)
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

    def read_alias(self, start: int, end: int) -> None:
        words, name = self.words, self.words.texts[start]
        if "." in name or name in self.terms.aliases:
            fault = "has a dot, like a dialect's name" if "." in name else "is defined twice"
            raise words.error(start, f"the alias '{abbreviate(name)}' {fault}")
        # Up to LLVM 14, a type alias was `!name = type ...`.
        value = start + 2 + (words.texts[start + 2] == "type")
        if value >= end:
            raise words.error(start + 1, "expected the value of the alias after '='")
        self.terms.define(name, words.span(value, end), words.offsets[value])

    def read_ops(self, outline_: OpOutline, block: Block, holder: Operation) -> None:
        """An outline holds several ops if bare names that the lexer does not know start them."""
        end = self.read_op(outline_, block, holder)
        while end < outline_.end:
            regions = [region for region in outline_.regions if region.opening > end]
            end = self.read_op(OpOutline(end, outline_.end, regions), block, holder)

    def read_op(self, outline_: OpOutline, block: Block, holder: Operation) -> int:
        """Returns the index after the op's last word."""
        start, end, _ = outline_
        results = _RESULTS.match(self.words.kinds, start)
        name = results.end() if results else start
        groups = (
            self.result_groups(start, name) if name > start + 2 else [(start, 1)] * bool(results)
        )
        key = () if outline_.regions else tuple(self.blanked[name:end])
        pending: Sequence[PendingRegion] = ()
        if key in self.plans:
            plan, first_name = self.plans[key]
            if plan.regions:
                plan = plan._replace(regions=[Region() for _ in plan.regions])
            uses: Sequence[Use] = [use + name - first_name for use in plan.uses]
            op = self.build(plan, uses, self.words.location(name))
        else:
            op, plan = self.read_and_build(outline_, name, holder, sum(n for _, n in groups))
            uses, pending, end = plan.uses, self.reader.pending, self.reader.position
        block.insert(op)
        is_kept = self.recorder.keeps_spelling or op.written is not None
        written = self.recorder.anchor(written_of(op) or WrittenOp(), start) if is_kept else None
        for region in pending:
            self.read_region(region, op)
        if op.regions and self.words.kinds[name] != "s":
            _complete_regions(op, pending)
        self.name_results(op, groups, name)
        # Only in a graph region, or after a label, can a use come before its definition.
        if op.is_unknown and (holder.has_graph_regions or block.name):
            for index in doubtful_arguments(self.words, pending):
                self.scopes.doubt(index)
        if written is not None:
            self.recorder.op(op, written, (start, name, end), uses, pending)
        if isinstance(op, OldOp):
            self.old.append(op)
        return end

    def result_groups(self, start: int, name: int) -> list[tuple[int, int]]:
        """The index of each result name, and how many results it stands for."""
        reader = self.reader
        reader.begin(OpOutline(start, name, []), start)
        groups = reader.separated(
            lambda: (reader.use(), reader.integer() if reader.accept(":") else 1)
        )
        for index, count in groups:
            if not 0 < count <= MAX_RESULTS:
                raise reader.error(f"a name stands for 1 to {MAX_RESULTS:,} results", index)
        return groups

    def name_results(self, op: Operation, groups: list[tuple[int, int]], name: int) -> None:
        named = 0
        for index, count in groups:
            if named + count <= len(op.results):
                self.scopes.define(index, op.results[named : named + count])
            named += count
        if named and named != len(op.results):
            message = f"'{op.name}' has {len(op.results)} results here, but {named} are named"
            raise self.words.error(groups[0][0], message)

    def build(self, plan: Plan, uses: Sequence[Use], location: Location) -> Operation:
        operands = list(map(self.scopes.use, uses, plan.operand_types))
        op = plan.kind(operands, plan.result_types, dict(plan.attributes), plan.regions, location)
        if plan.successors:
            op.successors = tuple(plan.successors)
        return op

    def read_and_build(
        self, outline_: OpOutline, index: int, holder: Operation, result_count: int
    ) -> tuple[Operation, Plan]:
        """Tries each meaning of the name, and leaves the reader after the op."""
        reader = self.reader
        reader.begin(outline_, index)
        is_generic = reader.kind() == "s"
        if not is_generic and reader.kind() not in "Dwk":
            raise reader.expected("an operation")
        name = reader.string() if is_generic else reader.keyword()
        faults: list[tuple[int, InputError]] = []
        invalid: type[Operation] | None = None
        for kind in _meanings(name, is_generic, holder):
            try:
                op, plan = self.read_as(kind, outline_, index)
            except InputError as fault:
                faults.append((reader.position, fault))
                continue
            try:
                verify_signature(op)
            except Invalid:
                op.erase()
                invalid = invalid or kind
                continue
            self.remember(plan, outline_, index)
            return op, plan
        if invalid is not None:
            # The verifier will report it, together with all other faults.
            if issubclass(invalid, OldOp):
                _require_valid(self.read_as(invalid, outline_, index)[0])
            return self.read_as(invalid, outline_, index)
        if faults:
            raise max(faults, key=lambda pair: pair[0])[1]
        return self.read_unknown_op(name, outline_, index, holder, result_count)

    def read_as(
        self, kind: type[Operation], outline_: OpOutline, index: int
    ) -> tuple[Operation, Plan]:
        reader = self.reader
        reader.begin(outline_, index + 1)
        plan = (read_generic if self.words.kinds[index] == "s" else read_custom)(kind, reader)
        location = reader.location(index)
        if reader.position < reader.end and not (
            reader.kind() == "w" and reader.kind(1) != "=" and self.may_be_an_op(reader.peek())
        ):
            raise reader.expected(f"the end of '{kind.name or 'the op'}'")
        return self.build(plan, plan.uses, location), plan

    def may_be_an_op(self, word: str) -> bool:
        return bool(old_ops(word) or current_op(word, "func") or current_op(word, "transform"))

    def remember(self, plan: Plan, outline_: OpOutline, index: int) -> None:
        reader, texts = self.reader, self.words.texts
        # Regions that are not written are still empty, and each repeat gets its own.
        has_body = any(region.blocks for region in plan.regions)
        is_plain = reader.is_repeatable and not has_body and reader.position == reader.end
        if is_plain and self.words.kinds[index] in "Ds" and "loc" not in texts[index : reader.end]:
            self.plans[tuple(self.blanked[index : outline_.end])] = plan, index

    def read_unknown_op(
        self, name: str, outline_: OpOutline, index: int, holder: Operation, result_count: int
    ) -> tuple[Operation, Plan]:
        is_generic = self.words.kinds[index] == "s"
        meant = near_miss(name)
        if meant or not name or ("." not in name and not is_generic and not is_foreign(holder)):
            hint = f"; did you mean '{meant}'?" if meant else ""
            message = f"unknown operation '{abbreviate(name)}'{hint}"
            raise self.words.error(index, message, code="unknown-op")
        if is_generic:
            op, plan = self.read_as(UnknownOp, outline_, index)
        else:
            plan = read_unknown(self.reader, outline_, self.scopes, result_count)
            written = WrittenOp()
            written.is_foreign = True
            op = self.build(plan, plan.uses, self.reader.location(index))
            op.written = written
        assert isinstance(op, UnknownOp)
        op.name, op.properties = name, plan.unknown_properties
        return op, plan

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
                note = Note("they are named here", self.words.location(arguments[0].name))
                message = "this region's arguments are already named, so it takes no entry label"
                raise self.words.error(item.offset, message, note)
            else:
                block = self.read_label(item, region)
        self.scopes.leave()
        self.recorder.region_end(region, outline_)

    def read_label(self, label: Lexeme, region: Region) -> Block:
        reader = self.reader
        reader.begin(OpOutline(label.offset, label.value, []), label.offset + 1)
        arguments = reader.delimited("()", reader.argument) if reader.peek() == "(" else []
        region.append(block := self.scopes.define_block(label.offset))
        self.define_arguments(block, arguments)
        self.recorder.label(block, label.offset, label.value, [a.name for a in arguments])
        return block

    def define_arguments(self, block: Block, arguments: Sequence[Argument]) -> None:
        for name, type_, location in arguments:
            value = block.add_argument(type_)
            value.place = location or self.words.location(name)
            self.scopes.define(name, [value])


def _meanings(name: str, is_generic: bool, holder: Operation) -> Iterator[type[Operation]]:
    """Lazy, since older spellings are loaded only if today's fails."""
    if name in ("return", "yield", "call") and is_foreign(holder):
        return
    kind = find_op(name) if is_generic else current_op(name, holder.default_dialect)
    if kind is not None:
        yield kind
    yield from old_ops(name)


def _complete_regions(op: Operation, written: Sequence[PendingRegion]) -> None:
    """Add the blocks and terminators that the custom form leaves out."""
    for body, region in zip(op.schema.regions, op.regions, strict=False):
        if not any(region is pending.region for pending in written):
            continue
        if not region.blocks and (body.implicit or body.blocks == "one"):
            region.append(Block())
        if body.implicit and body.terminator:
            block = region.blocks[-1]
            if block.last is None or not block.last.is_terminator:
                block.insert(op_class(body.terminator).create())
    op.after_reading()
    for region in op.regions:
        for block in region.blocks:
            if block.last is not None and block.last.location is NOWHERE:
                _locate(region, op.location)


def _locate(region: Region, location: Location) -> None:
    for block in region.blocks:
        for op in block.ops:
            if op.location is NOWHERE:
                op.location = location
                for inner in op.regions:
                    _locate(inner, location)


def _require_valid(op: Operation) -> None:
    try:
        verify_signature(op)
    except Invalid as fault:
        raise error("invalid-op", f"'{op.name}' op {fault}", op.location) from None


def _upgrade(old: OldOp) -> None:
    assert old.parent is not None
    try:
        made = old.upgrade()
    except Invalid as fault:
        raise error("invalid-op", f"'{old.name}' op {fault}", old.location) from None
    for op in made:
        old.parent.insert(op, before=old)
        for inner in op.walk():
            if inner.location is NOWHERE:
                inner.location = old.location
    for before, after in zip(old.results, made[-1].results, strict=False):
        after.name = before.name
        before.replace_uses(after)
    if (written := written_of(old)) is not None:
        written.text = ()
        made[-1].written = written
    old.erase()
