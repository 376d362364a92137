"""Carries out a plan, and removes what that leaves dead."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from padopt.analysis.slices import used_values
from padopt.dialects.tensor import PadOp
from padopt.ir import Operation, Value
from padopt.rewrite.declined import Declined
from padopt.rewrite.listener import Listener
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.hoist_padding.packing import PackingNest
from padopt.transforms.hoist_padding.planning import Plan

if TYPE_CHECKING:
    from padopt.transforms.hoist_padding.costs import PadCost


class _NewValues(Listener):
    """Collects new values. Index math is composed as it is built, so some end up unused."""

    def __init__(self) -> None:
        self.values: list[Value] = []

    def inserted(self, op: Operation) -> None:
        if not op.regions:
            self.values += op.results


def apply(plan: Plan, rewriter: Rewriter, records: "list[PadCost] | None" = None) -> PadOp | None:
    """Hoists, and adds the cost to `records`. Returns the hoisted pad, if one is needed."""
    if records is None:
        return _hoist(plan, rewriter)
    from padopt.transforms.hoist_padding.costs import cost_of

    cost = cost_of(plan.pad, plan)
    hoisted = _hoist(plan, rewriter)
    records.append(cost.once_hoisted(hoisted))
    return hoisted


def record_refusal(pad: PadOp, reason: Declined, records: "list[PadCost] | None") -> None:
    if records is not None:
        from padopt.transforms.hoist_padding.costs import cost_of

        records.append(cost_of(pad, reason))


def _hoist(plan: Plan, rewriter: Rewriter) -> PadOp | None:
    pad, new = plan.pad, _NewValues()
    rewriter = rewriter.with_listener(new)
    unused: Sequence[Value] = ()
    nest = None
    if plan.accumulator is None:
        nest = PackingNest(plan, rewriter)
        tile = nest.read_tile(rewriter.before(pad))
    else:
        from padopt.transforms.hoist_padding.iter_arg_promotion import carry, carry_from_start

        if plan.accumulator.start is None:
            nest = PackingNest(plan, rewriter)
            unused = carry(plan, nest, rewriter)
        else:
            unused = carry_from_start(pad, plan.accumulator, rewriter)
        tile = next(value for value in plan.accumulator.chain if value.op is None)
    inputs = used_values(pad)
    rewriter.replace(pad, [tile])
    rewriter.erase_dead([value for value in (*new.values, *inputs, *unused) if value is not tile])
    return nest.pad if nest else None


def build_packing_nest(plan: Plan, rewriter: Rewriter) -> Operation:
    """Only builds the nest, with dynamic counts. Returns its outermost loop, or else its pad."""
    new = _NewValues()
    rewriter = rewriter.with_listener(new)
    nest = PackingNest(plan, rewriter, dynamic_counts=True)
    if plan.accumulator is not None:
        from padopt.transforms.hoist_padding.iter_arg_promotion import carry_slice

        carry_slice(plan, nest, rewriter)
    rewriter.erase_dead(new.values)
    return nest.loops[0] if nest.loops else nest.pad
