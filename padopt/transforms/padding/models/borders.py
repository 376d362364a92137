"""Pads the ops that put other elements beside a tensor: the program's own pads, and concats.

Along the dims that they leave alone, their operands stay padded. Along their own, they copy anyway,
and so make the padding for free: a pad adds more, and a concat takes one more operand.

    tensor.concat dim(0) %token, %patches : 1, 9 -> 10     =>     ... %token, %patches, %zeros -> 16

In a bucket a part's real length is known only at run time, so the next part is inserted there:

    tensor.concat dim(0) %cache, %key     =>     tensor.insert_slice %key into %cache_padded[%past]

Parts that consist of whole blocks, such as the halves of a head, are joined with their padding.
"""

import math
from collections.abc import Iterable, Mapping, Sequence

from padopt.analysis.neutral import AbstractScalar, PaddingValue
from padopt.analysis.padding_contents import Border, Contents, Demand, borders, join, scalar_of
from padopt.analysis.sizes import Sizes
from padopt.dialects.common.slices import mixed_fields
from padopt.dialects.tensor import ConcatOp, PadOp
from padopt.ir import (
    DYNAMIC,
    Extent,
    Formula,
    Operation,
    Size,
    Slice,
    TensorType,
    Value,
    constant_of,
    integer_of,
    is_available,
)
from padopt.ir.algebra import Number
from padopt.rewrite.builder import Builder
from padopt.transforms.padding.core import conversions
from padopt.transforms.padding.core.engine import Engine
from padopt.transforms.padding.core.growth import (
    Growth,
    Growths,
    Padded,
    Plan,
    grown_dims,
    grown_type,
)
from padopt.transforms.padding.core.links import Blocks, Link, Relation, Use
from padopt.transforms.padding.core.model import PaddingModel
from padopt.transforms.padding.core.tensors import materialize_padding
from padopt.transforms.utils.slicing import cast_to, extract, insert, stated_sizes


