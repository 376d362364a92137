"""Moves ops that are the same in every iteration out of a loop.

An op that may be undefined leaves a loop that may not run only with its sizes clamped, or under a
guard that holds where the loop runs.
"""

from collections.abc import Callable
from functools import reduce
from typing import Literal, NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.analysis.code_motion.speculation import (
    is_bounded,
    is_speculatable,
    is_steered_by_poison,
)
from padopt.analysis.effects import first_with_effects, is_effect_free
from padopt.analysis.slices import used_values
from padopt.dialects.scf import ForOp, IfOp, YieldOp
from padopt.dialects.tensor import PadOp
from padopt.ir import (
    INDEX,
    Block,
    FloatType,
    IntegerType,
    Operation,
    Size,
    TensorType,
    Type,
    Value,
    number_attr,
)
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.control_flow import (
    LOOPS,
    constant_trips,
    drop_unused_results,
    join_with_previous,
    placeholder,
)
from padopt.transforms.pads import negative_amount

_SIZED_BY_OPERANDS = ("tensor.empty", "tensor.generate", "tensor.pad")
_TAKE_ANY_INDEX = ("affine.apply", "affine.max", "affine.min")

Way = Literal["as-is", "clamped", "guarded"]
Report = Callable[[Operation, Way | Declined], None]


class Plan(NamedTuple):
    op: Operation
    way: Way
    sizes: tuple[Value, ...] = ()
    """The operands to clamp at zero."""


def hoist_invariants(
    loop: Operation,
    rewriter: Rewriter,
    selected: Callable[[Operation], bool] = lambda op: True,
    report: Report = lambda op, outcome: None,
) -> None:
    """For one of the `LOOPS`. `report` hears of each invariant op before it moves or stays."""
    guards = _Hoisting(loop, rewriter).run(selected, report)
    _join(guards, rewriter)


def hoist_all_invariants(
    root: Operation, rewriter: Rewriter, selected: Callable[[Operation], bool], report: Report
) -> None:
    """Inner loops come first. Guards are joined last, since they may leave different loops."""
    made = [_Hoisting(loop, rewriter).run(selected, report) for loop in _loops_inside_out(root)]
    for guards in reversed(made):
        _join(guards, rewriter)


def _loops_inside_out(op: Operation) -> list[Operation]:
    holders = [o for region in op.regions for b in region.blocks for o in b.ops if o.regions]
    loops = [loop for holder in holders for loop in _loops_inside_out(holder)]
    return [*loops, op] if op.name in LOOPS else loops


def _join(guards: list[IfOp], rewriter: Rewriter) -> None:
    """Neighbours with one condition become one guard."""
    for guard in guards:
        first = guard.previous
        if first is not None and join_with_previous(guard, rewriter):
            placeholders = first.regions[1].block.terminator.operands
            drop_unused_results(first, rewriter)
            rewriter.erase_dead(placeholders)


