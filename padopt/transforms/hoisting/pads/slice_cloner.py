"""Clones the backward slice of a pad outside its nest, with the guards that it needs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import count

from padopt.analysis.code_motion import LoopDim
from padopt.analysis.sizes import Sizes, shape_rule
from padopt.ir import DYNAMIC, INDEX, Extent, Formula, Operation, Quantity, Size, Value
from padopt.ir.sizes import Atom
from padopt.rewrite.builder import Builder
from padopt.transforms.hoisting.pads.nest import Dependency, KnownSize, Level, initial_value, key_of
from padopt.transforms.hoisting.pads.runtime_guards import RuntimeGuards
from padopt.transforms.utils.control_flow import as_value, build_run_condition

Build = Callable[[Builder], Value]

_MAX_SHAPE_RULES = 64
"""The limit on one trace, without which a chain of layers would take quadratic time."""
_MAX_FORMULA_SIZE = 1024


class SliceCloner:
    """Clones dependencies, and maps each value to its clone, or to itself if it has none."""

    def __init__(self, guards: RuntimeGuards | None = None) -> None:
        self._guards = guards or {}
        self.clones: dict[Value, Value] = {}
        self._sizes: dict[Extent, Size] = {}

    def __getitem__(self, value: Value) -> Value:
        return self.clones.get(value, value)

    def clone(self, builder: Builder, dependencies: Iterable[Dependency]) -> None:
        for dependency in dependencies:
            if not isinstance(dependency, KnownSize):
                builder.clone(dependency, self.clones)
                continue
            size = builder.compute(self.formula(builder, dependency.formula))
            if isinstance(dependency.size, Extent):
                self._sizes[dependency.size] = size
            else:
                copy = self.clones[dependency.size] = builder.materialize(size)
                if copy.op is not None and not copy.users:
                    copy.name = copy.name or dependency.size.name

    def enter(self, builder: Builder, level: Level, then: Build, otherwise: Build) -> Value:
        """Clones the level's dependencies, and builds `then`, or `otherwise` if a guard fails."""
        for iter_arg in level.iter_args:
            self.clones[iter_arg] = self[initial_value(iter_arg)]

        def clone_from(start: int, inner: Builder) -> Value:
            """Clones the dependencies from `start` on. The guard of the first is built already."""
            for n in range(max(start, 0), len(level.dependencies)):
                if n > start and (key := key_of(level.dependencies[n])) in self._guards:
                    return self.guarded(inner, key, partial(clone_from, n), otherwise)
                self.clone(inner, [level.dependencies[n]])
            return then(inner)

        return clone_from(-1, builder)

    def guarded(
        self, builder: Builder, key: Operation | Atom, then: Build, otherwise: Build
    ) -> Value:
        """Builds `then` under the run-time guard of `key`, if it has one, or else `otherwise`."""
        if key not in self._guards:
            return then(builder)
        conditions = [self.formula(builder, each) for each in self._guards[key]]
        least = builder.materialize(builder.minimum(*conditions))
        holds = builder.create("arith.cmpi", predicate="sge", lhs=least, rhs=builder.materialize(0))
        holds.result.name = "is_defined"
        return builder.if_else(holds.result, lambda b: [then(b)], lambda b: [otherwise(b)]).result

    def bound(self, builder: Builder, bound: Quantity) -> Value:
        """A loop's bound or step, in terms of the clones."""
        if isinstance(bound, Value):
            return self[bound]
        return as_value(builder, self.formula(builder, Formula.of(bound)))

    def _lower_bound(self, builder: Builder, dim: LoopDim) -> Quantity:
        """The first value of the induction variable, in terms of the clones."""
        lowers = [self.formula(builder, Formula.of(each)) for each in dim.range.lower_bounds]
        return lowers[0] if len(lowers) == 1 else builder.maximum(*lowers)

    def loop_range(self, builder: Builder, dim: LoopDim) -> tuple[Value, Value, Value]:
        """The lower bound, the upper bound and the step of a copy of the loop."""

        def tightest(bounds: Sequence[Quantity], pick: Callable[..., Size]) -> Value:
            if len(bounds) == 1:
                return self.bound(builder, bounds[0])
            formulas = [self.formula(builder, Formula.of(each)) for each in bounds]
            return builder.materialize(pick(*formulas))

        lower, upper, step = dim.range
        limits = tightest(lower, builder.maximum), tightest(upper, builder.minimum)
        return *limits, self.bound(builder, step)

    def trip(self, builder: Builder, dim: LoopDim) -> Size:
        """How many iterations of the loop come before the current one."""
        variable = self.formula(builder, Formula.of(dim.variable))
        progress = variable - self._lower_bound(builder, dim)
        return builder.compute(progress.ceildiv(self.formula(builder, Formula.of(dim.range.step))))

    def formula(self, builder: Builder, formula: Formula) -> Formula:
        return formula.substituted([self._size(builder, atom) for atom in formula.atoms])

    def _size(self, builder: Builder, atom: Atom) -> Quantity:
        if isinstance(atom, Extent):
            return self._sizes.get(atom, Extent(self[atom.value], atom.dim))
        if atom.type is INDEX:
            return self[atom]
        return builder.value("arith.index_cast", operand=self[atom], result=INDEX)

    def inside(self, builder: Builder, level: Level, then: Build, otherwise: Build) -> Value:
        """Enters a branch or a reuse loop, under a guard with `otherwise` if it needs one."""

        def entered(inner: Builder) -> Value:
            return self.enter(inner, level, then, otherwise)

        if level.role != "guard":
            return entered(builder)
        branches = [entered, otherwise]
        if level.dim is not None:
            condition = build_run_condition(builder, [level.dim], self.bound)
        else:
            condition = self[level.op.operands[0]]
            if level.block.parent is not level.op.regions[0]:
                branches.reverse()
        first, second = branches
        return builder.if_else(condition, lambda b: [first(b)], lambda b: [second(b)]).result


def size_from_rules(
    extent: Extent, is_inside: Callable[[Value], bool], initial: Mapping[Value, Value] | None = None
) -> Formula:
    """The size, traced back until it names no tensor that `is_inside` accepts, if the rules allow.

    `initial` maps loop-carried tensors to the initial values whose sizes they keep.
    """
    steps, limit = count(), _MAX_SHAPE_RULES + len(initial or ())

    def rule(atom: Atom) -> Formula | None:
        if not isinstance(atom, Extent) or not is_inside(atom.value) or next(steps) >= limit:
            return None
        if initial and atom.value in initial:
            return Formula.extent(initial[atom.value], atom.dim)
        return shape_rule(atom)

    return Sizes(rule, _MAX_FORMULA_SIZE).of(extent)


def sizes_from_rules(
    builder: Builder, value: Value, is_inside: Callable[[Value], bool]
) -> list[Size]:
    """`size_from_rules` for each dim: a number if it is static, and else a value."""
    return [
        builder.materialize(builder.compute(size_from_rules(Extent(value, n), is_inside)))
        if size == DYNAMIC
        else size
        for n, size in enumerate(value.tensor_type.shape)
    ]
