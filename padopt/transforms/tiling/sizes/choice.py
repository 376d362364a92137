"""Applies the model to the loops of one op, and says why it chose as it did."""

from collections.abc import Iterable
from math import prod
from typing import NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.analysis.loop_roles import LoopRoles
from padopt.dialects.linalg import LinalgOp
from padopt.ir import Value
from padopt.ir.elements import element_bytes
from padopt.transforms import tiling
from padopt.transforms.hoisting.pads.constants import is_made_of_constants
from padopt.transforms.tiling.sizes import model
from padopt.transforms.tiling.sizes.model import Extent
from padopt.transforms.tiling.sizes.targets import Target

MAX_WINDOW = 7
"""A window dim up to this size stays whole in a tile. A longer one is tiled by 1."""
MIN_BLOCK_TILES = 4
"""A block is shallow enough to be this many tiles wide, so that they reuse each strip of rows."""
FEW_PASSES = 16
"""With at most this many rows of tiles, waiting for an L2 block to arrive is much of the work.

Constant weights are then one prefetched stream from L3, if that is fast. If it is slow, a block is
one tile wide, so that the wait is spread over the work.
"""
NARROW_L1_SHARE = 3
"""A block of one tile's width takes up to a third of L1. The rest holds the rows that read it."""
STREAMED_L2_MULTIPLE = 8
"""The share of L3 that streamed weights may take, as a multiple of L2."""
MIN_TASKS = 16
"""A parallel loop gets at least this many blocks, if the op has the tiles for it."""


class Choice(NamedTuple):
    levels: list[tiling.Options]
    """Outermost first. There are none if the op is no larger than a register tile."""
    reason: str
    stored_operand: int | None = None
    """The position of the operand whose tiles are stored ahead even if they need no padding."""
    peel: bool = False
    """Whether partial tiles get code of their own, in place of padding."""
    stores_blocks: bool = False
    """Whether the stored operand is copied at the outermost level, not the innermost."""
    packed_columns: tuple[int, int] | None = None
    """The position of a constant operand whose last dim is packed, and the width of its tiles."""
    whole_operand: int | None = None
    """The position of an operand whose producer is not fused, since the tiles overlap in it."""
    vector_loop: tuple[int, int] | None = None
    """The loop along the vectors and the lanes of a register, if odd tiles are to be widened."""
    is_first_cut: bool = False
    """Whether the levels only cut the op in parts, each of which gets a choice of its own."""
    transposed_operand: tuple[int, list[int]] | None = None
    """The position of an operand and a permutation of it, which come before any choice of tiles."""


def choose(
    op: LinalgOp,
    roles: LoopRoles,
    target: Target,
    bounds: Bounds,
    *,
    fuse: bool = False,
    parallel: bool = False,
) -> Choice:
    """The levels of tiling. `fuse` and `parallel` say how they will be used."""
    chooser = Chooser(op, roles, target, bounds)
    # A consumer or a thread needs a finished tile, so then the reduction is not cut into blocks.
    blocks = chooser.cache_blocks(split_reduction=not (fuse or parallel))
    if parallel and blocks:
        blocks = chooser.with_enough_tasks(blocks)
    tiles = chooser.register_tiles(blocks)
    levels = [chooser.level(sizes) for sizes in (blocks, tiles) if sizes]
    if not levels:
        return Choice([], f"for {target.name}, the op is no larger than one register tile")
    reason = chooser.explain(blocks)
    # Weights gain from packing even without blocks, since it is done at compile time.
    if blocks or chooser.has_large_weights:
        return Choice(levels, f"{reason}; operand {chooser.loaded} is to be packed", chooser.loaded)
    return Choice(levels, reason)


def bytes_of(operand: Value) -> int:
    return element_bytes(operand.shaped_type.element) or 8


