"""How each kind of field in a format is read and printed."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from padopt.ir import DYNAMIC, DenseArrayAttr, FunctionType, Operation, Type
from padopt.ir.attributes import quote, quote_unless_bare
from padopt.ir.fields import Body, Schema, Successor, ValueField
from padopt.ir.properties import Property
from padopt.memo import memoized
from padopt.syntax.lexing.kinds import Kind
from padopt.syntax.parsing.reader import Draft, Reader

if TYPE_CHECKING:
    from padopt.syntax.printing.printer import Printer

T = TypeVar("T")


class FormatElement(NamedTuple):
    """A part of an op's custom form, as the functions that read and print it."""

    read: Callable[[Reader, Draft], None]
    write: "Callable[[Any, Printer], str]"
    is_next: Callable[[Reader], bool] | None = None
    """Tests whether the element starts at the next token; None if one token cannot decide that."""


def distribute(items: Sequence[T], fields: Sequence[ValueField]) -> dict[str, list[T]] | None:
    """Share items among fields of which at most one varies in length; None if they do not fit."""
    spare = len(items) - sum(field.arity == "one" for field in fields)
    shares, start = {}, 0
    for field in fields:
        count = 1 if field.arity == "one" else max(spare, 0)
        spare -= count * (field.arity != "one")
        shares[field.name] = list(items[start : start + count])
        start += count
    return None if spare else shares


class TypeSlot:
    """The types of one field, or of all operands or all results."""

    def __init__(self, schema: Schema, name: str) -> None:
        self.name = name
        groups = {"operands": schema.operands, "results": schema.results}
        self.fields = groups.get(name, [field for field in schema.values if field.name == name])
        assert name in groups or self.fields, name
        self.is_single = [field.arity for field in self.fields] == ["one"]

    def get(self, op: Operation) -> list[Type]:
        return [value.type for field in self.fields for value in field.values(op)]

    def put(self, types: Sequence[Type], reader: Reader, draft: Draft) -> None:
        if self.name == "operands":
            start = 0
            for field in self.fields:
                count = len(draft.uses.get(field.name, ()))
                draft.types[field.name] = list(types[start : start + count])
                start += count
            if start != len(types):
                message = f"there are {start} operands, but {len(types)} types for them"
                raise reader.error(message, reader.position - 1)
        elif (shares := distribute(types, self.fields)) is not None:
            draft.types |= shares
        else:
            message = f"{len(types)} types do not fit the op's '{self.name}'"
            raise reader.error(message, reader.position - 1)


def types(slot: TypeSlot) -> FormatElement:
    is_optional = [field.arity for field in slot.fields] == ["optional"]

    def read(reader: Reader, draft: Draft) -> None:
        if slot.is_single or (is_optional and reader.at_type()):
            draft.types[slot.fields[0].name] = [reader.type()]
        else:
            slot.put(reader.types(), reader, draft)

    if not slot.is_single or (index := slot.fields[0].index) is None:
        return FormatElement(read, lambda op, printer: printer.types(slot.get(op)), Reader.at_type)
    if slot.fields[0].is_result:
        return FormatElement(
            read, lambda op, printer: printer.term(op.results[index].type), Reader.at_type
        )
    return FormatElement(
        read, lambda op, printer: printer.term(op.operands[index].type), Reader.at_type
    )


def arrow(slot: TypeSlot) -> FormatElement:
    return FormatElement(
        lambda reader, draft: slot.put(reader.arrow_types(), reader, draft),
        lambda op, printer: printer.arrow_types(slot.get(op)),
        lambda reader: reader.peek() == "->",
    )


def signature(inputs: TypeSlot, outputs: TypeSlot) -> FormatElement:
    def read(reader: Reader, draft: Draft) -> None:
        found = reader.function_type()
        inputs.put(found.inputs, reader, draft)
        outputs.put(found.outputs, reader, draft)

    def write(op: Operation, printer: "Printer") -> str:
        return printer.term(FunctionType(tuple(inputs.get(op)), tuple(outputs.get(op))))

    return FormatElement(read, write, Reader.at_type)


