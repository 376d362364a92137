"""Checks which subscripts of an indexing map can be tiled, and computes what a tile reads."""

from math import gcd, lcm

from padopt.affine import AffineExpr, AffineMap, dim
from padopt.ir import Extent, Size, Slice, Value, integer_of
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.transforms.tiling.model import TileSizes
from padopt.transforms.utils.iteration_space import is_window, unsupported_subscript


def read_range(
    subscript: AffineExpr, whole: Extent, tile: Slice, builder: Builder
) -> tuple[Size, Size]:
    """The offset and size of what a tile reads along one dim of an operand."""
    if subscript.kind == "dim":
        return tile.offsets[subscript.value], tile.sizes[subscript.value]
    is_tiled = any(tile.offsets[loop] != 0 for loop in subscript.used_dims())
    # `check_subscript` accepts a subscript that may fall only if it is the same in every tile.
    if not (is_tiled and (is_window(subscript) or _rises(subscript))):
        return 0, builder.dim(*whole)
    rank = len(tile.sizes)
    # The tile's own map adds the subscript's constant again.
    first = subscript - subscript.evaluate([0] * rank)
    count = subscript.replace([dim(loop) - 1 for loop in range(rank)], ()) + 1
    offset = builder.apply(AffineMap(rank, 0, (first,)), tile.offsets)
    return offset, builder.apply(AffineMap(rank, 0, (count,)), tile.sizes)


def check_subscript(operand: Value, subscript: AffineExpr, sizes: TileSizes) -> Declined | None:
    """Decline unless all tiles read the same pattern at different offsets: they share one map."""

    def fits(multiples: dict[int, int]) -> bool:
        shift = _shift(subscript, multiples)
        if shift is None or shift == 0:
            return shift == 0
        return _rises(subscript) and subscript.evaluate([0] * (max(loops) + 1)) >= 0

    loops = subscript.used_dims()
    if is_window(subscript) or fits({n: integer_of(size) or 1 for n, size in sizes.items()}):
        return None
    tiled = [loop for loop in loops if loop in sizes]
    reason = unsupported_subscript(operand, subscript, tiled[0], "tiled")
    period = _period(subscript)
    if not fits(dict.fromkeys(tiled, period)):
        return reason
    dims = " and ".join(f"dim {loop}" for loop in tiled)
    return reason._replace(
        message=f"not tiled: {operand} is indexed by {subscript}, and a tile may start mid-group",
        hint=f"tile {dims} by a multiple of {period}, or by 0",
    )


def _shift(subscript: AffineExpr, multiples: dict[int, int]) -> int | None:
    """A divisor of how far the subscript moves between tiles that start at these multiples.

    0 if it does not move, and None if the distance differs from one element of a tile to the next.
    """
    if subscript.depth == 1:
        return multiples.get(subscript.value, 0) if subscript.kind == "dim" else 0
    left, right = _shift(subscript.lhs, multiples), _shift(subscript.rhs, multiples)
    if left is None or right is None:
        return None
    if subscript.kind == "+":
        return gcd(left, right)
    if subscript.rhs.kind != "constant" or (factor := abs(subscript.rhs.value)) == 0:
        return None
    if subscript.kind == "*":
        return left * factor
    if left % factor:
        return None
    return 0 if subscript.kind == "mod" else left // factor


def _rises(subscript: AffineExpr) -> bool:
    """Whether the subscript never falls as an index grows."""
    return all(
        part.depth == 1 or part.kind == "+" or (part.kind != "mod" and part.rhs.value > 0)
        for part in subscript.walk()
    )


def _period(subscript: AffineExpr) -> int:
    """A tile size at whose multiples each division in the subscript starts a new group."""
    if subscript.depth == 1:
        return 1
    inner = lcm(_period(subscript.lhs), _period(subscript.rhs))
    return inner if subscript.kind in ("+", "*") else inner * max(abs(subscript.rhs.value), 1)
