"""Keeps the results of vectorized ops in registers through the loops that update them.

    %r = scf.for ... iter_args(%t = %init) {        %w = scf.for ... iter_args(%v = read %init) {
      scf.yield (write f(read %t) to %t)       ->     scf.yield f(%v)
    }                                               }
                                                    %r = write %w to %init

The loop must yield a whole tile, which has the sizes of the initial value. If f only reduces a
vector into a scalar, the loop carries a vector of partial results, which is reduced after it.
"""

from collections.abc import Callable, Container, Sequence

from padopt.analysis.backward_slice import post_order
from padopt.analysis.bounds import Bounds
from padopt.dialects.tensor import EmptyOp, ExtractSliceOp, InsertSliceOp
from padopt.dialects.vector.reductions import ReductionOp
from padopt.ir import INDEX, Extent, FloatType, LoopLike, Operation, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.hoisting.licm import hoist_invariants
from padopt.transforms.hoisting.subsets import hoist_subsets
from padopt.transforms.utils.slicing import stated_sizes
from padopt.transforms.vectors.access import Access
from padopt.transforms.vectors.body import neutral_row
from padopt.transforms.vectors.emitter import Emitter, lanes_of, rows_of
from padopt.transforms.vectors.planning import REDUCTION_KINDS
from padopt.transforms.vectors.tiles import PendingWrite, Tile, tile_of


def loops_around(ops: Sequence[Operation]) -> list[LoopLike]:
    """The sequential loops that hold these ops, inner ones first."""
    loops = {a: None for op in ops for a in op.ancestors() if isinstance(a, LoopLike)}
    sequential = (loop for loop in loops if not loop.is_parallel)
    return sorted(sequential, key=lambda loop: -len(list(loop.ancestors())))


def carry_slices(loop: LoopLike, rewriter: Rewriter) -> None:
    """Have a reduction loop carry the slice that it updates, and not the whole tensor."""
    body = loop.loop_body

    def with_indices(*ops: Operation) -> list[Operation]:
        """The ops, and those of the loop that compute their indices."""
        return post_order(ops, lambda op: [v.op for v in op.operands if v.op and is_local_index(v)])

    def is_local_index(value: Value) -> bool:
        return value.type is INDEX and value.block is body

    for insertion in (value.op for value in loop.yielded):
        if not isinstance(insertion, InsertSliceOp) or insertion.dest not in loop.iter_args:
            continue
        slices = [user for user in insertion.dest.users if isinstance(user, ExtractSliceOp)]
        needed = with_indices(insertion)
        if slices and not any(v in loop.induction_variables for o in needed for v in o.operands):
            indices = set(with_indices(insertion, *slices)) - {insertion, *slices}
            hoist_invariants(loop, rewriter, indices.__contains__)
            hoist_subsets(loop, rewriter, lambda op, outcome: None)
            return


def empty_like(builder: Builder, tensor: Value) -> Value:
    """A `tensor.empty` of the tensor's type and sizes."""
    return builder.insert(
        EmptyOp.build(stated_sizes(builder, tensor), tensor.tensor_type.element)
    ).result


def carry_rows(loop: LoopLike, rewriter: Rewriter, access: Callable[[Builder], Access]) -> None:
    """Have the loop carry the rows of each tile that it yields, in place of the tensor."""
    replaced = []
    for position in range(len(loop.results)):
        tile = tile_of(loop.yielded[position])
        if tile is not None and _keeps_sizes(loop, position, tile):
            _carry_rows(loop, position, tile, rewriter, access(rewriter.before(loop)))
            replaced.append(position)
    if replaced:
        rewriter.drop_iter_args(loop, replaced)


def _keeps_sizes(loop: LoopLike, position: int, tile: Tile) -> bool:
    """Whether the tensor keeps its sizes, and fits the tile even if the loop does not run."""
    init, yielded, bounds = loop.initial_values[position], loop.yielded[position], Bounds()
    return all(
        bounds.proves(Extent(init, dim), "==", Extent(yielded, dim))
        and bounds.proves(Extent(init, dim), "<=", most)
        for dim, most in enumerate(tile.shape)
    )


def _carry_rows(
    loop: LoopLike, position: int, tile: Tile, rewriter: Rewriter, before: Access
) -> None:
    init, shape, dim = loop.initial_values[position], tile.shape, tile.lane_dim
    end, count = loop.loop_body.terminator, len(loop.results)
    scratch = empty_like(before.builder, init)
    firsts = [before.read(init, start, dim, lanes) for start, lanes in rows_of(shape, dim)]
    nexts = [row for row, _ in tile.rows(Emitter(rewriter.before(end)))]
    carried = rewriter.add_iter_args(loop, firsts)
    rewriter.set_operands(end, [*end.operands[:count], *nexts])
    inside = rewriter.at_start(loop.loop_body, loop.location)
    current = PendingWrite.build(inside, scratch, carried, shape, dim)
    rewriter.replace_uses(loop.iter_args[position], current)
    last = PendingWrite.build(rewriter.after(loop), init, loop.results[count:], shape, dim)
    rewriter.replace_uses(loop.results[position], last)


def carry_partial_results(loop: LoopLike, rewriter: Rewriter, ours: Container[Operation]) -> None:
    """Move to after the loop the reductions among `ours` whose scalar the loop only carries."""
    replaced = []
    for position in range(len(loop.results)):
        if chain := _reductions_into(loop, position, ours):
            _carry_partial_results(loop, position, chain, rewriter)
            replaced.append(position)
    if replaced:
        rewriter.drop_iter_args(loop, replaced)


def _reductions_into(
    loop: LoopLike, position: int, ours: Container[Operation]
) -> list[ReductionOp]:
    """The reductions of one kind that lead from an iter_arg to its next value, if nothing else
    sees the values on the way."""
    chain: list[ReductionOp] = []
    total: Value | None = loop.yielded[position]
    while total is not None and total.use_count == 1:
        if total is loop.iter_args[position]:
            return chain[::-1] if len({each.kind for each in chain}) == 1 else []
        op = total.op
        if not isinstance(op, ReductionOp) or op not in ours or op.parent is not loop.loop_body:
            break
        chain.append(op)
        total = op.acc
    return []


def _combiner_of(reduction: ReductionOp) -> str:
    is_float = isinstance(reduction.dest.type, FloatType)
    names = (name for name, kind in REDUCTION_KINDS.items() if kind == reduction.kind)
    return next(name for name in names if name.endswith("f") == is_float)


def _carry_partial_results(
    loop: LoopLike, position: int, chain: Sequence[ReductionOp], rewriter: Rewriter
) -> None:
    combiner, before, after = _combiner_of(chain[0]), Emitter(rewriter.before(loop)), loop.next
    assert after is not None
    rewriter.set_operand(loop.loop_body.terminator, position, loop.iter_args[position])
    total = loop.initial_values[position]
    for reduction in chain:
        terms = reduction.vector
        neutral = neutral_row(before, combiner, terms, lanes_of(terms))
        (partial,) = rewriter.add_iter_args(loop, [neutral])
        end = loop.loop_body.terminator
        combined = rewriter.before(end, reduction).create(combiner, lhs=partial, rhs=terms).result
        rewriter.set_operand(end, len(loop.results) - 1, combined)
        rewriter.update(reduction, vector=loop.results[-1], acc=total)
        rewriter.move(reduction, before=after)
        total = reduction.dest
    rewriter.replace_uses(loop.results[position], total)
