"""Chooses the consumers that are computed on the tiles of an op.

The loops will stand where the last of them stood. So the other ops that use a result before that
point must move below the loops, and no consumer may depend on one of those.
"""

from collections.abc import Iterator
from typing import NamedTuple

from padopt.analysis.cache import Analyses
from padopt.analysis.effects import first_with_effects
from padopt.analysis.used_values import used_values
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.tensor import PadOp
from padopt.ir import Operation, Tileable, Value
from padopt.rewrite.capture_barriers import WriteBarrier
from padopt.rewrite.declined import Declined
from padopt.transforms.tiling.engine import Plan
from padopt.transforms.tiling.fusion import rules
from padopt.transforms.tiling.fusion.tiled_dims import TiledDim, TiledDims, after_view
from padopt.transforms.tiling.model import model_of
from padopt.transforms.tiling.producers import check_movable, check_tiles_anywhere
from padopt.transforms.utils.buffer_writes import crosses_a_write


class Group(NamedTuple):
    members: dict[Tileable, TiledDims]
    """The tiled op and then its consumers, each with its loops that follow the tiled ones."""
    views: dict[Operation, TiledDims]
    """The reshapes and casts between them, each with the tiled dims of its result."""
    order: list[Operation]
    """The members, the views and the ops that depend on them, up to the last member."""


def find_group(plan: Plan, analyses: Analyses, fusion: rules.Fusion) -> Group:
    """The plan's op, and the consumers that can follow its tiles. Its loops must be independent."""
    search, order = _Search(plan, analyses), list[Operation]([plan.op])
    # Stopping at the last candidate keeps the search from running through the whole function.
    while search.candidates:
        order.append(user := search.next_user())
        is_candidate = user in search.candidates
        search.candidates.discard(user)
        if not (is_candidate and isinstance(user, LinalgOp) and fusion.selected(user)):
            if not (is_candidate and rules.is_view(user) and search.pass_through(user)):
                search.leave_out(user)
        elif isinstance(outcome := search.judge(user), Declined):
            search.leave_out(user)
            fusion.unfused[user] = outcome
        else:
            search.admit(user, outcome)
            fusion.fused.append(user)
    reached = [*search.members, *search.views]
    for op in reached:
        fusion.unfused |= _never_fused(op, set(reached))
    order = order[: order.index([*search.members][-1]) + 1]
    return Group(
        search.members, {op: search.views[op] for op in order if op in search.views}, order
    )


def _may_lead_to_a_consumer(op: Operation) -> bool:
    if rules.is_view(op):
        return any(map(_may_lead_to_a_consumer, op.result.users))
    return rules.is_elementwise(op)


def _never_fused(op: Operation, members: set[Operation]) -> dict[Operation, Declined]:
    """Explain why the op's users that are no candidates for fusion stay outside the loops."""
    reasons: dict[Operation, Declined] = {}
    for user in (user for result in op.results for user in result.users if user not in members):
        if isinstance(user, WriteBarrier):
            behind = filter(rules.is_elementwise, user.result.users)
            reasons |= dict.fromkeys(behind, crosses_a_write(user)[1])
        elif rules.is_view(user) and user.parent is op.parent:
            behind = filter(rules.is_elementwise, user.result.users)
            reasons |= {each: rules.behind_view(each, user) for each in behind}
        # A pad is fused as a producer of what follows it.
        elif isinstance(user, Tileable) and not isinstance(user, PadOp):
            if not rules.is_elementwise(user):
                reasons[user] = rules.not_elementwise(user)
            elif user.parent is not op.parent:
                message = f"not fused: {user.name} is in another block than {op.name}"
                reasons[user] = Declined("other-block", message, hint="put both in one block")
    return reasons


