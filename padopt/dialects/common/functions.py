"""What all ops that define a function share."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from padopt.ir import Attribute, Body, DictionaryAttr, FunctionType, Invalid, Operation, Type
from padopt.ir import properties as prop
from padopt.syntax import Argument, Draft, Printer, Reader
from padopt.syntax.lexing.kinds import Kind

_VISIBILITIES = ("public", "private", "nested")
_Entry = tuple[Type, dict[str, Attribute]]


def _read_entries(reader: Reader, read: Callable[[], _Entry]) -> tuple[Any, Any]:
    """The types in `(...)`, and their dictionaries if any has one."""
    entries = reader.delimited("()", read)
    dictionaries = [DictionaryAttr.of(attributes) for _, attributes in entries]
    return tuple(t for t, _ in entries), dictionaries if any(a for _, a in entries) else None


class FunctionLike(Operation):
    sym_name = prop.symbol_name()
    function_type = prop.type_value()
    sym_visibility = prop.string().optional()
    arg_attrs = prop.array_of(prop.attribute(DictionaryAttr, "a dictionary")).optional()
    res_attrs = prop.array_of(prop.attribute(DictionaryAttr, "a dictionary")).optional()
    body = Body(blocks="any")
    format = "{@visibility} {sym_name}{@signature}{attrs(keyword)}{@body}"
    elided: ClassVar[tuple[str, ...]] = (
        "sym_visibility",
        "function_type",
        "arg_attrs",
        "res_attrs",
    )

    is_isolated = True

    @property
    def signature(self) -> FunctionType:
        assert isinstance(self.function_type, FunctionType)
        return self.function_type

    @classmethod
    def read_visibility(cls, reader: Reader, draft: Draft) -> None:
        if reader.peek() in _VISIBILITIES:
            draft.set(sym_visibility=reader.keyword())

    def write_visibility(self, printer: Printer) -> str:
        return f" {self.sym_visibility}" if self.sym_visibility else ""

    @classmethod
    def read_signature(cls, reader: Reader, draft: Draft) -> None:
        arguments: list[Argument] = []
        is_named = reader.kind(1) == Kind.VALUE

        def read_result() -> _Entry:
            return reader.type(), reader.dictionary()

        def read_input() -> _Entry:
            name = reader.position
            if is_named:
                reader.use()
                reader.expect(":")
            type_, attributes = read_result()
            location = reader.location(name)
            if is_named:
                arguments.append(Argument(name, type_, location))
            return type_, attributes

        inputs, arg_attrs = _read_entries(reader, read_input)
        if (reader.peek(), reader.peek(1)) == ("->", "("):
            reader.expect("->")
            outputs, res_attrs = _read_entries(reader, read_result)
        else:
            outputs, res_attrs = tuple(reader.arrow_types()), None
        draft.set(function_type=FunctionType(inputs, outputs))
        draft.set(arg_attrs=arg_attrs, res_attrs=res_attrs)
        draft.notes["arguments"] = arguments

    def write_signature(self, printer: Printer) -> str:
        def attributes(dictionaries: Sequence[DictionaryAttr] | None, position: int) -> str:
            return printer.dictionary(dictionaries[position].entries) if dictionaries else ""

        def listed(types: Sequence[Type], dictionaries: Sequence[DictionaryAttr] | None) -> str:
            return ", ".join(
                printer.term(t) + attributes(dictionaries, n) for n, t in enumerate(types)
            )

        if self.body.blocks:
            given = self.arg_attrs
            inputs = ", ".join(
                printer.argument(
                    a, printer.argument_attributes(given[a.index].entries) if given else ""
                )
                for a in self.body.block.arguments
            )
        else:
            inputs = listed(self.signature.inputs, self.arg_attrs)
        if any(dictionary.entries for dictionary in self.res_attrs or ()):
            return f"({inputs}) -> ({listed(self.signature.outputs, self.res_attrs)})"
        return f"({inputs}){printer.arrow_types(self.signature.outputs)}"

    @classmethod
    def read_body(cls, reader: Reader, draft: Draft) -> None:
        if reader.peek() == "{":
            if reader.peek(1) == "}":
                raise reader.error("expected a function body that is not empty")
            draft.regions["body"] = reader.region(draft.notes["arguments"])

    def write_body(self, printer: Printer) -> str:
        if not self.body.blocks:
            return ""
        return " " + printer.region(self.body, arguments=False, terminator=True)

    def verify_signature(self) -> None:
        if not isinstance(self.function_type, FunctionType):
            raise Invalid("attribute 'function_type' must be a function type")
        if self.sym_visibility not in (None, *_VISIBILITIES):
            raise Invalid(f"visibility must be one of {', '.join(_VISIBILITIES)}")
        for noun, dictionaries, types in (
            ("argument", self.arg_attrs, self.signature.inputs),
            ("result", self.res_attrs, self.signature.outputs),
        ):
            if dictionaries is not None and len(dictionaries) != len(types):
                raise Invalid(f"needs one dictionary of attributes for each {noun}")
            if any("." not in key for entry in dictionaries or () for key, _ in entry.entries):
                raise Invalid(f"{noun}s may only have attributes with a dialect prefix")

    def verify_structure(self) -> None:
        if self.body.blocks:
            types = tuple(argument.type for argument in self.body.block.arguments)
            if types != self.signature.inputs:
                raise Invalid(f"entry block must have the arguments {list(self.signature.inputs)}")
