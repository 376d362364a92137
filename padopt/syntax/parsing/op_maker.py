"""Builds an op from its tokens: as today's op of that name, an older one, or an unknown one."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib import import_module

from padopt.diagnostics import InputError, Location, Note, error
from padopt.ir import DialectAttr, Invalid, MemRefType, Operation, UnknownOp, find_op
from padopt.ir.fields import SEGMENT_SIZES
from padopt.ir.registry import BASE_LLVM, REGISTRY
from padopt.ir.verifier import verify_signature
from padopt.syntax.lexing.kinds import NAMES, Kind
from padopt.syntax.lexing.lexer import abbreviate
from padopt.syntax.parsing.foreign_dialects import REWRITTEN_DIALECTS, is_for_another_tool
from padopt.syntax.parsing.op_cache import Key, OpCache
from padopt.syntax.parsing.op_names import (
    OldOp,
    OtherSpelling,
    current_op,
    is_in_whole_dialect,
    is_renamed,
    near_miss,
    newer_ops,
    old_ops,
    opaque_since,
    unknown_properties,
)
from padopt.syntax.parsing.op_syntax import OpSyntax
from padopt.syntax.parsing.operation_state import OperationState, read_custom, read_generic
from padopt.syntax.parsing.outline import OpOutline
from padopt.syntax.parsing.reader import Reader
from padopt.syntax.parsing.scopes import Scopes
from padopt.syntax.parsing.unknown_ops import read_unknown
from padopt.syntax.preserving.trivia import WrittenOp, is_foreign

Made = tuple[Operation, OperationState, int]
"""A detached op whose regions are still to be read, its state, and the index after its end."""

_BARE_BUILTINS = ("func", "module", "module_terminator", "unrealized_conversion_cast")


class OpMaker:
    def __init__(self, reader: Reader, syntax: OpSyntax, scopes: Scopes) -> None:
        self._syntax = syntax
        self._reader = reader
        self._tokens = reader.tokens
        self._scopes = scopes
        self._cache = OpCache(reader.tokens)
        self.old_names: set[str] = set()
        """The names of the ops that were read with an older meaning."""
        self.strays: dict[str, Location] = {}
        """Where each op that LLVM 22 will refuse is first seen."""
        self.may_need_repairs = False
        """Whether an op is invalid, or is of a kind whose older form also parses as today's."""
        self._lookalikes = {name for each in REGISTRY.upgraders for name in each.lookalikes}

    def make(
        self, outline: OpOutline, index: int, holder: Operation, results: Sequence[tuple[int, int]]
    ) -> Made:
        """Build the op whose name is at `index`. `results` has a count for each result name."""
        key = self._cache.key(outline, index)
        if (state := self._cache.recall(key, outline, index)) is not None:
            return self._build(state, self._tokens.location(index)), state, outline.end
        reader = self._reader
        reader.begin(outline, index)
        is_generic = reader.kind() == Kind.STRING
        if not is_generic and reader.kind() not in NAMES:
            raise reader.expected("an operation")
        name = reader.string() if is_generic else reader.keyword()
        reader.named_results = sum(count for _, count in results)
        if holder.default_dialect == "transform" and not is_generic and "." not in name:
            # Older and unknown script ops leave out their prefix too.
            name = f"transform.{name}"
        # Inside an unknown op, a bare name may be one of its own dialect's rather than an old one.
        may_be_foreign = is_foreign(holder) and not is_generic and "." not in name
        is_sure = not may_be_foreign or current_op(name, "") is not None or name == "func"
        kinds = _meanings(name, is_generic, holder)
        try:
            made = self._make_known(kinds, outline, index, key, is_sure)
        except InputError:
            if opaque := self._make_opaque(name, outline, index, key):
                return opaque
            raise
        if made and is_generic and _has_stray_properties(made) and not opaque_since(name, key):
            made = self._prefer_newer(made, outline, index, key)
        if made is None:
            if opaque := self._make_opaque(name, outline, index, key):
                return opaque
            if borrowed := self._make_borrowed(name, outline, index, key, holder):
                return borrowed
            self._check_may_be_unknown(name, index, holder)
            if is_in_whole_dialect(name) and not self._is_for_another_tool:
                self.strays.setdefault(name, self._tokens.location(index))
        elif keys := unknown_properties(made[0], made[1].unknown_properties):
            made[0].erase()
            self._cache.forget(key)
            made = self._make_unknown(f'"{name}" <{{{", ".join(keys)}}}>', outline, index, name)
            made[1].llvm = opaque_since(name, key) or made[1].llvm
        elif self.may_need_repairs and _fails_on_foreign_layout(made[0]):
            made[0].erase()
            made = self._make_unknown(f'"{name}" with an unknown layout', outline, index, name)
        elif isinstance(made[0], OldOp) or is_renamed(self._tokens.texts[index], made[0], holder):
            if self._stays_as_written(name):
                made[0].erase()
                self._cache.forget(key)
                made = None
            else:
                self.old_names.add(name)
        self.may_need_repairs |= name in self._lookalikes
        made = made or self._make_unknown(name, outline, index)
        reader.llvm = max(reader.llvm, made[1].llvm)
        return made

    def _prefer_newer(self, made: Made, outline: OpOutline, index: int, key: Key) -> Made:
        """Read a generic op as a newer LLVM's, if that accounts for all of its properties."""
        newer = self._make_known(iter(newer_ops(made[0].name)), outline, index, key, False)
        if newer is None:
            return made
        if _has_stray_properties(newer):
            made, newer = newer, made
            self._cache.forget(key)
        made[0].erase()
        return newer

    def _make_opaque(self, name: str, outline: OpOutline, index: int, key: Key) -> Made | None:
        """Build an unknown op, if the tokens are a newer LLVM's form that has no meaning here."""
        if (llvm := opaque_since(name, key)) is None:
            return None
        self._reader.llvm = max(self._reader.llvm, llvm)
        if find_op(name) is None:
            return self._make_unknown(name, outline, index)
        return self._make_unknown(f'"{name}" in a form of LLVM {llvm}', outline, index, name)

    def _make_borrowed(
        self, name: str, outline: OpOutline, index: int, key: Key, holder: Operation
    ) -> Made | None:
        """Build an op of another project, if padopt has a class that reads all of it."""
        if (module := REGISTRY.borrowed.get(name.partition(".")[0])) is None:
            return None
        is_generic = self._tokens.kinds[index] == Kind.STRING
        kinds = import_module(module).forms(name, is_generic, holder)
        made = self._make_known(iter(kinds), outline, index, key, is_sure=False)
        self._cache.forget(key)
        if made and _has_stray_properties(made):
            made[0].erase()
            return None
        if made and not is_generic:
            made[0].written = WrittenOp()
        return made

    def _check_may_be_unknown(self, name: str, index: int, holder: Operation) -> None:
        meant = near_miss(name)
        is_bare = "." not in name and self._tokens.kinds[index] != Kind.STRING
        if meant or not name or (is_bare and not is_foreign(holder)):
            hint = f"; did you mean '{meant}'?" if meant else ""
            message = f"unknown operation '{abbreviate(name)}'{hint}"
            raise self._tokens.error(index, message, code="unknown-op")

    def _stays_as_written(self, old_name: str) -> bool:
        """Whether to skip an upgrade, since the file's own tool may know only the older name."""
        dialect, dot, _ = old_name.partition(".")
        return bool(dot) and dialect not in REWRITTEN_DIALECTS and self._is_for_another_tool

    @cached_property
    def _is_for_another_tool(self) -> bool:
        return is_for_another_tool(self._tokens)

    def _make_unknown(self, name: str, outline: OpOutline, index: int, namesake: str = "") -> Made:
        """Build an unknown op. `namesake` is the name to print, if that is a known op's."""
        reader = self._reader
        if self._tokens.kinds[index] == Kind.STRING:
            op, state, end = self._read_as(UnknownOp, outline, index)
        else:
            reader.begin(outline, index + 1)
            state = read_unknown(reader, outline, self._scopes, reader.named_results)
            op, end = self._build(state, reader.location(index)), outline.end
            op.written = WrittenOp(is_foreign=True)
        assert isinstance(op, UnknownOp)
        op.name, op.namesake, op.properties = name, namesake, state.unknown_properties
        return op, state, end

    def _make_known(
        self,
        kinds: Iterator[type[Operation]],
        outline: OpOutline,
        index: int,
        key: Key,
        is_sure: bool,
    ) -> Made | None:
        """Try each of `kinds` until one reads and verifies, or report the one that got furthest."""
        faults: list[tuple[int, InputError]] = []
        invalid: list[tuple[type[Operation], Invalid]] = []
        for kind in kinds:
            try:
                op, state, end = self._read_as(kind, outline, index)
                verify_signature(op)
            except InputError as fault:
                is_mismatch = fault is self._reader.mismatch
                is_custom = self._tokens.kinds[index] != Kind.STRING
                if is_mismatch and is_custom and find_op(kind.name) is not None:
                    fault = _with_newer_hint(fault, kind.name)
                faults.append((self._reader.position, fault))
            except Invalid as fault:
                op.erase()
                # An op with something that only a newer LLVM has is held to that version's rules.
                is_newer = state.llvm > BASE_LLVM and type(op) is kind
                invalid.insert(0 if is_newer else len(invalid), (kind, fault))
            else:
                if self._reader.is_repeatable and end == outline.end:
                    self._cache.remember(key, state, outline, index)
                return op, state, end
        if not is_sure:
            return None
        for kind, reason in invalid[:1]:
            if issubclass(kind, OldOp):
                raise error(
                    "invalid-op", f"'{kind.name}' op {reason}", self._tokens.location(index)
                )
            # The verifier will report it, together with all other faults.
            self.may_need_repairs = True
            return self._read_as(kind, outline, index)
        if faults:
            raise max(faults, key=lambda pair: pair[0])[1]
        return None

    def _read_as(self, kind: type[Operation], outline: OpOutline, index: int) -> Made:
        reader = self._reader
        reader.begin(outline, index + 1)
        if self._tokens.kinds[index] == Kind.STRING:
            state = read_generic(kind, reader, self._syntax)
        else:
            state = read_custom(kind, reader)
        location = reader.location(index)
        if reader.position < reader.end and not _is_at_bare_op(reader):
            raise reader.expected(f"the end of '{kind.name or 'the op'}'")
        if issubclass(kind, OtherSpelling):
            kind.revise(state, reader, index)
        return self._build(state, location), state, reader.position

    def _build(self, state: OperationState, location: Location) -> Operation:
        operands = self._scopes.use_all(state.uses, state.operand_types)
        op = state.kind(
            operands, state.result_types, dict(state.attributes), state.regions, location
        )
        if state.successors:
            op.successors = tuple(state.successors)
        return op


