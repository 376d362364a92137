"""Blocks, which hold ops in a doubly linked list, and regions, which hold blocks."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from padopt.ir.interning import Type
from padopt.ir.values import BlockArgument, Value

if TYPE_CHECKING:
    from padopt.ir.operation import Operation

# Order numbers are spread out, so that an insertion rarely forces a renumbering.
_ORDER_GAP = 1 << 48


class Block:
    __slots__ = ("arguments", "first", "last", "name", "ordered", "parent", "written")

    def __init__(self, types: Iterable[Type] = (), ops: "Iterable[Operation]" = ()) -> None:
        self.arguments = [BlockArgument(type_, self, n) for n, type_ in enumerate(types)]
        self.parent: Region | None = None
        self.first: Operation | None = None
        self.last: Operation | None = None
        self.name: str | None = None
        self.ordered = False
        # The label as it was written; only `syntax` looks inside.
        self.written: object = None
        for op in ops:
            self.insert(op)

    @property
    def parent_op(self) -> "Operation | None":
        return self.parent.parent if self.parent else None

    @property
    def ops(self) -> "list[Operation]":
        """A list of the block's ops. The block may change while the caller goes through it."""
        found = []
        op = self.first
        while op is not None:
            found.append(op)
            op = op.next
        return found

    @property
    def terminator(self) -> "Operation":
        assert self.last is not None
        return self.last

    def add_argument(self, type_: Type) -> BlockArgument:
        self.arguments.append(BlockArgument(type_, self, len(self.arguments)))
        return self.arguments[-1]

    def erase_argument(self, index: int) -> None:
        assert not self.arguments[index].users
        del self.arguments[index]
        for position, argument in enumerate(self.arguments):
            argument.index = position

    def insert(self, op: "Operation", before: "Operation | None" = None) -> None:
        """Link a detached op in, at the end unless `before` is given."""
        assert op.parent is None and (before is None or before.parent is self)
        previous = self.last if before is None else before.previous
        op.parent, op.previous, op.next = self, previous, before
        if previous is None:
            self.first = op
        else:
            previous.next = op
        if before is None:
            self.last = op
        else:
            before.previous = op
        if self.ordered:
            self._number(op)

    def _number(self, op: "Operation") -> None:
        if op.previous is None:
            op.order = op.next.order - _ORDER_GAP if op.next else 0
        elif op.next is None:
            op.order = op.previous.order + _ORDER_GAP
        else:
            # Builders insert runs of ops before one anchor, so most of the gap is left after.
            gap = op.next.order - op.previous.order
            op.order = op.previous.order + (gap >> 6 or 1)
            self.ordered = gap > 1

    def renumber(self) -> None:
        for position, op in enumerate(self.ops):
            op.order = position * _ORDER_GAP
        self.ordered = True

    def unlink(self, op: "Operation") -> None:
        if op.previous is None:
            self.first = op.next
        else:
            op.previous.next = op.next
        if op.next is None:
            self.last = op.previous
        else:
            op.next.previous = op.previous
        op.parent = op.previous = op.next = None


class Region:
    __slots__ = ("blocks", "parent", "written")

    def __init__(self, *blocks: Block) -> None:
        self.parent: Operation | None = None
        self.blocks: list[Block] = []
        # The comments before the closing brace; only `syntax` looks inside.
        self.written: object = None
        for block in blocks:
            self.append(block)

    @property
    def block(self) -> Block:
        """The entry block."""
        return self.blocks[0]

    def append(self, block: Block) -> None:
        block.parent = self
        self.blocks.append(block)

    def take(self) -> "Region":
        """Move the blocks into a new, detached region."""
        blocks, self.blocks = self.blocks, []
        taken = Region(*blocks)
        taken.written, self.written = self.written, None
        return taken

    def walk(self) -> "Iterator[Operation]":
        return (inner for block in self.blocks for op in block.ops for inner in op.walk())

    def clone(self, mapping: dict[Value, Value]) -> "Region":
        """A copy that uses `mapping` for outer values, and adds its own values to it."""
        twins = {block: Block(a.type for a in block.arguments) for block in self.blocks}
        for block, twin in twins.items():
            twin.name = block.name
            for argument, copy in zip(block.arguments, twin.arguments, strict=True):
                mapping[argument], copy.name = copy, argument.name
        for block, twin in twins.items():
            for op in block.ops:
                twin.insert(made := op.clone(mapping))
                made.successors = tuple(twins.get(target, target) for target in op.successors)
        clone = Region(*twins.values())
        if len(twins) > 1 or (self.parent and self.parent.has_graph_regions):
            # Here a use may come before its definition.
            for op in clone.walk():
                op.set_operands([mapping.get(value, value) for value in op.operands])
        return clone
