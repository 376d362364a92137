"""The bufferization dialect."""

from collections.abc import Sequence
from typing import Self

from padopt.dialects.common.memory import check_dynamic_sizes, check_same
from padopt.ir import (
    I1,
    INDEX,
    PURE,
    Attribute,
    Effect,
    Folded,
    Formula,
    Invalid,
    Operand,
    Operands,
    Operation,
    OptionalOperand,
    Result,
    Results,
    Size,
    TensorType,
    Type,
    Value,
    join_sizes,
    shapes_agree,
    split_sizes,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import MEMREF, RANKED_TENSOR, TENSOR, either


class AllocTensorOp(Operation):
    name = "bufferization.alloc_tensor"
    dynamic_sizes = Operands(INDEX)
    copy = OptionalOperand(like="result")
    size_hint = OptionalOperand(INDEX)
    memory_space = prop.attribute(Attribute).optional()
    result = Result(RANKED_TENSOR)
    format = (
        "({dynamic_sizes}){copy? copy({copy})}{size_hint? size_hint={size_hint}}{attrs}"
        " : {type(result)}"
    )

    # Each one asks for a buffer of its own, so two are never merged.
    effects = ("allocate",)

    @classmethod
    def build(cls, sizes: Sequence[Size], element: Type) -> Self:
        shape, dynamic = split_sizes(sizes)
        return cls.create(dynamic_sizes=dynamic, result=TensorType(shape, element))

    def verify_signature(self) -> None:
        if self.copy is None:
            check_dynamic_sizes(self.result, self.dynamic_sizes)
        elif self.dynamic_sizes:
            raise Invalid("takes its sizes from 'copy', so it cannot have dynamic sizes")

    def size_of(self, value: Value, dim: int) -> Formula | None:
        if self.copy is not None:
            return Formula.extent(self.copy, dim)
        return Formula.of(join_sizes(value.shaped_type.shape, self.dynamic_sizes)[dim])


class MaterializeInDestinationOp(Operation):
    name = "bufferization.materialize_in_destination"
    source = Operand(TENSOR)
    dest = Operand(either(TENSOR, MEMREF))
    restrict = prop.flag()
    writable = prop.flag()
    outputs = Results(TENSOR)
    format = (
        " {source} in{restrict? restrict}{writable? writable} {dest}{attrs}"
        " : {signature(operands, outputs)}"
    )

    @classmethod
    def build(cls, source: Value, dest: Value) -> Self:
        if TENSOR.accepts(dest.type):
            return cls.create(source=source, dest=dest, outputs=dest.type)
        return cls.create(source=source, dest=dest, writable=True)

    @property
    def on_tensors(self) -> bool:
        return TENSOR.accepts(self.dest.type)

    def own_effects(self) -> tuple[Effect, ...]:
        # On tensors it still pins a copy to its place: it may be erased, but not merged or moved.
        return ("allocate",) if self.on_tensors else ("write",)

    def verify_signature(self) -> None:
        source, dest = self.operand_types
        check_same("element", source, dest)
        if self.result_types != [dest] * self.on_tensors:
            wanted = f"one result of type {dest}" if self.on_tensors else "no result"
            raise Invalid(f"must have {wanted} for a destination of type {dest}")
        if self.on_tensors and (self.restrict or self.writable):
            raise Invalid("can be 'restrict' or 'writable' only with a memref destination")
        if not self.on_tensors and not self.writable:
            raise Invalid("must be 'writable' with a memref destination")
        shapes = [type_.shape for type_ in (source, dest) if hasattr(type_, "shape")]
        if len(shapes) == 1 or (shapes and not shapes_agree(*shapes)):
            raise Invalid(f"has incompatible shapes in {source} and {dest}")

    def size_of(self, value: Value, dim: int) -> Formula | None:
        return Formula.extent(self.dest, dim)


class _Conversion(Operation):
    """A conversion between a tensor and a memref of the same shape."""

    def verify_signature(self) -> None:
        source, result = self.operands[0].type, self.result.type
        check_same("element", source, result)
        if getattr(source, "shape", None) != getattr(result, "shape", None):
            raise Invalid(f"needs the same shape in {source} and {result}")

    def size_of(self, value: Value, dim: int) -> Formula | None:
        return Formula.extent(self.operands[0], dim)


class ToTensorOp(_Conversion):
    name = "bufferization.to_tensor"
    buffer = Operand(MEMREF)
    restrict = prop.flag()
    writable = prop.flag()
    result = Result(TENSOR)
    format = (
        " {buffer}{restrict? restrict}{writable? writable}{attrs}"
        " : {type(buffer)} to {type(result)}"
    )

    effects = ("read",)

    def fold(self) -> Folded:
        # Only with no op in between is it certain that nothing has written to the buffer.
        producer = self.buffer.op
        if isinstance(producer, ToBufferOp) and producer is self.previous:
            # The tensor would show a later write too.
            if not producer.read_only and self.buffer.use_count > 1:
                return None
            return [producer.tensor] if producer.tensor.type is self.result.type else None
        return None


class ToBufferOp(_Conversion):
    name = "bufferization.to_buffer"
    tensor = Operand(TENSOR)
    read_only = prop.flag()
    buffer = Result(MEMREF)
    format = " {tensor}{read_only? read_only}{attrs} : {type(tensor)} to {type(buffer)}"

    is_total = True

    def own_effects(self) -> tuple[Effect, ...]:
        # A buffer that may be written stands for a copy, which two such ops must not share.
        return PURE if self.read_only else ("allocate",)


class CloneOp(Operation):
    name = "bufferization.clone"
    input = Operand(MEMREF)
    output = Result(MEMREF)
    format = " {input}{attrs} : {type(input)} to {type(output)}"

    effects = ("read", "allocate")

    def size_of(self, value: Value, dim: int) -> Formula | None:
        # Nothing ties the two types together, not even their rank.
        is_alike = len(getattr(self.input.type, "shape", ())) == value.shaped_type.rank
        return Formula.extent(self.input, dim) if is_alike else None


class DeallocTensorOp(Operation):
    name = "bufferization.dealloc_tensor"
    tensor = Operand(TENSOR)
    format = " {tensor}{attrs} : {type(tensor)}"

    effects = ("free",)


class DeallocOp(Operation):
    name = "bufferization.dealloc"
    memrefs = Operands(MEMREF)
    conditions = Operands(I1)
    retained = Operands(MEMREF)
    updated_conditions = Results(like="retained", via=lambda _: I1)
    format = (
        "{memrefs? ({memrefs} : {type(memrefs)}) if ({conditions})}"
        "{retained? retain ({retained} : {type(retained)})}{attrs}"
    )

    effects = ("free",)

    def verify_signature(self) -> None:
        if len(self.memrefs) != len(self.conditions):
            raise Invalid("needs one condition for each memref that it may free")
        if len(self.retained) != len(self.results):
            raise Invalid("needs one result for each memref that it retains")
