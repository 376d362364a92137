"""Run-time checks for ops that move above something that may stop the program.

The loops' own conditions do not tell whether such an op would have run. So it runs just where it is
defined. Where it is not, the original stops before the pad, and nothing reads the missing tile.
"""

from collections.abc import Iterator, Sequence

from padopt.analysis.bounds import Bounds
from padopt.analysis.code_motion.aborts import Stops
from padopt.analysis.code_motion.poison import may_be_poison
from padopt.analysis.code_motion.speculation import (
    has_bounded_results,
    is_speculatable,
    is_steered_by_poison,
)
from padopt.dialects._elementwise import ElementwiseOp
from padopt.dialects.scf import ForOp
from padopt.dialects.tensor import ExtractSliceOp, InsertSliceOp, PadOp
from padopt.ir import Formula, Operation, Value
from padopt.ir.sizes import Atom
from padopt.rewrite.declined import Declined
from padopt.transforms.hoist_padding.backward_slice import (
    KnownSize,
    Level,
    Step,
    divides_by_a_variable,
    key_of,
    value_of,
)

Checks = dict[Operation | Atom, list[Formula]]
"""For a step, a packing loop or the pad: formulas that are all >= 0 just where it is defined."""

MAX_CHECKS = 32
"""Each one nests the rest of the tile's ops in another `scf.if`."""

_EXACT = frozenset(
    f"{dialect}.{name}"
    for dialect, names in {
        "affine": "apply max min",
        "tensor": "cast concat dim empty expand_shape extract generate insert pad splat",
    }.items()
    for name in names.split()
)
"""The ops that are undefined wherever one of their preconditions fails."""


def find_checks(pad: PadOp, levels: list[Level], bounds: Bounds, stops: Stops) -> Checks | Declined:
    checks: Checks = {}
    if (stop := stop_before(pad, levels, stops)) is None:
        return checks
    for key, conditions in _conditions(pad, levels, bounds):
        unproven = [each for each in conditions or () if not bounds.is_nonnegative(each)]
        if unproven:
            checks[key] = unproven
        if conditions is None or len(checks) > MAX_CHECKS:
            name = key.name if isinstance(key, Operation) else f"the size of {value_of(key)}"
            return Declined(
                "may-not-be-reached",
                f"{name} may be undefined, and {stop.name} may stop the program first",
                stop,
                hint=f"move {stop.name} out of the loops",
            )
    return checks


def stop_before(pad: PadOp, levels: list[Level], stops: Stops) -> Operation | None:
    """An op of the nest that may keep some tile from being made."""
    stop = stops.first_in(levels[0].op)
    if stop is None or _comes_first(stop, pad):
        return stop
    # One after the pad still comes before the tiles of later iterations.
    return next((stops.first_in(level.op) for level in levels if level.role == "pack"), None)


def _comes_first(op: Operation, pad: PadOp) -> bool:
    around_pad = {each.parent: each for each in (pad, *pad.ancestors())}
    sibling = next(each for each in (op, *op.ancestors()) if each.parent in around_pad)
    return sibling is around_pad[sibling.parent] or sibling.is_before(around_pad[sibling.parent])


def _conditions(
    pad: PadOp, levels: list[Level], bounds: Bounds
) -> Iterator[tuple[Operation | Atom, Sequence[Formula] | None]]:
    for level in levels:
        if level.role != "skip" and is_steered_by_poison(level.op):
            yield level.op, None
        if level.role == "pack" and isinstance(level.op, ForOp):
            yield level.op, [Formula.of(level.op.step) - 1]
        for step in level.steps:
            yield key_of(step), _exact_conditions(step, bounds)
    yield pad, _exact_conditions(pad, bounds)


def _exact_conditions(step: Step, bounds: Bounds) -> Sequence[Formula] | None:
    """None if no formulas tell just where the step is defined."""
    if isinstance(step, KnownSize):
        if divides_by_a_variable(step.formula):
            return None
        # A check must not branch on poison.
        indices = [atom for atom in step.formula.atoms if isinstance(atom, Value)]
        return None if may_be_poison(indices) else [step.formula]
    if is_speculatable(step, bounds):
        return ()
    if is_steered_by_poison(step) or not has_bounded_results(step, bounds):
        return None
    nested = (op for region in step.regions for block in region.blocks for op in block.ops)
    if not all(is_speculatable(op, bounds) for op in nested):
        return None
    return step.preconditions() if _has_exact_preconditions(step, bounds) else None


def _has_exact_preconditions(op: Operation, bounds: Bounds) -> bool:
    if isinstance(op, ExtractSliceOp | InsertSliceOp):
        return all(bounds.proves(stride, ">", 0) for stride in op.mixed_strides)
    if op.name in _EXACT or (isinstance(op, ElementwiseOp) and op.is_total):
        return True
    from padopt.dialects.linalg import LinalgOp

    return isinstance(op, LinalgOp) and all(each.is_projected_permutation for each in op.maps)
