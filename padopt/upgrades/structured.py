"""Structured linalg ops with a syntax of their own that is gone.

    %r = linalg.fill(%x, %t) : f32, tensor<4xf32> -> tensor<4xf32>

becomes

    %r = linalg.fill ins(%x : f32) outs(%t : tensor<4xf32>) -> tensor<4xf32>
"""

import math
from collections.abc import Sequence
from typing import ClassVar

from padopt.affine import AffineExpr, AffineMap, dim
from padopt.dialects.linalg import CopyOp, FillOp, GenericOp, IndexOp, MapOp, ReduceOp, bodies
from padopt.dialects.linalg.matmul import iterators_for
from padopt.dialects.linalg.structured import TENSOR_OR_MEMREF, scalar_of, tensors_among
from padopt.dialects.memref.views import SubViewOp
from padopt.ir import (
    DYNAMIC,
    I1,
    INDEX,
    ArrayAttr,
    DenseElementsAttr,
    DictionaryAttr,
    FloatType,
    IntegerType,
    Invalid,
    MemRefType,
    Operand,
    Operation,
    Region,
    Results,
    Size,
    Type,
    Value,
    op_class,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import RANKED_MEMREF, RANKED_TENSOR
from padopt.syntax import Draft, Reader
from padopt.syntax.lexing.kinds import Kind
from padopt.syntax.parsing.operation_state import OperationState
from padopt.upgrades.declaring import Old, OpSequence, reading_as, spelt
from padopt.upgrades.names import RENAMED
from padopt.upgrades.old_attributes import as_other, iterator_case


class _WithImpliedBody(Old):
    """An old named op. Some versions give its generic form a region, which is ignored."""

    more_regions = True


@spelt("linalg.fill")
class Fill(_WithImpliedBody):
    """`linalg.fill(a, b)`. The value was second up to LLVM 12, then first; the types tell which."""

    first = Operand()
    second = Operand()
    filled = Results(RANKED_TENSOR)
    format = "({first}, {second}){attrs} : {type(first)}, {type(second)}{arrow(filled)}"

    @property
    def value_and_output(self) -> Sequence[Value]:
        return self.operands[::-1] if TENSOR_OR_MEMREF.accepts(self.first.type) else self.operands

    def verify_signature(self) -> None:
        value, output = self.value_and_output
        if "operandSegmentSizes" in self.attributes or "operand_segment_sizes" in self.attributes:
            raise Invalid("cannot have operand segments")
        if TENSOR_OR_MEMREF.accepts(value.type) or not TENSOR_OR_MEMREF.accepts(output.type):
            raise Invalid("needs a value, and a ranked tensor or memref to fill with it")
        if self.result_types != tensors_among([output.type]):
            raise Invalid(f"must have the results {tensors_among([output.type])}")

    def upgrade(self) -> Sequence[Operation]:
        return [self.hand_over(FillOp.build(*self.value_and_output))]


def generic(
    op: Operation,
    operands: Sequence[Value],
    maps: Sequence[AffineMap],
    body: bodies.BodyBuilder,
    is_unsigned: bool = False,
) -> GenericOp:
    """A linalg.generic at the location of `op`, whose last operand is its output."""
    types = tuple(scalar_of(value.type) for value in operands)
    region = Region(bodies.implied_body(body, types, is_unsigned).instantiate(op.location))
    return GenericOp.build(operands[:-1], operands[-1:], maps, iterators_for(maps[-1]), region)


@spelt("linalg.copy")
class Copy(_WithImpliedBody):
    source = Operand(TENSOR_OR_MEMREF)
    target = Operand(RANKED_MEMREF)
    source_map = prop.affine_map().optional().stored_as("inputPermutation")
    target_map = prop.affine_map().optional().stored_as("outputPermutation")
    format = "({source}, {target}){attrs} : {type(source)}, {type(target)}"

    @property
    def maps(self) -> list[AffineMap]:
        identity = AffineMap.identity(self.target.shaped_type.rank)
        return [identity if m is None else m for m in (self.source_map, self.target_map)]

    def verify_signature(self) -> None:
        source, target = self.source.shaped_type, self.target.shaped_type
        if "operandSegmentSizes" in self.attributes or "operand_segment_sizes" in self.attributes:
            raise Invalid("cannot have operand segments")
        if (source.rank, source.element) != (target.rank, target.element):
            raise Invalid(f"needs the same rank and element type in {source} and {target}")
        if not all(m.is_permutation and m.num_dims == target.rank for m in self.maps):
            raise Invalid(f"needs permutations of {target.rank} dims")

    def upgrade(self) -> Sequence[Operation]:
        if self.maps[0] == self.maps[1]:
            return [self.hand_over(CopyOp.build(self.source, self.target))]
        return [self.hand_over(generic(self, self.operands, self.maps, bodies.unchanged))]


@spelt("linalg.generic")
class Generic(Old, GenericOp, register=False):
    """linalg.generic from when it could have "window" iterators."""

    @classmethod
    def read_traits(cls, reader: Reader, draft: Draft) -> None:
        start, traits = reader.position, reader.attribute()
        draft.attributes |= traits.entries if isinstance(traits, DictionaryAttr) else ()
        iterators = draft.attributes.get("iterator_types")
        if not isinstance(iterators, ArrayAttr) or not all(map(iterator_case, iterators.items)):
            raise reader.error("expected a dictionary with 'iterator_types', as strings", start)

    def upgrade(self) -> Sequence[Operation]:
        return [as_other(self, GenericOp)]


@spelt("linalg.indexed_generic")
class IndexedGeneric(Generic):
    """linalg.indexed_generic, whose body took the indices of the loops as its first arguments."""

    def upgrade(self) -> Sequence[Operation]:
        block, count = self.region.block, len(self.iterators)
        indices, first = block.arguments[:count], block.first
        if [index.type for index in indices] != [INDEX] * count:
            raise Invalid(f"needs {count} indices as the first arguments of its body")
        for index in indices:
            if index.users:
                block.insert(op := IndexOp.create(dim=index.index), before=first)
                op.result.name = index.name
                index.replace_uses(op.result)
        for _ in indices:
            block.erase_argument(0)
        return super().upgrade()


class _WithOldPayload(Old):
    """linalg.map or linalg.reduce whose short form names an op that has been renamed."""

    @classmethod
    def read_head(cls, reader: Reader, draft: Draft) -> None:
        payload = reader.peek(1)
        if "." not in payload or payload not in RENAMED:
            raise reader.expected("an operation")
        with reading_as(reader, {payload: RENAMED[payload]}, reader.position + 2):
            op_class(cls.name).read_head(reader, draft)  # type: ignore[attr-defined]

    @classmethod
    def revise(cls, state: OperationState, reader: Reader, index: int) -> None:
        if reader.tokens.kinds[index] == Kind.STRING:
            raise reader.error("the generic form has no short body", index)

    def upgrade(self) -> Sequence[Operation]:
        return [as_other(self, op_class(self.name))]


for _kind in (MapOp, ReduceOp):
    spelt(_kind.name)(type(_kind.name, (_WithOldPayload, _kind), {}))


def compared(predicate: str) -> bodies.BodyBuilder:
    """A maximum ("gt") or minimum ("lt") up to LLVM 13: it takes the new value if one is a NaN."""

    def body(implied: bodies.ImpliedBody, *scalars: bodies.BodyValue) -> bodies.BodyValue:
        out, value = scalars[-1], implied.cast(scalars[0], scalars[-1].type)
        name, case = ("arith.cmpf", "o") if isinstance(out.type, FloatType) else ("arith.cmpi", "s")
        encoded = op_class(name).schema.properties["predicate"].encode(case + predicate)
        keeps = implied.emit(name, I1, out, value, predicate=encoded)
        return implied.apply("select", keeps, out, value)

    return body


POOLING_BODIES = {"sum": bodies.pooled("add"), "max": compared("gt"), "min": compared("lt")}


def _nearest(number: float, type_: Type) -> float:
    """The constant of the type that is nearest to the number, within an integer's signed range."""
    if isinstance(type_, FloatType):
        return number
    if not isinstance(type_, IntegerType):
        raise Invalid(f"cannot pad elements of type {type_}")
    half = 1 << max(type_.width - 1, 0)
    return int(min(max(number, -half), half - 1))


class _Windowed(_WithImpliedBody):
    first = Operand(RANKED_MEMREF)
    second = Operand(RANKED_MEMREF)
    output = Operand(RANKED_MEMREF)
    strides = prop.array_of(prop.integer()).optional()
    dilations = prop.array_of(prop.integer()).optional()
    padding = prop.attribute(DenseElementsAttr, "dense integers").optional()
    format = "({operands}){attrs} : {type(operands)}"

    unwindowed_dims: ClassVar[int] = 0

    @property
    def window_rank(self) -> int:
        return self.output.shaped_type.rank - self.unwindowed_dims

    def verify_signature(self) -> None:
        ranks = {value.shaped_type.rank for value in self.operands}
        if len(ranks) > 1 or self.window_rank < 0:
            raise Invalid(f"needs operands of one rank, at least {self.unwindowed_dims}")
        if any(
            steps and len(steps) != self.window_rank for steps in (self.strides, self.dilations)
        ):
            raise Invalid(f"needs {self.window_rank} strides and as many dilations")
        if self.padding is not None:
            type_ = self.padding.type
            if type_.shape != (self.window_rank, 2) or not isinstance(type_.element, IntegerType):
                raise Invalid(f"needs a 'padding' of {self.window_rank}x2 integers")
            if min(self.padding.integers(), default=0) < 0:
                raise Invalid("has a negative 'padding', which no op of today has")

    def applied(
        self, padded: int, filler: float, maps: Sequence[AffineMap], body: bodies.BodyBuilder
    ) -> Sequence[Operation]:
        """The op as a linalg.generic. With a `padding`, operand `padded` is a bordered copy."""
        operands, built = list(self.operands), OpSequence()
        amounts = [] if self.padding is None else self.padding.integers()
        if not any(amounts):
            return [self.hand_over(generic(self, operands, maps, body))]
        source, plain = operands[padded], [0] * (self.unwindowed_dims // 2)
        low, high = ([*plain, *amounts[side::2], *plain] for side in (0, 1))
        sizes = [built.size(source, n) for n in range(len(low))]
        wider: list[Size] = [
            size + a + b
            if isinstance(size, int)
            else built.emit("arith.addi", lhs=size, rhs=built.constant(a + b))
            for size, a, b in zip(sizes, low, high, strict=True)
        ]
        element = source.shaped_type.element
        type_ = MemRefType(tuple(n if isinstance(n, int) else DYNAMIC for n in wider), element)
        dynamic = [n for n in wider if not isinstance(n, int)]
        operands[padded] = room = built.emit("memref.alloc", dynamic_sizes=dynamic, memref=type_)
        built.append(FillOp.build(built.constant(_nearest(filler, element), element), room))
        built.append(CopyOp.build(source, built.add(SubViewOp.build(room, low, sizes))))
        work = self.hand_over(generic(self, operands, maps, body))
        return [*built, work, op_class("memref.dealloc")([room])]

    def sliding(self, first_position: int, first_window: int) -> list[AffineExpr]:
        ones = (1,) * self.window_rank
        steps = zip(self.strides or ones, self.dilations or ones, strict=True)
        return [
            dim(first_position + n) * stride + dim(first_window + n) * dilation
            for n, (stride, dilation) in enumerate(steps)
        ]


@spelt("linalg.conv")
class Convolution(_Windowed):
    """linalg.conv(filter, input, output). Its loops are batch, image, feature, channel, window."""

    unwindowed_dims = 2

    def upgrade(self) -> Sequence[Operation]:
        rank = self.window_rank
        feature, channel, loops = rank + 1, rank + 2, 2 * rank + 3
        maps = [
            AffineMap.projection(loops, [*range(channel + 1, loops), channel, feature]),
            AffineMap(loops, 0, (dim(0), *self.sliding(1, channel + 1), dim(channel))),
            AffineMap.projection(loops, range(channel)),
        ]
        return self.applied(1, 0, maps, bodies.multiply_add)


@spelt("linalg.pooling_sum", "linalg.pooling_max", "linalg.pooling_min")
class Pooling(_Windowed):
    """linalg.pooling_*(input, window, output). The window slides along every dim."""

    def upgrade(self) -> Sequence[Operation]:
        rank = self.window_rank
        maps = [
            AffineMap(2 * rank, 0, tuple(self.sliding(0, rank))),
            AffineMap.projection(2 * rank, range(rank, 2 * rank)),
            AffineMap.projection(2 * rank, range(rank)),
        ]
        kind = self.name[-3:]
        filler = {"sum": 0, "max": -math.inf, "min": math.inf}[kind]
        return self.applied(0, filler, maps, POOLING_BODIES[kind])
