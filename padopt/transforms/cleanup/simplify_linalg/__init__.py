"""Removes the work that front ends leave in linalg ops, and that `--canonicalize` keeps.

| Module | Its job |
|---|---|
| `softmax`, `concat` | spell out these ops as structured ops |
| `insertions` | gives the copy in a `tensor.insert_slice` an op of its own |
| `unused_results` | drops a result that nothing needs, such as the argmax beside a maximum |
| `broadcasts` | has an op read the source of a broadcast, through its own indexing map |
| `transposed_factors` | makes the right operand of a product contiguous along its columns |
"""

from collections.abc import Callable

from padopt.dialects.linalg import GenericOp, LinalgOp, SoftmaxOp
from padopt.dialects.tensor import ConcatOp, InsertSliceOp
from padopt.ir import Operation
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.cleanup.simplify_linalg import (
    broadcasts,
    concat,
    insertions,
    softmax,
    transposed_factors,
    unused_results,
)

Report = Callable[[Operation, str, str], None]
"""Is told of an op that is about to be rewritten, with a code and a message."""


def simplify_linalg(
    root: Operation, rewriter: Rewriter, selected: Callable[[Operation], bool], report: Report
) -> None:
    """Apply each of the rewrites to the selected ops inside `root`."""
    # Users come first: once they read less, more of their producers' results are unused.
    for op in reversed([op for op in root.walk() if selected(op)]):
        if op.parent is None:
            continue
        if isinstance(op, SoftmaxOp) and softmax.can_decompose(op):
            report(op, "decomposed", "replaced linalg.softmax by structured ops")
            softmax.decompose(op, rewriter)
        if isinstance(op, ConcatOp) and concat.can_decompose(op):
            report(op, "decomposed", "replaced tensor.concat by copies")
            concat.decompose(op, rewriter)
        if isinstance(op, InsertSliceOp) and insertions.hides_a_copy(op):
            report(op, "decomposed", "gave tensor.insert_slice a linalg.copy")
            insertions.spell_out(op, rewriter)
        if isinstance(op, GenericOp) and (unused := unused_results.plan(op)):
            listed = ", ".join(map(str, unused))
            report(op, "dropped-result", f"dropped the unused result {listed} of {op.name}")
            op = unused_results.apply(op, unused, rewriter)
        while isinstance(op, LinalgOp) and (plan := broadcasts.plan(op)):
            message = f"folded the copy that makes operand {plan.position} into {op.name}"
            report(op, "folded-broadcast", message)
            op = broadcasts.apply(plan, rewriter)
        if isinstance(op, LinalgOp) and (turn := transposed_factors.plan(op)):
            report(op, "transposed-operand", f"transposed operand {turn.position} of {op.name}")
            transposed_factors.apply(turn, rewriter)
