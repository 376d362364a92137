"""Rebuilds, outside a nest, the part of it that a pad needs."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from padopt.affine import AffineMap
from padopt.dialects.scf import IfOp
from padopt.dialects.tensor import EmptyOp
from padopt.ir import DYNAMIC, INDEX, Extent, Formula, Quantity, Size, TensorType, Value
from padopt.ir.sizes import Atom
from padopt.rewrite.builder import Builder
from padopt.transforms.hoist_padding.levels import (
    KnownSize,
    Level,
    Step,
    initial_value,
    is_unsigned,
)

Build = Callable[[Builder], Value]

_MAX_SHAPE_RULES = 64


class Mirror:
    """Knows the copy of each value. One with no copy stands for itself."""

    def __init__(self) -> None:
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

    def enter(self, builder: Builder, level: Level) -> None:
        for iter_arg in level.iter_args:
            self.copies[iter_arg] = self[initial_value(iter_arg)]
        self.copy(builder, level.steps)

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
            self.enter(inner, level)
            return then(inner)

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


def placeholder(builder: Builder, type_: TensorType) -> Value:
    """A tensor for the case that the loops do not run, in which nothing reads it."""
    sizes = [builder.materialize(0) if size == DYNAMIC else size for size in type_.shape]
    return builder.insert(EmptyOp.build(sizes, type_.element, type_.encoding)).result
