"""Under `--keep-names`, puts the blobs that constant folding made into the kept `{-# #-}` section.

A new blob stands after the one that it came from. That one goes if no text can name it any more.
One that came from no blob gets a section of its own.
Every other entry and every comment stays as it was written.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from padopt.ir import Operation
from padopt.ir.attributes import quote_unless_bare
from padopt.syntax.lexing.literals import unquote
from padopt.syntax.parsing.resources import BLOBS
from padopt.syntax.parsing.terms import STRING
from padopt.syntax.preserving.trivia import WrittenFile
from padopt.syntax.printing.resources import named_blobs, resource_pieces

_TOKEN = rf"{STRING}|//.*|\{{-#|#-\}}|[\w$.]+|[{{}},]"


class _Entry(NamedTuple):
    key: str
    start: int
    end: int
    comma: int | None = None
    """The offset of the comma after it."""


def with_folded_blobs(text: str, root: Operation, file: WrittenFile) -> list[str]:
    """The printed file in pieces, with its sections in step with the blobs that are named."""
    sections = [line for a in file.anchors for line in a.before if line.startswith("{-#")]
    pieces: list[str] = []
    for section in sections:
        before, found, after = text.partition(section)
        if found:
            pieces += (before, found)
            text = after
    pieces.append(text)
    blobs = file.resources[BLOBS[0]][BLOBS[1]]
    named = named_blobs(blobs, "".join(pieces[::2]), root)
    added: dict[str, list[str]] = {}
    for key in filter(file.blob_origins.__contains__, named):
        entry = f"{quote_unless_bare(key)}: {blobs[key]}"
        added.setdefault(file.blob_origins[key], []).append(entry)
    dropped = file.folded_blobs.difference(named)
    pieces[1::2] = [_edited(section, dropped, added) for section in pieces[1::2]]
    without_origin = {key: blobs[key] for key in named if file.blob_origins.get(key) == ""}
    return [*pieces, *resource_pieces({BLOBS[0]: {BLOBS[1]: without_origin}}, "")]


def _edited(section: str, dropped: set[str], added: Mapping[str, list[str]]) -> str:
    pieces: list[str] = []
    done = 0
    for group in _groups_of_blobs(section):
        staying = [entry for entry in group if entry.key not in dropped or entry.key in added]
        for entry in group:
            before, own = section[done : entry.start], section[entry.start : entry.end]
            line = section[section.rfind("\n", 0, entry.start) + 1 : entry.start]
            margin = " " if line.strip() else f"\n{line}"
            kept = [own]
            if entry.key in dropped:
                comments = filter(None, re.findall(rf"{STRING}|(//.*)", own))
                before += "".join(comment + "\n" + margin[1:] for comment in comments)
                kept = []
            kept += added.get(entry.key, ())
            pieces += (before if kept else _without_last_line(before), f",{margin}".join(kept))
            done = entry.end
            if entry.comma is not None and (not kept or entry is staying[-1]):
                pieces.append(section[done : entry.comma])
                done = entry.comma + 1
    return "".join([*pieces, section[done:]])


def _without_last_line(text: str) -> str:
    """Drop the empty line that an entry leaves, unless its line end closes a comment."""
    head, newline, last = text.rpartition("\n")
    return head if newline and not last.strip() and "//" not in head.rpartition("\n")[2] else text


def _groups_of_blobs(section: str) -> Iterator[list[_Entry]]:
    """The entries of each `builtin: {...}` in the `dialect_resources` of a well-formed section."""
    path: list[str] = []
    group: list[_Entry] = []
    key: re.Match[str] | None = None
    for token in re.finditer(_TOKEN, section):
        word, is_in_blobs = token[0], tuple(path) == BLOBS
        if word.startswith(("//", "{-#", "#-}")):
            continue
        if word == "{" and key is not None:
            path.append(unquote(key[0]))
            key = None
        elif word == "}":
            if is_in_blobs:
                yield group
                group = []
            path.pop()
        elif word == ",":
            if is_in_blobs:
                group[-1] = group[-1]._replace(comma=token.start())
        elif key is None:
            key = token
        else:
            if is_in_blobs:
                group.append(_Entry(unquote(key[0]), key.start(), token.end()))
            key = None
