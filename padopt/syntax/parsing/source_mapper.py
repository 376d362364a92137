"""Parses a file and makes its `SourceMap`. A plain run neither imports this nor pays for it."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from padopt.diagnostics import Diagnostic, Location, Source
from padopt.ir import Block, Operation, Value
from padopt.syntax.lexing.kinds import Kind
from padopt.syntax.lexing.lexer import Tokens
from padopt.syntax.parsing.op_maker import Made, OpMaker
from padopt.syntax.parsing.op_syntax import OpSyntax
from padopt.syntax.parsing.operation_state import OperationState
from padopt.syntax.parsing.outline import OpOutline
from padopt.syntax.parsing.parser import Parser
from padopt.syntax.parsing.reader import Reader
from padopt.syntax.parsing.scopes import Scopes
from padopt.syntax.parsing.source_map import Name, Occurrence, SourceMap, Target
from padopt.syntax.parsing.symbol_mapper import SymbolMapper
from padopt.syntax.parsing.terms import ALIAS_USE, STRING

# Symbols and aliases also stand inside `<...>`, which is one token, so the text is searched.
SYMBOL = rf"@(?:[\w$.]+|{STRING})"
SYMBOL_OR_ALIAS = re.compile(
    rf"{STRING}|//.*|%[\w$.#-]+|(?P<nested>::\s*)?(?P<symbol>{SYMBOL})|(?P<alias>{ALIAS_USE})"
)


def parse_with_source_map(
    source: Source,
    *,
    keep_spelling: bool = False,
    warn: Callable[[Diagnostic], None] | None = None,
) -> tuple[Operation, SourceMap]:
    """What `parse` returns, and where its parts are written. Raises InputError."""
    parser = MappingParser(source, keep_spelling, warn)
    return parser.read_file(implicit_module=True), parser.source_map


class _ReadOp(NamedTuple):
    """An op, with the indices of its first token, of its name, and after its last token."""

    op: Operation
    state: OperationState
    start: int
    name: int
    end: int

    def own_tokens(self) -> Iterator[int]:
        """The op's tokens after its name, without those of its regions."""
        start = self.name + 1
        for region in sorted(each.outline for each in self.state.written):
            yield from range(start, region.opening)
            start = region.closing + 1
        yield from range(start, self.end)


class WatchedMaker(OpMaker):
    def __init__(self, reader: Reader, syntax: OpSyntax, scopes: Scopes) -> None:
        super().__init__(reader, syntax, scopes)
        self.read: list[_ReadOp] = []

    def make(
        self, outline: OpOutline, index: int, holder: Operation, results: Sequence[tuple[int, int]]
    ) -> Made:
        op, state, end = super().make(outline, index, holder, results)
        self.read.append(_ReadOp(op, state, outline.start, index, end))
        return op, state, end


class WatchedScopes(Scopes):
    """Notes what each token that defines a value, or names a block, stands for."""

    def __init__(self, tokens: Tokens) -> None:
        super().__init__(tokens)
        self.values: dict[int, list[Value]] = {}
        self.blocks: dict[int, Block] = {}
        self.labels: list[int] = []

    def define(self, index: int, values: list[Value]) -> None:
        super().define(index, values)
        self.values.setdefault(index, []).extend(values)

    def block_named(self, index: int) -> Block:
        block = self.blocks[index] = super().block_named(index)
        return block

    def define_block(self, index: int) -> Block:
        self.labels.append(index)
        return super().define_block(index)


