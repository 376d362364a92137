"""Pads the ops that read or write a part of a tensor, and those that ask for its size.

    tensor.extract_slice %x[0, 4] [13, 8]     =>     tensor.extract_slice %x_padded[0, 4] [16, 8]

A dim stays padded if the slice takes it whole, or takes whole blocks of it, as of a fused product.
A slice of dynamic size can take more elements instead of being padded; its source is padded first
if it might end too early. A part of dynamic size is inserted with its padding, which first takes
the elements that it will cover. An op that picks elements by their position needs no unpadding.
"""

import math
from collections.abc import Iterable, Mapping, Sequence

from padopt.analysis.neutral import zero_of
from padopt.analysis.padding_contents import Contents
from padopt.analysis.sizes import Sizes
from padopt.analysis.tensor_ops import is_constant
from padopt.dialects.common.slices import mixed_fields
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.tensor import DimOp, ExtractOp, ExtractSliceOp, InsertOp, InsertSliceOp, PadOp
from padopt.ir import DYNAMIC, Extent, Formula, Operation, Slice, Value, integer_of
from padopt.rewrite.builder import Builder
from padopt.transforms.padding.core import conversions
from padopt.transforms.padding.core.engine import Engine
from padopt.transforms.padding.core.growth import Growth, Padded, Plan
from padopt.transforms.padding.core.links import Blocks, Link, Relation
from padopt.transforms.padding.core.model import PaddingModel
from padopt.transforms.padding.core.tensors import materialize_padding
from padopt.transforms.utils.slicing import extract, insert, stated_sizes


def _part_dims(op: ExtractSliceOp | InsertSliceOp) -> dict[int, int]:
    """For each dim of the whole that the slice does not drop, its position in the part."""
    kept = [dim for dim in range(len(op.static_sizes)) if dim not in op.dropped_dims]
    return {dim: position for position, dim in enumerate(kept)}


def _is_whole(op: ExtractSliceOp | InsertSliceOp, dim: int, sizes: Sizes) -> bool:
    offset, size, stride = (each[dim] for each in op.slice)
    is_plain = dim not in op.dropped_dims and integer_of(offset) == 0 and integer_of(stride) == 1
    return is_plain and sizes.are_equal(size, Extent(op.whole, dim))


def _static_end(box: Slice, dim: int) -> int:
    """The least size of the whole with which the verifier accepts the slice."""
    offset, size, stride = (each[dim] for each in box)
    if not isinstance(offset, int):
        return 0
    is_static = isinstance(size, int) and isinstance(stride, int)
    return offset + 1 + max(0, (size - 1) * stride if is_static else 0)  # type: ignore[operator]


def _is_at_end(growths: Iterable[Growth | None]) -> bool:
    return not any(growth and growth.factors for growth in growths)


def _overhang(box: Slice, dim: int, growth: Growth, available: int) -> int:
    """How far past the end of its whole a slice may reach once it has grown."""
    offset, _, stride = (integer_of(each[dim]) for each in box)
    assert stride is not None
    if offset is None or available == DYNAMIC or (growth.size is None and stride > 1):
        return (growth.size or growth.multiple) * stride
    longest = growth.of(Formula.of(max(available - offset, 0))).constant or 0
    return max(offset + (longest - 1) * stride + 1 - available, 0)


def _lengthened(
    tensor: Value,
    spare: Sequence[int],
    user: ExtractSliceOp | InsertSliceOp,
    engine: Engine,
    builder: Builder,
) -> Value:
    """The tensor with some more elements at the end of each dim, if any are asked for."""
    if not any(spare):
        return tensor
    element = tensor.tensor_type.element
    zero = materialize_padding(zero_of(element), element, builder)
    longer = builder.insert(PadOp.build(tensor, [0] * len(spare), spare, zero))
    if not is_constant(user.whole):
        engine.tensors.copied_for.append(user)
    return longer.result


