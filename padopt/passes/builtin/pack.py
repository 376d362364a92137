"""The `--pack` pass."""

from dataclasses import dataclass

from padopt.analysis.loop_roles import roles_of
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.linalg.relayout import PackOp, UnPackOp
from padopt.ir import Operation
from padopt.passes import Context, Pass, UsageError, option
from padopt.passes.builtin._linalg_targets import RoleOptions, find_targets
from padopt.passes.builtin._unknown_ops import IgnoreOption, opaque_ops, warn_left_alone
from padopt.rewrite.declined import Declined
from padopt.transforms.layout import pack as packing
from padopt.transforms.layout.pack import contractions
from padopt.transforms.layout.pack.cancelling import Canceller


@dataclass(frozen=True)
class Pack(RoleOptions, IgnoreOption, Pass):
    """Pack the operands of contractions into tiles, for mmt4d.

    Each role's number is a tile size, and a loop whose role has none stays whole. See
    docs/passes/layouts.md.

    Group: Change layouts and buffers
    Example: padopt docs/examples/mlp.mlir --pack='m=8 n=16 k=16'
    """

    op: str | None = option(None, "Pack only ops of these names; `*` stands for any text.")

    def check(self) -> None:
        if not self.by_role:
            raise UsageError("needs a tile size for some role, as in --pack='m=8 n=32 k=4'")

    def run(self, root: Operation, context: Context) -> None:
        warn_left_alone(self.unignored(opaque_ops(root, context)), "--pack", context)
        canceller = Canceller(context.rewriter, context.selected)
        packs = list(context.ops(root, PackOp))
        for unpack in context.ops(root, UnPackOp):
            if canceller.fold_slices(unpack):
                context.applied(unpack, "folded", "folded a slice into the unpack")
        needs = dict(self.role_needs())
        if self.op is None:
            needs["neither a window nor tiles yet"] = _is_plain_contraction
        for op in find_targets(root, context, "--pack", self.op, needs, LinalgOp):
            self._pack(op, canceller, context)
        for pack in packs:
            if root.contains(pack) and canceller.simplify(pack):
                context.applied(pack, "folded", "folded the pack with the op that feeds it")
        for reshape, reason in canceller.obstacles.items():
            if root.contains(reshape):
                message = f"the tensor is unpacked for this {reshape.name}: {reason}"
                context.remark(reshape, "unpacked-for-reshape", message)

    def _pack(self, op: LinalgOp, canceller: Canceller, context: Context) -> None:
        # An op whose result nothing reads any more is erased along with an earlier one's pack.
        if op.parent is None or (roles := roles_of(op)) is None:
            return
        options = contractions.options_by_role(op, roles, self.by_role)
        if not options.tiles:
            message = "not packed: only image dims have a tile size, and a window slides over those"
            context.declined(op, Declined("unsupported-map", message, hint="give n= or k="))
            return
        plan = packing.plan(op, options, context.rewriter.analyses)
        if isinstance(plan, Declined):
            context.declined(op, plan)
            return
        summary, before = plan.summary(), canceller.cancelled
        packed = contractions.name_as_mmt4d(canceller.pack(plan), context.rewriter)
        message = f"{summary}; it is now a {packed.name}"
        if cancelled := canceller.cancelled - before:
            message += f"; packs that cancelled against an unpack: {cancelled}"
        context.applied(op, "packed", message)


def _is_plain_contraction(op: Operation) -> bool:
    roles = roles_of(op)
    is_packed = op.name.endswith("mmt4d") or any(
        isinstance(user, UnPackOp) and user.source is result
        for result in op.results
        for user in result.users
    )
    return roles is not None and roles.kind == "contraction" and not is_packed
