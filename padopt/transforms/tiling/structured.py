"""The tiling model of linalg's structured ops, which follows their indexing maps."""

from collections.abc import Iterator, Sequence

from padopt.affine import AffineExpr, AffineMap, dim
from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.dialects.linalg import IndexOp, LinalgOp
from padopt.ir import Extent, Slice, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.tiling.dependences import check_order, is_independent
from padopt.transforms.tiling.model import Computed, TileSizes, TilingModel, model_of
from padopt.transforms.tiling.operands import check_sliceable
from padopt.transforms.tiling.subscripts import check_subscript, read_range
from padopt.transforms.utils.iteration_space import find_obstacle, may_overrun, subscripts_of

_SUM = AffineMap(2, 0, (dim(0) + dim(1),))


class StructuredModel(TilingModel[LinalgOp]):
    def check(self, sizes: TileSizes, analyses: Analyses) -> Declined | None:
        op = self.op
        if reason := find_obstacle(op, "tiled") or check_order(op, sizes, analyses):
            return reason
        tiled = self._tiled_subscripts(sizes)
        reasons = (check_subscript(extent.value, subscript, sizes) for subscript, extent in tiled)
        return check_sliceable(op.operands) or next(filter(None, reasons), None)

    def is_independent(self, loop: int, analyses: Analyses) -> bool:
        return is_independent(self.op, loop, analyses)

    def must_not_be_empty(self, sizes: TileSizes, bounds: Bounds) -> Sequence[int]:
        """The loops of each tiled window, or all loops if a window may overrun its operand.

        An op without iterations accepts an operand of any size, but a slice does not.
        """
        windows = [pair for pair in self._tiled_subscripts(sizes) if pair[0].kind != "dim"]
        if any(may_overrun(self.op, *pair, bounds) for pair in windows):
            return range(len(self.op.iterators))
        return sorted({loop for each, _ in windows for loop in each.used_dims()})

    def result_loops(self, position: int) -> Sequence[int | None]:
        return self.op.maps[len(self.op.inputs) + position].dim_positions()

    def _tiled_subscripts(self, sizes: TileSizes) -> Iterator[tuple[AffineExpr, Extent]]:
        for subscript, extent in subscripts_of(self.op):
            if any(loop in sizes for loop in subscript.used_dims()):
                yield subscript, extent

    def operand_slices(
        self, tile: Slice, builder: Builder, analyses: Analyses
    ) -> list[Slice | None]:
        slices: list[Slice | None] = []
        for position, (operand, map_) in enumerate(
            zip(self.op.operands, self.op.maps, strict=True)
        ):
            ranges = [
                read_range(subscript, Extent(operand, n), tile, builder)
                for n, subscript in enumerate(map_.results)
            ]
            slice_ = Slice.of((offset for offset, _ in ranges), (size for _, size in ranges))
            is_destination = position >= len(self.op.inputs) and bool(self.op.results)
            slices.append(slice_ if ranges or is_destination else None)
        return slices

    def build(
        self, operands: Sequence[Value], tile: Slice, builder: Builder, rewriter: Rewriter
    ) -> Computed:
        inputs = len(self.op.inputs)
        tiled = self.op.with_operands(operands[:inputs], operands[inputs:])
        if tiled.has_implied_body and _moved_indices(tiled, tile):
            # The body is about to get the tile's offsets, which only a linalg.generic can show.
            named, tiled = tiled, tiled.generalized()
            named.erase()
        builder.insert(tiled)
        for index in _moved_indices(tiled, tile):
            if users := set(index.result.users):
                after = rewriter.after(index)
                moved = after.apply(_SUM, [tile.offsets[index.dim], index.result])
                rewriter.replace_uses(index.result, after.materialize(moved), users.__contains__)
        return Computed(tiled, tiled.results)


model_of.register(LinalgOp, StructuredModel)


def _moved_indices(op: LinalgOp, tile: Slice) -> list[IndexOp]:
    """Each `linalg.index` of a loop in which the tile may not start at 0."""
    indices = (inner for inner in op.region.block.ops if isinstance(inner, IndexOp))
    return [index for index in indices if tile.offsets[index.dim] != 0]
