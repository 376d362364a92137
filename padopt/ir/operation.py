"""Operations. Each kind of op is a subclass that declares its fields, format and rules."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

from padopt.diagnostics import Location
from padopt.ir.blocks import Block, Region
from padopt.ir.fields import SEGMENT_SIZES, Result, Schema, segment_sizes
from padopt.ir.interning import Attribute, Type
from padopt.ir.locations import NOWHERE
from padopt.ir.protocols import OpRules
from padopt.ir.registry import REGISTRY
from padopt.ir.values import Value


class Operation(OpRules):
    """An op in the IR. Each kind of op is a subclass.

    A subclass that sets `name` is registered under it, unless it passes `register=False`. If the
    name is taken, defining the class raises `DuplicateDefinition`.
    """

    name: str = ""
    schema: ClassVar[Schema]

    result = Result()
    """The first result. An op declares its own `result` field over this one."""

    # Code that meets ops of many classes reads a slot sooner than an entry of their dictionaries.
    __slots__ = (
        *("attributes", "location", "next", "operands", "order", "parent", "previous"),
        *("regions", "results", "successors", "written"),
    )

    def __init_subclass__(cls, register: bool = True) -> None:
        cls.schema = Schema(cls, base=Operation)
        if register and "name" in vars(cls):
            REGISTRY.find_or_add(cls.name).ops.add(cls.name, cls)

    def __init__(
        self,
        operands: Sequence[Value] = (),
        result_types: Sequence[Type] = (),
        attributes: dict[str, Attribute] | None = None,
        regions: Sequence[Region] = (),
        location: Location = NOWHERE,
    ) -> None:
        """Make a detached op. It keeps `attributes`, which holds its properties too."""
        self.parent: Block | None = None
        self.previous: Operation | None = None
        self.next: Operation | None = None
        self.order = 0
        self.successors: tuple[Block, ...] = ()
        self.written: object = None
        """The op's comments and its text in the source; only `syntax` looks inside."""
        self.location = location
        self.operands = tuple(operands)
        for value in operands:
            users = value.users
            users[self] = users.get(self, 0) + 1
        if len(result_types) == 1:
            self.results = [Value(result_types[0], self, 0)]
        elif result_types:
            self.results = [Value(type_, self, n) for n, type_ in enumerate(result_types)]
        else:
            self.results = []
        self.attributes = {} if attributes is None else attributes
        for key, default in self.schema.defaults:
            self.attributes.setdefault(key, default)
        self.regions = tuple(regions)
        for region in regions:
            region.parent = self

    @classmethod
    def create(cls, **fields: Any) -> Self:
        """A detached op from its declared fields, by name.

        Give values for operands, types for results (those that follow from other fields may be
        left out), Python values for properties, and regions for bodies.
        """
        return cls(*cls.schema.assemble(fields))

    def update(self, **fields: Any) -> None:
        """Change operand fields and properties in place; None removes an optional one."""
        groups = {field.name: field.values(self) for field in self.schema.operands}
        for name, given in fields.items():
            if name in groups:
                groups[name] = [given] if isinstance(given, Value) else given or ()
            else:
                self.schema.properties[name].store(self.attributes, given)
        if self.schema.has_segments:
            self.attributes[SEGMENT_SIZES] = segment_sizes(groups.values())
        self.set_operands([value for group in groups.values() for value in group])

    def set_operands(self, operands: Sequence[Value]) -> None:
        for value in self.operands:
            value.users.pop(self, None)
        self.operands = tuple(operands)
        for value in operands:
            value.users[self] = value.users.get(self, 0) + 1

    def set_operand(self, index: int, value: Value) -> None:
        self.set_operands((*self.operands[:index], value, *self.operands[index + 1 :]))

    def replace_operand(self, old: Value, new: Value) -> None:
        """Replace every use of `old` by this op."""
        count = old.users.pop(self)
        new.users[self] = new.users.get(self, 0) + count
        self.operands = tuple([new if value is old else value for value in self.operands])

    @property
    def mlir_name(self) -> str:
        """The name that the op is written with. `name` may say more: `arith.addf<downward>`."""
        return self.name.partition("<")[0]

    @property
    def operand_types(self) -> list[Type]:
        return [value.type for value in self.operands]

    @property
    def result_types(self) -> list[Type]:
        return [value.type for value in self.results]

    @property
    def discardable_attributes(self) -> dict[str, Attribute]:
        """The attributes that are not properties of this kind of op."""
        return {k: v for k, v in self.attributes.items() if k not in self.schema.inherent}

    @property
    def is_function(self) -> bool:
        """Whether the op is `func.func`, or by its name another project's, such as `util.func`."""
        return self.name.endswith(".func") and len(self.regions) == 1

    @property
    def is_used(self) -> bool:
        for result in self.results:  # noqa: SIM110 (a generator would double the cost of a hot test)
            if result.users:
                return True
        return False

    @property
    def parent_op(self) -> "Operation | None":
        block = self.parent
        return block.parent.parent if block and block.parent else None

    def ancestors(self) -> "Iterator[Operation]":
        """The enclosing ops, innermost first."""
        op = self.parent_op
        while op is not None:
            yield op
            op = op.parent_op

    def contains(self, other: "Operation") -> bool:
        """Whether `other` is this op or is nested in it."""
        op: Operation | None = other
        while op is not None and op is not self:
            op = op.parent_op
        return op is self

    def defines(self, value: Value) -> bool:
        """Whether the value is defined inside this op's regions."""
        owner = value.block.parent_op
        return owner is not None and self.contains(owner)

    def is_before(self, other: "Operation") -> bool:
        """Whether this op comes before `other`, which must be in the same block."""
        assert self.parent is not None and self.parent is other.parent
        if not self.parent.ordered:
            self.parent.renumber()
        return self.order < other.order

    def walk(self) -> "Iterator[Operation]":
        """This op and all inside it, outer ones first, as they stand when the walk starts."""
        found = [self]
        self._collect_nested(found)
        return iter(found)

    def _collect_nested(self, found: "list[Operation]") -> None:
        for region in self.regions:
            for block in region.blocks:
                op = block.first
                while op is not None:
                    found.append(op)
                    if op.regions:
                        op._collect_nested(found)
                    op = op.next

    def captured_values(self) -> list[Value]:
        """The values from outside that the op's regions use, each once."""
        inner = list(self.walk())
        inside = set(inner[1:])
        return list(
            {
                value: None
                for op in inner[1:]
                for value in op.operands
                if (owner := value.owner) not in inside and (value.op or owner is not self)
            }
        )

    def detach(self) -> None:
        if self.parent is not None:
            self.parent.unlink(self)

    def erase(self) -> None:
        """Unlink the op and drop its uses. Rewrites go through a `Rewriter` instead."""
        self.detach()
        for op in self.walk():
            op.set_operands(())

    def clone(self, mapping: dict[Value, Value] | None = None) -> Self:
        """A detached copy that uses `mapping` for operands, and adds its own values to it."""
        mapping = {} if mapping is None else mapping
        twin = type(self)(
            [mapping.get(value, value) for value in self.operands],
            self.result_types,
            dict(self.attributes),
            [region.clone(mapping) for region in self.regions],
            self.location,
        )
        if self.successors:
            twin.successors = self.successors
        for result, copy in zip(self.results, twin.results, strict=True):
            mapping[result], copy.name = copy, result.name
        return twin

    def __repr__(self) -> str:
        return f"<{self.name} at {self.location}>"


class UnknownOp(Operation):
    """An op that padopt has no definition of. It is never moved, merged or erased."""

    is_unknown = True
    has_graph_regions = True
    needs_terminator = False

    properties: Attribute | None = None
    """What stood in `<...>` in the generic form."""
    namesake = ""
    """If a property or a layout makes the op unknown, the name that it is written with.

    `name` is then `"arith.addi" <{mode}>` or the like, so that no test of names takes it for ours.
    """

    @property
    def mlir_name(self) -> str:
        return self.namesake or self.name

    def clone(self, mapping: dict[Value, Value] | None = None) -> Self:
        twin = super().clone(mapping)
        twin.name, twin.properties, twin.written = self.name, self.properties, self.written
        twin.namesake = self.namesake
        return twin


def define_op(base: type[Operation], name: str, **members: Any) -> type[Operation]:
    """Declare one row of a family: a subclass of `base` with the given class attributes."""
    return type(name, (base,), {"name": name, "__module__": base.__module__, **members})


def add_row(base: type[Operation], name: str, **members: Any) -> None:
    """Like `define_op`, but the class is made only when the op is first met."""
    REGISTRY.find_or_add(name).ops.add_later(name, lambda: define_op(base, name, **members))
