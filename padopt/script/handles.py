"""What each handle holds, as rewrites replace ops and script ops consume them.

Nothing is done to a handle when that happens. Replacements and consumptions are logged with the
time, and a handle is held against the log when it is read, so a step costs the same however many
handles there are.
"""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

from padopt.diagnostics import InputError, Note
from padopt.ir import Attribute, Operation, Value
from padopt.rewrite.listener import Listener
from padopt.script.failures import definite

Payload = Operation | Value | Attribute

# A rewrite may put these between an op's replacement and its users. Operand 0 leads back to it.
_WRAPPERS = {
    "bufferization.materialize_in_destination",
    "builtin.unrealized_conversion_cast",
    "memref.cast",
    "tensor.cast",
    "tensor.collapse_shape",
    "tensor.expand_shape",
    "tensor.extract_slice",
}


class _Consumption(NamedTuple):
    time: int
    consumer: Operation
    position: int
    ancestor: Operation | None

    def note(self, rest: str = "") -> Note:
        text = f"invalidated by this transform op that consumes its operand #{self.position}"
        return Note(text + rest, self.consumer.location)


class Handles(Listener):
    def __init__(self, root: Operation) -> None:
        self._root = root
        self.now = count().__next__
        self._bound: dict[Value, tuple[int, Sequence[Payload]]] = {}
        self._replaced: dict[Payload, tuple[int, Payload]] = {}
        self._dissolved: set[Payload] = set()
        self._consumed_ops: dict[Payload, _Consumption] = {}
        self._consumed_handles: dict[Value, _Consumption] = {}

    def bind(self, handle: Value, items: Sequence[Payload], since: int | None = None) -> None:
        """Make a handle hold the items, which were read now or at the time `since`."""
        self._bound[handle] = self.now() if since is None else since, tuple(items)
        self._consumed_handles.pop(handle, None)

    def __getitem__(self, handle: Value) -> list[Any]:
        """The handle's payload, with replaced ops exchanged and erased ones left out."""
        since, items = self._bound[handle]
        return [found for item in items if (found := self.current(item, since)) is not None]

    def current(self, item: Payload, since: int = 0) -> Any:
        """The item, or its latest replacement after the time `since`; None if that has been
        erased."""
        *_, (_, last) = self._history(item, since)
        if isinstance(last, Attribute):
            return last
        op = last if isinstance(last, Operation) else last.op or last.block.parent_op
        return last if op is not None and self._root.contains(op) else None

    def _history(self, item: Payload, since: int) -> Iterator[tuple[int, Payload]]:
        """The item and its replacements, each with the time from which a handle has held it."""
        yield since, item
        while (step := self._replaced.get(item)) and step[0] > since:
            since, item = step
            yield step

    def replacing(self, op: Operation, values: Sequence[Value]) -> None:
        time = self.now()
        for result, value in zip(op.results, values, strict=True):
            self._replaced[result] = time, value
        if (successor := _successor(op, values)) is not None:
            self._replaced[op] = time, successor
        elif values:
            self._dissolved.add(op)

    def lost_ops(self, handle: Value) -> list[Operation]:
        """The ops of the handle that were replaced by something of another kind."""
        since, items = self._bound[handle]
        held = (op for item in items for _, op in self._history(item, since))
        return [op for op in held if op in self._dissolved and isinstance(op, Operation)]

    def consume(self, consumer: Operation, position: int) -> None:
        """Invalidate an operand, and all handles to its ops or to anything inside them."""
        handle, time = consumer.operands[position], self.now()
        self._consumed_handles[handle] = _Consumption(time, consumer, position, None)
        for item in self[handle]:
            if not isinstance(item, Attribute):
                ancestor = item.owner if isinstance(item, Value) else item
                consumption = _Consumption(time, consumer, position, ancestor)
                self._consumed_ops |= dict.fromkeys(ancestor.walk(), consumption)

    def check_use(self, user: Operation, handle: Value) -> None:
        """Raises InputError if the handle was invalidated."""
        bound_at, items = self._bound[handle]
        for item in items:
            for since, held in self._history(item, bound_at):
                op = (held.op or held.block.parent_op) if isinstance(held, Value) else held
                consumption = self._consumed_ops.get(op) if op is not None else None
                if consumption is not None and consumption.time > since:
                    raise _stale(user, handle, held, consumption)
        if (consumption := self._consumed_handles.get(handle)) is not None:
            empty = "" if items else "associated with empty payload and "
            message = f"op uses a handle {empty}invalidated by a previously executed transform op"
            raise definite(user, "consumed-handle", message, consumption.note())


def _stale(user: Operation, handle: Value, held: Payload, consumption: _Consumption) -> InputError:
    assert consumption.ancestor is not None and not isinstance(held, Attribute)
    is_op = isinstance(held, Operation)
    reach = " and invalidates all handles to payload IR entities associated with this operand"
    return definite(
        user,
        "consumed-handle",
        "op uses a handle invalidated by a previously executed transform op",
        Note("handle to invalidated ops" if is_op else "invalidated handle", handle.location),
        consumption.note(f"{reach} and entities nested in them"),
        Note("ancestor payload op", consumption.ancestor.location),
        Note("nested payload op" if is_op else "payload value", held.location),
    )


def _successor(op: Operation, values: Sequence[Value]) -> Operation | None:
    """The op that replaces `op`: the producer of `values` with the same name, looking through casts
    and slices."""
    found: dict[Operation, None] = {}
    for value in values:
        producer = value.op
        while producer and producer.name != op.name and producer.name in _WRAPPERS:
            producer = producer.operands[0].op if producer.operands else None
        if producer is not None and producer.name == op.name and producer is not op:
            found[producer] = None
    return next(iter(found)) if len(found) == 1 else None
