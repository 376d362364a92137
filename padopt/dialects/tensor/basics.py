"""tensor.cast, tensor.dim and tensor.empty, and what the dialect's other ops share."""

from collections.abc import Sequence
from typing import Self

from padopt.dialects.common.dims import DimLike
from padopt.dialects.common.slices import equal
from padopt.ir import (
    DYNAMIC,
    INDEX,
    PURE,
    Attribute,
    DenseElementsAttr,
    Folded,
    Formula,
    Invalid,
    Operand,
    Operands,
    Operation,
    Result,
    Size,
    TensorType,
    Type,
    Value,
    constant_of,
    element_of,
    join_sizes,
    shapes_agree,
    split_sizes,
)
from padopt.ir.constraints import RANKED_TENSOR, TENSOR


def verify_same_element(first: Type, second: Type) -> None:
    if element_of(first) is not element_of(second):
        raise Invalid(f"expects {first} and {second} to have the same element type")


def fold_constant(source: Value, type_: Type, *, only_splat: bool) -> Folded:
    """The elements of a constant, in the same order, as a constant of another shape."""
    constant = constant_of(source)
    if not isinstance(constant, DenseElementsAttr) or not isinstance(type_, TensorType):
        return None
    if not type_.is_static or not type_.element_count:
        return None
    fits = constant.is_splat or (
        not only_splat and constant.type.element_count == type_.element_count
    )
    return [DenseElementsAttr(type_, constant.digits)] if fits else None


class Sized(Operation):
    """An op that makes a tensor, and has an operand for each of its dynamic sizes."""

    dynamic_sizes = Operands(INDEX)
    result = Result(RANKED_TENSOR)

    effects = PURE

    @property
    def mixed_sizes(self) -> list[Size]:
        return join_sizes(self.result.tensor_type.shape, self.dynamic_sizes)

    def verify_signature(self) -> None:
        wanted, given = self.result.tensor_type.shape.count(DYNAMIC), len(self.dynamic_sizes)
        if given != wanted:
            raise Invalid(f"incorrect number of dynamic sizes, has {given}, expected {wanted}")

    def size_of(self, value: Value, dim: int) -> Formula | None:
        return Formula.of(self.mixed_sizes[dim])

    def preconditions(self) -> Sequence[Formula] | None:
        return [Formula.of(size) for size in self.dynamic_sizes]


class EmptyOp(Sized):
    name = "tensor.empty"
    format = "({dynamic_sizes}){attrs} : {type(result)}"

    @classmethod
    def build(cls, sizes: Sequence[Size], element: Type, encoding: Attribute | None = None) -> Self:
        shape, dynamic = split_sizes(sizes)
        return cls.create(dynamic_sizes=dynamic, result=TensorType(shape, element, encoding))


class CastLike(Operation):
    """An op whose result has the shape that its source has at run time."""

    source = Operand(TENSOR)
    result = Result(TENSOR)
    format = " {source}{attrs} : {type(source)} to {type(result)}"

    effects = PURE

    def _elements_fit(self, source: Type, result: Type) -> bool:
        return source is result

    def verify_signature(self) -> None:
        source, result = self.source.type, self.result.type
        fits = self._elements_fit(element_of(source), element_of(result))
        if isinstance(source, TensorType) and isinstance(result, TensorType):
            fits = fits and shapes_agree(source.shape, result.shape)
        if not fits:
            raise Invalid(
                f"operand type '{source}' and result type '{result}' are cast incompatible"
            )

    def fold(self) -> Folded:
        if self.source.type is self.result.type:
            return [self.source]
        inner = self.source.op
        if isinstance(inner, type(self)) and inner.source.type is self.result.type:
            return [inner.source]
        return None

    def size_of(self, value: Value, dim: int) -> Formula | None:
        is_ranked = isinstance(self.source.type, TensorType)
        return Formula.extent(self.source, dim) if is_ranked else None

    def preconditions(self) -> Sequence[Formula] | None:
        if not isinstance(self.result.type, TensorType):
            return ()
        if not isinstance(self.source.type, TensorType):
            return None
        return static_size_conditions(self)


def static_size_conditions(op: Operation) -> list[Formula]:
    """Preconditions for each static size of the result to be what the op's shape rule gives."""
    conditions = []
    for dim, static in enumerate(op.result.tensor_type.shape):
        if static != DYNAMIC:
            size = op.size_of(op.result, dim)
            assert size is not None
            conditions += equal(size, static)
    return conditions


class CastOp(CastLike):
    name = "tensor.cast"
    result_hint = "cast"


class DimOp(DimLike):
    name = "tensor.dim"
    source = Operand(TENSOR)

    def folds_through(self, producer: Operation) -> bool:
        """Whether `dim` folds through this producer. As in mlir-opt, any other takes a rewrite."""
        return producer.name in ("tensor.generate", "tensor.extract_slice")
