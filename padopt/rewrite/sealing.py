"""Keeps rewrites from making an unknown op's region capture a value that it did not before.

While passes run, each value that such a region captures is seen through a stand-in at the region's
start. No fold or analysis can look through that to the value's own operands.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from padopt.ir import Attribute, Operation, Region, UnknownOp, Value, constant_of


class _Captured(UnknownOp, register=False):
    name = "captured value"

    def constant_value(self) -> Attribute | None:
        return constant_of(self.operands[0])


@contextmanager
def sealed(root: Operation) -> Iterator[None]:
    """The IR must not be printed or verified inside this block."""
    regions = [region for op in root.walk() if op.is_unknown for region in op.regions]
    any_captures = sum(map(_seal, regions))
    try:
        yield
    finally:
        if any_captures:
            unseal(root)


def unseal(root: Operation) -> None:
    """Removes the stand-ins. On a clone, it gives IR that may be printed and verified."""
    for op in root.walk():
        if is_stand_in(op):
            op.result.replace_uses(op.operands[0])
            op.erase()


def is_stand_in(op: Operation) -> bool:
    return isinstance(op, _Captured)


def seen_through(value: Value) -> Value:
    """The value that a stand-in stands for; any other value is itself."""
    while isinstance(value.op, _Captured):
        value = value.op.operands[0]
    return value


def users_of(value: Value) -> list[Operation]:
    """The ops that use the value, directly or through a stand-in."""
    groups = (users_of(user.result) if is_stand_in(user) else [user] for user in value.users)
    return [user for group in groups for user in group]


def _seal(region: Region) -> bool:
    ops = list(region.walk())
    blocks = {*region.blocks, *(b for op in ops for inner in op.regions for b in inner.blocks)}
    stand_ins: dict[Value, Value] = {}
    for op in ops:
        for value in dict.fromkeys(op.operands):
            if value.block in blocks:
                continue
            if value not in stand_ins:
                stand_in = _Captured([value], [value.type], location=value.location)
                region.block.insert(stand_in, before=region.block.first)
                stand_ins[value], stand_in.result.name = stand_in.result, value.name
            op.replace_operand(value, stand_ins[value])
    return bool(stand_ins)
