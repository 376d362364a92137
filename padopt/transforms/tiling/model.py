"""The half of the `Tileable` interface that needs analyses and a builder, which ops do not have.

MLIR calls this an external model. To tile another kind of op, derive its class from `Tileable`,
write a `TilingModel` for it, and register that with `model_of` in a module that `__init__` imports.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import singledispatch

from padopt.analysis.cache import Analyses
from padopt.ir import Operation, Size, Slice, Tileable, Value
from padopt.rewrite.builder import Builder
from padopt.rewrite.declined import Declined
from padopt.rewrite.rewriter import Rewriter

TileSizes = Mapping[int, Size]
"""The tile size of each tiled loop, from the outermost of the new loops inward."""


class TilingModel(ABC):
    """Says how one op is cut into tiles. A tile is a `Slice` of the op's iteration domain."""

    @abstractmethod
    def check(self, sizes: TileSizes, analyses: Analyses) -> Declined | None:
        """Why the op cannot be computed in tiles of these sizes, in this order; or None."""

    def must_not_be_empty(self, sizes: TileSizes) -> Sequence[int]:
        """The untiled loops that must have an iteration for a tile's slices to be in bounds."""
        return ()

    @abstractmethod
    def operand_slice(self, position: int, tile: Slice, builder: Builder) -> Slice:
        """The part of an operand that the tile reads or writes. A scalar's slice has no dims."""

    @abstractmethod
    def build(
        self, operands: Sequence[Value], tile: Slice, builder: Builder, rewriter: Rewriter
    ) -> Operation:
        """Insert the op that computes the tile, given the slice of each operand."""


@singledispatch
def model_of(op: Tileable) -> TilingModel:
    """The model that is registered for the op's class."""
    raise NotImplementedError(f"{op.name} has no tiling model")
