"""Run-time guards for ops that move above an op that may abort the program.

    cf.assert %fits                         %is_defined = arith.cmpi sge, %size - %n, 0
    %t = tensor.extract_slice %v[0] [%n] => scf.if %is_defined { tensor.extract_slice %v[0] [%n] }

The loops' own conditions do not tell whether such an op would have run, so it runs just where it is
defined. Where it is not, the original aborts before the pad, and nothing reads the missing tile.
"""

from collections.abc import Iterator, Sequence

from padopt.analysis.bounds import Bounds
from padopt.analysis.code_motion import (
    MayAbort,
    has_bounded_results,
    is_speculatable,
    is_steered_by_poison,
    may_be_poison,
)
from padopt.dialects.common.elementwise import ElementwiseOp
from padopt.dialects.tensor import ExtractSliceOp, InsertSliceOp, PadOp
from padopt.ir import Formula, Operation, Value
from padopt.ir.sizes import Atom
from padopt.rewrite.declined import Declined
from padopt.transforms.hoisting.pads.nest import (
    Dependency,
    KnownSize,
    Level,
    divides_by_a_variable,
    indexing_dims,
    key_of,
    value_of,
)

RuntimeGuards = dict[Operation | Atom, list[Formula]]
"""The formulas that must be >= 0 before a dependency, the pad or an indexing loop may run."""

MAX_GUARDS = 32
"""The limit on guards for one pad, since each nests the rest of its ops in another `scf.if`."""

_EXACT = frozenset(
    f"{dialect}.{name}"
    for dialect, names in {
        "affine": "apply max min",
        "tensor": "cast concat dim empty expand_shape extract generate insert pad splat",
    }.items()
    for name in names.split()
)
"""The ops that are undefined wherever one of their preconditions fails."""


def find_runtime_guards(
    pad: PadOp, levels: list[Level], bounds: Bounds, aborts: MayAbort
) -> RuntimeGuards | Declined:
    """The guards that the moved ops need; none if nothing may abort before a tile is made."""
    guards: RuntimeGuards = {}
    if (abort := abort_before_a_tile(pad, levels, aborts)) is None:
        return guards
    for key, conditions in _conditions(pad, levels, bounds):
        unproven = [each for each in conditions or () if not bounds.is_nonnegative(each)]
        if unproven:
            guards[key] = unproven
        if conditions is None or len(guards) > MAX_GUARDS:
            return Declined(
                "may-not-be-reached",
                f"{_describe(key)} may be undefined, and {abort.name} may stop the program first",
                abort,
                hint=f"move {abort.name} out of the loops",
            )
    return guards


def _describe(key: Operation | Atom) -> str:
    if isinstance(key, Value) and key.op is None:
        return key.owner.name
    return key.name if isinstance(key, Operation) else f"the size of {value_of(key)}"


def abort_before_a_tile(pad: PadOp, levels: list[Level], aborts: MayAbort) -> Operation | None:
    """An op of the nest that may abort the program before some tile is made."""
    # An op after the pad still comes before the tiles of later iterations.
    later = (aborts.first_in(dim.loop) for dim in indexing_dims(levels))
    return aborts.first_before(pad, levels[0].op) or next(later, None)


def _conditions(
    pad: PadOp, levels: list[Level], bounds: Bounds
) -> Iterator[tuple[Operation | Atom, Sequence[Formula] | None]]:
    for level in levels:
        if level.role != "unguarded" and is_steered_by_poison(level.op):
            yield level.op, None
        if level.role == "index" and level.dim is not None:
            yield level.dim.variable, [Formula.of(level.dim.range.step) - 1]
        for dependency in level.dependencies:
            yield key_of(dependency), _exact_conditions(dependency, bounds)
    yield pad, _exact_conditions(pad, bounds)


def _exact_conditions(dependency: Dependency, bounds: Bounds) -> Sequence[Formula] | None:
    """Formulas that are all >= 0 exactly where the dependency is defined, if such are known."""
    if isinstance(dependency, KnownSize):
        if divides_by_a_variable(dependency.formula):
            return None
        # A guard must not branch on poison.
        indices = [atom for atom in dependency.formula.atoms if isinstance(atom, Value)]
        return None if may_be_poison(indices) else [dependency.formula]
    if is_speculatable(dependency, bounds):
        return ()
    if is_steered_by_poison(dependency) or not has_bounded_results(dependency, bounds):
        return None
    nested = (op for region in dependency.regions for block in region.blocks for op in block.ops)
    if not all(is_speculatable(op, bounds) for op in nested):
        return None
    return dependency.preconditions() if _has_exact_preconditions(dependency, bounds) else None


def _has_exact_preconditions(op: Operation, bounds: Bounds) -> bool:
    if isinstance(op, ExtractSliceOp | InsertSliceOp):
        return all(bounds.proves(stride, ">", 0) for stride in op.slice.strides)
    if op.name in _EXACT or (isinstance(op, ElementwiseOp) and op.is_total):
        return True
    from padopt.dialects.linalg import LinalgOp

    return isinstance(op, LinalgOp) and all(each.is_projected_permutation for each in op.maps)
