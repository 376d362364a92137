"""Keeps padopt's own passes from making an unknown op's region capture a new value.

    %n = affine.apply #twice(%m)            %n = affine.apply #twice(%m)
    my.region {                             my.region {
      %k = affine.apply #next(%n)     =>      %barrier = <barrier> %n
    }                                         %k = affine.apply #next(%barrier)
                                            }

`may_capture` states the rule. Nearly every fold, pattern and analysis looks at the producers of
operands, so instead of asking in each, the pass manager puts a barrier at the region's start while
a built-in pass runs. Nothing can look through a barrier, except to see that it holds a constant.
Passes from other packages never meet a barrier.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from padopt.ir import Attribute, Operation, Region, UnknownOp, Value, constant_of


class _Barrier(UnknownOp, register=False):
    name = "capture barrier"

    def constant_value(self) -> Attribute | None:
        return constant_of(self.operands[0])


@contextmanager
def capture_barriers(root: Operation, *, present: bool = True) -> Iterator[None]:
    """Inside this block the IR has its barriers, or has none; afterwards it is as it was before.

    IR with barriers must not be printed or verified.
    """
    unknown = [op for op in root.walk() if op.is_unknown]
    change, undo = (_add, remove_barriers) if present else (remove_barriers, _add)
    must_change = bool(unknown) and any(map(is_barrier, unknown)) != present
    if must_change:
        change(root)
    try:
        yield
    finally:
        if must_change:
            undo(root)


def remove_barriers(root: Operation) -> None:
    """Remove the barriers for good. On a clone, this gives IR that may be printed and verified."""
    for op in root.walk():
        if is_barrier(op):
            op.result.replace_uses(op.operands[0])
            op.erase()


def is_barrier(op: Operation) -> bool:
    return isinstance(op, _Barrier)


def seen_through(value: Value) -> Value:
    """The value behind a barrier; any other value is itself."""
    while isinstance(value.op, _Barrier):
        value = value.op.operands[0]
    return value


def users_of(value: Value) -> list[Operation]:
    """The ops that use the value, directly or through a barrier."""
    groups = (users_of(user.result) if is_barrier(user) else [user] for user in value.users)
    return [user for group in groups for user in group]


def _add(root: Operation) -> None:
    for region in [region for op in root.walk() if op.is_unknown for region in op.regions]:
        _add_to_region(region)


def _add_to_region(region: Region) -> None:
    ops = list(region.walk())
    blocks = {*region.blocks, *(b for op in ops for inner in op.regions for b in inner.blocks)}
    barriers: dict[Value, Value] = {}
    for op in ops:
        for value in dict.fromkeys(op.operands):
            if value.block in blocks:
                continue
            if value not in barriers:
                barrier = _Barrier([value], [value.type], location=value.location)
                region.block.insert(barrier, before=region.block.first)
                barriers[value], barrier.result.name = barrier.result, value.name
            op.replace_operand(value, barriers[value])
