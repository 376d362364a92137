"""Lets a loop insert into a tensor without copying all of it in each iteration.

An array is *private* while only one value stands for it, and nothing uses that value after the op
that consumes it. An insertion writes into a private array, and a slice of one is a copy.
"""

from padopt.interpreter.machine import Machine, last_user
from padopt.interpreter.values import Array, RuntimeValue
from padopt.ir import Operation, TensorType, Value

_READERS = ("tensor.dim", "tensor.extract", "tensor.extract_slice", "vector.transfer_read")


def _passes_it_on(user: Operation, value: Value) -> bool:
    if user.name in ("tensor.insert_slice", "tensor.insert", "vector.transfer_write"):
        return user.operands[1] is value
    loop = user.parent_op if user.name == "scf.yield" else user
    return loop is not None and loop.name == "scf.for"


def may_be_private(value: Value) -> bool:
    """Whether the value is only read, and then consumed once in its own block."""
    others = [user for user in value.users if user.name not in _READERS]
    if not isinstance(value.type, TensorType) or len(others) != 1:
        return False
    [consumer] = others
    return (
        value.users[consumer] == 1
        and _passes_it_on(consumer, value)
        and last_user(value) is consumer
        and not any(user is not consumer and consumer.contains(user) for user in value.users)
    )


def writable(dest: Array, machine: Machine, *, stays_private: bool) -> Array:
    """An array with the elements of `dest` that the caller may write into."""
    if not dest.is_private:
        machine.allocate(dest.shape)
        dest = dest.copy()
    dest.is_private = stays_private
    return dest


def share(values: list[RuntimeValue], positions: list[int]) -> None:
    """Marks the arrays at these positions as shared, so that no op writes to them in place."""
    for position in positions:
        if isinstance(array := values[position], Array):
            array.is_private = False
