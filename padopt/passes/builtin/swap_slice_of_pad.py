"""`--swap-slice-of-pad`."""

from dataclasses import dataclass

from padopt.dialects.tensor import ExtractSliceOp, PadOp
from padopt.ir import Operation
from padopt.passes import Context, Pass
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.padding.lowering import swap_slice_of_pad

_OUTCOMES = {
    "source": "the slice lies wholly in the pad's source, and now reads that",
    "padding": "the slice lies wholly in the padding, and is now a tensor.generate",
    "both": "the slice of a pad is now a pad of a slice",
    "guarded": "the slice of a pad is now a pad of a slice, guarded in case it misses the source",
}
# Each pad of a stack may nest one more guard, and lengthens what the next must prove.
_MAX_STACKED_PADS = 8
_TOO_DEEP = Declined(
    "too-many-pads",
    f"the slice has been swapped with {_MAX_STACKED_PADS} stacked pads, which is the limit",
    hint="merge the pads with --canonicalize first, or repeat the pass",
)


@dataclass(frozen=True)
class SwapSliceOfPad(Pass):
    """Turn a slice of a pad into a pad of a slice.

    Only what is read is then padded. See docs/passes/lowering.md.

    Group: Lower
    Example: padopt docs/examples/conv.mlir --tile=m=4 --swap-slice-of-pad
    """

    def run(self, root: Operation, context: Context) -> None:
        rewriter = context.rewriter
        for slice_ in context.ops(root, ExtractSliceOp):
            _swap_through_pads(slice_, rewriter, context)


def _swap_through_pads(slice_: ExtractSliceOp | None, rewriter: Rewriter, context: Context) -> None:
    """The new slice reads the pad's source, which may be a pad too."""
    depth = 0
    while slice_ is not None and isinstance(slice_.source.op, PadOp):
        depth += 1
        is_too_deep = depth > _MAX_STACKED_PADS
        plan = _TOO_DEEP if is_too_deep else swap_slice_of_pad.plan(slice_, rewriter.analyses)
        if isinstance(plan, Declined):
            context.declined(slice_, plan)
            return
        context.applied(slice_, "swapped", _OUTCOMES[plan.form])
        slice_ = swap_slice_of_pad.apply(plan, rewriter)
