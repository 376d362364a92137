"""Patterns for a linalg.transpose or a linalg.broadcast whose input is another, or a splat."""

from padopt.affine.permutation import apply
from padopt.dialects.linalg import BroadcastOp, TransposeOp
from padopt.dialects.tensor.basics import fold_constant
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.cleanup.canonical.refine_types import update_if_valid

PATTERNS = Patterns()


@PATTERNS.on("linalg.transpose")
def transpose_once(op: TransposeOp, rewriter: Rewriter) -> bool:
    """Merge a transpose of a transpose, by composing the permutations.

    linalg.transpose ins(linalg.transpose ins(%t) [1, 0, 2]) [0, 2, 1]
    =>  linalg.transpose ins(%t) [1, 2, 0]
    """
    if not isinstance(inner := op.input.op, TransposeOp):
        return False
    permutation = apply(op.permutation, inner.permutation)
    return update_if_valid(op, rewriter, input=inner.input, permutation=permutation)


@PATTERNS.on("linalg.transpose")
def transpose_splat(op: TransposeOp, rewriter: Rewriter) -> bool:
    """Replace the transpose of a splat constant by a constant, if the element type stays.

    linalg.transpose ins(dense<1.0> : tensor<2x3xf32>)  =>  dense<1.0> : tensor<3x2xf32>
    """
    if not op.results or op.input.tensor_type.element is not op.result.tensor_type.element:
        return False
    if splat := fold_constant(op.input, op.result.type, only_splat=True):
        rewriter.replace(op, [rewriter.before(op).materialize(splat[0])])
    return bool(splat)


@PATTERNS.on("linalg.broadcast")
def broadcast_once(op: BroadcastOp, rewriter: Rewriter) -> bool:
    """Merge a broadcast of a broadcast.

    linalg.broadcast ins(linalg.broadcast ins(%t) dimensions = [0]) dimensions = [2]
    =>  linalg.broadcast ins(%t) dimensions = [0, 2]
    """
    if not isinstance(inner := op.input.op, BroadcastOp):
        return False
    added = sorted([*op.dimensions, *apply(inner.dimensions, op.input_dims)])
    return update_if_valid(op, rewriter, input=inner.input, dimensions=added)