def operands(field: ValueField) -> FormatElement:
    def read(reader: Reader, draft: Draft) -> None:
        if field.arity == "many":
            draft.uses[field.name] = reader.uses()
        elif field.arity == "one" or reader.at_value():
            draft.uses[field.name] = [reader.use()]

    if (index := field.index) is not None:
        return FormatElement(
            read, lambda op, printer: printer.value(op.operands[index]), Reader.at_value
        )
    return FormatElement(
        read, lambda op, printer: printer.values(field.values(op)), Reader.at_value
    )


def all_operands(schema: Schema) -> FormatElement:
    def read(reader: Reader, draft: Draft) -> None:
        uses = reader.uses()
        shares = distribute(uses, schema.operands)
        if shares is None:
            raise reader.error(f"this op cannot have {len(uses)} operands", reader.position - 1)
        draft.uses |= shares

    return FormatElement(read, lambda op, printer: printer.values(op.operands), Reader.at_value)


@memoized
def _mixed_template(static: DenseArrayAttr) -> str:
    return f"[{', '.join('{}' if size == DYNAMIC else str(size) for size in static.values)}]"


def mixed(dynamic: ValueField, static: Property[Any]) -> FormatElement:
    def read(reader: Reader, draft: Draft) -> None:
        sizes, draft.uses[dynamic.name] = reader.mixed()
        static.store(draft.attributes, sizes)

    def write(op: Operation, printer: "Printer") -> str:
        sizes: Any = op.attributes.get(static.key) or static.usual
        template = _mixed_template(sizes)
        return (
            template.format(*map(printer.value, dynamic.values(op)))
            if "{" in template
            else template
        )

    return FormatElement(read, write, lambda reader: reader.peek() == "[")


def region(field: Body) -> FormatElement:
    def read(reader: Reader, draft: Draft) -> None:
        draft.regions[field.name] = reader.region()

    return FormatElement(
        read,
        lambda op, printer: printer.region(op.regions[field.position]),
        lambda reader: reader.peek() == "{",
    )


def successor(field: Successor) -> FormatElement:
    return FormatElement(
        lambda reader, draft: draft.successors.append(reader.successor()),
        lambda op, printer: printer.block_name(op.successors[field.position]),
        lambda reader: reader.kind() == Kind.BLOCK,
    )


def property_(field: Property[Any]) -> FormatElement:
    if field.style == "attribute":
        return _attribute(field)
    styles: dict[str, tuple[Callable[[Reader], Any], Callable[[Any], str], Sequence[str]]] = {
        "integer": (Reader.integer, str, ("-", Kind.NUMBER)),
        "integers": (lambda r: r.delimited("[]", r.integer), lambda v: str(list(v)), ["["]),
        "keyword": (_keyword_reader(field.cases), str, (Kind.NAME, Kind.OP_KEYWORD, Kind.STRING)),
        "symbol": (Reader.symbol, lambda name: "@" + quote_unless_bare(name), [Kind.SYMBOL]),
        "string": (Reader.string, quote, [Kind.STRING]),
        "angles": (Reader.angles, "<{}>".format, [Kind.ANGLES]),
    }
    parse, spell, kinds = styles[field.style]

    def read(reader: Reader, draft: Draft) -> None:
        value = parse(reader)
        try:
            field.store(draft.attributes, value)
        except ValueError as fault:
            raise reader.error(str(fault), reader.position - 1) from None

    def is_next(reader: Reader) -> bool:
        return reader.peek() in field.cases if field.cases else reader.kind() in kinds

    return FormatElement(read, lambda op, printer: spell(getattr(op, field.name)), is_next)


def _keyword_reader(cases: Sequence[str]) -> Callable[[Reader], str]:
    def read(reader: Reader) -> str:
        is_quoted = reader.kind() == Kind.STRING and reader.peek()[1:-1] in cases
        return reader.string() if is_quoted else reader.keyword(cases)

    return read


def _attribute(field: Property[Any]) -> FormatElement:
    def read(reader: Reader, draft: Draft) -> None:
        start = reader.position
        found = reader.attribute()
        if not field.accepts(found):
            raise reader.error(f"expected {field.description}", start)
        draft.attributes[field.key] = found

    def write(op: Operation, printer: "Printer") -> str:
        return printer.term(op.attributes.get(field.key) or field.encode(field.absent))

    starts = ("[", "-", Kind.NUMBER, Kind.STRING, Kind.HASH_NAME, Kind.SYMBOL)
    return FormatElement(read, write, lambda reader: reader.kind() in starts)
