"""Drops the results of a `linalg.generic` that nothing uses, and the ops that compute only those.

    %max, %argmax = linalg.generic ins(%x) outs(%m, %i)
    =>
    %max = linalg.generic ins(%x) outs(%m)

This is legal on tensors if no other result, and no op that must stay, depends on the dropped
output's element, and if the remaining operands still give each loop its size.
"""

from collections.abc import Sequence

from padopt.analysis.effects import is_removable
from padopt.dialects.linalg import GenericOp
from padopt.ir import Operation, Value
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.utils.iteration_space import sizes_every_loop


def plan(op: GenericOp) -> list[int]:
    """The positions of the results that can go."""
    unused = [result.index for result in op.results if not result.users]
    if not unused or len(unused) == len(op.results):
        return []
    while True:
        needed = _needed(op, unused)
        read = [n for n in unused if op.argument_of(op.input_count + n) in needed]
        if not read:
            break
        unused = [n for n in unused if n not in read]
    maps = [map_ for n, map_ in enumerate(op.maps, -op.input_count) if n not in unused]
    return unused if sizes_every_loop(maps) else []


def _needed(op: GenericOp, unused: Sequence[int]) -> set[Value]:
    """The values that the body still reads once it no longer yields those results."""
    *ops, end = op.region.block.ops
    needed = {value for n, value in enumerate(end.operands) if n not in unused}
    for inner in reversed(ops):
        if _stays(inner, needed):
            needed.update(value for each in inner.walk() for value in each.operands)
    return needed


def _stays(op: Operation, needed: set[Value]) -> bool:
    return not (needed.isdisjoint(op.results) and is_removable(op))


def apply(op: GenericOp, unused: Sequence[int], rewriter: Rewriter) -> GenericOp:
    """Returns the op that takes this one's place."""
    kept = [n for n in range(len(op.results)) if n not in unused]
    needed, body, first = _needed(op, unused), op.region.block, op.input_count
    *ops, end = body.ops
    rewriter.set_operands(end, [end.operands[n] for n in kept])
    for inner in reversed(ops):
        if not _stays(inner, needed):
            rewriter.erase(inner)
    for n in reversed(unused):
        rewriter.erase_argument(body, first + n)
    smaller = op.with_operands(op.inputs, [op.outputs[n] for n in kept])
    smaller.update(indexing_maps=[*op.maps[:first], *(op.maps[first + n] for n in kept)])
    rewriter.before(op).insert(smaller)
    for n, result in zip(kept, smaller.results, strict=True):
        result.name = op.results[n].name
        rewriter.replace_uses(op.results[n], result)
    outputs = op.outputs
    rewriter.erase(op)
    rewriter.erase_dead(outputs)
    return smaller
