"""Switches off the added iterations inside the body of a padded `linalg.generic`.

    linalg.yield %sum

becomes, for a reduction loop 1 whose real size is %n,

    %k = linalg.index 1
    %in_bounds = arith.cmpi slt, %k, %n
    %masked = arith.select %in_bounds, %sum, %acc
    linalg.yield %masked

A select is enough if the body is harmless on the padding. Otherwise the body moves into an `scf.if`
on the same condition.
"""

from collections.abc import Mapping

from padopt.dialects.linalg import IndexOp, LinalgOp
from padopt.ir import Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter


def select_accumulators(op: LinalgOp, limits: Mapping[int, Value], rewriter: Rewriter) -> None:
    """Past a loop's limit, yield each accumulator as it is, unless it lies in the padding."""
    body, inputs = op.region.block, len(op.inputs)
    builder = rewriter.before(body.terminator, op)
    conditions: dict[tuple[int, ...], Value] = {}
    yielded = list(body.terminator.operands)
    for n, map_ in enumerate(op.maps[inputs:]):
        loops = tuple(loop for loop in limits if loop not in map_.dim_positions())
        if not loops:
            continue
        if loops not in conditions:
            conditions[loops] = _is_within(builder, {loop: limits[loop] for loop in loops})
        yielded[n] = builder.create(
            "arith.select",
            condition=conditions[loops],
            true_value=yielded[n],
            false_value=body.arguments[inputs + n],
        ).result
        yielded[n].name = "masked"
    rewriter.set_operands(body.terminator, yielded)


def branch_around_body(op: LinalgOp, limits: Mapping[int, Value], rewriter: Rewriter) -> None:
    """Run the body only within the limits: elsewhere it could trap, or have an effect."""
    body = op.region.block
    # linalg.index must stay directly inside its op.
    work = [inner for inner in body.ops[:-1] if not isinstance(inner, IndexOp)]
    builder = rewriter.before(body.terminator, op)
    yielded, accumulators = body.terminator.operands, body.arguments[len(op.inputs) :]
    branch = builder.if_else(_is_within(builder, limits), lambda _: yielded, lambda _: accumulators)
    for inner in work:
        rewriter.move(inner, before=branch.regions[0].block.terminator)
    rewriter.set_operands(body.terminator, branch.results)


def select_padding_value(
    op: LinalgOp, result: int, limits: Mapping[int, Value], value: Value, rewriter: Rewriter
) -> None:
    """Past a loop's limit, yield `value` for one result of an op that has no reduction."""
    ending = op.region.block.terminator
    builder = rewriter.before(ending, op)
    chosen = builder.create(
        "arith.select",
        condition=_is_within(builder, limits),
        true_value=ending.operands[result],
        false_value=value,
    ).result
    chosen.name = "masked"
    rewriter.set_operand(ending, result, chosen)


def _is_within(builder: Builder, limits: Mapping[int, Value]) -> Value:
    condition = None
    for loop, limit in limits.items():
        index = builder.insert(IndexOp.create(dim=loop)).result
        test = builder.create("arith.cmpi", predicate="slt", lhs=index, rhs=limit).result
        condition = (
            test if condition is None else builder.value("arith.andi", lhs=condition, rhs=test)
        )
    assert condition is not None
    condition.name = "in_bounds"
    return condition
