"""Turns the literal inside `dense<...>` or `sparse<...>` into an attribute of a given type."""

from binascii import a2b_hex
from typing import NamedTuple

from padopt.ir.elements import (
    DenseElementsAttr,
    DenseStringsAttr,
    SparseElementsAttr,
    is_bit,
    scalar_layout,
    unpack_bits,
)
from padopt.ir.interning import Type
from padopt.ir.types import (
    I64,
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    Shape,
    ShapedType,
    TensorType,
)
from padopt.syntax.lexing.grammar import Token
from padopt.syntax.lexing.literals import BadTerm, Number, unquote

ElementLiteral = Number | Token
"""One element of a literal. A Token is `true`, `false` or a string."""


class UnpackedBits(BadTerm):
    """Hexadecimal i1 elements that take a byte each, as they do from LLVM 24 on."""


class Complex(NamedTuple):
    real: ElementLiteral
    imaginary: ElementLiteral


class ElementList(NamedTuple):
    shape: Shape
    items: list[ElementLiteral | Complex]


Elements = ElementLiteral | Complex | ElementList


def element_list(children: list[Elements]) -> ElementList:
    rows = [c if isinstance(c, ElementList) else ElementList((), [c]) for c in children]
    if any(row.shape != rows[0].shape for row in rows):
        raise BadTerm("the rows of this tensor literal differ in shape")
    inner = rows[0].shape if rows else ()
    return ElementList((len(rows), *inner), [item for row in rows for item in row.items])


def scalar_bits(scalar: ElementLiteral | Complex, type_: Type) -> int:
    if isinstance(scalar, Number):
        return scalar.bits(type_)
    if isinstance(scalar, Complex) or scalar.type == "STRING" or getattr(type_, "width", 0) != 1:
        raise BadTerm(f"expected a number of type {type_}")
    return int(scalar.type == "TRUE")


def static_type(type_: Type) -> ShapedType:
    if not (isinstance(type_, ShapedType) and type_.is_static):
        raise BadTerm(f"elements need a type with a static shape, not {type_}")
    return type_


def _is_string(literal: object) -> bool:
    return isinstance(literal, Token) and literal.type == "STRING"


def dense(
    literal: Elements | None, type_: ShapedType, packs_bits: bool = True
) -> DenseElementsAttr | DenseStringsAttr:
    if isinstance(literal, ElementList) and literal.shape != type_.shape:
        raise BadTerm(f"this literal has the shape {list(literal.shape)}, but its type is {type_}")
    if literal is None and type_.element_count:
        raise BadTerm(f"this literal is empty, but its type is {type_}")
    items = literal.items if isinstance(literal, ElementList) else [literal] if literal else []
    element = type_.element
    if not isinstance(element, IntegerType | IndexType | FloatType | ComplexType):
        strings = [item for item in items if isinstance(item, Token) and _is_string(item)]
        if len(strings) != len(items):
            raise BadTerm(f"elements of type {element} must be strings")
        return DenseStringsAttr(type_, tuple(unquote(s.value, s.offset) for s in strings))
    if isinstance(literal, Token) and _is_string(literal):
        return _from_hex(literal, type_, packs_bits)
    if isinstance(element, ComplexType):
        if not all(isinstance(item, Complex) for item in items):
            raise BadTerm("expected complex elements, as in (1.0, 0.0)")
        items = [part for item in items if isinstance(item, Complex) for part in item]
        element = element.element
    return DenseElementsAttr.of_bits(type_, [scalar_bits(item, element) for item in items])


def _from_hex(literal: Token, type_: ShapedType, packs_bits: bool) -> DenseElementsAttr:
    digits: str = literal.value[3:-1]
    try:
        data = a2b_hex(digits if literal.value.startswith('"0x') else "?")
    except ValueError:
        raise BadTerm("expected pairs of hexadecimal digits after 0x", literal.offset) from None
    if any(letter in digits for letter in "abcdef"):
        digits = digits.upper()
    count = type_.element_count
    if is_bit(type_.element):
        if digits in ("00", "FF"):
            return DenseElementsAttr.of_bits(type_, [digits == "FF"])
        if len(digits) == (count + 7) // 8 * 2:
            return DenseElementsAttr(type_, unpack_bits(data, count).hex())
        if len(data) in (1, count):
            if packs_bits:
                raise UnpackedBits("these i1 elements take a byte each", literal.offset)
            return DenseElementsAttr.of_bits(type_, [byte != 0 for byte in data])
    else:
        _, size, parts = scalar_layout(type_.element)
        if len(digits) in (2 * size * parts, 2 * size * parts * count):
            return DenseElementsAttr(type_, digits)
    raise BadTerm(f"{len(digits)} hexadecimal digits do not fill a {type_}", literal.offset)


def sparse(
    indices: Elements | None, values: Elements | None, type_: ShapedType, packs_bits: bool = True
) -> SparseElementsAttr:
    lone = (int(indices is not None), type_.rank)
    shape = indices.shape if isinstance(indices, ElementList) else lone
    if shape[1:] != (type_.rank,) and (len(shape), type_.rank) != (1, 1):
        raise BadTerm(f"each index of this sparse literal needs {type_.rank} numbers")
    places = dense(indices, TensorType(shape, I64))
    assert isinstance(places, DenseElementsAttr)
    if any(not 0 <= n < type_.shape[at % type_.rank] for at, n in enumerate(places.integers())):
        raise BadTerm(f"an index of this sparse literal is outside {type_}")
    return SparseElementsAttr(
        type_, places, dense(values, TensorType(shape[:1], type_.element), packs_bits)
    )
