"""`--simplify-linalg`."""

from dataclasses import dataclass

from padopt.ir import Operation
from padopt.passes import Context, Pass
from padopt.transforms.cleanup.simplify_linalg import simplify_linalg


@dataclass(frozen=True)
class SimplifyLinalg(Pass):
    """Remove the waste that front ends leave.

    Fold broadcasts into their readers, drop unused results, and spell out softmax. See
    docs/passes/cleanup.md.

    Group: Clean up
    Example: padopt docs/examples/conv.mlir --simplify-linalg
    """

    def run(self, root: Operation, context: Context) -> None:
        simplify_linalg(root, context.rewriter, context.selected, context.applied)
