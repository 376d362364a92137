"""Where a buffer lives and what is known of it: globals, scopes, alignment and metadata."""

from collections.abc import Sequence

from padopt.dialects.common.memory import (
    STATIC_MEMREF,
    STRIDED,
    alignment,
    check_dynamic_sizes,
    check_plain_layout,
    check_same,
    memref_type,
)
from padopt.ir import (
    I32,
    INDEX,
    PURE,
    UNIT,
    Attribute,
    Body,
    Formula,
    Invalid,
    MemRefType,
    Operand,
    Operands,
    Operation,
    OptionalOperand,
    Result,
    Results,
    ShapedType,
    SymbolTables,
    TensorType,
    TypedAttr,
    Value,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import MEMREF, RANKED_MEMREF, Constraint
from padopt.syntax import Draft, Printer, Reader
from padopt.syntax.lexing.kinds import Kind

_FLAT = Constraint("a 1-D memref", lambda type_: isinstance(type_, MemRefType) and type_.rank == 1)


class GlobalOp(Operation):
    name = "memref.global"
    sym_name = prop.symbol_name()
    sym_visibility = prop.string().optional()
    type = prop.type_value()
    initial_value = prop.attribute(Attribute).optional()
    constant = prop.flag()
    alignment = alignment()
    format = "{@visibility}{constant? constant} {sym_name} : {@contents}{attrs}"
    elided = ("sym_visibility", "type", "initial_value")

    @classmethod
    def read_visibility(cls, reader: Reader, draft: Draft) -> None:
        if reader.kind() == Kind.STRING:
            draft.set(sym_visibility=reader.string())

    def write_visibility(self, printer: Printer) -> str:
        return f' "{self.sym_visibility}"' if self.sym_visibility else ""

    @classmethod
    def read_contents(cls, reader: Reader, draft: Draft) -> None:
        start = reader.position
        type_ = reader.type()
        if not (isinstance(type_, MemRefType) and type_.is_static):
            raise reader.error(f"expected a memref of static shape, found {type_}", start)
        draft.set(type=type_)
        if reader.accept("="):
            tensor = TensorType(type_.shape, type_.element)
            is_unset = reader.accept("uninitialized")
            draft.set(initial_value=UNIT if is_unset else reader.attribute(tensor))

    def write_contents(self, printer: Printer) -> str:
        text, value = printer.term(self.type), self.initial_value
        if value is None:
            return text
        if value is UNIT:
            return text + " = uninitialized"
        suffix = f" : {printer.term(value.type)}" if isinstance(value, TypedAttr) else ""
        return f"{text} = {printer.term(value).removesuffix(suffix)}"

    def verify_signature(self) -> None:
        type_, value = self.type, self.initial_value
        if not (isinstance(type_, MemRefType) and type_.is_static):
            raise Invalid(f"needs a memref of static shape, not {type_}")
        if self.sym_visibility not in (None, "public", "private", "nested"):
            raise Invalid('must have the visibility "public", "private" or "nested"')
        if value is None or value is UNIT:
            return
        given = getattr(value, "type", None)
        if not isinstance(given, ShapedType):
            raise Invalid("needs elements or 'uninitialized' as its initial value")
        if (given.shape, given.element) != (type_.shape, type_.element):
            raise Invalid(f"has an initial value of type {given}, which does not fit {type_}")

    def verify_structure(self) -> None:
        holder = self.parent_op
        if holder is not None and not (holder.is_symbol_table or holder.is_unknown):
            raise Invalid("is a symbol, so it must be directly inside a module")


class GetGlobalOp(Operation):
    name = "memref.get_global"
    symbol = prop.symbol_ref().stored_as("name")
    result = Result(STATIC_MEMREF)
    format = " {symbol} : {type(result)}{attrs}"

    effects = PURE
    is_total = True

    def verify_signature(self) -> None:
        if len(self.symbol) != 1:
            raise Invalid("needs a symbol that is not nested")

    def verify_symbols(self, symbols: SymbolTables) -> None:
        found, name = symbols.lookup(self, self.symbol), self.symbol[0]
        if isinstance(found, GlobalOp):
            if found.type is not self.result.type:
                raise Invalid(f"takes @{name} to be {self.result.type}, but it is {found.type}")
        elif not symbols.may_be_hidden(self):
            raise Invalid(f"'{name}' does not reference a valid global memref")


class ReallocOp(Operation):
    name = "memref.realloc"
    source = Operand(_FLAT)
    dynamic_result_size = OptionalOperand(INDEX)
    alignment = alignment()
    result = Result(_FLAT)
    format = (
        " {source}{dynamic_result_size?({dynamic_result_size})}{attrs}"
        " : {type(source)} to {type(result)}"
    )

    effects = ("read", "free", "allocate")

    def verify_signature(self) -> None:
        check_plain_layout(self.source, self.result)
        check_same("element", self.source.type, self.result.type)
        check_same("space", self.source.type, self.result.type)
        check_dynamic_sizes(self.result, self.operands[1:])

    def size_of(self, value: Value, dim: int) -> Formula | None:
        return Formula.of(self.dynamic_result_size or value.shaped_type.shape[0])


class AllocaScopeOp(Operation):
    name = "memref.alloca_scope"
    outputs = Results()
    body_region = Body("memref.alloca_scope.return", implicit=True)
    format = " {@outputs} {body_region}{attrs}"

    effects = PURE

    @classmethod
    def read_outputs(cls, reader: Reader, draft: Draft) -> None:
        draft.types["outputs"] = reader.arrow_types()

    def write_outputs(self, printer: Printer) -> str:
        return f" -> ({printer.types(self.result_types)})" if self.results else ""

    def verify_structure(self) -> None:
        block = self.body_region.block
        assert block.last is not None
        if block.arguments:
            raise Invalid("cannot have region arguments")
        if block.last.operand_types != self.result_types:
            raise Invalid(
                f"has results {self.result_types}, but returns {block.last.operand_types}"
            )


class AllocaScopeReturnOp(Operation):
    name = "memref.alloca_scope.return"
    values = Operands()
    format = "{attrs}{values? {values} : {type(values)}}"

    is_terminator = True
    parents = ("memref.alloca_scope",)
    effects = PURE


class AssumeAlignmentOp(Operation):
    name = "memref.assume_alignment"
    memref = Operand(RANKED_MEMREF)
    alignment = prop.integer(I32)
    result = Result(like="memref")
    format = " {memref}, {alignment}{attrs} : {type(memref)}"

    result_hint = "assume_align"
    effects = PURE

    def verify_signature(self) -> None:
        if self.alignment <= 0 or self.alignment.bit_count() != 1:
            raise Invalid("needs an alignment that is a power of two")

    def size_of(self, value: Value, dim: int) -> Formula | None:
        return Formula.extent(self.memref, dim)


class DistinctObjectsOp(Operation):
    name = "memref.distinct_objects"
    inputs = Operands(RANKED_MEMREF)
    outputs = Results(like="inputs")
    format = " {inputs}{attrs} : {type(inputs)}"

    effects = PURE

    def verify_signature(self) -> None:
        if not self.inputs or self.operand_types != self.result_types:
            raise Invalid("needs at least one operand, and a result of the same type for each")

    def size_of(self, value: Value, dim: int) -> Formula | None:
        return Formula.extent(self.inputs[value.index], dim)


class ExtractAlignedPointerAsIndexOp(Operation):
    name = "memref.extract_aligned_pointer_as_index"
    source = Operand(MEMREF)
    aligned_pointer = Result(INDEX)
    format = " {source} : {type(source)} -> {type(aligned_pointer)}{attrs}"

    result_hint = "intptr"
    effects = PURE
    is_total = True


class ExtractStridedMetadataOp(Operation):
    name = "memref.extract_strided_metadata"
    source = Operand(STRIDED)
    base_buffer = Result(RANKED_MEMREF)
    offset = Result(INDEX)
    sizes_and_strides = Results()
    format = " {source} : {type(source)} -> {type(results)}{attrs}"

    effects = PURE
    is_total = True

    def result_hints(self) -> Sequence[str | None]:
        rest = [None] * (len(self.sizes_and_strides) // 2 - 1)
        groups = ("sizes", *rest, "strides", *rest) if self.sizes_and_strides else ()
        return ("base_buffer", "offset", *groups)

    def verify_signature(self) -> None:
        source = memref_type(self.source)
        wanted = [MemRefType((), source.element, None, source.space), INDEX]
        wanted += [INDEX] * (2 * source.rank)
        if self.result_types != wanted:
            raise Invalid(f"must have the result types {wanted}")
