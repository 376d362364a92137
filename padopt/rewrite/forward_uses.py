"""Hides each use that comes before its definition from padopt's own passes.

    %b = linalg.exp ins(%a)              %early, %link = <use before definition>
    %a = linalg.matmul ins(%b, %w)  =>   %b = linalg.exp ins(%early)
                                         %a = linalg.matmul ins(%b, %w)
                                         <definition of an earlier use> %a, %link

A graph region, such as a module's, and a block that is never reached allow such uses, and so
cycles. Rewrites and analyses take producers to come before their users. With the pair of unknown
ops in place that is true everywhere, so no pass needs a check of its own. `capture_barriers` adds
and removes the pairs along with its barriers.
"""

from collections.abc import Iterable

from padopt.ir import I1, Block, Operation, Region, UnknownOp, Value, op_class
from padopt.ir.dominance import immediate_dominators


class EarlyUse(UnknownOp, register=False):
    """Stands for a value that is defined later. Its second result is for the `LateDefinition`."""

    name = "use before definition"

    @property
    def definition(self) -> Value | None:
        """The value that it stands for, unless that was erased along with its block."""
        return next((user.operands[0] for user in self.results[1].users), None)


class LateDefinition(UnknownOp, register=False):
    """Keeps a value alive for an `EarlyUse`, and follows it when it is replaced."""

    name = "definition of an earlier use"


def hide_forward_uses(holders: Iterable[Operation]) -> bool:
    """Add the pairs to the regions of these ops. Returns whether any was needed."""
    has_added = False
    for holder in holders:
        for region in holder.regions:
            if len(region.blocks) > 1:
                reached = immediate_dominators(region)
                has_added |= _hide_in([b for b in region.blocks if b not in reached], region)
            elif holder.has_graph_regions:
                has_added |= _hide_in(region.blocks, region)
    return has_added


def _hide_in(blocks: list[Block], region: Region) -> bool:
    position = {block: n for n, block in enumerate(blocks)}
    has_added = False
    for block in blocks:
        for value in [*block.arguments, *(result for op in block.ops for result in op.results)]:
            stand_ins: dict[Block, Value] = {}
            for user in list(value.users):
                outer = _ancestor_in(region, user)
                assert outer.parent is not None
                if outer.parent is not block:
                    is_early = position.get(outer.parent, len(blocks)) < position[block]
                else:
                    is_early = value.op is not None and not value.op.is_before(outer)
                # No pass reads or changes an edge between two unknown ops.
                if is_early and not (user.is_unknown and value.op and value.op.is_unknown):
                    if outer.parent not in stand_ins:
                        stand_ins[outer.parent] = _add_pair(value, outer.parent)
                    user.replace_operand(value, stand_ins[outer.parent])
                    has_added = True
    return has_added


def _ancestor_in(region: Region, op: Operation) -> Operation:
    while op.parent is not None and op.parent.parent is not region and op.parent_op is not None:
        op = op.parent_op
    return op


def _add_pair(value: Value, block_of_use: Block) -> Value:
    early = EarlyUse([], [value.type, I1], location=value.location)
    early.results[0].name = value.name
    home, producer = value.block, value.op
    following = home.first if producer is None else producer.next
    if producer is not None and following is None and producer.is_unknown:
        following = producer  # It may be the block's terminator.
    home.insert(LateDefinition([value, early.results[1]], location=value.location), following)
    block_of_use.insert(early, before=block_of_use.first)
    return early.results[0]


def restore_forward_uses(ops: Iterable[Operation]) -> None:
    """Remove the pairs among these ops."""
    for early in [op for op in ops if isinstance(op, EarlyUse)]:
        stand_in, link = early.results
        definition = early.definition
        if definition is stand_in:
            # The whole cycle has folded, as `%a = arith.addi %a, %c0` does. An op must define it.
            cast = op_class("builtin.unrealized_conversion_cast")
            identity = cast([stand_in], [stand_in.type], location=early.location)
            stand_in.block.insert(identity, before=early)
            definition, identity.results[0].name = identity.results[0], stand_in.name
        if definition is not None:
            stand_in.replace_uses(definition)
        for op in (*link.users, early):
            op.erase()
