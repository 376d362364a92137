"""Builds the loop nest that fills a packed tensor, and the read of one tile from it.

    scf.for %j                              %packed = scf.for %k iter_args(%p = tensor.empty)
      scf.for %k                              %s = tensor.extract_slice %v[%k]
        %s = tensor.extract_slice %v[%k]      %t = tensor.pad %s
        %t = tensor.pad %s              =>    tensor.insert_slice %t into %p[trip(%k)]
        use(%t)                             scf.for %j
                                              scf.for %k
                                                use(tensor.extract_slice %packed[trip(%k)])

Here trip(%k) is `(%k - lb) ceildiv step`.
This is legal if the pad's backward slice has no effects and reads no iter_arg that changes.
"""

from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from padopt.affine.permutation import apply as permuted
from padopt.affine.permutation import invert
from padopt.analysis.code_motion import LoopDim
from padopt.dialects.tensor import EmptyOp, ExtractSliceOp, InsertSliceOp, PadOp
from padopt.ir import DYNAMIC, Formula, Operation, Size, Slice, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter, name_after, name_size
from padopt.transforms.control_flow import placeholder
from padopt.transforms.hoist_padding.nest import Level, only_limits, packing_dims, progress_of
from padopt.transforms.hoist_padding.packed_shape import PackedDim
from padopt.transforms.hoist_padding.planning import Plan
from padopt.transforms.hoist_padding.slice_cloner import SliceCloner, sizes_from_rules

T = TypeVar("T")


