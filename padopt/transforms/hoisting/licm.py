"""Loop-invariant code motion: moves ops that are the same in every iteration out of a loop.

    scf.for %i = %lb to %ub step %s {       %runs = arith.cmpi slt, %lb, %ub
      %q = arith.divsi %a, %b           =>  %q = scf.if %runs { arith.divsi %a, %b } else { 0 }
      use(%q)                               scf.for %i = %lb to %ub step %s {
    }                                         use(%q)
                                            }

The op must have no effects and use no value of the body. It moves as it is if the program would
have run it anyway, or if it is speculatable. If only a negative size could harm it, its sizes are
clamped at 0. Otherwise it goes under a guard, as above, unless an earlier op may abort.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Literal, NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.analysis.code_motion import (
    MayAbort,
    always_runs,
    dims_of,
    is_bounded,
    is_speculatable,
    is_steered_by_poison,
)
from padopt.analysis.effects import is_effect_free
from padopt.analysis.used_values import used_values
from padopt.dialects.scf import IfOp, YieldOp
from padopt.dialects.tensor import PadOp
from padopt.ir import INDEX, AnyLoop, Block, Operation, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.utils.control_flow import (
    build_run_condition,
    drop_unused_results,
    has_placeholder,
    join_with_previous,
    placeholder,
)
from padopt.transforms.utils.pads import negative_amount

_SIZED_BY_OPERANDS = ("tensor.empty", "tensor.generate", "tensor.pad")
_TAKE_ANY_INDEX = ("affine.apply", "affine.max", "affine.min")

Motion = Literal["as-is", "clamped", "guarded"]
Report = Callable[[Operation, Motion | Declined], None]


class Plan(NamedTuple):
    op: Operation
    motion: Motion
    sizes: tuple[Value, ...] = ()
    """The operands to clamp at zero before the op moves."""


def hoist_invariants(
    loop: AnyLoop,
    rewriter: Rewriter,
    selected: Callable[[Operation], bool] = lambda op: True,
    report: Report = lambda op, outcome: None,
) -> None:
    """Moves invariant ops out of one loop.

    `report` is called for each, before it moves or stays.
    """
    guards = _LoopHoister(loop, rewriter).run(selected, report)
    _join(guards, rewriter)


def hoist_all_invariants(
    root: Operation, rewriter: Rewriter, selected: Callable[[Operation], bool], report: Report
) -> None:
    """Moves ops out of all loops, inner ones first."""
    made = [_LoopHoister(loop, rewriter).run(selected, report) for loop in _loops_inside_out(root)]
    # Guards are joined last, since each may go on to leave a different number of loops.
    for guards in reversed(made):
        _join(guards, rewriter)


def _loops_inside_out(op: Operation) -> list[AnyLoop]:
    holders = [o for region in op.regions for b in region.blocks for o in b.ops if o.regions]
    loops = [loop for holder in holders for loop in _loops_inside_out(holder)]
    return [*loops, op] if isinstance(op, AnyLoop) else loops


def _join(guards: list[IfOp], rewriter: Rewriter) -> None:
    """Merges neighbouring guards that have the same condition."""
    for guard in guards:
        first = guard.previous
        if first is not None and join_with_previous(guard, rewriter):
            placeholders = first.regions[1].block.terminator.operands
            drop_unused_results(first, rewriter)
            rewriter.erase_dead(placeholders)


class _LoopHoister:
    """Moves the invariant ops of one loop in order, since a move can make later ops invariant."""

    def __init__(self, loop: AnyLoop, rewriter: Rewriter) -> None:
        self._loop = loop
        self._rewriter = rewriter
        self._condition: Value | None = None
        self._guards: dict[IfOp, None] = {}

    def run(self, selected: Callable[[Operation], bool], report: Report) -> list[IfOp]:
        """Hoists the selected invariant ops, and returns the `scf.if` guards that it made."""
        for block in (region.block for region in self._loop.regions):
            for op in block.ops[:-1]:
                if selected(op) and _is_invariant(op, block):
                    decision = self._plan(op)
                    report(op, decision if isinstance(decision, Declined) else decision.motion)
                    if isinstance(decision, Plan):
                        self._apply(decision)
        return list(self._guards)

    @property
    def _bounds(self) -> Bounds:
        return self._rewriter.analyses.get(Bounds)

    @cached_property
    def _always_runs(self) -> bool:
        return always_runs(self._loop, self._bounds)

    @cached_property
    def _holds_affine_ops(self) -> bool:
        """Whether some op in the loop needs its indices to be valid affine dims or symbols."""
        names = (inner.name for inner in self._loop.walk())
        return any(name.startswith("affine.") and name not in _TAKE_ANY_INDEX for name in names)

    def _plan(self, op: Operation) -> Plan | Declined:
        if isinstance(op, PadOp) and (refusal := negative_amount(op)):
            return refusal
        abort = self._rewriter.analyses.get(MayAbort).first_before(op, self._loop)
        # A guard's placeholder must reach no op, so the users of a guarded op are guarded too.
        if not any(value.op in self._guards for value in used_values(op)):
            if (abort is None and self._always_runs) or is_speculatable(op, self._bounds):
                return Plan(op, "as-is")
            if sizes := self._sizes_to_clamp(op):
                return Plan(op, "clamped", sizes)
        if abort is not None:
            return Declined(
                "may-not-be-reached",
                f"{op.name} may be undefined, and {abort.name} may stop the program first",
                abort,
                hint=f"put {op.name} before it",
            )
        if not self._can_guard(op):
            return Declined(
                "cannot-guard",
                f"{op.name} may be undefined where the loop does not run, and no guard fits",
                self._loop,
                hint="give the loop bounds that show that it runs",
            )
        return Plan(op, "guarded")

    def _sizes_to_clamp(self, op: Operation) -> tuple[Value, ...]:
        """The size operands that may be negative, if clamping them makes the op speculatable."""
        if op.name not in _SIZED_BY_OPERANDS:
            return ()
        # The ops of a region may be undefined, and so may a pad whose type rules out a size.
        if any(region.block.first is not region.block.last for region in op.regions):
            return ()
        if isinstance(op, PadOp) and _type_fixes_an_amount(op):
            return ()
        sizes = [value for value in dict.fromkeys(op.operands) if value.type is INDEX]
        if is_steered_by_poison(op) or not all(is_bounded(size, self._bounds) for size in sizes):
            return ()
        return tuple(size for size in sizes if not self._bounds.is_nonnegative(size))

    def _can_guard(self, op: Operation) -> bool:
        if not self._loop.loop_ranges or not all(map(has_placeholder, op.result_types)):
            return False
        # The result of a guard may be no valid symbol for affine loops and accesses.
        return INDEX not in op.result_types or not self._holds_affine_ops

    def _apply(self, plan: Plan) -> None:
        op, rewriter = plan.op, self._rewriter
        builder = rewriter.before(self._loop, origin=op)
        for size in plan.sizes:
            clamped = name_after(builder.materialize(builder.maximum(size, 0)), size, "clamped")
            rewriter.replace_uses(size, clamped, lambda user: user is op)
        if plan.motion == "guarded":
            self._guard(op, builder)
        else:
            rewriter.move(op, before=self._loop)

    def _guard(self, op: Operation, builder: Builder) -> None:
        if self._condition is None:
            self._condition = build_run_condition(builder, dims_of(self._loop))
        guard = builder.insert(IfOp.build(self._condition, op.result_types))
        for result, guarded in zip(op.results, guard.results, strict=True):
            self._rewriter.replace_uses(result, name_after(guarded, result, "guarded"))
        then, otherwise = (builder.at_end_of(region.block) for region in guard.regions)
        self._rewriter.move(op, before=then.insert(YieldOp(op.results)))
        otherwise.insert(YieldOp([placeholder(otherwise, type_) for type_ in op.result_types]))
        self._guards[guard] = None


def _is_invariant(op: Operation, body: Block) -> bool:
    if not op.results or any(value.block is body for value in op.operands):
        return False
    if op.regions and any(value.block is body for value in op.captured_values()):
        return False
    return is_effect_free(op)


def _type_fixes_an_amount(pad: PadOp) -> bool:
    """Whether the pad's result type has a static size that its amounts do not imply."""
    inferred = PadOp.infer_type(pad.source.tensor_type, pad.mixed_low, pad.mixed_high)
    return inferred.shape != pad.result.tensor_type.shape
