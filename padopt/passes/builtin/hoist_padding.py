"""`--hoist-padding`."""

from dataclasses import dataclass
from typing import Literal

from padopt.affine.permutation import is_permutation
from padopt.dialects.tensor import CastOp, DimOp, PadOp
from padopt.ir import Operation, Value
from padopt.passes import Context, Pass, UsageError, option
from padopt.rewrite.declined import Declined
from padopt.transforms.hoisting.pads import Options, apply, plan
from padopt.transforms.hoisting.pads.planning import NothingToHoist
from padopt.transforms.hoisting.pads.remarks import describe, describe_refusal, subject_of
from padopt.transforms.hoisting.pads.rewriting import Hoisted, cost_before, record_refusal
from padopt.transforms.hoisting.pads.sharing import SharedTiles, carrier_of


@dataclass(frozen=True)
class HoistPadding(Pass):
    """Move pads out of loops, to pad each tile once.

    Where a tile differs from one iteration to the next, the padded tiles are stored in a tensor of
    tiles before the loops. See docs/passes/hoisting.md.

    Group: Schedule
    Example: padopt docs/examples/matmul.mlir --hoist-padding=2 --remarks
    """

    loops: int | Literal["auto"] = option(
        "auto",
        "Leave up to this many loops; auto goes just past the outermost one that reuses a tile.",
        main=True,
    )
    operand: int | None = option(None, "Hoist only the pads that feed this operand of an op.")
    transpose: tuple[int, ...] | None = option(None, "Store each tile with its dims in this order.")
    outputs: bool | None = option(
        None, "Carry padded accumulators through their loops. By default only auto does."
    )
    max_bytes: int | None = option(
        None, "The most that one tensor of tiles may take. By default auto keeps to 256 MiB."
    )
    forall: bool = option(False, "Leave scf.forall loops too, and store the tiles in parallel.")

    def check(self) -> None:
        if self.transpose and not is_permutation(self.transpose):
            given = ",".join(map(str, self.transpose))
            last = len(self.transpose) - 1
            raise UsageError(f"transpose={given} must name each of 0 to {last} once")

    def run(self, root: Operation, context: Context) -> None:
        outputs = self.loops == "auto" if self.outputs is None else self.outputs
        options = Options(
            self.loops,
            self.transpose or (),
            outputs,
            self.max_bytes,
            may_drop_pad=True,
            forall=self.forall,
        )
        pads = context.ops(root, PadOp)
        chosen = [pad for pad in pads if self.operand is None or _feeds(pad.result, self.operand)]
        ranks = {len(pad.static_low) for pad in chosen}
        hoister, is_chosen = _Hoister(root, context, options), set(chosen).__contains__
        riders: dict[PadOp, list[PadOp]] = {}
        # A pad that is only measured usually dies when the pads that need its sizes have moved.
        for pad in sorted(chosen, key=_is_only_measured):
            if not root.contains(pad):
                continue
            mine = riders.pop(pad, [])
            outer = carrier_of(pad, options, context.rewriter.analyses)
            if outer is not None and is_chosen(outer) and not _is_only_measured(outer):
                riders.setdefault(outer, []).extend([*mine, pad])
            else:
                hoister.hoist_with_riders(pad, mine)
        if ranks and self.transpose and len(self.transpose) not in ranks:
            message = f"hoist-padding: no pad has the rank of transpose, {len(self.transpose)}"
            context.warn(None, "no-match", message)


class _Hoister:
    """Hoists pads one by one, and says what became of each."""

    def __init__(self, root: Operation, context: Context, options: Options) -> None:
        self._root = root
        self._context = context
        self._options = options
        self._records = context.records if context.wants_records else None
        self._shared = SharedTiles()

    def hoist_with_riders(self, pad: PadOp, riders: list[PadOp]) -> None:
        """`riders` are padded again by `pad`. They move with it, or else each on its own."""
        while True:
            costs = [cost_before(rider, self._records) for rider in riders]
            subject, hoisted = subject_of(pad), self._hoist(pad)
            if riders and self._root.contains(riders[-1]):
                pad, riders = riders[-1], riders[:-1]
                continue
            for rider, cost in zip(riders, costs, strict=True):
                message = f"moved {subject_of(rider)} with {subject}, which pads it again"
                self._context.applied(rider.location, "moved", message)
                if cost is not None and self._records is not None:
                    moved = cost.once_hoisted(hoisted.clone_of(rider))
                    self._records.append(moved._replace(outcome="moved"))
            return

    def _hoist(self, pad: PadOp) -> Hoisted:
        context = self._context
        decision = plan(pad, self._options, context.rewriter.analyses)
        if not isinstance(decision, Declined):
            code, message = describe(decision)
            hoisted = apply(decision, context.rewriter, self._records, self._shared)
            if hoisted.shares_with:
                message += f"; it shares that tensor with {hoisted.shares_with}"
            context.applied(pad.location, code, message)
            return hoisted
        record_refusal(pad, decision, self._records)
        if isinstance(decision, NothingToHoist):
            # There was nothing to do, which --strict must not hold against the input.
            context.remark(pad, decision.code, describe_refusal(pad, decision).message)
        else:
            context.declined(pad, describe_refusal(pad, decision))
        return Hoisted()


def _is_only_measured(pad: PadOp) -> bool:
    return all(isinstance(user, DimOp) for user in pad.result.users) and bool(pad.result.users)


def _feeds(tile: Value, position: int) -> bool:
    pending = [tile]
    while pending:
        value = pending.pop()
        for user in value.users:
            if isinstance(user, CastOp):
                pending.append(user.result)
            elif not isinstance(user, DimOp) and user.operands[position : position + 1] == (value,):
                return True
    return False
