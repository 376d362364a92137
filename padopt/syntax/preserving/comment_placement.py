"""Finds a place for the comments and aliases of what a rewrite has removed."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from padopt.diagnostics import Location
from padopt.ir import Operation
from padopt.ir.interning import Term
from padopt.syntax.preserving.trivia import Anchor, WrittenFile, WrittenRegion

Place = Anchor | Operation
"""What lines can be printed before: an anchor of the source, or a new op."""


class Printed(NamedTuple):
    order: int
    outermost: Place
    """The place at the top level that holds this one."""


class Remains(NamedTuple):
    """Lines of an anchor that stand together. `start` is a token's index, or between two."""

    start: float
    lines: list[str]
    aliases: Mapping[Term, str] = {}


class Heirs(NamedTuple):
    remains: dict[Place, list[Remains]]
    """What each place prints ahead of its own lines."""
    left_behind: set[Anchor]
    """Those that are still there, but whose lines before them have gone to an earlier place."""


def _remains(anchor: Anchor) -> Iterator[Remains]:
    if isinstance(anchor, WrittenRegion) and anchor.opening:
        yield Remains(anchor.opening_index + 0.5, [anchor.opening.strip()])
    yield Remains(anchor.start, anchor.before, anchor.aliases)
    for index, comment in anchor.inside:
        yield Remains(index + 0.5, [comment])
    if anchor.after:
        yield Remains(anchor.last + 0.5, [anchor.after.strip()])


def has_comments(anchor: Anchor) -> bool:
    return any(remains.lines for remains in _remains(anchor))


def find_heirs(
    file: WrittenFile, printed: Mapping[Place, Printed], made_from: Mapping[Location | None, Place]
) -> Heirs:
    """Comments go to the ops that took their op's place, or else to whatever came next."""
    heirs = Heirs({}, set())
    orders = [printed[anchor].order for anchor in file.anchors if anchor in printed]
    is_lost = any(anchor not in printed and has_comments(anchor) for anchor in file.anchors)
    if not is_lost and orders == sorted(orders) and orders[0] == 0:
        return heirs
    pieces = [(remains, anchor) for anchor in file.anchors for remains in _remains(anchor)]
    pieces.sort(key=lambda piece: piece[0].start)

    # For each piece: its heir if it has one of its own, and the order of what last survived.
    claims: list[tuple[Remains, Place | None, int]] = []
    survivor, heir, heir_ends = -1, None, -1.0
    for remains, anchor in pieces:
        is_head = remains.start == anchor.start
        if anchor in printed:
            heir_ends = -1
            if is_head:
                survivor = printed[anchor].order
                claims.append((remains, anchor, survivor))
            continue
        if is_head and anchor.location in made_from:
            heir, heir_ends = made_from[anchor.location], anchor.last + 0.5
        claims.append((remains, heir if remains.start <= heir_ends else None, survivor))

    following: Place = file
    earliest: Place = file
    for remains, claimed, survivor in reversed(claims):
        if claimed is not None and printed[claimed].order < printed[earliest].order:
            earliest = claimed
        # New ops that stand elsewhere take their own comments, but not those of the neighbours.
        if isinstance(claimed, Anchor) or (
            claimed and survivor < printed[claimed].order <= printed[following].order
        ):
            following = claimed
        place = claimed or following
        if remains is claims[0][0]:
            place = next(iter(printed))  # The file's heading stays at its top.
        elif remains.aliases:
            place = printed[earliest].outermost  # Outside regions, and before any use.
        if not remains.lines or (place is claimed and isinstance(claimed, Anchor)):
            continue
        if isinstance(claimed, Anchor):
            heirs.left_behind.add(claimed)
        heirs.remains.setdefault(place, []).append(remains)
    for backwards in heirs.remains.values():
        backwards.reverse()
    return heirs
