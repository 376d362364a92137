"""Reads and writes the operands of a linalg op for a whole box of iterations at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from padopt.affine import AffineMap
from padopt.interpreter.ops.affine import formulas
from padopt.interpreter.traps import Trap, Unsupported
from padopt.interpreter.values import Array, Data, Shape, require_inside

Box = Sequence[range]
"""A range for each loop. A body's values have an axis for each, of size 1 where they repeat."""


def lanes_of(box: Box) -> list[Data]:
    return list(np.ix_(*[np.arange(loop.start, loop.stop) for loop in box]))


class Access:
    """How one operand is indexed."""

    def __init__(self, map_: AffineMap) -> None:
        if map_.num_symbols:
            raise Unsupported("one of its indexing maps has symbols")
        self.formulas = formulas(map_)
        self.loops = [r.value if r.kind == "dim" else None for r in map_.results]
        """For each dim, the loop that alone indexes it, if one does."""
        self.bare = [loop for loop in self.loops if loop is not None]
        self.is_projection = len(set(self.bare)) == len(self.loops)
        self._to_loop_order = sorted(range(len(self.bare)), key=self.bare.__getitem__)
        self._to_dim_order = [sorted(self.bare).index(loop) for loop in self.bare]
        is_used = [loop in self.bare for loop in range(map_.num_dims)]
        self._widen = (*[slice(None) if used else None for used in is_used], ...)
        self._narrow = (*[slice(None) if used else 0 for used in is_used], ...)

    def positions(self, indices: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(formula(indices) for formula in self.formulas)

    def _window(self, box: Box) -> tuple[Any, ...]:
        return (*[slice(box[loop].start, box[loop].stop) for loop in self.bare], ...)

    def read(self, operand: Array, box: Box) -> Array:
        if self.is_projection:
            window = self._window(box)
            return operand.map_layers(
                lambda d: d[window].transpose(self._to_loop_order)[self._widen]
            )
        part = operand.at(self.positions(lanes_of(box)))
        return part if part.data.ndim else part.reshaped([1] * len(box))

    def in_dim_order(self, lanes: Array, box: Box) -> Array:
        """For a projection: the part of the operand that `lanes` stands for."""
        shape = tuple(len(loop) if n in self.bare else 1 for n, loop in enumerate(box))
        return lanes.broadcast_to(shape).map_layers(
            lambda d: d[self._narrow].transpose(self._to_dim_order)
        )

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
            require_inside(access.positions(lanes_of(box)), shape, stage=500 + 16 * operand)
