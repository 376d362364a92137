"""The ops that arrange elements in another shape, and tensor.rank."""

from collections.abc import Sequence

from padopt.dialects.common.reshapes import CollapseLike, ExpandLike, Reassociation, collapsed_shape
from padopt.dialects.common.slices import equal, mixed_fields
from padopt.dialects.tensor.basics import fold_constant, static_size_conditions, verify_same_element
from padopt.ir import (
    DYNAMIC,
    INDEX,
    PURE,
    Folded,
    Formula,
    IntegerAttr,
    Invalid,
    Operand,
    Operands,
    Operation,
    Result,
    Size,
    TensorType,
    Type,
    Value,
    split_sizes,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import RANKED_TENSOR, SIGNLESS_OR_INDEX, TENSOR, Constraint

_SHAPE = Constraint(
    "a 1-D tensor of signless integers or indices",
    lambda t: isinstance(t, TensorType) and t.rank == 1 and SIGNLESS_OR_INDEX.accepts(t.element),
)


class CollapseShapeOp(CollapseLike):
    name = "tensor.collapse_shape"
    src = Operand(RANKED_TENSOR)
    result = Result(RANKED_TENSOR)

    result_hint = "collapsed"

    @classmethod
    def build(cls, src: Value, reassociation: Reassociation) -> "CollapseShapeOp":
        type_ = src.tensor_type.with_shape(collapsed_shape(src.tensor_type.shape, reassociation))
        return cls.create(src=src, reassociation=reassociation, result=type_)

    def verify_signature(self) -> None:
        super().verify_signature()
        verify_same_element(self.src.type, self.result.type)

    def fold(self) -> Folded:
        return super().fold() or fold_constant(self.src, self.result.type, only_splat=False)


class ExpandShapeOp(ExpandLike):
    name = "tensor.expand_shape"
    src = Operand(RANKED_TENSOR)
    result = Result(RANKED_TENSOR)

    result_hint = "expanded"

    @classmethod
    def build(
        cls,
        src: Value,
        reassociation: Reassociation,
        output_shape: Sequence[Size],
        type_: Type | None = None,
    ) -> "ExpandShapeOp":
        type_ = type_ or src.tensor_type.with_shape(split_sizes(output_shape)[0])
        sizes = mixed_fields(output_shape=output_shape)
        return cls.create(src=src, reassociation=reassociation, result=type_, **sizes)

    def verify_signature(self) -> None:
        super().verify_signature()
        verify_same_element(self.src.type, self.result.type)

    def fold(self) -> Folded:
        return super().fold() or fold_constant(self.src, self.result.type, only_splat=False)


class ReshapeOp(Operation):
    name = "tensor.reshape"
    source = Operand(TENSOR)
    shape = Operand(_SHAPE)
    result = Result(TENSOR)
    format = " {source}({shape}){attrs} : {signature(operands, results)}"

    result_hint = "reshape"
    effects = PURE

    def verify_signature(self) -> None:
        source, result = self.source.type, self.result.type
        verify_same_element(source, result)
        if not isinstance(result, TensorType):
            return
        if self.shape.tensor_type.shape != (result.rank,):
            raise Invalid(f"needs a shape operand of static length {result.rank}")
        is_static = isinstance(source, TensorType) and source.is_static and result.is_static
        if is_static and self.source.tensor_type.element_count != result.element_count:
            raise Invalid(f"expects {source} and {result} to have the same number of elements")

    def fold(self) -> Folded:
        type_ = self.result.type
        is_same = isinstance(type_, TensorType) and self.source.type is type_
        if is_same and (self.result.tensor_type.is_static or self.result.tensor_type.rank == 1):
            return [self.source]
        return fold_constant(self.source, type_, only_splat=False)

    def size_of(self, value: Value, dim: int) -> Formula | None:
        listing = self.shape.op
        if listing is None or listing.name != "tensor.from_elements":
            return None
        size = listing.operands[dim]
        return Formula.of(size) if size.type is INDEX else None


class ConcatOp(Operation):
    name = "tensor.concat"
    dim = prop.integer()
    inputs = Operands(RANKED_TENSOR)
    result = Result(RANKED_TENSOR)
    format = " dim({dim}) {inputs}{attrs} : {signature(operands, results)}"

    result_hint = "concat"
    effects = PURE

    def verify_signature(self) -> None:
        result = self.result.tensor_type
        if not self.inputs:
            raise Invalid("requires at least one input")
        for value in self.inputs:
            if value.tensor_type.rank != result.rank:
                raise Invalid(f"needs inputs of rank {result.rank}, not {value.type}")
            verify_same_element(value.type, result)
        if not 0 <= self.dim < result.rank:
            raise Invalid(f"cannot join along dim {self.dim} at rank {result.rank}")
        for dim, stated in enumerate(result.shape):
            sizes = [value.tensor_type.shape[dim] for value in self.inputs]
            if dim == self.dim:
                sizes = [] if DYNAMIC in sizes else [sum(sizes)]
            if len(static := sorted({*sizes, stated} - {DYNAMIC})) > 1:
                raise Invalid(f"has a static size mismatch along dim {dim}: {static}")

    def fold(self) -> Folded:
        return self.inputs if self.operand_types == self.result_types else None

    def size_of(self, value: Value, dim: int) -> Formula | None:
        sizes = [Formula.extent(part, dim) for part in self.inputs]
        if dim == self.dim:
            return sum(sizes[1:], sizes[0])
        return next((size for size in sizes if size.constant is not None), sizes[0])

    def preconditions(self) -> Sequence[Formula] | None:
        conditions = static_size_conditions(self)
        for dim in range(self.result.tensor_type.rank):
            if dim != self.dim:
                for part in self.inputs[1:]:
                    conditions += equal(
                        Formula.extent(part, dim), Formula.extent(self.inputs[0], dim)
                    )
        return conditions


class RankOp(Operation):
    name = "tensor.rank"
    tensor = Operand(TENSOR)
    result = Result(INDEX)
    format = " {tensor}{attrs} : {type(tensor)}"

    result_hint = "rank"
    effects = PURE
    is_total = True

    def fold(self) -> Folded:
        type_ = self.tensor.type
        return [IntegerAttr(type_.rank, INDEX)] if isinstance(type_, TensorType) else None
