"""The spellings of LLVM versions after 22, each made from a table of differences.

In memory every op is LLVM 22's, unless it says something that 22 cannot. A row of a table yields a
subclass of the op's class with the newer format. The parser tries it where 22's format fails, and
the printer puts an instance of it in the op's place. Nothing here is loaded until then.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import Any, ClassVar, NamedTuple

from padopt.ir import Attribute, DenseArrayAttr, DictionaryAttr, Operation, UnknownOp, find_op
from padopt.ir.fields import SEGMENT_SIZES
from padopt.ir.properties import Property
from padopt.ir.registry import REGISTRY
from padopt.ir.types import I32
from padopt.syntax.lexing.kinds import Kind
from padopt.syntax.parsing.op_names import OtherSpelling
from padopt.syntax.parsing.operation_state import OperationState
from padopt.syntax.parsing.reader import Draft, Reader
from padopt.syntax.printing.printer import Printer

Attributes = dict[str, Attribute]


class Difference(NamedTuple):
    """How a version writes an op differently from LLVM 22. Properties are named by their keys.

    The first five fields list the properties that have left the op's `{...}` and stand before it.
    """

    keywords: str = ""
    """` key = value` or a flag's ` key`, in any order."""
    calls: str = ""
    """` key(value)`, in any order."""
    listed: str = ""
    """` key = value, key = value`, in this order."""
    angled: str = ""
    """` <key = value, flag>`."""
    text: str = ""
    """A piece of a format, for any other form."""
    before: str = "{attrs"
    """The place in LLVM 22's format where these go."""
    added: Mapping[str, Property[Any]] = {}
    """Properties that LLVM 22 lacks, by field name. It cannot express an op that sets one."""
    inherent: Mapping[str, Attribute | None] = {}
    """Plain attributes of LLVM 22 that are now properties, each with its default, if it has one."""
    renamed: Mapping[str, str] = {}
    """The new keys of properties in the generic form."""
    segments: int = 0
    """The length of `operandSegmentSizes`, for an op with new operand groups at its end."""
    result_hints: Sequence[str] = ()
    opaque: str | None = None
    """A regex for the forms that padopt has no meaning for. Such an op counts as unknown."""
    refuses: Callable[[Any], str | None] | None = None
    """What an op of LLVM 22 has that this version does not accept, if anything."""
    successor: str = ""
    """For an op that is gone, the op that is written in its place."""
    rules: "type[NewerOp] | None" = None
    """A class whose methods handle the differences that the other fields cannot express."""


