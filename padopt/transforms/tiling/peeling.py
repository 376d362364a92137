"""Splits the last, partial iteration off a loop, so that the others work on whole tiles.

    scf.for %i = 0 to %n step 4 {            %split = %n - %n mod 4
      %size = affine.min (%n - %i, 4)   =>   scf.for %i = 0 to %split step 4 { use(4) }
      use(%size)                             scf.for %i = %split to %n step 4 { use(%n - %i) }
    }

The iterations keep their order, so this is always legal. Where the range may be reversed, the split
is clamped to the lower bound, so that neither loop runs.
"""

from typing import NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.analysis.code_motion import constant_trips
from padopt.analysis.effects import holds_unknown_op
from padopt.dialects.affine import MapOp
from padopt.dialects.scf import ForallOp, ForOp
from padopt.ir import INDEX, Formula, LoopLike, Quantity, Size, integer_of, split_sizes
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.cleanup import simplify_min_max


class Plan(NamedTuple):
    loop: ForOp
    front: bool
    """Split off the first iteration, and not the last."""


class Peeled(NamedTuple):
    main: LoopLike
    """The original loop, with fewer iterations."""
    peeled: LoopLike
    """A copy that runs at most once."""


def plan(loop: ForOp, analyses: Analyses, front: bool = False) -> Plan | Declined:
    bounds, step = analyses.get(Bounds), integer_of(loop.step)
    if loop.step.type is not INDEX or loop.is_unsigned or (step is not None and step < 1):
        message = "not peeled: the loop does not count upward in signed indices"
        return Declined("unsupported-loop", message, hint="use a signed loop on index values")
    if holds_unknown_op(loop):
        message = "not peeled: the body holds an op that padopt does not know, and cannot copy"
        return Declined("unknown-op", message, hint="peel with a tool that knows the op")
    if front and constant_trips(loop) in (0, 1):
        return Declined("nothing-to-peel", "not peeled: the loop runs at most once")
    span = Formula.of(loop.upper_bound) - loop.lower_bound
    if not front and (step == 1 or bounds.is_multiple(span, loop.step)):
        return Declined("nothing-to-peel", "not peeled: the step divides the loop's range")
    return Plan(loop, front)


def apply(plan: Plan, rewriter: Rewriter) -> Peeled:
    loop, bounds = plan.loop, rewriter.analyses.get(Bounds)
    lower, upper, step = map(Formula.of, (loop.lower_bound, loop.upper_bound, loop.step))
    builder = rewriter.before(loop)
    if plan.front:
        is_inside = bounds.proves(lower + step, "<=", upper)
        start = builder.materialize(builder.compute(lower + step))
        end = start if is_inside else builder.minimum(start, upper)
        first = builder.clone(loop, {})
        rewriter.update(first, upper_bound=rewriter.before(first).materialize(end))
        rewriter.update(loop, lower_bound=start, init_args=first.results)
        return Peeled(loop, first)
    whole = upper - (upper - lower) % step
    is_rising = bounds.proves(lower, "<=", upper)
    at = builder.compute(whole) if is_rising else builder.maximum(whole, lower)
    rest = split(loop, 0, at, rewriter)
    simplify_sizes(loop, rewriter, upper - loop.induction_variable - step)
    simplify_sizes(rest, rewriter, step - 1 - (upper - rest.induction_variables[0]))
    return Peeled(loop, rest)


def split(loop: LoopLike, position: int, at: Size, rewriter: Rewriter) -> LoopLike:
    """End one range of an `scf.for` or `scf.forall` at `at`, and return a copy that does the rest.

    `at` must be a whole number of steps from the lower bound, and within the range if that is not
    empty. The iterations of an `scf.forall` must not read what others write.
    """
    if isinstance(loop, ForOp):
        at = rewriter.before(loop).materialize(at)
    rest = rewriter.after(loop).clone(loop, {})
    for n, (result, final) in enumerate(zip(loop.results, rest.results, strict=True)):
        rewriter.replace_uses(result, final)
        rewriter.set_initial_value(rest, n, result)
    if isinstance(loop, ForallOp):
        lowers, uppers = loop.mixed_lower_bound, loop.mixed_upper_bound
        lowers[position] = uppers[position] = at
        static, dynamic = split_sizes(uppers)
        rewriter.update(loop, static_upper_bound=static, dynamic_upper_bound=dynamic)
        static, dynamic = split_sizes(lowers)
        rewriter.update(rest, static_lower_bound=static, dynamic_lower_bound=dynamic)
    else:
        rewriter.update(loop, upper_bound=at)
        rewriter.update(rest, lower_bound=at)
    return rest


def simplify_sizes(loop: LoopLike, rewriter: Rewriter, *nonnegative: Quantity) -> None:
    """Simplify each affine.min and affine.max in the loop, where these are known to be >= 0."""
    for op in loop.walk():
        if isinstance(op, MapOp) and op.name != "affine.apply":
            simpler = simplify_min_max.plan(op, rewriter.analyses, nonnegative)
            if not isinstance(simpler, Declined):
                simplify_min_max.apply(simpler, rewriter)
