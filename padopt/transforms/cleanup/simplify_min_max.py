"""Drops the results of an affine.min or affine.max that value bounds show never to win.

    scf.for %i = %c0 to %c16 step %c4 {
      affine.min (d0) -> (16 - d0, 4) (%i)    =>    arith.constant 4

A result goes if another is proven to be at most as large (for a max, at least as large) wherever
the operands are defined.
"""

from collections.abc import Sequence
from typing import NamedTuple

from padopt.affine import AffineMap
from padopt.analysis.bounds import Bounds, Comparison
from padopt.analysis.cache import Analyses
from padopt.dialects.affine import MapOp
from padopt.ir import Quantity
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter


class Plan(NamedTuple):
    op: MapOp
    map: AffineMap


def plan(op: MapOp, analyses: Analyses, nonnegative: Sequence[Quantity] = ()) -> Plan | Declined:
    """Finds the results to drop. `nonnegative` holds quantities known to be >= 0 at the op."""
    bounds = analyses.get(Bounds).assuming(*nonnegative).where_defined(*op.operands)
    formulas = op.formulas
    beats: Comparison = "<=" if op.relation == "min" else ">="
    kept = list(range(len(formulas)))
    for n in reversed(range(len(formulas))):
        if any(m != n and bounds.proves(formulas[m], beats, formulas[n]) for m in kept):
            kept.remove(n)
    if len(kept) == len(formulas):
        return Declined("all-results-needed", f"no result of {op.name} is proven never to win")
    return Plan(op, op.map.with_results(op.map.results[n] for n in kept))


def apply(plan: Plan, rewriter: Rewriter) -> None:
    op = plan.op
    builder = rewriter.before(op)
    rewriter.replace(op, [builder.materialize(builder.apply(plan.map, op.operands, op.name))])
