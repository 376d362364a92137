"""Sequences of script ops, and the ops that call and repeat them."""

from collections.abc import Sequence

from padopt.dialects.common.functions import FunctionLike
from padopt.dialects.transform.handles import HANDLE, OPS, ScriptOp, is_consumed, same_kind
from padopt.ir import (
    I32,
    ArrayAttr,
    Body,
    Invalid,
    Operands,
    Operation,
    OptionalOperand,
    Region,
    Results,
    SymbolTables,
    Type,
    Value,
)
from padopt.ir import properties as prop
from padopt.syntax import Draft, Printer, Reader

HOLDS_SEQUENCES = "transform.with_named_sequence"
_FAILURES = prop.keyword("propagate", "suppress", type_=I32, first=1)


def check_kinds(what: str, found: Sequence[Type], wanted: Sequence[Type]) -> None:
    if len(found) != len(wanted) or not all(map(same_kind, found, wanted)):
        raise Invalid(f"expects {what} to be handles like {list(wanted)}, not {list(found)}")


def _argument_types(body: Region) -> list[Type]:
    return [argument.type for argument in body.block.arguments]


def _consumed_inside(op: ScriptOp) -> list[Value]:
    pairs = zip(op.operands, op.regions[0].block.arguments, strict=False)
    return [operand for operand, argument in pairs if is_consumed(argument)]


class YieldOp(ScriptOp):
    name = "transform.yield"
    values = Operands(HANDLE)
    format = " {values}{attrs}{values? : {type(values)}}"

    is_terminator = True


class NamedSequenceOp(FunctionLike, ScriptOp):
    name = "transform.named_sequence"
    body = Body("transform.yield", blocks="optional")

    def is_marked(self, position: int, mark: str) -> bool:
        entries = self.arg_attrs[position].entries if self.arg_attrs else ()
        return f"transform.{mark}" in dict(entries)

    def verify_structure(self) -> None:
        super().verify_structure()
        table = next((op for op in self.ancestors() if op.is_symbol_table), None)
        if table is not None and HOLDS_SEQUENCES not in table.attributes:
            raise Invalid(
                f"expects the parent symbol table to have the '{HOLDS_SEQUENCES}' attribute"
            )
        for position in range(len(self.signature.inputs)):
            if not self.is_marked(position, "readonly"):
                continue
            if self.is_marked(position, "consumed"):
                raise Invalid(f"argument #{position} cannot be both readonly and consumed")
            if self.body.blocks and is_consumed(self.body.block.arguments[position]):
                raise Invalid(
                    f"argument #{position} is consumed in the body but is not marked as such"
                )
        wanted = list(self.signature.outputs)
        if self.body.blocks and (yielded := self.body.block.terminator.operand_types) != wanted:
            raise Invalid(f"yields {yielded}, but its results are {wanted}")


def find_sequence(user: ScriptOp, path: tuple[str, ...], symbols: SymbolTables) -> NamedSequenceOp:
    """The named sequence that a symbol reference stands for. Raises Invalid."""
    found = symbols.lookup(user, path)
    if not isinstance(found, NamedSequenceOp):
        raise Invalid(f"does not reference a named transform sequence with @{path[-1]}")
    return found


class SequenceOp(ScriptOp):
    name = "transform.sequence"
    failure_propagation_mode = _FAILURES
    root = OptionalOperand(OPS)
    extra_bindings = Operands(HANDLE)
    outputs = Results(OPS)
    body = Body("transform.yield", implicit=True)
    format = (
        " {@bindings}{outputs? -> {type(outputs)}} failures({failure_propagation_mode})"
        "{attrs(keyword)} {body}"
    )

    default_dialect = "transform"

    @classmethod
    def read_bindings(cls, reader: Reader, draft: Draft) -> None:
        if uses := reader.uses():
            reader.expect(":")
            types = reader.delimited("()", reader.type) if reader.peek() == "(" else reader.types()
            draft.uses.update(root=uses[:1], extra_bindings=uses[1:])
            draft.types.update(root=types[:1], extra_bindings=types[1:])

    def write_bindings(self, printer: Printer) -> str:
        if self.extra_bindings:
            return f"{printer.values(self.operands)} : ({printer.types(self.operand_types)})"
        return printer.typed_values(self.operands)

    def consumed_handles(self) -> Sequence[Value]:
        return _consumed_inside(self)

    def verify_structure(self) -> None:
        arguments = _argument_types(self.body)
        if not arguments or not OPS.accepts(arguments[0]):
            raise Invalid("expects the first argument of its block to be a handle to ops")
        if self.root is not None:
            check_kinds("its block arguments", arguments, self.operand_types)
        elif self.operands or any(isinstance(op, SequenceOp) for op in self.ancestors()):
            raise Invalid("expects operands to be provided for a nested op")
        if (yielded := self.body.block.terminator.operand_types) != self.result_types:
            raise Invalid(f"yields {yielded}, but its results are {self.result_types}")


class WithPdlPatternsOp(ScriptOp):
    """Holds one sequence, and the `pdl.pattern` ops that its `pdl_match` ops name."""

    name = "transform.with_pdl_patterns"
    root = OptionalOperand(OPS)
    body = Body()
    format = "{root? {root} : {type(root)}}{attrs(keyword)} {body}"

    default_dialect = "transform"
    is_symbol_table = True
    needs_terminator = False

    @property
    def steps(self) -> list[Operation]:
        return [op for op in self.body.block.ops if op.name != "pdl.pattern"]

    def consumed_handles(self) -> Sequence[Value]:
        return _consumed_inside(self)

    def verify_structure(self) -> None:
        arguments = _argument_types(self.body)
        if len(arguments) != 1 or not OPS.accepts(arguments[0]):
            raise Invalid("expects the one argument of its block to be a handle to ops")
        if len(self.steps) != 1:
            raise Invalid(f"expects one op that is no pattern, but has {len(self.steps)}")


class IncludeOp(ScriptOp):
    name = "transform.include"
    target = prop.symbol_ref()
    failure_propagation_mode = _FAILURES
    arg_attrs = prop.attribute(ArrayAttr, "an array").optional()
    res_attrs = prop.attribute(ArrayAttr, "an array").optional()
    arguments = Operands(HANDLE)
    outputs = Results(HANDLE)
    format = (
        " {target} failures({failure_propagation_mode}) ({arguments}){attrs}"
        " : {signature(arguments, outputs)}"
    )

    def sequence_names(self) -> Sequence[tuple[str, ...]]:
        return [self.target]

    def verify_symbols(self, symbols: SymbolTables) -> None:
        callee = find_sequence(self, self.target, symbols)
        wanted = list(callee.signature.inputs)
        if self.operand_types != wanted:
            raise Invalid(f"passes {self.operand_types}, but @{callee.sym_name} takes {wanted}")
        check_kinds("its results", self.result_types, callee.signature.outputs)


class ForeachOp(ScriptOp):
    name = "transform.foreach"
    with_zip_shortest = prop.flag()
    targets = Operands(HANDLE)
    outputs = Results(HANDLE)
    body = Body("transform.yield", implicit=True)
    format = (
        " {targets}{with_zip_shortest? with_zip_shortest} : {type(targets)}"
        "{outputs? -> {type(outputs)}} {body}{attrs}"
    )

    def consumed_handles(self) -> Sequence[Value]:
        return _consumed_inside(self)

    def verify_structure(self) -> None:
        if not self.targets:
            raise Invalid("needs at least one handle to go through")
        check_kinds("its block arguments", _argument_types(self.body), self.operand_types)
        check_kinds("what it yields", self.body.block.terminator.operand_types, self.result_types)
