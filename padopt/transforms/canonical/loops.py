"""Loops that run once or never, and values that a loop carries for nothing."""

from padopt.analysis.code_motion import constant_trips
from padopt.analysis.effects import holds_unknown_op
from padopt.dialects.scf import ForOp
from padopt.ir import DYNAMIC, Value, integer_of
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.canonical.revising import cast, retype, uncast

PATTERNS = Patterns()


def _trips(loop: ForOp) -> int | None:
    """Also for bounds that are one value, or a value and a small distance from it."""
    lower, upper = loop.lower_bound, loop.upper_bound
    if lower is upper:
        return 0
    step, sum_ = integer_of(loop.step), upper.op
    if sum_ is None or sum_.name != "arith.addi" or sum_.operands[0] is not lower:
        return constant_trips(loop)
    distance = integer_of(sum_.operands[1])
    never_wraps = ("nuw" if loop.unsigned_cmp else "nsw") in getattr(sum_, "overflow_flags", "")
    if distance is None or step is None or not never_wraps or min(distance, step) < 1:
        return None
    return -(-distance // step)


@PATTERNS.on("scf.for")
def drop_trivial_loop(loop: ForOp, rewriter: Rewriter) -> bool:
    trips, block = _trips(loop), loop.body.block
    if trips is None or (trips <= 1 and holds_unknown_op(loop)):
        return False
    if trips == 0:
        rewriter.replace(loop, loop.init_args)
    elif trips == 1:
        rewriter.inline(loop, block, [loop.lower_bound, *loop.init_args])
    elif block.first is block.last and not any(value.block is block for value in loop.yielded):
        rewriter.replace(loop, loop.yielded)
    else:
        return False
    return True


@PATTERNS.on("scf.for")
def drop_needless_iter_args(loop: ForOp, rewriter: Rewriter) -> bool:
    """Those that never change, that nothing reads, or that always equal an earlier one."""
    inits, arguments, results = loop.init_args, loop.iter_args, loop.results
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
    rewriter.drop_results(loop, needless)
    for n in reversed(needless):
        loop.body.block.erase_argument(1 + n)
    rewriter.update(loop, init_args=[init for n, init in enumerate(inits) if n not in needless])
    return True


@PATTERNS.on("scf.for")
def carry_the_static_type(loop: ForOp, rewriter: Rewriter) -> bool:
    """Only sizes that the body is proven to keep: it may yield a larger tensor than it got."""
    for n, (init, result) in enumerate(zip(loop.init_args, loop.results, strict=True)):
        if (source := uncast(init)) is init or source.type is init.type:
            continue
        sizes = enumerate(zip(source.tensor_type.shape, init.tensor_type.shape, strict=True))
        gained = [dim for dim, (known, size) in sizes if size == DYNAMIC and known != DYNAMIC]
        if any(loop.size_of(result, dim) is None for dim in gained):
            continue
        block, type_ = loop.body.block, source.type
        retype(loop.iter_args[n], type_, rewriter.at_start(block, loop.location), rewriter)
        ending = block.terminator
        ending.set_operand(n, cast(rewriter.before(ending), ending.operands[n], type_))
        retype(result, type_, rewriter.after(loop), rewriter)
        loop.set_operand(3 + n, source)
        rewriter.modified(ending)
        return True
    return False
