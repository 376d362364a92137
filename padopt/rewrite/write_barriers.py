"""Keeps padopt's own passes from moving the read of a tensor across a write to its buffer.

    %t = bufferization.to_tensor %m        %t = bufferization.to_tensor %m
    %old = linalg.copy ins(%t) ...         %old = linalg.copy ins(%t) ...
    memref.copy %other, %m           =>    %0 = <barrier> %old
    use(%old, %t)                          memref.copy %other, %m
                                           %1 = <barrier> %t
                                           use(%0, %1)

Any rewrite that looks at the producer of an operand may move a read: fusion, hoisting, CSE and most
patterns do. So, as with `capture_barriers`, each use that `find_crossings` lists stands behind a
barrier while a pass runs. The first barrier keeps the copy above the write, and the second keeps
`use` below it. If the pass folds `%old` into `%t`, the first barrier becomes a copy.
"""

from collections.abc import Iterable

from padopt.analysis.cache import Analyses
from padopt.analysis.code_motion.buffer_reads import find_crossings, is_buffer_view
from padopt.dialects.bufferization import AllocTensorOp
from padopt.ir import Operation, TensorType, Value
from padopt.rewrite.capture_barriers import Barrier, WriteBarrier


class _Snapshot(WriteBarrier, register=False):
    """A barrier on a value that was computed from the buffer before the write."""

    def stand_in(self) -> Value:
        value = self.operands[0]
        if not (self.is_used and isinstance(value.type, TensorType) and is_buffer_view(value)):
            return value
        copy = AllocTensorOp.create(copy=value, result=value.type)
        copy.location = value.location
        assert self.parent is not None
        self.parent.insert(copy, before=self)
        return copy.result


def add_write_barriers(to_tensors: Iterable[Operation]) -> None:
    """Add the barriers that the functions around these ops need."""
    scopes = (
        next(holder for holder in op.ancestors() if holder.is_isolated or not holder.parent_op)
        for op in to_tensors
    )
    analyses = Analyses()
    crossings = [
        each for scope in dict.fromkeys(scopes) for each in find_crossings(scope, analyses)
    ]
    barriers: dict[tuple[Value, Operation | None], Barrier] = {}
    for value, user, write, place in crossings:
        if (barrier := barriers.get((value, place))) is None:
            kind = _Snapshot if place is None else WriteBarrier
            barrier = barriers[value, place] = kind([value], [value.type], location=write.location)
            barrier.result.name = value.name
            block = value.block if place is None else place.parent
            assert block is not None
            block.insert(barrier, before=place or (value.op.next if value.op else block.first))
        user.replace_operand(value, barrier.result)
