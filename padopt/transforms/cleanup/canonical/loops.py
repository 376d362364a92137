"""Patterns for an scf.for that runs once or never, or that carries values for nothing."""

from padopt.analysis.code_motion import constant_trips
from padopt.analysis.effects import holds_unknown_op
from padopt.dialects.scf import ForOp
from padopt.ir import DYNAMIC, LoopLike, Value, integer_of
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.cleanup.canonical.refine_types import insert_cast, refine_type, uncast

PATTERNS = Patterns()


def _trip_count(loop: ForOp) -> int | None:
    """The trip count for constant bounds, equal bounds, or bounds a constant distance apart."""
    lower, upper = loop.lower_bound, loop.upper_bound
    if lower is upper:
        return 0
    step, sum_ = integer_of(loop.step), upper.op
    if sum_ is None or sum_.name != "arith.addi" or sum_.operands[0] is not lower:
        return None if integer_of(upper) is None else constant_trips(loop)
    distance = integer_of(sum_.operands[1])
    never_wraps = ("nuw" if loop.is_unsigned else "nsw") in getattr(sum_, "overflow_flags", "")
    if distance is None or step is None or not never_wraps or min(distance, step) < 1:
        return None
    return -(-distance // step)


@PATTERNS.on("scf.for")
def drop_trivial_loop(loop: ForOp, rewriter: Rewriter) -> bool:
    """Remove a loop that runs never or once, or whose body only yields values from outside.

        %r = scf.for %i = %c4 to %c4 step %c1 iter_args(%x = %init) { A }  =>  %r is %init
        %r = scf.for %i = %c4 to %c5 step %c1 iter_args(%x = %init) { A }  =>  A(%c4, %init)

    The trip count must be known, and the loop may hold no unknown op.
    """
    trips, block = _trip_count(loop), loop.loop_body
    if trips is None or (trips <= 1 and holds_unknown_op(loop)):
        return False
    if trips == 0:
        rewriter.replace(loop, loop.initial_values)
    elif trips == 1:
        rewriter.inline(loop, block, [loop.lower_bound, *loop.initial_values])
    elif block.first is block.last and not any(value.block is block for value in loop.yielded):
        rewriter.replace(loop, loop.yielded)
    else:
        return False
    return True


@PATTERNS.on("scf.for")
def drop_needless_iter_args(loop: LoopLike, rewriter: Rewriter) -> bool:
    """Stop carrying a value that never changes, that nothing reads, or that equals an earlier one.

        %r = scf.for ... iter_args(%x = %init) { use(%x); scf.yield %x }
        =>  scf.for ... { use(%init) }; %r is %init

    Two iter_args are equal if they have the same initial value and the same yielded value.
    """
    inits, arguments, results = loop.initial_values, loop.iter_args, loop.results
    first_alike: dict[tuple[Value, Value], int] = {}
    needless: dict[int, tuple[Value, Value]] = {}
    for n, (init, yielded) in enumerate(zip(inits, loop.yielded, strict=True)):
        if yielded in (arguments[n], init) or not (arguments[n].users or results[n].users):
            needless[n] = init, init
        elif (first := first_alike.setdefault((init, yielded), n)) != n:
            needless[n] = arguments[first], results[first]
    if not needless:
        return False
    for n, (inside, outside) in needless.items():
        rewriter.replace_uses(arguments[n], inside)
        rewriter.replace_uses(results[n], outside)
    rewriter.drop_iter_args(loop, needless)
    return True


@PATTERNS.on("scf.for")
def carry_the_static_type(loop: LoopLike, rewriter: Rewriter) -> bool:
    """Carry the source of a cast that only forgets sizes.

        scf.for ... iter_args(%x = tensor.cast %t) -> tensor<?xf32> { scf.yield %y }
        =>  tensor.cast (scf.for ... iter_args(%x = %t) -> tensor<4xf32> { yield tensor.cast %y })

    The body must be proven to keep those sizes, since it may yield a larger tensor than it got.
    """
    for n, (init, result) in enumerate(zip(loop.initial_values, loop.results, strict=True)):
        if (source := uncast(init)) is init or source.type is init.type:
            continue
        sizes = enumerate(zip(source.tensor_type.shape, init.tensor_type.shape, strict=True))
        gained = [dim for dim, (known, size) in sizes if size == DYNAMIC and known != DYNAMIC]
        if any(loop.size_of(result, dim) is None for dim in gained):
            continue
        block, type_ = loop.loop_body, source.type
        refine_type(loop.iter_args[n], type_, rewriter.at_start(block, loop.location), rewriter)
        ending = block.terminator
        rewriter.set_operand(
            ending, n, insert_cast(rewriter.before(ending), loop.yielded[n], type_)
        )
        refine_type(result, type_, rewriter.after(loop), rewriter)
        rewriter.set_initial_value(loop, n, source)
        return True
    return False
