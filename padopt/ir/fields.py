"""The named operands, results, regions and successors that an op class declares."""

from collections.abc import Callable, Iterable, Sequence, Sized
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

from padopt.ir.attributes import DenseArrayAttr
from padopt.ir.blocks import Block, Region
from padopt.ir.constraints import ANY, Constraint
from padopt.ir.interning import Attribute, Type
from padopt.ir.properties import Field, Property
from padopt.ir.protocols import Invalid
from padopt.ir.types import I32, UNKNOWN
from padopt.ir.values import Value, type_of

if TYPE_CHECKING:
    from padopt.ir.operation import Operation

SEGMENT_SIZES = "operandSegmentSizes"
F = TypeVar("F", bound=Field)


def segment_sizes(groups: Iterable[Sized]) -> DenseArrayAttr:
    return DenseArrayAttr(I32, tuple(map(len, groups)))


class ValueField(Field):
    """A named group of an op's operands or results.

    `constraint` is a set of types, or the one type. With `like`, the type is that of another
    operand, result or typed property, put through `via`; it is then inferred where a format or
    `create` leaves it out, and verified.
    """

    arity: ClassVar[Literal["one", "optional", "many"]] = "one"
    is_result: ClassVar[bool] = False

    def __init__(
        self,
        constraint: Constraint | Type = ANY,
        *,
        like: str | None = None,
        via: Callable[[Type], Type] | None = None,
    ) -> None:
        self.fixed_type = constraint if isinstance(constraint, Type) else None
        self.constraint = ANY if isinstance(constraint, Type) else constraint
        self.like = like
        self.via = via
        # Set by the schema. A lone value at a known place has an `index`.
        self.index: int | None = 0
        self.span: slice | None = slice(0, 1)

    def values(self, op: "Operation") -> Sequence[Value]:
        values = op.results if self.is_result else op.operands
        if self.span is not None:
            return values[self.span]
        sizes: Any = op.attributes[SEGMENT_SIZES]
        starts = sizes.running_totals
        return values[starts[self.position] : starts[self.position + 1]]

    def derive(self, model: Sequence[Type], count: int) -> list[Type]:
        """The types of `count` values, from the types of the field that this one is like."""
        types = [self.via(type_) for type_ in model] if self.via else list(model)
        return types * count if len(types) == 1 else types


class Operand(ValueField):
    def __get__(self, op: "Operation", owner: object) -> Value:
        return self.values(op)[0] if self.index is None else op.operands[self.index]


class OptionalOperand(ValueField):
    arity = "optional"

    def __get__(self, op: "Operation", owner: object) -> Value | None:
        return next(iter(self.values(op)), None)


class Operands(ValueField):
    """Variadic operands. Two optional or variadic fields give an op `operandSegmentSizes`."""

    arity = "many"

    def __get__(self, op: "Operation", owner: object) -> Sequence[Value]:
        return self.values(op)


class Result(ValueField):
    is_result = True

    def __get__(self, op: "Operation", owner: object) -> Value:
        return op.results[self.index or 0]


class Results(ValueField):
    """Variadic results. An op has at most one such field, which must not be named `results`."""

    arity = "many"
    is_result = True

    def __get__(self, op: "Operation", owner: object) -> Sequence[Value]:
        return self.values(op)


class Body(Field):
    """A region of one block, of at most one ("optional"), or of any number.

    `terminator` names the op that must end its blocks. If that is `implicit`, the custom form
    may leave it out when it has no operands.
    """

    def __init__(
        self,
        terminator: str | None = None,
        *,
        implicit: bool = False,
        blocks: Literal["one", "optional", "any"] = "one",
    ) -> None:
        self.terminator = terminator
        self.implicit = implicit
        self.blocks = blocks

    def __get__(self, op: "Operation", owner: object) -> Region:
        return op.regions[self.position]


class Successor(Field):
    def __get__(self, op: "Operation", owner: object) -> Block:
        return op.successors[self.position]


