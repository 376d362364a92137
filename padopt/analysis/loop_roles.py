"""The roles of a linalg op's loops, read from its indexing maps and its body.

| Role | Contraction | Convolution |
|---|---|---|
| m | parallel; in the left operand and the result | the innermost image dim of the result |
| n | parallel; in the right operand and the result | output channels; a depthwise op's channels |
| k | the reduction | input channels |
| batch | in all three, and any outer m or n | the batch, groups and outer image dims |

A window has no role, and neither has any reduction but the innermost.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from padopt.affine import AffineMap
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.linalg.bodies import MULTIPLY_ADD_PAIRS
from padopt.ir import Operation, Value

Role = Literal["m", "n", "k", "batch"]


class LoopRoles(NamedTuple):
    """The roles in one contraction or convolution."""

    kind: Literal["contraction", "convolution"]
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
        covered: Sequence[Role] = ("m", "n", "k") if self.kind == "contraction" else ("n", "k")
        return self.by_loop({**(dict.fromkeys(covered, plain) if plain else {}), **by_role})


def roles_of(op: Operation) -> LoopRoles | None:
    """The roles of the op's loops, or None unless it sums the products of two operands."""
    if not isinstance(op, LinalgOp) or len(op.outputs) != 1 or not (factors := _factors(op)):
        return None
    maps = op.maps
    if _has_window(maps[factors[1]]):
        factors = factors[1], factors[0]
    left, right, result = maps[factors[0]], maps[factors[1]], maps[-1]
    if _has_window(right) or _has_window(result):
        return None
    kept = [loop for loop in result.dim_positions() if loop is not None]
    summed = [loop for loop in range(len(op.iterators)) if loop not in kept]
    plain_left, in_right = left.dim_positions(), right.dim_positions()
    reductions = [loop for loop in summed if loop in plain_left and loop in in_right]
    columns = [loop for loop in kept if loop in in_right and loop not in left.used_dims()]
    if not _has_window(left):
        rows = [loop for loop in kept if loop in plain_left and loop not in in_right]
        roles = _assign(len(op.iterators), kept, rows, columns, reductions)
        return LoopRoles("contraction", roles, factors) if reductions else None
    sliding = [loop for loop in left.used_dims() if loop not in plain_left]
    image = [loop for loop in kept if loop in sliding]
    windows = tuple(loop for loop in summed if loop in sliding)
    if not reductions:
        # A depthwise convolution sums over its windows only.
        columns = [loop for loop in kept if loop in plain_left and loop in in_right] or columns
    roles = _assign(len(op.iterators), kept, image, columns, reductions)
    return LoopRoles("convolution", roles, factors, windows) if windows or reductions else None


def _assign(
    count: int, kept: Sequence[int], m: Sequence[int], n: Sequence[int], k: Sequence[int]
) -> tuple[Role | None, ...]:
    """The innermost candidate gets each role, and every other loop of the result is a batch."""
    roles: dict[int, Role] = dict.fromkeys(kept, "batch")
    candidates: dict[Role, Sequence[int]] = {"m": m, "n": n, "k": k}
    roles |= {loops[-1]: role for role, loops in candidates.items() if loops}
    return tuple(roles.get(loop) for loop in range(count))


def _has_window(map_: AffineMap) -> bool:
    return any(result.kind not in ("dim", "constant") for result in map_.results)


def _factors(op: LinalgOp) -> tuple[int, int] | None:
    """The two inputs whose product the body adds to its accumulator, in the order of operands."""
    body = op.region.block
    accumulator, total = body.arguments[-1], body.terminator.operands[0].op
    if total and total.algebra.operator == "select" and total.operands[2] is accumulator:
        total = total.operands[1].op  # The mask of a padded op.
    if total is None or accumulator not in total.operands:
        return None
    terms = [value for value in total.operands if value is not accumulator]
    if total.algebra.operator != "multiply-add":
        product = terms[0].op if len(terms) == 1 else None
        while product is not None and product.algebra.operator == "extend":
            product = product.operands[0].op
        if product is None or (product.name, total.name) not in MULTIPLY_ADD_PAIRS:
            return None
        terms = list(product.operands)
    elif total.operands[2] is not accumulator:
        return None
    sources = [_inputs_behind(term, op) for term in terms]
    if len(sources) != 2 or not all(sources) or sources[0] & sources[1]:
        return None
    # A factor may be dequantized with scales and zero points of a lower rank.
    first, second = sorted(
        max(sorted(each), key=lambda n: len(op.maps[n].results)) for each in sources
    )
    return (first, second) if second < len(op.inputs) else None


def _inputs_behind(scalar: Value, op: LinalgOp) -> set[int]:
    """The operands, other than scalars, from whose elements the body computes a value."""
    body, seen, pending = op.region.block, {scalar}, [scalar]
    while pending:
        producer = pending.pop().op
        if producer is not None and producer.parent is body:
            pending += set(producer.operands) - seen
            seen.update(producer.operands)
    return {arg.index for arg in body.arguments if arg in seen and op.maps[arg.index].results}
