"""Vectorizes a set of ops together, so that what one computes reaches the next in registers.

1. Each op reads rows of its operands, and its results become pending writes.
2. Loops carry the rows of the pending writes that they yield.
3. A read of a pending write is replaced by the rows that it would find. So a pad becomes the reads
   of its source, and an intermediate tensor disappears.
4. What is still used is written: into the slice that it is inserted at, if there is one. An unpad
   makes that slice smaller than the rows, and the writes drop what lies past its end.
"""

from collections.abc import Sequence

from padopt.dialects.linalg import LinalgOp
from padopt.dialects.tensor import (
    DimOp,
    EmptyOp,
    ExtractSliceOp,
    InsertSliceOp,
    PadOp,
    ParallelInsertSliceOp,
)
from padopt.ir import Extent, Formula, Operation, Size, Value, constant_of
from padopt.rewrite.builder import Builder
from padopt.rewrite.listener import Listener
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.utils.slicing import padded_sizes
from padopt.transforms.vectors import loops, strips
from padopt.transforms.vectors.access import Access, Read
from padopt.transforms.vectors.body import unroll
from padopt.transforms.vectors.emitter import lanes_of, rows_of
from padopt.transforms.vectors.planning import Plan
from padopt.transforms.vectors.strips import Strip
from padopt.transforms.vectors.tiles import PendingWrite, Tile, tile_of, view_of


def apply(plans: Sequence[Plan], rewriter: Rewriter) -> None:
    """Carry out plans, which were all made before the first is applied."""
    if plans:
        *_, root = plans[0].op.ancestors()
        _Vectorizer(root, rewriter).run(plans)


class _NewOps(Listener):
    """The ops that were inserted and are not yet erased, in order."""

    def __init__(self) -> None:
        self.ops: dict[Operation, None] = {}

    def inserted(self, op: Operation) -> None:
        self.ops[op] = None

    def erasing(self, op: Operation) -> None:
        for inner in op.walk() if op.regions else (op,):
            self.ops.pop(inner, None)


