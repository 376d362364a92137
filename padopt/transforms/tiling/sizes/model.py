"""The cost model for tile sizes, on plain numbers. A size of None is not known until run time.

The result is seen as a matrix. Its *columns* lie along the vectors. Each step of the reduction
loads a tile's columns of one operand, and broadcasts one element of the other for each *row*.
"""

from fractions import Fraction
from typing import NamedTuple

from padopt.transforms.tiling.sizes.targets import Target

Extent = int | None

ISSUE_WIDTH = 2
"""How many multiply-adds can start in one cycle, and how many loads."""
LATENCY = 4
"""Cycles from one multiply-add to the next one on the same accumulator."""
LOAD_COST = Fraction(1, 8)
"""Cycles that a load costs even where it overlaps the arithmetic, since some miss L1."""
MAX_VECTORS = 2
"""LLVM keeps a wider tile's operands live across the unrolled steps, and spills accumulators."""
PANEL_VECTORS = (1, 2, 4)
"""The widths of a network's tiles, which `--vectorize` unrolls in an order that spills nothing."""
UNROLL = 4
"""Steps of the reduction in one tile."""
MAX_DEPTH_PADDING = Fraction(1, 8)


def tiles_in(size: int, tile: int) -> int:
    return -(-size // tile)


def padding_factor(size: Extent, tile: int) -> Fraction:
    """The padded size as a multiple of the real one. An unknown size is taken to be large."""
    return Fraction(1) if size is None else Fraction(tiles_in(size, tile) * tile, size)


class RegisterTile(NamedTuple):
    rows: int
    width: int
    """The width in elements: a power of two, since LLVM spills vectors of other lengths."""
    vectors: int
    """The registers for one row."""

    @property
    def accumulators(self) -> int:
        return self.rows * self.vectors

    @property
    def cycles(self) -> Fraction:
        """The estimated time of one step of the reduction."""
        loads = self.rows + self.vectors
        issued = Fraction(max(self.accumulators, loads), ISSUE_WIDTH)
        return max(issued, Fraction(LATENCY)) + loads * LOAD_COST


def lanes_of(element_bytes: int, target: Target) -> int:
    """The elements in a vector register, rounded down to a power of two."""
    return 1 << max(target.vector_bytes // element_bytes, 1).bit_length() - 1


def register_tile(
    rows: Extent, columns: Extent, element_bytes: int, target: Target
) -> RegisterTile:
    """The tile that takes the fewest cycles for each real element of the result.

    Its accumulators take up to three quarters of the registers; the rest hold the operands. It is
    no larger than the result, since a tile is padded only up to its own bound.
    """
    lanes = lanes_of(element_bytes, target)
    budget = max(target.registers * 3 // 4, 1)
    widest = min(lanes * min(MAX_VECTORS, budget), columns or lanes * MAX_VECTORS)
    candidates = [
        RegisterTile(height, width, vectors)
        for width in (1 << n for n in range(widest.bit_length()))
        for vectors in [tiles_in(width, lanes)]
        for height in range(1, min(budget // vectors, rows or budget) + 1)
    ]

    def cycles_per_element(tile: RegisterTile) -> Fraction:
        padded = padding_factor(rows, tile.rows) * padding_factor(columns, tile.width)
        return padded * tile.cycles / (tile.rows * tile.width)

    return min(candidates, key=cycles_per_element)


def peeled_register_tile(
    rows: Extent, columns: Extent, element_bytes: int, target: Target, widest: int
) -> RegisterTile:
    """The tile that takes the fewest cycles in all, where the last rows and columns get their own.

    It is one vector wide, or up to `widest` elements. Beside its accumulators, it needs a register
    for each vector that it loads, and one for the element that it broadcasts.
    """
    lanes = lanes_of(element_bytes, target)
    across = None if columns is None else tiles_in(columns, lanes)
    budget = max(target.registers * 3 // 4, 1)
    candidates = [
        RegisterTile(height, lanes * vectors, vectors)
        for vectors in {min(each, across or each) for each in PANEL_VECTORS}
        if vectors == 1 or vectors * lanes <= widest
        for height in range(1, min(budget // vectors, rows or budget) + 1)
        if height == vectors == 1 or (height + 1) * vectors < target.registers
    ]

    def cycles_per_vector(tile: RegisterTile) -> Fraction:
        parts = [
            (RegisterTile(height, lanes * vectors, vectors), down * along)
            for height, down in parts_of(rows, tile.rows)
            for vectors, along in parts_of(across, tile.vectors)
        ]
        cycles = sum((part.cycles * count for part, count in parts), Fraction())
        return cycles / (sum(part.accumulators * count for part, count in parts) or 1)

    return min(candidates, key=cycles_per_vector)


def parts_of(size: Extent, tile: int) -> list[tuple[int, int]]:
    """The size and the number of the whole tiles, and of the partial one if there is one."""
    whole, rest = divmod(tile if size is None else size, tile)
    return [(tile, whole), *[(rest, 1)] * (rest > 0)]


def dividing_steps(depth: Extent) -> int:
    """The tile size of a reduction that is not padded: the largest divisor up to `UNROLL`."""
    return 1 if depth is None else max(n for n in range(1, UNROLL + 1) if depth % n == 0)


def unrolled_steps(depth: Extent) -> int:
    """The tile size of the reduction: `UNROLL`, unless that would add much padding."""
    return UNROLL if padding_factor(depth, UNROLL) <= 1 + MAX_DEPTH_PADDING else 1


def even_block(size: Extent, limit: int, tile: int) -> int | None:
    """A multiple of `tile` that cuts the size into the fewest, most even blocks within `limit`.

    Returns None if one block holds it all. A block is never smaller than a tile.
    """
    most = max(limit // tile, 1)
    if size is None:
        return most * tile
    count = tiles_in(size, tile)
    return None if count <= most else tiles_in(count, tiles_in(count, most)) * tile
