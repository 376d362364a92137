"""The reason that fusions give for stopping at a write barrier."""

from padopt.ir import Operation
from padopt.rewrite.capture_barriers import WriteBarrier, seen_through
from padopt.rewrite.declined import Declined


def crosses_a_write(barrier: WriteBarrier) -> tuple[Operation, Declined]:
    """The producer behind the barrier, and why it cannot move to the barrier's users."""
    producer = seen_through(barrier.result).owner
    message = f"not fused: {producer.name} would read a buffer after it is written or freed"
    hint = "move the write below the consumer, or read from a copy"
    return producer, Declined("buffer-written", message, barrier, hint=hint)
