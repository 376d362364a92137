"""The options and the remarks that the passes on whole functions share."""

from dataclasses import dataclass

from padopt.analysis.loop_roles import roles_of
from padopt.analysis.products import sums_products
from padopt.dialects.linalg.structured import IndexedOp
from padopt.ir import Operation
from padopt.passes import Context, Pass, UsageError, option
from padopt.passes.builtin._linalg_targets import RoleOptions, find_targets, is_named
from padopt.passes.builtin._unknown_ops import IgnoreOption, opaque_ops
from padopt.transforms.padding.core.engine import Outcome
from padopt.transforms.padding.function import remarks


@dataclass(frozen=True, kw_only=True)
class AlignmentOptions(RoleOptions, IgnoreOption, Pass):
    """The multiples that matmuls and convolutions should have."""

    multiple_of: int | None = option(
        None, "For m, n and k of a contraction, and n and k of a convolution.", main=True, minimum=1
    )
    op: str | None = option(None, "Only ops of these names, as in linalg.matmul,linalg.conv*.")
    max_work: float | None = option(None, "Leave a dim alone if it would grow by a larger factor.")

    def check(self) -> None:
        if not (self.multiple_of or self.by_role):
            raise UsageError(
                f"needs a multiple, as in --{self.name}=16 or --{self.name}='n=32 k=8'"
            )
        if self.max_work is not None and not self.max_work >= 1:
            raise UsageError(f"'max-work' must be at least 1, not {self.max_work}")

    def unjudged(self, root: Operation, context: Context) -> list[Operation]:
        """The ops that may do the work of a matmul, but have no roles to align."""
        # `op=` cannot rule out an unknown op, which may be lowered to any of the names.
        sums = [
            op
            for op in root.walk()
            if sums_products(op) and not roles_of(op) and context.selected(op)
            if is_named(op.name, self.op or ())
        ]
        opaque = [op for op in opaque_ops(root, context) if not roles_of(op)]
        return self.unignored([*opaque, *sums])

    def multiples(self, root: Operation, context: Context) -> dict[IndexedOp, dict[int, int]]:
        """The selected ops, and the multiple for each of their loops that has one."""
        needs = {"loops with roles": lambda op: bool(roles_of(op))} if self.op else {}
        return {
            op: roles.multiples(self.multiple_of, self.by_role)
            for op in find_targets(root, context, f"--{self.name}", self.op, needs, IndexedOp)
            if (roles := roles_of(op))
        }


def report_barriers(outcome: Outcome, context: Context) -> None:
    for op, message in remarks.barriers(outcome) if context.remarks else ():
        context.remark(op, "padding-stops", message)
