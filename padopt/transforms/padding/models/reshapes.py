"""Pads the ops that expand and collapse dims.

    tensor.expand_shape %x : 13x50 into 1x13x50     =>     ... %x_padded : 16x64 into 1x16x64

A dim stays padded if the reshape groups it with nothing but unit dims.
"""

from collections.abc import Iterable

from padopt.analysis.sizes import Sizes
from padopt.dialects.common.slices import mixed_fields
from padopt.dialects.tensor import CollapseShapeOp, ExpandShapeOp
from padopt.ir import Operation
from padopt.rewrite.builder import Builder
from padopt.transforms.padding.core.engine import Engine
from padopt.transforms.padding.core.links import Link
from padopt.transforms.padding.core.model import PaddingModel


class _ReshapeModel(PaddingModel[CollapseShapeOp | ExpandShapeOp]):
    moves_elements = True

    def links(self, sizes: Sizes) -> Iterable[Link]:
        op, is_collapse = self.op, isinstance(self.op, CollapseShapeOp)
        expanded = (op.src if is_collapse else op.result).tensor_type.shape
        for collapsed, group in enumerate(op.reassociation):
            # Among unit dims alone, the real one is first if a reduction has kept the others.
            likeliest = group[0 if group[-1] == len(expanded) - 1 else -1]
            large = [dim for dim in group if expanded[dim] != 1] or [likeliest]
            if len(large) == 1:
                source, result = (large[0], collapsed) if is_collapse else (collapsed, large[0])
                yield self.tie({0: source}, {0: result})


class CollapseModel(_ReshapeModel, op=CollapseShapeOp):
    stop_reason = "it joins a padded dim with another"


class ExpandModel(_ReshapeModel, op=ExpandShapeOp):
    stop_reason = "it splits a padded dim, or makes a new one"

    def restate_sizes(self, twin: Operation, engine: Engine, builder: Builder) -> None:
        assert isinstance(self.op, ExpandShapeOp)
        sizes, growths = self.op.mixed_output_shape, engine.plan.of_value(self.op.result)
        for link in engine.plan.links[self.op]:
            if growth := growths[(extent := link.defined[0]).dim]:
                sizes[extent.dim] = engine.tensors.stated_size(extent, growth, builder)
        twin.update(**mixed_fields(output_shape=sizes))
