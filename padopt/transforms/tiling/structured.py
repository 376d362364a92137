"""The tiling model of linalg's structured ops, which follows their indexing maps."""

from collections.abc import Iterator, Sequence

from padopt.affine import AffineExpr, AffineMap, dim
from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.dialects._memory import STRIDED
from padopt.dialects.linalg import IndexOp, LinalgOp
from padopt.ir import Extent, MemRefType, Operation, Slice, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.iteration_space import find_obstacle
from padopt.transforms.tiling.dependences import check_order
from padopt.transforms.tiling.model import TileSizes, TilingModel, model_of
from padopt.transforms.tiling.subscripts import check_subscript, read_range

_SUM = AffineMap(2, 0, (dim(0) + dim(1),))


class StructuredModel(TilingModel):
    def __init__(self, op: LinalgOp) -> None:
        self._op = op

    def check(self, sizes: TileSizes, analyses: Analyses) -> Declined | None:
        op = self._op
        if reason := find_obstacle(op, "tiled") or check_order(op, sizes, analyses.get(Bounds)):
            return reason
        for operand in op.operands:
            if isinstance(operand.type, MemRefType) and not STRIDED.accepts(operand.type):
                fault = f"the layout of {operand} is not strided, so it has no subviews"
                hint = "normalize its layout"
                return Declined("unsupported-layout", f"not tiled: {fault}", operand, hint=hint)
        reasons = (check_subscript(*pair, sizes) for pair in self._tiled_subscripts(sizes))
        return next(filter(None, reasons), None)

    def must_not_be_empty(self, sizes: TileSizes) -> Sequence[int]:
        """Those that share a window with a tiled loop: without taps, an input may have any size."""
        subscripts = [subscript for _, subscript in self._tiled_subscripts(sizes)]
        return sorted({loop for each in subscripts for loop in each.used_dims()} - set(sizes))

    def _tiled_subscripts(self, sizes: TileSizes) -> Iterator[tuple[Value, AffineExpr]]:
        for operand, map_ in zip(self._op.operands, self._op.maps, strict=True):
            for subscript in map_.results:
                if any(loop in sizes for loop in subscript.used_dims()):
                    yield operand, subscript

    def operand_slice(self, position: int, tile: Slice, builder: Builder) -> Slice:
        operand, subscripts = self._op.operands[position], self._op.maps[position].results
        ranges = [
            read_range(subscript, Extent(operand, n), tile, builder)
            for n, subscript in enumerate(subscripts)
        ]
        return Slice.of((offset for offset, _ in ranges), (size for _, size in ranges))

    def build(
        self, operands: Sequence[Value], tile: Slice, builder: Builder, rewriter: Rewriter
    ) -> Operation:
        inputs = len(self._op.inputs)
        tiled = self._op.with_operands(operands[:inputs], operands[inputs:])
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
        return tiled


model_of.register(LinalgOp, StructuredModel)


def _moved_indices(op: LinalgOp, tile: Slice) -> list[IndexOp]:
    """Each `linalg.index` of a loop in which the tile may not start at 0."""
    indices = (inner for inner in op.region.block.ops if isinstance(inner, IndexOp))
    return [index for index in indices if tile.offsets[index.dim] != 0]
