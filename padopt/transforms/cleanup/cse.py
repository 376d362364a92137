"""Merges ops that compute the same, and erases those whose results are unused.

    %a = arith.addi %x, %y
    %b = arith.addi %y, %x    =>    %a = arith.addi %x, %y
    use(%a, %b)                     use(%a, %a)

Two ops are merged if they have the same name, attributes, operands, result types and regions, and
the first dominates the second with no isolated or unknown op's region boundary between them. They
must be free of effects, or else only read memory and stand in one block with no write between.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from padopt.analysis.effects import first_with_effects, is_removable
from padopt.ir import Block, Operation, Region, Value
from padopt.ir.dominance import immediate_dominators
from padopt.ir.values import type_of
from padopt.rewrite.rewriter import Rewriter

_Table = dict[Hashable, Operation]
"""The ops that dominate the current one, oldest first."""


def eliminate_common_subexpressions(
    root: Operation, rewriter: Rewriter, selected: Callable[[Operation], bool] = lambda op: True
) -> Counter[str]:
    """Returns how many of the ops inside `root` were "merged" and how many "erased"."""
    merger = _Merger(rewriter, selected)
    for region in root.regions:
        merger.visit_region(region, {})
    return merger.counts


class _Merger:
    def __init__(self, rewriter: Rewriter, selected: Callable[[Operation], bool]) -> None:
        self._rewriter = rewriter
        self._selected = selected
        self._bodies: dict[Operation, Hashable] = {}
        self._has_inner_effects: set[Operation | None] = set()
        self.counts: Counter[str] = Counter()

    def visit_region(self, region: Region, table: _Table) -> None:
        if not region.blocks:
            return
        outer_size = len(table)
        if len(region.blocks) == 1:
            self._visit_block(region.blocks[0], table)
            _truncate(table, outer_size)
            return
        dominated: dict[Block, list[Block]] = {}
        for block, dominator in immediate_dominators(region).items():
            if block is not dominator:
                dominated.setdefault(dominator, []).append(block)
        pending = [(region.block, outer_size)]
        while pending:
            block, size = pending.pop()
            _truncate(table, size)
            self._visit_block(block, table)
            pending += [(child, len(table)) for child in dominated.get(block, ())]
        _truncate(table, outer_size)

    def _visit_block(self, block: Block, table: _Table) -> None:
        reads: _Table = {}
        for op in block.ops:
            if not op.is_used and is_removable(op) and self._selected(op):
                self._rewriter.erase(op)
                self.counts["erased"] += 1
                continue
            for region in op.regions:
                self.visit_region(region, {} if op.is_isolated or op.is_unknown else table)
            if self._is_effect_free(op):
                known = table
            elif first_with_effects(op, ("read",)) is None:
                known = reads
            else:
                if reads and first_with_effects(op, ("read", "allocate")) is not None:
                    reads.clear()
                continue
            if op.results and not op.is_terminator:
                twin = self._find_or_add(op, known)
                if twin is not op and self._selected(op):
                    self._rewriter.replace(op, twin.results)
                    self.counts["merged"] += 1

    def _is_effect_free(self, op: Operation) -> bool:
        """Whether the op has no effects. Its regions must have been visited already."""
        if op.is_unknown or op.own_effects():
            is_free = False
        elif not op.regions:
            return True
        elif op in self._has_inner_effects or any(len(r.blocks) > 1 for r in op.regions):
            # A block that is never reached is not visited.
            is_free = first_with_effects(op) is None
        else:
            return True
        if not is_free:
            self._has_inner_effects.add(op.parent_op)
        return is_free

    def _find_or_add(self, op: Operation, table: _Table) -> Operation:
        operands = frozenset(op.operands) if op.is_commutative else op.operands
        key = signature_of(op), operands
        first = table.setdefault(key, op)
        # Regions are compared only for ops that are alike in all else.
        if first is op or not op.regions or self._body_of(first) == self._body_of(op):
            return first
        return table.setdefault((key, self._body_of(op)), op)

    def _body_of(self, op: Operation) -> Hashable:
        if op not in self._bodies:
            self._bodies[op] = _structure(op)
        return self._bodies[op]


def _truncate(table: _Table, size: int) -> None:
    for _ in range(len(table) - size):
        table.popitem()


def signature_of(op: Operation) -> Hashable:
    """What two ops must have in common, besides operands and regions, to compute the same."""
    return op.name, frozenset(op.attributes.items()), tuple(map(type_of, op.results))


def _structure(holder: Operation) -> Hashable:
    shape = tuple(len(region.blocks) for region in holder.regions)
    return shape, structure_of([block for region in holder.regions for block in region.blocks])


def structure_of(blocks: Sequence[Block], outside: Sequence[Value] = ()) -> Hashable:
    """A key that is equal for blocks that differ only in their own values and in `outside`."""
    numbers: dict[object, int] = {value: n for n, value in enumerate(outside)}
    parts: list[Hashable] = []

    def define(group: Sequence[Block]) -> None:
        parts.append(tuple(tuple(a.type for a in block.arguments) for block in group))
        for block in group:
            for item in (block, *block.arguments):
                numbers[item] = len(numbers)

    define(blocks)
    for op in (inner for block in blocks for outer in block.ops for inner in outer.walk()):
        uses = [numbers.get(used, used) for used in (*op.operands, *op.successors)]
        parts.append((numbers[op.parent], signature_of(op), *uses))
        for result in op.results:
            numbers[result] = len(numbers)
        for region in op.regions:
            define(region.blocks)
    return tuple(parts)
