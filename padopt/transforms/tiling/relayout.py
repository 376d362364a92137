"""The tiling models of linalg.pack and linalg.unpack.

A pack's loops count its inner tiles, which are never cut. An unpack's loops run over its result,
so one of its tiles may start in the middle of an inner tile.
"""

from collections.abc import Sequence
from typing import TypeVar

from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.dialects.linalg.relayout import PackOp, RelayoutOp, UnPackOp
from padopt.dialects.tensor import EmptyOp, ExtractSliceOp
from padopt.ir import Extent, Formula, Size, Slice, Value, static_if_constant
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.tiling.model import Computed, TileSizes, TilingModel, model_of
from padopt.transforms.tiling.operands import check_sliceable
from padopt.transforms.utils.pads import mixed_elements

Op = TypeVar("Op", bound=RelayoutOp)


class _RelayoutModel(TilingModel[Op]):
    def check(self, sizes: TileSizes, analyses: Analyses) -> Declined | None:
        if any(0 in getattr(type_, "shape", ()) for type_ in self.op.operand_types):
            return Declined("empty-op", "not tiled: the op has no elements", hint="remove the op")
        return mixed_elements(self.op.source, self.op.result) or check_sliceable(self.op.operands)

    def must_not_be_empty(self, sizes: TileSizes, bounds: Bounds) -> Sequence[int]:
        return list(sizes)

    @property
    def inner_tiles(self) -> dict[int, Size]:
        """The inner tile size of each unpacked dim that has one."""
        sizes = map(static_if_constant, self.op.mixed_tiles)
        return dict(zip(self.op.inner_dims_pos, sizes, strict=True))

    def _with_inner_tiles(self, offsets: Sequence[Size], sizes: Sequence[Size]) -> Slice:
        """The slice of the packed tensor that has these outer dims."""
        tiles = self.op.mixed_tiles
        return Slice.of([*offsets, *[0] * len(tiles)], [*sizes, *tiles])

    def _copy(self, operands: Sequence[Value], builder: Builder) -> Op:
        return builder.insert(type(self.op)(operands, [operands[1].type], dict(self.op.attributes)))


class PackModel(_RelayoutModel[PackOp]):
    def result_loops(self, position: int) -> Sequence[int | None]:
        return [*range(len(self.op.iterators)), *[None] * len(self.op.inner_dims_pos)]

    def operand_slices(
        self, tile: Slice, builder: Builder, analyses: Analyses
    ) -> list[Slice | None]:
        op, ranges = self.op, list[tuple[Size, Size]]()
        for dim in range(len(op.iterators)):
            loop, extent = op.outer_order.index(dim), Extent(op.source, dim)
            offset, size = tile.offsets[loop], tile.sizes[loop]
            if (inner := self.inner_tiles.get(dim)) is not None:
                start, span = Formula.of(offset) * inner, Formula.of(size) * inner
                offset = builder.compute(start)
                if op.padding_value is None or analyses.get(Bounds).is_multiple(extent, inner):
                    size = builder.compute(span)
                else:
                    size = builder.minimum(span, Formula.of(extent) - start)
            ranges.append((offset, size))
        source = Slice.of((offset for offset, _ in ranges), (size for _, size in ranges))
        packed = self._with_inner_tiles(tile.offsets, tile.sizes)
        return [source, packed, *[None] * (len(op.operands) - 2)]

    def build(
        self, operands: Sequence[Value], tile: Slice, builder: Builder, rewriter: Rewriter
    ) -> Computed:
        tiled = self._copy(operands, builder)
        return Computed(tiled, tiled.results)


class UnPackModel(_RelayoutModel[UnPackOp]):
    def _unaligned(self, tile: Slice, analyses: Analyses) -> set[int]:
        """The dims in which the tile may start in the middle of an inner tile."""
        bounds = analyses.get(Bounds)
        return {
            dim
            for dim, inner in self.inner_tiles.items()
            if tile.offsets[dim] != 0 and not bounds.is_multiple(tile.offsets[dim], inner)
        }

    def operand_slices(
        self, tile: Slice, builder: Builder, analyses: Analyses
    ) -> list[Slice | None]:
        offsets, sizes = [], []
        unaligned = self._unaligned(tile, analyses)
        for dim in self.op.outer_order:
            offset, size = tile.offsets[dim], tile.sizes[dim]
            if (inner := self.inner_tiles.get(dim)) is not None:
                skipped = Formula.of(offset) % inner if dim in unaligned else 0
                offset = 0 if offset == 0 else builder.compute(Formula.of(offset) // inner)
                size = builder.compute((Formula.of(size) + skipped).ceildiv(inner))
            offsets.append(offset)
            sizes.append(size)
        source = self._with_inner_tiles(offsets, sizes)
        return [source, None if unaligned else tile, *[None] * (len(self.op.operands) - 2)]

    def build(
        self, operands: Sequence[Value], tile: Slice, builder: Builder, rewriter: Rewriter
    ) -> Computed:
        if not (unaligned := self._unaligned(tile, rewriter.analyses)):
            tiled = self._copy(operands, builder)
            return Computed(tiled, tiled.results)
        # Unpack from the start of the first inner tile, and drop what comes before the tile.
        skipped = [
            builder.compute(Formula.of(offset) % self.inner_tiles[dim]) if dim in unaligned else 0
            for dim, offset in enumerate(tile.offsets)
        ]
        sizes = [
            builder.compute(Formula.of(size) + extra) if extra != 0 else size
            for size, extra in zip(tile.sizes, skipped, strict=True)
        ]
        wider = builder.insert(EmptyOp.build(sizes, self.op.result.tensor_type.element))
        tiled = self._copy([operands[0], wider.result, *operands[2:]], builder)
        part = builder.insert(ExtractSliceOp.build(tiled.result, skipped, tile.sizes))
        return Computed(tiled, part.results)


model_of.register(PackOp, PackModel)
model_of.register(UnPackOp, UnPackModel)
