"""The builtin types. Compare them with `is` or `==`."""

import math
from collections.abc import Iterable, Sequence
from typing import Final, Literal, Self

from padopt.ir.floats import FLOAT_FORMATS
from padopt.ir.interning import Attribute, Speller, Type

DYNAMIC: Final = -(2**63)
"""Stands for `?` in a shape, and for "see the operands" in a list of static sizes."""

Shape = tuple[int, ...]


class IntegerType(Type):
    def __init__(self, width: int, sign: Literal["", "s", "u"] = "") -> None:
        self.width = width
        self.sign = sign

    def spell(self, nested: Speller) -> str:
        return f"{self.sign}i{self.width}"


class IndexType(Type):
    width = 64

    def spell(self, nested: Speller) -> str:
        return "index"


class FloatType(Type):
    def __init__(self, name: str) -> None:
        self.name = name
        self.format = FLOAT_FORMATS[name]
        self.width = self.format.width

    def spell(self, nested: Speller) -> str:
        return self.name


class NoneType(Type):
    def spell(self, nested: Speller) -> str:
        return "none"


class UnknownType(Type):
    """The type of an unknown op's value, until a known op uses that value."""

    def spell(self, nested: Speller) -> str:
        return "<<unknown type>>"


class DialectType(Type):
    """`!name<body>`, kept as text. `body` includes its brackets, or is empty."""

    def __init__(self, name: str, body: str = "") -> None:
        self.name = name
        self.body = body

    def spell(self, nested: Speller) -> str:
        return f"!{self.name}{self.body}"


class ComplexType(Type):
    def __init__(self, element: Type) -> None:
        self.element = element

    def spell(self, nested: Speller) -> str:
        return f"complex<{nested(self.element)}>"


class TupleType(Type):
    def __init__(self, members: tuple[Type, ...]) -> None:
        self.members = members

    def spell(self, nested: Speller) -> str:
        return f"tuple<{', '.join(map(nested, self.members))}>"


class FunctionType(Type):
    def __init__(self, inputs: tuple[Type, ...], outputs: tuple[Type, ...]) -> None:
        self.inputs = inputs
        self.outputs = outputs

    def spell(self, nested: Speller) -> str:
        inputs = ", ".join(map(nested, self.inputs))
        return f"({inputs}) -> {spell_results(self.outputs, nested)}"


def spell_results(types: Sequence[Type], nested: Speller) -> str:
    """What follows `->`: one type stands bare unless it has an arrow of its own."""
    text = ", ".join(map(nested, types))
    return text if len(types) == 1 and not isinstance(types[0], FunctionType) else f"({text})"


class ContainerType(Type):
    """A tensor, memref or vector, ranked or not."""

    element: Type

    def with_element(self, element: Type) -> Self:
        fields = {**vars(self), "element": element}
        return type(self)(*fields.values())


class ShapedType(ContainerType):
    """A container of known rank."""

    shape: Shape

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_static(self) -> bool:
        return DYNAMIC not in self.shape

    @property
    def element_count(self) -> int:
        """The number of elements. The shape must be static."""
        return math.prod(self.shape)

    def with_shape(self, shape: Iterable[int]) -> Self:
        fields = {**vars(self), "shape": tuple(shape)}
        return type(self)(*fields.values())

    def _spell_shape(self, nested: Speller) -> str:
        sizes = "".join("?x" if size == DYNAMIC else f"{size}x" for size in self.shape)
        return sizes + nested(self.element)


class TensorType(ShapedType):
    def __init__(self, shape: Shape, element: Type, encoding: Attribute | None = None) -> None:
        self.shape = shape
        self.element = element
        self.encoding = encoding

    def spell(self, nested: Speller) -> str:
        text = self._spell_shape(nested)
        return f"tensor<{text}, {nested(self.encoding)}>" if self.encoding else f"tensor<{text}>"


class UnrankedTensorType(ContainerType):
    def __init__(self, element: Type) -> None:
        self.element = element

    def spell(self, nested: Speller) -> str:
        return f"tensor<*x{nested(self.element)}>"


class MemRefType(ShapedType):
    """A ranked memref. `layout` is None for the identity, and `space` for the default space."""

    def __init__(
        self,
        shape: Shape,
        element: Type,
        layout: Attribute | None = None,
        space: Attribute | None = None,
    ) -> None:
        self.shape = shape
        self.element = element
        self.layout = layout
        self.space = space

    def spell(self, nested: Speller) -> str:
        text = self._spell_shape(nested)
        rest = "".join(
            f", {part.spell_short(nested)}" for part in (self.layout, self.space) if part
        )
        return f"memref<{text}{rest}>"


class UnrankedMemRefType(ContainerType):
    def __init__(self, element: Type, space: Attribute | None = None) -> None:
        self.element = element
        self.space = space

    def spell(self, nested: Speller) -> str:
        space = f", {self.space.spell_short(nested)}" if self.space else ""
        return f"memref<*x{nested(self.element)}{space}>"


class VectorType(ShapedType):
    """A vector. `scalable` holds the positions of the dims that are written `[n]`."""

    def __init__(self, shape: Shape, element: Type, scalable: tuple[int, ...] = ()) -> None:
        self.shape = shape
        self.element = element
        self.scalable = scalable

    def spell(self, nested: Speller) -> str:
        sizes = (f"[{n}]x" if d in self.scalable else f"{n}x" for d, n in enumerate(self.shape))
        return f"vector<{''.join(sizes)}{nested(self.element)}>"


INDEX: Final = IndexType()
NONE: Final = NoneType()
UNKNOWN: Final = UnknownType()
I1: Final = IntegerType(1)
I8: Final = IntegerType(8)
I32: Final = IntegerType(32)
I64: Final = IntegerType(64)
F32: Final = FloatType("f32")
F64: Final = FloatType("f64")


def element_of(type_: Type) -> Type:
    """The element type of a container; any other type is its own element."""
    return type_.element if isinstance(type_, ContainerType) else type_


def with_element(type_: Type, element: Type) -> Type:
    """The same container with other elements, or `element` itself in place of a scalar."""
    return type_.with_element(element) if isinstance(type_, ContainerType) else element


def shapes_agree(first: Sequence[int], second: Sequence[int]) -> bool:
    """Whether the two could be the same shape at run time."""
    return len(first) == len(second) and all(
        a == b or DYNAMIC in (a, b) for a, b in zip(first, second, strict=True)
    )
