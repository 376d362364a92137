"""Patterns for branches whose outcome is known, that can be merged, or that are not needed."""

from padopt.analysis.effects import holds_unknown_op
from padopt.dialects.scf import IfOp
from padopt.ir import FALSE, TRUE, Operation, Value, constant_of, integer_of
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.cleanup.canonical.integers import negated
from padopt.transforms.utils.control_flow import drop_unused_results, join_with_previous

PATTERNS = Patterns()

_MAX_CONDITION_USERS = 64
"""The limit on a condition's users, since each branch on it searches them all."""


@PATTERNS.on("scf.if", "scf.index_switch", "scf.execute_region")
def take_the_known_branch(op: Operation, rewriter: Rewriter) -> bool:
    """Replace a branch on a constant, or an scf.execute_region, by the region that runs.

        %r = scf.if %true { A; scf.yield %a } else { B; scf.yield %b }  =>  A; %r is %a

    The region must be one block. The op may neither be `no_inline` nor hold an unknown op.
    """
    choice = integer_of(op.operands[0]) if op.operands else 1
    if choice is None or "no_inline" in op.attributes or holds_unknown_op(op):
        return False
    if op.name == "scf.index_switch":
        cases = list(getattr(op, "cases", ()))
        region = op.regions[1 + cases.index(choice) if choice in cases else 0]
    else:
        region = op.regions[choice == 0]
    if not region.blocks:
        rewriter.erase(op)
    elif len(region.blocks) == 1 and region.block.terminator.name == "scf.yield":
        rewriter.inline(op, region.block)
    else:
        return False
    return True


@PATTERNS.on("scf.if")
def swap_negated_branches(op: IfOp, rewriter: Rewriter) -> bool:
    """Swap the branches of an scf.if on a negated condition, if it has an else branch.

    %not = arith.xori %c, %true
    scf.if %not { A } else { B }  =>  scf.if %c { B } else { A }
    """
    if not op.else_region.blocks or (opposite := negated(op.condition)) is None:
        return False
    rewriter.swap_regions(op)
    rewriter.update(op, condition=opposite)
    return True


PATTERNS.on("scf.if")(join_with_previous)


@PATTERNS.on("scf.if")
def condition_is_known_inside(op: IfOp, rewriter: Rewriter) -> bool:
    """Replace the condition by a constant inside the branches.

        scf.if %c { use(%c) } else { use(%c) }  =>  scf.if %c { use(%true) } else { use(%false) }

    A condition with very many users is left alone.
    """
    condition, changed = op.condition, False
    if len(condition.users) > _MAX_CONDITION_USERS or constant_of(condition) is not None:
        return False
    for user in list(condition.users):
        within = next((each for each in (user, *user.ancestors()) if each.parent_op is op), None)
        if within is not None:
            truth = TRUE if within.parent is op.then_region.block else FALSE
            known = rewriter.before(op).materialize(truth)
            rewriter.set_operands(user, [known if v is condition else v for v in user.operands])
            changed = True
    return changed


@PATTERNS.on("scf.if")
def select_values_from_outside(op: IfOp, rewriter: Rewriter) -> bool:
    """Turn a result of an scf.if into a select, if both branches yield a value from outside.

    scf.if %c { scf.yield %a } else { scf.yield %b }  =>  arith.select %c, %a, %b
    """
    if not op.results:
        return False
    blocks, changed = [region.block for region in op.regions], False
    yields = (block.terminator.operands for block in blocks)
    for result, first, second in zip(op.results, *yields, strict=True):
        if result.users and first.block not in blocks and second.block not in blocks:
            chosen: Value = rewriter.before(op).value(
                "arith.select", condition=op.condition, true_value=first, false_value=second
            )
            chosen.name = chosen.name or result.name
            rewriter.replace_uses(result, chosen)
            changed = True
    return changed


PATTERNS.on("scf.if", "scf.index_switch")(drop_unused_results)


@PATTERNS.on("scf.if")
def drop_empty_else(op: IfOp, rewriter: Rewriter) -> bool:
    """Remove an else branch that holds only its terminator, from an scf.if without results.

    scf.if %c { A } else { }  =>  scf.if %c { A }
    """
    blocks = op.else_region.blocks
    if op.results or not blocks or blocks[0].first is not blocks[0].last:
        return False
    rewriter.set_blocks(op, op.else_region, [])
    return True
