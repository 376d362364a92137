"""Chooses the tiles of a convolution or a pool whose channels are last.

A register tile is a few pixels by a few vectors of channels. The pixels are part of one row, or
several whole rows or images if those are short. Partial tiles are peeled, so nothing is padded:

    for a block of channels:       its part of the filter stays in L2
      for n, h, w, channels:       the register tiles
        for kh, kw, c:             one multiply-add for each pixel and vector
"""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import product
from math import prod
from typing import NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.analysis.loop_roles import roles_of
from padopt.dialects.linalg import LinalgOp
from padopt.ir import element_of
from padopt.ir.elements import element_bytes
from padopt.transforms import tiling
from padopt.transforms.tiling.sizes import model, packed_filters
from padopt.transforms.tiling.sizes.choice import Choice
from padopt.transforms.tiling.sizes.model import Extent, RegisterTile
from padopt.transforms.tiling.sizes.targets import Target

MAX_STEPS = 9
"""The most steps of the reduction that one tile unrolls: a whole 3x3 window."""
DENSE_VECTORS = 3
"""The widest tile of a dense convolution. With 16 registers, rows of 7 pixels need that many to
keep the multiply-adds busy."""
WIDE_TILE_COST = Fraction(21, 20)
"""A third vector must gain this much, since it seldom divides the channels."""


class Window(NamedTuple):
    """The operands and the loops of an op that slides a window over an image."""

    image: int
    filter: int | None
    """The position of the filter. A pool has none."""
    pixels: list[int]
    """The loops over the batch and the image, which all share the filter, outermost first."""
    channels: int
    """The loop of the result's last dim."""
    taps: list[int]
    """The reduction loops that move within the window."""


def window_of(op: LinalgOp) -> Window | None:
    """None unless the op is a convolution or a pool that can load its channels as vectors."""
    if len(op.outputs) != 1 or not op.on_tensors or not op.maps[-1].is_projected_permutation:
        return None
    roles, kept = roles_of(op), op.maps[-1].dim_positions()
    image, filter_ = roles.factors if roles else (0, None)
    compound = (index for index in op.maps[image].results if index.kind != "dim")
    sliding = {loop for index in compound for loop in index.used_dims()}
    taps = sorted(sliding.difference(kept))
    loaded = op.maps[image if filter_ is None else filter_].dim_positions()
    if not (taps and loaded and kept) or (channels := loaded[-1]) is None or channels != kept[-1]:
        return None
    own = () if filter_ is None else op.maps[filter_].used_dims()
    pixels = [loop for loop in kept[:-1] if loop is not None and loop not in own]
    if channels in sliding or sliding.isdisjoint(pixels):
        return None
    return Window(image, filter_, pixels, channels, taps)


def choose_window_tiles(op: LinalgOp, window: Window, target: Target, bounds: Bounds) -> Choice:
    """The levels of tiling, with the filter to be packed if that keeps it in the cache."""
    extents = [bounds.upper(extent) for extent in op.iteration_domain()]
    pixels, channels = window.pixels, window.channels
    is_dense = channels not in op.maps[window.image].used_dims()
    size = element_bytes(element_of(op.outputs[0].type)) or 8
    image = [extents[loop] for loop in pixels]
    box, tile = _register_tile(image, extents[channels], size, target, is_dense=is_dense)
    kept = [loop for loop in op.maps[-1].dim_positions() if loop is not None]
    summed = [loop for loop in range(len(extents)) if loop not in kept]
    sizes = dict.fromkeys(kept, 1) | dict(zip(pixels, box, strict=True)) | {channels: tile.width}
    # Neighbouring taps of a dense convolution broadcast the same pixels. If they are unrolled, LLVM
    # keeps all those broadcasts, and spills.
    unrolled = [loop for loop in summed if not (is_dense and loop in window.taps)]
    sizes |= dict.fromkeys(summed, 1) | _unrolled_steps(unrolled, extents)
    reason = (
        f"for {target.name}, a tile of {tile.rows} pixels by {tile.width} channels keeps its"
        f" results in {tile.accumulators} of {target.registers} registers"
    )
    levels, is_packed = [sizes], False
    if is_dense and window.filter is not None:
        filter_ = op.operands[window.filter]
        terms = [extents[loop] for loop in summed]
        column = (element_bytes(element_of(filter_.type)) or 8) * prod(n or 1 for n in terms)
        widest = target.l2_bytes // 2 // max(column, 1) if None not in terms else tile.width
        block = model.even_block(extents[channels], widest, tile.width)
        # Each group has a filter of its own.
        groups = {n: 1 for n in kept[:-1] if n not in pixels}
        if block == tile.width:
            levels = [groups | {channels: block} | sizes]
        elif block:
            levels = [groups | {channels: block}, sizes]
        if block:
            reason += f"; the filter of {block} channels stays in half of L2"
        is_packed = _is_split(extents[channels], tile.width) and packed_filters.would_fold(
            filter_, tile.width
        )
    split = (_level(each, extents) for each in levels)
    options = [level for level in split if any(level.sizes)]
    if not options:
        return Choice([], f"for {target.name}, the op is no larger than one register tile")
    overlaps = any(extents[loop] != 1 for loop in window.taps)
    return Choice(
        options,
        f"{reason}; the filter is packed" if is_packed else reason,
        peel=True,
        packed_columns=(window.filter, tile.width) if is_packed and window.filter else None,
        whole_operand=window.image if overlaps else None,
    )


