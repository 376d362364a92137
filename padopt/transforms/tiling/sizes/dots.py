"""Chooses the tiles of a contraction whose factors are both contiguous along the reduction.

Each element of a tile is a dot product. Its partial sums take a register, and are added up after
the loop. That costs more than a tile of columns does, so it is for products with few columns, which
would leave most lanes empty, and for those with few rows, which cannot pay for a transpose.
"""

from padopt.analysis.bounds import Bounds
from padopt.analysis.loop_roles import LoopRoles
from padopt.dialects.linalg import LinalgOp
from padopt.transforms.tiling.sizes import model
from padopt.transforms.tiling.sizes.choice import Choice, Chooser, bytes_of
from padopt.transforms.tiling.sizes.targets import Target

MAX_SIDE = 8
"""With one row or column, a larger tile would only read more streams at once."""


def choose_dots(op: LinalgOp, roles: LoopRoles, target: Target, bounds: Bounds) -> Choice | None:
    """One level of tiles, or None unless the reduction has several vectors in both factors."""
    return _DotChooser(op, roles, target, bounds).choose(op)


class _DotChooser(Chooser):
    def choose(self, op: LinalgOp) -> Choice | None:
        depth, lanes = self._depth, model.lanes_of(bytes_of(op.outputs[0]), self._target)
        innermost = {tuple(op.maps[n].dim_positions()[-1:]) for n in self._roles.factors}
        is_long = (self._extent(depth) or 2 * lanes) >= 2 * lanes
        if innermost != {(depth,)} or self._columns is None or not is_long:
            return None
        # The vectors of the narrower factor stay in registers while those of the other pass.
        budget = max(self._target.registers * 3 // 4, 1)
        most = max(self._target.registers - budget - 2, 1)
        rows, columns = (
            min(self._extent(loop) or MAX_SIDE, MAX_SIDE) for loop in (self._rows, self._columns)
        )
        narrow = min(rows, columns, most, budget)
        wide = min(max(rows, columns), budget // narrow)
        rows, columns = (narrow, wide) if rows < columns else (wide, narrow)
        outer = ((loop, 1) for loop in (*self._batch, *self._outer_rows))
        sums = ((loop, 1) for loop in self._others)
        tile = (self._rows, rows), (self._columns, columns)
        sizes = self._cutting(*outer, *tile, *sums, (depth, lanes))
        reason = f"for {self._target.name}, a tile is {rows} by {columns} dot products"
        return Choice([self.level(sizes)], reason, peel=True)