class _Hoisting:
    def __init__(self, loop: Operation, rewriter: Rewriter) -> None:
        self._loop = loop
        self._rewriter = rewriter
        self._bounds = Bounds()
        self._ranges = _ranges_of(loop)
        self._is_sure_to_run: bool | None = None
        self._feeds_affine_ops: bool | None = None
        self._condition: Value | None = None
        self._guards: dict[IfOp, None] = {}
        self._barrier: Operation | None = None
        """The first op of the body that may stop the program."""

    def run(self, selected: Callable[[Operation], bool], report: Report) -> list[IfOp]:
        for block in (region.block for region in self._loop.regions):
            for op in block.ops[:-1]:
                if selected(op) and _is_invariant(op, block):
                    decision = self._plan(op)
                    report(op, decision if isinstance(decision, Declined) else decision.way)
                    if isinstance(decision, Plan):
                        self._apply(decision)
                elif self._barrier is None:
                    self._barrier = first_with_effects(op, ("read", "write", "allocate", "free"))
        return list(self._guards)

    def _plan(self, op: Operation) -> Plan | Declined:
        if isinstance(op, PadOp) and (refusal := negative_amount(op)):
            return refusal
        # What a guard gives where the loop does not run must reach no op.
        needs_guard = any(value.op in self._guards for value in used_values(op))
        if not needs_guard:
            is_reached = self._barrier is None and self._always_runs()
            if is_reached or is_speculatable(op, self._bounds):
                return Plan(op, "as-is")
            if sizes := self._sizes_to_clamp(op):
                return Plan(op, "clamped", sizes)
        if self._barrier is not None:
            return Declined(
                "may-not-be-reached",
                f"{op.name} may be undefined, and {self._barrier.name} may stop the program first",
                self._barrier,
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

    def _always_runs(self) -> bool:
        if self._is_sure_to_run is None:
            loop = self._loop
            if isinstance(loop, ForOp) and (loop.unsigned_cmp or loop.step.type is not INDEX):
                self._is_sure_to_run = bool(constant_trips(loop))
            else:
                runs = (self._bounds.proves(lower, "<", upper) for lower, upper in self._ranges)
                self._is_sure_to_run = bool(self._ranges) and all(runs)
        return self._is_sure_to_run

    def _sizes_to_clamp(self, op: Operation) -> tuple[Value, ...]:
        """Empty unless the op is harmless for all sizes that are not negative."""
        if op.name not in _SIZED_BY_OPERANDS:
            return ()
        # The ops of a region may be undefined, and so may a pad whose type rules out a size.
        if any(region.block.first is not region.block.last for region in op.regions):
            return ()
        if isinstance(op, PadOp) and _states_more_than_it_shows(op):
            return ()
        sizes = [value for value in dict.fromkeys(op.operands) if value.type is INDEX]
        if is_steered_by_poison(op) or not all(is_bounded(size, self._bounds) for size in sizes):
            return ()
        return tuple(size for size in sizes if not self._bounds.is_nonnegative(size))

    def _can_guard(self, op: Operation) -> bool:
        if not self._ranges or not all(map(_has_placeholder, op.result_types)):
            return False
        if INDEX not in op.result_types:
            return True
        if self._feeds_affine_ops is None:
            self._feeds_affine_ops = any(
                inner.name.startswith("affine.") and inner.name not in _TAKE_ANY_INDEX
                for inner in self._loop.walk()
            )
        # The result of a guard may be no valid symbol for affine loops and accesses.
        return not self._feeds_affine_ops

    def _apply(self, plan: Plan) -> None:
        op, rewriter = plan.op, self._rewriter
        builder = rewriter.before(self._loop, origin=op)
        for size in plan.sizes:
            clamped = builder.materialize(builder.maximum(size, 0))
            op.replace_operand(size, name_after(clamped, size, "clamped"))
        if plan.way == "guarded":
            self._guard(op, builder)
        else:
            rewriter.move(op, before=self._loop)
        if plan.way != "as-is":
            self._bounds = Bounds()

    def _guard(self, op: Operation, builder: Builder) -> None:
        if self._condition is None:
            self._condition = self._test_whether_it_runs(builder)
        guard = builder.insert(IfOp.build(self._condition, op.result_types))
        for result, guarded in zip(op.results, guard.results, strict=True):
            self._rewriter.replace_uses(result, name_after(guarded, result, "guarded"))
        then, otherwise = (builder.at_end_of(region.block) for region in guard.regions)
        self._rewriter.move(op, before=then.insert(YieldOp(op.results)))
        otherwise.insert(YieldOp([_placeholder(otherwise, type_) for type_ in op.result_types]))
        self._guards[guard] = None

    def _test_whether_it_runs(self, builder: Builder) -> Value:
        predicate = "ult" if getattr(self._loop, "unsigned_cmp", False) else "slt"
        tests = []
        for lower, upper in self._ranges:
            lhs, rhs = builder.materialize(lower), builder.materialize(upper)
            tests.append(builder.create("arith.cmpi", predicate=predicate, lhs=lhs, rhs=rhs).result)
        runs = reduce(lambda a, b: builder.create("arith.andi", lhs=a, rhs=b).result, tests)
        runs.name = f"{self._loop.regions[0].block.arguments[0].name or 'loop'}_runs"
        return runs


def _ranges_of(loop: Operation) -> list[tuple[Size, Size]]:
    """The loop runs if each lower bound is below its upper one. Empty if that is not known."""
    if isinstance(loop, ForOp):
        return [(loop.lower_bound, loop.upper_bound)]
    ranges = getattr(loop, "ranges", ()) if loop.name.startswith("scf.") else ()
    return [(lower, upper) for lower, upper, _ in ranges]


def _is_invariant(op: Operation, body: Block) -> bool:
    if not op.results or any(value.block is body for value in op.operands):
        return False
    if op.regions and any(value.block is body for value in op.captured_values()):
        return False
    return is_effect_free(op)


def _states_more_than_it_shows(pad: PadOp) -> bool:
    inferred = PadOp.infer_type(pad.source.tensor_type, pad.mixed_low, pad.mixed_high)
    return inferred.shape != pad.result.tensor_type.shape


def _has_placeholder(type_: Type) -> bool:
    is_signless = isinstance(type_, IntegerType) and not type_.sign
    return is_signless or type_ is INDEX or isinstance(type_, FloatType | TensorType)


def _placeholder(builder: Builder, type_: Type) -> Value:
    if isinstance(type_, TensorType):
        return placeholder(builder, type_)
    return builder.materialize(number_attr(0, type_))