class ConcatModel(PaddingModel[ConcatOp], op=ConcatOp):
    stop_reason = "padding along its dim would land between the parts"
    moves_elements = True

    @property
    def _parts(self) -> list[Use]:
        return [Use(self.op, n, self.op.dim) for n in range(len(self.op.operands))]

    def links(self, sizes: Sizes) -> Iterable[Link]:
        op = self.op
        yield from self.tie_alike(dim for dim in range(op.result.tensor_type.rank) if dim != op.dim)
        yield self.tie({}, {0: op.dim})._replace(at_end=True)
        yield from (Link((use,), (), at_end=True, saves_no_copy=True) for use in self._parts)

    def relations(self) -> Iterable[Relation]:
        sizes = [Formula.of(use.extent).constant or 0 for use in self._parts]
        if all(sizes) and math.gcd(*sizes) > 1:
            parts = (Link((use,), ()) for use in self._parts)
            yield Blocks(self.op, (*parts, self.tie({}, {0: self.op.dim})), math.gcd(*sizes))

    def flows(self, plan: Plan) -> list[Link]:
        flows = [link for link in super().flows(plan) if link.uses and link.defined]
        if self.op not in plan.relations and self._room(plan):
            flows.append(self.tie({0: self.op.dim}, {0: self.op.dim}))
        return flows

    def _room(self, plan: Plan) -> int | None:
        """If some parts have a static size only once padded, the size that holds them all."""
        dim = self.op.dim
        growths = [plan.of_operand(self.op, use.position) for use in self._parts]
        sizes = [
            grown_type(v, own).shape[dim] for v, own in zip(self.op.operands, growths, strict=True)
        ]
        whole = grown_type(self.op.result, plan.of_value(self.op.result)).shape[dim]
        if DYNAMIC in (whole, *sizes) or not any(own[dim] for own in growths):
            return None
        return max(whole, sum(sizes))

    def build(self, engine: Engine) -> None:
        op, plan = self.op, engine.plan
        if op in plan.relations:
            super().build(engine)
            return
        growths, builder = plan.of_value(op.result), engine.rewriter.before(op)
        wanted = [plan.of_operand(op, use.position) for use in self._parts]
        if room := self._room(plan):
            wanted[0] = _with(wanted[0], op.dim, Growth(room))
        else:
            wanted = [_with(own, op.dim, None) for own in wanted]
        parts = [engine.operand(op, n, own) for n, own in enumerate(wanted)]
        filler: list[AbstractScalar] = []
        if room:
            # The first part's pad stands for the concat's own copy, so no op is blamed for it.
            if op.operands[0].tensor_type.is_static:
                engine.tensors.pads.pop(parts[0].value.owner, None)
            whole = self._inserted(parts, engine, builder)
            whole = _shortened(whole, grown_type(op.result, growths), [op.dim], builder)
        else:
            values = [part.value for part in parts]
            if growth := growths[op.dim]:
                padding = engine.padding_for(op.result, op)
                values.append(self._filler(values[0], growth, padding, engine, builder))
                filler.append(scalar_of(padding))
            whole = builder.insert(
                ConcatOp(values, [self._joined_type(values, growths)], dict(op.attributes))
            ).result

        def held(border: Border) -> AbstractScalar:
            if op.dim not in border:
                return join(*(part.at(border) for part in parts))
            return join(*filler, *(part.at(border) for part in parts if part.growths[op.dim]))

        whole = cast_to(builder, whole, grown_type(op.result, growths))
        engine.replace(op, [Padded(whole, growths, Contents.tabulate(grown_dims(growths), held))])

    def _joined_type(self, parts: Sequence[Value], growths: Growths) -> TensorType:
        """The type of the result, but dynamic along the dim if a part is."""
        type_ = grown_type(self.op.result, growths)
        if all(part.tensor_type.shape[self.op.dim] != DYNAMIC for part in parts):
            return type_
        return type_.with_shape(
            DYNAMIC if n == self.op.dim else s for n, s in enumerate(type_.shape)
        )

    def _filler(
        self, like: Value, growth: Growth, padding: PaddingValue, engine: Engine, builder: Builder
    ) -> Value:
        real = engine.plan.sizes.of(Extent(self.op.result, self.op.dim))
        sizes = stated_sizes(builder, like)
        sizes[self.op.dim] = engine.tensors.computed(growth.of(real) - real, builder)
        scalar = materialize_padding(padding, like.tensor_type.element, builder)
        return conversions.filled(sizes, scalar, builder)

    def _inserted(self, parts: Sequence[Padded], engine: Engine, builder: Builder) -> Value:
        """Insert each part at the real length of those before it, over their padding."""
        whole, start = parts[0].value, Formula.of(0)
        for earlier, part in zip(self._parts, parts[1:], strict=False):
            start += engine.plan.sizes.of(earlier.extent)
            offsets: list[Size] = [0] * len(part.growths)
            offsets[self.op.dim] = engine.tensors.computed(start, builder)
            box = Slice.of(offsets, stated_sizes(builder, part.value))
            whole = insert(builder, part.value, whole, box).result
        return whole


def _with(growths: Growths, dim: int, growth: Growth | None) -> Growths:
    return (*growths[:dim], growth, *growths[dim + 1 :])


def _shortened(tensor: Value, type_: TensorType, dims: Iterable[int], builder: Builder) -> Value:
    """The tensor with the static sizes that a type has in some dims."""
    if not (longer := [n for n in dims if tensor.tensor_type.shape[n] != type_.shape[n]]):
        return tensor
    sizes = stated_sizes(builder, tensor)
    sizes = [type_.shape[n] if n in longer else size for n, size in enumerate(sizes)]
    return extract(builder, tensor, Slice.from_origin(sizes)).result


