"""The PDL dialect, in which the first transform scripts describe the ops that they match."""

from collections.abc import Sequence

from padopt.ir import (
    I32,
    Attribute,
    Body,
    DialectType,
    IntegerType,
    Invalid,
    Operand,
    Operands,
    Operation,
    OptionalOperand,
    Result,
    Results,
    Type,
)
from padopt.ir import properties as prop
from padopt.ir.attributes import quote
from padopt.syntax import Draft, Printer, Reader

ATTRIBUTE = DialectType("pdl.attribute")
OPERATION = DialectType("pdl.operation")
TYPE = DialectType("pdl.type")
TYPES = DialectType("pdl.range", "<type>")
VALUE = DialectType("pdl.value")
VALUES = DialectType("pdl.range", "<value>")


def _range_of(type_: Type) -> Type:
    """The type of a range of these; a range's is its own."""
    is_single = isinstance(type_, DialectType) and type_.name != "pdl.range"
    return DialectType("pdl.range", f"<{str(type_).removeprefix('!pdl.')}>") if is_single else type_


class PatternOp(Operation):
    name = "pdl.pattern"
    sym_name = prop.symbol_name().optional()
    benefit = prop.integer(IntegerType(16))
    body = Body("pdl.rewrite")
    format = "{sym_name? {sym_name}} : benefit({benefit}){attrs(keyword)} {body}"

    default_dialect = "pdl"
    is_isolated = True


class RewriteOp(Operation):
    name = "pdl.rewrite"
    root = OptionalOperand(OPERATION)
    external_name = prop.bare_string().stored_as("name").optional()
    external_args = Operands()
    body = Body(blocks="optional")
    format = (
        "{root? {root}}"
        "{external_name? with {external_name}"
        "{external_args?({external_args} : {type(external_args)})}}"
        "{body? {body}}{attrs(keyword)}"
    )

    default_dialect = "pdl"
    is_terminator = True
    needs_terminator = False
    parents = ("pdl.pattern",)


class TypeOp(Operation):
    name = "pdl.type"
    constant = prop.type_value().stored_as("constantType").optional()
    result = Result(TYPE)
    format = "{attrs}{constant? : {constant}}"


class TypesOp(Operation):
    name = "pdl.types"
    constant = prop.array_of(prop.type_value()).stored_as("constantTypes").optional()
    result = Result(TYPES)
    format = "{attrs}{constant? : {constant}}"


class OperandOp(Operation):
    name = "pdl.operand"
    value_type = OptionalOperand(TYPE)
    result = Result(VALUE)
    format = "{value_type? : {value_type}}{attrs}"


class OperandsOp(Operation):
    name = "pdl.operands"
    value_type = OptionalOperand(TYPES)
    result = Result(VALUES)
    format = OperandOp.format


class AttributeOp(Operation):
    name = "pdl.attribute"
    value_type = OptionalOperand(TYPE)
    constant = prop.attribute(Attribute, "an attribute").stored_as("value").optional()
    result = Result(ATTRIBUTE)
    format = "{value_type? : {value_type}}{constant? = {constant}}{attrs(keyword)}"


class OperationOp(Operation):
    name = "pdl.operation"
    op_name = prop.bare_string().stored_as("opName").optional()
    operand_values = Operands()
    attribute_values = Operands(ATTRIBUTE)
    attribute_names = prop.array_of(prop.string()).stored_as("attributeValueNames")
    type_values = Operands()
    result = Result(OPERATION)
    format = (
        "{op_name? {op_name}}{operand_values?({operand_values} : {type(operand_values)})}"
        " {@attributes}{type_values? -> ({type_values} : {type(type_values)})}{attrs}"
    )
    elided = ("attributeValueNames",)

    @classmethod
    def read_attributes(cls, reader: Reader, draft: Draft) -> None:
        def read_entry() -> tuple[str, int]:
            key = reader.string()
            reader.expect("=")
            return key, reader.use()

        entries = reader.delimited("{}", read_entry) if reader.peek() == "{" else []
        draft.set(attribute_names=[key for key, _ in entries])
        draft.uses["attribute_values"] = [use for _, use in entries]

    def write_attributes(self, printer: Printer) -> str:
        pairs = zip(self.attribute_names, self.attribute_values, strict=True)
        entries = [f"{quote(key)} = {printer.value(value)}" for key, value in pairs]
        return f" {{{', '.join(entries)}}}" if entries else ""

    def verify_signature(self) -> None:
        if len(self.attribute_names) != len(self.attribute_values):
            raise Invalid("expected the same number of attribute values and attribute names")


class ResultOp(Operation):
    name = "pdl.result"
    source = Operand(OPERATION)
    index = prop.integer(I32)
    result = Result(VALUE)
    format = " {index} of {source}{attrs}"


class ResultsOp(Operation):
    name = "pdl.results"
    source = Operand(OPERATION)
    index = prop.integer(I32).optional()
    result = Result()
    format = "{index? {index}} of {source} {@type}{attrs}"

    @classmethod
    def read_type(cls, reader: Reader, draft: Draft) -> None:
        draft.types["result"] = reader.arrow_types() if "index" in draft.attributes else [VALUES]

    def write_type(self, printer: Printer) -> str:
        return "" if self.index is None else printer.arrow_types(self.result_types)


class RangeOp(Operation):
    name = "pdl.range"
    arguments = Operands()
    result = Result()
    format = "{arguments? {arguments} : {type(arguments)}} {@type}{attrs}"

    @classmethod
    def read_type(cls, reader: Reader, draft: Draft) -> None:
        given: Sequence[Type] = draft.types.get("arguments", ())
        if not given:
            reader.expect(":")
        draft.types["result"] = [_range_of(given[0]) if given else reader.type()]

    def write_type(self, printer: Printer) -> str:
        return "" if self.arguments else f": {printer.term(self.result.type)}"


class _NativeOp(Operation):
    """A call of a function that the tool which runs the pattern must define."""

    function = prop.bare_string().stored_as("name")
    arguments = Operands()
    outputs = Results()
    format = (
        " {function}{arguments?({arguments} : {type(arguments)})}"
        "{outputs? : {type(outputs)}}{attrs}"
    )


class ApplyNativeConstraintOp(_NativeOp):
    name = "pdl.apply_native_constraint"
    is_negated = prop.boolean().stored_as("isNegated").default(False)


class ApplyNativeRewriteOp(_NativeOp):
    name = "pdl.apply_native_rewrite"


class EraseOp(Operation):
    name = "pdl.erase"
    target = Operand(OPERATION)
    format = " {target}{attrs}"


class ReplaceOp(Operation):
    name = "pdl.replace"
    target = Operand(OPERATION)
    new_op = OptionalOperand(OPERATION)
    new_values = Operands()
    format = (
        " {target} with{new_values?({new_values} : {type(new_values)})}{new_op? {new_op}}{attrs}"
    )
