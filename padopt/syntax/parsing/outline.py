"""Finds the ops, regions and blocks of a file (grammars/structure.lark), without knowing any op."""

import re
from functools import cache
from typing import Any, NamedTuple

from padopt.diagnostics import Source
from padopt.syntax.lexing.grammar import Grammar, Token
from padopt.syntax.lexing.lexer import Tokens
from padopt.syntax.lexing.marks import mark_runs


class RegionOutline(NamedTuple):
    """Positions are indices of tokens. `items` are ops, and the runs of labels."""

    opening: int
    items: "list[OpOutline | Token]"
    closing: int


# One is made for each op, and slots are quicker to fill and to read than a NamedTuple.
class OpOutline:
    __slots__ = ("end", "regions", "start")

    def __init__(self, start: int, end: int, regions: list[RegionOutline]) -> None:
        self.start = start
        self.end = end
        self.regions = regions


class _Builder:
    """Has a method for each rule. The terminals are the runs that `mark_runs` yields."""

    file = list

    def op(self, children: list[Any]) -> OpOutline:
        return OpOutline(children[0].offset, children[-1].value, children[1::2])

    def region(self, children: list[Any]) -> RegionOutline:
        return RegionOutline(children[0].offset, children[1:-1], children[-1].offset)


@cache
def _grammar() -> tuple[Grammar, re.Pattern[str]]:
    grammar = Grammar("structure", ["file", "token"], _Builder())
    patterns = dict(grammar.patterns)
    space = patterns.pop("SPACE")
    # Most gaps are one blank or none, which the first branch takes without entering a loop.
    return grammar, re.compile(rf"( ?+(?![\s/])|(?>{space})?+)({'|'.join(patterns.values())}|\Z)")


def tokenize(source: Source) -> Tokens:
    return Tokens(source, _grammar()[1])


def outline(tokens: Tokens) -> list[OpOutline | Token]:
    """The ops of the file, with the runs of its aliases and resource sections."""
    items: list[OpOutline | Token] = _grammar()[0].parse(mark_runs(tokens), "file")
    return items
