"""tensor.pad and tensor.generate, whose regions compute an element from its position."""

from collections.abc import Sequence
from typing import Self

from padopt.dialects.common.slices import mixed_fields, verify_mixed
from padopt.dialects.tensor.basics import Sized, static_size_conditions
from padopt.ir import (
    DYNAMIC,
    INDEX,
    PURE,
    Block,
    Body,
    Fact,
    Folded,
    Formula,
    Invalid,
    Operand,
    Operands,
    Operation,
    Region,
    Result,
    Size,
    TensorType,
    Tileable,
    Type,
    Value,
    constant_of,
    integer_of,
    join_sizes,
    split_sizes,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import RANKED_TENSOR


class YieldOp(Operation):
    name = "tensor.yield"
    value = Operand()
    format = " {value}{attrs} : {type(value)}"

    is_terminator = True
    parents = ("tensor.generate", "tensor.pad")
    effects = PURE
    is_total = True


def _element_region(given: Value | Region, rank: int) -> Region:
    if isinstance(given, Region):
        return given
    return Region(Block([INDEX] * rank, [YieldOp.create(value=given)]))


class _ByPosition(Operation):
    @property
    def yielded(self) -> Value:
        return self.regions[0].block.terminator.operands[0]

    def verify_structure(self) -> None:
        type_ = self.result.tensor_type
        arguments = self.regions[0].block.arguments
        if len(arguments) != type_.rank:
            raise Invalid(f"expected the block to have {type_.rank} arguments")
        for argument in arguments:
            if argument.type is not INDEX:
                raise Invalid(f"expected block argument {argument.index + 1} to be an index")
        if self.yielded.type is not type_.element:
            raise Invalid(
                f"expected yield type to match shape element type {type_.element},"
                f" but it is {self.yielded.type}"
            )

    def facts_about(self, value: Value) -> Sequence[Fact]:
        size = self.size_of(self.result, value.index)
        assert size is not None
        return [Fact("induction", [Formula.of(0), size, Formula.of(1)])]


class GenerateOp(Sized, _ByPosition):
    name = "tensor.generate"
    body = Body("tensor.yield")
    format = " {dynamic_sizes} {body}{attrs} : {type(result)}"

    result_hint = "generated"

    @classmethod
    def build(cls, sizes: Sequence[Size], element: Type, value_or_region: Value | Region) -> Self:
        shape, dynamic = split_sizes(sizes)
        body = _element_region(value_or_region, len(shape))
        return cls.create(dynamic_sizes=dynamic, body=body, result=TensorType(shape, element))


def _padded(shape: Sequence[int], low: Sequence[int], high: Sequence[int]) -> list[int]:
    parts = zip(shape, low, high, strict=True)
    return [DYNAMIC if DYNAMIC in part else sum(part) for part in parts]


class PadOp(_ByPosition, Tileable):
    name = "tensor.pad"
    source = Operand(RANKED_TENSOR)
    low = Operands(INDEX)
    high = Operands(INDEX)
    static_low = prop.dense_integers()
    static_high = prop.dense_integers()
    nofold = prop.flag()
    region = Body("tensor.yield")
    result = Result(RANKED_TENSOR)
    format = (
        " {source}{nofold? nofold} low{mixed(low, static_low)} high{mixed(high, static_high)}"
        " {region}{attrs} : {type(source)} to {type(result)}"
    )

    result_hint = "padded"
    effects = PURE

    @staticmethod
    def infer_type(source: TensorType, low: Sequence[Size], high: Sequence[Size]) -> TensorType:
        """The inferred result type. A pad's type must have its static sizes, and may have more."""
        return source.with_shape(_padded(source.shape, split_sizes(low)[0], split_sizes(high)[0]))

    @classmethod
    def build(
        cls,
        source: Value,
        low: Sequence[Size],
        high: Sequence[Size],
        value_or_region: Value | Region,
        nofold: bool = False,
        type_: Type | None = None,
    ) -> Self:
        return cls.create(
            source=source,
            nofold=nofold,
            region=_element_region(value_or_region, len(low)),
            result=type_ or cls.infer_type(source.tensor_type, low, high),
            **mixed_fields(low=low, high=high),
        )

    @property
    def mixed_low(self) -> list[Size]:
        return join_sizes(self.static_low, self.low)

    @property
    def mixed_high(self) -> list[Size]:
        return join_sizes(self.static_high, self.high)

    @property
    def padding_value(self) -> Value | None:
        """The yielded value, if it comes from outside or is a constant, which may be inside."""
        value = self.yielded
        is_inside = self.region.block is (value.op.parent if value.op else value.block)
        return None if is_inside and constant_of(value) is None else value

    @property
    def has_negative_amount(self) -> bool:
        """Whether some amount is a negative constant."""
        return any((integer_of(amount) or 0) < 0 for amount in self.mixed_low + self.mixed_high)

    @property
    def outputs(self) -> Sequence[Value]:
        return ()

    @property
    def iterators(self) -> tuple[str, ...]:
        return ("parallel",) * len(self.static_low)

    def iteration_domain(self) -> Sequence[Formula]:
        """The dims of the result."""
        return [
            self.size_of(self.result, dim) if size == DYNAMIC else Formula.of(size)
            for dim, size in enumerate(self.result.tensor_type.shape)
        ]

    def verify_signature(self) -> None:
        source, result = self.source.tensor_type, self.result.tensor_type
        low, high = self.static_low, self.static_high
        verify_mixed("low", low, self.low, source.rank)
        verify_mixed("high", high, self.high, source.rank)
        shape = _padded(source.shape, low, high)
        if len(shape) != result.rank or any(
            size not in (DYNAMIC, stated) for size, stated in zip(shape, result.shape, strict=True)
        ):
            inferred = source.with_shape(shape)
            raise Invalid(
                f"specified type '{result}' does not match the inferred type '{inferred}'"
            )

    def fold(self) -> Folded:
        type_ = self.result.tensor_type
        if self.nofold or self.source.type is not type_ or self.has_negative_amount:
            return None
        # Where a static size stays the same, amounts that are not negative must be zero.
        for size, low, high in zip(type_.shape, self.mixed_low, self.mixed_high, strict=True):
            if size == DYNAMIC and not integer_of(low) == integer_of(high) == 0:
                return None
        return [self.source]

    def size_of(self, value: Value, dim: int) -> Formula:
        return Formula.extent(self.source, dim) + self.mixed_low[dim] + self.mixed_high[dim]

    def preconditions(self) -> Sequence[Formula] | None:
        amounts = [Formula.of(amount) for amount in self.mixed_low + self.mixed_high if amount != 0]
        return amounts + static_size_conditions(self)
