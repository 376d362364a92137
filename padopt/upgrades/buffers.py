"""Old ops on memrefs, and between memrefs and tensors.

    %t = tensor_load %m : memref<4xf32>

becomes

    %t = bufferization.to_tensor %m : memref<4xf32> to tensor<4xf32>
"""

from collections.abc import Sequence

from padopt.dialects.common.elementwise import REDUCTIONS
from padopt.ir import (
    I32,
    INDEX,
    MemRefType,
    Operand,
    Operands,
    Operation,
    Result,
    TensorType,
    Type,
    UnrankedTensorType,
    element_of,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import MEMREF, TENSOR
from padopt.syntax import Draft, Reader
from padopt.upgrades.declaring import Old, spelt

OLD_REDUCTIONS = {"maxf": "maximumf", "minf": "minimumf"}


def tensor_like(buffer: Type) -> Type:
    if isinstance(buffer, MemRefType):
        return TensorType(buffer.shape, buffer.element)
    return UnrankedTensorType(element_of(buffer))


@spelt("tensor_load", "memref.tensor_load", "bufferization.to_tensor")
class ToTensor(Old):
    buffer = Operand(MEMREF)
    restrict = prop.flag()
    writable = prop.flag()
    result = Result(like="buffer", via=tensor_like)
    format = " {buffer}{restrict? restrict}{writable? writable}{attrs} : {type(buffer)}"

    def upgrade(self) -> Sequence[Operation]:
        flags = {"restrict": self.restrict, "writable": self.writable}
        fields = {"buffer": self.buffer, "result": self.result.type}
        return [self.become("bufferization.to_tensor", **fields, **flags)]


@spelt("tensor_to_memref", "memref.buffer_cast", "bufferization.to_memref")
class ToMemref(Old):
    tensor = Operand(like="result", via=tensor_like)
    read_only = prop.flag()
    result = Result(MEMREF)
    format = " {tensor}{read_only? read_only}{attrs} : {type(result)}"

    def upgrade(self) -> Sequence[Operation]:
        fields = {"tensor": self.tensor, "buffer": self.result.type, "read_only": self.read_only}
        return [self.become("bufferization.to_buffer", **fields)]


@spelt("tensor_store", "memref.tensor_store")
class TensorStore(Old):
    tensor = Operand(like="buffer", via=tensor_like)
    buffer = Operand(MEMREF)
    format = " {tensor}, {buffer}{attrs} : {type(buffer)}"

    def upgrade(self) -> Sequence[Operation]:
        fields = {"source": self.tensor, "dest": self.buffer, "writable": True}
        return [self.become("bufferization.materialize_in_destination", **fields)]


@spelt("memref.dim")
class DimOfTensor(Old):
    source = Operand(TENSOR)
    index = Operand(INDEX)
    result = Result(INDEX)
    format = "{attrs} {source}, {index} : {type(source)}"

    def upgrade(self) -> Sequence[Operation]:
        return [self.become("tensor.dim", source=self.source, index=self.index)]


@spelt("assume_alignment", "memref.assume_alignment")
class AssumeAlignment(Old):
    """memref.assume_alignment from when it had no result, which only the generic form shows."""

    memref = Operand(MEMREF)
    alignment = prop.integer(I32)

    def upgrade(self) -> Sequence[Operation]:
        fields = {"memref": self.memref, "alignment": self.alignment}
        return [self.become("memref.assume_alignment", **fields)]


@spelt("atomic_rmw", "memref.atomic_rmw")
class AtomicUpdate(Old):
    kind = prop.keyword(*REDUCTIONS)
    value = Operand(like="result")
    memref = Operand(MEMREF)
    indices = Operands(INDEX)
    result = Result()
    format = (
        " {@kind} {value}, {memref}[{indices}]{attrs}"
        " : ({type(value)}, {type(memref)}) -> {type(result)}"
    )

    @classmethod
    def read_kind(cls, reader: Reader, draft: Draft) -> None:
        kind = OLD_REDUCTIONS.get(reader.peek().strip('"'))
        if kind is None:
            raise reader.expected("the kind of the update")
        reader.position += 1
        draft.set(kind=kind)

    def upgrade(self) -> Sequence[Operation]:
        fields = {"value": self.value, "memref": self.memref, "indices": self.indices}
        return [self.become("memref.atomic_rmw", kind=self.kind, result=self.result.type, **fields)]
