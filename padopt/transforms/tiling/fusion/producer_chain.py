"""Pulls the producers of a nest's operands into the nest, and then their producers.

Unless the fusion is greedy, only pads and elementwise ops are pulled in, so no reduction is
computed twice, and each goes into the outermost loop that determines its tile.
"""

from collections.abc import Iterable, Sequence

from padopt.analysis.backward_slice import backward_slice
from padopt.analysis.bounds import Bounds
from padopt.analysis.code_motion import always_runs, dims_of
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.linalg.structured import shape_of
from padopt.dialects.scf import IfOp
from padopt.dialects.tensor import ExtractSliceOp, PadOp
from padopt.ir import LoopLike, Operation, Tileable, Value, is_available
from padopt.rewrite.capture_barriers import WriteBarrier
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.tiling import producers
from padopt.transforms.tiling.fusion import rules
from padopt.transforms.tiling.fusion.bubbling import bubble_up
from padopt.transforms.utils import slicing
from padopt.transforms.utils.buffer_writes import crosses_a_write

MAX_TILES = 1000
"""Greedy fusion computes a producer once for each path to it, which may be exponentially many."""


class ProducerChain:
    """The worklist of the ops whose results the nest takes slices of."""

    def __init__(
        self,
        loops: Sequence[LoopLike],
        owns_tiles: bool,
        rewriter: Rewriter,
        fusion: rules.Fusion,
        replaced: Iterable[Operation] = (),
    ) -> None:
        """With `owns_tiles`, the tiles partition each carried tensor, so the producers of those may
        be fused too. Uses by the `replaced` ops do not count, since the nest takes their place."""
        self._loops, self._rewriter, self._fusion = loops, rewriter, fusion
        self._iter_args = list(loops[-1].iter_args) if owns_tiles else []
        self._gone = {*replaced, *loops[:owns_tiles]}
        self._absorbed: list[Operation] = []
        self._has_windows = any(map(_has_window, loops[-1].loop_body.ops))
        self._has_parts = False
        """Whether a slice that starts at 0 may be less than the whole dim."""

    def pull(self, operands: Iterable[Value]) -> list[Operation]:
        """Fuse what may be fused. Returns the producers that nothing needs any more, last first."""
        block = self._loops[0].parent
        pending = {value.op: None for value in operands if value.op is not None}
        while pending:
            # The last one first, so that all the slices of a producer exist when it is judged.
            op = next(iter(pending))
            for other in pending:
                if other.parent is block and (op.parent is not block or op.is_before(other)):
                    op = other
            del pending[op]
            if slices := self._slices_of(op):
                pending |= {v.op: None for v in self._visit(op, slices) if v.op is not None}
        return self._absorbed

    def _visit(self, op: Operation, slices: list[ExtractSliceOp]) -> Sequence[Value]:
        """Fuse the op, or move its slices above it. Returns the values that are sliced now."""
        fusion, operands = self._fusion, op.operands
        if isinstance(op, WriteBarrier):
            producer, reason = crosses_a_write(op)
            if isinstance(producer, Tileable):
                fusion.unfused[producer] = reason
        if rules.is_view(op) and fusion.through_views:
            return self._cross_views(op, slices)
        if not isinstance(op, Tileable) or not fusion.selected(op):
            return ()
        other_user = self._other_user(op, slices)
        batches = [[each] for each in slices] if fusion.greedy else [slices]
        unfused: list[Value] = []
        for batch in batches:
            if declined := self._check(op, batch, other_user) or self._fuse(batch):
                fusion.unfused[op] = declined
                unfused += [each.source for each in batch]
            else:
                fusion.fused.append(op)
        if len(unfused) == len(slices):
            return ()
        self._has_windows |= _has_window(op)
        if other_user is None:
            self._gone.add(op)
            self._absorbed.append(op)
        nest = self._loops[0]
        for position, iter_arg in enumerate(self._iter_args):
            if nest.initial_values[position].op is op and iter_arg not in unfused:
                producers.start_from_destination(nest, position, self._rewriter)
                if not op.is_used:
                    self._rewriter.erase(op)
        return operands

    def _cross_views(self, view: Operation, slices: list[ExtractSliceOp]) -> Sequence[Value]:
        """Move the slices up to the producer behind the views, if that can then be fused."""
        views, other_user = [view], self._other_user(view, slices)
        while (producer := views[-1].operands[0].op) is not None:
            other_user = other_user or self._other_user(producer, views[-1:])
            if not rules.is_view(producer):
                break
            views.append(producer)
        fusion, groups = self._fusion, [[each] for each in slices]
        if not fusion.greedy:
            if not isinstance(producer, Tileable) or not fusion.selected(producer):
                return ()
            reason = self._check(producer, slices, other_user)
            if reason or any(each.source in self._iter_args for each in slices):
                fusion.unfused[producer] = reason or rules.behind_view(producer, view)
                return ()
            groups = self._distinct(slices)
        self._has_parts |= any(isinstance(each, ExtractSliceOp) for each in views)
        stuck: list[Operation] = []
        for group in groups:
            slice_ = self._merge(group)
            while higher := bubble_up(slice_, self._rewriter):
                slice_ = higher
            stuck += [each for each in views if each is slice_.source.op]
        if stuck and isinstance(producer, Tileable):
            fusion.unfused[producer] = rules.behind_view(producer, stuck[0])
        elif other_user is None:
            self._gone.update(views)
            self._absorbed += views
        return views[-1].operands[:1]

    def _slices_of(self, op: Operation) -> list[ExtractSliceOp]:
        """The nest's slices of the op's results, or of the carried tensors that start from them."""
        carried = [each for each in self._iter_args if self._produced(each).op is op]
        users = (user for tensor in (*op.results, *carried) for user in tensor.users)
        slices = (user for user in users if isinstance(user, ExtractSliceOp))
        return [each for each in slices if _loop_around(each) in self._loops]

    def _produced(self, tensor: Value) -> Value:
        """The initial value of a carried tensor. Any other tensor is itself."""
        if tensor not in self._iter_args:
            return tensor
        return self._loops[0].initial_values[self._iter_args.index(tensor)]

    def _other_user(self, op: Operation, slices: Sequence[Operation]) -> Operation | None:
        users = (user for result in op.results for user in result.users)
        others = (user for user in users if user not in self._gone and user not in slices)
        return next((user for user in others if not rules.is_size_query(user)), None)

    def _check(
        self, op: Tileable, slices: Sequence[ExtractSliceOp], other_user: Operation | None
    ) -> Declined | None:
        """Decline a fusion that would be legal, but would compute too much."""
        if self._fusion.greedy:
            message = f"not fused: the loop has {MAX_TILES} producers already"
            is_full = len(self._fusion.fused) >= MAX_TILES
            return Declined("too-many-tiles", message) if is_full else None
        if not (rules.is_elementwise(op) or isinstance(op, PadOp)):
            return rules.not_elementwise(op)
        if op.parent is not self._loops[0].parent:
            message = f"not fused: {op.name} is in another block than the tiled op"
            return Declined("other-block", message, hint="put both in one block")
        if other_user is not None and not _is_broadcast(op):
            message = f"not fused: {op.name} would be computed twice, since it has another user"
            return Declined("has-other-users", message, other_user, hint="tile it by itself")
        if len(self._distinct(slices)) > 1 and not _is_broadcast(op):
            message = f"not fused: each tile reads several parts of {op.name}"
            return Declined("would-recompute", message, hint="tile it by itself")
        is_free = isinstance(op, PadOp) or not any(map(_is_tensor, _inputs(op)))
        for slice_ in slices:
            needed = self._variables_of(slice_)
            if not needed:
                message = f"not fused: each tile reads all of {op.name}"
                return Declined("would-recompute", message, hint="tile a loop that indexes it")
            around = self._loops[: self._depth_for(slice_) + 1]
            dims = [dim for loop in around for dim in dims_of(loop)]
            repeats = any(dim.variable not in needed and dim.constant_trips() != 1 for dim in dims)
            if repeats and not (self._fusion.recompute or is_free):
                message = f"not fused: each part of {op.name} would be computed for several tiles"
                return Declined("would-recompute", message, hint="give the tile sizes yourself")
        return None

    def _fuse(self, slices: Sequence[ExtractSliceOp]) -> Declined | None:
        """Replace all of the slices by tiles of their producer, or else none."""
        rewriter, groups, plans = self._rewriter, self._distinct(slices), []
        for group in groups:
            plan = producers.plan(group[0], rewriter.analyses, self._produced(group[0].source))
            if isinstance(plan, Declined):
                return plan
            sources = {each.source for each in group}
            plans.append(
                plan._replace(iter_arg=next((a for a in self._iter_args if a in sources), None))
            )
        for plan, group in zip(plans, groups, strict=True):
            first = self._merge(group)
            depth = len(self._loops) if self._fusion.greedy else self._depth_for(first)
            if first.parent_op in self._loops[depth + 1 :]:
                inner = self._loops[depth + 1]
                for each in filter(inner.contains, backward_slice(first, self._loops[0].defines)):
                    rewriter.move(each, before=inner)
            producers.apply(plan, rewriter)
        return None

    def _merge(self, group: Sequence[ExtractSliceOp]) -> ExtractSliceOp:
        """Replace a group of equal slices by its first, and return that."""
        first, *twins = group
        for twin in twins:
            builder, type_ = self._rewriter.before(twin), twin.result.tensor_type
            self._rewriter.replace(twin, [slicing.cast_to(builder, first.result, type_)])
        return first

    def _variables_of(self, slice_: Operation) -> set[Value]:
        """The induction variables of the nest on which the slice depends."""
        is_inside = self._loops[0].defines
        operands = (value for op in backward_slice(slice_, is_inside) for value in op.operands)
        return {value for value in operands if value.op is None and is_inside(value)}

    def _depth_for(self, slice_: Operation) -> int:
        """The position in the nest of the outermost loop in which the slice may be taken."""
        depth = self._loops.index(_loop_around(slice_))
        if slice_.parent_op is not self._loops[depth]:
            return depth
        needed = {variable.owner for variable in self._variables_of(slice_)}
        bounds = self._rewriter.analyses.get(Bounds)
        # If a loop does not run, the original reads nothing, and a window may be out of bounds.
        while depth and self._loops[depth] not in needed:
            if self._has_windows and not always_runs(self._loops[depth], bounds):
                break
            depth -= 1
        return depth

    def _distinct(self, slices: Sequence[ExtractSliceOp]) -> list[list[ExtractSliceOp]]:
        """The slices in groups that take the same elements. The first can stand for the others."""

        def key(slice_: ExtractSliceOp) -> object:
            # Tiling leaves whole a dim that starts at 0, though each slice computes its size anew.
            offsets, sizes, strides = slice_.slice
            pairs = zip(offsets, sizes, strict=True)
            sizes = [n if offset != 0 or self._has_parts else 0 for offset, n in pairs]
            return (
                self._produced(slice_.source),
                [*offsets],
                sizes,
                [*strides],
                [*slice_.dropped_dims],
            )

        groups: list[list[ExtractSliceOp]] = []
        for slice_ in slices:
            for group in (group for group in groups if key(group[0]) == key(slice_)):
                if is_available(group[0].result, slice_):
                    group.append(slice_)
                    break
                if is_available(slice_.result, group[0]):
                    group.insert(0, slice_)
                    break
            else:
                groups.append([slice_])
        return groups


def _loop_around(slice_: Operation) -> Operation | None:
    """The op that holds the slice, not counting the `scf.if` in which a pad's tile takes it."""
    return next((op for op in slice_.ancestors() if not isinstance(op, IfOp)), None)


def _inputs(op: Tileable) -> Sequence[Value]:
    return op.inputs if isinstance(op, LinalgOp) else op.operands


def _is_tensor(value: Value) -> bool:
    return bool(shape_of(value.type))


def _is_broadcast(op: Tileable) -> bool:
    """Whether the op is a fill or a broadcast, which costs no more than reading its result."""
    if not isinstance(op, LinalgOp) or len(op.inputs) > 1 or len(op.outputs) > 1:
        return False
    if op.name == "linalg.fill":
        return True
    is_smaller = not op.inputs or len(op.maps[0].used_dims()) < len(op.iterators)
    return is_smaller and len(op.region.block.ops) == 1


def _has_window(op: Operation) -> bool:
    maps = op.maps if isinstance(op, LinalgOp) else ()
    return any(each.kind not in ("dim", "constant") for map_ in maps for each in map_.results)
