"""The nest of loops and branches around a pad, as hoisting sees it."""

from typing import Literal, NamedTuple, TypeGuard

from padopt.analysis.bounds import Bounds
from padopt.analysis.code_motion import LoopDim, is_speculatable
from padopt.analysis.used_values import used_values
from padopt.dialects.scf import IfOp
from padopt.dialects.tensor import DimOp
from padopt.ir import (
    Block,
    Extent,
    Formula,
    LoopLike,
    Operation,
    Quantity,
    TensorType,
    Value,
    integer_of,
)
from padopt.ir.sizes import Atom


class KnownSize(NamedTuple):
    """A size that a shape rule gives, so that the tensor that it measures need not move."""

    size: Atom
    formula: Formula


Dependency = Operation | KnownSize
"""One member of a pad's backward slice."""


class Level(NamedTuple):
    """One dim of a loop, or one branch, that the pad leaves. Its role is one of:

    index: the tile depends on the induction variable, which becomes a dim of the tensor of tiles.
    guard: it does not, but the tile may be made only if `block` would have run.
    unguarded: `block` is proven to run, or making the tile is proven harmless.
    """

    block: Block
    dim: LoopDim | None
    """None for a branch."""
    role: Literal["index", "guard", "unguarded"]
    dependencies: list[Dependency]
    """What the pad needs from `block`, in order. A loop's innermost dim holds them all."""
    iter_args: list[Value]
    """The iter_args to replace by their initial values: unchanging ones, and the accumulator."""
    may_not_run: bool = False
    """Whether `block` is not proven to run. It is not set for an indexing loop."""

    @property
    def op(self) -> Operation:
        assert self.block.parent_op is not None
        return self.block.parent_op

    @property
    def is_parallel(self) -> bool:
        return isinstance(self.op, LoopLike) and self.op.is_parallel


def indexing_dims(levels: list[Level]) -> list[LoopDim]:
    return [level.dim for level in levels if level.dim and level.role == "index"]


def is_crossed(op: Operation | None, forall: bool = False) -> TypeGuard[LoopLike]:
    """Whether pads are hoisted out of this op: a counted loop, parallel only if `forall`."""
    return isinstance(op, LoopLike) and (forall or not op.is_parallel)


def blocks_around(pad: Operation, forall: bool) -> list[Block]:
    """The bodies of the loops and branches that the pad could leave, innermost first."""
    blocks = []
    while (
        pad.parent
        and (parent := pad.parent_op)
        and (is_crossed(parent, forall) or isinstance(parent, IfOp))
    ):
        blocks.append(pad.parent)
        pad = parent
    return blocks


def bounds_of(dim: LoopDim) -> list[Quantity]:
    return [*dim.range.lower_bounds, *dim.range.upper_bounds]


def spans_of(dim: LoopDim) -> list[Formula]:
    """Each upper bound minus each lower bound. The smallest is the length of the range."""
    return [Formula.of(upper) - lower for lower, upper in dim.limits]


def loop_of(iter_arg: Value) -> LoopLike:
    assert isinstance(iter_arg.owner, LoopLike)
    return iter_arg.owner


def initial_value(iter_arg: Value) -> Value:
    return loop_of(iter_arg).initial_value_of(iter_arg)


def yielded_value(iter_arg: Value) -> Value | None:
    """What the iter_arg holds in the next iteration; None in a parallel loop."""
    loop = loop_of(iter_arg)
    return None if loop.is_parallel else loop.yielded[loop.position_of(iter_arg)]


def describe_loop(loop: Operation) -> str:
    name = loop.regions[0].block.arguments[0].name
    return f"the loop over %{name}" if name else "the loop"


def value_of(atom: Atom) -> Value:
    return atom.value if isinstance(atom, Extent) else atom


def key_of(dependency: Dependency) -> Operation | Atom:
    return dependency.size if isinstance(dependency, KnownSize) else dependency


def results_of(dependency: Dependency) -> list[Atom]:
    return [dependency.size] if isinstance(dependency, KnownSize) else list(dependency.results)


def inputs_of(dependency: Dependency) -> list[Atom]:
    if isinstance(dependency, KnownSize):
        return list(dependency.formula.atoms)
    return list(used_values(dependency))


def is_harmless(dependency: Dependency, bounds: Bounds) -> bool:
    if isinstance(dependency, KnownSize):
        # Other proofs take a size to be >= 0, which holds only where its tensor is really made.
        formula = dependency.formula
        return not divides_by_a_variable(formula) and bounds.is_nonnegative(formula)
    return is_speculatable(dependency, bounds)


def divides_by_a_variable(formula: Formula) -> bool:
    """Whether the formula has a divisor that may be 0 where no loop would run."""
    return any(
        part.kind in ("floordiv", "ceildiv", "mod") and part.rhs.kind != "constant"
        for part in formula.expr.walk()
    )


def measured_by(op: Operation | None) -> Extent | None:
    """The size that the op reads, if it is a `tensor.dim` with a constant, valid index."""
    if isinstance(op, DimOp) and isinstance(type_ := op.source.type, TensorType):
        position = integer_of(op.index)
        if position is not None and 0 <= position < type_.rank:
            return Extent(op.source, position)
    return None
