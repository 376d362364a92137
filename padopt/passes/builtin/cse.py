"""`--cse`."""

from dataclasses import dataclass

from padopt.ir import Operation
from padopt.passes import Context, Pass
from padopt.transforms.cleanup.cse import eliminate_common_subexpressions


@dataclass(frozen=True)
class Cse(Pass):
    """Merge equal ops, and erase unused ones.

    See docs/passes/cleanup.md.

    Group: Clean up
    Example: padopt docs/examples/mlp.mlir --align=16 --cse
    """

    _announces_every_change = True

    def run(self, root: Operation, context: Context) -> None:
        if counts := eliminate_common_subexpressions(root, context.rewriter, context.selected):
            message = f"ops merged: {counts['merged']}; unused ops erased: {counts['erased']}"
            context.applied(root, "merged", message)