class MappingParser(Parser):
    """A parser that keeps what it needs to make the file's `SourceMap` on demand."""

    maker_class, scopes_class = WatchedMaker, WatchedScopes
    maker: WatchedMaker
    scopes: WatchedScopes
    _module: Operation

    def __init__(
        self, source: Source, keep_spelling: bool, warn: Callable[[Diagnostic], None] | None
    ) -> None:
        super().__init__(source, keep_spelling, warn)
        self._names: dict[Target, Name] = {}
        self._found: list[Occurrence] = []
        self._aliases: dict[str, Name] = {}
        self._upgraded: dict[Operation, Operation] | None = None

    def read_alias(self, start: int, end: int) -> None:
        super().read_alias(start, end)
        text = self.tokens.texts[start]
        self._aliases[text] = self._define(
            Name("alias", self.tokens.location(start)), [self.terms.aliases[text].term]
        )

    def upgrade(self, module: Operation) -> None:
        self._module = module
        maker = self.maker
        old_text = maker.old_names or self.terms.old_spellings or maker.may_need_repairs
        if not (self.old or self.explicit_bodies or old_text):
            super().upgrade(module)
            return
        # Names are matched while the ops still have the operands that their text gave them.
        before = {each.op: list(each.op.results) for each in maker.read}
        self._map_values()
        self._map_blocks()
        super().upgrade(module)
        self._upgraded = self._follow_upgrades(module, before)

    @cached_property
    def source_map(self) -> SourceMap:
        """The map of the file that has been read. Ask for it before a pass changes the ops."""
        if self._upgraded is None:
            self._map_values()
            self._map_blocks()
        tokens, ranges, operands = self.tokens, {}, {}
        symbols = SymbolMapper(tokens, self._module)
        for each in self.maker.read:
            op = each.op if self._upgraded is None else self._upgraded.get(each.op)
            if op is not None:
                end = tokens.end_offset(each.end - 1)
                ranges[op] = Location(tokens.source, tokens.offsets[each.start], end)
                if (location := symbols.define(op, each.own_tokens())) is not None:
                    self._define(Name("symbol", location), [op])
            if op is each.op:
                operands[op] = [tokens.location(use) for use in each.state.uses]
        source_map = SourceMap(ranges, operands)
        self.map_symbol_and_alias_uses(symbols, source_map)
        source_map.add(self._found, self._names)
        return source_map

    def _define(self, name: Name, targets: Sequence[Target]) -> Name:
        self._found.append(Occurrence(name.definition, name, targets[0]))
        for target in targets:
            self._names.setdefault(target, name)
        return name

    def _use(self, location: Location, target: Target, name: Name | None = None) -> None:
        name = name or self._names.get(target)
        if name is None:  # A parser that recovers lets undefined names through.
            return
        length = len(location.text.partition("#")[0]) if name.kind == "value" else None
        end = location.offset + length if length else location.end
        name.uses.append(Location(location.source, location.offset, end))
        self._found.append(Occurrence(location, name, target))

    def _map_values(self) -> None:
        tokens, defined = self.tokens, self.scopes.values
        used: dict[int, Value] = {}
        for each in self.maker.read:
            used.update(zip(each.state.uses, each.op.operands, strict=False))
            # A name may repeat without being another operand, as in `affine.load %m[%i + %i]`.
            named = {tokens.texts[use]: used[use] for use in each.state.uses if use in used}
            own = [index for index in each.own_tokens() if tokens.kinds[index] == Kind.VALUE]
            named |= {tokens.texts[index]: defined[index][0] for index in own if index in defined}
            for index in own:
                if index not in defined and tokens.texts[index] in named:
                    used.setdefault(index, named[tokens.texts[index]])
        for index in sorted(defined):
            if index in used and used[index] in self._names:
                # An unknown op's argument that may just be its operand shares that one's name.
                self._names.update(dict.fromkeys(defined[index], self._names[used[index]]))
            else:
                self._define(Name("value", tokens.location(index)), defined[index])
        for index in sorted(used):
            self._use(tokens.location(index), used[index])

    def _map_blocks(self) -> None:
        uses = dict(self.scopes.blocks)
        for index in self.scopes.labels:
            self._define(Name("block", self.tokens.location(index)), [uses.pop(index)])
        for index in sorted(uses):
            self._use(self.tokens.location(index), uses[index])

    def _follow_upgrades(
        self, module: Operation, results: dict[Operation, list[Value]]
    ) -> dict[Operation, Operation]:
        """Map each op that was read to the op that an upgrade replaced it by, and move its results'
        names."""
        # The ops that replace one inherit its location, and the last of them takes its results.
        heirs: dict[Location, Operation] = {}
        live = list(module.walk())
        for op in live:
            if op.parent_op is None or op.parent_op.location is not op.location:
                heirs[op.location] = op
        current = {op: op for op in live if op in results}
        moved: dict[Target, Target] = {}
        for old in results.keys() - current.keys():
            if (new := heirs.get(old.location)) is not None:
                current[old] = new
                moved.update(zip(results[old], new.results, strict=False))
        self._names = {moved.get(target, target): name for target, name in self._names.items()}
        self._found = [
            each._replace(target=moved.get(each.target, each.target)) for each in self._found
        ]
        return current

    def map_symbol_and_alias_uses(self, symbols: SymbolMapper, source_map: SourceMap) -> None:
        source = self.tokens.source
        definitions = {name.definition.offset for name in self._names.values()}
        definitions |= {name.definition.offset for name in self._aliases.values()}
        target: Operation | None = None
        for found in SYMBOL_OR_ALIAS.finditer(source.text):
            if found.lastgroup is None or found.start(found.lastgroup) in definitions:
                continue
            location = Location(source, *found.span(found.lastgroup))
            if found["alias"] in self._aliases:
                term = self.terms.aliases[found["alias"]].term
                self._use(location, term, self._aliases[found["alias"]])
            elif found["symbol"]:
                if found["nested"]:
                    target = target and symbols.find_in(target, location)
                else:
                    target = symbols.find_from(source_map.op_at(location.offset), location)
                if target is not None:
                    self._use(location, target)
