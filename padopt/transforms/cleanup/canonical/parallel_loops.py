"""scf.forall: constant bounds become static, and dims of one iteration go."""

from collections.abc import Sequence

from padopt.analysis.code_motion import dims_of
from padopt.analysis.effects import holds_unknown_op
from padopt.dialects.scf import ForallOp
from padopt.dialects.tensor import InsertSliceOp
from padopt.ir import Size, Value, split_sizes
from padopt.rewrite.greedy import Patterns
from padopt.rewrite.rewriter import Rewriter
from padopt.transforms.cleanup.canonical.refine_types import static_where_valid

PATTERNS = Patterns()

Range = Sequence[Size]


def _set_ranges(loop: ForallOp, ranges: Sequence[Range], rewriter: Rewriter) -> None:
    for n, name in enumerate(("lower_bound", "upper_bound", "step")):
        static, dynamic = split_sizes([each[n] for each in ranges])
        rewriter.update(loop, **{f"static_{name}": static, f"dynamic_{name}": dynamic})


@PATTERNS.on("scf.forall")
def constant_bounds_become_static(loop: ForallOp, rewriter: Rewriter) -> bool:
    """Make constant bounds and steps static, but for negative ones, unless a step is 0.

    scf.forall (%i) = (%c0) to (%c8) step (%c2)  =>  scf.forall (%i) = (0) to (8) step (2)
    """
    ranges = [tuple(static_where_valid(each)) for each in loop.ranges]
    if ranges == loop.ranges or any(step == 0 for _, _, step in ranges):
        return False
    _set_ranges(loop, ranges, rewriter)
    return True


@PATTERNS.on("scf.forall")
def drop_single_iterations(loop: ForallOp, rewriter: Rewriter) -> bool:
    """Remove the dims of one iteration, and a loop that runs once or never.

        scf.forall (%i, %j) in (1, 8) { use(%i, %j) }  =>  scf.forall (%j) in (8) { use(%c0, %j) }

    The bounds must be static. A loop that has a mapping or holds an unknown op keeps its dims, and
    only the uses of their induction variables are replaced.
    """
    ranges, variables = loop.ranges, loop.induction_variables
    trips = [
        dim.constant_trips() if all(isinstance(size, int) for size in range_) else None
        for dim, range_ in zip(dims_of(loop), ranges, strict=True)
    ]
    single = [n for n, count in enumerate(trips) if count == 1]
    if used := [n for n in single if variables[n].users]:
        for n in used:
            rewriter.replace_uses(variables[n], rewriter.before(loop).materialize(ranges[n][0]))
        rewriter.modified(loop)
        return True
    # A mapping names a processor for each dim.
    if not (single or 0 in trips) or loop.mapping or holds_unknown_op(loop):
        return False
    if 0 in trips:
        rewriter.replace(loop, loop.initial_values)
    elif len(single) == len(ranges):
        _run_once(loop, rewriter)
    else:
        for n in reversed(single):
            rewriter.erase_argument(loop.loop_body, n)
        _set_ranges(loop, [each for n, each in enumerate(ranges) if n not in single], rewriter)
    return True


def _run_once(loop: ForallOp, rewriter: Rewriter) -> None:
    *body, ending = loop.loop_body.ops
    latest: dict[Value, Value] = dict(zip(loop.iter_args, loop.initial_values, strict=True))
    insertions = [(op, op.operands[1]) for op in ending.regions[0].block.ops]
    for shared, initial in latest.items():
        rewriter.replace_uses(shared, initial)
    for op in body:
        rewriter.move(op, before=loop)
    for op, shared in insertions:
        source, _, *sizes = op.operands
        made = InsertSliceOp([source, latest[shared], *sizes], [shared.type], dict(op.attributes))
        latest[shared] = rewriter.before(loop, op).insert(made).result
    rewriter.replace(loop, list(latest.values()))
