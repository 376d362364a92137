"""Every change to existing IR goes through a rewriter, which tells its listeners."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from padopt.analysis.effects import is_trivially_dead
from padopt.diagnostics import Location
from padopt.ir import Block, Operation, Size, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.listener import Listener


def name_after(value: Value, origin: Value, suffix: str) -> Value:
    """Suggest a name such as `%a_box_packed` for a new value, for `--keep-names`."""
    value.name = f"{origin.name}_{suffix}" if origin.name else suffix
    return value


def name_size(size: Size, origin: Value, suffix: str) -> Size:
    """The same for what a builder returns, which may be a number or a value that has a name."""
    if isinstance(size, Value) and size.name is None:
        name_after(size, origin, suffix)
    return size


class Rewriter:
    def __init__(self, *listeners: Listener) -> None:
        self.listeners = listeners

    def before(self, op: Operation, origin: Operation | None = None) -> Builder:
        """New ops get the location of `origin`, which is `op` unless it is given."""
        assert op.parent is not None
        return Builder(op.parent, op, (origin or op).location, self.listeners)

    def after(self, op: Operation, origin: Operation | None = None) -> Builder:
        assert op.parent is not None
        return Builder(op.parent, op.next, (origin or op).location, self.listeners)

    def at_start(self, block: Block, location: Location) -> Builder:
        return Builder(block, block.first, location, self.listeners)

    def replace(self, op: Operation, values: Sequence[Value]) -> None:
        """Erase the op, and use `values` for its results. Those with no name take over theirs."""
        for listener in self.listeners:
            listener.replacing(op, values)
        for result, value in zip(op.results, values, strict=True):
            value.name = value.name or result.name
            self.replace_uses(result, value)
        self.erase(op)

    def replace_uses(
        self, old: Value, new: Value, where: Callable[[Operation], bool] | None = None
    ) -> None:
        for user in list(old.users):
            if where is None or where(user):
                user.replace_operand(old, new)
                self.modified(user)

    def set_operands(self, op: Operation, operands: Sequence[Value]) -> None:
        op.set_operands(operands)
        self.modified(op)

    def update(self, op: Operation, **fields: Any) -> None:
        op.update(**fields)
        self.modified(op)

    def modified(self, op: Operation) -> None:
        """Announce a change that was made to the op directly."""
        for listener in self.listeners:
            listener.modified(op)

    def move(self, op: Operation, before: Operation) -> None:
        op.detach()
        self.before(before).insert(op)

    def erase(self, op: Operation) -> None:
        assert not op.is_used, op
        for listener in self.listeners:
            listener.erasing(op)
        op.erase()

    def erase_dead(self, values: Iterable[Value]) -> None:
        """Erase the producers of those values that nothing needs any more, and then theirs."""
        pending = list(values)
        while pending:
            op = pending.pop().op
            if op is not None and op.parent is not None and is_trivially_dead(op):
                pending += [*op.operands, *(op.captured_values() if op.regions else ())]
                self.erase(op)
