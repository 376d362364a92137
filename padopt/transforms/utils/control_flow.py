"""Builds the guards that code motion needs, and tidies branches."""

from collections.abc import Callable, Sequence
from functools import reduce

from padopt.analysis.code_motion import LoopDim
from padopt.analysis.effects import holds_unknown_op
from padopt.dialects.scf import IfOp, YieldOp
from padopt.dialects.tensor import EmptyOp
from padopt.ir import (
    DYNAMIC,
    INDEX,
    Block,
    FloatType,
    IntegerType,
    Operation,
    Quantity,
    TensorType,
    Type,
    Value,
    number_attr,
)
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter

_MAX_JOINED_RESULTS = 64
"""The limit on the results of a merged `scf.if`, since each merge copies them all."""


def as_value(builder: Builder, quantity: Quantity) -> Value:
    """The quantity as an SSA value. A value keeps its type, and anything else becomes an index."""
    if isinstance(quantity, Value):
        return quantity
    return builder.materialize(builder.compute(quantity))


def build_run_condition(
    builder: Builder,
    dims: Sequence[LoopDim],
    bound_at: Callable[[Builder, Quantity], Value] = as_value,
) -> Value:
    """An i1 that holds if none of the dims has an empty range. `bound_at` builds each bound."""
    tests = []
    for dim in dims:
        predicate = "ult" if dim.loop.is_unsigned else "slt"
        for lower, upper in dim.limits:
            lhs, rhs = bound_at(builder, lower), bound_at(builder, upper)
            tests.append(builder.create("arith.cmpi", predicate=predicate, lhs=lhs, rhs=rhs).result)
    runs = reduce(lambda a, b: builder.create("arith.andi", lhs=a, rhs=b).result, tests)
    runs.name = f"{dims[0].variable.name or 'loop'}_runs"
    return runs


def has_placeholder(type_: Type) -> bool:
    is_signless = isinstance(type_, IntegerType) and not type_.sign
    return is_signless or type_ is INDEX or isinstance(type_, FloatType | TensorType)


def placeholder(builder: Builder, type_: Type) -> Value:
    """A value for a guard to yield where the loop does not run. Nothing reads it."""
    if not isinstance(type_, TensorType):
        return builder.materialize(number_attr(0, type_))
    sizes = [builder.materialize(0) if size == DYNAMIC else size for size in type_.shape]
    return builder.insert(EmptyOp.build(sizes, type_.element, type_.encoding)).result


def drop_unused_results(op: Operation, rewriter: Rewriter) -> bool:
    """Removes the results that nothing uses, and what the op's regions yield for them.

    %a, %unused = scf.if %c { yield %x, %y } else { ... }  =>  %a = scf.if %c { yield %x } ...
    """
    if unused := {result.index for result in op.results if not result.users}:
        rewriter.drop_results(op, unused)
    return bool(unused)


def join_with_previous(second: IfOp, rewriter: Rewriter) -> bool:
    """Merges an `scf.if` into the one just before it, if both have the same condition.

        %a = scf.if %c { f } else { g }     =>  %a, %b = scf.if %c { f; h } else { g; k }
        %b = scf.if %c { h } else { k }

    An unknown op is never moved, so the second must hold none.
    """
    first = second.previous
    if not isinstance(first, IfOp) or first.condition is not second.condition:
        return False
    if len(first.results) >= _MAX_JOINED_RESULTS or holds_unknown_op(second):
        return False
    for target, source in zip(first.regions, second.regions, strict=True):
        if not source.blocks:
            continue
        if not target.blocks:
            rewriter.set_blocks(first, target, [Block(ops=[YieldOp()])])
        ending = target.block.terminator
        for op in source.walk():
            if any(value.op is first for value in op.operands):
                inside = [ending.operands[v.index] if v.op is first else v for v in op.operands]
                rewriter.set_operands(op, inside)
        for op in source.block.ops[:-1]:
            rewriter.move(op, before=ending)
        rewriter.set_operands(ending, ending.operands + source.block.terminator.operands)
    rewriter.replace(second, rewriter.add_results(first, second.result_types))
    return True
