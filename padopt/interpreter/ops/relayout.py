"""The meanings of linalg.pack and linalg.unpack."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from padopt.interpreter.machine import Evaluator, Machine, implements
from padopt.interpreter.ops.attributes import groups, mixed_values, numbers
from padopt.interpreter.traps import Trap
from padopt.interpreter.values import Array, Shape, as_array, require_shape
from padopt.ir import Operation


class _Tiling:
    """How a plain shape and a packed one relate, checked for one run of an op."""

    def __init__(self, op: Operation, tiles: Sequence[int], plain: Shape, packed: Shape) -> None:
        if (lowest := min(tiles, default=1)) <= 0:
            raise Trap(f"has the tile size {lowest}", lowest - 1)
        tiled, rank = numbers(op, "inner_dims_pos"), len(plain)
        tile_of = dict(zip(tiled, tiles, strict=True))
        outer_order = numbers(op, "outer_dims_perm") or range(rank)
        counts = [-(-size // tile_of.get(dim, 1)) for dim, size in enumerate(plain)]
        wanted = (*[counts[dim] for dim in outer_order], *tiles)
        require_shape(packed, wanted, "has the packed shape {}, but needs {}", stage=1)
        self.padded = tuple(count * tile_of.get(dim, 1) for dim, count in enumerate(counts))
        self.inside = tuple(map(slice, plain))
        # The axis of the packed tensor for each count and tile, in the plain tensor's order.
        self.axes: list[int] = []
        for dim in range(rank):
            self.axes.append(outer_order.index(dim))
            if dim in tile_of:
                self.axes.append(rank + tiled.index(dim))


@implements("linalg.pack")
def _pack(op: Operation, machine: Machine) -> Evaluator:
    *_, padding, dynamic_tiles = groups(op)
    tiles_of = mixed_values(numbers(op, "static_inner_tiles"), dynamic_tiles.start)

    def run(*operands: Any) -> Array:
        source, dest = operands[:2]
        tiling = _Tiling(op, tiles_of(operands), source.shape, dest.shape)
        machine.allocate(dest.shape, passes=10)
        whole = Array(np.empty(tiling.padded, source.data.dtype))
        if operands[padding]:
            whole.write(..., as_array(operands[padding][0]))
        else:
            what = "has no padding value, but {} must grow to {}"
            require_shape(source.shape, tiling.padded, what, stage=100)
        whole.write(tiling.inside, source)
        split = whole.reshaped([dest.shape[axis] for axis in tiling.axes])
        return split.map_layers(lambda data: data.transpose(np.argsort(tiling.axes))).trimmed()

    return run


@implements("linalg.unpack")
def _unpack(op: Operation, machine: Machine) -> Evaluator:
    tiles_of = mixed_values(numbers(op, "static_inner_tiles"), 2)

    def run(*operands: Any) -> Array:
        source: Array = operands[0]
        tiling = _Tiling(op, tiles_of(operands), operands[1].shape, source.shape)
        machine.allocate(source.shape, passes=8)
        whole = source.map_layers(lambda data: data.transpose(tiling.axes).reshape(tiling.padded))
        return whole.at(tiling.inside).trimmed()

    return run
