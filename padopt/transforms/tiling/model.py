"""Tiling models: the part of the `Tileable` interface that needs analyses and a builder.

MLIR calls this an external model. To tile another kind of op, derive its class from `Tileable`,
write a `TilingModel` for it, and register that with `model_of` in a module that `__init__` imports.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import singledispatch
from typing import Any, Generic, NamedTuple, TypeVar

from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.ir import Operation, Size, Slice, Tileable, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter

Op = TypeVar("Op", bound=Tileable)

TileSizes = Mapping[int, Size]
"""The tile size of each tiled loop, from the outermost of the new loops inward."""


class Computed(NamedTuple):
    """What a model has built for one tile."""

    op: Operation
    """The op that stands for the original. For a pad it may be the `scf.if` around the new pad."""
    results: Sequence[Value]
    """The tile of each result. A slice or a cast may lie between these and `op`."""


class TilingModel(ABC, Generic[Op]):
    """Says how one op is cut into tiles. A tile is a `Slice` of the op's iteration domain."""

    def __init__(self, op: Op) -> None:
        self.op = op

    @abstractmethod
    def check(self, sizes: TileSizes, analyses: Analyses) -> Declined | None:
        """Decline if the op cannot be computed in tiles of these sizes, in this order."""

    def is_independent(self, loop: int, analyses: Analyses) -> bool:
        """Whether the tiles along this loop write disjoint parts of the outputs, each only once."""
        return self.op.iterators[loop] == "parallel"

    def must_not_be_empty(self, sizes: TileSizes, bounds: Bounds) -> Sequence[int]:
        """The loops, tiled or not, that need an iteration for a tile's slices to be in bounds."""
        return ()

    def result_loops(self, position: int) -> Sequence[int | None]:
        """For each dim of a result, the loop whose index is that dim's, if there is one."""
        return range(len(self.op.iterators))

    def destinations(self, builder: Builder) -> Sequence[Value]:
        """A tensor for each result, into which the tiles are inserted."""
        return self.op.outputs if self.op.results else ()

    @abstractmethod
    def operand_slices(
        self, tile: Slice, builder: Builder, analyses: Analyses
    ) -> Sequence[Slice | None]:
        """The part of each operand that the tile reads or writes; None to pass it as it is."""

    def result_slices(self, tile: Slice, operand_slices: Sequence[Slice | None]) -> list[Slice]:
        """Where the tile of each result belongs."""
        positions = self.op.output_positions if self.op.results else ()
        return [operand_slices[n] or tile for n in positions]

    @abstractmethod
    def build(
        self, operands: Sequence[Value], tile: Slice, builder: Builder, rewriter: Rewriter
    ) -> Computed:
        """Insert the ops that compute the tile, given the slice of each operand."""


@singledispatch
def model_of(op: Tileable) -> TilingModel[Any]:
    """The model that is registered for the op's class."""
    raise NotImplementedError(f"{op.name} has no tiling model")
