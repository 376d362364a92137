"""Recognises an accumulator: a padded iter_arg that the loops can carry in padded form.

The *chain* leads from an iter_arg through slices, casts and inner iter_args to the pad. The new
tile must come back the same way: through an *unpad*, the slice that drops the padding, and then
through an insertion for each slice of the chain, and a yield for each iter_arg.
"""

from collections.abc import Iterator
from typing import NamedTuple, TypeGuard

from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.dialects.tensor import (
    CastOp,
    ExtractSliceOp,
    InsertSliceOp,
    PadOp,
    ParallelInsertSliceOp,
)
from padopt.ir import (
    Block,
    Extent,
    LoopLike,
    Operation,
    Quantity,
    Size,
    TensorType,
    Value,
    constant_of,
    integer_of,
)
from padopt.rewrite.declined import Declined
from padopt.transforms.hoisting.pads.backward_slice import BackwardSlice
from padopt.transforms.hoisting.pads.nest import (
    Level,
    describe_loop,
    indexing_dims,
    initial_value,
    loop_of,
    measured_by,
    yielded_value,
)
from padopt.transforms.hoisting.pads.padding_escape import find_escape

_COPIES = ("linalg.copy", "bufferization.materialize_in_destination")


class Accumulator(NamedTuple):
    levels: list[Level]
    """The loops that carry it, outermost first."""
    chain: list[Value]
    """The values from the pad's source out to the outermost iter_arg."""
    padded: Value
    """The updated tile, before it is unpadded."""
    copy_back: Operation | None
    start: Value | None = None
    """In place of a pad, the loops start from this padded tensor, or a fill of this scalar."""
    is_padding_read: bool = False
    """Whether the padding can affect a result. If so, each iteration is known to restore it."""


def is_tiled_output(iter_arg: Value, bounds: Bounds) -> bool:
    """Whether each iteration only reads and replaces its own slice of the iter_arg."""
    if (yielded := yielded_value(iter_arg)) is not None:
        insert = _without_casts(yielded).op
    else:
        insert = next((op for op in iter_arg.users if isinstance(op, ParallelInsertSliceOp)), None)
    extracts = [user for user in iter_arg.users if user is not insert and not measured_by(user)]
    if not extracts or not all(
        isinstance(op, ExtractSliceOp) and _puts_back(insert, op, bounds) for op in extracts
    ):
        return False
    levels = BackwardSlice(extracts[0], bounds, may_harm=True).leave(iter_arg.block, iter_arg)
    return not isinstance(levels, Declined) and bool(indexing_dims(levels))


def find_accumulator(
    pad: PadOp, blocks: list[Block], analyses: Analyses
) -> Accumulator | Declined | None:
    """The accumulator behind the pad, through as many loops as possible; None if there is none."""
    backward_slice = BackwardSlice(pad, analyses.get(Bounds))
    levels: list[Level] = []
    found: Accumulator | Declined | None = None
    for block, chain in _chains(pad, blocks):
        outer = backward_slice.leave(block, chain[-1])
        if isinstance(outer, Declined):
            return found or outer._replace(hint="")
        if indexing_dims(outer):
            return found or _not_accumulated(chain[-1], "the tile changes", outer[0].op)
        levels = outer + levels
        deeper = _Matcher(pad, chain, analyses).match(levels)
        if isinstance(deeper, Declined):
            return found or deeper
        found = deeper
    return found


def _chains(pad: PadOp, blocks: list[Block]) -> Iterator[tuple[Block, list[Value]]]:
    """Each enclosing loop body, with the values from the pad's source out to its iter_arg."""
    chain, value = [], pad.source
    for block in blocks:
        while isinstance(value.op, ExtractSliceOp | CastOp) and value.block is block:
            chain.append(value)
            value = value.op.source
        loop = block.parent_op
        if not isinstance(loop, LoopLike) or loop.is_parallel or value not in loop.iter_args:
            return
        chain.append(value)
        if not all(isinstance(each.type, TensorType) for each in chain):
            return
        yield block, list(chain)
        value = initial_value(value)


def _not_accumulated(iter_arg: Value, why: str, culprit: Operation | Value) -> Declined:
    return Declined(
        "not-an-accumulator",
        f"{describe_loop(iter_arg.owner)} cannot carry {iter_arg} in padded form: {why}",
        culprit,
        hint="each iteration must unpad the tile, and put it back where it came from",
    )