class PadModel(PaddingModel[PadOp], op=PadOp):
    """A pad in `Plan.pads` is not crossed: its source is computed with that padding instead."""

    stop_reason = "it pads the same dim itself"

    @property
    def _value(self) -> PaddingValue:
        constant = constant_of(self.op.yielded)
        return constant if isinstance(constant, Number) else self.op.yielded

    @property
    def _own_dims(self) -> list[int]:
        amounts = enumerate(zip(self.op.mixed_low, self.op.mixed_high, strict=True))
        return [dim for dim, pair in amounts if set(map(integer_of, pair)) != {0}]

    def obstacle(self) -> str | None:
        if reason := super().obstacle():
            return reason
        return None if self.op.padding_value else "its padding value depends on the position"

    def links(self, sizes: Sizes) -> Iterable[Link]:
        own = self._own_dims
        yield from self.tie_alike(n for n in range(len(self.op.mixed_low)) if n not in own)
        for dim in () if self.op.has_negative_amount else own:
            yield self.tie({}, {0: dim})._replace(at_end=True)
            yield self.tie({0: dim}, {})._replace(at_end=True, saves_no_copy=True)

    def _source_growths(self, plan: Plan) -> Growths:
        """The source stays padded along one of the pad's own dims, as far as it fits the result."""
        op, value = self.op, self._value
        growths = plan.of_operand(op, 0)
        shape = grown_type(op.result, plan.of_value(op.result)).shape
        is_usable = not isinstance(value, Value) or is_available(value, op)
        for dim in self._own_dims:
            size = growth.size if is_usable and (growth := growths[dim]) else None
            fitting = min(size or 0, shape[dim] - (integer_of(op.mixed_low[dim]) or 0))
            growths = _with(growths, dim, Growth(fitting) if fitting > 0 else None)
        return growths

    def _shifted_dims(self, plan: Plan) -> list[int]:
        """The dims in which the padded source starts at a dynamic offset, and so may not fit."""
        sources, low = self._source_growths(plan), self.op.mixed_low
        return [n for n in self._own_dims if sources[n] and integer_of(low[n]) is None]

    def demands(self, plan: Plan) -> Mapping[int, Demand]:
        if self.op in plan.pads:
            dims = grown_dims(plan.pads[self.op])
        else:
            # There, the source's padding stands for the pad's own first elements.
            dims = [dim for dim in self._own_dims if self._source_growths(plan)[dim]]
        return {0: Demand(frozenset(dims), self._value, is_exact=True)} if dims else {}

    def forwards(self, use: Use, defined: Value, padding: PaddingValue) -> bool:
        return padding is self._value and not isinstance(padding, Value)

    def padded_operand(self, position: int, engine: Engine) -> Padded:
        if position > 0:
            return Padded(self.op.operands[position], ())
        growths = engine.plan.pads.get(self.op) or self._source_growths(engine.plan)
        return engine.operand(self.op, 0, growths, self.demands(engine.plan).get(0))

    def restate_sizes(self, twin: Operation, engine: Engine, builder: Builder) -> None:
        op, plan, high = self.op, engine.plan, self.op.mixed_high
        sources, results = self._source_growths(plan), plan.of_value(op.result)
        shape, shifted = list(twin.result.tensor_type.shape), self._shifted_dims(plan)
        for dim in self._own_dims:
            if (result := results[dim]) or sources[dim]:
                source, whole = (plan.sizes.of(Extent(v, dim)) for v in (op.source, op.result))
                source = growth.of(source) if (growth := sources[dim]) else source
                whole = result.of(whole) if result else whole
                if dim in shifted:
                    shape[dim] += source.constant or 0
                    whole += source
                amount = engine.tensors.computed(
                    whole - source - plan.sizes.of(op.mixed_low[dim]), builder
                )
                high[dim] = builder.materialize(amount) if shape[dim] == DYNAMIC else amount
        twin.update(**mixed_fields(high=high))
        twin.result.type = twin.result.tensor_type.with_shape(shape)

    def contents(self, result: Value, operands: Sequence[Padded], plan: Plan) -> Contents:
        source, own = operands[0], frozenset(self._own_dims)
        reset = [dim for dim in own if source.growths[dim]]

        def held(border: Border) -> AbstractScalar:
            kept = border - own
            beside = [kept, *(kept | more for more in borders(reset))] if kept else []
            return join(scalar_of(self._value), *map(source.at, beside))

        return Contents.tabulate(grown_dims(plan.of_value(result)), held)

    def build(self, engine: Engine) -> None:
        op = self.op
        if op not in engine.plan.pads:
            super().build(engine)
            built, builder = engine.tensors.produced[op.result], engine.rewriter.before(op)
            type_, shifted = grown_type(op.result, built.growths), self._shifted_dims(engine.plan)
            fitted = _shortened(built.value, type_, shifted, builder)
            engine.replace(op, [built._replace(value=fitted)], names=False)
            return
        padded = self.padded_operand(0, engine)
        tensor = cast_to(engine.rewriter.before(op), padded.value, op.result.tensor_type)
        engine.replace(op, [Padded(tensor, (None,) * len(padded.growths))], names=False)
