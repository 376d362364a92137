"""Reads the `{-# ... #-}` section of a file. Its large blobs are checked, but stay text."""

import re
from binascii import a2b_hex

from padopt.diagnostics import Location, error
from padopt.syntax.lexing.lexer import Tokens, abbreviate
from padopt.syntax.parsing.terms import Terms
from padopt.syntax.preserving.trivia import Resources

SECTIONS = ("dialect_resources", "external_resources")
BLOBS = ("dialect_resources", "builtin")
"""The section and the group of the blobs that `dense_resource` names."""
_DIGITS_AT_ONCE = 1 << 20


def read_resources(tokens: Tokens, terms: Terms, index: int, into: Resources) -> None:
    start = tokens.offsets[index] + 3
    found = terms.parse(
        tokens.source.text[start : tokens.end_offset(index) - 3], start, "resources"
    )
    for section, groups in found.items():
        if section not in SECTIONS or not isinstance(groups, dict):
            raise tokens.error(index, f"expected {' or '.join(SECTIONS)}: '{abbreviate(section)}'")
        for group, entries in groups.items():
            if not isinstance(entries, dict) or any(isinstance(v, dict) for v in entries.values()):
                raise tokens.error(index, f"expected 'key: value' entries in '{abbreviate(group)}'")
            for key, blob in entries.items() if (section, group) == BLOBS else ():
                if fault := _fault_of(blob):
                    text = tokens.source.text
                    entry = re.compile(rf'{re.escape(key)}"?\s*:\s*{re.escape(blob[:20])}')
                    found = entry.search(text, start)
                    place = Location(tokens.source, found.start() if found else start)
                    raise error("syntax", f"the blob '{abbreviate(key)}' {fault}", place)
            into.setdefault(section, {}).setdefault(group, {}).update(entries)


def _fault_of(blob: str) -> str | None:
    """What is wrong with a blob as it was spelt, quotes included."""
    end = len(blob) - 1
    try:
        if not blob.startswith('"0x'):
            raise ValueError(blob[:3])
        for start in range(3, end, _DIGITS_AT_ONCE):
            a2b_hex(blob[start : min(start + _DIGITS_AT_ONCE, end)])
    except ValueError:
        return 'must be a string of "0x" and pairs of hexadecimal digits'
    opening = a2b_hex(blob[3 : min(11, end)])
    # LLVM prints an empty blob with the alignment 0.
    is_aligned = len(opening) == 4 and int.from_bytes(opening, "little").bit_count() == 1
    if not is_aligned and blob != '"0x00000000"':
        return "must start with its alignment: a power of two, in four bytes"
    return None
