"""Chooses the consumers that are computed on the tiles of an op.

The loops will stand where the last of them stood. So the other ops that use a result before that
point must move below the loops, and no consumer may depend on one of those.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from padopt.analysis.cache import Analyses
from padopt.analysis.effects import first_with_effects
from padopt.analysis.used_values import used_values
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.tensor import DimOp, PadOp
from padopt.ir import Operation, Tileable, Value
from padopt.rewrite.capture_barriers import WriteBarrier
from padopt.rewrite.declined import Declined
from padopt.transforms.tiling.fusion import rules
from padopt.transforms.tiling.model import model_of
from padopt.transforms.tiling.producers import check_movable, check_tiles_anywhere
from padopt.transforms.utils.buffer_writes import crosses_a_write


class Member(NamedTuple):
    op: Tileable
    loops: Mapping[int, int]
    """For each tiled loop of the first member, the loop of this op that runs along with it."""


class Group(NamedTuple):
    members: list[Member]
    """The tiled op and then its consumers, in the order of the block."""
    displaced: list[Operation]
    """The other users that stand before the last member, and theirs, in the order of the block."""


def is_size_query(op: Operation) -> bool:
    """Whether the op needs only a size of its operand, which is known without computing that."""
    return isinstance(op, DimOp) and op.constant_index is not None


def find_group(
    op: Tileable, tiled_loops: Sequence[int], analyses: Analyses, fusion: rules.Fusion
) -> Group:
    """The op and the consumers that can follow its tiles along these independent loops."""
    search = _Search(Member(op, {loop: loop for loop in tiled_loops}), analyses)
    # Stopping at the last candidate keeps the search from running through the whole function.
    while search.candidates:
        user = search.next_user()
        outcome = (
            search.judge(user) if user in search.candidates and fusion.selected(user) else None
        )
        search.candidates.discard(user)
        if isinstance(outcome, Member):
            search.admit(outcome)
            fusion.fused.append(user)
        else:
            search.leave_out(user)
            if outcome is not None:
                fusion.unfused[user] = outcome
    members, ops = search.members, {member.op for member in search.members}
    for member in members:
        fusion.unfused |= _never_fused(member.op, ops)
    return Group(members, [each for each in search.others if each.is_before(members[-1].op)])


def _never_fused(op: Operation, members: set[Tileable]) -> dict[Operation, Declined]:
    """The users that a reader might expect in the loops, but that are no candidates."""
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

    def __init__(self, first: Member, analyses: Analyses) -> None:
        self._analyses, self._block = analyses, first.op.parent
        self.members: list[Member] = []
        self.others: dict[Operation, None] = {}
        self.candidates: set[Operation] = set()
        """The elementwise ops, not yet judged, that use a member's result."""
        self._pending: set[Operation] = set()
        self._tiled_dims: dict[Value, dict[int, int]] = {}
        """For each result of a member, the dim that each tiled loop cuts."""
        self._immovable: Operation | None = None
        self.admit(first)

    def next_user(self) -> Operation:
        first = next(iter(self._pending))
        for user in self._pending:
            first = user if user is not first and user.is_before(first) else first
        self._pending.remove(first)
        return first

    def admit(self, member: Member) -> None:
        self.members.append(member)
        for result in member.op.results:
            loops = list(model_of(member.op).result_loops(result.index))
            self._tiled_dims[result] = {n: loops.index(own) for n, own in member.loops.items()}
            users = set(self._users_in_block(result, skip_sizes=True))
            self._pending |= users
            self.candidates |= set(filter(rules.is_elementwise, users))

    def leave_out(self, op: Operation) -> None:
        self.others[op] = None
        self._immovable = self._immovable or first_with_effects(op)
        for result in op.results:
            self._pending.update(u for u in self._users_in_block(result) if u not in self.others)

    def _users_in_block(self, value: Value, skip_sizes: bool = False) -> Iterator[Operation]:
        for user in value.users:
            if not (skip_sizes and is_size_query(user)):
                yield from (op for op in (user, *user.ancestors()) if op.parent is self._block)

    def judge(self, op: Operation) -> Member | Declined:
        assert isinstance(op, LinalgOp)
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
        model = model_of(op)
        if loops is None or not all(
            model.is_independent(n, self._analyses) for n in loops.values()
        ):
            message = f"not fused: a tile of {op.name} would need elements of other tiles"
            return Declined("needs-all-tiles", message, hint="tile it by itself")
        # No tile is empty in a tiled loop, which a size of 1 stands for.
        reason = check_tiles_anywhere(op, dict.fromkeys(loops.values(), 1), self._analyses)
        return reason or Member(op, loops)

    def _matching_loops(self, op: LinalgOp) -> dict[int, int] | None:
        """The op's loops that follow the tiled ones, if it reads just one tile of each result."""
        matched: dict[int, int] = {}
        for operand, map_ in zip(op.operands, op.maps, strict=True):
            for tiled, dim in self._tiled_dims.get(operand, {}).items():
                own = map_.dim_positions()[dim]
                if own is None or matched.setdefault(tiled, own) != own:
                    return None
                if sum(own in subscript.used_dims() for subscript in map_.results) > 1:
                    return None
        return matched
