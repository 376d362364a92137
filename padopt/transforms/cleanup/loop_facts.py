"""Simplifies ops by what is known of the loops around them.

    scf.for %i = %c0 to %c16 step %c4 iter_args(%t = %init) {
      affine.min (d0) -> (16 - d0, 4) (%i)    =>    arith.constant 4
      tensor.dim %t, %c0                      =>    tensor.dim %init, %c0

A dim of an iter_arg or of a loop's result must be proven to be the same in every iteration.
"""

from padopt.dialects.affine import MapOp
from padopt.dialects.common.dims import DimLike
from padopt.dialects.scf import ForOp
from padopt.ir import ShapedType
from padopt.rewrite.declined import Declined
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.cleanup import simplify_min_max

PATTERNS = Patterns()


@PATTERNS.on("affine.min", "affine.max")
def drop_results_that_never_win(op: MapOp, rewriter: Rewriter) -> bool:
    plan = simplify_min_max.plan(op, rewriter.analyses)
    if isinstance(plan, Declined):
        return False
    simplify_min_max.apply(plan, rewriter)
    return True


@PATTERNS.on("tensor.dim", "memref.dim")
def measure_the_initial_value(op: DimLike, rewriter: Rewriter) -> bool:
    carried = op.source
    if not (isinstance(loop := carried.owner, ForOp) and isinstance(carried.type, ShapedType)):
        return False
    dims = range(carried.type.rank) if op.constant_index is None else [op.constant_index]
    if any(loop.size_of(carried, dim) is None for dim in dims):
        return False
    rewriter.update(op, source=loop.initial_value_of(carried))
    return True
