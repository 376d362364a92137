"""The `{-# ... #-}` section of a file, which holds large blobs. They are never decoded."""

import re

from padopt.ir.attributes import quote_unless_bare
from padopt.syntax.lexing.lexer import Tokens, abbreviate
from padopt.syntax.lexing.literals import unquote
from padopt.syntax.parsing.terms import STRING, Terms
from padopt.syntax.preserving.trivia import Resources

_SECTIONS = ("dialect_resources", "external_resources")


def read_resources(tokens: Tokens, terms: Terms, index: int, into: Resources) -> None:
    found = terms.parse(tokens.texts[index][3:-3], tokens.offsets[index] + 3, "resources")
    for section, groups in found.items():
        if section not in _SECTIONS or not isinstance(groups, dict):
            raise tokens.error(index, f"expected {' or '.join(_SECTIONS)}: '{abbreviate(section)}'")
        for group, entries in groups.items():
            if not isinstance(entries, dict) or any(isinstance(v, dict) for v in entries.values()):
                raise tokens.error(index, f"expected 'key: value' entries in '{abbreviate(group)}'")
            into.setdefault(section, {}).setdefault(group, {}).update(entries)


def resource_pieces(resources: Resources, printed: str) -> list[str]:
    """Of the builtin blobs, those that the printed IR refers to, in the order that it does."""
    sections = []
    for section in _SECTIONS:
        groups = []
        for group, entries in resources.get(section, {}).items():
            keys = list(entries)
            if (section, group) == ("dialect_resources", "builtin"):
                used = re.findall(rf"dense_resource<\s*({STRING}|[\w$.]+)", printed)
                keys = [key for key in dict.fromkeys(map(unquote, used)) if key in entries]
            lines = [[f"      {quote_unless_bare(key)}: ", entries[key]] for key in keys]
            groups += _braced(f"    {quote_unless_bare(group)}", lines, "    ")
        sections += _braced(f"  {section}", groups, "  ")
    return ["\n{-#\n", *_listed(sections), "\n#-}\n"] if sections else []


def _braced(head: str, items: list[list[str]], indent: str) -> list[list[str]]:
    return [[head, ": {\n", *_listed(items), f"\n{indent}}}"]] if items else []


def _listed(items: list[list[str]]) -> list[str]:
    return [piece for item in items for piece in (",\n", *item)][1:]
