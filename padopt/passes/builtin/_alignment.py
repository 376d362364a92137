"""The options and the remarks that the passes on whole functions share."""

from dataclasses import dataclass

from padopt.analysis.loop_roles import roles_of
from padopt.dialects.linalg import LinalgOp
from padopt.ir import Operation
from padopt.passes import Context, Pass, UsageError, option
from padopt.passes.builtin._linalg_targets import RoleOptions, find_targets
from padopt.transforms.padding.core.engine import Outcome
from padopt.transforms.padding.function import remarks


@dataclass(frozen=True, kw_only=True)
class AlignmentOptions(RoleOptions, Pass):
    """The multiples that matmuls and convolutions should have."""

    multiple_of: int | None = option(
        None, "For m, n and k of a contraction, and n and k of a convolution.", main=True, minimum=1
    )
    op: str | None = option(None, "Only ops of these names, as in linalg.matmul,linalg.conv*.")

    def check(self) -> None:
        if not (self.multiple_of or self.by_role):
            raise UsageError(
                f"needs a multiple, as in --{self.name}=16 or --{self.name}='n=32 k=8'"
            )

    def multiples(self, root: Operation, context: Context) -> dict[LinalgOp, dict[int, int]]:
        """The selected ops, and the multiple for each of their loops that has one."""
        needs = {"loops with roles": lambda op: bool(roles_of(op))} if self.op else {}
        return {
            op: roles.multiples(self.multiple_of, self.by_role)
            for op in find_targets(root, context, f"--{self.name}", self.op, needs)
            if (roles := roles_of(op))
        }


def report_barriers(outcome: Outcome, context: Context) -> None:
    for op, message in remarks.barriers(outcome) if context.remarks else ():
        context.remark(op, "padding-stops", message)