class _Matcher:
    """Checks that the updated tile is written back where it was read, and has no other reader."""

    def __init__(self, pad: PadOp, chain: list[Value], analyses: Analyses) -> None:
        self._pad = pad
        self._chain = chain
        self._analyses = analyses
        self._bounds = bounds = analyses.get(Bounds)
        self._at_pad = bounds.assuming(*pad.preconditions() or ())
        """Value bounds under the assumption that the pad has run in this iteration."""
        self._expected_users: set[Operation] = {pad}
        self._returned_unpad: Operation | None = None
        self._sized_by: Operation | None = None
        """The innermost op of the write-back that is undefined for a tile of the wrong size."""

    def match(self, levels: list[Level]) -> Accumulator | Declined:
        pad, iter_arg = self._pad, self._chain[-1]
        returned = self._returned_tile()
        if isinstance(returned, Declined):
            return returned
        copy_back = returned.op if self._is_copy_back(returned) else None
        if copy_back is not None:
            self._expected_users.add(copy_back)
            returned, self._sized_by = copy_back.operands[0], copy_back
        padded = _without_casts(returned)
        self._returned_unpad = padded.op
        adds_nothing = all(integer_of(amount) == 0 for amount in pad.mixed_low + pad.mixed_high)
        if isinstance(padded.op, ExtractSliceOp) and self._is_unpad(padded.op):
            padded = padded.op.source
        elif not adds_nothing or padded in self._chain:
            return _not_accumulated(iter_arg, f"{returned} is not the unpadded tile", returned)
        if not self._has_padded_shape(padded):
            return _not_accumulated(iter_arg, f"{padded} has another shape", padded)
        if reader := self._other_reader():
            return _not_accumulated(iter_arg, f"{reader.name} uses it too", reader)
        outermost = levels[0].op
        if not adds_nothing and (
            escape := find_escape(pad, outermost, self._is_unpad, self._bounds)
        ):
            if self._renews_padding(padded):
                return Accumulator(levels, self._chain, padded, copy_back, is_padding_read=True)
            return Declined(
                "padding-is-read",
                f"{escape.name} may depend on the padding, which would no longer be renewed",
                escape,
                hint="unpad the tile before this op",
            )
        return Accumulator(levels, self._chain, padded, copy_back)

    def _renews_padding(self, padded: Value) -> bool:
        """Whether all the padding of the updated tile holds the pad's value again."""
        from padopt.analysis.padding_contents import PaddingContents

        pad = self._pad
        value = constant_of(pad.padding_value) if pad.padding_value else None
        if value is None or any(integer_of(low) != 0 for low in pad.mixed_low):
            return False
        contents = self._analyses.get(PaddingContents).outside(padded, pad.source)
        return contents.everywhere.number is value

    def _returned_tile(self) -> Value | Declined:
        """Follows the write-back from the outermost yield to the new value of the pad's source."""
        returned: Value | None = None
        for value in reversed(self._chain):
            op = value.op
            if op is None:
                loop = loop_of(value)
                if returned is not None:
                    if not _only_feeds(loop.result_of(value), returned):
                        return _not_accumulated(value, "its result goes elsewhere", loop)
                    self._expected_users.add(loop)
                returned = yielded_value(value)
                continue
            assert returned is not None
            self._expected_users.add(op)
            if isinstance(op, ExtractSliceOp):
                insert = _without_casts(returned).op
                bounds = self._at_pad if op.parent is self._pad.parent else self._bounds
                if not _puts_back(insert, op, bounds) or not _only_feeds(
                    insert.results[0], returned
                ):
                    why = f"{returned} is not {op.source} with the new tile in it"
                    return _not_accumulated(self._chain[-1], why, returned)
                self._expected_users.add(insert)
                returned = insert.operands[0]
                self._sized_by = insert if insert.dropped_dims == op.dropped_dims else None
        assert returned is not None
        return returned

    def _is_copy_back(self, value: Value) -> bool:
        op = value.op
        if op is None or op.name not in _COPIES or value.use_count > 1:
            return False
        return op.operands[1] is self._pad.source and op.operands[0].type is value.type

    def _other_reader(self) -> Operation | None:
        for value in self._chain:
            for user, count in value.users.items():
                if count > 1 or not (user in self._expected_users or measured_by(user)):
                    return user
        return None

    def _is_unpad(self, unpad: ExtractSliceOp) -> bool:
        pad = self._pad
        return (
            unpad.slice.has_unit_strides
            and len(unpad.static_sizes) == len(pad.static_low) == unpad.result.tensor_type.rank
            and all(map(self._are_equal, unpad.slice.offsets, pad.mixed_low))
            and all(
                self._must_fit(unpad, size) or self._is_source_size(size, n)
                for n, size in enumerate(unpad.slice.sizes)
            )
        )

    def _must_fit(self, unpad: ExtractSliceOp, size: Size) -> bool:
        """Whether the program is undefined unless this size of the unpad equals the source's."""
        if unpad is not self._returned_unpad or self._sized_by is None:
            return False
        # An op after a loop sees only the last tile, so the loop must not change the size.
        between = [loop for loop in self._pad.ancestors() if not loop.contains(self._sized_by)]
        return isinstance(size, int) or not any(loop.defines(size) for loop in between)

    def _is_source_size(self, size: Quantity, position: int) -> bool:
        source = self._pad.source
        if self._are_equal(size, Extent(source, position)):
            return True
        # An iter_arg keeps its first size if each iteration yields a tile of that size.
        while source.op is None and source in self._chain:
            source = initial_value(source)
        return self._are_equal(size, Extent(source, position))

    def _has_padded_shape(self, value: Value) -> bool:
        padded = self._pad.result
        return value.type is padded.type and all(
            self._are_equal(Extent(value, n), Extent(padded, n))
            for n in range(padded.tensor_type.rank)
        )

    def _are_equal(self, first: Quantity, second: Quantity) -> bool:
        return first is second or self._at_pad.proves(first, "==", second)


def _without_casts(value: Value) -> Value:
    while isinstance(value.op, CastOp):
        value = value.op.source
    return value


def _only_feeds(origin: Value, value: Value) -> bool:
    """Whether `value` is `origin` or a cast of it, and each of them has just one use."""
    while value is not origin and value.use_count == 1 and isinstance(value.op, CastOp):
        value = value.op.source
    return value is origin and value.use_count == 1


def _puts_back(
    op: Operation | None, extract: ExtractSliceOp, bounds: Bounds
) -> TypeGuard[InsertSliceOp | ParallelInsertSliceOp]:
    if not isinstance(op, InsertSliceOp | ParallelInsertSliceOp) or op.dest is not extract.source:
        return False
    pairs = zip(
        *([size for sizes in each.slice for size in sizes] for each in (op, extract)), strict=True
    )
    return all(first is second or bounds.proves(first, "==", second) for first, second in pairs)
