"""What a pad needs from each loop or branch around it, found from the inside out."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.analysis.code_motion.speculation import (
    is_bounded,
    is_speculatable,
    is_steered_by_poison,
)
from padopt.analysis.effects import first_with_effects
from padopt.analysis.slices import used_values
from padopt.dialects.scf import ForOp, IfOp
from padopt.dialects.tensor import DimOp
from padopt.ir import INDEX, Block, Extent, Formula, Operation, TensorType, Value, integer_of
from padopt.ir.sizes import Atom
from padopt.rewrite.declined import Declined
from padopt.transforms.control_flow import constant_trips


class KnownSize(NamedTuple):
    """A size that a shape rule gives, so that the tensor it measures need not move."""

    size: Atom
    formula: Formula


Step = Operation | KnownSize


class Level(NamedTuple):
    """A loop or a branch that the pad leaves.

    pack: the tile depends on the loop, which becomes a dim of the packed tensor.
    guard: it does not, but it may be made only if `block` would have run.
    skip: `block` is proven to run, or making the tile is proven harmless.
    """

    op: ForOp | IfOp
    block: Block
    role: Literal["pack", "guard", "skip"]
    steps: list[Step]
    """What the pad needs from `block`, in order."""
    iter_args: list[Value]
    """These stand for their initial values: they never change, or they hold the accumulator."""
    may_not_run: bool = False
    """For a level that does not pack: `block` is not proven to run."""


def value_of(atom: Atom) -> Value:
    return atom.value if isinstance(atom, Extent) else atom


def key_of(step: Step) -> Operation | Atom:
    return step.size if isinstance(step, KnownSize) else step


def products_of(step: Step) -> list[Atom]:
    return [step.size] if isinstance(step, KnownSize) else list(step.results)


def needs_of(step: Step) -> list[Atom]:
    return list(step.formula.atoms if isinstance(step, KnownSize) else used_values(step))


def is_harmless(step: Step, bounds: Bounds) -> bool:
    if isinstance(step, KnownSize):
        # Other proofs take a size to be >= 0, which holds only where its tensor is really made.
        return not divides_by_a_variable(step.formula) and bounds.is_nonnegative(step.formula)
    return is_speculatable(step, bounds)


def divides_by_a_variable(formula: Formula) -> bool:
    """Such a formula cannot be worked out early: the divisor may be 0 where no loop would run."""
    return any(
        part.kind in ("floordiv", "ceildiv", "mod") and part.rhs.kind != "constant"
        for part in formula.expr.walk()
    )


def measured_by(op: Operation | None) -> Extent | None:
    """The size that a `tensor.dim` reads, if it is plain which."""
    if isinstance(op, DimOp) and isinstance(type_ := op.source.type, TensorType):
        position = integer_of(op.index)
        if position is not None and 0 <= position < type_.rank:
            return Extent(op.source, position)
    return None


def is_unsigned(loop: Operation) -> bool:
    return isinstance(loop, ForOp) and loop.unsigned_cmp


def span_of(loop: ForOp) -> Formula:
    return Formula.of(loop.upper_bound) - loop.lower_bound


def initial_value(iter_arg: Value) -> Value:
    loop = iter_arg.owner
    assert isinstance(loop, ForOp)
    return loop.init_args[iter_arg.index - 1]


def describe_loop(loop: Operation) -> str:
    name = loop.regions[0].block.arguments[0].name
    return f"the loop over %{name}" if name else "the loop"


def blocks_around(pad: Operation) -> list[Block]:
    """The bodies of the enclosing `scf.for` and `scf.if` ops, up to an op of another kind."""
    blocks, op = [], pad
    while op.parent is not None and isinstance(parent := op.parent_op, ForOp | IfOp):
        blocks.append(op.parent)
        op = parent
    return blocks


class Ascent:
    """Takes a pad's backward slice one block at a time. Each step depends only on earlier ones."""

    def __init__(self, pad: Operation, bounds: Bounds) -> None:
        self._pad = pad
        self._bounds = bounds
        self._needed: dict[Atom, None] = dict.fromkeys(used_values(pad))
        self._unchecked: list[Step] = [pad]
        self._has_hazard = False

    def leave(self, block: Block, accumulator: Value | None = None) -> Level | Declined:
        op = block.parent_op
        assert isinstance(op, ForOp | IfOp)
        steps, arguments = self._take_from(block)
        if refusal := self._refusal(op, steps, arguments, accumulator):
            return refusal
        self._unchecked += steps
        iter_args = [argument for argument in arguments if argument.index > 0]
        self._need(map(initial_value, iter_args))
        if isinstance(op, ForOp) and op.induction_variable in arguments:
            self._need([op.lower_bound, op.upper_bound, op.step])
            self._has_hazard = self._has_hazard or not self._may_pack_early(op)
            return Level(op, block, "pack", steps, iter_args)
        may_not_run = not (isinstance(op, ForOp) and self._always_runs(op))
        if not may_not_run or self._is_all_harmless():
            return Level(op, block, "skip", steps, iter_args, may_not_run)
        self._need([op.lower_bound, op.upper_bound] if isinstance(op, ForOp) else [op.condition])
        return Level(op, block, "guard", steps, iter_args, may_not_run)

    def _may_pack_early(self, loop: ForOp) -> bool:
        """Whether a copy of the loop, and room for a tile for each iteration, are harmless."""
        return (
            self._bounds.proves(loop.step, ">", 0)
            and not is_steered_by_poison(loop)
            and (constant_trips(loop) is not None or is_bounded(span_of(loop), self._bounds))
        )

    def _need(self, atoms: Iterable[Atom]) -> None:
        self._needed.update(dict.fromkeys(atoms))

    def _take_from(self, block: Block) -> tuple[list[Step], list[Value]]:
        """The steps and the arguments of `block` behind what is needed; the rest stays needed."""
        steps: dict[Operation | Atom, Step] = {}
        arguments: dict[Value, None] = {}
        pending, self._needed = list(self._needed), {}
        while pending:
            atom = pending.pop()
            if value_of(atom).block is not block:
                self._needed[atom] = None
            elif (step := _step_for(atom)) is None:
                arguments[value_of(atom)] = None
            elif (key := key_of(step)) not in steps:
                steps[key] = step
                pending += needs_of(step)
        if not block.ordered:
            block.renumber()
        return sorted(steps.values(), key=_position), list(arguments)

    def _refusal(
        self, op: Operation, steps: list[Step], arguments: list[Value], accumulator: Value | None
    ) -> Declined | None:
        for argument in arguments:
            if argument.index > 0 and argument is not accumulator and _changes(argument):
                return Declined(
                    "loop-carried",
                    f"the pad depends on {argument}, which {describe_loop(op)} carries",
                    argument,
                    f"{argument} may change in each iteration",
                    "if the pad is of an accumulator, outputs=true carries it through the loop",
                )
        for step in (self._pad, *steps):
            if isinstance(step, Operation) and (culprit := first_with_effects(step)):
                return _has_effects(culprit)
        if not self._counts_as_signed(op) and any(argument.index == 0 for argument in arguments):
            return Declined(
                "unsigned-loop",
                f"the pad depends on {describe_loop(op)}, whose unsigned bounds may have the "
                "top bit set",
                op,
                hint="drop `unsigned` if they never do",
            )
        return None

    def _always_runs(self, loop: ForOp) -> bool:
        if (trips := constant_trips(loop)) is not None:
            return trips > 0
        if loop.step.type is not INDEX or not self._counts_as_signed(loop):
            return False
        return self._bounds.proves(span_of(loop), ">", 0)

    def _counts_as_signed(self, op: Operation) -> bool:
        return not is_unsigned(op) or all(map(self._bounds.is_nonnegative, op.operands[:3]))

    def _is_all_harmless(self) -> bool:
        while self._unchecked and not self._has_hazard:
            self._has_hazard = not is_harmless(self._unchecked.pop(), self._bounds)
        return not self._has_hazard


def _changes(iter_arg: Value) -> bool:
    return iter_arg.block.terminator.operands[iter_arg.index - 1] is not iter_arg


def _step_for(atom: Atom) -> Step | None:
    """How to get the atom; None if it takes a block argument."""
    if isinstance(atom, Extent):
        formula = atom.value.owner.size_of(atom.value, atom.dim)
        return atom.value.op if formula is None else KnownSize(atom, formula)
    extent = measured_by(atom.op)
    return atom.op if extent is None else KnownSize(atom, Formula.of(extent))


def _position(step: Step) -> tuple[bool, int]:
    op = value_of(step.size).op if isinstance(step, KnownSize) else step
    return (False, 0) if op is None else (True, op.order)


def _has_effects(culprit: Operation) -> Declined:
    what = "is unknown to padopt" if culprit.is_unknown else "has effects"
    named = f" ({culprit.results[0]})" if culprit.results and culprit.results[0].name else ""
    return Declined(
        "has-effects",
        f"the pad depends on {culprit.name}{named}, which {what}",
        culprit,
        f"this {culprit.name} cannot be moved",
        "move it above the loops if its result is the same in every iteration",
    )
