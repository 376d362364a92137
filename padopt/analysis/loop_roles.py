"""The roles of a linalg op's loops, read from its indexing maps and its body.

| Role | Contraction | Convolution |
|---|---|---|
| m | parallel; in the left operand and the result | the innermost image dim of the result |
| n | parallel; in the right operand and the result | output channels; a depthwise op's channels |
| k | the reduction | input channels |
| batch | in all three, and any outer m or n | the batch, groups and outer image dims |

A window has no role, and neither has any reduction but the innermost. A loop that neither
operand uses, since they are broadcast along it, stands in for a missing n or m.

IREE's attention is two contractions. Its queries are m, the head size of query and key is k, and
that of the value is n. Its `keys` are n of the first contraction and k of the second.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Literal, NamedTuple, cast

from padopt.affine import AffineMap
from padopt.analysis.products import accumulated_factors, operands_behind
from padopt.dialects.linalg import LinalgOp
from padopt.ir import Operation

if TYPE_CHECKING:
    from padopt.dialects.iree_linalg_ext import AttentionOp

Role = Literal["m", "n", "k", "batch", "keys"]


class LoopRoles(NamedTuple):
    """The roles in one contraction or convolution."""

    kind: Literal["contraction", "convolution", "attention"]
    of_loop: tuple[Role | None, ...]
    factors: tuple[int, int]
    """The positions of the left and the right operand; in a convolution, image and filter."""
    windows: tuple[int, ...] = ()
    """The reduction loops that slide over the image."""

    def loops(self, role: Role) -> list[int]:
        """The loops that have the role. Only `batch` can have several."""
        return [loop for loop, own in enumerate(self.of_loop) if own == role]

    def by_loop(self, by_role: Mapping[Role, int]) -> dict[int, int]:
        """Sizes that are given for roles, as sizes for the loops that have those roles."""
        return {n: by_role[role] for n, role in enumerate(self.of_loop) if role and role in by_role}

    def multiples(self, plain: int | None, by_role: Mapping[Role, int]) -> dict[int, int]:
        """The multiple of each loop. A plain number is for m, n and k, but not for an image."""
        covered: Sequence[Role] = ("n", "k") if self.kind == "convolution" else ("m", "n", "k")
        given = {**(dict.fromkeys(covered, plain) if plain else {}), **by_role}
        if "n" in given or "k" in given:
            given["keys"] = math.lcm(given.get("n", 1), given.get("k", 1))
        return self.by_loop(given)


def roles_of(op: Operation) -> LoopRoles | None:
    """The roles of the op's loops, or None unless it sums the products of two operands."""
    if op.name == "iree_linalg_ext.attention" and not op.is_unknown:
        return _attention_roles(cast("AttentionOp", op))
    if not isinstance(op, LinalgOp) or len(op.outputs) != 1:
        return None
    maps, count = op.maps, len(op.iterators)
    if any(index.kind not in ("dim", "constant") for index in maps[-1].results):
        return None
    kept = [loop for loop in maps[-1].dim_positions() if loop is not None]
    summed = [loop for loop in range(count) if loop not in kept]
    if not summed or not (factors := _factors(op, summed)):
        return None
    if _sliding_loops(maps[factors[1]], kept):
        factors = factors[1], factors[0]
    left, right = maps[factors[0]], maps[factors[1]]
    sliding, in_right = _sliding_loops(left, kept), set(right.used_dims())
    if _sliding_loops(right, kept):
        return None
    in_left = set(left.used_dims()) - sliding
    shared = [loop for loop in summed if loop in in_left & in_right]
    plain = set(left.dim_positions()) & set(right.dim_positions())
    reductions = [loop for loop in shared if loop in plain] or shared
    columns = [loop for loop in kept if loop in in_right - in_left - sliding]
    if not sliding:
        rows = [loop for loop in kept if loop in in_left - in_right]
        unused = [loop for loop in kept if loop not in in_left | in_right]
        if unused and not columns:
            columns = [unused.pop()]
        roles = _assign(count, kept, rows or unused, columns, reductions)
        return LoopRoles("contraction", roles, factors) if reductions else None
    image = [loop for loop in kept if loop in sliding]
    windows = tuple(loop for loop in summed if loop in sliding)
    if in_right.intersection(image) or not (windows or reductions):
        return None
    if not reductions:
        # A depthwise convolution sums over its windows only.
        columns = [loop for loop in kept if loop in in_left & in_right] or columns
    roles = _assign(count, kept, image, columns, reductions)
    return LoopRoles("convolution", roles, factors, windows)


def _attention_roles(op: "AttentionOp") -> LoopRoles:
    batch, queries, keys, features, columns = op.loops
    kept = [*batch, *queries, *columns]
    roles = list(_assign(len(op.iterators), kept, queries, columns, features))
    if keys:
        roles[keys[-1]] = "keys"
    return LoopRoles("attention", tuple(roles), (0, 1))


def _assign(
    count: int, kept: Sequence[int], m: Sequence[int], n: Sequence[int], k: Sequence[int]
) -> tuple[Role | None, ...]:
    """The innermost candidate gets each role, and every other loop of the result is a batch."""
    roles: dict[int, Role] = dict.fromkeys(kept, "batch")
    candidates: dict[Role, Sequence[int]] = {"m": m, "n": n, "k": k}
    roles |= {loops[-1]: role for role, loops in candidates.items() if loops}
    return tuple(roles.get(loop) for loop in range(count))


def _sliding_loops(map_: AffineMap, kept: Sequence[int]) -> set[int]:
    """The loops that move a window over the operand, as in `oh + kh`, or stride it, as in `oh * 2`.

    An index such as `h floordiv 2`, by which several heads share one key, is no window.
    """
    sliding: set[int] = set()
    for index in map_.results:
        if index.kind != "dim" and not (loops := set(index.used_dims())).isdisjoint(kept):
            is_strided = len(loops) == 1 and index.linear_form() is not None
            if is_strided or not loops.issubset(kept):
                sliding |= loops
    return sliding


def _factors(op: LinalgOp, summed: Sequence[int]) -> tuple[int, int] | None:
    """The two inputs whose product the body accumulates, in the order of operands.

    Any other factor must be a scale: its loops are among those of one of the two, or of the result.
    """
    sources = [each for f in accumulated_factors(op) if (each := operands_behind(f, op))]
    if any(op.input_count in each for each in sources):
        return None
    loops = [set(map_.used_dims()) for map_ in op.maps]

    def weight(position: int) -> tuple[int, int, int]:
        plain = set(op.maps[position].dim_positions()) - {None}
        return len(loops[position].intersection(summed)), len(loops[position]), len(plain)

    # A factor may be shifted by a zero point of a lower rank.
    inputs = sorted({max(sorted(each), key=weight) for each in sources})
    for pair in combinations(sorted(inputs, key=weight, reverse=True), 2):
        if all(any(loops[n] <= loops[main] for main in (*pair, -1)) for n in inputs):
            return min(pair), max(pair)
    return None
