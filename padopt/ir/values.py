"""SSA values and their use lists."""

from operator import attrgetter
from typing import TYPE_CHECKING

from padopt.diagnostics import Location
from padopt.ir.attributes import IntegerAttr
from padopt.ir.interning import Attribute, Type
from padopt.ir.locations import NOWHERE
from padopt.ir.types import ShapedType, TensorType

if TYPE_CHECKING:
    from padopt.ir.blocks import Block
    from padopt.ir.operation import Operation


class Value:
    """A result of `op`, or else a block argument, for which `op` is None.

    `users` counts each op's uses, in the order of first use. `name` is the name in the source,
    without `%`; for a value that a rewrite made, it is a suggestion for `--keep-names`.
    """

    __slots__ = ("index", "name", "op", "type", "users")

    def __init__(self, type_: Type, op: "Operation | None", index: int) -> None:
        self.type = type_
        self.op = op
        self.index = index
        self.name: str | None = None
        self.users: dict[Operation, int] = {}

    @property
    def block(self) -> "Block":
        """The block that defines the value."""
        assert self.op is not None and self.op.parent is not None
        return self.op.parent

    @property
    def owner(self) -> "Operation":
        """The op whose result this is, or whose region has it as an argument."""
        owner = self.op or self.block.parent_op
        assert owner is not None
        return owner

    @property
    def location(self) -> Location:
        return self.owner.location

    @property
    def shaped_type(self) -> ShapedType:
        assert isinstance(self.type, ShapedType)
        return self.type

    @property
    def tensor_type(self) -> TensorType:
        assert isinstance(self.type, TensorType)
        return self.type

    @property
    def use_count(self) -> int:
        return sum(self.users.values())

    def replace_uses(self, new: "Value") -> None:
        for user in list(self.users):
            user.replace_operand(self, new)

    def __repr__(self) -> str:
        """How a message names the value."""
        if self.name is not None:
            return f"%{self.name}"
        return f"the result of {self.op.name}" if self.op else f"block argument #{self.index}"


class BlockArgument(Value):
    __slots__ = ("_block", "place")

    def __init__(self, type_: Type, block: "Block", index: int) -> None:
        super().__init__(type_, None, index)
        self._block = block
        self.place = NOWHERE

    @property
    def block(self) -> "Block":
        return self._block

    @property
    def location(self) -> Location:
        return self.owner.location if self.place is NOWHERE else self.place


type_of = attrgetter("type")


def constant_of(value: Value) -> Attribute | None:
    return None if value.op is None else value.op.constant_value()


def integer_of(size: "int | Value") -> int | None:
    """The number itself, or the signed value of an integer or index constant."""
    if isinstance(size, int):
        return size
    constant = None if size.op is None else size.op.constant_value()
    return constant.signed if isinstance(constant, IntegerAttr) else None
