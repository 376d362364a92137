"""linalg.transpose and linalg.broadcast, where one feeds another."""

from padopt.affine.permutation import apply
from padopt.dialects.linalg import BroadcastOp, TransposeOp
from padopt.dialects.tensor.basics import fold_constant
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.canonical.revising import revise

PATTERNS = Patterns()


@PATTERNS.on("linalg.transpose")
def transpose_once(op: TransposeOp, rewriter: Rewriter) -> bool:
    if not isinstance(inner := op.input.op, TransposeOp):
        return False
    permutation = apply(op.permutation, inner.permutation)
    return revise(op, rewriter, input=inner.input, permutation=permutation)


@PATTERNS.on("linalg.transpose")
def transpose_splat(op: TransposeOp, rewriter: Rewriter) -> bool:
    if not op.results or op.input.tensor_type.element is not op.result.tensor_type.element:
        return False
    if splat := fold_constant(op.input, op.result.type, only_splat=True):
        rewriter.replace(op, [rewriter.before(op).materialize(splat[0])])
    return bool(splat)


@PATTERNS.on("linalg.broadcast")
def broadcast_once(op: BroadcastOp, rewriter: Rewriter) -> bool:
    if not isinstance(inner := op.input.op, BroadcastOp):
        return False
    added = sorted([*op.dimensions, *apply(inner.dimensions, op.input_dims)])
    return revise(op, rewriter, input=inner.input, dimensions=added)
