"""The tiling model of tensor.pad. A tile is a slice of the pad, turned into a pad of a slice."""

from collections.abc import Sequence

from padopt.analysis.cache import Analyses
from padopt.dialects.tensor import CastOp, EmptyOp, ExtractSliceOp, PadOp
from padopt.ir import Slice, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.tiling.model import Computed, TileSizes, TilingModel, model_of
from padopt.transforms.tiling.operands import check_sliceable
from padopt.transforms.utils import slicing
from padopt.transforms.utils.pads import effect_in_region, unfit_for_lowering


class PadModel(TilingModel[PadOp]):
    def check(self, sizes: TileSizes, analyses: Analyses) -> Declined | None:
        pad = self.op
        reason = unfit_for_lowering(pad) or effect_in_region(pad)
        return reason or check_sliceable([pad.source, pad.result])

    def destinations(self, builder: Builder) -> list[Value]:
        sizes, element = slicing.padded_sizes(builder, self.op), self.op.result.tensor_type.element
        return [builder.insert(EmptyOp.build(sizes, element)).result]

    def operand_slices(self, tile: Slice, builder: Builder, analyses: Analyses) -> list[None]:
        # What the tile reads of the source may be sliced only where the tile meets it.
        return [None] * len(self.op.operands)

    def result_slices(self, tile: Slice, operand_slices: Sequence[Slice | None]) -> list[Slice]:
        return [tile]

    def build(
        self, operands: Sequence[Value], tile: Slice, builder: Builder, rewriter: Rewriter
    ) -> Computed:
        from padopt.transforms.padding.lowering import swap_slice_of_pad

        # The swap erases the pad that it has emptied of uses, so it gets a copy.
        copy = builder.clone(self.op, {})
        slice_ = builder.insert(ExtractSliceOp.build(copy.result, *tile))
        holder = builder.insert(CastOp.create(source=slice_.result, result=slice_.result.type))
        plan = swap_slice_of_pad.plan(slice_, rewriter.analyses)
        assert not isinstance(plan, Declined), plan
        swap_slice_of_pad.apply(plan, rewriter)
        result = holder.source
        rewriter.erase(holder)
        made = result.op.source if isinstance(result.op, CastOp) else result
        return Computed(made.owner, [result])


model_of.register(PadOp, PadModel)
