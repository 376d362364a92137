"""The rules of grammars/terms.lark for attributes, locations and resources."""

from typing import Any

from padopt.ir import attributes as attrs
from padopt.ir import locations
from padopt.ir.elements import DenseResourceAttr
from padopt.ir.interning import Attribute
from padopt.ir.registry import find_enum
from padopt.ir.types import DYNAMIC, F64, I64, FloatType, IntegerType, ShapedType
from padopt.syntax.lexing.grammar import Token
from padopt.syntax.lexing.lexer import abbreviate
from padopt.syntax.lexing.literals import BadTerm, Number, size, unquote
from padopt.syntax.parsing import element_literals
from padopt.syntax.parsing.affine_builder import AffineBuilder
from padopt.syntax.parsing.type_builder import TypeBuilder

_KEYWORDS = {"true": attrs.TRUE, "false": attrs.FALSE, "unit": attrs.UNIT}


def _text(token: Token) -> str:
    return unquote(token.value, token.offset)


class TermBuilder(TypeBuilder, AffineBuilder):
    resources = dict

    def __init__(self, packs_bits: bool = True) -> None:
        self._packs_bits = packs_bits

    def first(self, children: list[Any]) -> Any:
        return children[0]

    def resolved(self, children: list[Token]) -> Any:
        return children[0].value

    def type_attribute(self, children: list[Any]) -> Attribute:
        return attrs.TypeAttr(children[0])

    def dialect_attribute(self, children: list[Any]) -> Attribute:
        name, body = children[0].value
        kind = find_enum(name)
        try:
            return (
                kind.attribute(body[1:-1]) if kind else attrs.DialectAttr(name, body, children[1])
            )
        except ValueError as fault:
            raise BadTerm(str(fault), children[0].offset) from None

    def number(self, children: list[Any]) -> Number:
        return Number(children[0] is not None, children[1].value, children[1].offset)

    def number_attribute(self, children: list[Any]) -> Attribute:
        number, type_ = children
        type_ = type_ or (F64 if number.is_float else I64)
        return attrs.scalar_attr(number.bits(type_), type_)

    def keyword_attribute(self, children: list[Token]) -> Attribute:
        return _KEYWORDS[children[0].value]

    def string_attribute(self, children: list[Any]) -> Attribute:
        return attrs.StringAttr(_text(children[0]), children[1])

    def symbol_attribute(self, children: list[Token]) -> Attribute:
        return attrs.SymbolRefAttr(tuple(unquote(name.value[1:], name.offset) for name in children))

    def array(self, children: list[Attribute]) -> Attribute:
        return attrs.ArrayAttr(tuple(children))

    def key(self, children: list[Token]) -> Token:
        if children[0].value == '""':
            raise BadTerm("a name cannot be empty", children[0].offset)
        return children[0]

    def entry(self, children: list[Any]) -> tuple[Token, Attribute]:
        return children[0], children[1] or attrs.UNIT

    def dictionary(self, children: list[tuple[Token, Attribute]]) -> Attribute:
        entries: dict[str, Attribute] = {}
        for key, value in children:
            if _text(key) in entries:
                raise BadTerm(f"duplicate key '{abbreviate(_text(key))}'", key.offset)
            entries[_text(key)] = value
        return attrs.DictionaryAttr.of(entries)

    def dense_array(self, children: list[Any]) -> Attribute:
        element, *items = children
        if not isinstance(element, IntegerType | FloatType) or (
            element.width != 1 and element.width % 8
        ):
            raise BadTerm(f"{element} cannot be the element of an array<...>")
        bits = [element_literals.scalar_bits(item, element) for item in items]
        if isinstance(element, IntegerType):
            bits = [attrs.IntegerAttr(number, element).value for number in bits]
        return attrs.DenseArrayAttr(element, tuple(bits))

    def complex_element(self, children: list[Any]) -> element_literals.Complex:
        return element_literals.Complex(*children)

    element_list = staticmethod(element_literals.element_list)

    def dense(self, children: list[Any]) -> Attribute:
        return element_literals.dense(
            children[0], element_literals.static_type(children[1]), self._packs_bits
        )

    def sparse(self, children: list[Any]) -> Attribute:
        indices, values, type_ = children
        return element_literals.sparse(
            indices, values, element_literals.static_type(type_), self._packs_bits
        )

    def dense_resource(self, children: list[Any]) -> Attribute:
        key, type_ = children
        if not isinstance(type_, ShapedType):
            raise BadTerm(f"a resource needs a shaped type, not {type_}", key.offset)
        return DenseResourceAttr(type_, _text(key))

    def stride(self, children: list[Number]) -> int:
        return attrs.to_signed(children[0].bits(I64), 64) if children else DYNAMIC

    def offset(self, children: list[Any]) -> int:
        if children and children[0].value != "offset":
            raise BadTerm("expected 'offset'", children[0].offset)
        return children[1] if children else 0

    def strided(self, children: list[int]) -> Attribute:
        return attrs.StridedLayoutAttr(tuple(children[:-1]), children[-1])

    def distinct(self, children: list[Any]) -> Attribute:
        number, value = children
        return attrs.DistinctAttr(size(number.value, number.offset), value or attrs.UNIT)

    def location_alias(self, children: list[Token]) -> Attribute:
        if not isinstance(children[0].value, locations.LocationAttr):
            raise BadTerm("expected this alias to be a location", children[0].offset)
        return children[0].value

    def unknown_location(self, children: list[Token]) -> Attribute:
        if children[0].value != "unknown":
            raise BadTerm("expected a location", children[0].offset)
        return locations.UnknownLoc()

    def name_location(self, children: list[Any]) -> Attribute:
        return locations.NameLoc(_text(children[0]), children[1] or locations.UnknownLoc())

    def file_location(self, children: list[Any]) -> Attribute:
        numbers: list[Any] = [
            n and size(n.value, n.offset) for n in (*children[1:3], *children[4:])
        ]
        line, column, end_line, end_column = numbers
        start = (line, column or 0)
        end = start if end_column is None else (line if end_line is None else end_line, end_column)
        return locations.FileLoc(_text(children[0]), start, end)

    def call_site(self, children: list[Any]) -> Attribute:
        return locations.CallSiteLoc(children[0], children[2])

    def fused_location(self, children: list[Any]) -> Attribute:
        metadata, *given = children
        parts: list[locations.LocationAttr] = []
        for part in given:
            if isinstance(part, locations.FusedLoc) and part.metadata is metadata:
                parts += part.parts
            elif not isinstance(part, locations.UnknownLoc):
                parts.append(part)
        unique = tuple(dict.fromkeys(parts)) or (locations.UnknownLoc(),)
        return locations.FusedLoc(unique, metadata) if metadata or unique[1:] else unique[0]

    def resource(self, children: list[Any]) -> tuple[str, Any]:
        key, value = children
        return _text(key), value.value if isinstance(value, Token) else value
