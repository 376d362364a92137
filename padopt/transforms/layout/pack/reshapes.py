"""Moves a pack above an expand or a collapse, which then reshapes the dims that count tiles.

    %flat = tensor.collapse_shape %z [[0, 1], [2]]              // 2x8x16 to 16x16
    %packed = linalg.pack %flat inner_dims_pos = [0, 1] inner_tiles = [4, 4]
    =>
    %z_packed = linalg.pack %z inner_dims_pos = [1, 2] inner_tiles = [4, 4]
    %packed = tensor.collapse_shape %z_packed [[0, 1], [2], [3], [4]]

This is legal if each tiled dim is left whole, or is the last of its group and a multiple of its
tile; and if the outer dims of each group stay together and in order.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.dialects.common.reshapes import Reassociation, collapsed_shape
from padopt.dialects.linalg.relayout import PackOp
from padopt.dialects.tensor import CollapseShapeOp, DimOp, ExpandShapeOp
from padopt.ir import Extent, Size
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.layout.pack.layout import Layout, build_pack, build_packed_empty
from padopt.transforms.utils import slicing

Reshape = CollapseShapeOp | ExpandShapeOp


class Crossing(NamedTuple):
    """How the tiles of a reshape's result lie in its source."""

    op: Reshape
    dims: dict[int, int]
    """For each tiled dim of the result, the dim of the source that has its tiles."""
    divided: frozenset[int]
    """The tiled dims of the result that are split or merged, and so have no partial tile."""

    def layout_before(self, after: Layout) -> Layout | None:
        """The source's layout for one of the result; None if the outer dims do not allow one."""
        convert = _split if isinstance(self.op, CollapseShapeOp) else _merge
        outer = convert(after.outer, self.op.reassociation)
        return None if outer is None else Layout(outer, tuple(self.dims[d] for d in after.inner))

    def layout_after(self, before: Layout) -> Layout | None:
        """The inverse of `layout_before`."""
        convert = _merge if isinstance(self.op, CollapseShapeOp) else _split
        outer = convert(before.outer, self.op.reassociation)
        dims = {source: dim for dim, source in self.dims.items()}
        return None if outer is None else Layout(outer, tuple(dims[d] for d in before.inner))


def _split(order: Sequence[int], groups: Reassociation) -> tuple[int, ...]:
    return tuple(part for dim in order for part in groups[dim])


def _merge(order: Sequence[int], groups: Reassociation) -> tuple[int, ...] | None:
    merged = tuple(sorted(range(len(groups)), key=lambda dim: order.index(groups[dim][0])))
    return merged if _split(merged, groups) == tuple(order) else None


def plan(op: Reshape, tiles: Mapping[int, Size], bounds: Bounds) -> Crossing | str:
    """The crossing for these tiles of the result, or the reason why there is none."""
    if not op.reassociation or op.src.tensor_type.encoding is not None:
        return "its source has no dims, or has an encoding"
    is_collapse = isinstance(op, CollapseShapeOp)
    expanded = op.src if is_collapse else op.result
    shape, dims, divided = expanded.tensor_type.shape, {}, set()
    for dim, tile in tiles.items():
        number = dim if is_collapse else next(n for n, g in enumerate(op.reassociation) if dim in g)
        group = op.reassociation[number]
        # A dim of size 1 is no part of a split, unless it is tiled itself.
        large = [n for n in group if shape[n] != 1 or (not is_collapse and n in tiles)]
        parts = large or group[-1:]
        if not is_collapse and parts[-1] != dim:
            return f"dim {dim} is tiled, but is not the last of the dims that it was split from"
        if len(parts) > 1:
            if not bounds.is_multiple(Extent(expanded, parts[-1]), tile):
                return f"a tile of {tile} is not known to divide dim {parts[-1]} of {expanded.type}"
            divided.add(dim)
        dims[dim] = parts[-1] if is_collapse else number
    return Crossing(op, dims, frozenset(divided))


def apply(crossing: Crossing, pack: PackOp, rewriter: Rewriter) -> PackOp:
    """Replace the pack of a reshape, whose layout has a `layout_before`. Returns the new pack."""
    op, builder, after = crossing.op, rewriter.before(pack), Layout.of(pack)
    before, tiles = crossing.layout_before(after), pack.mixed_tiles
    assert before is not None
    dest = build_packed_empty(builder, op.src, before, tiles)
    moved = build_pack(builder, op.src, dest, before, tiles, pack.padding_value)
    merged, parts = (after, before) if isinstance(op, CollapseShapeOp) else (before, after)
    groups = [[parts.outer.index(part) for part in op.reassociation[dim]] for dim in merged.outer]
    groups += [[len(parts.outer) + n] for n in range(len(tiles))]
    type_ = pack.result.tensor_type
    if isinstance(op, CollapseShapeOp):
        collapse = builder.insert(CollapseShapeOp.build(moved.result, groups))
        result = slicing.cast_to(builder, collapse.result, type_)
    else:
        flat_type = type_.with_shape(collapsed_shape(type_.shape, groups))
        flat = slicing.cast_to(builder, moved.result, flat_type)
        sizes = slicing.stated_sizes(builder, pack.dest)
        result = builder.insert(ExpandShapeOp.build(flat, groups, sizes)).result
    operands = pack.operands
    rewriter.replace(pack, [result])
    _measure_the_source(op, rewriter)
    rewriter.erase_dead(operands)
    return moved


def _measure_the_source(op: Reshape, rewriter: Rewriter) -> None:
    """Take sizes from the reshape's operands, so that they do not keep it alive."""
    for user in list(op.result.users):
        dim = user.constant_index if isinstance(user, DimOp) else None
        if dim is not None and (size := op.size_of(op.result, dim)) is not None:
            builder = rewriter.before(user)
            rewriter.replace(user, [builder.materialize(builder.compute(size))])