class ExtractSliceModel(PaddingModel[ExtractSliceOp], op=ExtractSliceOp):
    stop_reason = "it takes only a part of a padded dim"
    moves_elements = True

    def links(self, sizes: Sizes) -> Iterable[Link]:
        op, parts = self.op, _part_dims(self.op)
        for dim, (size, stride) in enumerate(zip(op.mixed_sizes, op.slice.strides, strict=True)):
            if _is_whole(op, dim, sizes):
                yield self.tie({0: dim}, {0: parts[dim]})
                continue
            yield self.tie({0: dim}, {})._replace(at_end=True, saves_no_copy=True)
            if isinstance(size, Value) and (integer_of(stride) or 0) > 0:
                longer = self.tie({}, {0: parts[dim]})
                yield longer._replace(at_end=True, saves_no_copy=not is_constant(op.source))

    def relations(self) -> Iterable[Relation]:
        op = self.op
        for dim, part in _part_dims(op).items():
            offset, size, stride = (each[dim] for each in op.slice)
            whole = op.source.tensor_type.shape[dim]
            if isinstance(offset, int) and isinstance(size, int) and stride == 1:
                block = math.gcd(offset, size, whole)
                if 0 < size < whole and block > 1:
                    yield Blocks(op, (self.tie({0: dim}, {}), self.tie({}, {0: part})), block)

    def padded_operand(self, position: int, engine: Engine) -> Padded:
        op, plan = self.op, engine.plan
        wanted, held = (
            plan.of_operand(op, position),
            engine.tensors.produced.get(op.operands[position]),
        )
        if held:
            # The slice lies among the real elements, so the source's other dims may stay padded.
            tied = {use.dim for link in self.flows(plan) if link.defined for use in link.uses}
            wanted = tuple(
                own or (other if dim not in tied and _is_at_end([other]) else None)
                for dim, (own, other) in enumerate(zip(wanted, held.growths, strict=True))
            )
        return engine.operand(op, position, wanted)

    def restate_sizes(self, twin: Operation, engine: Engine, builder: Builder) -> None:
        assert isinstance(twin, ExtractSliceOp)
        op, plan = self.op, engine.plan
        offsets, sizes, growths = list(op.slice.offsets), op.mixed_sizes, plan.of_value(op.result)
        shape, blocks = (
            twin.source.tensor_type.shape,
            {r.links[0].uses[0].dim for r in plan.relations.get(op, ())},
        )
        spare = [0] * len(shape)
        for dim, part in _part_dims(op).items():
            if not (growth := growths[part]):
                continue
            sizes[dim] = engine.tensors.stated_size(Extent(op.result, part), growth, builder)
            if dim in blocks:
                offsets[dim] = (
                    (integer_of(offsets[dim]) or 0) * shape[dim] // op.source.tensor_type.shape[dim]
                )
            elif not _is_whole(op, dim, plan.sizes):
                spare[dim] = _overhang(op.slice, dim, growth, shape[dim])
        twin.update(**mixed_fields(offsets=offsets, sizes=sizes))
        for dim, size in enumerate(shape):
            # In a small bucket, a slice that never runs must still verify.
            spare[dim] = max(
                spare[dim], 0 if size == DYNAMIC else _static_end(twin.slice, dim) - size
            )
        twin.set_operand(0, _lengthened(twin.source, spare, op, engine, builder))

    def contents(self, result: Value, operands: Sequence[Padded], plan: Plan) -> Contents:
        # Past the end of a longer slice lie any elements of its source.
        tied = {each.dim for link in self.flows(plan) if link.uses for each in link.defined}
        listed = super().contents(result, operands, plan).listed
        return Contents(listed={border: held for border, held in listed.items() if border <= tied})

    def read_padded(self, real: Value, padded: Padded, engine: Engine) -> None:
        shape = enumerate(padded.value.tensor_type.shape)
        fits = all(
            size == DYNAMIC or _static_end(self.op.slice, dim) <= size for dim, size in shape
        )
        if fits and _is_at_end(padded.growths):
            engine.rewriter.set_operand(self.op, 0, padded.value)


