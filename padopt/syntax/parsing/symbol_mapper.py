"""Finds the ops that define symbols, unknown ops among them, for a `SourceMap`."""

import re
from collections.abc import Iterable

from padopt.diagnostics import Location
from padopt.ir import Operation
from padopt.syntax.lexing.kinds import Kind
from padopt.syntax.lexing.lexer import Tokens
from padopt.syntax.lexing.literals import BadTerm, unquote
from padopt.syntax.parsing.terms import STRING
from padopt.syntax.preserving.trivia import is_foreign

SYM_NAME = re.compile(rf'\bsym_name"?\s*=\s*({STRING})')
_VISIBILITIES = ("public", "private", "nested")


class SymbolMapper:
    """Records symbols.

    Each belongs to the op that holds its definition, and is visible inside that op.
    """

    def __init__(self, tokens: Tokens, module: Operation) -> None:
        self._tokens = tokens
        self._module = module
        self._symbols: dict[tuple[Operation | None, str], Operation] = {}
        self._foreign_tables: set[Operation] = set()

    def define(self, op: Operation, own_tokens: Iterable[int]) -> Location | None:
        """Note the symbol that an op defines, if any. Call it on an op before those inside."""
        indices = list(own_tokens)
        location = self._foreign_name(op, indices) if is_foreign(op) else self._name(op, indices)
        if location is None:
            return None
        first = self._symbols.setdefault((op.parent_op, symbol_name(location.text)), op)
        return location if first is op else None

    def find_in(self, table: Operation, use: Location) -> Operation | None:
        return self._symbols.get((table, symbol_name(use.text)))

    def find_from(self, user: Operation | None, use: Location) -> Operation | None:
        """The nearest definition around an op, or around an alias, which has no op."""
        if user is None:
            tables = [self._module, *self._module.regions[0].block.ops[:1]]
        else:
            tables = [*user.ancestors(), user]
        return next((op for table in tables if (op := self.find_in(table, use))), None)

    def _name(self, op: Operation, indices: list[int]) -> Location | None:
        """The `@name` of a custom form, or else the string after `sym_name =`."""
        tokens = self._tokens
        for index in indices:
            if tokens.kinds[index] == Kind.SYMBOL and "sym_name" in op.attributes:
                if tokens.kinds[index - 1] != "=":
                    return tokens.location(index)
            elif "sym_name" in tokens.texts[index]:
                end = tokens.end_offset(index if tokens.kinds[index] == Kind.ANGLES else index + 2)
                if found := SYM_NAME.search(tokens.source.text, tokens.offsets[index], end):
                    return Location(tokens.source, *found.span(1))
        return None

    def _foreign_name(self, op: Operation, indices: list[int]) -> Location | None:
        """An unknown op defines the symbol that follows its name and keywords, if it has a
        visibility or stands directly in a module: `util.func @f` does, and `util.call @f` not."""
        kinds, texts = self._tokens.kinds, self._tokens.texts
        index = next((n for n in indices if kinds[n] not in (Kind.NAME, Kind.STRING)), None)
        if index is None or kinds[index] != Kind.SYMBOL or op.results:
            return None
        holder = op.parent_op
        in_table = holder is not None and (holder.is_symbol_table or holder in self._foreign_tables)
        if not in_table and not any(texts[n] in _VISIBILITIES for n in range(indices[0], index)):
            return None
        # With no parameters it is like a module, as `gpu.module @kernels { ... }` is.
        if kinds[index + 1] != "(":
            self._foreign_tables.add(op)
        return self._tokens.location(index)


def symbol_name(spelling: str) -> str:
    """The name that `@name`, `@"name"` or `"name"` spells."""
    text = spelling.removeprefix("@")
    try:
        return unquote(text)
    except BadTerm:  # The text of an unknown op is not checked.
        return text
