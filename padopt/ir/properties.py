"""The properties that an op class declares: attributes, read and set as Python values."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypeVar

from padopt.affine import AffineMap
from padopt.ir.attributes import (
    UNIT,
    AffineMapAttr,
    ArrayAttr,
    DenseArrayAttr,
    DialectAttr,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
    TypeAttr,
)
from padopt.ir.enums import DialectEnum
from padopt.ir.interning import Attribute, Type
from padopt.ir.protocols import Invalid
from padopt.ir.types import I1, I64
from padopt.memo import memoized

if TYPE_CHECKING:
    from padopt.ir.operation import Operation

T = TypeVar("T")
A = TypeVar("A", bound=Attribute)

Style = Literal["attribute", "integer", "integers", "keyword", "symbol", "string", "angles", "flag"]
"""How `{name}` in a format spells the property."""


class Field:
    name = ""
    position = 0

    def changed(self, **members: Any) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), **members)
        return twin

    def bound(self, name: str) -> Self:
        """A copy for one op class, where its position may differ from that in a base class."""
        return self.changed(name=name)


class Property(Field, Generic[T]):
    """An op's inherent attribute. It is required, unless `optional`, `default` or `implied`."""

    key = ""
    is_required = True
    is_stored_by_default = False
    usual: Attribute | None = None
    """The value that the custom form does not print."""
    absent: Any = None
    cases: Sequence[str] = ()

    def __init__(
        self,
        description: str,
        accepts: Callable[[Any], bool],
        decode: Callable[[Any], T],
        encode: Callable[[Any], Attribute],
        style: Style = "attribute",
    ) -> None:
        self.description = description
        self.accepts = accepts
        self.decode = decode
        self.encode = encode
        self.style = style

    def __get__(self, op: "Operation", owner: object) -> T:
        attribute = op.attributes.get(self.key)
        return self.absent if attribute is None else self.decode(attribute)

    def bound(self, name: str) -> Self:
        return self.changed(name=name, key=self.key or name)

    def stored_as(self, key: str) -> Self:
        """This property under `key`, for one whose name in MLIR is not the field's name."""
        return self.changed(key=key)

    def optional(self) -> "Property[T | None]":
        return self.changed(is_required=False)  # type: ignore[return-value]

    def implied(self, value: T) -> Self:
        """This property made optional: where it is absent, it reads as `value`."""
        return self.changed(is_required=False, absent=value, usual=self.encode(value))

    def default(self, value: T) -> Self:
        """This property with a default, which is stored on every op that is made without it."""
        return self.implied(value).changed(is_stored_by_default=True)

    def store(self, attributes: dict[str, Attribute], value: T | None) -> None:
        if value is None or (self.style == "flag" and not value):
            attributes.pop(self.key, None)
        else:
            attributes[self.key] = self.encode(value)

    def verify(self, attributes: dict[str, Attribute]) -> None:
        attribute = attributes.get(self.key)
        if attribute is None and self.is_required:
            raise Invalid(f"requires attribute '{self.key}'")
        if attribute is not None and not self.accepts(attribute):
            raise Invalid(f"attribute '{self.key}' must be {self.description}")


_value: Callable[[Any], Any] = attrgetter("value")


def _is_a(kind: type) -> Callable[[Any], bool]:
    return lambda attribute: isinstance(attribute, kind)


def attribute(kind: type[A], description: str = "") -> Property[A]:
    """A property whose Python value is the attribute itself."""
    return Property(description or f"a {kind.__name__}", _is_a(kind), lambda a: a, lambda a: a)


def flag() -> Property[bool]:
    made = Property("a unit attribute", lambda a: a is UNIT, bool, lambda _: UNIT, "flag")
    return made.changed(is_required=False, absent=False)


def integer(type_: Type = I64) -> Property[int]:
    return Property(
        f"an integer of type {type_}",
        lambda a: isinstance(a, IntegerAttr) and a.type is type_,
        _value,
        lambda value: IntegerAttr(value, type_),
        "integer",
    )


def boolean() -> Property[bool]:
    base = integer(I1)
    return Property("true or false", base.accepts, lambda a: bool(a.value), base.encode)


def dense_integers(element: Type = I64) -> Property[tuple[int, ...]]:
    """`array<i64: 1, 2>`, which a format spells `[1, 2]`."""
    return Property(
        f"an array<{element}>",
        lambda a: isinstance(a, DenseArrayAttr) and a.element is element,
        attrgetter("values"),
        lambda values: DenseArrayAttr(element, tuple(values)),
        "integers",
    )


def array_of(item: Property[T]) -> Property[tuple[T, ...]]:
    @memoized
    def decode(array: ArrayAttr) -> tuple[T, ...]:
        return tuple(map(item.decode, array.items))

    return Property(
        f"an array in which each item is {item.description}",
        lambda a: isinstance(a, ArrayAttr) and all(map(item.accepts, a.items)),
        decode,
        lambda values: ArrayAttr(tuple(map(item.encode, values))),
    )


def string() -> Property[str]:
    return Property("a string", _is_a(StringAttr), _value, StringAttr)


def bare_string() -> Property[str]:
    """A string, which a format spells without the `: type` that an attribute may have."""
    return string().changed(style="string")


def symbol_name() -> Property[str]:
    """A string, which a format spells `@name`."""
    return string().changed(style="symbol")


def symbol_ref() -> Property[tuple[str, ...]]:
    return Property("a symbol reference", _is_a(SymbolRefAttr), lambda a: a.path, SymbolRefAttr)


def type_value() -> Property[Type]:
    return Property("a type", _is_a(TypeAttr), _value, TypeAttr)


def affine_map() -> Property[AffineMap]:
    return Property("an affine map", _is_a(AffineMapAttr), _value, AffineMapAttr)


def keyword(*cases: str, type_: Type = I64, first: int = 0) -> Property[str]:
    """An integer that numbers the cases, which a format spells as a bare word."""
    return Property(
        f"an {type_} from {first} to {first + len(cases) - 1}",
        lambda a: integer(type_).accepts(a) and 0 <= a.value - first < len(cases),
        lambda a: cases[a.value - first],
        lambda case: IntegerAttr(cases.index(case) + first, type_),
        "keyword",
    ).changed(cases=cases)


def enum(kind: DialectEnum) -> Property[str]:
    """`#arith.fastmath<nnan,ninf>`, read as "nnan,ninf"; a format spells it `<nnan,ninf>`."""
    return Property(
        f"a #{kind.name} attribute",
        lambda a: isinstance(a, DialectAttr) and a.name == kind.name,
        lambda a: a.body[1:-1],
        kind.attribute,
        "angles",
    )
