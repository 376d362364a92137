"""Loads and stores of vectors, plain, masked and indexed; and printing."""

from padopt.dialects.common.memory import (
    STATIC_MEMREF,
    alignment,
    check_index_count,
    check_same,
    find_layout,
    memref_type,
)
from padopt.dialects.vector import PUNCTUATION
from padopt.dialects.vector.common import (
    MASK,
    RANKED_VECTOR,
    Computation,
    Maskable,
    dims_of,
    lane_type,
    vector_type,
)
from padopt.ir import (
    I1,
    INDEX,
    PURE,
    Effect,
    FloatType,
    Formula,
    IndexType,
    IntegerType,
    Invalid,
    MemRefType,
    Operand,
    Operands,
    Operation,
    OptionalOperand,
    Result,
    Results,
    TensorType,
    Value,
    VectorType,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import (
    RANKED_MEMREF,
    RANKED_TENSOR,
    VECTOR,
    Constraint,
    either,
    instance_of,
)

_TENSOR_OR_MEMREF = either(RANKED_TENSOR, RANKED_MEMREF)
_INDEX_VECTOR = Constraint(
    "a vector of integers or indices of rank 1 or more",
    lambda t: bool(dims_of(t)) and isinstance(lane_type(t), IntegerType | IndexType),
)


class _Access(Operation):
    alignment = alignment()


class _Contiguous(_Access):
    nontemporal = prop.boolean().implied(False)

    base: Operand
    indices: Operands

    def check_access(self, vector: VectorType) -> None:
        base = memref_type(self.base)
        check_index_count(self.base, self.indices)
        if base.element is not vector:
            check_same("element", base, vector)
        layout = find_layout(base)
        is_one_element = not vector.scalable and vector.element_count == 1
        if not is_one_element and (layout is None or layout.strides[-1:] not in ((), (1,))):
            raise Invalid(f"needs a stride of 1 in the last dim of {base}")
        if base.element is not vector and base.rank < vector.rank:
            raise Invalid(f"cannot fit {vector} in {base}, which has fewer dims")


class LoadOp(_Contiguous):
    name = "vector.load"
    base = Operand(RANKED_MEMREF)
    indices = Operands(INDEX)
    result = Result(VECTOR)
    format = " {base}[{indices}]{attrs} : {type(base)}, {type(result)}"

    effects = ("read",)

    def verify_signature(self) -> None:
        self.check_access(vector_type(self.result))


class StoreOp(_Contiguous):
    name = "vector.store"
    value_to_store = Operand(VECTOR)
    base = Operand(RANKED_MEMREF)
    indices = Operands(INDEX)
    format = " {value_to_store}, {base}[{indices}]{attrs} : {type(base)}, {type(value_to_store)}"

    effects = ("write",)

    def verify_signature(self) -> None:
        self.check_access(vector_type(self.value_to_store))


class _Masked(_Access):
    """A masked access. Its last operand holds the values to store, or those that pass through."""

    base = Operand(RANKED_MEMREF)
    indices = Operands(INDEX)
    mask = Operand(MASK)

    is_compressed = False

    def verify_signature(self) -> None:
        values, mask = vector_type(self.operands[-1]), vector_type(self.mask)
        check_index_count(self.base, self.indices)
        check_same("element", self.base.type, values)
        if self.is_compressed and mask.scalable:
            raise Invalid("cannot have a scalable mask")
        compared = 1 if self.is_compressed else None
        if values.shape[:compared] != mask.shape[:compared]:
            raise Invalid(f"needs the same shape in {mask} and {values}")


class MaskedLoadOp(_Masked):
    name = "vector.maskedload"
    pass_thru = Operand(RANKED_VECTOR)
    result = Result(like="pass_thru")
    format = (
        " {base}[{indices}], {mask}, {pass_thru}{attrs}"
        " : {type(base)}, {type(mask)}, {type(pass_thru)} into {type(result)}"
    )

    effects = ("read",)


class MaskedStoreOp(_Masked):
    name = "vector.maskedstore"
    value_to_store = Operand(RANKED_VECTOR)
    format = (
        " {base}[{indices}], {mask}, {value_to_store}{attrs}"
        " : {type(base)}, {type(mask)}, {type(value_to_store)}"
    )

    effects = ("write",)


class ExpandLoadOp(_Masked):
    name = "vector.expandload"
    pass_thru = Operand(RANKED_VECTOR)
    result = Result(like="pass_thru")
    format = MaskedLoadOp.format

    effects = ("read",)
    is_compressed = True


class CompressStoreOp(_Masked):
    name = "vector.compressstore"
    value_to_store = Operand(RANKED_VECTOR)
    format = MaskedStoreOp.format

    effects = ("write",)
    is_compressed = True


class _Indexed(_Access):
    base = Operand(_TENSOR_OR_MEMREF)
    offsets = Operands(INDEX)
    indices = Operand(_INDEX_VECTOR)
    mask = Operand(MASK)

    @property
    def on_tensors(self) -> bool:
        return isinstance(self.base.type, TensorType)

    def verify_signature(self) -> None:
        values = vector_type(self.operands[-1])
        check_index_count(self.base, self.offsets)
        check_same("element", self.base.type, values)
        for other in (self.indices, self.mask):
            if other.shaped_type.shape != values.shape:
                raise Invalid(f"needs the same shape in {other.type} and {values}")


class GatherOp(_Indexed, Maskable):
    name = "vector.gather"
    pass_thru = Operand(RANKED_VECTOR)
    result = Result(like="pass_thru")
    format = (
        " {base}[{offsets}] [{indices}], {mask}, {pass_thru}{attrs}"
        " : {type(base)}, {type(indices)}, {type(mask)}, {type(pass_thru)} into {type(result)}"
    )

    def mask_type(self) -> VectorType:
        return vector_type(self.indices).with_element(I1)

    def memory_effects(self) -> tuple[Effect, ...]:
        return PURE if self.on_tensors else ("read",)


class ScatterOp(_Indexed):
    name = "vector.scatter"
    value_to_store = Operand(RANKED_VECTOR)
    outputs = Results(RANKED_TENSOR)
    format = (
        " {base}[{offsets}] [{indices}], {mask}, {value_to_store}{attrs}"
        " : {type(base)}, {type(indices)}, {type(mask)}, {type(value_to_store)}{arrow(outputs)}"
    )

    def verify_signature(self) -> None:
        super().verify_signature()
        if self.result_types not in ([], [self.base.type]):
            raise Invalid("can return only the updated tensor")

    def own_effects(self) -> tuple[Effect, ...]:
        return PURE if self.results else ("write",)

    def size_of(self, value: Value, dim: int) -> Formula | None:
        return Formula.extent(self.base, dim)


class TypeCastOp(Computation):
    name = "vector.type_cast"
    memref = Operand(STATIC_MEMREF)
    result = Result(RANKED_MEMREF)
    format = " {memref}{attrs} : {type(memref)} to {type(result)}"

    def verify_signature(self) -> None:
        source, result = memref_type(self.memref), memref_type(self.result)
        check_same("space", source, result)
        if find_layout(source) != find_layout(MemRefType(source.shape, source.element)):
            raise Invalid(f"needs a contiguous memref, not {source}")
        if result.layout is not None:
            raise Invalid(f"needs a result with the identity layout, not {result}")
        old, new = (
            (lane_type(t.element), [*t.shape, *(dim.size for dim in dims_of(t.element))])
            for t in (source, result)
        )
        if old != new:
            raise Invalid(f"needs the same scalars in the same shape in {source} and {result}")


class PrintOp(Operation):
    name = "vector.print"
    source = OptionalOperand(
        instance_of("a number or a vector", VectorType, IntegerType, IndexType, FloatType)
    )
    punctuation = prop.enum(PUNCTUATION).default("newline")
    string_literal = prop.string().stored_as("stringLiteral").optional()
    format = (
        "{source? {source} : {type(source)}}"
        "{anyorder:{string_literal? str {string_literal}}{punctuation? punctuation {punctuation}}}"
        "{attrs}"
    )

    effects = ("write",)

    def verify_signature(self) -> None:
        if self.string_literal is not None and (self.source or self.punctuation != "newline"):
            raise Invalid("cannot print a value or punctuation along with a string")
