"""Linalg ops on tensors: casts fold in, static sizes spread, and plain copies go."""

from collections.abc import Sequence

from padopt.affine import AffineExpr
from padopt.dialects.linalg import CopyOp, LinalgOp
from padopt.dialects.linalg.structured import shape_of
from padopt.ir import DYNAMIC, Operation, Value
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.cleanup.canonical.refine_types import (
    planned_cast,
    refined,
    replace_by_cast,
    uncast,
    update_if_valid,
)

PATTERNS = Patterns()


def _use_operands(op: LinalgOp, operands: Sequence[Value], rewriter: Rewriter) -> bool:
    if tuple(operands) == op.operands:
        return False
    shapes = [value.tensor_type.shape for value in operands[op.input_count :]]
    return update_if_valid(op, rewriter, shapes, operands)


@PATTERNS.on("linalg.*")
def compute_before_casts(op: Operation, rewriter: Rewriter) -> bool:
    """Absorb casts of a structured op's tensor operands that only forget sizes.

    linalg.exp ins(tensor.cast %a) outs(tensor.cast %d)
    =>  tensor.cast (linalg.exp ins(%a) outs(%d))
    """
    if not isinstance(op, LinalgOp) or not op.results:
        return False
    return _use_operands(op, [uncast(value) for value in op.operands], rewriter)


@PATTERNS.on("linalg.*")
def share_loop_sizes(op: Operation, rewriter: Rewriter) -> bool:
    """Make a loop's size static in every operand if it is static in one.

        linalg.exp ins(%a : tensor<4xf32>) outs(%d : tensor<?xf32>)
        =>  tensor.cast (linalg.exp ins(%a) outs(tensor.cast %d : tensor<4xf32>))

    The indexing maps must be projected permutations, and the static sizes must agree.
    """
    if not isinstance(op, LinalgOp) or not op.results:
        return False
    shapes = [shape_of(uncast(value).type) for value in op.operands]
    if not any(DYNAMIC in shape_of(value.type) for value in op.operands):
        return False
    maps = op.maps
    if not all(map_.is_projected_permutation for map_ in maps):
        return False
    known: dict[AffineExpr, int] = {}
    for map_, shape in zip(maps, shapes, strict=True):
        for index, size in zip(map_.results, shape, strict=True):
            if size != DYNAMIC and known.setdefault(index, size) != size:
                return False
    operands = [
        planned_cast(value, refined(shape, [known.get(index, DYNAMIC) for index in map_.results]))
        if (shape := shape_of(value.type))
        else value
        for value, map_ in zip(op.operands, maps, strict=True)
    ]
    return _use_operands(op, operands, rewriter)


@PATTERNS.on("linalg.generic", "linalg.broadcast")
def drop_identity(op: LinalgOp, rewriter: Rewriter) -> bool:
    """Remove an op that only yields elements of its tensor operands.

        linalg.generic ins(%a) outs(%d) { ^bb0(%x, %y): linalg.yield %x }  =>  %a

    All indexing maps must be the same permutation, so that no element changes its place.
    """
    copied, maps = map(op.copied_operand, range(len(op.results))), op.maps
    sources = [op.operands[position] for position in copied if position is not None]
    if not sources or len(sources) != len(op.results):
        return False
    if not maps[0].is_permutation or any(map_ != maps[0] for map_ in maps):
        return False
    is_tensor = all(type(source.type) is type(op.result.type) for source in sources)
    return is_tensor and replace_by_cast(op, sources, rewriter)


@PATTERNS.on("linalg.copy")
def drop_copy_to_itself(op: CopyOp, rewriter: Rewriter) -> bool:
    """Remove a copy whose source is its destination.

    linalg.copy ins(%a) outs(%a)  =>  %a
    """
    if is_itself := op.operands[0] is op.operands[1]:
        rewriter.replace(op, op.operands[: len(op.results)])
    return is_itself
