"""Erases blocks that are never reached and block arguments that are unused, and merges blocks.

      cf.cond_br %c, ^a(%x : f32), ^b              cf.cond_br %c, ^a, ^a
    ^a(%unused: f32): return %y            =>    ^a: return %y
    ^b: return %y
    ^never: return %x

Two blocks merge if they hold the same ops on the same values, and no other block uses what they
define. A block that holds an unknown op stays, and so does all in a region where one may branch.
"""

from collections.abc import Callable, Hashable, Sequence

from padopt.dialects.cf import BranchOp, CondBranchOp, SwitchOp
from padopt.ir import Block, Operation, Region, Value
from padopt.rewrite.forward_uses import EarlyUse, LateDefinition
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.cleanup.cse import structure_of

_Branch = BranchOp | CondBranchOp | SwitchOp


def simplify_regions(
    root: Operation,
    rewriter: Rewriter,
    selected: Callable[[Operation], bool],
    *,
    merges_blocks: bool,
) -> bool:
    """Simplifies the regions of the selected ops, `root` included. Returns whether any changed."""
    has_changed = False
    for op in reversed(list(root.walk())):
        for region in op.regions if not op.is_unknown and selected(op) else ():
            ends = [block.terminator for block in region.blocks] if len(region.blocks) > 1 else []
            if ends and all(isinstance(end, _Branch) for end in ends if end.successors):
                has_changed |= merges_blocks and _redirect_to_twins(region, rewriter)
                has_changed |= _erase_unreached(op, region, rewriter)
                has_changed |= _drop_unused_arguments(region, rewriter)
    return has_changed


def _holds_unknown_op(block: Block) -> bool:
    ops = (inner for op in block.ops for inner in op.walk())
    return any(op.is_unknown and not isinstance(op, EarlyUse | LateDefinition) for op in ops)


def _erase_unreached(op: Operation, region: Region, rewriter: Rewriter) -> bool:
    reached, pending = {region.block}, [region.block]
    while pending:
        new = set(pending.pop().terminator.successors) - reached
        reached |= new
        pending += new
    unreached = [block for block in region.blocks if block not in reached]
    if not unreached or any(map(_holds_unknown_op, unreached)):
        return False
    # They may use each other's values in any order.
    for inner in (inner for block in unreached for outer in block.ops for inner in outer.walk()):
        inner.set_operands(())
    rewriter.set_blocks(op, region, [block for block in region.blocks if block in reached])
    return True


def _drop_unused_arguments(region: Region, rewriter: Rewriter) -> bool:
    unused = [a for block in region.blocks[1:] for a in block.arguments if not a.users]
    dropped = {(argument.block, argument.index) for argument in unused}
    for end in (block.terminator for block in region.blocks) if unused else ():
        if isinstance(end, _Branch):
            passed = zip(end.successors, end.successor_operands(), strict=True)
            kept = [[v for n, v in enumerate(vs) if (to, n) not in dropped] for to, vs in passed]
            _pass_to_successors(end, kept, rewriter)
    for argument in reversed(unused):
        rewriter.erase_argument(argument.block, argument.index)
    return bool(unused)


def _pass_to_successors(end: _Branch, values: Sequence[list[Value]], rewriter: Rewriter) -> None:
    first, *others = values
    if isinstance(end, BranchOp):
        rewriter.update(end, dest_operands=first)
    elif isinstance(end, CondBranchOp):
        rewriter.update(end, true_operands=first, false_operands=others[0])
    else:
        rewriter.update(
            end,
            default_operands=first,
            case_operands=[value for group in others for value in group],
            case_operand_segments=list(map(len, others)),
        )


def _redirect_to_twins(region: Region, rewriter: Rewriter) -> bool:
    """Send each branch to the first block that is the same as its target."""
    firsts: dict[Hashable, Block] = {}
    twins = {
        block: firsts.setdefault(structure_of([block]), block)
        for block in region.blocks[1:]
        if _keeps_its_values(block) and not _holds_unknown_op(block)
    }
    has_changed = False
    for end in (block.terminator for block in region.blocks):
        targets = tuple(twins.get(target, target) for target in end.successors)
        if targets != tuple(end.successors):
            end.successors, has_changed = targets, True
            rewriter.modified(end)
    return has_changed


def _keeps_its_values(block: Block) -> bool:
    inside = {inner for op in block.ops for inner in op.walk()}
    defined = [*block.arguments, *(result for op in block.ops for result in op.results)]
    return all(inside.issuperset(value.users) for value in defined)
