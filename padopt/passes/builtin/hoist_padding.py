"""`--hoist-padding`."""

from dataclasses import dataclass
from typing import Literal

from padopt.affine.permutation import is_permutation
from padopt.dialects.tensor import CastOp, DimOp, PadOp
from padopt.ir import Operation, Value
from padopt.passes import Context, Pass, UsageError, option
from padopt.rewrite.declined import Declined
from padopt.transforms.hoist_padding import Options, apply, plan
from padopt.transforms.hoist_padding.planning import NothingToHoist
from padopt.transforms.hoist_padding.remarks import describe, describe_refusal
from padopt.transforms.hoist_padding.rewriting import record_refusal


@dataclass(frozen=True)
class HoistPadding(Pass):
    """Move pads out of loops, so that each tile is padded once."""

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
        None, "The most that one packed tensor may take. By default auto keeps to 256 MiB."
    )

    def check(self) -> None:
        if self.transpose and not is_permutation(self.transpose):
            given = ",".join(map(str, self.transpose))
            last = len(self.transpose) - 1
            raise UsageError(f"transpose={given} must name each of 0 to {last} once")

    def run(self, root: Operation, context: Context) -> None:
        outputs = self.loops == "auto" if self.outputs is None else self.outputs
        options = Options(
            self.loops, self.transpose or (), outputs, self.max_bytes, may_drop_pad=True
        )
        rewriter = context.rewriter
        records = context.records if context.wants_records else None
        ranks = set()
        for pad in context.ops(root, PadOp):
            if self.operand is not None and not _feeds(pad.result, self.operand):
                continue
            ranks.add(len(pad.static_low))
            decision = plan(pad, options, rewriter.analyses)
            if not isinstance(decision, Declined):
                context.applied(pad, *describe(decision))
                apply(decision, rewriter, records)
                continue
            record_refusal(pad, decision, records)
            if isinstance(decision, NothingToHoist):
                # There was nothing to do, which --strict must not hold against the input.
                context.remark(pad, decision.code, describe_refusal(pad, decision).message)
            else:
                context.declined(pad, describe_refusal(pad, decision))
        if ranks and self.transpose and len(self.transpose) not in ranks:
            message = f"hoist-padding: no pad has the rank of transpose, {len(self.transpose)}"
            context.warn(None, "no-match", message)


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