class _Vectorizer:
    def __init__(self, root: Operation, rewriter: Rewriter) -> None:
        self._root = root
        self._new = _NewOps()
        self._plain_rewriter = rewriter
        self._rewriter = rewriter.with_listener(self._new)
        self._reads: list[Read] = []
        self._unrolled: set[Operation] = set()
        """The linalg ops that are not cut into strips."""
        self._unused: list[Value] = []
        """Values of the original program that may have lost their last use."""

    def _access(self, builder: Builder) -> Access:
        return Access(builder, self._reads)

    def _pending(self) -> list[PendingWrite]:
        return [op for op in self._new.ops if isinstance(op, PendingWrite)]

    def run(self, plans: Sequence[Plan]) -> None:
        rewriter = self._rewriter
        self._unrolled = {p.op for p in plans if isinstance(p.op, LinalgOp) and not p.steps}
        around = loops.loops_around([plan.op for plan in plans])
        for loop in around:
            loops.carry_slices(loop, self._plain_rewriter)
        for plan in plans:
            # An op may have gone with the region of a pad.
            if self._root.contains(plan.op):
                self._unused += [*plan.op.operands, *plan.op.captured_values()]
                self._read(plan)
        for loop in around:
            self._unused += loop.yielded
            loops.carry_rows(loop, rewriter, self._access)
        for read in self._reads:
            self._forward(read)
        for pending in self._pending():
            self._release(pending)
        self._erase_unused()
        for loop in filter(self._root.contains, around):
            loops.carry_partial_results(loop, rewriter, self._new.ops)
        for pending in self._pending():
            self._write_views(pending.result)
        self._erase_unused()
        for pending in self._pending():
            tile = tile_of(pending.result)
            assert tile is not None
            rewriter.replace(pending, [self._write(tile, pending.operands[0], pending)])
        self._erase_unused()

    def _erase_unused(self) -> None:
        made = [result for op in self._new.ops for result in op.results]
        for value in reversed([*self._unused, *made]):
            # An op inside one that was erased still has a parent.
            if value.op and not value.users and self._root.contains(value.op):
                self._rewriter.erase_dead([value])
        self._unused = []

    def _read(self, plan: Plan) -> None:
        """Have the op's results, or the source of a copy, be pending writes or loops of them."""
        op, rewriter = plan.op, self._rewriter
        if isinstance(op, PadOp):
            self._read_pad(op, plan)
        elif isinstance(op, InsertSliceOp):
            if 0 not in plan.shape:
                builder = rewriter.before(op)
                dest = _destination(op, builder) if plan.steps else op.source
                rewriter.set_operand(op, 0, self._copy(plan, op.source, dest, builder))
        else:
            results = list(op.outputs)
            if 0 not in plan.shape:

                def compute(strip: Strip, dests: Sequence[Value]) -> Sequence[Value]:
                    return unroll(op, strip, dests, self._access(strip.builder))

                dests = [results[n] for n in plan.outputs]
                computed = strips.build(plan, dests, compute, rewriter.before(op), rewriter)
                for n, result in zip(plan.outputs, computed, strict=True):
                    results[n] = result
            rewriter.replace(op, results)

    def _read_pad(self, pad: PadOp, plan: Plan) -> None:
        rewriter, (user, *others) = self._rewriter, [*pad.result.users] or [pad]
        if self._is_only_read(pad.result):
            plan = plan._replace(steps=())
        builder = rewriter.before(pad)
        place = _place_of(user, pad.result) if plan.steps and not others else None
        if place is not None and place.parent is pad.parent and pad.result.use_count == 1:
            builder = rewriter.before(place, pad)
            result = _destination(user, builder)
        else:
            element = pad.result.tensor_type.element
            result = builder.insert(EmptyOp.build(padded_sizes(builder, pad), element)).result
        if 0 not in plan.shape:
            number = constant_of(pad.yielded)
            padding = pad.yielded if number is None else builder.materialize(number)
            result = self._copy(plan, pad.source, result, builder, pad.mixed_low, padding)
        rewriter.replace(pad, [result])

    def _is_only_read(self, tensor: Value) -> bool:
        """Whether each user takes elements at constant indices, so that none need be written."""
        return all(
            self._is_only_read(user.result) if view_of(user) else user in self._unrolled
            for user in tensor.users
            if not isinstance(user, DimOp)
        )

    def _copy(
        self,
        plan: Plan,
        source: Value,
        dest: Value,
        builder: Builder,
        lows: Sequence[Size] = (),
        padding: Value | None = None,
    ) -> Value:
        """Fill `dest` with `source`, which starts at `lows`, and with the padding around it."""

        def compute(strip: Strip, dests: Sequence[Value]) -> Sequence[Value]:
            access, shape, dim = self._access(strip.builder), strip.plan.shape, plan.lane_loop
            origin = [Formula.of(strip.offsets.get(n, 0)) for n in range(len(shape))]
            origin = [at - low for at, low in zip(origin, lows, strict=False)] or origin
            rows = []
            for start, lanes in rows_of(shape, dim):
                inside = [access.compute(a + b) for a, b in zip(origin, start, strict=True)]
                rows.append(access.read(source, inside, dim, lanes, padding))
            return [PendingWrite.build(strip.builder, dests[0], rows, shape, dim)]

        return strips.build(plan, [dest], compute, builder, self._rewriter)[0]

    def _forward(self, read: Read) -> None:
        """Replace a read of a pending write by the rows that it would find."""
        op = read.op
        tensor, lanes = op.operands[0], lanes_of(op.result)
        tile, access = tile_of(tensor), self._access(self._rewriter.before(op))
        if tile is None or not _may_capture(access.builder, tile):
            return
        row = tile.row(access, read.start, read.lane_dim, lanes)
        if read.needs_padding and read.lane_dim is not None and lanes is not None:
            size = Formula.of(access.size(Extent(tensor, read.lane_dim)))
            mask = access.first_lanes(access.compute(size - read.start[read.lane_dim]), lanes)
            row = access.select(mask, row, op.operands[-1])
        self._rewriter.replace(op, [row])
        self._unused.append(tensor)

    def _release(self, pending: PendingWrite) -> None:
        """Take from a pending write the uses that need only its sizes, and make none itself."""
        rewriter, dest = self._rewriter, pending.operands[0]
        while isinstance(dest.op, PendingWrite):
            dest = dest.op.operands[0]
        if tile_of(dest) is not None:
            dest = loops.empty_like(rewriter.before(pending), dest)
        self._unused.append(pending.operands[0])
        rewriter.set_operand(pending, 0, dest)
        rewriter.replace_uses(pending.result, dest, lambda user: isinstance(user, DimOp))

    def _write_views(self, tensor: Value) -> None:
        """Write a tile straight to where it is inserted, and an unpadded one at its real size."""
        rewriter, tile = self._rewriter, tile_of(tensor)
        if tile is None:
            return
        for user in list(tensor.users):
            if (place := _place_of(user, tensor)) is not None:
                builder = rewriter.before(place, user)
                if _may_capture(builder, tile):
                    written = self._write(tile, _destination(user, builder), place)
                    rewriter.set_operand(user, 0, written)
            elif user.results and not isinstance(user, PendingWrite):
                self._write_views(user.results[0])
        op = tensor.op
        if isinstance(op, ExtractSliceOp) and op.has_zero_offsets and tensor.users:
            builder = rewriter.before(op)
            if _may_capture(builder, tile):
                dest = builder.insert(EmptyOp.build(op.kept_sizes, tensor.tensor_type.element))
                rewriter.replace_uses(tensor, self._write(tile, dest.result, op))
        self._unused.append(tensor)

    def _write(self, tile: Tile, dest: Value, before: Operation) -> Value:
        """Write all of `dest`, the first row first.

        LLVM 22 takes a write at the origin for one that covers the whole tensor, whatever their
        ranks, and does not keep the old elements. So rows never go into a larger tensor.
        """
        access = self._access(self._rewriter.before(before))
        return access.write(tile.rows(access), dest, tile.lane_dim)


def _may_capture(builder: Builder, tile: Tile) -> bool:
    return builder.may_use([tile.pending.result])


def _place_of(user: Operation, tensor: Value) -> Operation | None:
    """If the user inserts the tensor into another: the op before which to compute the tensor."""
    if not isinstance(user, InsertSliceOp | ParallelInsertSliceOp) or user.source is not tensor:
        return None
    return user if isinstance(user, InsertSliceOp) else user.parent_op


def _destination(insertion: Operation, builder: Builder) -> Value:
    """The slice that an insertion overwrites."""
    assert isinstance(insertion, InsertSliceOp | ParallelInsertSliceOp)
    box = ExtractSliceOp.build(insertion.dest, *insertion.slice, insertion.source.tensor_type)
    return builder.insert(box).result
