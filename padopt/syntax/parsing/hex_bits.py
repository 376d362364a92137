"""Finds hexadecimal one-bit elements in text, also where padopt does not parse it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from padopt.syntax.parsing.terms import STRING

_GAP = r"(?>\s|//.*)*+"
_BITS_TYPE = r"\w++\s*<(?P<shape>[\dx\[\]\s]*+)[su]?i1\b"
_LITERAL = (
    rf"{STRING}|//.*|(?<![\w$.#!@%^])(?:dense\s*<|sparse\s*<(?P<indices>[\d\[\],\s]*+)){_GAP}"
    rf'"0x(?P<digits>[0-9a-fA-F]++)"{_GAP}>{_GAP}:{_GAP}(?:(?P<alias>![\w$-]++)|{_BITS_TYPE})'
)


class HexBits(NamedTuple):
    start: int
    """The offset of the string that holds the digits."""
    digits: str
    shape: tuple[int, ...]
    """The shape of the elements that the string holds."""


def hex_bit_literals(text: str) -> Iterator[HexBits]:
    """Each `dense` or `sparse` literal in hex whose type has i1, si1 or ui1 elements."""
    aliases = dict(re.findall(rf"(?m)^\s*(![\w$-]+)\s*=\s*{_BITS_TYPE}", text))
    for found in re.finditer(_LITERAL, text):
        shape = aliases.get(found["alias"], found["shape"])
        if shape is None or len(found["digits"]) % 2:
            continue
        sizes = tuple(int(size) for size in re.findall(r"\d{1,19}", shape))
        if found["indices"] is not None:
            sizes = (len(re.findall(r"\d+", found["indices"])) // max(len(sizes), 1),)
        yield HexBits(found.start("digits") - len('"0x'), found["digits"], sizes)
