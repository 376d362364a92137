"""Finds the ops, regions and blocks of a file (grammars/structure.lark), without knowing any op."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from padopt.diagnostics import Source
from padopt.ir.registry import dialect_names
from padopt.syntax.lexing.grammar import Grammar, Token
from padopt.syntax.lexing.lexer import FLAT_GROUP, Tokens

# These are patterns over the kinds of tokens.
RESULTS = r"v(?::n)?(?:,v(?::n)?)*+="
_OP_START = rf"(?:{RESULTS}(?:[Dwk]|s(?=\())|[Dk](?!=)|s(?=\())"
_MARK = rf"(?<![,:=R])(?:{_OP_START}|[ht]=)"
_NEVER_MARKS = rf"[,:=Ranw]++|{FLAT_GROUP}"
_NEXT_MARK = re.compile(rf"(?:{_NEVER_MARKS}|(?!{_MARK})[^(){{}}\[\]^M$])*+({_MARK}|.)")
_NEXT_BRACKET = re.compile(rf"(?:{FLAT_GROUP}|[^(){{}}\[\]]++)*+(.)")
_REGION = re.compile(rf"\{{(?![Dwk][=,])(?:[}}^w]|{_OP_START})")
_FIRST_WORDS = re.compile(rf"(?:{RESULTS})?.")
_AFTER_LABEL = re.compile(rf":(?:[}}^w]|{_OP_START})")
# `affine.for %i = max ...` does not start an op named `max`.
_LOOP_BOUNDS = {"min", "max", "affine_map"}


class RegionOutline(NamedTuple):
    """Positions are indices of tokens. `items` are ops, and tokens for the labels."""

    opening: int
    items: "list[OpOutline | Token]"
    closing: int


# One is made for each op, and slots are quicker to fill and to read than a NamedTuple.
@dataclass(slots=True, eq=False, repr=False)
class OpOutline:
    start: int
    end: int
    regions: list[RegionOutline]


class _Builder:
    """A token's offset is the index of its first token, and its value the index after its last."""

    file = list

    def op(self, children: list[Any]) -> OpOutline:
        return OpOutline(children[0].offset, children[-1].value, children[1::2])

    def region(self, children: list[Any]) -> RegionOutline:
        return RegionOutline(children[0].offset, children[1:-1], children[-1].offset)


@cache
def _grammar() -> tuple[Grammar, re.Pattern[str]]:
    grammar = Grammar("structure", ["file", "word"], _Builder())
    patterns = dict(grammar.patterns)
    space = patterns.pop("SPACE")
    # Most gaps are one blank or none, which the first branch takes without entering a loop.
    return grammar, re.compile(rf"( ?+(?![\s/])|(?:{space})?+)({'|'.join(patterns.values())}|\Z)")


def tokenize(source: Source) -> Tokens:
    return Tokens(source, _grammar()[1])


def outline(tokens: Tokens) -> list[OpOutline | Token]:
    """The ops of the file, with tokens for its aliases and resource sections."""
    items: list[OpOutline | Token] = _grammar()[0].parse(_mark(tokens), "file")
    return items


def _label_end(tokens: Tokens, index: int) -> int | None:
    """Where the label at `index` ends; None if that block name is a successor."""
    colon = tokens.closer(index + 1) + 1 if tokens.kinds[index + 1] == "(" else index + 1
    return colon + 1 if _AFTER_LABEL.match(tokens.kinds, colon) else None


def _goes_on(tokens: Tokens, start: int, index: int) -> bool:
    """Whether a token that could start an op belongs to the unknown op at `start` instead.

    Only the line tells, as in `my.reduce %x applies my.add` or `my.call "name"(%x)`.
    """
    if "\n" in tokens.gap_before(index) or "\n" not in tokens.gap_before(start):
        return False
    head = _FIRST_WORDS.match(tokens.kinds, start)
    assert head is not None
    names = tokens.texts[head.end() - 1], tokens.texts[index]
    return not any(name.partition(".")[0] in dialect_names() for name in names)


def _mark(tokens: Tokens) -> Iterator[Token]:
    kinds = tokens.kinds
    in_region = [True]
    # The run of tokens that is being gathered, if any, as its terminal and its first index.
    run: str | None = None
    start = position = 0
    while True:
        pattern = _FIRST_WORDS if run is None else _NEXT_MARK if in_region[-1] else _NEXT_BRACKET
        found = pattern.match(kinds, position)
        assert found is not None
        index, position = found.span(found.lastindex or 0)
        kind, at_top = kinds[index], len(in_region) == 1
        if run and kind in "([{" and (run == "ALIAS" or not _REGION.match(kinds, index)):
            in_region.append(False)
            continue
        if not in_region[-1] and kind != "{":
            in_region.pop()
            continue
        label_end = _label_end(tokens, index) if kind == "^" and not at_top else None
        is_alias = at_top and kind in "ht" and kinds[index + 1] == "="
        if run is not None:
            if (kind == "^" and not label_end) or (kind in "ht" and not is_alias):
                continue
            if kind == "v" and tokens.texts[position - 1] in _LOOP_BOUNDS:
                continue
            if kind in "Ds" and run == "CUSTOM_HEAD" and _goes_on(tokens, start, index):
                continue
            yield Token(run, index, start)
        elif kind in "([{":
            raise tokens.error(index, f"expected an operation, found '{kind}'")
        run, start = None, index
        if kind == "$":
            return
        if kind == "{":
            in_region.append(True)
            yield Token("REGION_OPEN", position, index)
        elif kind == "}":
            in_region.pop()
            yield Token("REGION_CLOSE", position, index)
            run, start = "TAIL", position
        elif label_end:
            position = label_end
            yield Token("LABEL", position, index)
        elif kind == "M" and at_top:
            yield Token("RESOURCE_SECTION", position, index)
        elif is_alias:
            run, position = "ALIAS", index + 2
        elif kinds[position - 1] in "([{}$":
            raise tokens.error(position - 1, "expected the name of an operation after '='")
        else:
            run = "GENERIC_HEAD" if kinds[position - 1] == "s" else "CUSTOM_HEAD"