class Chooser:
    """Chooses the sizes for one op. They map each loop to its tile size, outermost first."""

    def __init__(self, op: LinalgOp, roles: LoopRoles, target: Target, bounds: Bounds) -> None:
        self._roles, self._target = roles, target
        # An op that is already a tile has a bound in place of a static size.
        limits = map(bounds.upper, op.iteration_domain())
        self._extents = [None if limit is None else max(limit, 1) for limit in limits]
        # Vectors lie along whichever of m and n comes later in the result.
        kept = [loop for loop in op.maps[-1].dim_positions() if loop is not None]
        matrix = [loop for loop in kept if roles.of_loop[loop] in ("m", "n")]
        self._rows, self._columns = [None, None, *matrix][-2:]
        self._depth = next(iter(roles.loops("k")), None)
        self._others = [n for n, role in enumerate(roles.of_loop) if role is None]
        uses = {n: op.maps[n].used_dims() for n in roles.factors}
        broadcast, loaded = sorted(roles.factors, key=lambda n: self._columns in uses[n])
        self.loaded = loaded
        """The position of the operand that is loaded as vectors. The other one is broadcast."""
        self._loaded_bytes = bytes_of(op.operands[loaded])
        self._broadcast_bytes = bytes_of(op.operands[broadcast])
        batch = [loop for loop in kept if roles.of_loop[loop] == "batch"]
        self._batch = [loop for loop in batch if loop in uses[loaded]]
        self._outer_rows = [loop for loop in batch if loop not in uses[loaded]]
        """The loops that, like the rows, reuse the operand that is loaded as vectors."""
        self._tile = model.register_tile(
            self._extent(self._rows), self._extent(self._columns), bytes_of(op.outputs[0]), target
        )
        self._steps = model.unrolled_steps(self._extent(self._depth))
        self._room = target.l2_bytes // 2
        """The most bytes that a block of the loaded operand may take."""
        self.has_large_weights = not self._fits() and is_made_of_constants(op.operands[loaded])
        passes = self._count_tiles(self._row_tiles())
        has_few_rows = passes is not None and passes <= FEW_PASSES
        self._streams = has_few_rows and target.has_fast_l3 and self.has_large_weights
        self._is_narrow = has_few_rows and not target.has_fast_l3
        self._result_bytes = bytes_of(op.outputs[0])
        if self._streams:
            self._room = target.l2_bytes * STREAMED_L2_MULTIPLE

    def _count_tiles(self, sizes: Iterable[tuple[int | None, int]]) -> int | None:
        pairs = [(self._extent(loop), size) for loop, size in sizes]
        counts = [model.tiles_in(extent, size) for extent, size in pairs if extent is not None]
        return prod(counts) if len(counts) == len(pairs) else None

    def _extent(self, loop: int | None) -> Extent:
        return 1 if loop is None else self._extents[loop]

    def _cutting(self, *sizes: tuple[int | None, int | None]) -> dict[int, int]:
        """The tile sizes that cut a loop into more than one tile."""
        return {
            loop: size
            for loop, size in sizes
            if loop is not None and size and self._count_tiles([(loop, size)]) != 1
        }

    def level(self, sizes: dict[int, int]) -> tiling.Options:
        loops = range(len(self._extents))
        order = [*sizes, *(loop for loop in loops if loop not in sizes)]
        return tiling.Options([sizes.get(loop, 0) for loop in loops], order)

    def _batch_tiles(self) -> dict[int, int]:
        return self._cutting(*((loop, 1) for loop in self._batch))

    def _row_tiles(self) -> list[tuple[int | None, int]]:
        return [*((loop, 1) for loop in self._outer_rows), (self._rows, self._tile.rows)]

    def register_tiles(self, blocks: dict[int, int]) -> dict[int, int]:
        """The inner level. It has no loop where a block is just one tile."""
        windows = self._roles.windows
        long = [
            loop
            for loop in self._others
            if loop not in windows or (self._extents[loop] or MAX_WINDOW + 1) > MAX_WINDOW
        ]
        sums = self._cutting(*((loop, 1) for loop in long), (self._depth, self._steps))
        tiles = {
            **self._batch_tiles(),
            **self._cutting(*self._row_tiles(), (self._columns, self._tile.width)),
            **dict(sorted(sums.items())),
        }
        return {loop: size for loop, size in tiles.items() if blocks.get(loop) != size}

    def _fits(self) -> bool:
        """Whether one batch of the loaded operand is known to need no blocks."""
        sizes = [self._extent(loop) for loop in (self._depth, self._columns, *self._others)]
        known = self._loaded_bytes * prod(filter(None, sizes))
        return None not in sizes and known <= self._room

    def _result_fits(self) -> bool:
        """Whether one batch of the result stays in L2, so that each pass over it costs little."""
        elements = self._count_tiles((n, 1) for n in (*self._outer_rows, self._rows, self._columns))
        return elements is not None and elements * self._result_bytes <= self._room

    def cache_blocks(self, split_reduction: bool) -> dict[int, int]:
        """Blocks that keep a part of the loaded operand in a cache while it is reused."""
        others = [self._extents[loop] for loop in self._others]
        if not self._cutting(*self._row_tiles()) or None in others or self._fits():
            return {}
        per_step = prod(filter(None, others))
        room, depth = self._room, self._extent(self._depth)
        columns, column_bytes = self._extent(self._columns), per_step * self._loaded_bytes
        depth_block = None
        if split_reduction and not self._streams and self._depth is not None and per_step == 1:
            # The strip of rows that all tiles of a block read stays in half of L1. A deep block
            # is best otherwise, since each one loads and stores the whole result again.
            strip = self._tile.rows * self._broadcast_bytes
            narrowest = MIN_BLOCK_TILES * self._tile.width * column_bytes
            deepest = min(self._target.l1_bytes // 2 // strip, room // narrowest)
            if self._is_narrow and self._result_fits():
                step_bytes = self._tile.width * column_bytes
                deepest = self._target.l1_bytes // NARROW_L1_SHARE // step_bytes
            depth_block = model.even_block(depth, deepest, self._steps)
        if (depth := depth_block or depth) is None:
            return {}
        widest = self._tile.width if self._is_narrow else room // (depth * column_bytes)
        column_block = model.even_block(columns, widest, self._tile.width)
        blocks = self._cutting((self._depth, depth_block), (self._columns, column_block))
        return blocks and {**self._batch_tiles(), **blocks}

    def with_enough_tasks(self, blocks: dict[int, int]) -> dict[int, int]:
        """The blocks, with the rows cut too if there would be too few to share among threads."""
        if (tasks := self._count_tiles(blocks.items())) is None:
            return blocks
        missing = model.tiles_in(MIN_TASKS, tasks)
        for loop, tile in self._row_tiles():
            if missing > 1 and (extent := self._extent(loop)) is not None:
                size = model.even_block(extent, extent // missing, tile)
                blocks = blocks | self._cutting((loop, size))
                missing = model.tiles_in(missing, model.tiles_in(extent, size or extent))
        return blocks

    def _tile_sizes(self) -> dict[int | None, int]:
        tile = self._tile
        return {self._rows: tile.rows, self._columns: tile.width, self._depth: self._steps}

    def explain_tile(self) -> str:
        target, sums = self._target, self._tile.accumulators
        return (
            f"for {target.name}, a tile of {self._named(self._tile_sizes())} keeps its sums in "
            f"{sums} of {target.registers} registers of {target.vector_bytes} bytes"
        )

    def explain(self, blocks: dict[int, int]) -> str:
        target, sizes, reason = self._target, self._tile_sizes(), self.explain_tile()
        padded = prod(model.padding_factor(self._extent(n), size) for n, size in sizes.items())
        if all(self._extent(loop) for loop in sizes):
            reason += f", and {float(1 - 1 / padded):.1%} of the work is padding"
        cached: dict[int | None, int] = {
            n: size for n, size in blocks.items() if n in (self._depth, self._columns)
        }
        if self._streams:
            parts = f" in blocks of {self._named(cached)}" if cached else ""
            return f"{reason}; few rows read the constant weights, so they stream from L3{parts}"
        if not cached:
            return f"{reason}; no cache block is needed or known to help"
        if self._is_narrow:
            return (
                f"{reason}; few rows read a block of {self._named(cached)}, so it is one tile wide"
            )
        caches = f"half of L2 ({target.l2_bytes} bytes)"
        if self._depth in cached:
            caches += f", and a strip of the other operand in half of L1 ({target.l1_bytes} bytes)"
        return f"{reason}; a block of {self._named(cached)} stays in {caches}"

    def _named(self, sizes: dict[int | None, int]) -> str:
        named = {self._roles.of_loop[n]: size for n, size in sizes.items() if n is not None}
        return " ".join(f"{role}={named[role]}" for role in ("m", "n", "k") if role in named)
