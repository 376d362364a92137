"""Removes `loc(...)` from ops and block arguments, and from the source text that was kept for
them."""

import re
from collections.abc import Sequence

from padopt.diagnostics import Location
from padopt.ir import Operation
from padopt.ir.interning import Term
from padopt.ir.locations import NOWHERE, StrippedLocation
from padopt.syntax.parsing.terms import ALIAS_USE, STRING
from padopt.syntax.preserving.trivia import (
    Slot,
    Template,
    WrittenFile,
    WrittenLabel,
    WrittenOp,
    written_of,
)

# After `=`, a comma or an opening bracket, a location is the value of an attribute.
_MARKS = rf"{STRING}|//.*|(?P<opens>(?<![=,\[(<\s])\s*(?<![\w$.#!@%])loc\s*\()|[()]"
_LOCATION_ALIAS = r"(#[\w$-]+)\s*=\s*loc\b"


def strip_locations(ops: Sequence[Operation], top: Operation) -> None:
    """Strip these ops, which are inside `top`. Diagnostics still point to their places."""
    stripped: dict[Location | None, Location] = {NOWHERE: NOWHERE}

    # Comments find the op that replaced theirs by the identity of its location.
    def strip(place: Location) -> Location:
        return stripped.setdefault(place, StrippedLocation(place.source, place.offset, place.end))

    for op in ops:
        op.location = strip(op.location)
        blocks = [block for region in op.regions for block in region.blocks]
        for argument in (argument for block in blocks for argument in block.arguments):
            argument.place = strip(argument.place)
        for written in (op.written, *(block.written for block in blocks)):
            if isinstance(written, WrittenOp | WrittenLabel):
                written.text = _without_locations(written.text)
    if (written := written_of(top)) and written.file:
        for anchor in written.file.anchors:
            anchor.location = stripped.get(anchor.location, anchor.location)
        _drop_unused_aliases(written.file)


def _without_locations(template: Template) -> Template:
    kept: list[str | Slot | Term] = []
    depth = 0
    for piece in template:
        if not isinstance(piece, str):
            kept += [] if depth else [piece]
            continue
        start = 0
        for mark in re.finditer(_MARKS, piece) if depth or "loc" in piece else ():
            if depth:
                depth += (bool(mark["opens"]) or mark[0] == "(") - (mark[0] == ")")
                start = mark.end()
            elif mark["opens"]:
                kept.append(piece[start : mark.start()])
                depth = 1
        kept += [] if depth else [piece[start:]]
    return kept


def _drop_unused_aliases(file: WrittenFile) -> None:
    """Remove the lines that define locations, but for those that some kept text still names."""
    definitions: dict[str, str] = {}
    texts = []
    for anchor in file.anchors:
        for line in anchor.before:
            if found := re.match(_LOCATION_ALIAS, line):
                definitions[found[1]] = line
            elif not line.startswith("//"):
                texts.append(line)
        if isinstance(anchor, WrittenOp | WrittenLabel):
            texts += [piece for piece in anchor.text if isinstance(piece, str)]
    while texts and definitions:
        named = re.findall(ALIAS_USE, texts.pop())
        texts += [definitions.pop(name) for name in named if name in definitions]
    unused = set(definitions.values())
    for anchor in file.anchors if unused else ():
        anchor.before = [line for line in anchor.before if line not in unused]
        anchor.aliases = {t: name for t, name in anchor.aliases.items() if name not in definitions}
