"""Compiles an op's format (grammars/format.lark) into the elements that read and print it."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from padopt.ir import Operation
from padopt.ir.fields import SEGMENT_SIZES, Body, Successor, ValueField
from padopt.ir.properties import Property
from padopt.syntax import format_fields as fields
from padopt.syntax.format_fields import FormatElement
from padopt.syntax.lexing.grammar import Grammar, Token, master_pattern
from padopt.syntax.parsing.reader import Draft, Reader

if TYPE_CHECKING:
    from padopt.syntax.printing.printer import Printer

_TOKEN = re.compile(r"[\w.]+|->|\S")


class _Node(NamedTuple):
    """A part of a parsed format, which the compiler's method for `rule` turns into an element."""

    rule: str
    names: Sequence[str]
    inner: "Sequence[_Node]" = ()


class _Builder:
    format = list

    def text(self, children: list[Token]) -> _Node:
        return _Node("text", [children[0].value])

    def field(self, children: list[Token]) -> _Node:
        return _Node("field", [children[0].value[1:-1]])

    def call(self, children: list[Token]) -> _Node:
        function, *names = re.findall(r"\w+", children[0].value)
        return _Node(function, names)

    def directive(self, children: list[Token]) -> _Node:
        return _Node("directive", [children[0].value[2:-1]])

    def optional(self, children: list[Any]) -> _Node:
        return _Node("optional", [children[0].value[1:-1]], children[1])

    def any_order(self, children: list[_Node]) -> _Node:
        return _Node("any_order", [], children)


@cache
def _grammar() -> tuple[Grammar, re.Pattern[str]]:
    grammar = Grammar("format", ["format"], _Builder())
    return grammar, master_pattern(grammar.patterns)


@cache
def _parse(format_: str) -> list[_Node]:
    grammar, pattern = _grammar()
    tokens = (Token(m.lastgroup or "", m[0], m.start()) for m in pattern.finditer(format_))
    nodes: list[_Node] = grammar.parse(tokens, "format")
    return nodes


class _CompiledFormats(dict[type[Operation], FormatElement]):
    def __missing__(self, kind: type[Operation]) -> FormatElement:
        assert kind.format is not None
        element = self[kind] = _Compiler(kind).sequence(_parse(kind.format))
        return element


compiled_format = _CompiledFormats().__getitem__


class _Compiler:
    """Has a method for each rule and each function of the format language."""

    def __init__(self, kind: type[Operation]) -> None:
        self.kind = kind
        self.fields = kind.schema.fields
        self.printed_elsewhere = {SEGMENT_SIZES, *kind.elided}

    def sequence(self, nodes: Sequence[_Node]) -> FormatElement:
        elements = [getattr(self, "_" + e.rule)(*e.names, *e.inner) for e in nodes]
        readers = [element.read for element in elements if element.read is not _read_nothing]
        # Literal text is stored as a string instead of a function, which saves a call for each
        # piece.
        writers = [
            e.names[0] if e.rule == "text" else s.write
            for e, s in zip(nodes, elements, strict=True)
        ]

        def read(reader: Reader, draft: Draft) -> None:
            for element in readers:
                element(reader, draft)

        def write(op: Operation, printer: "Printer") -> str:
            return "".join([w if isinstance(w, str) else w(op, printer) for w in writers])

        first = next((element for element in elements if element.read is not _read_nothing), None)
        return FormatElement(read, write, first and first.is_next)

    def _text(self, text: str) -> FormatElement:
        tokens = _TOKEN.findall(text)
        if not tokens:
            return FormatElement(_read_nothing, lambda op, printer: text)
        return FormatElement(
            lambda reader, draft: reader.expect(*tokens),
            lambda op, printer: text,
            lambda reader: reader.peek() == tokens[0],
        )

    def _field(self, name: str) -> FormatElement:
        if name == "attrs":
            return self._attrs()
        if name == "operands":
            return fields.all_operands(self.kind.schema)
        field = self.fields[name]
        if isinstance(field, Property):
            self.printed_elsewhere.add(field.key)
            return fields.property_(field)
        if isinstance(field, Body):
            return fields.region(field)
        if isinstance(field, Successor):
            return fields.successor(field)
        assert isinstance(field, ValueField)
        return fields.operands(field)

    def _type(self, name: str) -> FormatElement:
        return fields.types(fields.TypeSlot(self.kind.schema, name))

    def _arrow(self, name: str) -> FormatElement:
        return fields.arrow(fields.TypeSlot(self.kind.schema, name))

    def _signature(self, inputs: str, outputs: str) -> FormatElement:
        return fields.signature(*(fields.TypeSlot(self.kind.schema, n) for n in (inputs, outputs)))

    def _mixed(self, dynamic: str, static: str) -> FormatElement:
        operands, sizes = self.fields[dynamic], self.kind.schema.properties[static]
        self.printed_elsewhere.add(sizes.key)
        assert isinstance(operands, ValueField)
        return fields.mixed(operands, sizes)

    def _attrs(self, keyword: str = "") -> FormatElement:
        elided, with_keyword = self.printed_elsewhere, bool(keyword)

        def write(op: Operation, printer: "Printer") -> str:
            if elided.issuperset(op.attributes):
                return ""
            return printer.attributes(op, elided, keyword=with_keyword)

        return FormatElement(
            lambda reader, draft: reader.attributes(draft, keyword=with_keyword), write
        )

    def _directive(self, name: str) -> FormatElement:
        # An older spelling is read, but never printed.
        write: Any = getattr(self.kind, f"write_{name}", None)
        return FormatElement(getattr(self.kind, f"read_{name}"), write)

    def _optional(self, anchor: str, *inner: _Node) -> FormatElement:
        body, field = self.sequence(inner), self.fields[anchor]
        is_next, is_present = body.is_next, self._presence(anchor)
        assert is_next is not None, f"{self.kind.name}: cannot tell if '{anchor}' comes next"
        is_flag = isinstance(field, Property) and field.style == "flag"
        if isinstance(field, Property):
            self.printed_elsewhere.add(field.key)

        def read(reader: Reader, draft: Draft) -> None:
            if is_next(reader):
                body.read(reader, draft)
                if is_flag:
                    draft.set(**{anchor: True})

        return FormatElement(
            read, lambda op, printer: body.write(op, printer) if is_present(op) else "", is_next
        )

    def _presence(self, name: str) -> Callable[[Operation], object]:
        field = self.fields[name]
        if isinstance(field, Property):
            return lambda op: op.attributes.get(field.key, field.usual) is not field.usual
        if isinstance(field, Body):
            return lambda op: op.regions[field.position].blocks
        assert isinstance(field, ValueField)
        return field.values

    def _any_order(self, *groups: _Node) -> FormatElement:
        elements = [self._optional(group.names[0], *group.inner) for group in groups]

        def read(reader: Reader, draft: Draft) -> None:
            left = list(elements)
            while element := next((s for s in left if s.is_next and s.is_next(reader)), None):
                left.remove(element)
                element.read(reader, draft)

        return FormatElement(
            read, lambda op, printer: "".join(element.write(op, printer) for element in elements)
        )


def _read_nothing(reader: Reader, draft: Draft) -> None:
    """The element for spaces, which matter only in printing."""
