"""Reads and writes the operands of a linalg op for a whole box of iterations at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from padopt.affine import AffineExpr, AffineMap
from padopt.interpreter.ops.affine import compile_map
from padopt.interpreter.traps import Trap, Unsupported
from padopt.interpreter.values import Array, Data, Shape, require_inside

Box = Sequence[range]
"""A range for each loop. A body's values have an axis for each, of size 1 where they repeat."""


def lanes_of(box: Box) -> list[Data]:
    """For each loop, an array of its indices that varies only along that loop's axis."""
    return list(np.ix_(*[np.arange(loop.start, loop.stop) for loop in box]))


def _is_linear(expr: AffineExpr) -> bool:
    if expr.kind == "+" or (expr.kind == "*" and expr.rhs.kind == "constant"):
        return _is_linear(expr.lhs) and _is_linear(expr.rhs)
    return expr.kind in ("dim", "constant")


def _loops_in(expr: AffineExpr) -> set[int]:
    if expr.kind in ("dim", "constant"):
        return {expr.value} if expr.kind == "dim" else set()
    return _loops_in(expr.lhs) | _loops_in(expr.rhs)


class Access:
    """How one operand is indexed."""

    def __init__(self, map_: AffineMap) -> None:
        if map_.num_symbols:
            raise Unsupported("one of its indexing maps has symbols")
        results, loops = map_.results, range(map_.num_dims)
        self.results = compile_map(map_)
        self.used_loops = {loop for result in results for loop in _loops_in(result)}
        self.loops = [r.value if r.kind == "dim" else None for r in results]
        """For each dim, the loop that alone indexes it, if one does."""
        self.bare = [loop for loop in self.loops if loop is not None]
        constants = sum(result.kind == "constant" for result in results)
        self.is_projection = len(set(self.bare)) + constants == len(results)
        """Whether each dim is indexed by a loop of its own, or by a constant."""
        self._dims = [(result.kind == "dim", result) for result in results]
        self._steps: list[list[int]] | None = None
        """For a linear map: for each dim, how far one step of each loop moves in it."""
        if all(map(_is_linear, results)):
            units = [[int(loop == other) for other in loops] for loop in loops]
            self._steps = [[f(u) - f([0] * len(loops)) for u in units] for f in self.results]
        self._to_loop_order = sorted(range(len(self.bare)), key=self.bare.__getitem__)
        self._to_dim_order = [sorted(self.bare).index(loop) for loop in self.bare]
        is_used = [loop in self.bare for loop in loops]
        self._widen = (*[slice(None) if used else None for used in is_used], ...)
        self._narrow = (*[slice(None) if used else 0 for used in is_used], ...)

    @property
    def is_view(self) -> bool:
        """Whether `read` copies nothing."""
        return self._steps is not None

    def positions(self, indices: Sequence[Any]) -> tuple[Any, ...]:
        return tuple([result(indices) for result in self.results])

    def extremes(self, box: Box) -> Sequence[Any]:
        """For each dim, an array that holds the lowest and the highest position in a box."""
        if self._steps is None:
            return self.positions(lanes_of(box))
        extremes = []
        for first, steps in zip(self.positions([r.start for r in box]), self._steps, strict=True):
            moves = [step * (len(loop) - 1) for step, loop in zip(steps, box, strict=True)]
            back = sum([move for move in moves if move < 0])
            extremes.append(np.array([first + back, first + sum(moves) - back]))
        return extremes

    def _window(self, box: Box) -> tuple[Any, ...]:
        places = [
            slice(box[r.value].start, box[r.value].stop) if is_loop else r.value
            for is_loop, r in self._dims
        ]
        return (*places, ...)

    def read(self, operand: Array, box: Box) -> Array:
        """The operand with an axis for each loop. The box must have been found in bounds."""
        if self.is_projection:
            window, order = self._window(box), self._to_loop_order
            return operand.map_layers(lambda d: d[window].transpose(order)[self._widen])
        if self._steps is None:
            part = operand.at(self.positions(lanes_of(box)))
            return part if part.data.ndim else part.reshaped([1] * len(box))
        corner = tuple(slice(first, None) for first in self.positions([r.start for r in box]))
        shape = [len(loop) if n in self.used_loops else 1 for n, loop in enumerate(box)]
        steps = np.array(self._steps).T
        return operand.map_layers(
            lambda d: as_strided(d[corner], shape, (steps @ d.strides).tolist(), writeable=False)
        )

    def in_dim_order(self, lanes: Array, box: Box) -> Array:
        """Reorders the axes of `lanes` from loops to dims. The map must be a projection."""
        shape = tuple([len(loop) if n in self.bare else 1 for n, loop in enumerate(box)])
        whole = lanes.broadcast_to(shape)
        return whole.map_layers(lambda d: d[self._narrow].transpose(self._to_dim_order))

    def write(self, operand: Array, box: Box, lanes: Array) -> None:
        if self.is_projection:
            operand.write(self._window(box), self.in_dim_order(lanes, box))
        else:
            shape = tuple(map(len, box))
            where = tuple(np.broadcast_to(n, shape) for n in self.positions(lanes_of(box)))
            operand.write(where, lanes.broadcast_to(shape))


def loop_extents(accesses: Sequence[Access], shapes: Sequence[Shape], count: int) -> list[int]:
    """The number of iterations of each loop. All dims that a loop alone indexes must agree."""
    extents = [-1] * count
    for operand, (access, shape) in enumerate(zip(accesses, shapes, strict=True)):
        for dim, loop in enumerate(access.loops):
            if loop is None or extents[loop] == shape[dim]:
                continue
            if extents[loop] >= 0:
                message = (
                    f"has the size {shape[dim]} in dim {dim} of operand {operand}, "
                    f"where an earlier operand has {extents[loop]}"
                )
                raise Trap(message, shape[dim] - extents[loop], 16 * operand + dim)
            extents[loop] = shape[dim]
    if -1 in extents:
        raise Unsupported("no operand gives the size of one of its loops")
    return extents


def require_accesses_inside(accesses: Sequence[Access], shapes: Sequence[Shape], box: Box) -> None:
    for operand, (access, shape) in enumerate(zip(accesses, shapes, strict=True)):
        if None in access.loops:
            require_inside(access.extremes(box), shape, stage=500 + 16 * operand)
