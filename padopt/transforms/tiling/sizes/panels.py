"""Chooses the tiles of a contraction that is one layer of a network.

The other layers have pushed its weights out of the caches, and its activations are still there. So
the weights are read once, as *panels* that are one register tile wide and as deep as the reduction:

    for mb, n:             a block of rows that fits in L2, and a panel, which is contiguous
      for m:               the register tiles; a last, shorter one is peeled, not padded
        for k:             rows x width multiply-adds for each step
"""

from padopt.analysis.bounds import Bounds
from padopt.analysis.loop_roles import LoopRoles
from padopt.dialects.linalg import LinalgOp
from padopt.transforms.hoisting.pads.constants import is_made_of_constants
from padopt.transforms.tiling.sizes import model
from padopt.transforms.tiling.sizes.choice import FEW_PASSES, Choice, Chooser, bytes_of
from padopt.transforms.tiling.sizes.targets import Target

ASSUMED_DEPTH = 1024
"""Stands for a reduction whose size is not known, when the rows are cut into blocks."""
DOT_SHARE = 4
"""Columns that fill at most this part of a register are computed as dot products."""
DOT_VECTORS = 16
"""A dot product of this many vectors pays for adding up its lanes."""


def choose_panels(
    op: LinalgOp, roles: LoopRoles, target: Target, bounds: Bounds, *, parallel: bool = False
) -> Choice | None:
    """The levels of tiling, or None unless an operand is contiguous along the result's columns."""
    chooser = _PanelChooser(op, roles, target, bounds)
    if roles.kind != "contraction":
        return None
    # Threads are not nested, so a first cut would leave one thread all the work.
    if not parallel and (dots := chooser.with_dots()):
        return dots
    return chooser.choose() if chooser.has_columns() else None


class _PanelChooser(Chooser):
    def __init__(self, op: LinalgOp, roles: LoopRoles, target: Target, bounds: Bounds) -> None:
        super().__init__(op, roles, target, bounds)
        self._op = op
        long = [loop for loop in self._outer_rows if self._extent(loop) != 1]
        if long and self._extent(self._rows) == 1:
            # With one token of each sequence, the batch gives a tile its rows.
            self._rows = long[-1]
            self._outer_rows.remove(self._rows)
        rows, columns = self._extent(self._rows), self._extent(self._columns)
        terms = self._count_tiles((n, 1) for n in (self._depth, *self._others))
        self._terms = terms or ASSUMED_DEPTH
        # A panel stays in half of L2 while the rows pass, unless even a narrow one cannot.
        size = bytes_of(op.outputs[0])
        fitting = target.l2_bytes // 2 // (self._terms * self._loaded_bytes)
        widest = max(fitting, model.MAX_VECTORS * model.lanes_of(size, target))
        self._tile = model.peeled_register_tile(rows, columns, size, target, widest)
        self._steps = model.dividing_steps(self._extent(self._depth))

    def has_columns(self) -> bool:
        loops = [n for n in self._op.maps[self.loaded].dim_positions() if self._extent(n) != 1]
        return self._columns is not None and loops[-1:] == [self._columns]

    def with_dots(self) -> Choice | None:
        """The steps by which the last few columns of long weights become dot products."""
        op, name = self._op, self._target.name
        lanes, loops = self._tile.width // self._tile.vectors, op.maps[self.loaded].dim_positions()
        if self._columns is None or self._depth is None:
            return None
        columns, depth = op.static_loop_sizes[self._columns], op.static_loop_sizes[self._depth]
        others = (op.maps[n].dim_positions() for n in self._roles.factors if n != self.loaded)
        if not (
            columns > 0
            and 0 < (last := columns % lanes) <= lanes // DOT_SHARE
            and depth >= DOT_VECTORS * lanes
            and loops == [self._depth, self._columns]
            and next(others)[-1:] == [self._depth]
            and (self._count_tiles(self._row_tiles()) or FEW_PASSES) > 2
            and is_made_of_constants(op.operands[self.loaded])
        ):
            return None
        reason = f"for {name}, the last {last} columns would leave most of {lanes} lanes empty"
        if last == columns:
            turned = self.loaded, [1, 0]
            return Choice([], f"{reason}, so they are transposed", transposed_operand=turned)
        cut = self.level(self._cutting((self._columns, columns - last)))
        return Choice([cut], f"{reason}, so they are cut off", peel=True, is_first_cut=True)

    def choose(self) -> Choice:
        panel = self._cutting((self._columns, self._tile.width))
        blocks = panel and {**self._batch_tiles(), **self._row_blocks(), **panel}
        levels = [self.level(sizes) for sizes in (blocks, self.register_tiles(blocks)) if sizes]
        if not levels:
            return Choice(
                [], f"for {self._target.name}, the op is no larger than one register tile"
            )
        assert self._columns is not None
        along = self._columns, self._tile.width // self._tile.vectors
        choice = Choice(levels, self.explain_tile(), peel=True, vector_loop=along)
        if not (panel and self._is_worth_copying()):
            return choice
        reason = f"{choice.reason}; operand {self.loaded} is to be stored as panels of that width"
        return choice._replace(reason=reason, stored_operand=self.loaded, stores_blocks=True)

    def _row_blocks(self) -> dict[int, int]:
        """Blocks of rows that stay in half of L2 while all panels pass, outermost first."""
        room = self._target.l2_bytes // 2 // (self._terms * self._broadcast_bytes)
        # Each block reads all panels again, which takes many rows to pay for.
        room = max(room, FEW_PASSES * self._tile.rows)
        blocks: dict[int, int] = {}
        for loop, tile in reversed(self._row_tiles()):
            block = model.even_block(extent := self._extent(loop), room, tile)
            blocks = self._cutting((loop, block)) | blocks
            room //= block or extent or 1
        return blocks

    def _is_worth_copying(self) -> bool:
        """Whether the copy is made at compile time, or keeps a panel in the cache for many rows."""
        if is_made_of_constants(self._op.operands[self.loaded]):
            return True
        passes = self._count_tiles(self._row_tiles())
        elements = self._count_tiles((loop, 1) for loop in (self._depth, self._columns))
        is_large = elements is None or elements * self._loaded_bytes > self._target.l1_bytes
        return is_large and (passes is None or passes > 2)