class _Search:
    """Goes through the ops that depend on the group, in the order of the block."""

    def __init__(self, plan: Plan, analyses: Analyses) -> None:
        self._analyses, self._block, self._sizes = analyses, plan.op.parent, plan.sizes
        self.members: dict[Tileable, TiledDims] = {}
        self.views: dict[Operation, TiledDims] = {}
        self.others: dict[Operation, None] = {}
        self.candidates: set[Operation] = set()
        """The elementwise ops, and the views before such ops, that are yet to be judged."""
        self._pending: set[Operation] = set()
        self._tiled_dims: dict[Value, TiledDims] = {}
        self._immovable: Operation | None = None
        self.admit(plan.op, {loop: TiledDim(loop) for loop in plan.sizes})

    def next_user(self) -> Operation:
        first = next(iter(self._pending))
        for user in self._pending:
            first = user if user is not first and user.is_before(first) else first
        self._pending.remove(first)
        return first

    def admit(self, op: Tileable, loops: TiledDims) -> None:
        self.members[op] = loops
        for result in op.results:
            dim_of = list(model_of(op).result_loops(result.index)).index
            self._follow(result, {n: TiledDim(dim_of(own), by) for n, (own, by) in loops.items()})

    def pass_through(self, view: Operation) -> bool:
        """Follow the tiles through a view, if they stay boxes and its sizes are known in time."""
        source = self._tiled_dims.get(view.operands[0])
        if source is None or any(value.op in self.others for value in view.operands):
            return False
        if (dims := after_view(view, source, self._sizes)) is not None:
            self.views[view] = dims
            self._follow(view.result, dims)
        return dims is not None

    def _follow(self, tensor: Value, dims: TiledDims) -> None:
        self._tiled_dims[tensor] = dims
        users = set(self._users_in_block(tensor, skip_sizes=True))
        self._pending |= users
        self.candidates |= set(filter(_may_lead_to_a_consumer, users))

    def leave_out(self, op: Operation) -> None:
        self.others[op] = None
        self._immovable = self._immovable or first_with_effects(op)
        for result in op.results:
            self._pending.update(u for u in self._users_in_block(result) if u not in self.others)

    def _users_in_block(self, value: Value, skip_sizes: bool = False) -> Iterator[Operation]:
        for user in value.users:
            if not (skip_sizes and rules.is_size_query(user)):
                yield from (op for op in (user, *user.ancestors()) if op.parent is self._block)

    def judge(self, op: LinalgOp) -> TiledDims | Declined:
        """The loops of the op that follow the tiled ones, or why it cannot be fused."""
        if reason := check_movable(op):
            return reason
        whole = [value for value in op.captured_values() if value in self._tiled_dims]
        whole += [value for value in used_values(op) if value.op in self.others]
        if whole:
            message = f"not fused: {op.name} uses {whole[0]}, which is ready only after all tiles"
            return Declined("needs-all-tiles", message, whole[0], hint="tile it by itself")
        if (culprit := self._immovable) is not None:
            message = f"not fused: {culprit.name} needs the result earlier, and may have an effect"
            return Declined("has-effects", message, culprit, hint=f"move it below {op.name}")
        loops = self._matching_loops(op)
        own = [loop.position for loop in (loops or {}).values()]
        if loops is None or not all(model_of(op).is_independent(n, self._analyses) for n in own):
            message = f"not fused: a tile of {op.name} would need elements of other tiles"
            return Declined("needs-all-tiles", message, hint="tile it by itself")
        # No tile is empty in a tiled loop, which a size of 1 stands for.
        return check_tiles_anywhere(op, dict.fromkeys(own, 1), self._analyses) or loops

    def _matching_loops(self, op: LinalgOp) -> TiledDims | None:
        """The op's loops that follow the tiled ones, if it reads just one tile of each result."""
        matched: dict[int, TiledDim] = {}
        for operand, map_ in zip(op.operands, op.maps, strict=True):
            for tiled, (dim, scale) in self._tiled_dims.get(operand, {}).items():
                own = map_.dim_positions()[dim]
                if own is None or matched.setdefault(tiled, TiledDim(own, scale)) != (own, scale):
                    return None
                if sum(own in subscript.used_dims() for subscript in map_.results) > 1:
                    return None
        return matched
