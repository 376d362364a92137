"""Carries out a hoisting plan, and erases the ops that become dead."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from padopt.analysis.used_values import used_values
from padopt.dialects.tensor import PadOp
from padopt.ir import Operation, Value
from padopt.rewrite.declined import Declined
from padopt.rewrite.listener import Listener
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.hoisting.pads.copy_nest import CopyNest
from padopt.transforms.hoisting.pads.planning import Plan
from padopt.transforms.hoisting.pads.sharing import SharedTiles

if TYPE_CHECKING:
    from padopt.transforms.hoisting.pads.costs import PadCost


class _NewValues(Listener):
    """Collects new values. Index math is composed as it is built, so some end up unused."""

    def __init__(self) -> None:
        self.values: list[Value] = []

    def inserted(self, op: Operation) -> None:
        if not op.regions:
            self.values += op.results


class Hoisted(NamedTuple):
    pad: PadOp | None = None
    """The pad in its new place; None if none is needed."""
    clones: Mapping[Value, Value] = {}
    """The copy of each value of the backward slice."""
    shares_with: str | None = None
    """The earlier pad whose tensor of tiles this one reads, as a remark names it."""

    def clone_of(self, pad: PadOp) -> PadOp | None:
        clone = self.clones.get(pad.result)
        return clone.op if clone is not None and isinstance(clone.op, PadOp) else None


def apply(
    plan: Plan,
    rewriter: Rewriter,
    records: "list[PadCost] | None" = None,
    shared: SharedTiles | None = None,
) -> Hoisted:
    """Hoists the pad, and adds its cost to `records`. Tiles that `shared` has are used again."""
    cost = cost_before(plan.pad, records, plan)
    hoisted = _hoist(plan, rewriter, shared)
    if records is not None and cost is not None:
        cost = cost.once_hoisted(hoisted.pad)
        records.append(cost._replace(packed_bytes=0) if hoisted.shares_with else cost)
    return hoisted


def cost_before(
    pad: PadOp, records: "list[PadCost] | None", plan: Plan | None = None
) -> "PadCost | None":
    """The pad's row of the report before hoisting, if a report is wanted."""
    if records is None:
        return None
    from padopt.transforms.hoisting.pads.costs import cost_of

    return cost_of(pad, plan)


def record_refusal(pad: PadOp, reason: Declined, records: "list[PadCost] | None") -> None:
    if records is not None:
        from padopt.transforms.hoisting.pads.costs import cost_of

        records.append(cost_of(pad, reason))


def _hoist(plan: Plan, rewriter: Rewriter, shared: SharedTiles | None) -> Hoisted:
    pad, new = plan.pad, _NewValues()
    rewriter = rewriter.with_listener(new)
    unused: Sequence[Value] = ()
    nest, twin = None, None
    if plan.accumulator is None:
        nest = CopyNest(plan, rewriter)
        if shared is not None and plan.tiles_shape is not None:
            twin = shared.find_or_add(nest.tiles, plan)
        unused = [nest.tiles]
        tile = nest.read_tile(rewriter.before(pad), twin.tiles if twin else nest.tiles)
    else:
        from padopt.transforms.hoisting.pads.iter_arg_promotion import carry, carry_from_start

        if plan.accumulator.start is None:
            nest = CopyNest(plan, rewriter)
            unused = carry(plan, nest, rewriter)
        else:
            unused = carry_from_start(pad, plan.accumulator, rewriter)
        tile = next(value for value in plan.accumulator.chain if value.op is None)
    inputs = used_values(pad)
    rewriter.replace(pad, [tile])
    rewriter.erase_dead([value for value in (*new.values, *inputs, *unused) if value is not tile])
    if twin is not None:
        return Hoisted(shares_with=twin.subject)
    return Hoisted(nest.pad, nest.cloner.clones) if nest else Hoisted()


def build_copy_nest(plan: Plan, rewriter: Rewriter) -> Operation:
    """Builds the copy nest with dynamic trip counts, and leaves the pad where it is.

    Returns the outermost new loop, or the pad's clone if there is none.
    """
    new = _NewValues()
    rewriter = rewriter.with_listener(new)
    nest = CopyNest(plan, rewriter, dynamic_counts=True)
    if plan.accumulator is not None:
        from padopt.transforms.hoisting.pads.iter_arg_promotion import carry_slice

        carry_slice(plan, nest, rewriter)
    rewriter.erase_dead(new.values)
    return nest.loops[0] if nest.loops else nest.pad
