"""Peels every loop of a tiled nest, and gives the whole tiles their static types."""

from collections.abc import Sequence

from padopt.analysis.bounds import Bounds
from padopt.analysis.code_motion import constant_trips, dims_of
from padopt.dialects.affine import MapOp
from padopt.dialects.scf import ForallOp, ForOp
from padopt.ir import Formula, LoopLike, Value, integer_of
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.cleanup.canonical import canonicalize
from padopt.transforms.tiling import peeling

MAX_DOUBLINGS = 6
"""Each peeled loop doubles the body. In a deeper nest, the partial tiles are not peeled again."""


def peel_nest(loops: Sequence[LoopLike], rewriter: Rewriter) -> None:
    """Peel the loops, each of which is nested in the one before."""
    # A loop with a step of 1 has no partial tile.
    peeled = (
        loop for loop in loops if not (isinstance(loop, ForOp) and integer_of(loop.step) == 1)
    )
    in_rests = sum(len(loop.induction_variables) for loop in peeled) <= MAX_DOUBLINGS
    for outermost in _peel(loops, 0, in_rests, rewriter):
        canonicalize(outermost, rewriter)


def _peel(
    loops: Sequence[LoopLike], position: int, in_rests: bool, rewriter: Rewriter
) -> list[LoopLike]:
    """Peel from this dim of the first loop inward. Returns that loop and its copies."""
    if not loops:
        return []
    loop = loops[0]
    if position == len(loop.induction_variables):
        _peel(loops[1:], 0, in_rests, rewriter)
        return [loop]
    copies = []
    if (rest := _split_last(loop, position, rewriter)) is not None:
        twins = dict(zip(_loops_in(loop), _loops_in(rest), strict=True))
        inner = [twins[each] for each in loops]
        copies = _peel(inner, position + 1, in_rests, rewriter) if in_rests else [rest]
    return [*_peel(loops, position + 1, in_rests, rewriter), *copies]


def _loops_in(loop: LoopLike) -> list[LoopLike]:
    return [op for op in loop.walk() if isinstance(op, LoopLike)]


def _split_last(loop: LoopLike, position: int, rewriter: Rewriter) -> LoopLike | None:
    """Split off a copy of the loop for its last tile. None if all tiles are whole, or only one."""
    (lower,), (upper,), step = dims_of(loop)[position].range
    rest: LoopLike | None = None
    if rewriter.analyses.get(Bounds).proves(Formula.of(upper) - lower, "<=", step):
        _pin(loop, position, rewriter)
    elif isinstance(loop, ForOp):
        if not isinstance(plan := peeling.plan(loop, rewriter.analyses), Declined):
            rest = peeling.apply(plan, rewriter).peeled
    elif _sizes_a_tile(loop.induction_variables[position]):
        # This loop counts tiles, and only the last can be partial.
        last = rewriter.before(loop).maximum(Formula.of(upper) - 1, 0)
        rest = peeling.split(loop, position, last, rewriter)
    # In a loop that may not run, only the induction variable shows that the tile is not empty.
    if rest is not None and not (isinstance(rest, ForOp) and constant_trips(rest) is None):
        _pin(rest, position, rewriter)
    if rest is None or isinstance(loop, ForallOp):
        peeling.simplify_sizes(loop, rewriter)
    return rest


def _sizes_a_tile(variable: Value) -> bool:
    return any(isinstance(user, MapOp) and user.name == "affine.min" for user in variable.users)


def _pin(loop: LoopLike, position: int, rewriter: Rewriter) -> None:
    """Use the lower bound for an induction variable that takes no other value."""
    builder = rewriter.before(loop)
    dim = dims_of(loop)[position]
    start = builder.materialize(builder.compute(dim.range.lower_bounds[0]))
    rewriter.replace_uses(dim.variable, start)
