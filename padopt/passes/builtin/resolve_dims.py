"""`--resolve-dims`."""

from contextlib import nullcontext
from dataclasses import dataclass

from padopt.analysis.functions import defined_functions
from padopt.analysis.shapes import Shapes
from padopt.dialects.common.dims import DimLike
from padopt.ir import Operation
from padopt.passes import Context, Pass, option
from padopt.rewrite.declined import Declined
from padopt.transforms.cleanup import resolve_shapes
from padopt.transforms.cleanup.resolve_dims import resolve_dims


@dataclass(frozen=True)
class ResolveDims(Pass):
    """Compute each size from the arguments.

    It also folds the shape arithmetic of exported models, and turns tensor.reshape into collapses
    and expands. See docs/passes/cleanup.md.

    Group: Clean up
    Example: padopt docs/examples/plain-matmul.mlir --pad=8 --pad=16 --resolve-dims
    """

    lowerable: bool = option(
        False, "Keep each tensor.reshape whose expand_shape LLVM 22 could not lower."
    )

    def run(self, root: Operation, context: Context) -> None:
        def report(op: DimLike, refusal: Declined | None) -> None:
            if refusal is not None:
                context.declined(op, refusal)
            else:
                message = f"computed dim {op.constant_index} of {op.source} without it"
                context.applied(op, "resolved", message)

        rewriter = context.rewriter
        with resolve_shapes.keeping_lowerable(root, rewriter) if self.lowerable else nullcontext():
            for function in defined_functions(root):
                _resolve_shapes(function, context)
        resolve_dims(root, rewriter, context.selected, report)


def _resolve_shapes(function: Operation, context: Context) -> None:
    if resolve_shapes.may_apply(function) and all(map(context.selected, function.walk())):
        shapes = Shapes(function)
        if resolve_shapes.is_worthwhile(shapes):
            message = "computed the sizes in this function from its independent dims"
            context.applied(function, "resolved", message)
            resolve_shapes.apply(shapes, context.rewriter)
