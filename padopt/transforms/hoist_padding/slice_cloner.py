"""Rebuilds, outside a nest, the part of it that a pad needs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from padopt.affine import AffineMap
from padopt.dialects.scf import IfOp
from padopt.ir import DYNAMIC, INDEX, Extent, Formula, Operation, Quantity, Size, Value
from padopt.ir.sizes import Atom
from padopt.rewrite.builder import Builder
from padopt.transforms.hoist_padding.backward_slice import (
    KnownSize,
    Level,
    Step,
    initial_value,
    is_unsigned,
    key_of,
)
from padopt.transforms.hoist_padding.runtime_guards import Checks

Build = Callable[[Builder], Value]

_MAX_SHAPE_RULES = 64


class Mirror:
    """Knows the copy of each value. One with no copy stands for itself."""

    def __init__(self, checks: Checks | None = None) -> None:
        self._checks = checks or {}
        self.copies: dict[Value, Value] = {}
        self._sizes: dict[Extent, Size] = {}

    def __getitem__(self, value: Value) -> Value:
        return self.copies.get(value, value)

    def copy(self, builder: Builder, steps: Iterable[Step]) -> None:
        for step in steps:
            if not isinstance(step, KnownSize):
                builder.clone(step, self.copies)
                continue
            size = builder.compute(self.formula(builder, step.formula))
            if isinstance(step.size, Extent):
                self._sizes[step.size] = size
            else:
                copy = self.copies[step.size] = builder.materialize(size)
                if copy.op is not None and not copy.users:
                    copy.name = copy.name or step.size.name

    def enter(self, builder: Builder, level: Level, then: Build, otherwise: Build) -> Value:
        """What `then` builds after the level's steps, or `otherwise` if one fails its check."""
        for iter_arg in level.iter_args:
            self.copies[iter_arg] = self[initial_value(iter_arg)]

        def from_step(start: int, inner: Builder) -> Value:
            """The step at `start` has passed its check, if there is one."""
            for n in range(max(start, 0), len(level.steps)):
                if n > start and (key := key_of(level.steps[n])) in self._checks:
                    return self.checked(inner, key, partial(from_step, n), otherwise)
                self.copy(inner, [level.steps[n]])
            return then(inner)

        return from_step(-1, builder)

    def checked(
        self, builder: Builder, key: Operation | Atom, then: Build, otherwise: Build
    ) -> Value:
        """What `then` builds, or `otherwise` where the conditions for `key` do not hold."""
        if key not in self._checks:
            return then(builder)
        conditions = [self.formula(builder, each) for each in self._checks[key]]
        least = builder.materialize(builder.minimum(*conditions))
        holds = builder.create("arith.cmpi", predicate="sge", lhs=least, rhs=builder.materialize(0))
        holds.result.name = "is_defined"
        return builder.if_else(holds.result, lambda b: [then(b)], lambda b: [otherwise(b)]).result

    def formula(self, builder: Builder, formula: Formula) -> Formula:
        return _substituted(formula, [self._size(builder, atom) for atom in formula.atoms])

    def _size(self, builder: Builder, atom: Atom) -> Quantity:
        if isinstance(atom, Extent):
            return self._sizes.get(atom, Extent(self[atom.value], atom.dim))
        if atom.type is INDEX:
            return self[atom]
        return builder.value("arith.index_cast", operand=self[atom], result=INDEX)

    def inside(self, builder: Builder, level: Level, then: Build, otherwise: Build) -> Value:
        """What `then` builds within a level that does not pack, or `otherwise` if it never runs."""

        def entered(inner: Builder) -> Value:
            return self.enter(inner, level, then, otherwise)

        if level.role != "guard":
            return entered(builder)
        op, branches = level.op, [entered, otherwise]
        if isinstance(op, IfOp):
            condition = self[op.condition]
            if level.block.parent is op.else_region:
                branches.reverse()
        else:
            predicate = "ult" if is_unsigned(op) else "slt"
            lower, upper = self[op.lower_bound], self[op.upper_bound]
            condition = builder.create(
                "arith.cmpi", predicate=predicate, lhs=lower, rhs=upper
            ).result
            condition.name = f"{op.induction_variable.name or 'loop'}_runs"
        first, second = branches
        return builder.if_else(condition, lambda b: [first(b)], lambda b: [second(b)]).result


def _substituted(formula: Formula, operands: Sequence[Quantity]) -> Formula:
    return Formula.of_map(AffineMap(0, len(operands), (formula.expr,)), operands)[0]


def size_from_rules(
    extent: Extent, is_inside: Callable[[Value], bool], initial: Mapping[Value, Value] | None = None
) -> Formula:
    """A size, as far as may be without the tensors that `is_inside` accepts, which can then go."""

    def by_rule(atom: Atom) -> Quantity:
        if not isinstance(atom, Extent) or not is_inside(atom.value):
            return atom
        if initial and atom.value in initial:
            return Extent(initial[atom.value], atom.dim)
        return atom.value.owner.size_of(atom.value, atom.dim) or atom

    formula = Formula.of(extent)
    for _ in range(_MAX_SHAPE_RULES + len(initial or ())):
        replaced = [by_rule(atom) for atom in formula.atoms]
        if all(new is old for new, old in zip(replaced, formula.atoms, strict=True)):
            break
        formula = _substituted(formula, replaced)
    return formula


def sizes_from_rules(
    builder: Builder, value: Value, is_inside: Callable[[Value], bool]
) -> list[Size]:
    """Numbers and values just where the type has static and dynamic dims."""
    return [
        builder.materialize(builder.compute(size_from_rules(Extent(value, n), is_inside)))
        if size == DYNAMIC
        else size
        for n, size in enumerate(value.tensor_type.shape)
    ]
