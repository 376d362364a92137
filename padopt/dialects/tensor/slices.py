"""The ops that take a slice out of a tensor, or put one in."""

from collections.abc import Sequence
from typing import Any, Self

from padopt.dialects.common.slices import (
    SLICE_FORMAT,
    SliceLike,
    dropped_dims,
    equal,
    mixed_fields,
    same_sizes,
)
from padopt.dialects.tensor.basics import fold_constant, verify_same_element
from padopt.ir import (
    DYNAMIC,
    PURE,
    Folded,
    Formula,
    Invalid,
    Operand,
    Operation,
    Result,
    Size,
    Type,
    Value,
    integer_of,
    split_sizes,
)
from padopt.ir.constraints import RANKED_TENSOR


def _slice_fields(
    offsets: Sequence[Size], sizes: Sequence[Size], strides: Sequence[Size] | None
) -> dict[str, Any]:
    return mixed_fields(offsets=offsets, sizes=sizes, strides=strides or [1] * len(sizes))


class _TensorSlice(SliceLike):
    effects = PURE

    @property
    def whole(self) -> Value:
        """The tensor that the offsets point into."""
        raise NotImplementedError

    @property
    def part(self) -> Value:
        """The tensor that holds the slice's elements."""
        raise NotImplementedError

    @property
    def dropped_dims(self) -> tuple[int, ...]:
        """The unit dims of the slice that the smaller tensor does not have."""
        dropped = dropped_dims(self.static_sizes, self.part.tensor_type.shape)
        assert dropped is not None
        return dropped

    @property
    def kept_sizes(self) -> list[Size]:
        """One size for each dim of the smaller tensor."""
        dropped = self.dropped_dims
        return [size for dim, size in enumerate(self.mixed_sizes) if dim not in dropped]

    @property
    def is_identity(self) -> bool:
        """Whether the types show that the slice is the whole tensor."""
        type_ = self.whole.tensor_type
        return (
            self.part.type is type_
            and type_.is_static
            and same_sizes(self.mixed_sizes, type_.shape)
            and self.has_zero_offsets
            and self.has_unit_strides
        )

    def verify_signature(self) -> None:
        whole, part = self.whole.tensor_type, self.part.tensor_type
        self.verify_lists(whole.rank)
        if dropped_dims(self.static_sizes, part.shape) is None:
            wanted = whole.with_shape(self.static_sizes)
            raise Invalid(f"expected type to be '{wanted}' or a rank-reduced version, not '{part}'")
        verify_same_element(whole, part)
        self.verify_in_bounds(whole.shape)


class _FromSource(Operation):
    source = Operand(RANKED_TENSOR)


class _IntoDest(_FromSource):
    dest = Operand(RANKED_TENSOR)


class ExtractSliceOp(_TensorSlice, _FromSource):
    name = "tensor.extract_slice"
    result = Result(RANKED_TENSOR)
    format = " {source}" + SLICE_FORMAT + "{attrs} : {type(source)} to {type(result)}"

    result_hint = "extracted_slice"

    @classmethod
    def build(
        cls,
        source: Value,
        offsets: Sequence[Size],
        sizes: Sequence[Size],
        strides: Sequence[Size] | None = None,
        type_: Type | None = None,
    ) -> Self:
        type_ = type_ or source.tensor_type.with_shape(split_sizes(sizes)[0])
        return cls.create(source=source, result=type_, **_slice_fields(offsets, sizes, strides))

    @property
    def whole(self) -> Value:
        return self.source

    @property
    def part(self) -> Value:
        return self.result

    def fold(self) -> Folded:
        if self.is_identity:
            return [self.source]
        inner = self.source.op
        if (
            isinstance(inner, InsertSliceOp)
            and inner.source.type is self.result.type
            and self.is_same_slice(inner)
            and 0 not in map(integer_of, self.mixed_strides)
        ):
            return [inner.source]
        return fold_constant(self.source, self.result.type, only_splat=True)

    def size_of(self, value: Value, dim: int) -> Formula | None:
        return Formula.of(self.kept_sizes[dim])

    def preconditions(self) -> Sequence[Formula] | None:
        return self.in_bounds_conditions(self.source)


class _Insertion(_TensorSlice, _IntoDest):
    format = " {source} into {dest}" + SLICE_FORMAT + "{attrs} : {type(source)} into {type(dest)}"

    @classmethod
    def build(
        cls,
        source: Value,
        dest: Value,
        offsets: Sequence[Size],
        sizes: Sequence[Size],
        strides: Sequence[Size] | None = None,
    ) -> Self:
        return cls.create(source=source, dest=dest, **_slice_fields(offsets, sizes, strides))

    @property
    def whole(self) -> Value:
        return self.dest

    @property
    def part(self) -> Value:
        return self.source

    def preconditions(self) -> Sequence[Formula] | None:
        conditions = self.in_bounds_conditions(self.dest)
        for dim, size in enumerate(self.kept_sizes):
            if self.source.tensor_type.shape[dim] == DYNAMIC:
                conditions += equal(Formula.extent(self.source, dim), size)
        return conditions


class InsertSliceOp(_Insertion):
    name = "tensor.insert_slice"
    result = Result(RANKED_TENSOR, like="dest")

    result_hint = "inserted_slice"

    def fold(self) -> Folded:
        if self.is_identity:
            return [self.source]
        inner = self.source.op
        is_put_back = (
            isinstance(inner, ExtractSliceOp)
            and inner.source is self.dest
            and self.is_same_slice(inner)
        )
        return [self.dest] if is_put_back or 0 in map(integer_of, self.mixed_sizes) else None

    def size_of(self, value: Value, dim: int) -> Formula | None:
        return Formula.extent(self.dest, dim)


class ParallelInsertSliceOp(_Insertion):
    name = "tensor.parallel_insert_slice"

    parents = ("scf.forall.in_parallel",)
    feeds_parent = True
