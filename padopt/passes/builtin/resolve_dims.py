"""`--resolve-dims`."""

from dataclasses import dataclass

from padopt.dialects.common.dims import DimLike
from padopt.ir import Operation
from padopt.passes import Context, Pass
from padopt.rewrite.declined import Declined
from padopt.transforms.cleanup.resolve_dims import resolve_dims


@dataclass(frozen=True)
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
