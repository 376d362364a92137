"""Prints the `{-# ... #-}` section of a file."""

import re

from padopt.ir.attributes import quote_unless_bare
from padopt.syntax.lexing.literals import unquote
from padopt.syntax.parsing.resources import SECTIONS
from padopt.syntax.parsing.terms import STRING
from padopt.syntax.preserving.trivia import Resources


def resource_pieces(resources: Resources, printed: str) -> list[str]:
    """The section's text. It has only the builtin blobs that the IR uses, in order of use."""
    sections = []
    for section in SECTIONS:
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
