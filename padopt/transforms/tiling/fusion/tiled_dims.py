"""Follows the tiles of a tensor through a reshape or a cast, so that a consumer can read them.

    %p = ... : tensor<8x768xf32>, in tiles of 4x128
    %e = tensor.expand_shape %p [[0], [1, 2]] : tensor<8x12x64xf32>, in tiles of 4x2x64

A tile stays a box if each tiled dim is the outermost of its group, not counting dims of size 1. The
dims inside it must be static and whole, and a tile must hold a whole number of their elements.
"""

from collections.abc import Mapping
from fractions import Fraction
from math import prod
from typing import NamedTuple

from padopt.dialects.common.reshapes import collapsed_shape
from padopt.dialects.tensor import CollapseShapeOp, ExpandShapeOp
from padopt.ir import Formula, Operation, Size, Slice, TensorType, Value, split_sizes
from padopt.rewrite.builder import Builder
from padopt.transforms.tiling.model import TileSizes
from padopt.transforms.utils.slicing import cast_to


class TiledDim(NamedTuple):
    """A dim of a tensor, or a loop of an op, that follows a tiled loop."""

    position: int
    scale: Fraction = Fraction(1)
    """Its offset and its size in a tile, as a multiple of that loop's."""

    def scaled(self, size: Size, builder: Builder) -> Size:
        times, per = self.scale.as_integer_ratio()
        return size if times == per else builder.compute(Formula.of(size) * times // per)


TiledDims = Mapping[int, TiledDim]
"""For each tiled loop, the dim that follows it."""


def after_view(view: Operation, dims: TiledDims, sizes: TileSizes) -> TiledDims | None:
    """The tiled dims of the view's result, given those of its source. None if a tile is no box."""
    if not isinstance(view, ExpandShapeOp | CollapseShapeOp):
        return (
            dims
            if view.name == "tensor.cast" and isinstance(view.result.type, TensorType)
            else None
        )
    found = {}
    for loop, (dim, scale) in dims.items() if view.reassociation else ():
        if isinstance(view, ExpandShapeOp):
            shape, group = view.result.tensor_type.shape, view.reassociation[dim]
            wide = new = next((each for each in group if shape[each] != 1), group[-1])
        else:
            shape, wide = view.src.tensor_type.shape, dim
            new, group = next(pair for pair in enumerate(view.reassociation) if dim in pair[1])
        inner = [shape[each] for each in group if each > wide]
        if any(shape[each] != 1 for each in group if each < wide) or min(inner, default=1) < 1:
            return None
        scale = scale / prod(inner) if isinstance(view, ExpandShapeOp) else scale * prod(inner)
        if (Formula.of(sizes[loop]).constant or 1) % scale.denominator:
            return None
        found[loop] = TiledDim(new, scale)
    return found if len({each.position for each in found.values()}) == len(dims) else None


def view_of_tile(
    view: Operation, tile: Value, dims: TiledDims, box: Slice, builder: Builder
) -> Value:
    """The tile of the view's result, which has these tiled dims, from the tile of its source."""
    if isinstance(view, CollapseShapeOp):
        return builder.insert(CollapseShapeOp.build(tile, view.reassociation)).result
    if not isinstance(view, ExpandShapeOp):
        return tile
    sizes = list(view.mixed_output_shape)
    for loop, dim in dims.items():
        sizes[dim.position] = dim.scaled(box.sizes[loop], builder)
    shape = collapsed_shape(split_sizes(sizes)[0], view.reassociation)
    tile = cast_to(builder, tile, tile.tensor_type.with_shape(shape))
    return builder.insert(ExpandShapeOp.build(tile, view.reassociation, sizes)).result