class PackingNest:
    """The ops that make all tiles before the outermost loop. The constructor inserts them."""

    pad: PadOp
    """The clone of the pad."""
    packed: Value
    """The packed tensor, or the only tile if no loop packs."""

    def __init__(self, plan: Plan, rewriter: Rewriter, *, dynamic_counts: bool = False) -> None:
        self._plan = plan
        self._packing = packing_dims(plan.levels)
        self._rewriter = rewriter
        tile = plan.pad.result.tensor_type
        self._tile_type = tile.with_shape(self._stored(tile.shape))
        self._type = self._tile_type
        if plan.packed_shape is not None:
            dynamic = len(self._packing) if dynamic_counts else 0
            self._type = tile.with_shape([DYNAMIC] * dynamic + [*plan.packed_shape.shape[dynamic:]])
        self.cloner = SliceCloner(plan.guards)
        self.loops: list[Operation] = []
        self.packed = self._build(rewriter.before(plan.levels[0].op, plan.pad), plan.levels, None)

    def _stored(self, items: Sequence[T]) -> list[T]:
        return permuted(self._plan.transpose, items) if self._plan.transpose else list(items)

    def _named(self, value: Value, suffix: str) -> Value:
        return name_after(value, self._plan.pad.result, suffix)

    def _build(self, builder: Builder, levels: list[Level], packed: Value | None) -> Value:
        """Builds these levels. `packed` is None until the first packing loop allocates it."""

        def skipped(inner: Builder) -> Value:
            return packed or placeholder(inner, self._type)

        cloner = self.cloner
        if not levels:
            pad = self._plan.pad
            built = cloner.guarded(builder, pad, lambda b: self._make_tile(b, packed), skipped)
        elif (dim := levels[0].dim) and levels[0].role == "pack":
            build = partial(self._build_loop, dim, levels, packed)
            built = cloner.guarded(builder, dim.variable, build, skipped)
        else:
            level, *rest = levels
            built = cloner.inside(builder, level, lambda b: self._build(b, rest, packed), skipped)
        return built if built.name else self._named(built, "hoisted")

    def _build_loop(
        self, dim: LoopDim, levels: list[Level], packed: Value | None, builder: Builder
    ) -> Value:
        (level, *rest), cloner = levels, self.cloner
        packed = packed or self._allocate(builder)
        lower, upper, step = (cloner.bound(builder, q) for q in (*only_limits(dim), dim.range.step))
        loop, body = builder.for_loop(lower, upper, step, [packed])
        self.loops.append(loop)
        counter, so_far = body.block.arguments
        cloner.clones[dim.variable] = counter
        counter.name = dim.variable.name
        self._named(so_far, "so_far")
        filled = cloner.enter(body, level, lambda b: self._build(b, rest, so_far), lambda _: so_far)
        self._rewriter.set_operands(body.block.terminator, [filled])
        return self._named(loop.result, "packed")

    def _allocate(self, builder: Builder) -> Value:
        packed_shape = self._plan.packed_shape
        assert packed_shape is not None
        self.cloner.clone(builder, packed_shape.early_dependencies)
        sizes = [
            builder.materialize(self._count(builder, dim)) if size == DYNAMIC else size
            for size, dim in zip(self._type.shape, packed_shape.dims, strict=True)
        ]
        for size, loop_dim in zip(sizes, self._packing, strict=False):
            name_size(size, loop_dim.variable, "trips")
        return self._named(
            builder.insert(EmptyOp.build(sizes, packed_shape.element)).result, "room"
        )

    def _count(self, builder: Builder, dim: PackedDim) -> Size:
        step = self.cloner.formula(builder, dim.step)
        if dim.step_may_be_zero:
            step = Formula.of(builder.maximum(step, 1))
        counts = [self.cloner.formula(builder, s).ceildiv(step) for s in dim.span.formulas]
        count = (builder.minimum if dim.span.combine == "min" else builder.maximum)(*counts)
        return builder.maximum(count, 0) if dim.span_may_be_negative else count

    def _make_tile(self, builder: Builder, packed: Value | None) -> Value:
        plan = self._plan
        self.pad = builder.clone(plan.pad, self.cloner.clones)
        tile = self.pad.result
        if packed is None and not plan.transpose:
            return tile
        sizes = self._stored(sizes_from_rules(builder, tile, lambda v: v.block is builder.block))
        if packed is None:
            return self._transposed(builder, tile, plan.transpose, sizes)
        slot = self._slot(builder, self.cloner, sizes)
        if plan.transpose:
            read = ExtractSliceOp.build(packed, *slot, type_=self._tile_type)
            room = self._named(builder.insert(read).result, "slot")
            tile = self._transposed(builder, tile, plan.transpose, room)
        stored = builder.insert(InsertSliceOp.build(tile, packed, *slot))
        return self._named(stored.result, "stored")

    def _slot(self, builder: Builder, cloner: SliceCloner, sizes: list[Size]) -> Slice:
        """The place of the current iteration's tile in the packed tensor."""
        trips = []
        for dim in self._packing:
            trip = cloner.formula(builder, progress_of(dim).ceildiv(dim.range.step))
            trips.append(name_size(builder.compute(trip), dim.variable, "trip"))
        return Slice.of([*trips, *[0] * len(sizes)], [*[1] * len(trips), *sizes])

    def _transposed(
        self, builder: Builder, tile: Value, permutation: Sequence[int], room: Value | list[Size]
    ) -> Value:
        from padopt.dialects.linalg import TransposeOp

        if isinstance(room, list):
            room = builder.insert(EmptyOp.build(room, tile.tensor_type.element)).result
            self._named(room, "room")
        op = builder.insert(TransposeOp.build(tile, room, tuple(permutation)))
        return self._named(op.result, "transposed")

    def read_tile(self, builder: Builder) -> Value:
        """Builds what replaces the pad. `builder` inserts before the pad."""
        plan, tile = self._plan, self.packed
        if plan.packed_shape is None and not plan.transpose:
            return tile
        sizes = sizes_from_rules(builder, plan.pad.result, plan.levels[0].op.defines)
        if plan.packed_shape is not None:
            slot = self._slot(builder, SliceCloner(), self._stored(sizes))
            read = ExtractSliceOp.build(tile, *slot, type_=self._tile_type)
            tile = self._named(builder.insert(read).result, "tile")
        if plan.transpose:
            tile = self._transposed(builder, tile, invert(plan.transpose), sizes)
        # The pad's users keep the name that they know.
        tile.name = plan.pad.result.name
        self._named(self.pad.result, "once")
        return tile
