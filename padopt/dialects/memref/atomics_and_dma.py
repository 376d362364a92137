"""Atomic updates, direct memory access and prefetching."""

from padopt.dialects.common.elementwise import REDUCTIONS
from padopt.dialects.common.memory import check_index_count
from padopt.dialects.common.prefetching import PrefetchHints
from padopt.ir import (
    INDEX,
    PURE,
    Body,
    FloatType,
    Invalid,
    MemRefType,
    Operand,
    Operands,
    Operation,
    Result,
    Type,
    Value,
    element_of,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import FLOAT, RANKED_MEMREF, SIGNLESS, either
from padopt.syntax import Draft, Printer, Reader

_NUMBER = either(SIGNLESS, FLOAT)


class AtomicRMWOp(Operation):
    name = "memref.atomic_rmw"
    kind = prop.keyword(*REDUCTIONS)
    value = Operand(_NUMBER, like="memref", via=element_of)
    memref = Operand(RANKED_MEMREF)
    indices = Operands(INDEX)
    result = Result(like="value")
    format = (
        " {kind} {value}, {memref}[{indices}]{attrs}"
        " : ({type(value)}, {type(memref)}) -> {type(result)}"
    )

    effects = ("read", "write")

    def verify_signature(self) -> None:
        check_index_count(self.memref, self.indices)
        is_float = isinstance(self.value.type, FloatType)
        if self.kind != "assign" and self.kind.endswith("f") != is_float:
            raise Invalid(f"cannot apply '{self.kind}' to {self.value.type}")


class GenericAtomicRMWOp(Operation):
    name = "memref.generic_atomic_rmw"
    memref = Operand(RANKED_MEMREF)
    indices = Operands(INDEX)
    result = Result(_NUMBER, like="memref", via=element_of)
    atomic_body = Body("memref.atomic_yield")
    format = " {memref}[{indices}] : {type(memref)} {atomic_body}{attrs}"

    effects = ("read", "write")

    def verify_structure(self) -> None:
        block, type_ = self.atomic_body.block, self.result.type
        assert block.last is not None
        if [value.type for value in (*block.arguments, *block.last.operands)] != [type_, type_]:
            raise Invalid(f"needs a body that takes one {type_} and yields one")
        for op in list(self.walk())[1:]:
            if not op.is_unknown and {"read", "write", "free"} & set(op.own_effects()):
                raise Invalid(f"cannot hold {op.name}, which has side effects")


class AtomicYieldOp(Operation):
    name = "memref.atomic_yield"
    value = Operand()
    format = " {value}{attrs} : {type(value)}"

    is_terminator = True
    parents = ("memref.generic_atomic_rmw",)
    effects = PURE


class DmaStartOp(Operation):
    """The operands: source, destination, count and tag, then perhaps a stride and a run length.

    Each memref is followed by its indices.
    """

    name = "memref.dma_start"
    values = Operands()
    format = " {@transfer}"

    @classmethod
    def read_transfer(cls, reader: Reader, draft: Draft) -> None:
        def subscripted() -> list[int]:
            return [reader.use(), *reader.delimited("[]", reader.use)]

        source = subscripted()
        reader.expect(",")
        dest = subscripted()
        reader.expect(",")
        dest.append(reader.use())
        reader.expect(",")
        tag = subscripted()
        strides = reader.separated(reader.use) if reader.accept(",") else []
        reader.attributes(draft)
        reader.expect(":")
        start = reader.position
        memrefs = reader.separated(reader.type)
        if len(memrefs) != 3:
            raise reader.error("expected the types of the source, destination and tag", start)
        types: list[Type] = []
        for type_, group in zip(memrefs, (source, dest, tag + strides), strict=True):
            types += [type_, *[INDEX] * (len(group) - 1)]
        draft.uses["values"], draft.types["values"] = source + dest + tag + strides, types

    def _groups(self) -> list[list[Value]]:
        """Each memref, with the indices that follow it."""
        groups: list[list[Value]] = []
        for value in self.operands:
            if isinstance(value.type, MemRefType):
                groups.append([value])
            elif groups and value.type is INDEX:
                groups[-1].append(value)
            else:
                raise Invalid(f"needs ranked memrefs and their indices, but has {value.type}")
        return groups

    def write_transfer(self, printer: Printer) -> str:
        parts, groups = [], self._groups()
        for memref, *rest in groups:
            rank = memref.shaped_type.rank
            parts.append(f"{printer.value(memref)}[{printer.values(rest[:rank])}]")
            parts += map(printer.value, rest[rank:])
        types = printer.types(group[0].type for group in groups)
        return f"{', '.join(parts)}{printer.attributes(self, ())} : {types}"

    def verify_signature(self) -> None:
        spare = [len(rest) - memref.shaped_type.rank for memref, *rest in self._groups()]
        if spare not in ([0, 1, 0], [0, 1, 2]):
            raise Invalid(
                "needs a source, a destination, a count and a tag, one index for each dim,"
                " and either both stride operands or neither"
            )


class DmaWaitOp(Operation):
    name = "memref.dma_wait"
    tag_memref = Operand(RANKED_MEMREF)
    tag_indices = Operands(INDEX)
    num_elements = Operand(INDEX)
    format = " {tag_memref}[{tag_indices}], {num_elements}{attrs} : {type(tag_memref)}"

    def verify_signature(self) -> None:
        check_index_count(self.tag_memref, self.tag_indices)


class PrefetchOp(PrefetchHints):
    name = "memref.prefetch"
    memref = Operand(RANKED_MEMREF)
    indices = Operands(INDEX)
    format = " {memref}[{indices}], {@hints}{attrs} : {type(memref)}"

    effects = ("write",)

    def verify_signature(self) -> None:
        super().verify_signature()
        check_index_count(self.memref, self.indices)
