"""Finds the symbols that ops may refer to.

An unknown op may name a symbol in any way, so each word and string in it counts as a name. So does
each one inside another dialect's type or attribute.
"""

import re
from collections.abc import Iterator

from padopt.ir import (
    DialectAttr,
    DialectType,
    Operation,
    StringAttr,
    SymbolRefAttr,
    SymbolTables,
    UnknownOp,
)
from padopt.ir.interning import Term
from padopt.ir.symbols import symbol_of
from padopt.syntax.lexing.literals import unquote
from padopt.syntax.parsing.terms import STRING
from padopt.syntax.preserving.trivia import written_of

_WORD = rf"{STRING}|[\w$.]+(?:-\w[\w$.]*)*"
_LONGEST_NAME = 10_000
"""A longer string is taken for weights."""


class SymbolUsers:
    """The ops anywhere in a file that name each symbol. It is valid while no symbol changes."""

    def __init__(self, inside: Operation) -> None:
        top = [inside, *inside.ancestors()][-1]
        mentions = SymbolMentions(top)
        self._users: dict[object, list[Operation]] = {}
        for op in top.walk():
            symbols, names = mentions.of(op)
            for named in (*symbols, *names):
                self._users.setdefault(named, []).append(op)

    def of(self, definition: Operation) -> list[Operation]:
        """The ops that name the symbol which an op defines."""
        named = self._users.get(definition, []), self._users.get(symbol_of(definition), [])
        return list(dict.fromkeys([*named[0], *named[1]]))

    def named(self, name: str) -> list[Operation]:
        """The ops that may name a symbol which an unknown op defines."""
        return list(dict.fromkeys(self._users.get(name, ())))


class SymbolMentions:
    """Says what the ops of one file name. It is valid only while no symbol changes."""

    def __init__(self, top: Operation) -> None:
        self._tables = SymbolTables()
        self._leaves: dict[Term, list[Term]] = {}
        # Under `--keep-names`, an op's text has each alias by its name.
        anchors = w.file.anchors if (w := written_of(top)) and w.file else ()
        self._aliases = {name[1:]: term for a in anchors for term, name in a.aliases.items()}

    def of(self, op: Operation) -> tuple[list[Operation], list[str]]:
        """The symbols that the op refers to, and the names that it may mean in any table."""
        symbols: list[Operation] = []
        terms: list[Term] = [v for key, v in op.attributes.items() if key != "sym_name"]
        terms += op.result_types
        terms += [a.type for region in op.regions for b in region.blocks for a in b.arguments]
        names: list[str] = []
        if isinstance(op, UnknownOp):
            text = written.text if (written := written_of(op)) and written.is_foreign else ()
            terms += [part for part in (op.properties, *text) if isinstance(part, Term)]
            names += [name for part in text if isinstance(part, str) for name in _words(part)]
            terms += [self._aliases[word] for word in names if word in self._aliases]
        elif isinstance(call := op.attributes.get("library_call"), StringAttr):
            names.append(call.value)
        for leaf in (leaf for term in terms for leaf in self._leaves_of(term)):
            if isinstance(leaf, SymbolRefAttr):
                prefixes = (leaf.path[: n + 1] for n in range(len(leaf.path)))
                found = [self._tables.lookup(op, prefix) for prefix in prefixes]
                symbols += filter(None, found)
                # An unknown op may resolve a name in another table than the nearest.
                names += leaf.path if op.is_unknown or None in found else ()
            elif isinstance(leaf, DialectAttr | DialectType):
                names += _words(leaf.body)
            elif isinstance(leaf, StringAttr) and op.is_unknown:
                names += [leaf.value, *_words(leaf.value[:_LONGEST_NAME])]
        return symbols, names

    def _leaves_of(self, term: Term) -> list[Term]:
        """The parts of a type or an attribute that can spell a name."""
        if term not in self._leaves:
            if isinstance(term, SymbolRefAttr | StringAttr | DialectAttr | DialectType):
                self._leaves[term] = [term]
            else:
                parts = _terms_in(tuple(vars(term).values()))
                leaves = (leaf for part in parts for leaf in self._leaves_of(part))
                self._leaves[term] = list(dict.fromkeys(leaves))
        return self._leaves[term]


def _terms_in(fields: tuple[object, ...]) -> Iterator[Term]:
    for field in fields:
        if isinstance(field, Term):
            yield field
        elif isinstance(field, tuple):
            yield from _terms_in(field)


def _words(text: str) -> list[str]:
    words = [word for word in re.findall(_WORD, text) if len(word) < _LONGEST_NAME]
    return [
        unquote(word) if word[0] == '"' else word for word in words if len(word) < _LONGEST_NAME
    ]
