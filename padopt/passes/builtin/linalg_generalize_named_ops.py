"""`--linalg-generalize-named-ops`.

    linalg.add ins(%a, %b) outs(%c)    =>    linalg.generic ins(%a, %b) outs(%c) { arith.addf }

The generic op gets the named op's own maps, iterators and body, so it computes the same.
"""

from dataclasses import dataclass

from padopt.dialects.linalg import GenericOp, LinalgOp
from padopt.ir import Operation
from padopt.passes import Context, Pass


@dataclass(frozen=True)
class LinalgGeneralizeNamedOps(Pass):
    """Write each named linalg op as a linalg.generic.

    See docs/passes/cleanup.md.

    Group: Clean up
    Example: padopt docs/examples/dense.mlir --linalg-generalize-named-ops
    """

    def run(self, root: Operation, context: Context) -> None:
        rewriter = context.rewriter
        for op in reversed(list(context.ops(root, LinalgOp))):
            if not isinstance(op, GenericOp):
                context.applied(op, "generalized", f"wrote {op.name} as a linalg.generic")
                rewriter.replace(op, rewriter.before(op).insert(op.generalized()).results)