class NewerOp(OtherSpelling, register=False):
    """An op as a version after LLVM 22 spells it. `newer_class` fills in the first four fields."""

    llvm: ClassVar[int]
    difference: ClassVar[Difference]
    plain: ClassVar[type[Operation] | None]
    """The class of LLVM 22's op of this name, if there is one."""
    moved: ClassVar[Sequence[str]]
    """The keys of the properties that the custom form puts in another place."""

    extends_plain: ClassVar[bool] = True
    """Whether the code that handles LLVM 22's op is right for this one too."""

    @classmethod
    def novelty(cls, op: Operation | OperationState) -> str | None:
        """What the op has that LLVM 22 lacks, as words to follow its name; None if nothing."""
        if cls.plain is None:
            return ""
        for field in cls.difference.added.values():
            if op.attributes.get(field.key, field.usual) is not field.usual:
                return f" with '{field.key}'"
        return None

    @classmethod
    def decode(cls, attributes: Attributes) -> None:
        """Turn the attributes of this version's generic form into those that are held in memory."""
        row = cls.difference
        for old, new in row.renamed.items():
            if new in attributes:
                attributes[old] = attributes.pop(new)
        for key, default in (*row.inherent.items(), *_defaults(row.added)):
            if default is not None and attributes.get(key) is default:
                del attributes[key]
        sizes = attributes.get(SEGMENT_SIZES)
        if isinstance(sizes, DenseArrayAttr) and len(sizes.values) == row.segments > 0:
            count = len(cls.schema.operands)
            if not any(sizes.values[count:]):
                attributes[SEGMENT_SIZES] = DenseArrayAttr(I32, sizes.values[:count])
                if not cls.schema.has_segments:
                    del attributes[SEGMENT_SIZES]

    def encode(self) -> None:
        """Give a stand-in the attributes of this version's generic form."""
        row, attributes = self.difference, self.attributes
        if row.segments:
            sizes = [len(field.values(self)) for field in self.schema.operands]
            sizes += [0] * (row.segments - len(sizes))
            attributes[SEGMENT_SIZES] = DenseArrayAttr(I32, tuple(sizes))
        for key, default in (*row.inherent.items(), *self.schema.defaults):
            if default is not None:
                attributes.setdefault(key, default)
        for old, new in row.renamed.items():
            if old in attributes:
                attributes[new] = attributes.pop(old)

    @classmethod
    def revise(cls, state: OperationState, reader: Reader, index: int) -> None:
        """Make what was just read an op of LLVM 22, unless it says something that 22 cannot."""
        cls.decode(state.attributes)
        if isinstance(state.unknown_properties, DictionaryAttr):
            known = cls.schema.inherent
            if SEGMENT_SIZES in state.attributes and not cls.schema.has_segments:
                known = known - {SEGMENT_SIZES}
            entries = state.unknown_properties.entries
            state.unknown_properties = DictionaryAttr(
                tuple(e for e in entries if e[0] not in known)
            )
        state.llvm = cls.llvm
        if cls.plain is not None and cls.novelty(state) is None:
            state.kind = cls.plain

    @classmethod
    def stand_in(cls, op: Operation) -> Operation:
        """What is printed for the op in this version."""
        return view_of(op, cls if cls.extends_plain else type(op))

    def to_plain(self) -> Operation | None:
        """What is printed for this op in LLVM 22, or None if it cannot be expressed."""
        return None

    def is_respelt(self, text: str) -> bool:
        """Whether an op with this source text is written differently in the two versions."""
        row = self.difference
        if not text.startswith('"'):
            return any(key in text for key in self.moved)
        return bool(row.segments or row.renamed or any(key in text for key in row.inherent))

    @classmethod
    def read_angled(cls, reader: Reader, draft: Draft) -> None:
        if reader.kind() == Kind.ANGLES:
            start, body = reader.position, reader.peek()[1:-1]
            if body.lstrip().startswith("{"):
                given = reader.angled_attribute()
            else:
                given = reader.terms.attribute(
                    f"{{{reader.angles()}}}", reader.tokens.offsets[start]
                )
            for key, value in getattr(given, "entries", ()):
                if key not in cls.moved:
                    raise reader.error(f"'{cls.name}' has no property '{key}' in '<...>'", start)
                draft.attributes[key] = value

    def write_angled(self, printer: Printer) -> str:
        listed = self.write_listed(printer)
        return listed and f" <{listed[1:]}>"

    @classmethod
    def read_listed(cls, reader: Reader, draft: Draft) -> None:
        is_first = True
        for key in cls.moved:
            lead = [key] if is_first else [",", key]
            if [reader.peek(n) for n in range(len(lead))] == lead or cls._field(key).is_required:
                reader.expect(*lead, "=")
                is_number = cls._field(key).style == "integer"
                value = (
                    cls._field(key).encode(reader.integer()) if is_number else reader.attribute()
                )
                draft.attributes[key], is_first = value, False

    def write_listed(self, printer: Printer) -> str:
        entries = []
        for key in self.moved:
            field, value = self._field(key), self.attributes.get(key)
            if value is None or value is field.usual:
                continue
            text = str(field.decode(value)) if field.style == "integer" else printer.term(value)
            entries.append(f" {key}" if field.style == "flag" else f" {key} = {text}")
        return ",".join(entries)

    @classmethod
    def _field(cls, key: str) -> Property[Any]:
        return next(field for field in cls.schema.properties.values() if field.key == key)


def _defaults(fields: Mapping[str, Property[Any]]) -> list[tuple[str, Attribute | None]]:
    return [(field.key, field.usual) for field in fields.values()]


