"""Prints the `{-# ... #-}` section of a file."""

import re
from collections.abc import Collection, Iterator

from padopt.ir import Operation
from padopt.ir.attributes import quote_unless_bare
from padopt.syntax.lexing.literals import BadTerm, unquote
from padopt.syntax.parsing.resources import BLOBS, SECTIONS
from padopt.syntax.parsing.terms import STRING, body_end
from padopt.syntax.preserving.trivia import Resources, WrittenOp

_GAP = r"(?>\s|//.*)*+"


def named_blobs(keys: Collection[str], printed: str, root: Operation) -> list[str]:
    """The keys that the printed IR may name, those of `dense_resource` first and in order of use.

    Another dialect may name a blob in any way, so each word and string in its syntax counts.
    """
    used = re.findall(rf"dense_resource{_GAP}<{_GAP}({STRING}|[\w$.]+)", printed)
    named = dict.fromkeys(key for key in map(_key_in, used) if key in keys)
    for text in _unparsed_texts(printed, root) if len(named) < len(keys) else ():
        words = re.findall(rf"//.*|[%@^](?:{STRING}|[\w$.-]+)|({STRING}|[\w$.]+)", text)
        named |= dict.fromkeys(key for key in map(_key_in, filter(None, words)) if key in keys)
    return list(named)


def _key_in(word: str) -> str:
    try:
        return unquote(word)
    except BadTerm:
        return word


def _unparsed_texts(printed: str, root: Operation) -> Iterator[str]:
    """The custom syntax of unknown ops, and the bodies of dialects' types and attributes."""
    for op in root.walk():
        if isinstance(op.written, WrittenOp) and op.written.is_foreign:
            yield from (piece for piece in op.written.text if isinstance(piece, str))
    done = 0
    for found in re.finditer(rf"{STRING}|//.*|([#!][\w$.-]++)(?=<)", printed):
        if found[1] and found.start() >= done:
            try:
                done = body_end(printed, found.end())
            except BadTerm:
                done = len(printed)
            yield printed[found.end() : done]


def resource_pieces(resources: Resources, printed: str, root: Operation | None = None) -> list[str]:
    """The section's text. Given the printed `root`, it has only the blobs that are named."""
    sections = []
    for section in SECTIONS:
        groups = []
        for group, entries in resources.get(section, {}).items():
            keys = list(entries)
            if (section, group) == BLOBS and root is not None:
                keys = named_blobs(entries, printed, root)
            lines = [[f"      {quote_unless_bare(key)}: ", entries[key]] for key in keys]
            groups += _braced(f"    {quote_unless_bare(group)}", lines, "    ")
        sections += _braced(f"  {section}", groups, "  ")
    return ["\n{-#\n", *_listed(sections), "\n#-}\n"] if sections else []


def _braced(head: str, items: list[list[str]], indent: str) -> list[list[str]]:
    return [[head, ": {\n", *_listed(items), f"\n{indent}}}"]] if items else []


def _listed(items: list[list[str]]) -> list[str]:
    return [piece for item in items for piece in (",\n", *item)][1:]
