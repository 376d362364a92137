"""Pads the ops that read or write a part of a tensor, and those that ask for its size.

    tensor.extract_slice %x[0, 4] [13, 8]     =>     tensor.extract_slice %x_padded[0, 4] [16, 8]

A dim stays padded if the slice takes it whole. An op that picks elements by their position needs
no unpadding, since the real elements keep their positions.
"""

from collections.abc import Iterable, Iterator

from padopt.analysis.sizes import Sizes
from padopt.dialects.common.slices import mixed_fields
from padopt.dialects.tensor import DimOp, ExtractOp, ExtractSliceOp, InsertSliceOp
from padopt.ir import DYNAMIC, Extent, Operation, Value, integer_of
from padopt.rewrite.builder import Builder
from padopt.transforms.padding.core.engine import Engine
from padopt.transforms.padding.core.growth import Padded
from padopt.transforms.padding.core.links import Link
from padopt.transforms.padding.core.model import PaddingModel


def _whole_dims(op: ExtractSliceOp | InsertSliceOp, sizes: Sizes) -> Iterator[tuple[int, int]]:
    """Each dim that the slice takes whole: its position in the part, and in the whole."""
    kept = [dim for dim in range(len(op.static_sizes)) if dim not in op.dropped_dims]
    offsets, lengths, strides = op.slice
    for part_dim, dim in enumerate(kept):
        is_plain = integer_of(offsets[dim]) == 0 and integer_of(strides[dim]) == 1
        if is_plain and sizes.are_equal(lengths[dim], Extent(op.whole, dim)):
            yield part_dim, dim


def _keeps_static_bounds(real: Value, padded: Padded) -> bool:
    """Whether no dynamic dim has become static, so that any slice that verified still does."""
    shapes = zip(real.tensor_type.shape, padded.value.tensor_type.shape, strict=True)
    return all(before != DYNAMIC or after == DYNAMIC for before, after in shapes)


class ExtractSliceModel(PaddingModel[ExtractSliceOp], op=ExtractSliceOp):
    stop_reason = "it takes only a part of a padded dim"
    moves_elements = True

    def links(self, sizes: Sizes) -> Iterable[Link]:
        return [self.tie({0: dim}, {0: part}) for part, dim in _whole_dims(self.op, sizes)]

    def padded_operand(self, position: int, engine: Engine) -> Padded:
        # The slice lies among the real elements, so the source's other dims may keep their padding.
        source, wanted = self.op.operands[position], engine.plan.of_operand(self.op, position)
        held = engine.tensors.produced.get(source)
        if held and _keeps_static_bounds(source, held):
            wanted = tuple(own or other for own, other in zip(wanted, held.growths, strict=True))
        return engine.operand(self.op, position, wanted)

    def restate_sizes(self, twin: Operation, engine: Engine, builder: Builder) -> None:
        sizes, growths = self.op.mixed_sizes, engine.plan.of_value(self.op.result)
        for link in engine.plan.links[self.op]:
            if growth := growths[(extent := link.defined[0]).dim]:
                sizes[link.uses[0].dim] = engine.tensors.stated_size(extent, growth, builder)
        twin.update(**mixed_fields(sizes=sizes))

    def read_padded(self, real: Value, padded: Padded, engine: Engine) -> None:
        if _keeps_static_bounds(real, padded):
            engine.rewriter.set_operand(self.op, 0, padded.value)


class InsertSliceModel(PaddingModel[InsertSliceOp], op=InsertSliceOp):
    stop_reason = "it writes only a part of a padded dim"
    moves_elements = True

    def links(self, sizes: Sizes) -> Iterable[Link]:
        dims = _whole_dims(self.op, sizes)
        return [self.tie({0: part, 1: dim}, {0: dim}) for part, dim in dims]

    def restate_sizes(self, twin: Operation, engine: Engine, builder: Builder) -> None:
        # The sizes must fit the type of the part, which may be static where the whole is not.
        sizes, growths = self.op.mixed_sizes, engine.plan.of_operand(self.op, 0)
        for link in engine.plan.links[self.op]:
            if growth := growths[(part := link.uses[0]).dim]:
                sizes[link.defined[0].dim] = engine.tensors.stated_size(
                    part.extent, growth, builder
                )
        twin.update(**mixed_fields(sizes=sizes))


class ExtractModel(PaddingModel[ExtractOp], op=ExtractOp):
    def read_padded(self, real: Value, padded: Padded, engine: Engine) -> None:
        engine.rewriter.set_operand(self.op, 0, padded.value)


class DimModel(PaddingModel[DimOp], op=DimOp):
    def read_padded(self, real: Value, padded: Padded, engine: Engine) -> None:
        op, rewriter = self.op, engine.rewriter
        if (dim := op.constant_index) is None:
            return
        if padded.growths[dim]:
            builder = rewriter.before(op)
            size = engine.tensors.size(Extent(real, dim), None, builder)
            rewriter.replace_uses(op.result, builder.materialize(size))
            engine.tensors.unused.append(op.result)
        rewriter.set_operand(op, 0, padded.value)
