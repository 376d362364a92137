"""Loads the grammars of grammars/ into Lark."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from importlib.util import cache_from_source
from typing import Any

from lark import Lark
from lark.lexer import Lexer, TerminalDef

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
# A wheel holds the grammars inside the package, a checkout beside it.
_HOME = _PACKAGE if os.path.isdir(os.path.join(_PACKAGE, "grammars")) else os.path.dirname(_PACKAGE)
GRAMMARS = os.path.join(_HOME, "grammars")


class Lexeme:
    """As much of a token as Lark's parser looks at. It is far cheaper to make than Lark's own."""

    __slots__ = ("offset", "type", "value")
    start_pos = line = column = end_line = end_column = end_pos = None

    def __init__(self, type_: str, value: Any, offset: int) -> None:
        self.type = type_
        self.value = value
        self.offset = offset


class PassThrough(Lexer):
    """Lets `Lark.parse` take lexemes that are made elsewhere, in place of text."""

    __future_interface__ = 2

    def __init__(self, configuration: object) -> None:
        pass

    def lex(self, lexer_state: Any, parser_state: Any) -> Any:
        return lexer_state.text


class Grammar:
    def __init__(self, name: str, starts: list[str], builder: Any) -> None:
        """`builder` has a method for each rule, which is given the list of the rule's children."""
        with open(os.path.join(GRAMMARS, f"{name}.lark"), encoding="utf-8") as file:
            text = file.read()
        # The tables are kept beside our bytecode, which is trusted as much; never in a temp folder.
        folder = os.path.dirname(cache_from_source(__file__))
        with suppress(OSError):
            os.makedirs(folder, exist_ok=True)
        self._lark = Lark(
            text,
            parser="lalr",
            lexer=PassThrough,
            start=starts,
            transformer=builder,
            cache=os.path.join(folder, f"{name}.tables"),
        )
        self.terminals: list[TerminalDef] = sorted(
            self._lark.terminals,
            key=lambda t: (-t.priority, t.pattern.type == "str", -len(t.pattern.value)),
        )

    def parse(self, lexemes: Iterable[Lexeme], start: str) -> Any:
        return self._lark.parse(lexemes, start)


def master_pattern(terminals: Iterable[TerminalDef]) -> re.Pattern[str]:
    """One regex whose `lastgroup` names the terminal, or is UNEXPECTED for any other character."""
    groups = [f"(?P<{terminal.name}>{terminal.pattern.to_regexp()})" for terminal in terminals]
    return re.compile("|".join([*groups, "(?P<UNEXPECTED>.)"]), re.ASCII)
