"""Rewrites a pad of a constant, or a generate that yields one, as a constant.

    %w = arith.constant dense<[3, 1, 4]> : tensor<3xi32>
    %p = tensor.pad %w low[1] high[2] { tensor.yield %c0 }
    =>
    %p = arith.constant dense<[0, 3, 1, 4, 0, 0]> : tensor<6xi32>

The pad must be foldable, and its amounts and its padding value must be constants.
"""

from padopt.analysis.effects import is_removable
from padopt.dialects.tensor import GenerateOp, PadOp
from padopt.ir import DenseElementsAttr, constant_of
from padopt.ir.algebra import Number
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.cleanup.canonical.pads import is_foldable_pad
from padopt.transforms.constants import DEFAULT_MAX_BYTES
from padopt.transforms.constants.folding import fold_on_constants


def fold_pad_of_constant(pad: PadOp, rewriter: Rewriter) -> bool:
    """Replace the pad by a constant if that is possible. Returns whether it was."""
    return is_foldable_pad(pad) and fold_on_constants(pad, DEFAULT_MAX_BYTES, rewriter)


def fold_generate_of_constant(op: GenerateOp, rewriter: Rewriter) -> bool:
    """Replace a generate of static sizes that yields a constant by a splat, if it has no effect."""
    value, type_ = constant_of(op.yielded), op.result.tensor_type
    if not (isinstance(value, Number) and type_.is_static and is_removable(op)):
        return False
    splat = DenseElementsAttr.of(type_, [value] if type_.element_count else [])
    rewriter.replace(op, [rewriter.before(op).materialize(splat)])
    return True
