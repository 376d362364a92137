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


class Comments(NamedTuple):
    """Adjacent comment lines of an anchor.

    `start` is a token's index, or a fraction between two.
    """

    start: float
    lines: list[str]
    aliases: Mapping[Term, str] = {}


class Placement(NamedTuple):
    comments: dict[Place, list[Comments]]
    """What each place prints ahead of its own lines."""
    left_behind: set[Anchor]
    """The surviving anchors whose leading comments have moved to an earlier place."""


def _comments_of(anchor: Anchor) -> Iterator[Comments]:
    if isinstance(anchor, WrittenRegion) and anchor.opening:
        yield Comments(anchor.opening_index + 0.5, [anchor.opening.strip()])
    yield Comments(anchor.start, anchor.before, anchor.aliases)
    for index, comment in anchor.inside:
        yield Comments(index + 0.5, [comment])
    if anchor.after:
        yield Comments(anchor.last + 0.5, [anchor.after.strip()])


def has_comments(anchor: Anchor) -> bool:
    return any(comments.lines for comments in _comments_of(anchor))


def place_comments(
    file: WrittenFile, printed: Mapping[Place, Printed], made_from: Mapping[Location | None, Place]
) -> Placement:
    """Place each comment before the op that replaced its op, or else before whatever came next."""
    placement = Placement({}, set())
    orders = [printed[anchor].order for anchor in file.anchors if anchor in printed]
    is_lost = any(anchor not in printed and has_comments(anchor) for anchor in file.anchors)
    if not is_lost and orders == sorted(orders) and orders[0] == 0:
        return placement
    pieces = [(comments, anchor) for anchor in file.anchors for comments in _comments_of(anchor)]
    pieces.sort(key=lambda piece: piece[0].start)

    # For each piece: the place that replaces its anchor, if any, and the print order of the last
    # surviving anchor before it.
    claims: list[tuple[Comments, Place | None, int]] = []
    survivor, replacement, replaced_until = -1, None, -1.0
    for comments, anchor in pieces:
        is_head = comments.start == anchor.start
        if anchor in printed:
            replaced_until = -1
            if is_head:
                survivor = printed[anchor].order
                claims.append((comments, anchor, survivor))
            continue
        if is_head and anchor.location in made_from:
            replacement, replaced_until = made_from[anchor.location], anchor.last + 0.5
        claims.append(
            (comments, replacement if comments.start <= replaced_until else None, survivor)
        )

    following: Place = file
    earliest: Place = file
    for comments, claimed, survivor in reversed(claims):
        if claimed is not None and printed[claimed].order < printed[earliest].order:
            earliest = claimed
        # A new op that is printed elsewhere takes the comments of the op that it replaced, but not
        # those of that op's neighbours.
        if isinstance(claimed, Anchor) or (
            claimed and survivor < printed[claimed].order <= printed[following].order
        ):
            following = claimed
        place = claimed or following
        if comments is claims[0][0]:
            place = next(iter(printed))  # The file's heading stays at its top.
        elif comments.aliases:
            place = printed[earliest].outermost  # Outside regions, and before any use.
        if not comments.lines or (place is claimed and isinstance(claimed, Anchor)):
            continue
        if isinstance(claimed, Anchor):
            placement.left_behind.add(claimed)
        placement.comments.setdefault(place, []).append(comments)
    for backwards in placement.comments.values():
        backwards.reverse()
    return placement
