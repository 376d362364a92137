"""The builtin attributes, except for elements and locations. Compare them with `is` or `==`."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import accumulate
from typing import Final

from padopt.affine import AffineMap, IntegerSet
from padopt.ir.interning import Attribute, Speller, Type
from padopt.ir.types import DYNAMIC, F64, I1, I64, FloatType, IndexType, IntegerType

_ESCAPES = {code: f"\\{code:02X}" for code in (*range(32), 34, *range(127, 256))} | {92: "\\\\"}
_BARE_NAME = re.compile(r"[A-Za-z_][\w$.]*", re.ASCII)


def quote(text: str) -> str:
    """A string literal. Bytes that are not UTF-8 are held as surrogate escapes."""
    raw = text.encode(errors="surrogateescape").decode("latin-1")
    return f'"{raw.translate(_ESCAPES)}"'


def quote_unless_bare(name: str) -> str:
    return name if _BARE_NAME.fullmatch(name) else quote(name)


def to_signed(value: int, width: int) -> int:
    half = 1 << width >> 1
    return (value + half) % (1 << width) - half


class TypedAttr(Attribute):
    """An attribute that can be the value of a constant."""

    type: Type


_MOST_BITS_IN_DECIMAL = 6640
"""A wider number is printed in hex: the parser reads at most 2,000 decimal digits."""


class IntegerAttr(TypedAttr):
    """An integer. `value` wraps to the type, and is signed except for i1 and unsigned types."""

    type: IntegerType | IndexType

    def __init__(self, value: int, type_: Type = I64) -> None:
        assert isinstance(type_, IntegerType | IndexType)
        unsigned = type_ is I1 or (isinstance(type_, IntegerType) and type_.sign == "u")
        self.value = value % (1 << type_.width) if unsigned else to_signed(value, type_.width)
        self.type = type_

    @cached_property
    def signed(self) -> int:
        return to_signed(self.value, self.type.width)

    @property
    def unsigned(self) -> int:
        return self.value % (1 << self.type.width)

    @property
    def literal(self) -> str:
        if self.value.bit_length() > _MOST_BITS_IN_DECIMAL:
            return f"{'-' * (self.value < 0)}0x{abs(self.value):X}"
        return ("false", "true")[self.value] if self.type is I1 else str(self.value)

    def spell(self, nested: Speller) -> str:
        return self.literal if self.type is I1 else f"{self.literal} : {self.type}"

    def spell_short(self, nested: Speller) -> str:
        return self.literal if self.type is I64 else nested(self)


class FloatAttr(TypedAttr):
    """A float, held as bits so that -0.0 and each NaN are attributes of their own."""

    type: FloatType

    def __init__(self, bits: int, type_: FloatType) -> None:
        self.bits = bits
        self.type = type_

    @staticmethod
    def of(value: float, type_: FloatType) -> "FloatAttr":
        return FloatAttr(type_.format.encode(value), type_)

    @property
    def value(self) -> float:
        return self.type.format.decode(self.bits)

    @property
    def literal(self) -> str:
        return self.type.format.spell(self.bits)

    def spell(self, nested: Speller) -> str:
        return f"{self.literal} : {self.type}"

    def spell_short(self, nested: Speller) -> str:
        literal = self.literal
        return literal if self.type is F64 and not literal.startswith("0x") else nested(self)


def number_attr(value: float, type_: Type) -> IntegerAttr | FloatAttr:
    """The number as an attribute of an integer, index or float type."""
    if isinstance(type_, FloatType):
        return FloatAttr.of(value, type_)
    return IntegerAttr(int(value), type_)


class StringAttr(Attribute):
    def __init__(self, value: str, type_: Type | None = None) -> None:
        self.value = value
        self.type = type_

    def spell(self, nested: Speller) -> str:
        return quote(self.value) + (f" : {nested(self.type)}" if self.type else "")


class UnitAttr(Attribute):
    def spell(self, nested: Speller) -> str:
        return "unit"


class TypeAttr(Attribute):
    def __init__(self, value: Type) -> None:
        self.value = value

    def spell(self, nested: Speller) -> str:
        return nested(self.value)


class SymbolRefAttr(Attribute):
    """A reference to a symbol: `@a::@b` has the path ("a", "b")."""

    def __init__(self, path: tuple[str, ...]) -> None:
        self.path = path

    def spell(self, nested: Speller) -> str:
        return "::".join("@" + quote_unless_bare(name) for name in self.path)


class ArrayAttr(Attribute):
    def __init__(self, items: tuple[Attribute, ...]) -> None:
        self.items = items

    def spell(self, nested: Speller) -> str:
        return f"[{', '.join(item.spell_short(nested) for item in self.items)}]"


class DictionaryAttr(Attribute):
    """A dictionary whose entries are sorted by key. Make one with `of`."""

    def __init__(self, entries: tuple[tuple[str, Attribute], ...]) -> None:
        self.entries = entries

    @staticmethod
    def of(entries: Mapping[str, Attribute]) -> "DictionaryAttr":
        return DictionaryAttr(tuple(sorted(entries.items())))

    def spell(self, nested: Speller) -> str:
        return spell_entries(self.entries, nested)


def spell_entries(entries: Iterable[tuple[str, Attribute]], nested: Speller) -> str:
    spelt = (
        quote_unless_bare(key) + ("" if value is UNIT else f" = {nested(value)}")
        for key, value in entries
    )
    return "{" + ", ".join(spelt) + "}"


class DenseArrayAttr(Attribute):
    """`array<i64: 1, 2>`. Floats are held as bits."""

    def __init__(self, element: Type, values: tuple[int, ...]) -> None:
        self.element = element
        self.values = values

    @cached_property
    def running_totals(self) -> tuple[int, ...]:
        return (0, *accumulate(self.values))

    def spell(self, nested: Speller) -> str:
        values = ", ".join(scalar_attr(bits, self.element).literal for bits in self.values)
        return f"array<{self.element}{': ' if values else ''}{values}>"


def scalar_attr(bits: int, type_: Type) -> IntegerAttr | FloatAttr:
    return FloatAttr(bits, type_) if isinstance(type_, FloatType) else IntegerAttr(bits, type_)


class AffineMapAttr(Attribute):
    def __init__(self, value: AffineMap) -> None:
        self.value = value

    def spell(self, nested: Speller) -> str:
        return f"affine_map<{self.value}>"


class IntegerSetAttr(Attribute):
    def __init__(self, value: IntegerSet) -> None:
        self.value = value

    def spell(self, nested: Speller) -> str:
        return f"affine_set<{self.value}>"


class StridedLayoutAttr(Attribute):
    def __init__(self, strides: tuple[int, ...], offset: int) -> None:
        self.strides = strides
        self.offset = offset

    def spell(self, nested: Speller) -> str:
        *strides, offset = ("?" if n == DYNAMIC else str(n) for n in (*self.strides, self.offset))
        return f"strided<[{', '.join(strides)}]{f', offset: {offset}' if self.offset else ''}>"


class DialectAttr(Attribute):
    """`#name<body> : type`, kept as text. `body` includes its brackets, or is empty."""

    def __init__(self, name: str, body: str = "", type_: Type | None = None) -> None:
        self.name = name
        self.body = body
        self.type = type_

    def spell(self, nested: Speller) -> str:
        return f"#{self.name}{self.body}" + (f" : {nested(self.type)}" if self.type else "")


class DistinctAttr(Attribute):
    def __init__(self, number: int, value: Attribute) -> None:
        self.number = number
        self.value = value

    def spell(self, nested: Speller) -> str:
        return f"distinct[{self.number}]<{'' if self.value is UNIT else nested(self.value)}>"


UNIT: Final = UnitAttr()
TRUE: Final = IntegerAttr(1, I1)
FALSE: Final = IntegerAttr(0, I1)
