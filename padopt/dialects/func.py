"""The func dialect."""

from padopt.dialects.common.functions import FunctionLike
from padopt.ir import (
    PURE,
    ArrayAttr,
    FunctionType,
    Invalid,
    Operand,
    Operands,
    Operation,
    Result,
    Results,
    SymbolTables,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import instance_of
from padopt.syntax import Draft, Printer, Reader

_FUNCTION = instance_of("a function", FunctionType)


class FuncOp(FunctionLike):
    name = "func.func"
    no_inline = prop.flag()

    default_dialect = "func"

    def verify_structure(self) -> None:
        super().verify_structure()
        if not self.body.blocks and self.sym_visibility in (None, "public"):
            raise Invalid("is a declaration, so it cannot be public; add 'private'")


class ReturnOp(Operation):
    name = "func.return"
    values = Operands()
    format = "{attrs}{values? {values} : {type(values)}}"

    is_terminator = True
    parents = ("func.func",)
    effects = PURE

    def verify_structure(self) -> None:
        function = self.parent_op
        assert isinstance(function, FuncOp)
        wanted = list(function.signature.outputs)
        if self.operand_types != wanted:
            raise Invalid(
                f"returns {self.operand_types}, but @{function.sym_name} returns {wanted}"
            )


def _check_callee(
    op: Operation, path: tuple[str, ...], type_: FunctionType, symbols: SymbolTables
) -> None:
    callee = symbols.lookup(op, path)
    if isinstance(callee, FuncOp):
        if callee.signature is not type_:
            raise Invalid(f"takes @{path[0]} to be {type_}, but it is {callee.signature}")
    elif len(path) > 1 or not symbols.may_be_hidden(op):
        raise Invalid(f"'{path[0]}' does not reference a valid function")


class _Call(Operation):
    arg_attrs = prop.attribute(ArrayAttr, "an array").optional()
    res_attrs = prop.attribute(ArrayAttr, "an array").optional()
    outputs = Results()


class CallOp(_Call):
    name = "func.call"
    callee = prop.symbol_ref()
    no_inline = prop.flag()
    arguments = Operands()
    format = " {callee}({arguments}){attrs} : {signature(arguments, outputs)}"

    def verify_symbols(self, symbols: SymbolTables) -> None:
        type_ = FunctionType(tuple(self.operand_types), tuple(self.result_types))
        _check_callee(self, self.callee, type_, symbols)


class CallIndirectOp(_Call):
    name = "func.call_indirect"
    callee = Operand(_FUNCTION)
    arguments = Operands()
    format = " {callee}({arguments}){attrs} : {@type}"

    @classmethod
    def read_type(cls, reader: Reader, draft: Draft) -> None:
        type_ = reader.function_type()
        draft.types.update(callee=[type_], arguments=[*type_.inputs], outputs=[*type_.outputs])

    def write_type(self, printer: Printer) -> str:
        return printer.term(self.callee.type)

    def verify_signature(self) -> None:
        called = FunctionType(tuple(self.operand_types[1:]), tuple(self.result_types))
        if called is not self.callee.type:
            raise Invalid(f"calls a {self.callee.type} as a {called}")


class ConstantOp(Operation):
    name = "func.constant"
    value = prop.symbol_ref()
    result = Result(_FUNCTION)
    format = "{attrs} {value} : {type(result)}"

    result_hint = "f"
    effects = PURE
    is_total = True

    def verify_symbols(self, symbols: SymbolTables) -> None:
        assert isinstance(self.result.type, FunctionType)
        _check_callee(self, self.value, self.result.type, symbols)