def _meanings(name: str, is_generic: bool, holder: Operation) -> Iterator[type[Operation]]:
    """The op classes that a name may mean.

    Those of other versions are loaded only if LLVM 22's fails.
    """
    if name in ("return", "yield", "call") and is_foreign(holder):
        return
    kind = find_op(name) if is_generic else current_op(name, holder.default_dialect)
    if kind is not None:
        yield kind
    yield from newer_ops(kind.name if kind else name)
    # The generic form always had the standard dialect's prefix; only builtin ops went without.
    if not is_generic or "." in name or name in _BARE_BUILTINS:
        yield from old_ops(name)


def _has_stray_properties(made: Made) -> bool:
    """Whether a known op's generic form has something that its class does not declare."""
    op, state, _ = made
    if isinstance(op, OldOp):
        return False
    has_stray_sizes = SEGMENT_SIZES in op.attributes and not op.schema.has_segments
    return has_stray_sizes or bool(unknown_properties(op, state.unknown_properties))


def _with_newer_hint(fault: InputError, name: str) -> InputError:
    (found,) = fault.diagnostics
    hint = Note(
        f"if this spelling of '{name}' is from a newer LLVM than {max(REGISTRY.newer_versions)},"
        " the way round is the generic form: print the file with --mlir-print-op-generic"
    )
    return InputError(found._replace(notes=(*found.notes, hint)))


def _fails_on_foreign_layout(op: Operation) -> bool:
    """Whether the op fails to verify and has a memref with another dialect's layout, whose strides
    we cannot know."""
    types = (*op.operand_types, *op.result_types)
    if any(isinstance(t, MemRefType) and isinstance(t.layout, DialectAttr) for t in types):
        try:
            verify_signature(op)
        except Invalid:
            return True
    return False


def _is_at_bare_op(reader: Reader) -> bool:
    """Whether an op with no result and no prefix starts here, which the lexer cannot tell."""
    word = reader.peek()
    if reader.kind() != Kind.NAME or reader.kind(1) == "=":
        return False
    return bool(old_ops(word)) or any(current_op(word, d) for d in ("func", "transform", "pdl"))
