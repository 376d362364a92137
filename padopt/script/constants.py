"""The set of patterns that rewrites tensors as constants."""

from padopt.dialects.tensor import PadOp
from padopt.dialects.transform.layouts import RewriteAsConstantOp
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.script.adapters import pattern_set
from padopt.transforms.padding.lowering.constant_pads import (
    fold_generate_of_constant,
    fold_pad_of_constant,
)


@pattern_set("tensor.rewrite_as_constant")
def rewrite_as_constant(op: RewriteAsConstantOp) -> Patterns:
    patterns = Patterns()
    patterns.on("tensor.generate")(fold_generate_of_constant)

    @patterns.on("tensor.pad")
    def fold_pad(pad: PadOp, rewriter: Rewriter) -> bool:
        # A constant that has other uses would be stored twice.
        is_wanted = op.aggressive or pad.source.use_count == 1
        return is_wanted and fold_pad_of_constant(pad, rewriter)

    return patterns
