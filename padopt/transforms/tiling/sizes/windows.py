"""Chooses the tiles of a convolution or a pool whose channels are last.

A register tile is a few pixels of one row, by a few vectors of channels. Partial tiles are peeled,
so nothing is padded:

    for a block of channels:       its part of the filter stays in L2
      for n, h, w, channels:       the register tiles
        for kh, kw, c:             one multiply-add for each pixel and vector
"""

from collections.abc import Iterable
from fractions import Fraction
from math import prod
from typing import NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.analysis.loop_roles import roles_of
from padopt.dialects.linalg import LinalgOp
from padopt.ir import DenseElementsAttr, Value, element_of
from padopt.ir.elements import element_bytes
from padopt.transforms import tiling
from padopt.transforms.tiling.sizes import model
from padopt.transforms.tiling.sizes.choice import Choice
from padopt.transforms.tiling.sizes.model import Extent, RegisterTile
from padopt.transforms.tiling.sizes.targets import Target

MAX_STEPS = 9
"""The most steps of the reduction that one tile unrolls."""
FILTER_L2_SHARE = 2
MAX_ROWS = 99
DEPTHWISE_SHARE = 2


class Window(NamedTuple):
    """The operands and the loops of an op that slides a window over an image."""

    image: int
    filter: int | None
    """The position of the filter. A pool has none."""
    pixels: int
    """The loop along a row of the result."""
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
    rows = [loop for loop in kept if loop is not None and loop in sliding]
    loaded = op.maps[image if filter_ is None else filter_].dim_positions()
    if not (taps and rows and loaded) or (channels := loaded[-1]) is None or channels != kept[-1]:
        return None
    return None if channels in sliding else Window(image, filter_, rows[-1], channels, taps)


def choose_window_tiles(op: LinalgOp, window: Window, target: Target, bounds: Bounds) -> Choice:
    """The levels of tiling, with the filter to be packed if that keeps it in the cache."""
    extents = [bounds.upper(extent) for extent in op.iteration_domain()]
    pixels, channels = window.pixels, window.channels
    is_dense = channels not in op.maps[window.image].used_dims()
    size = element_bytes(element_of(op.outputs[0].type)) or 8
    tile = _register_tile(extents[pixels], extents[channels], size, target, is_dense=is_dense)
    kept = [loop for loop in op.maps[-1].dim_positions() if loop is not None]
    summed = [loop for loop in range(len(extents)) if loop not in kept]
    sizes = dict.fromkeys(kept, 1) | {pixels: tile.rows, channels: tile.width}
    sizes |= _unrolled_steps(summed, extents)
    reason = (
        f"for {target.name}, a tile of {tile.rows} pixels by {tile.width} channels keeps its"
        f" results in {tile.accumulators} of {target.registers} registers"
    )
    levels, is_packed = [sizes], False
    if is_dense and window.filter is not None:
        filter_ = op.operands[window.filter]
        terms = [extents[loop] for loop in summed]
        column = (element_bytes(element_of(filter_.type)) or 8) * prod(n or 1 for n in terms)
        widest = target.l2_bytes // FILTER_L2_SHARE // column if None not in terms else tile.width
        block = model.even_block(extents[channels], widest, tile.width)
        # Each group has a filter of its own.
        groups = {n: 1 for n in kept[:-1] if n in op.maps[window.filter].used_dims()}
        if block == tile.width:
            levels = [groups | {channels: block} | sizes]
        elif block:
            levels = [groups | {channels: block}, sizes]
        if block:
            reason += f"; the filter of {block} channels stays in half of L2"
        is_packed = _is_split(extents[channels], tile.width) and _is_weight(filter_)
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


def _is_weight(tensor: Value) -> bool:
    """Whether the tensor is a constant whose pack `--fold-constants` computes."""
    constant = tensor.op.constant_value() if tensor.op else None
    return constant is not None and not (
        isinstance(constant, DenseElementsAttr) and constant.is_splat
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


def _register_tile(
    pixels: Extent, channels: Extent, element_size: int, target: Target, *, is_dense: bool
) -> RegisterTile:
    """The tile that takes the fewest cycles for each element, counting the partial tiles too.

    A dense convolution also needs a register for each vector of the filter, and one for a pixel.
    Any other op loads a vector for each accumulator, so it gains little from a large tile.
    """
    lanes = model.lanes_of(element_size, target)

    def most_rows(vectors: int) -> int:
        room = target.registers - vectors - 1 if is_dense else target.registers // DEPTHWISE_SHARE
        return max(min(room // vectors, pixels or room, MAX_ROWS), 1)

    def cycles_per_element(tile: RegisterTile) -> tuple[Fraction, int]:
        parts = [
            (RegisterTile(rows, width, model.tiles_in(width, lanes)), across * down)
            for rows, across in _parts(pixels, tile.rows)
            for width, down in _parts(channels, tile.width)
        ]
        elements = sum(part.rows * part.width * count for part, count in parts) or 1
        return sum((part.cycles * count for part, count in parts), Fraction()) / elements, len(
            parts
        )

    candidates = [
        RegisterTile(rows, min(vectors * lanes, channels or vectors * lanes), vectors)
        for vectors in range(1, model.MAX_VECTORS + 1)
        for rows in range(1, most_rows(vectors) + 1)
    ]
    return min(candidates, key=cycles_per_element)
