"""Reads the `{-# ... #-}` section of a file. Its large blobs are never decoded."""

from padopt.syntax.lexing.lexer import Tokens, abbreviate
from padopt.syntax.parsing.terms import Terms
from padopt.syntax.preserving.trivia import Resources

SECTIONS = ("dialect_resources", "external_resources")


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
            into.setdefault(section, {}).setdefault(group, {}).update(entries)
