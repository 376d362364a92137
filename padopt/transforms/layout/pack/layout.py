"""The layout of a packed tensor, and the pack and the unpack that lead into and out of it."""

from collections.abc import Sequence
from typing import NamedTuple

from padopt.affine import permutation
from padopt.dialects.linalg.relayout import PackOp, RelayoutOp, UnPackOp, packed_shape
from padopt.dialects.tensor import EmptyOp
from padopt.ir import Formula, Size, Value, split_sizes, static_if_constant
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import name_after
from padopt.transforms.utils.slicing import fit_sizes


class Layout(NamedTuple):
    """The dims of a packed tensor, each named by the dim of the unpacked tensor that it is from."""

    outer: tuple[int, ...]
    """All dims, in the order in which their tiles are counted: `outer_dims_perm`."""
    inner: tuple[int, ...]
    """The tiled dims, in their order within a tile: `inner_dims_pos`."""

    @classmethod
    def of(cls, op: RelayoutOp) -> "Layout":
        return cls(tuple(op.outer_order), tuple(op.inner_dims_pos))

    @property
    def outer_dims_perm(self) -> Sequence[int]:
        """The attribute as it is written: empty for the identity."""
        return () if list(self.outer) == sorted(self.outer) else self.outer


def tiles_by_dim(op: RelayoutOp) -> dict[int, Size]:
    """The tile size of each tiled dim of the unpacked tensor."""
    return dict(zip(op.inner_dims_pos, map(static_if_constant, op.mixed_tiles), strict=True))


def build_packed_empty(
    builder: Builder, source: Value, layout: Layout, tiles: Sequence[Size]
) -> Value:
    """Build a `tensor.empty` that `source` can be packed into."""
    type_, sizes = source.tensor_type, builder.sizes(source)
    for dim, tile in zip(layout.inner, tiles, strict=True):
        sizes[dim] = builder.compute(Formula.of(sizes[dim]).ceildiv(tile))
    shape = packed_shape(type_.shape, layout.inner, split_sizes(tiles)[0], layout.outer)
    sizes = fit_sizes(builder, [*permutation.apply(layout.outer, sizes), *tiles], shape)
    return name_after(builder.insert(EmptyOp.build(sizes, type_.element)).result, source, "tiles")


def build_pack(
    builder: Builder,
    source: Value,
    dest: Value,
    layout: Layout,
    tiles: Sequence[Size],
    padding_value: Value | None,
) -> PackOp:
    pack = PackOp.build(
        source, dest, layout.inner, tiles, layout.outer_dims_perm, padding_value=padding_value
    )
    name_after(pack.result, source, "packed")
    return builder.insert(pack)


def build_unpack(
    builder: Builder, source: Value, dest: Value, layout: Layout, tiles: Sequence[Size]
) -> UnPackOp:
    return builder.insert(UnPackOp.build(source, dest, layout.inner, tiles, layout.outer_dims_perm))
