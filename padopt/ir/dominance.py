"""Which values may be used where."""

from functools import reduce

from padopt.ir.blocks import Block, Region
from padopt.ir.operation import Operation
from padopt.ir.values import Value


def _successors(block: Block) -> tuple[Block, ...]:
    return block.last.successors if block.last else ()


def _reverse_postorder(entry: Block) -> list[Block]:
    order, seen, stack = [], {entry}, [(entry, iter(_successors(entry)))]
    while stack:
        block, remaining = stack[-1]
        target = next((target for target in remaining if target not in seen), None)
        if target is None:
            order.append(block)
            stack.pop()
        else:
            seen.add(target)
            stack.append((target, iter(_successors(target))))
    return order[::-1]


def immediate_dominators(region: Region) -> dict[Block, Block]:
    """Each reachable block's immediate dominator, in reverse postorder. The entry is its own."""
    order = _reverse_postorder(region.block)
    rank = {block: n for n, block in enumerate(order)}
    dominators = {region.block: region.block}

    def common(first: Block, second: Block) -> Block:
        while first is not second:
            if rank[first] < rank[second]:
                first, second = second, first
            first = dominators[first]
        return first

    # Latest first, so that many branches to one block climb the tree once between them.
    predecessors: dict[Block, list[Block]] = {block: [] for block in order}
    for block in reversed(order):
        for target in _successors(block):
            predecessors[target].append(block)

    changed = True
    while changed:
        changed = False
        for block in order[1:]:
            merged = reduce(common, [each for each in predecessors[block] if each in dominators])
            if dominators.get(block) is not merged:
                dominators[block], changed = merged, True
    return {block: dominators[block] for block in order}


def is_on_a_cycle(block: Block) -> bool:
    """Whether branches may lead from the block back to itself."""
    seen: set[Block] = set()
    pending = [block]
    while pending and block not in seen:
        new = set(_successors(pending.pop())) - seen
        seen |= new
        pending += new
    return block in seen


def is_available(value: Value, at: Operation) -> bool:
    """Whether an op inserted just before `at` may use the value."""
    home = value.block
    op: Operation | None = at
    while op is not None and op.parent is not None:
        if op.parent is home:
            return value.op is None or value.op.is_before(op)
        if home.parent is not None and op.parent.parent is home.parent:
            return _block_dominates(home, op.parent, home.parent)
        op = op.parent_op
        if op is not None and op.is_isolated:
            return False
    return False


def may_capture(block: Block, value: Value) -> bool:
    """Whether a new op in the block may use the value, as far as the regions around it go.

    An unknown op may be isolated from above, so its region may use only those outer values that it
    uses already.
    """
    defined_in = _regions_around(value.block) if value.op is None or value.op.parent else []
    for region in _regions_around(block):
        if region in defined_in or region.parent is None:
            break
        if region.parent.is_isolated:
            return False
        if region.parent.is_unknown:
            return any(region in _regions_around(user.parent) for user in value.users)
    return True


def _regions_around(block: Block | None) -> list[Region]:
    """The region of the block and all that enclose it, innermost first."""
    regions = []
    while block is not None and block.parent is not None:
        regions.append(block.parent)
        block = block.parent.parent.parent if block.parent.parent else None
    return regions


def _block_dominates(first: Block, second: Block, region: Region) -> bool:
    if first is region.block:
        return True
    dominators = immediate_dominators(region)
    while second in dominators and second is not region.block and second is not first:
        second = dominators[second]
    return second is first
