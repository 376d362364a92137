"""Chooses the tiles of an op that reuses no operand: elementwise ops, reductions and transposes.

Such an op is bound by its loads and stores, so it needs no cache block. A tile is a few vectors
along the dim that is contiguous in memory, and each other loop is tiled by 1.
"""

from math import prod

from padopt.analysis.bounds import Bounds
from padopt.dialects.linalg import LinalgOp
from padopt.ir import element_of
from padopt.ir.elements import element_bytes
from padopt.transforms import tiling
from padopt.transforms.tiling.sizes.choice import Choice
from padopt.transforms.tiling.sizes.model import Extent, lanes_of
from padopt.transforms.tiling.sizes.targets import Target
from padopt.transforms.utils.iteration_space import static_size

ELEMENTWISE_VECTORS = 4
"""Independent vectors in a tile, which hide the latency of a long body such as that of `exp`."""
REDUCED_VECTORS = 8
"""Vectors in a tile that ends with a sum across lanes, which costs about as much as all of them."""
TRANSPOSED_ROWS = 4
"""The size along an input's contiguous dim, where that is not the result's."""


def choose_vector_tiles(op: LinalgOp, target: Target, bounds: Bounds) -> Choice:
    """One level of tiles, or none if the whole op fits in the vector registers."""
    domain = op.iteration_domain()
    extents = [bounds.upper(extent) for extent in domain]
    widest = max(element_bytes(element_of(value.type)) or 8 for value in op.operands)
    lanes = lanes_of(widest, target)
    contiguous = _contiguous_loops(op, extents)
    if not contiguous or _fits(extents, contiguous[0], lanes, target):
        return Choice([], f"for {target.name}, the op fits in the vector registers")
    along, *across = contiguous
    is_reduced = op.iterators[along] == "reduction"
    vectors = 1 if across else REDUCED_VECTORS if is_reduced else ELEMENTWISE_VECTORS
    width = _width(extents[along], lanes, vectors, is_static=static_size(domain[along]) is not None)
    wanted = {**dict.fromkeys(across, TRANSPOSED_ROWS), along: width}
    sizes = [wanted.get(loop, 1) for loop in range(len(extents))]
    sizes = [
        0 if n is not None and n <= size else size for n, size in zip(extents, sizes, strict=True)
    ]
    if not any(sizes):
        return Choice([], f"for {target.name}, the op is no larger than one tile")
    # Reductions go last, so that each tile of the result is finished before the next.
    order = sorted(range(len(sizes)), key=lambda n: (op.iterators[n] == "reduction", n == along))
    reason = f"for {target.name}, a tile is {width} elements of dim {along}, which is contiguous"
    is_static = all(static_size(domain[n]) is not None for n, size in enumerate(sizes) if size > 1)
    return Choice([tiling.Options(sizes, order)], reason, peel=is_static)


def _contiguous_loops(op: LinalgOp, extents: list[Extent]) -> list[int]:
    """The innermost loop of each operand that has every loop, starting from the last operand.

    If no operand has them all, as in an outer product, it is the innermost loop of the result.
    """
    long = {loop for loop, extent in enumerate(extents) if extent != 1}
    own = [[n for n in map_.dim_positions() if n in long] for map_ in reversed(op.maps)]
    whole = [loops[-1] for loops in own if loops and set(loops) == long]
    return list(dict.fromkeys(whole or [loops[-1] for loops in own if loops][:1]))


def _fits(extents: list[Extent], along: int, lanes: int, target: Target) -> bool:
    """Whether the op's rows, each rounded up to whole vectors, take no more than the registers."""
    known = [extent for extent in extents if extent is not None]
    if len(known) < len(extents):
        return False
    known[along] = -(-known[along] // lanes)
    return prod(known) <= target.registers


def _width(extent: Extent, lanes: int, vectors: int, *, is_static: bool) -> int:
    """Up to `vectors` vectors; fewer if they then divide the extent, or if it may be short."""
    if extent is None or not is_static:
        return lanes
    if extent <= lanes * vectors:
        return extent
    dividing = (n for n in range(vectors, vectors // 2 - 1, -1) if n and extent % (lanes * n) == 0)
    return lanes * next(dividing, vectors)
