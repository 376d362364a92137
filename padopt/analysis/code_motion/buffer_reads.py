"""Finds the writes to memory that a read of a tensor must not cross.

    %t = bufferization.to_tensor %m
    %r = linalg.exp ins(%t) ...
    memref.copy %other, %m
    use(%r)

A `to_tensor` copies nothing: its buffer is read by each op that uses the tensor, or a view of it.
So `linalg.exp` has no effects, and still may not move below the copy. Nor may `use` be rewritten to
read `%t`. A deallocation counts as a write.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from padopt.analysis import aliasing
from padopt.analysis.cache import Analyses
from padopt.dialects.bufferization import ToTensorOp
from padopt.dialects.common.dims import DimLike
from padopt.dialects.linalg import LinalgOp
from padopt.ir import Block, LoopLike, Operation, TensorType, UnrankedTensorType, Value

_VIEWS = frozenset(
    f"tensor.{name}"
    for name in ("extract_slice", "cast", "bitcast", "collapse_shape", "expand_shape", "reshape")
)
_CALLS = ("func.call", "func.call_indirect")


class Crossing(NamedTuple):
    """A use of a value that depends on a buffer, with a write to it since its definition."""

    value: Value
    user: Operation
    write: Operation
    place: Operation | None
    """If the value is a view of the buffer, the user or the op around it that must follow the
    write. None if the value was computed from the buffer, and so must precede the write."""


def find_crossings(function: Operation, analyses: Analyses) -> list[Crossing]:
    """Each use at which a rewrite that looks at the producer could move a read across a write.

    Of a chain of computed values, only the first that crosses the write is listed.
    """
    return _Flow(function, analyses).crossings()


def is_buffer_view(tensor: Value) -> bool:
    """Whether the tensor is a `to_tensor`, or a slice, a cast or a reshape of one."""
    while tensor.op is not None and tensor.op.name in _VIEWS:
        tensor = tensor.op.operands[0]
    return isinstance(tensor.op, ToTensorOp)


class _Flow:
    """Follows each `to_tensor` forwards, with the set of the writes that may change its buffer.

    A set is a bit mask. The writes are numbered in the order of the text, so those between two ops
    are a run of bits, and a use is judged without a search.
    """

    def __init__(self, function: Operation, analyses: Analyses) -> None:
        self._ops = list(function.walk())[1:]
        self._writes: list[Operation] = []
        self._start: dict[Operation, int] = {}
        self._end: dict[Operation, int] = {}
        """How many writes stand before each op, and before its end."""
        for op in self._ops:
            self._start[op] = len(self._writes)
            if _written_by(op) != []:
                self._writes.append(op)
            self._end[op] = len(self._writes)
        for op in reversed(self._ops):
            if (holder := op.parent_op) is not None and holder is not function:
                self._end[holder] = max(self._end[holder], self._end[op])
        self._views = self._writes_by_tensor(analyses)
        self._computed: dict[Value, int] = {}

    def _writes_by_tensor(self, analyses: Analyses) -> dict[Value, int]:
        """For each `to_tensor`, the writes that may change its buffer."""
        # Two allocations never overlap, so a function with many needs no test of each pair.
        by_allocation: dict[Value | None, list[tuple[int, Value | None]]] = {}
        for number, write in enumerate(self._writes):
            targets: Sequence[Value | None] = _written_by(write) or [None]
            for target in targets:
                key = target and aliasing.allocation_of(target)
                by_allocation.setdefault(key, []).append((number, target))
        views = {}
        for op in (op for op in self._ops if isinstance(op, ToTensorOp)):
            own = aliasing.allocation_of(op.buffer)
            keys = [own, None] if own else by_allocation
            views[op.result] = 0
            for number, target in (each for key in keys for each in by_allocation.get(key, ())):
                if (
                    aliasing.may_be_written_unseen(op.buffer)
                    if target is None
                    else aliasing.may_overlap(target, op.buffer, analyses)
                ):
                    views[op.result] |= 1 << number
        return views

    def crossings(self) -> list[Crossing]:
        found: list[Crossing] = []
        # A loop or a branch may hand a view to a block that was visited already.
        before: tuple[dict[Value, int], ...] = ()
        while any(self._views.values()) and before != (self._views, self._computed):
            before = dict(self._views), dict(self._computed)
            found = [crossing for op in self._ops for crossing in self._visit(op)]
        return found

    def _visit(self, op: Operation) -> Iterator[Crossing]:
        for value in () if isinstance(op, DimLike) else dict.fromkeys(op.operands):
            viewed, computed = self._views.get(value, 0), self._computed.get(value, 0)
            if not viewed | computed:
                continue
            between = self._between(value, op)
            crossed = (viewed | computed) & between
            if crossed and (crossed & viewed or is_buffer_view(value)):
                yield Crossing(value, op, self._first(crossed), self._place(value, op, crossed))
            elif crossed:
                yield Crossing(value, op, self._first(crossed), None)
                computed = 0
            # What a region computes may come out in the results of the ops around it.
            for holder in (op, *_holders_below(value.block, op), op.is_terminator and op.parent_op):
                for result in holder.results if holder else ():
                    self._computed[result] = self._computed.get(result, 0) | viewed | computed
            for view in filter(_is_tensor, _views_made_by(op, value)) if viewed else ():
                self._views[view] = self._views.get(view, 0) | viewed

    def _between(self, value: Value, user: Operation) -> int:
        """The writes that may run after the value is defined, and before the user has read it."""
        outermost = [user, *_holders_below(value.block, user)][-1]
        if outermost.parent is not value.block:
            # Branches may run the blocks of the region in any order.
            region = value.block.parent
            assert region is not None
            ops = [op for block in region.blocks for op in block.ops]
            return _bits(self._start[ops[0]], self._end[ops[-1]])
        start = self._end[value.op] if value.op else self._start[value.block.ops[0]]
        # A loop around the user runs even its later writes first. A write reads its operands first.
        repeats = any(map(_may_repeat, (user, *_holders_below(value.block, user))))
        return _bits(start, self._end[outermost] if repeats else self._start[user])

    def _place(self, value: Value, user: Operation, crossed: int) -> Operation:
        """The outermost op around the user that holds none of the crossed writes."""
        place = user
        for holder in _holders_below(value.block, user):
            if crossed & _bits(self._start[holder], self._end[holder]) and not place.feeds_parent:
                break
            place = holder
        return place

    def _first(self, writes: int) -> Operation:
        return self._writes[(writes & -writes).bit_length() - 1]


def _bits(start: int, stop: int) -> int:
    return (1 << max(start, stop)) - (1 << start)


def _holders_below(block: Block, op: Operation) -> Iterator[Operation]:
    """The ops around this one, innermost first, that lie inside the block's region."""
    while op.parent is not None and op.parent.parent is not block.parent and op.parent_op:
        op = op.parent_op
        yield op