def _is_split(extent: Extent, size: int) -> bool:
    return extent is None or size < extent


def _level(sizes: dict[int, int], extents: list[Extent]) -> tiling.Options:
    """The options for those sizes in that order, without the loops that would run once."""
    split = {loop: size for loop, size in sizes.items() if _is_split(extents[loop], size)}
    loops = range(len(extents))
    order = [*split, *(loop for loop in loops if loop not in split)]
    return tiling.Options([split.get(loop, 0) for loop in loops], order)


def _unrolled_steps(loops: list[int], extents: list[Extent]) -> dict[int, int]:
    """Sizes that divide the reduction loops: the innermost ones whole, as far as they fit."""
    sizes, room = dict.fromkeys(loops, 1), MAX_STEPS
    for loop in reversed(loops):
        if not (extent := extents[loop]):
            break
        if extent > room:
            most = min(room, model.UNROLL)
            sizes[loop] = max(size for size in range(1, most + 1) if extent % size == 0)
            break
        sizes[loop], room = extent, room // extent
    return sizes


def _parts(extent: Extent, size: int) -> Iterable[tuple[int, int]]:
    """The size and the number of the whole tiles and of the partial one."""
    whole, rest = divmod(size if extent is None else extent, size)
    return [(size, whole), *[(rest, 1)] * (rest > 0)]


def _boxes(image: Sequence[Extent], most: int) -> Iterator[tuple[int, ...]]:
    """The shapes of up to `most` pixels that cut one dim, and take the dims after it whole."""
    whole: tuple[int, ...] = ()
    for dim, extent in reversed([*enumerate(image)]):
        for size in range(1, min(most // prod(whole), extent or most) + 1):
            yield (*[1] * dim, size, *whole)
        if not extent:
            return
        whole = (extent, *whole)


def _register_tile(
    image: Sequence[Extent], channels: Extent, element_size: int, target: Target, *, is_dense: bool
) -> tuple[tuple[int, ...], RegisterTile]:
    """The pixels and the tile that take the fewest cycles for each element, partial tiles included.

    A dense convolution also needs a register for each vector of the filter, and one for a pixel.
    Any other op loads a vector for each accumulator, so it gains little from a large tile.
    """
    lanes = model.lanes_of(element_size, target)

    def most_pixels(vectors: int) -> int:
        room = target.registers - vectors - 1 if is_dense else target.registers // 2
        return max(room // vectors, 1)

    def tile_of(pixels: int, width: int) -> RegisterTile:
        # The lanes past the last whole vector are split into powers of two.
        return RegisterTile(pixels, width, width // lanes + (width % lanes).bit_count())

    def cost(candidate: tuple[tuple[int, ...], int]) -> tuple[Fraction, int]:
        box, width = candidate
        cycles, elements, shapes = Fraction(), 0, 0
        for parts in product(*map(_parts, (*image, channels), (*box, width))):
            (*pixels, columns), counts = zip(*parts, strict=True)
            tile = tile_of(prod(pixels), columns)
            spilled = max(tile.rows - most_pixels(tile.vectors or 1), 0) * tile.vectors
            # With only just enough sums to hide the latency, each late load stalls the tile.
            stalls = tile.accumulators <= model.LATENCY * model.ISSUE_WIDTH
            cycles += (tile.cycles + spilled + stalls) * prod(counts)
            elements += tile.rows * tile.width * prod(counts)
            shapes += 1
        if width > model.MAX_VECTORS * lanes:
            cycles *= WIDE_TILE_COST
        return cycles / (elements or 1), shapes

    candidates = [
        (box, min(vectors * lanes, channels or vectors * lanes))
        for vectors in range(1, (DENSE_VECTORS if is_dense else model.MAX_VECTORS) + 1)
        for box in _boxes(image, most_pixels(vectors))
    ]
    box, width = min(candidates, key=cost)
    return box, tile_of(prod(box), width)
