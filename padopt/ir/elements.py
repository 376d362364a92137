"""Attributes that hold the elements of a tensor or a vector."""

from collections.abc import Callable, Sequence
from math import prod

from padopt.ir.attributes import (
    FloatAttr,
    IntegerAttr,
    TypedAttr,
    quote,
    quote_unless_bare,
    scalar_attr,
)
from padopt.ir.interning import Speller, Type
from padopt.ir.types import (
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    ShapedType,
    VectorType,
)

MOST_ELEMENTS_AS_TEXT = 100


def scalar_layout(element: Type) -> tuple[Type, int, int]:
    """The scalar type of an element, its size in bytes, and how many make one element."""
    scalar = element.element if isinstance(element, ComplexType) else element
    assert isinstance(scalar, IntegerType | IndexType | FloatType)
    return scalar, max((scalar.width + 7) // 8, 1), 1 if scalar is element else 2


def element_bytes(element: Type) -> int | None:
    """The bytes that one element takes in memory, or None for another dialect's type."""
    if isinstance(element, IntegerType | FloatType | IndexType):
        return -(-element.width // 8)
    if isinstance(element, ComplexType | VectorType):
        count = 2 if isinstance(element, ComplexType) else prod(element.shape)
        return count * (element_bytes(element.element) or 0) or None
    return None


def is_bit(element: Type) -> bool:
    """Whether it is i1, si1 or ui1, of which LLVM 22 puts eight in a byte of hexadecimal data."""
    return isinstance(element, IntegerType) and element.width == 1


def pack_bits(elements: bytes) -> bytes:
    """A bit for each byte, which is set unless that is zero. The first is the lowest."""
    bits = elements.translate(b"0" + b"1" * 255)
    return int(bits[::-1], 2).to_bytes((len(bits) + 7) // 8, "little")


def unpack_bits(data: bytes, count: int) -> bytes:
    """The inverse of `pack_bits`."""
    return bytes(data[n >> 3] >> n % 8 & 1 for n in range(count))


def _nest(items: list[str], shape: Sequence[int]) -> str:
    if not items:
        return ""
    for size in reversed(shape):
        items = [f"[{', '.join(items[at : at + size])}]" for at in range(0, len(items), size)]
    return items[0]


class DenseElementsAttr(TypedAttr):
    """Numbers, held as upper-case hex of their little-endian bytes so that weights stay text.

    A splat holds one element. An i1 takes a whole byte.
    """

    type: ShapedType

    def __init__(self, type_: ShapedType, digits: str) -> None:
        _, size, parts = scalar_layout(type_.element)
        first = digits[: 2 * size * parts]
        self.type = type_
        self.is_splat = (
            bool(first)
            and digits.startswith((first * 16)[: len(digits)])
            and digits == first * (len(digits) // len(first))
        )
        self.digits = first if self.is_splat else digits

    @staticmethod
    def of(type_: ShapedType, scalars: Sequence[IntegerAttr | FloatAttr]) -> "DenseElementsAttr":
        """The attribute with these scalars in row-major order, or a splat of one element."""
        bits = [s.bits if isinstance(s, FloatAttr) else s.unsigned for s in scalars]
        return DenseElementsAttr.of_bits(type_, bits)

    @staticmethod
    def of_bits(type_: ShapedType, bits: Sequence[int]) -> "DenseElementsAttr":
        _, size, _ = scalar_layout(type_.element)
        return DenseElementsAttr(
            type_, b"".join(n.to_bytes(size, "little") for n in bits).hex().upper()
        )

    def scalars(self) -> list[IntegerAttr | FloatAttr]:
        """The stored scalars: one element's worth for a splat, and two for each complex number."""
        scalar, size, _ = scalar_layout(self.type.element)
        data = bytes.fromhex(self.digits)
        return [
            scalar_attr(int.from_bytes(data[at : at + size], "little"), scalar)
            for at in range(0, len(data), size)
        ]

    def integers(self) -> list[int]:
        """Every element of a small integer tensor."""
        values = [int(scalar.value) for scalar in self.scalars()]
        return values * self.type.element_count if self.is_splat else values

    @property
    def splat_value(self) -> IntegerAttr | FloatAttr | None:
        is_real = not isinstance(self.type.element, ComplexType)
        return self.scalars()[0] if self.is_splat and is_real else None

    def literal(
        self, allow_hex: bool = True, show_hex: Callable[[str], str] = str, packs_bits: bool = True
    ) -> str:
        """The text in `dense<...>`. Without `packs_bits`, a hexadecimal i1 takes a byte."""
        if allow_hex and not self.is_splat and self.type.element_count > MOST_ELEMENTS_AS_TEXT:
            digits = self.digits
            if packs_bits and is_bit(self.type.element):
                digits = pack_bits(bytes.fromhex(digits)).hex().upper()
            return f'"0x{show_hex(digits)}"'
        items = [scalar.literal for scalar in self.scalars()]
        if isinstance(self.type.element, ComplexType):
            items = [f"({re},{im})" for re, im in zip(items[::2], items[1::2], strict=True)]
        return items[0] if self.is_splat else _nest(items, self.type.shape)

    def spell(
        self, nested: Speller, show_hex: Callable[[str], str] = str, packs_bits: bool = True
    ) -> str:
        return f"dense<{self.literal(True, show_hex, packs_bits)}> : {nested(self.type)}"


class DenseStringsAttr(TypedAttr):
    type: ShapedType

    def __init__(self, type_: ShapedType, strings: tuple[str, ...]) -> None:
        self.type = type_
        self.strings = strings[:1] if len(set(strings)) == 1 else strings

    def literal(self) -> str:
        items = [quote(string) for string in self.strings]
        return items[0] if len(items) == 1 else _nest(items, self.type.shape)

    def spell(self, nested: Speller) -> str:
        return f"dense<{self.literal()}> : {nested(self.type)}"


class SparseElementsAttr(TypedAttr):
    type: ShapedType

    def __init__(
        self,
        type_: ShapedType,
        indices: DenseElementsAttr,
        values: DenseElementsAttr | DenseStringsAttr,
    ) -> None:
        self.type = type_
        self.indices = indices
        self.values = values

    def spell(self, nested: Speller, packs_bits: bool = True) -> str:
        indices, values = self.indices.literal(allow_hex=False), self.values
        listed = (
            values.literal(packs_bits=packs_bits)
            if isinstance(values, DenseElementsAttr)
            else values.literal()
        )
        body = f"{indices}, {listed}" if indices else ""
        return f"sparse<{body}> : {nested(self.type)}"


ELIDED = "__elided__"
"""The key of every resource whose elements were left out in printing."""


class DenseResourceAttr(TypedAttr):
    """Elements that stand under `key` in the file's resource section."""

    type: ShapedType

    def __init__(self, type_: ShapedType, key: str) -> None:
        self.type = type_
        self.key = key

    def spell(self, nested: Speller) -> str:
        return f"dense_resource<{quote_unless_bare(self.key)}> : {nested(self.type)}"
