"""`--resolve-dims`."""

from padopt.dialects._dims import DimLike
from padopt.ir import Operation
from padopt.passes import Context, Pass, frozen
from padopt.rewrite.declined import Declined
from padopt.transforms.resolve_dims import resolve_dims


@frozen
class ResolveDims(Pass):
    """Compute each tensor.dim from the operands of the ops that made the tensor."""

    def run(self, root: Operation, context: Context) -> None:
        def report(op: DimLike, refusal: Declined | None) -> None:
            if refusal is not None:
                context.declined(op, refusal)
            else:
                message = f"computed dim {op.constant_index} of {op.source} without it"
                context.applied(op, "resolved", message)

        resolve_dims(root, context.rewriter, context.selected, report)