def _may_repeat(op: Operation) -> bool:
    return bool(op.regions) and op.name != "scf.if"


def _is_tensor(value: Value) -> bool:
    return isinstance(value.type, TensorType | UnrankedTensorType)


def _written_by(op: Operation) -> list[Value] | None:
    """The memrefs that the op itself may write or free; None if it may reach others too."""
    if op.is_unknown or op.name in _CALLS:
        return None
    if not {"write", "free", "unknown"}.intersection(op.own_effects()):
        return []
    targets = op.outputs if isinstance(op, LinalgOp) else op.operands
    return list(filter(aliasing.is_memref, targets[op.name == "memref.copy" :]))


def _views_made_by(op: Operation, view: Value) -> list[Value]:
    """The values that may be the op's operand `view`, or a part of it, once bufferized."""
    if op.name in _VIEWS or op.name in ("arith.select", *_CALLS) or op.is_unknown:
        return list(op.results)
    if op.successors:
        return [argument for block in op.successors for argument in block.arguments]
    holder = op.parent_op if op.is_terminator else op
    if isinstance(holder, LoopLike) and not holder.is_parallel:
        handed = holder.yielded if op.is_terminator else holder.initial_values
        positions = [n for n, value in enumerate(handed) if value is view]
        # A loop that passes on another tensor has copied the one that it started from.
        kept = [
            n for n in positions if op.is_terminator or holder.yielded[n] is holder.iter_args[n]
        ]
        return [holder.iter_args[n] for n in positions] + [holder.results[n] for n in kept]
    if holder is not None and holder.name == "scf.while":
        return [*holder.results, *(a for region in holder.regions for a in region.block.arguments)]
    return list(holder.results) if holder is not None and op.name == "scf.yield" else []