class InsertSliceModel(PaddingModel[InsertSliceOp], op=InsertSliceOp):
    stop_reason = "it writes only a part of a padded dim"
    moves_elements = True

    def links(self, sizes: Sizes) -> Iterable[Link]:
        op, parts = self.op, _part_dims(self.op)
        for dim, (size, stride) in enumerate(zip(op.mixed_sizes, op.slice.strides, strict=True)):
            if _is_whole(op, dim, sizes):
                yield self.tie({0: parts[dim], 1: dim}, {0: dim})
                continue
            yield self.tie({1: dim}, {0: dim})._replace(at_end=True)
            if isinstance(size, Value) and (integer_of(stride) or 0) > 0:
                yield self.tie({0: parts[dim]}, {})._replace(at_end=True, saves_no_copy=True)

    def restate_sizes(self, twin: Operation, engine: Engine, builder: Builder) -> None:
        # The sizes must fit the type of the part, which may be static where the whole is not.
        sizes, growths = self.op.mixed_sizes, engine.plan.of_operand(self.op, 0)
        for dim, part in _part_dims(self.op).items():
            if growth := growths[part]:
                sizes[dim] = engine.tensors.stated_size(
                    Extent(self.op.source, part), growth, builder
                )
        # In a small bucket, an insertion that never runs must still verify.
        offsets = [
            builder.materialize(offset)
            if DYNAMIC != size < _static_end(self.op.slice, dim)
            else offset
            for dim, (offset, size) in enumerate(
                zip(self.op.slice.offsets, twin.result.tensor_type.shape, strict=True)
            )
        ]
        twin.update(**mixed_fields(offsets=offsets, sizes=sizes))

    def build(self, engine: Engine) -> None:
        super().build(engine)
        op, growths = self.op, engine.plan.of_operand(self.op, 0)
        longer = {
            dim: (part, growth)
            for dim, part in _part_dims(op).items()
            if (growth := growths[part]) and not _is_whole(op, dim, engine.plan.sizes)
        }
        if longer:
            self._keep_covered_elements(longer, engine)

    def _keep_covered_elements(
        self, longer: Mapping[int, tuple[int, Growth]], engine: Engine
    ) -> None:
        """Have the part's padding hold the elements that it will be written over."""
        op, tensors = self.op, engine.tensors
        result = tensors.produced[op.result]
        twin = result.value.owner
        assert isinstance(twin, InsertSliceOp)
        builder, whole = engine.rewriter.before(twin), twin.dest
        spare = [
            _overhang(op.slice, dim, longer[dim][1], size) if dim in longer else 0
            for dim, size in enumerate(whole.tensor_type.shape)
        ]
        room = _lengthened(whole, spare, op, engine, builder)
        covered = extract(builder, room, twin.slice, twin.source.tensor_type).result
        limits = {
            part: tensors.limit(Extent(op.source, part), None, builder)
            for part, _ in longer.values()
        }
        part = conversions.with_selected(twin.source, limits, covered, builder, engine.rewriter)
        written = insert(builder, part, room, twin.slice).result
        if room is not whole:
            written = extract(
                builder, written, Slice.from_origin(stated_sizes(builder, whole))
            ).result
        engine.replace(op, [result._replace(value=written)])
        engine.rewriter.erase(twin)


class InsertModel(PaddingModel[InsertOp], op=InsertOp):
    moves_elements = True

    def links(self, sizes: Sizes) -> Iterable[Link]:
        dims = range(self.op.result.tensor_type.rank)
        return [link._replace(at_end=True) for link in self.tie_alike(dims)]


class ExtractModel(PaddingModel[ExtractOp], op=ExtractOp):
    def read_padded(self, real: Value, padded: Padded, engine: Engine) -> None:
        op, rewriter = self.op, engine.rewriter
        outside = next((each for each in op.ancestors() if isinstance(each, LinalgOp)), op)
        indices = list(op.indices)
        for dim, growth in enumerate(padded.growths):
            if growth and growth.factors:
                factors = engine.tensors.limit(Extent(real, dim), growth, rewriter.before(outside))
                assert not isinstance(factors, Value)
                indices[dim] = conversions.padded_position(
                    indices[dim], factors, rewriter.before(op)
                )
        rewriter.set_operands(op, [padded.value, *indices])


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
