"""The tiling model of linalg.softmax. Each tile holds whole rows, as each row needs its own sum."""

from collections.abc import Sequence

from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.dialects.linalg.aggregates import SoftmaxOp
from padopt.ir import Slice, TensorType, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.tiling.model import Computed, TileSizes, TilingModel, model_of
from padopt.transforms.tiling.operands import check_sliceable


class SoftmaxModel(TilingModel[SoftmaxOp]):
    def check(self, sizes: TileSizes, analyses: Analyses) -> Declined | None:
        op, bounds = self.op, analyses.get(Bounds)
        row = op.dimension
        if row in sizes and not bounds.proves(op.iteration_domain()[row], "<=", sizes[row]):
            message = f"not tiled: each element depends on all of dim {row}, which would be cut"
            return Declined("cuts-softmax", message, hint=f"give dim {row} the size 0")
        if not op.on_tensors:
            from padopt.analysis import aliasing

            if not all(map(aliasing.is_memref, op.operands)):
                message = "not tiled: the op has both a tensor and a memref"
                return Declined("unsupported-layout", message, hint="bufferize both")
            is_in_place = aliasing.is_same_view(op.output, op.input)
            if aliasing.may_overlap_itself(op.output, analyses) or (
                not is_in_place and aliasing.may_overlap(op.output, op.input, analyses)
            ):
                message = f"not tiled: {op.output} may overlap itself or {op.input}"
                hint = "write to a buffer of its own"
                return Declined("operands-overlap", message, op.output, hint=hint)
        return check_sliceable(op.operands)

    def operand_slices(self, tile: Slice, builder: Builder, analyses: Analyses) -> list[Slice]:
        return [tile, tile]

    def build(
        self, operands: Sequence[Value], tile: Slice, builder: Builder, rewriter: Rewriter
    ) -> Computed:
        types = [operands[1].type] if isinstance(operands[1].type, TensorType) else []
        tiled = builder.insert(SoftmaxOp(operands, types, dict(self.op.attributes)))
        return Computed(tiled, tiled.results)


model_of.register(SoftmaxOp, SoftmaxModel)
