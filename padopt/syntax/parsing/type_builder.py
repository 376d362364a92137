"""The rules of grammars/terms.lark for types."""

import re
from typing import Any

from padopt.ir import types
from padopt.ir.attributes import AffineMapAttr, DialectAttr, IntegerAttr, StridedLayoutAttr
from padopt.ir.floats import FLOAT_FORMATS
from padopt.ir.interning import Attribute, Type
from padopt.syntax.lexing.grammar import Token
from padopt.syntax.lexing.lexer import abbreviate
from padopt.syntax.lexing.literals import BadTerm, size
from padopt.syntax.limits import MAX_INTEGER_WIDTH

_INTEGER_TYPE = re.compile(r"([su]?)i([0-9]+)")
_DIM = re.compile(r"\[?\s*[0-9]+|[?*]")
_VECTOR_ELEMENTS = (types.IntegerType, types.IndexType, types.FloatType, types.DialectType)
_TENSOR_ELEMENTS = (*_VECTOR_ELEMENTS, types.ComplexType, types.VectorType)
_MEMREF_ELEMENTS = (*_TENSOR_ELEMENTS, types.MemRefType, types.UnrankedMemRefType)


def scalar_type(word: str, offset: int = 0) -> Type | None:
    if found := _INTEGER_TYPE.fullmatch(word):
        width = size(found[2], offset)
        if width > MAX_INTEGER_WIDTH:
            raise BadTerm(f"integers are limited to {MAX_INTEGER_WIDTH} bits", offset, "limit")
        sign: Any = found[1]
        return types.IntegerType(width, sign)
    if word in FLOAT_FORMATS:
        return types.FloatType(word)
    return {"index": types.INDEX, "none": types.NONE}.get(word)


def _shape(head: Token) -> types.Shape | None:
    """The dims that follow `tensor<`, or None for `*`."""
    dims = _DIM.findall(head.value)
    if dims == ["*"]:
        return None
    if "*" in dims:
        raise BadTerm("'*' must be the only dim of an unranked type", head.offset)
    return tuple(types.DYNAMIC if d == "?" else size(d.lstrip("["), head.offset) for d in dims)


def _check_element(head: Token, element: Type, allowed: tuple[type, ...]) -> None:
    if not isinstance(element, allowed):
        raise BadTerm(f"{element} cannot be the element of a {head.type.lower()}", head.offset)


def _layout_rank(attribute: Attribute) -> int | None:
    if isinstance(attribute, AffineMapAttr):
        return attribute.value.num_dims
    return len(attribute.strides) if isinstance(attribute, StridedLayoutAttr) else None


class TypeBuilder:
    def scalar_type(self, children: list[Token]) -> Type:
        word = children[0]
        found = scalar_type(word.value, word.offset)
        if found is None:
            raise BadTerm(f"'{abbreviate(word.value)}' is not a type or an attribute", word.offset)
        return found

    def dialect_type(self, children: list[Token]) -> Type:
        return types.DialectType(*children[0].value)

    def tensor_type(self, children: list[Any]) -> Type:
        head, element, encoding = children
        _check_element(head, element, _TENSOR_ELEMENTS)
        shape = _shape(head)
        if shape is not None:
            return types.TensorType(shape, element, encoding)
        if encoding is not None:
            raise BadTerm("an unranked tensor cannot have an encoding", head.offset)
        return types.UnrankedTensorType(element)

    def memref_type(self, children: list[Any]) -> Type:
        head, element, *rest = children
        _check_element(head, element, _MEMREF_ELEMENTS)
        shape = _shape(head)
        # Only its place, before a memory space, shows that another dialect's attribute is a layout.
        is_foreign = len(rest) == 2 and isinstance(rest[0], DialectAttr) and shape is not None
        has_layout = is_foreign or (rest and _layout_rank(rest[0]) is not None)
        layout = rest.pop(0) if has_layout else None
        space = rest.pop(0) if rest else None
        if rest or (space and _layout_rank(space) is not None):
            raise BadTerm("a memref has at most a layout and then a memory space", head.offset)
        if isinstance(space, IntegerAttr) and space.value == 0:
            space = None
        if is_foreign and space is None:
            # A memory space of 0 is not printed, so this attribute reads back as the memory space.
            layout, space = None, layout
        if layout and not is_foreign and (shape is None or _layout_rank(layout) != len(shape)):
            raise BadTerm("the layout does not fit the rank of this memref", head.offset)
        if shape is None:
            return types.UnrankedMemRefType(element, space)
        is_identity = isinstance(layout, AffineMapAttr) and layout.value.is_identity
        return types.MemRefType(shape, element, None if is_identity else layout, space)

    def vector_type(self, children: list[Any]) -> Type:
        head, element = children
        _check_element(head, element, _VECTOR_ELEMENTS)
        shape = _shape(head) or ()
        if 0 in shape:
            raise BadTerm("the sizes of a vector must be positive", head.offset)
        scalable = tuple(n for n, d in enumerate(_DIM.findall(head.value)) if d[0] == "[")
        return types.VectorType(shape, element, scalable)

    def complex_type(self, children: list[Type]) -> Type:
        if not isinstance(children[0], types.IntegerType | types.FloatType):
            raise BadTerm(f"{children[0]} cannot be the element of a complex number")
        return types.ComplexType(children[0])

    def tuple_type(self, children: list[Any]) -> Type:
        return types.TupleType(children[0])

    def function_type(self, children: list[Any]) -> Type:
        return types.FunctionType(*children)

    types = tuple
