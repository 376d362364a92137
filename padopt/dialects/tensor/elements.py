"""The ops that read, write or reinterpret single elements."""

from collections.abc import Sequence

from padopt.dialects.common.slices import same_sizes, within
from padopt.dialects.tensor.basics import CastLike, Sized
from padopt.ir import (
    INDEX,
    PURE,
    Attribute,
    ComplexType,
    DenseElementsAttr,
    FloatAttr,
    FloatType,
    Folded,
    Formula,
    IntegerAttr,
    IntegerType,
    Invalid,
    Operand,
    Operands,
    Operation,
    Result,
    TensorType,
    Type,
    Value,
    constant_of,
    element_of,
    integer_of,
)
from padopt.ir.algebra import Algebra
from padopt.ir.constraints import RANKED_TENSOR, Constraint
from padopt.ir.elements import scalar_layout

_STATIC_TENSOR = Constraint(
    "a tensor of static shape", lambda type_: isinstance(type_, TensorType) and type_.is_static
)


def _verify_indices(tensor: Value, indices: Sequence[Value]) -> None:
    if len(indices) != (rank := tensor.tensor_type.rank):
        raise Invalid(f"incorrect number of indices, has {len(indices)}, expected {rank}")


def _index_conditions(tensor: Value, indices: Sequence[Value]) -> list[Formula]:
    return [
        condition
        for dim, index in enumerate(indices)
        for condition in within(Formula.of(index), Formula.extent(tensor, dim))
    ]


def _flat_position(tensor: Value, indices: Sequence[Value]) -> int | None:
    """An element's row-major position, if its indices are constants within a static shape."""
    position = 0
    for size, index in zip(tensor.tensor_type.shape, map(integer_of, indices), strict=True):
        if index is None or not 0 <= index < size:
            return None
        position = position * size + index
    return position


def _element_at(constant: DenseElementsAttr, position: int) -> Attribute | None:
    """One element of a constant. It alone is decoded, since the constant may be large."""
    element = constant.type.element
    if isinstance(element, ComplexType):
        return None
    width = 2 * scalar_layout(element)[1]
    digits = constant.digits[position * width : (position + 1) * width]
    return DenseElementsAttr(TensorType((), element), digits).splat_value


def _fold_scalars(type_: TensorType, values: Sequence[Value]) -> Folded:
    scalars = [c for c in map(constant_of, values) if isinstance(c, IntegerAttr | FloatAttr)]
    if len(scalars) != len(values) or not type_.is_static or not type_.element_count:
        return None
    return [DenseElementsAttr.of(type_, scalars)]


class ExtractOp(Operation):
    name = "tensor.extract"
    tensor = Operand(RANKED_TENSOR)
    indices = Operands(INDEX)
    result = Result(like="tensor", via=element_of)
    format = " {tensor}[{indices}]{attrs} : {type(tensor)}"

    result_hint = "extracted"
    algebra = Algebra("look-up")
    effects = PURE

    def verify_signature(self) -> None:
        _verify_indices(self.tensor, self.indices)

    def fold(self) -> Folded:
        producer, constant = self.tensor.op, constant_of(self.tensor)
        if isinstance(producer, InsertOp) and same_sizes(producer.indices, self.indices):
            return [producer.scalar]
        if isinstance(producer, SplatOp):
            return [producer.input]
        position = _flat_position(self.tensor, self.indices)
        if isinstance(producer, FromElementsOp) and position is not None:
            return [producer.operands[position]]
        if not isinstance(constant, DenseElementsAttr):
            return None
        element = (
            constant.splat_value
            if position is None or constant.is_splat
            else (_element_at(constant, position))
        )
        return None if element is None else [element]

    def preconditions(self) -> Sequence[Formula] | None:
        return _index_conditions(self.tensor, self.indices)


class InsertOp(Operation):
    name = "tensor.insert"
    scalar = Operand(like="dest", via=element_of)
    dest = Operand(RANKED_TENSOR)
    indices = Operands(INDEX)
    result = Result(RANKED_TENSOR, like="dest")
    format = " {scalar} into {dest}[{indices}]{attrs} : {type(dest)}"

    result_hint = "inserted"
    effects = PURE

    def verify_signature(self) -> None:
        _verify_indices(self.dest, self.indices)

    def fold(self) -> Folded:
        dest, scalar = constant_of(self.dest), constant_of(self.scalar)
        is_there = isinstance(dest, DenseElementsAttr) and scalar and dest.splat_value is scalar
        return [self.dest] if is_there else None

    def size_of(self, value: Value, dim: int) -> Formula | None:
        return Formula.extent(self.dest, dim)

    def preconditions(self) -> Sequence[Formula] | None:
        return _index_conditions(self.dest, self.indices)


class FromElementsOp(Operation):
    name = "tensor.from_elements"
    elements = Operands(like="result", via=element_of)
    result = Result(_STATIC_TENSOR)
    format = " {elements}{attrs} : {type(result)}"

    result_hint = "from_elements"
    effects = PURE
    is_total = True

    def verify_signature(self) -> None:
        if len(self.elements) != (count := self.result.tensor_type.element_count):
            raise Invalid(f"needs {count} elements, but has {len(self.elements)}")

    def fold(self) -> Folded:
        return _fold_scalars(self.result.tensor_type, self.elements)


class _FromScalar(Operation):
    input = Operand(like="result", via=element_of)


class SplatOp(Sized, _FromScalar):
    name = "tensor.splat"
    format = " {input}{dynamic_sizes?[{dynamic_sizes}]}{attrs} : {type(result)}"

    result_hint = "splat"

    def fold(self) -> Folded:
        return _fold_scalars(self.result.tensor_type, [self.input])


class BitcastOp(CastLike):
    name = "tensor.bitcast"

    def _elements_fit(self, source: Type, result: Type) -> bool:
        return (
            isinstance(source, IntegerType | FloatType)
            and isinstance(result, IntegerType | FloatType)
            and source.width == result.width
        )
