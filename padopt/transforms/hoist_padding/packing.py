"""Builds the loop nest that fills a packed tensor, and the read of one tile from it."""

from collections.abc import Sequence
from typing import TypeVar

from padopt.affine.permutation import apply as permuted
from padopt.affine.permutation import invert
from padopt.dialects.scf import ForOp
from padopt.dialects.tensor import EmptyOp, ExtractSliceOp, InsertSliceOp, PadOp
from padopt.ir import DYNAMIC, Formula, Operation, Size, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import name_after, name_size
from padopt.transforms.control_flow import placeholder
from padopt.transforms.hoist_padding.backward_slice import Level
from padopt.transforms.hoist_padding.packed_shape import Capacity
from padopt.transforms.hoist_padding.planning import Plan
from padopt.transforms.hoist_padding.slice_cloner import Mirror, sizes_from_rules

T = TypeVar("T")


class PackingNest:
    """Making one builds it. If no loop packs, `packed` is the only tile."""

    pad: PadOp

    def __init__(self, plan: Plan, builder: Builder, *, dynamic_counts: bool = False) -> None:
        self._plan = plan
        self._packing = [level.op for level in plan.levels if level.role == "pack"]
        tile = plan.pad.result.tensor_type
        self._tile_type = tile.with_shape(self._stored(tile.shape))
        self._type = self._tile_type
        if plan.layout is not None:
            dynamic = len(self._packing) if dynamic_counts else 0
            self._type = tile.with_shape([DYNAMIC] * dynamic + [*plan.layout.shape[dynamic:]])
        self.mirror = Mirror(plan.checks)
        self.loops: list[Operation] = []
        self.packed = self._build(builder, plan.levels, None)

    def _stored(self, items: Sequence[T]) -> list[T]:
        return permuted(self._plan.transpose, items) if self._plan.transpose else list(items)

    def _named(self, value: Value, suffix: str) -> Value:
        return name_after(value, self._plan.pad.result, suffix)

    def _build(self, builder: Builder, levels: list[Level], packed: Value | None) -> Value:
        def as_it_is(inner: Builder) -> Value:
            return packed or placeholder(inner, self._type)

        mirror = self.mirror
        if not levels:
            pad = self._plan.pad
            built = mirror.checked(builder, pad, lambda b: self._make_tile(b, packed), as_it_is)
        elif levels[0].role == "pack":
            loop = levels[0].op
            built = mirror.checked(builder, loop, lambda b: self._pack(b, levels, packed), as_it_is)
        else:
            level, *rest = levels
            built = mirror.inside(builder, level, lambda b: self._build(b, rest, packed), as_it_is)
        return built if built.name else self._named(built, "hoisted")

    def _pack(self, builder: Builder, levels: list[Level], packed: Value | None) -> Value:
        level, *rest = levels
        original, mirror = level.op, self.mirror
        assert isinstance(original, ForOp)
        packed = packed or self._allocate(builder)
        bounds = (original.lower_bound, original.upper_bound, original.step)
        lower, upper, step = (mirror[bound] for bound in bounds)
        loop, body = builder.for_loop(lower, upper, step, [packed])
        self.loops.append(loop)
        counter, so_far = body.block.arguments
        mirror.copies[original.induction_variable] = counter
        counter.name = original.induction_variable.name
        self._named(so_far, "so_far")
        filled = mirror.enter(body, level, lambda b: self._build(b, rest, so_far), lambda _: so_far)
        body.block.terminator.set_operands([filled])
        return self._named(loop.result, "packed")

    def _allocate(self, builder: Builder) -> Value:
        layout = self._plan.layout
        assert layout is not None
        self.mirror.copy(builder, layout.early_steps)
        sizes = [
            builder.materialize(self._count(builder, capacity)) if size == DYNAMIC else size
            for size, capacity in zip(self._type.shape, layout.dims, strict=True)
        ]
        for size, loop in zip(sizes, self._packing, strict=False):
            name_size(size, loop.regions[0].block.arguments[0], "trips")
        return self._named(builder.insert(EmptyOp.build(sizes, layout.element)).result, "room")

    def _count(self, builder: Builder, capacity: Capacity) -> Size:
        step = self.mirror.formula(builder, capacity.step)
        if capacity.step_may_be_zero:
            step = Formula.of(builder.maximum(step, 1))
        counts = [self.mirror.formula(builder, s).ceildiv(step) for s in capacity.span.formulas]
        count = (builder.minimum if capacity.span.combine == "min" else builder.maximum)(*counts)
        return builder.maximum(count, 0) if capacity.span_may_be_negative else count

    def _make_tile(self, builder: Builder, packed: Value | None) -> Value:
        plan = self._plan
        self.pad = builder.clone(plan.pad, self.mirror.copies)
        tile = self.pad.result
        if packed is None and not plan.transpose:
            return tile
        sizes = self._stored(sizes_from_rules(builder, tile, lambda v: v.block is builder.block))
        if packed is None:
            return self._transposed(builder, tile, plan.transpose, sizes)
        offsets, slot_sizes = self._slot(builder, self.mirror, sizes)
        if plan.transpose:
            slot = ExtractSliceOp.build(packed, offsets, slot_sizes, type_=self._tile_type)
            room = self._named(builder.insert(slot).result, "slot")
            tile = self._transposed(builder, tile, plan.transpose, room)
        stored = builder.insert(InsertSliceOp.build(tile, packed, offsets, slot_sizes))
        return self._named(stored.result, "stored")

    def _slot(
        self, builder: Builder, mirror: Mirror, sizes: list[Size]
    ) -> tuple[list[Size], list[Size]]:
        """The offsets and the sizes of the current iteration's tile."""
        offsets = []
        for loop in self._packing:
            assert isinstance(loop, ForOp)
            position = (Formula.of(loop.induction_variable) - loop.lower_bound).ceildiv(loop.step)
            index = builder.compute(mirror.formula(builder, position))
            offsets.append(name_size(index, loop.induction_variable, "trip"))
        return [*offsets, *[0] * len(sizes)], [*[1] * len(offsets), *sizes]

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
        """What replaces the pad, built where the pad is."""
        plan, tile = self._plan, self.packed
        if plan.layout is None and not plan.transpose:
            return tile
        sizes = sizes_from_rules(builder, plan.pad.result, plan.levels[0].op.defines)
        if plan.layout is not None:
            offsets, slot_sizes = self._slot(builder, Mirror(), self._stored(sizes))
            read = ExtractSliceOp.build(tile, offsets, slot_sizes, type_=self._tile_type)
            tile = self._named(builder.insert(read).result, "tile")
        if plan.transpose:
            tile = self._transposed(builder, tile, invert(plan.transpose), sizes)
        # The pad's users keep the name that they know.
        tile.name = plan.pad.result.name
        self._named(self.pad.result, "once")
        return tile
