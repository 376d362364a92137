"""The interfaces through which rewrites see slices, loops and ops that can be tiled.

They follow MLIR's `OffsetSizeAndStrideOpInterface`, `LoopLikeOpInterface` and `TilingInterface`.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar, NamedTuple

from padopt.ir.blocks import Block
from padopt.ir.operation import Operation
from padopt.ir.sizes import Quantity, Size, static_if_constant
from padopt.ir.values import Value


class Slice(NamedTuple):
    """A strided box in a tensor, a memref or an iteration domain, with one item for each dim."""

    offsets: Sequence[Size]
    sizes: Sequence[Size]
    strides: Sequence[Size]

    @classmethod
    def of(cls, offsets: Iterable[Size], sizes: Iterable[Size]) -> "Slice":
        """The slice with these offsets and sizes, and unit strides."""
        starts = tuple(offsets)
        return cls(starts, tuple(sizes), (1,) * len(starts))

    @classmethod
    def from_origin(cls, sizes: Sequence[Size]) -> "Slice":
        """The slice with these sizes, zero offsets and unit strides."""
        return cls.of([0] * len(sizes), sizes)

    @property
    def has_zero_offsets(self) -> bool:
        return all(static_if_constant(offset) == 0 for offset in self.offsets)

    @property
    def has_unit_strides(self) -> bool:
        return all(static_if_constant(stride) == 1 for stride in self.strides)

    def map(self, change: Callable[[Size], Size]) -> "Slice":
        """The slice with `change` applied to each offset, size and stride."""
        return Slice(*(tuple(change(size) for size in sizes) for sizes in self))

    def is_same(self, other: "Slice") -> bool:
        """Whether each offset, size and stride is the other slice's value or an equal constant."""
        return self.map(static_if_constant) == other.map(static_if_constant)


class LoopRange(NamedTuple):
    """An induction variable goes from the largest lower bound to below the smallest upper bound.

    Only affine loops have several bounds, or bounds that are formulas.
    """

    lower_bounds: Sequence[Quantity]
    upper_bounds: Sequence[Quantity]
    step: Size


class AnyLoop(Operation):
    """An op that may run its regions any number of times."""

    @property
    def loop_ranges(self) -> Sequence[LoopRange]:
        """The range of each induction variable; empty if the op does not state them."""
        return ()

    @property
    def is_unsigned(self) -> bool:
        """Whether the loop compares its bounds as unsigned numbers."""
        return False


class LoopLike(AnyLoop):
    """A counted loop whose body takes its induction variables, and then its iter_args.

    The last operands are the initial values of the iter_args, and the results their final values.
    """

    inits_field: ClassVar[str]
    """The name of the operand field that holds the initial values."""
    is_parallel: ClassVar[bool] = False
    """The iterations may run in any order, and write into the iter_args instead of yielding."""

    @property
    def loop_body(self) -> Block:
        return self.regions[0].block

    @property
    def induction_variables(self) -> Sequence[Value]:
        arguments = self.loop_body.arguments
        return arguments[: len(arguments) - len(self.results)]

    @property
    def iter_args(self) -> Sequence[Value]:
        arguments = self.loop_body.arguments
        return arguments[len(arguments) - len(self.results) :]

    @property
    def initial_values(self) -> Sequence[Value]:
        return self.operands[len(self.operands) - len(self.results) :]

    @property
    def yielded(self) -> Sequence[Value]:
        """What the body gives the iter_args for the next iteration; nothing in a parallel loop."""
        return self.loop_body.terminator.operands

    def position_of(self, carried: Value) -> int:
        """The place of an iter_arg or a result among the values that the loop carries."""
        return carried.index - (0 if carried.op is self else len(self.induction_variables))

    def initial_value_of(self, carried: Value) -> Value:
        """The initial value that belongs to an iter_arg or a result."""
        return self.initial_values[self.position_of(carried)]

    def result_of(self, iter_arg: Value) -> Value:
        return self.results[self.position_of(iter_arg)]


class Tileable(Operation):
    """An op that stands for a nest of loops, any box of which can be computed by a smaller op.

    What a tile reads and writes, and the op on one tile, take a builder. So they are stated apart
    from the op, by its `TilingModel` in `padopt.transforms.tiling`.
    """

    @property
    def outputs(self) -> Sequence[Value]:
        """The memrefs that it writes, or a destination for each result. A pad has neither."""
        raise NotImplementedError

    @property
    def output_positions(self) -> Sequence[int]:
        """Where the outputs stand among the operands."""
        return range(len(self.operands) - len(self.outputs), len(self.operands))

    @property
    def iterators(self) -> tuple[str, ...]:
        """For each loop, "parallel" or "reduction"."""
        raise NotImplementedError

    def iteration_domain(self) -> Sequence[Quantity]:
        """The size of each loop, in terms of the op's operands."""
        raise NotImplementedError