class Schema:
    """The fields of one op class, in the order of declaration, inherited ones first.

    A class may set `more_regions` or `more_successors` to allow any number after those declared.
    """

    def __init__(self, cls: type, base: type) -> None:
        self.fields: dict[str, Field] = {}
        for ancestor in reversed(cls.__mro__):
            if ancestor is not base:
                self.fields |= {k: v for k, v in vars(ancestor).items() if isinstance(v, Field)}
        for name, field in self.fields.items():
            self.fields[name] = field.bound(name)
            setattr(cls, name, self.fields[name])
        values = self._select(ValueField)
        self.operands = _lay_out([field for field in values if not field.is_result])
        self.results = _lay_out([field for field in values if field.is_result])
        self.values = self.operands + self.results
        self._constrained = [field for field in self.values if field.constraint is not ANY]
        self._determined = [field for field in self.values if field.fixed_type or field.like]
        self.regions = self._select(Body)
        self.successors = self._select(Successor)
        self.more_regions: bool = getattr(cls, "more_regions", False)
        self.more_successors: bool = getattr(cls, "more_successors", False)
        self.properties: dict[str, Property[Any]] = {p.name: p for p in self._select(Property)}
        self.has_segments = any(field.span is None for field in self.operands)
        self.inherent = {p.key for p in self.properties.values()}
        if self.has_segments:
            self.inherent.add(SEGMENT_SIZES)
        self.usual = {p.key: p.usual for p in self.properties.values() if p.usual}
        self.defaults = [
            (p.key, p.usual) for p in self.properties.values() if p.usual and p.is_stored_by_default
        ]

    def _select(self, kind: type[F]) -> list[F]:
        chosen = [field for field in self.fields.values() if isinstance(field, kind)]
        for position, field in enumerate(chosen):
            field.position = position
        return chosen

    def model_types(
        self, name: str, types: dict[str, list[Type]], attributes: dict[str, Attribute]
    ) -> list[Type] | None:
        """The types of the field that another is `like`, if they are known yet."""
        if name not in self.properties:
            return types.get(name)
        type_ = getattr(attributes.get(self.properties[name].key), "type", None)
        if type_ is None:
            raise Invalid(f"needs a typed attribute for '{name}'")
        return [type_]

    def infer_types(
        self,
        types: dict[str, list[Type]],
        operands: dict[str, Any],
        attributes: dict[str, Attribute],
    ) -> None:
        """Add the types that follow from the declarations. `operands` gives only their number."""
        for _ in range(2):  # A field may be like one that is itself inferred.
            pending = False
            for field in self.values:
                name = field.name
                if name in types:
                    continue
                count = (
                    int(field.arity == "one") if field.is_result else len(operands.get(name, ()))
                )
                if field.fixed_type is not None:
                    types[name] = [field.fixed_type] * count
                elif field.like is not None:
                    model = self.model_types(field.like, types, attributes)
                    if model is None:
                        pending = True
                    else:
                        types[name] = field.derive(model, len(model) if field.is_result else count)
            if not pending:
                return

    def assemble(
        self, given: dict[str, Any]
    ) -> tuple[list[Value], list[Type], dict[str, Attribute], list[Region]]:
        """The arguments of `Operation`, from fields given by name."""
        assert given.keys() <= self.fields.keys(), given.keys() - self.fields.keys()
        attributes: dict[str, Attribute] = {}
        for name, declared in self.properties.items():
            declared.store(attributes, given.get(name))
        groups = {field.name: _as_list(given.get(field.name)) for field in self.operands}
        types = {name: [value.type for value in group] for name, group in groups.items()}
        types |= {f.name: _as_list(given[f.name]) for f in self.results if f.name in given}
        self.infer_types(types, groups, attributes)
        if self.has_segments:
            attributes[SEGMENT_SIZES] = segment_sizes(groups.values())
        return (
            [value for group in groups.values() for value in group],
            [type_ for field in self.results for type_ in types.get(field.name, ())],
            attributes,
            [given.get(field.name) or Region() for field in self.regions],
        )

    def verify(self, op: "Operation") -> None:
        """Check the op's properties, operands and results against the declarations."""
        for declared in self.properties.values():
            declared.verify(op.attributes)
        if self.has_segments:
            self._verify_segments(op)
        else:
            _verify_count(self.operands, len(op.operands), "operand")
        _verify_count(self.results, len(op.results), "result")
        for field in self._constrained:
            for value in field.values(op):
                if value.type is not UNKNOWN and not field.constraint.accepts(value.type):
                    wanted = field.constraint.description
                    raise Invalid(f"'{field.name}' must be {wanted}, but is {value.type}")
        for field in self._determined:
            values = field.values(op)
            if field.fixed_type is not None:
                for value in values:
                    if value.type is not field.fixed_type:
                        raise _wrong_types(field, [field.fixed_type] * len(values), values)
            elif field.like and (values or field.arity == "many"):
                like = self.fields.get(field.like)
                known = like.values(op) if isinstance(like, ValueField) else ()
                types = {field.like: list(map(type_of, known))}
                model = self.model_types(field.like, types, op.attributes)
                expected = field.derive(model or (), len(values))
                if list(map(type_of, values)) != expected:
                    raise _wrong_types(field, expected, values)

    def _verify_segments(self, op: "Operation") -> None:
        sizes = op.attributes.get(SEGMENT_SIZES)
        if not (isinstance(sizes, DenseArrayAttr) and sizes.element is I32):
            raise Invalid(f"requires the array<i32> attribute '{SEGMENT_SIZES}'")
        if len(sizes.values) != len(self.operands) or sum(sizes.values) != len(op.operands):
            raise Invalid(
                f"'{SEGMENT_SIZES}' must be {len(self.operands)} sizes that add up to"
                f" the {len(op.operands)} operands"
            )
        for field, size in zip(self.operands, sizes.values, strict=True):
            if size < 0 or (size != 1 and field.arity != "many"):
                _verify_count([field], size, f"'{field.name}' operand")


def _wrong_types(field: ValueField, expected: list[Type], values: Sequence[Value]) -> Invalid:
    reason = f" to match '{field.like}'" if field.like else ""
    actual = list(map(type_of, values))
    return Invalid(f"'{field.name}' must have type {expected}{reason}, not {actual}")


def _as_list(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def _lay_out(fields: list[ValueField]) -> list[ValueField]:
    """Work out where each field's values stand among the op's operands or results."""
    varying = [n for n, field in enumerate(fields) if field.arity != "one"]
    for n, field in enumerate(fields):
        field.position, after = n, len(fields) - n - 1
        if not varying or n < varying[0]:
            field.index, field.span = n, slice(n, n + 1)
        elif len(varying) > 1:
            field.index = field.span = None
        elif n == varying[0]:
            field.index, field.span = None, slice(n, -after or None)
        else:
            field.index, field.span = -after - 1, slice(-after - 1, -after or None)
    return fields


def _verify_count(fields: list[ValueField], count: int, noun: str) -> None:
    if count == len(fields):
        return
    least = sum(field.arity == "one" for field in fields)
    if count < least:
        raise Invalid(f"needs at least {least} {noun}{'s' * (least != 1)}, but has {count}")
    if count > len(fields) and all(field.arity != "many" for field in fields):
        raise Invalid(
            f"takes at most {len(fields)} {noun}{'s' * (len(fields) != 1)}, but has {count}"
        )
