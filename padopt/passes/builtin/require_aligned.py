"""`--require-aligned`."""

from dataclasses import dataclass

from padopt.analysis.bounds import Bounds
from padopt.analysis.sizes import Sizes
from padopt.diagnostics import Diagnostic, Note
from padopt.ir import Operation
from padopt.passes import Context
from padopt.passes.builtin._alignment import AlignmentOptions
from padopt.transforms.padding.function.align import unaligned_loops
from padopt.transforms.padding.function.remarks import describe_loops


@dataclass(frozen=True)
class RequireAligned(AlignmentOptions):
    """Fail at each matmul or convolution that is not proven to be aligned; change nothing."""

    def run(self, root: Operation, context: Context) -> None:
        sizes, bounds = context.rewriter.analyses.get(Sizes), context.rewriter.analyses.get(Bounds)
        hint = (Note("hint: run --align with the same options first"),)
        for op, multiples in self.multiples(root, context).items():
            faults = [
                f"{describe_loops(op, [loop])} is not proven to be a multiple of {multiples[loop]}"
                if op.static_loop_sizes[loop] < 0
                else f"{describe_loops(op, [loop])} is not a multiple of {multiples[loop]}"
                for loop in unaligned_loops(op, multiples, sizes, bounds)
            ]
            if faults:
                message = f"{op.name} is not aligned: {'; '.join(faults)}"
                context.emit(Diagnostic("error", "not-aligned", message, op.location, hint))
