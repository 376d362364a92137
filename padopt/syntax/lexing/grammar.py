"""Parses with the tables that Lark makes of a grammar in grammars/.

Importing Lark takes as long as a whole run of mlir-opt, so it is asked only when the cached tables
are missing or stale, and the loop that follows them is here.
"""

import marshal
import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from itertools import chain
from typing import Any

_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
# A wheel holds the grammars inside the package, a checkout beside it.
_HOME = _PACKAGE if os.path.isdir(os.path.join(_PACKAGE, "grammars")) else os.path.dirname(_PACKAGE)
GRAMMARS = os.path.join(_HOME, "grammars")
# The cache is as trusted as our own bytecode, so it is kept beside that, not in a shared folder.
CACHE = os.path.join(os.path.dirname(__file__), "__pycache__")
_TABLE_FORMAT = 2
_MARSHAL_VERSION = 4
"""A marshal format that every supported Python reads, whichever one built the wheel."""

RuleChildren = list[tuple[int, bool] | None]
"""For each child of a rule, its position and whether to splice it in; None for an absent one."""


class Token:
    """A terminal of a grammar, with what the grammar's builder needs to know of it."""

    __slots__ = ("offset", "type", "value")

    def __init__(self, type_: str, value: Any, offset: int) -> None:
        self.type = type_
        self.value = value
        self.offset = offset


END = Token("$END", "", -1)


class Unexpected(Exception):
    def __init__(self, token: Token, expected: Collection[str]) -> None:
        super().__init__(token.type)
        self.token = token
        self.expected = [name for name in expected if name.isupper()]


def _tables(name: str, starts: list[str]) -> Any:
    with open(os.path.join(GRAMMARS, f"{name}.lark"), encoding="utf-8") as grammar:
        text = grammar.read()
    key, path = (_TABLE_FORMAT, text, starts), os.path.join(CACHE, f"{name}.tables")
    # A wheel brings the tables with it, beside the grammars.
    for known in (os.path.join(GRAMMARS, f"{name}.tables"), path):
        with suppress(OSError, EOFError, ValueError, TypeError), open(known, "rb") as file:
            cached_key, tables = marshal.loads(file.read())
            if cached_key == key:
                return tables
    from padopt.syntax.lexing.grammar_tables import compile_tables

    tables = compile_tables(text, starts)
    with suppress(OSError):
        os.makedirs(CACHE, exist_ok=True)
        with open(unfinished := f"{path}.{os.getpid()}", "wb") as output:
            marshal.dump((key, tables), output, _MARSHAL_VERSION)
        os.replace(unfinished, path)
    return tables


class Grammar:
    def __init__(self, name: str, starts: list[str], builder: object) -> None:
        """Load a grammar. `builder` has a method for each rule, which takes its children."""
        tables = _tables(name, starts)
        self.patterns: dict[str, str] = tables["patterns"]
        """The regex of each terminal that has one, by falling priority."""
        self.literals: dict[str, str] = tables["literals"]
        """For the text of each other terminal, its name."""
        self._states: list[dict[str, int]] = tables["states"]
        self._starts = tables["starts"]
        self._rules = [
            (origin, length, getattr(builder, method, None), unwraps, children)
            for origin, length, method, unwraps, children in tables["rules"]
        ]

    def parse(self, tokens: Iterable[Token], start: str) -> Any:
        """What the builder makes of the tokens, by the rule `start`. Raises Unexpected."""
        states, rules = self._states, self._rules
        state, goal = self._starts[start]
        path, values = [state], list[Any]()
        for token in chain(tokens, [END]):
            while (action := states[state].get(token.type)) is not None and action < 0:
                origin, length, build, unwraps, layout = rules[~action]
                if length == 1 and unwraps and layout is None:
                    # The rule only renames its child.
                    path[-1] = state = states[path[-2]][origin]
                    if state == goal and token is END:
                        return values[0]
                    continue
                base = len(values) - length
                children = values[base:] if layout is None else _arrange(values, base, layout)
                del values[base:], path[base + 1 :]
                if unwraps and len(children) == 1:
                    values.append(children[0])
                else:
                    values.append(build(children) if build else children)
                path.append(state := states[path[-1]][origin])
                if state == goal and token is END:
                    return values[0]
            if action is None:
                raise Unexpected(token, states[state])
            values.append(token)
            path.append(state := action)
        raise AssertionError("the end is never shifted")


def _arrange(values: list[Any], base: int, layout: RuleChildren) -> list[Any]:
    children: list[Any] = []
    for child in layout:
        if child is None or not child[1]:
            children.append(child and values[base + child[0]])
        elif children:
            children += values[base + child[0]]
        else:  # A list grows in place, or reading it would be quadratic.
            children = values[base + child[0]]
    return children


def master_pattern(patterns: Mapping[str, str]) -> re.Pattern[str]:
    """One regex whose `lastgroup` names the terminal, or is OTHER for any other character."""
    groups = [f"(?P<{name}>{pattern})" for name, pattern in patterns.items()]
    return re.compile("|".join([*groups, "(?P<OTHER>.)"]), re.ASCII)
