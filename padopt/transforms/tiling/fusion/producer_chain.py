"""Pulls the producers of a nest's operands into the nest, and then their producers.

Only pads and elementwise ops are pulled in, so no reduction is ever computed twice. Each goes into
the outermost loop that determines its tile.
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
from padopt.transforms.tiling.fusion.consumers import is_size_query
from padopt.transforms.utils import slicing
from padopt.transforms.utils.buffer_writes import crosses_a_write


class ProducerChain:
    def __init__(
        self,
        loops: Sequence[LoopLike],
        gone: Iterable[Operation],
        rewriter: Rewriter,
        fusion: rules.Fusion,
    ) -> None:
        """`gone` holds the ops whose uses do not count, since the nest takes their place."""
        self._loops = loops
        self._rewriter, self._fusion = rewriter, fusion
        self._gone = set(gone)
        self._has_windows = any(map(_has_window, loops[-1].loop_body.ops))

    def pull(self, operands: Iterable[Value]) -> list[Operation]:
        """Fuse what may be fused. Returns the producers that nothing needs any more, last first."""
        nest, absorbed = self._loops[0], list[Operation]()
        pending = {value.op: None for value in operands if value.op is not None}
        while pending:
            # The last one first, so that all the slices of a producer exist when it is judged.
            op = next(iter(pending))
            for other in pending:
                if other.parent is nest.parent and (
                    op.parent is not nest.parent or op.is_before(other)
                ):
                    op = other
            del pending[op]
            if not (slices := self._slices_of(op)) or not self._fusion.selected(op):
                continue
            if isinstance(op, WriteBarrier):
                producer, reason = crosses_a_write(op)
                if isinstance(producer, Tileable):
                    self._fusion.unfused[producer] = reason
                continue
            if not isinstance(op, Tileable):
                source = op.operands[0].op if rules.is_view(op) else None
                if source is not None and rules.is_elementwise(source):
                    self._fusion.unfused[source] = rules.behind_view(source, op)
                continue
            other_user = self._other_user(op, slices)
            if declined := self._check(op, slices, other_user) or self._fuse(op, slices):
                self._fusion.unfused[op] = declined
                continue
            self._fusion.fused.append(op)
            if other_user is None:
                self._gone.add(op)
                absorbed.append(op)
            pending |= {value.op: None for value in op.operands if value.op is not None}
        return absorbed

    def _slices_of(self, op: Operation) -> list[ExtractSliceOp]:
        """The slices of the op's results that tiling has made. A pad's may be in an `scf.if`."""

        def is_ours(user: Operation) -> bool:
            holder = user.parent_op
            return (holder.parent_op if isinstance(holder, IfOp) else holder) in self._loops

        users = (user for result in op.results for user in result.users)
        return [user for user in users if isinstance(user, ExtractSliceOp) and is_ours(user)]

    def _other_user(self, op: Operation, slices: Sequence[Operation]) -> Operation | None:
        users = (user for result in op.results for user in result.users)
        others = (user for user in users if user not in self._gone and user not in slices)
        return next((user for user in others if not is_size_query(user)), None)

    def _check(
        self, op: Tileable, slices: Sequence[ExtractSliceOp], other_user: Operation | None
    ) -> Declined | None:
        if not (rules.is_elementwise(op) or isinstance(op, PadOp)):
            return rules.not_elementwise(op)
        if op.parent is not self._loops[0].parent:
            message = f"not fused: {op.name} is in another block than the tiled op"
            return Declined("other-block", message, hint="put both in one block")
        if other_user is not None and not _only_spreads(op):
            message = f"not fused: {op.name} would be computed twice, since it has another user"
            return Declined("has-other-users", message, other_user, hint="tile it by itself")
        if len(_distinct(slices)) > 1 and not _only_spreads(op):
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

    def _fuse(self, op: Tileable, slices: Sequence[ExtractSliceOp]) -> Declined | None:
        rewriter, groups, plans = self._rewriter, _distinct(slices), []
        for first, *_ in groups:
            if isinstance(plan := producers.plan(first, rewriter.analyses), Declined):
                return plan
            plans.append(plan)
        for plan, (first, *twins) in zip(plans, groups, strict=True):
            for twin in twins:
                type_ = twin.result.tensor_type
                rewriter.replace(
                    twin, [slicing.cast_to(rewriter.before(twin), first.result, type_)]
                )
            depth = self._depth_for(first)
            if first.parent_op in self._loops[depth + 1 :]:
                inner = self._loops[depth + 1]
                for each in filter(inner.contains, backward_slice(first, self._loops[0].defines)):
                    rewriter.move(each, before=inner)
            producers.apply(plan, rewriter)
        self._has_windows |= _has_window(op)
        return None

    def _variables_of(self, slice_: Operation) -> set[Value]:
        """The induction variables of the nest on which the slice depends."""
        is_inside = self._loops[0].defines
        operands = (value for op in backward_slice(slice_, is_inside) for value in op.operands)
        return {value for value in operands if value.op is None and is_inside(value)}

    def _depth_for(self, slice_: Operation) -> int:
        """The position in the nest of the outermost loop in which the slice may be taken."""
        holder = slice_.parent_op
        assert holder is not None
        if holder not in self._loops:
            return self._loops.index(holder.parent_op)
        needed = {variable.owner for variable in self._variables_of(slice_)}
        depth, bounds = self._loops.index(holder), self._rewriter.analyses.get(Bounds)
        # If a loop does not run, the original reads nothing, and a window may be out of bounds.
        while depth and self._loops[depth] not in needed:
            if self._has_windows and not always_runs(self._loops[depth], bounds):
                break
            depth -= 1
        return depth


def _distinct(slices: Sequence[ExtractSliceOp]) -> list[list[ExtractSliceOp]]:
    """The slices in groups that take the same elements. The first can stand for the others."""

    def key(slice_: ExtractSliceOp) -> object:
        # A dim that starts at 0 is whole, though each slice has computed its size anew.
        box = slice_.slice
        return slice_.source, [(o, 0 if o == 0 else n) for o, n in zip(*box[:2], strict=True)]

    groups: list[list[ExtractSliceOp]] = []
    for slice_ in slices:
        for group in groups:
            if key(group[0]) == key(slice_):
                if is_available(group[0].result, slice_):
                    group.append(slice_)
                    break
                if is_available(slice_.result, group[0]):
                    group.insert(0, slice_)
                    break
        else:
            groups.append([slice_])
    return groups


def _inputs(op: Tileable) -> Sequence[Value]:
    return op.inputs if isinstance(op, LinalgOp) else op.operands


def _is_tensor(value: Value) -> bool:
    return bool(shape_of(value.type))


def _only_spreads(op: Tileable) -> bool:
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
