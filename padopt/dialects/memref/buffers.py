"""Making, freeing, measuring, reading and writing buffers."""

from padopt.dialects.common.dims import DimLike
from padopt.dialects.common.memory import (
    alignment,
    check_dynamic_sizes,
    check_index_count,
    check_same,
    memref_type,
)
from padopt.ir import (
    DYNAMIC,
    INDEX,
    PURE,
    AffineMapAttr,
    Folded,
    Formula,
    IntegerAttr,
    Invalid,
    MemRefType,
    Operand,
    Operands,
    Operation,
    Result,
    StridedLayoutAttr,
    Type,
    Value,
    element_of,
    join_sizes,
    shapes_agree,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import MEMREF, RANKED_MEMREF


def check_shapes_agree(first: Type, second: Type) -> None:
    if not (isinstance(first, MemRefType) and isinstance(second, MemRefType)):
        return
    if not shapes_agree(first.shape, second.shape):
        raise Invalid(f"needs the same shape in {first} and {second}")


class _Allocation(Operation):
    dynamic_sizes = Operands(INDEX)
    symbol_operands = Operands(INDEX)
    alignment = alignment()
    memref = Result(RANKED_MEMREF)
    format = "({dynamic_sizes}){symbol_operands?[{symbol_operands}]}{attrs} : {type(memref)}"

    effects = ("allocate",)

    def verify_signature(self) -> None:
        check_dynamic_sizes(self.memref, self.dynamic_sizes)
        layout, wanted = memref_type(self.memref).layout, len(self.symbol_operands)
        if isinstance(layout, StridedLayoutAttr):
            wanted = (*layout.strides, layout.offset).count(DYNAMIC)
        elif isinstance(layout, AffineMapAttr):
            wanted = layout.value.num_symbols
        elif layout is None:
            wanted = 0
        if len(self.symbol_operands) != wanted:
            raise Invalid(f"needs {wanted} symbols for its layout, not {len(self.symbol_operands)}")

    def size_of(self, value: Value, dim: int) -> Formula | None:
        return Formula.of(join_sizes(value.shaped_type.shape, self.dynamic_sizes)[dim])


class AllocOp(_Allocation):
    name = "memref.alloc"
    result_hint = "alloc"


class AllocaOp(_Allocation):
    name = "memref.alloca"
    result_hint = "alloca"

    def verify_structure(self) -> None:
        if all(holder.is_symbol_table and not holder.is_unknown for holder in self.ancestors()):
            raise Invalid("must be inside a function or another scope that frees it")


class DeallocOp(Operation):
    name = "memref.dealloc"
    memref = Operand(MEMREF)
    format = " {memref}{attrs} : {type(memref)}"

    effects = ("free",)


class CopyOp(Operation):
    name = "memref.copy"
    source = Operand(MEMREF)
    target = Operand(MEMREF)
    format = " {source}, {target}{attrs} : {type(source)} to {type(target)}"

    effects = ("read", "write")

    def verify_signature(self) -> None:
        check_same("element", self.source.type, self.target.type)
        check_shapes_agree(self.source.type, self.target.type)


class _Access(Operation):
    nontemporal = prop.boolean().implied(False)
    alignment = alignment()


class LoadOp(_Access):
    name = "memref.load"
    memref = Operand(RANKED_MEMREF)
    indices = Operands(INDEX)
    result = Result(like="memref", via=element_of)
    format = " {memref}[{indices}]{attrs} : {type(memref)}"

    effects = ("read",)

    def verify_signature(self) -> None:
        check_index_count(self.memref, self.indices)


class StoreOp(_Access):
    name = "memref.store"
    value = Operand(like="memref", via=element_of)
    memref = Operand(RANKED_MEMREF)
    indices = Operands(INDEX)
    format = " {value}, {memref}[{indices}]{attrs} : {type(memref)}"

    effects = ("write",)

    def verify_signature(self) -> None:
        check_index_count(self.memref, self.indices)


class DimOp(DimLike):
    name = "memref.dim"
    source = Operand(MEMREF)


class RankOp(Operation):
    name = "memref.rank"
    memref = Operand(MEMREF)
    result = Result(INDEX)
    format = " {memref}{attrs} : {type(memref)}"

    effects = PURE
    is_total = True

    def fold(self) -> Folded:
        type_ = self.memref.type
        return [IntegerAttr(type_.rank, INDEX)] if isinstance(type_, MemRefType) else None
