"""Builds the loop nest that fills a tensor of tiles, and the read of one tile from it.

    scf.for %j                              %tiles = scf.for %k iter_args(%p = tensor.empty)
      scf.for %k                              %s = tensor.extract_slice %v[%k]
        %s = tensor.extract_slice %v[%k]      %t = tensor.pad %s
        %t = tensor.pad %s              =>    tensor.insert_slice %t into %p[trip(%k)]
        use(%t)                             scf.for %j
                                              scf.for %k
                                                use(tensor.extract_slice %tiles[trip(%k)])

Here trip(%k) is `(%k - lb) ceildiv step`.
This is legal if the pad's backward slice has no effects and reads no iter_arg that changes.

No iteration of an indexing loop reads what another wrote, so any of them may be an `scf.forall`.
Each of its threads fills a *slab*: the slice of the tensor of tiles that holds the thread's tiles.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from padopt.affine.permutation import apply as permuted
from padopt.affine.permutation import invert
from padopt.analysis.code_motion import LoopDim
from padopt.dialects.tensor import (
    EmptyOp,
    ExtractSliceOp,
    InsertSliceOp,
    PadOp,
    ParallelInsertSliceOp,
)
from padopt.ir import DYNAMIC, INDEX, Formula, Operation, Size, Slice, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter, name_after, name_size
from padopt.transforms.hoisting.pads.nest import Level, indexing_dims
from padopt.transforms.hoisting.pads.planning import Plan
from padopt.transforms.hoisting.pads.slice_cloner import Build, SliceCloner, sizes_from_rules
from padopt.transforms.hoisting.pads.tiles_shape import TilesDim
from padopt.transforms.utils.control_flow import placeholder

T = TypeVar("T")


def _at(trips: list[Size], sizes: list[Size]) -> Slice:
    """The slice of a tensor of tiles that belongs to these iterations of the indexing loops."""
    return Slice.of([*trips, *[0] * len(sizes)], [*[1] * len(trips), *sizes])


class CopyNest:
    """The loops that make all tiles before the original nest. The constructor inserts them."""

    pad: PadOp
    """The clone of the pad."""
    tiles: Value
    """The tensor of tiles, or the only tile if there is no indexing loop."""

    def __init__(self, plan: Plan, rewriter: Rewriter, *, dynamic_counts: bool = False) -> None:
        self._plan = plan
        self._indexing = indexing_dims(plan.levels)
        self._rewriter = rewriter
        tile = plan.pad.result.tensor_type
        self._tile_type = tile.with_shape(self._stored(tile.shape))
        self._type = self._tile_type
        if plan.tiles_shape is not None:
            dynamic = len(self._indexing) if dynamic_counts else 0
            self._type = tile.with_shape([DYNAMIC] * dynamic + [*plan.tiles_shape.shape[dynamic:]])
        self._sizes: list[Size] = []
        """The sizes of the tensor of tiles, once it is allocated."""
        self._slab_start = 0
        """The number of leading dims of the tensor of tiles that the current slab does not have."""
        self.cloner = SliceCloner(plan.guards)
        self.loops: list[Operation] = []
        self.tiles = self._build(rewriter.before(plan.levels[0].op, plan.pad), plan.levels, None)

    def _stored(self, items: Sequence[T]) -> list[T]:
        return permuted(self._plan.transpose, items) if self._plan.transpose else list(items)

    def _named(self, value: Value, suffix: str) -> Value:
        return name_after(value, self._plan.pad.result, suffix)

    def _build(self, builder: Builder, levels: list[Level], tiles: Value | None) -> Value:
        """Builds these levels. `tiles` is None until the first indexing loop allocates it."""

        def skipped(inner: Builder) -> Value:
            return tiles or placeholder(inner, self._type)

        cloner = self.cloner
        if not levels:
            pad = self._plan.pad
            built = cloner.guarded(builder, pad, lambda b: self._make_tile(b, tiles), skipped)
        elif levels[0].role == "index":
            # The dims of one loop are copied together, inside the guards of them all.
            dims = indexing_dims([level for level in levels if level.op is levels[0].op])
            build: Build = partial(self._build_loop, dims, levels[len(dims) - 1 :], tiles)
            for dim in dims[::-1]:
                build = partial(cloner.guarded, key=dim.variable, then=build, otherwise=skipped)
            built = build(builder)
        else:
            level, *rest = levels
            built = cloner.inside(builder, level, lambda b: self._build(b, rest, tiles), skipped)
        return built if built.name else self._named(built, "hoisted")

    def _build_loop(
        self, dims: list[LoopDim], levels: list[Level], tiles: Value | None, builder: Builder
    ) -> Value:
        """Builds the copy of an indexing loop. `levels` starts with that of its last dim."""
        (level, *rest), cloner = levels, self.cloner
        tiles = tiles or self._allocate(builder)
        ranges = [cloner.loop_range(builder, dim) for dim in dims]
        is_parallel = level.is_parallel or self._stands_in_for_a_parallel_loop(dims[0])
        if is_parallel:
            loop, body = builder.forall_loop(ranges, [tiles])
        else:
            loop, body = builder.for_loop(*ranges[0], [tiles])
        self.loops.append(loop)
        *counters, so_far = body.block.arguments
        for dim, counter in zip(dims, counters, strict=True):
            cloner.clones[dim.variable] = counter
            counter.name = dim.variable.name
        self._named(so_far, "so_far")

        def fill(room: Value) -> Value:
            return cloner.enter(body, level, lambda b: self._build(b, rest, room), lambda _: room)

        if is_parallel:
            self._fill_slab(body, so_far, self._indexing.index(dims[-1]) + 1, fill)
        else:
            self._rewriter.set_operands(body.block.terminator, [fill(so_far)])
        return self._named(loop.result, "packed")

    def _stands_in_for_a_parallel_loop(self, dim: LoopDim) -> bool:
        """Whether this is the outermost indexing loop, and all parallel loops only reuse tiles."""
        levels = self._plan.levels
        return (
            self._plan.is_parallel
            and dim == self._indexing[0]
            and dim.variable.type is INDEX
            and not any(level.is_parallel and level.role == "index" for level in levels)
        )

    def _fill_slab(
        self, body: Builder, shared: Value, start: int, fill: Callable[[Value], Value]
    ) -> None:
        """Builds one thread's update of its slab: `shared` without the dims before `start`."""
        trips = self._trips(body, self.cloner, self._indexing[self._slab_start : start])
        place = _at(trips, self._sizes[start:])
        type_ = self._type.with_shape(self._type.shape[start:])
        slab = body.insert(ExtractSliceOp.build(shared, *place, type_=type_)).result
        outer_start, self._slab_start = self._slab_start, start
        filled = fill(self._named(slab, "slab"))
        self._slab_start = outer_start
        in_parallel = body.at_end_of(body.block.terminator.regions[0].block)
        in_parallel.insert(ParallelInsertSliceOp.build(filled, shared, *place))

    def _allocate(self, builder: Builder) -> Value:
        tiles_shape = self._plan.tiles_shape
        assert tiles_shape is not None
        self.cloner.clone(builder, tiles_shape.early_dependencies)
        sizes = [
            builder.materialize(self._count(builder, dim)) if size == DYNAMIC else size
            for size, dim in zip(self._type.shape, tiles_shape.dims, strict=True)
        ]
        self._sizes = sizes
        for size, loop_dim in zip(sizes, self._indexing, strict=False):
            name_size(size, loop_dim.variable, "trips")
        return self._named(builder.insert(EmptyOp.build(sizes, tiles_shape.element)).result, "room")

    def _count(self, builder: Builder, dim: TilesDim) -> Size:
        step = self.cloner.formula(builder, dim.step)
        if dim.step_may_be_zero:
            step = Formula.of(builder.maximum(step, 1))
        counts = [self.cloner.formula(builder, s).ceildiv(step) for s in dim.span.formulas]
        count = (builder.minimum if dim.span.combine == "min" else builder.maximum)(*counts)
        return builder.maximum(count, 0) if dim.span_may_be_negative else count

    def _make_tile(self, builder: Builder, tiles: Value | None) -> Value:
        plan = self._plan
        self.pad = builder.clone(plan.pad, self.cloner.clones)
        tile = self.pad.result
        if tiles is None and not plan.transpose:
            return tile
        sizes = self._stored(sizes_from_rules(builder, tile, lambda v: v.block is builder.block))
        if tiles is None:
            return self._transposed(builder, tile, plan.transpose, sizes)
        slot = _at(self._trips(builder, self.cloner, self._indexing[self._slab_start :]), sizes)
        if plan.transpose:
            read = ExtractSliceOp.build(tiles, *slot, type_=self._tile_type)
            room = self._named(builder.insert(read).result, "slot")
            tile = self._transposed(builder, tile, plan.transpose, room)
        if tile.type is tiles.type and self._tile_type.is_static:
            return tile
        stored = builder.insert(InsertSliceOp.build(tile, tiles, *slot))
        return self._named(stored.result, "stored")

    @staticmethod
    def _trips(builder: Builder, cloner: SliceCloner, dims: list[LoopDim]) -> list[Size]:
        return [name_size(cloner.trip(builder, dim), dim.variable, "trip") for dim in dims]

    def _transposed(
        self, builder: Builder, tile: Value, permutation: Sequence[int], room: Value | list[Size]
    ) -> Value:
        from padopt.dialects.linalg import TransposeOp

        if isinstance(room, list):
            room = builder.insert(EmptyOp.build(room, tile.tensor_type.element)).result
            self._named(room, "room")
        op = builder.insert(TransposeOp.build(tile, room, tuple(permutation)))
        return self._named(op.result, "transposed")

    def read_tile(self, builder: Builder, tiles: Value) -> Value:
        """Builds the read of one tile that replaces the pad. `builder` inserts before the pad."""
        plan, tile = self._plan, tiles
        if plan.tiles_shape is None and not plan.transpose:
            return tile
        sizes = sizes_from_rules(builder, plan.pad.result, plan.levels[0].op.defines)
        if plan.tiles_shape is not None:
            slot = _at(self._trips(builder, SliceCloner(), self._indexing), self._stored(sizes))
            read = ExtractSliceOp.build(tile, *slot, type_=self._tile_type)
            tile = self._named(builder.insert(read).result, "tile")
        if plan.transpose:
            tile = self._transposed(builder, tile, invert(plan.transpose), sizes)
        # The pad's users keep the name that they know.
        tile.name = plan.pad.result.name
        self._named(self.pad.result, "once")
        return tile
