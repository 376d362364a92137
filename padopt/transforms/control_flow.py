"""What rewrites ask about loops and branches, and the edits to them that several need."""

from collections.abc import Collection, Sequence

from padopt.analysis.effects import holds_unknown_op
from padopt.dialects.scf import ForOp, IfOp, YieldOp
from padopt.dialects.tensor import EmptyOp
from padopt.ir import DYNAMIC, Block, Operation, TensorType, Value, integer_of
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter

LOOPS = ("affine.for", "affine.parallel", "scf.for", "scf.forall", "scf.parallel", "scf.while")

_MAX_JOINED_RESULTS = 64
"""Each join copies the results so far."""


def constant_trips(loop: ForOp) -> int | None:
    lower, upper, step = map(integer_of, (loop.lower_bound, loop.upper_bound, loop.step))
    if lower is None or upper is None or step is None or step <= 0:
        return None
    if loop.unsigned_cmp and min(lower, upper) < 0:
        return None
    return max(0, -((lower - upper) // step))


def placeholder(builder: Builder, type_: TensorType) -> Value:
    """A tensor for the case that the loops do not run, in which nothing reads it."""
    sizes = [builder.materialize(0) if size == DYNAMIC else size for size in type_.shape]
    return builder.insert(EmptyOp.build(sizes, type_.element, type_.encoding)).result


def replace_by_block(
    op: Operation, block: Block, arguments: Sequence[Value], rewriter: Rewriter
) -> None:
    """Put one of the op's blocks in its place, and use what that yields for its results."""
    for argument, value in zip(block.arguments, arguments, strict=True):
        rewriter.replace_uses(argument, value)
    for inner in block.ops[:-1]:
        rewriter.move(inner, before=op)
    rewriter.replace(op, block.terminator.operands)


def drop_results(op: Operation, positions: Collection[int], rewriter: Rewriter) -> None:
    """Remove unused results, and what each region yields for them."""
    op.results = [result for result in op.results if result.index not in positions]
    for position, result in enumerate(op.results):
        result.index = position
    for region in op.regions:
        if region.blocks:
            ending = region.block.terminator
            kept = [value for n, value in enumerate(ending.operands) if n not in positions]
            rewriter.set_operands(ending, kept)
    rewriter.modified(op)


def drop_unused_results(op: Operation, rewriter: Rewriter) -> bool:
    if unused := {result.index for result in op.results if not result.users}:
        drop_results(op, unused, rewriter)
    return bool(unused)


def join_with_previous(second: IfOp, rewriter: Rewriter) -> bool:
    """Move the branches into those of the op just before, if that has the same condition."""
    first = second.previous
    if not isinstance(first, IfOp) or first.condition is not second.condition:
        return False
    if len(first.results) >= _MAX_JOINED_RESULTS or holds_unknown_op(second):
        return False
    for target, source in zip(first.regions, second.regions, strict=True):
        if not source.blocks:
            continue
        if not target.blocks:
            target.append(Block(ops=[YieldOp()]))
        ending = target.block.terminator
        for op in source.walk():
            if any(value.op is first for value in op.operands):
                inside = [ending.operands[v.index] if v.op is first else v for v in op.operands]
                rewriter.set_operands(op, inside)
        for op in source.block.ops[:-1]:
            rewriter.move(op, before=ending)
        rewriter.set_operands(ending, ending.operands + source.block.terminator.operands)
    start = len(first.results)
    first.results += [Value(type_, first, n) for n, type_ in enumerate(second.result_types, start)]
    rewriter.replace(second, first.results[start:])
    rewriter.modified(first)
    return True
