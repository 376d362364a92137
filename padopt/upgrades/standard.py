"""Ops of the standard and builtin dialects that changed more than their name.

    %t = splat %x : tensor<4xf32>

becomes

    %t = tensor.splat %x : tensor<4xf32>
"""

from collections.abc import Sequence

from padopt.ir import (
    DYNAMIC,
    INDEX,
    Invalid,
    Operand,
    Operands,
    Operation,
    Result,
    TensorType,
    UnrankedTensorType,
    Value,
    VectorType,
    element_of,
)
from padopt.ir.constraints import RANKED_TENSOR, VECTOR, either, instance_of
from padopt.syntax import Draft, Reader
from padopt.upgrades.declaring import Old, OpSequence, spelt


@spelt("module_terminator")
class ModuleTerminator(Old):
    format = ""

    def upgrade(self) -> Sequence[Operation]:
        return ()


@spelt("splat")
class Splat(Old):
    input = Operand(like="result", via=lambda type_: getattr(type_, "element", type_))
    result = Result(either(VECTOR, RANKED_TENSOR))
    format = " {input}{attrs} : {type(result)}"

    def upgrade(self) -> Sequence[Operation]:
        if isinstance(self.result.type, VectorType):
            return [self.become("vector.broadcast", source=self.input, vector=self.result.type)]
        return [self.become("tensor.splat", input=self.input, result=self.result.type)]


_UNRANKED = instance_of("an unranked tensor", UnrankedTensorType)


def _ranked(built: OpSequence, tensor: Value, rank: int) -> Value:
    type_ = TensorType((DYNAMIC,) * rank, element_of(tensor.type))
    return built.emit("tensor.cast", source=tensor, result=type_)


@spelt("extract_element", "tensor.extract")
class ExtractFromUnranked(Old):
    """An extraction from an unranked tensor, whose rank was the number of indices."""

    tensor = Operand(_UNRANKED)
    indices = Operands(INDEX)
    result = Result(like="tensor", via=element_of)
    format = " {tensor}[{indices}]{attrs} : {type(tensor)}"

    def upgrade(self) -> Sequence[Operation]:
        tensor = _ranked(built := OpSequence(), self.tensor, len(self.indices))
        return [*built, self.become("tensor.extract", tensor=tensor, indices=self.indices)]


@spelt("tensor.insert")
class InsertIntoUnranked(Old):
    scalar = Operand(like="dest", via=element_of)
    dest = Operand(_UNRANKED)
    indices = Operands(INDEX)
    result = Result(like="dest")
    format = " {scalar} into {dest}[{indices}]{attrs} : {type(dest)}"

    def upgrade(self) -> Sequence[Operation]:
        dest = _ranked(built := OpSequence(), self.dest, len(self.indices))
        made = self.become("tensor.insert", scalar=self.scalar, dest=dest, indices=self.indices)
        built.emit("tensor.cast", source=built.add(made), result=self.dest.type)
        return built


@spelt("tensor_from_elements", "tensor.from_elements")
class FromElements(Old):
    """Up to LLVM 12 the type after the colon could be that of the elements."""

    elements = Operands(like="result", via=lambda type_: getattr(type_, "element", type_))
    result = Result(RANKED_TENSOR)
    format = " {elements}{attrs} : {@type}"

    @classmethod
    def read_type(cls, reader: Reader, draft: Draft) -> None:
        type_, shape = reader.type(), (len(draft.uses["elements"]),)
        draft.types["result"] = [
            type_ if RANKED_TENSOR.accepts(type_) else TensorType(shape, type_)
        ]

    def verify_signature(self) -> None:
        if self.result.tensor_type.shape != (len(self.elements),):
            raise Invalid(f"cannot make {self.result.type} of {len(self.elements)} elements")

    def upgrade(self) -> Sequence[Operation]:
        fields = {"elements": self.elements, "result": self.result.type}
        return [self.become("tensor.from_elements", **fields)]
