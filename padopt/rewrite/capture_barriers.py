"""Keeps padopt's own passes from making an unknown op's region capture a new value.

    %n = affine.apply #twice(%m)            %n = affine.apply #twice(%m)
    my.region {                             my.region {
      %k = affine.apply #next(%n)     =>      %barrier = <barrier> %n
    }                                         %k = affine.apply #next(%barrier)
                                            }

`may_capture` states the rule. Nearly every fold, pattern and analysis looks at the producers of
operands, so instead of asking in each, the pass manager puts a barrier at the region's start while
a built-in pass runs. Nothing can look through a barrier, except to see that it holds a constant.
Passes from other packages never meet a barrier. The ops of `forward_uses` and `write_barriers`
count as barriers too.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from padopt.ir import Attribute, Formula, Operation, Region, UnknownOp, Value, constant_of
from padopt.rewrite.forward_uses import (
    EarlyUse,
    LateDefinition,
    hide_forward_uses,
    restore_forward_uses,
)

_TO_TENSOR = "bufferization.to_tensor"


class Barrier(UnknownOp, register=False):
    name = "capture barrier"

    def constant_value(self) -> Attribute | None:
        return constant_of(self.operands[0])

    def stand_in(self) -> Value:
        """The value that the users get when the barrier is removed."""
        return self.operands[0]


class WriteBarrier(Barrier, register=False):
    """Stands for a write to the buffer behind its operand, and has that write's location."""

    name = "write to a buffer"

    def size_of(self, value: Value, dim: int) -> Formula | None:
        return Formula.extent(self.operands[0], dim)


@contextmanager
def capture_barriers(root: Operation, *, present: bool = True) -> Iterator[None]:
    """Inside this block the IR has its barriers, or has none; afterwards it is as it was before.

    IR with barriers must not be printed or verified.
    """
    ops = [op for op in root.walk() if op.regions or op.is_unknown or op.name == _TO_TENSOR]
    had_barriers = any(map(is_barrier, ops))
    has_added = present and not had_barriers and _add(ops)
    has_removed = had_barriers and not present
    if has_removed:
        remove_barriers(root)
    try:
        yield
    finally:
        if has_added:
            remove_barriers(root)
        elif has_removed:
            _add(list(root.walk()))


def remove_barriers(root: Operation) -> None:
    """Remove the barriers for good. On a clone, this gives IR that may be printed and verified."""
    barriers = list(filter(is_barrier, root.walk()))
    for op in barriers:
        if isinstance(op, Barrier):
            op.result.replace_uses(op.stand_in())
            op.erase()
    restore_forward_uses(barriers)


def is_barrier(op: Operation) -> bool:
    return isinstance(op, Barrier | EarlyUse | LateDefinition)


def seen_through(value: Value) -> Value:
    """The value behind a barrier; any other value is itself."""
    while isinstance(value.op, Barrier):
        value = value.op.operands[0]
    return (value.op.definition or value) if isinstance(value.op, EarlyUse) else value


def users_of(value: Value) -> list[Operation]:
    """The ops that use the value, directly or through a barrier."""
    found: list[Operation] = []
    for user in value.users:
        if not is_barrier(user):
            found.append(user)
        elif isinstance(user, Barrier):
            found += users_of(user.result)
        elif not isinstance(value.op, EarlyUse):
            found += users_of(user.operands[1].owner.results[0])
    return found


def _add(ops: Sequence[Operation]) -> bool:
    """Add the barriers that the regions of these ops need. Returns whether they may need any."""
    has_forward_uses = hide_forward_uses(ops)
    if to_tensors := [op for op in ops if op.name == _TO_TENSOR]:
        from padopt.rewrite.write_barriers import add_write_barriers

        add_write_barriers(to_tensors)
    unknown = [region for op in ops if op.is_unknown for region in op.regions]
    for region in unknown:
        _add_to_region(region)
    return has_forward_uses or bool(to_tensors or unknown)


def _add_to_region(region: Region) -> None:
    ops = list(region.walk())
    blocks = {*region.blocks, *(b for op in ops for inner in op.regions for b in inner.blocks)}
    barriers: dict[Value, Value] = {}
    for op in ops:
        for value in dict.fromkeys(op.operands):
            if value.block in blocks:
                continue
            if value not in barriers:
                barrier = Barrier([value], [value.type], location=value.location)
                region.block.insert(barrier, before=region.block.first)
                barriers[value], barrier.result.name = barrier.result, value.name
            op.replace_operand(value, barriers[value])