def view_of(op: Operation, kind: type[Operation]) -> Operation:
    """The op as an instance of another class, for printing. It shares all but its attributes."""
    view = object.__new__(kind)
    vars(view).update(vars(op))
    for slot in Operation.__slots__:
        setattr(view, slot, getattr(op, slot))
    view.attributes = dict(op.attributes)
    return view


@cache
def differences(llvm: int) -> Mapping[str, Difference]:
    """The table of one version, with a row for each op name."""
    table: Mapping[str, Difference] = import_module(REGISTRY.newer_versions[llvm]).DIFFERENCES
    return {name: row for names, row in table.items() for name in _expanded(names)}


def _expanded(names: str) -> list[str]:
    """`memref.alloc alloca` stands for `memref.alloc` and `memref.alloca`."""
    first, *others = names.split()
    prefix = first.rpartition(".")[0]
    return [first, *(f"{prefix}.{name}" for name in others)]


@cache
def newer_class(name: str, llvm: int) -> type[NewerOp] | None:
    """The class that reads and prints an op as that version does, if it differs from LLVM 22."""
    row = differences(llvm).get(name)
    plain = row and find_op(name)
    if row is None or row.successor or not (plain or row.rules):
        return None
    rules = row.rules or NewerOp
    members: dict[str, Any] = {"name": name, "llvm": llvm, "difference": row, "plain": plain}
    members["moved"] = f"{row.keywords} {row.calls} {row.listed} {row.angled}".split()
    bases: tuple[type, ...] = (rules,)
    if plain is not None and rules.extends_plain:
        bases += (plain,)
        members |= _respelt_members(row, plain)
        members["elided"] = (*plain.elided, *getattr(rules, "elided", ()), *members["moved"])
        members["moved"] += re.findall(r"\{(\w+)\?", row.text)
    if row.result_hints:
        members["result_hints"] = lambda op: row.result_hints
    kind: type[NewerOp] = type(name, bases, members, register=False)
    kind.schema.inherent |= {*row.inherent, *row.renamed.values()}
    if row.segments:
        kind.schema.inherent.add(SEGMENT_SIZES)
    return kind


def _respelt_members(row: Difference, plain: type[Operation]) -> dict[str, Any]:
    """The format of the newer spelling, and the properties that it adds or reads differently."""
    members: dict[str, Any] = dict(row.added)
    fields = {field.key: (name, field) for name, field in plain.schema.properties.items()}
    fields |= {field.key: (name, field) for name, field in row.added.items()}

    def any_order(keys: str, form: str) -> str:
        groups = []
        for key in keys.split():
            name, field = fields[key]
            if field.description == "a string":
                # Read as an attribute, the string would consume the `: type` that belongs to the
                # op.
                members[name] = field.changed(style="string")
            value = "" if field.style == "flag" else form.replace("VALUE", f"{{{name}}}")
            groups.append(f"{{{name}? {key}{value}}}")
        return f"{{anyorder:{''.join(groups)}}}" if groups else ""

    text = row.text + any_order(row.keywords, " = VALUE") + any_order(row.calls, "(VALUE)")
    text += "{@listed}" * bool(row.listed) + "{@angled}" * bool(row.angled)
    if text:
        assert plain.format is not None and row.before in plain.format, plain.name
        members["format"] = plain.format.replace(row.before, text + row.before, 1)
    return members


def newer_classes(name: str) -> list[type[NewerOp]]:
    """The newer meanings of an op's full name, oldest first."""
    return [kind for llvm in REGISTRY.newer_versions if (kind := newer_class(name, llvm))]


def opaque_since(name: str, text: str) -> int | None:
    """The version that an op's text is from, if it has a form that padopt has no meaning for."""
    for llvm in REGISTRY.newer_versions:
        row = differences(llvm).get(name)
        if row is not None and row.opaque is not None and re.search(row.opaque, text):
            return llvm
    return None


def short_form_class(name: str, attributes: Attributes) -> type[NewerOp] | None:
    """The class for a body written as `{ name {attributes} }`, if LLVM 22 has no such op."""
    probe = UnknownOp(attributes=attributes)
    return next((kind for kind in newer_classes(name) if kind.novelty(probe) is not None), None)
