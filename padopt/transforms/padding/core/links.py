"""How a padding model names the dims of its op."""

from typing import NamedTuple

from padopt.ir import Extent, Operation


class Use(NamedTuple):
    """One dim of one operand of an op."""

    op: Operation
    position: int
    dim: int

    @property
    def extent(self) -> Extent:
        return Extent(self.op.operands[self.position], self.dim)


class Link(NamedTuple):
    """Dims that one op needs to be equal, and that may grow together."""

    uses: tuple[Use, ...]
    defined: tuple[Extent, ...]
    """The dims of the op's results and region arguments."""
    loop: int | None = None
    """In an op with indexing maps, the loop that runs over these dims."""
    windows: tuple[Use, ...] = ()
    """The dims over which that loop slides a window. They must be widened if it grows."""
    at_end: bool = False
    """The op can take padding only at the end of these dims, not inside their factors."""
    saves_no_copy: bool = False
    """Growing these dims gains nothing but a static type."""

    @property
    def extents(self) -> list[Extent]:
        return [*(use.extent for use in self.uses), *self.defined]


class Product(NamedTuple):
    """An op needs one dim to be the product of others, with the same padding inside."""

    op: Operation
    whole: Link
    parts: tuple[Link, ...]
    """From the outermost."""

    @property
    def links(self) -> tuple[Link, ...]:
        return self.whole, *self.parts


class Blocks(NamedTuple):
    """An op needs some static dims to consist of blocks of one size, which are all padded alike."""

    op: Operation
    links: tuple[Link, ...]
    size: int


Relation = Product | Blocks
