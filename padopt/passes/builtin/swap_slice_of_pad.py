"""`--swap-slice-of-pad`."""

from dataclasses import dataclass

from padopt.dialects.tensor import ExtractSliceOp, PadOp
from padopt.ir import Operation
from padopt.passes import Context, Pass
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms import swap_slice_of_pad

_OUTCOMES = {
    "source": "the slice lies wholly in the pad's source, and now reads that",
    "padding": "the slice lies wholly in the padding, and is now a tensor.generate",
    "both": "the slice of a pad is now a pad of a slice",
    "guarded": "the slice of a pad is now a pad of a slice, guarded in case it misses the source",
}


@dataclass(frozen=True)
class SwapSliceOfPad(Pass):
    """Turn a slice of a pad into a pad of a slice."""

    def run(self, root: Operation, context: Context) -> None:
        rewriter = Rewriter()
        for first in context.ops(root, ExtractSliceOp):
            slice_: ExtractSliceOp | None = first
            # The new slice reads the pad's source, which may be a pad too.
            while slice_ is not None and isinstance(slice_.source.op, PadOp):
                plan = swap_slice_of_pad.plan(slice_)
                if isinstance(plan, Declined):
                    context.declined(slice_, plan)
                    break
                context.applied(slice_, "swapped", _OUTCOMES[plan.form])
                slice_ = swap_slice_of_pad.apply(plan, rewriter)
