"""Drops the results of an affine.min or affine.max that value bounds show never to win."""

from typing import NamedTuple

from padopt.affine import AffineMap
from padopt.analysis.bounds import Bounds, Comparison
from padopt.dialects.affine import MapOp
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter


class Plan(NamedTuple):
    op: MapOp
    map: AffineMap


def plan(op: MapOp) -> Plan | Declined:
    bounds, formulas = Bounds().where_defined(*op.operands), op.formulas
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
