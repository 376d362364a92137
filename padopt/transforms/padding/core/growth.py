"""How each dim grows: the plan that the engine carries out."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from padopt.analysis.neutral import AbstractScalar
from padopt.analysis.padding_contents import Contents
from padopt.analysis.sizes import Sizes
from padopt.ir import DYNAMIC, Extent, Formula, Operation, TensorType, Value
from padopt.transforms.padding.core.links import Link, Use

if TYPE_CHECKING:
    from padopt.transforms.padding.core.dim_classes import DimClasses


class Growth(NamedTuple):
    """What a dim is padded to: a static size, or else the next multiple at run time."""

    size: int | None = None
    multiple: int = 1

    def of(self, real: Formula) -> Formula:
        """The padded size of a dim of that real size."""
        if self.size is not None:
            return Formula.of(self.size)
        return real.ceildiv(self.multiple) * self.multiple

    def for_dim(self, extent: Extent) -> "Growth | None":
        """This growth as it applies to one dim: static if the dim is, and None if it fits."""
        real = extent.value.tensor_type.shape[extent.dim]
        if real == DYNAMIC:
            return self
        size = self.of(Formula.of(real)).constant
        return None if size == real else Growth(size)


Growths = tuple[Growth | None, ...]
"""For each dim of a tensor, its growth, or None if it has its real size."""


def grown_dims(growths: Growths) -> list[int]:
    return [dim for dim, growth in enumerate(growths) if growth]


def grown_type(value: Value, growths: Growths) -> TensorType:
    type_ = value.tensor_type
    pairs = zip(type_.shape, growths, strict=True)
    return type_.with_shape(size if not g or g.size is None else g.size for size, g in pairs)


class Padded(NamedTuple):
    """A tensor whose leading corner is a tensor of the original."""

    value: Value
    growths: Growths
    contents: Contents = Contents()

    def at(self, dims: Collection[int]) -> AbstractScalar:
        """What the tensor holds past the real size of just these dims."""
        # A dynamic dim may count as grown where the static one that it equals does not.
        return self.contents.at(dims) if all(self.growths[n] for n in dims) else AbstractScalar()


class Plan:
    """The ops that are replaced by larger ones, and the growth of each dim that they touch."""

    def __init__(
        self,
        ops: Sequence[Operation],
        classes: "DimClasses",
        sizes: Sizes,
        growth_of: Callable[[Hashable], Growth | None],
        *,
        finite_math: bool = False,
    ) -> None:
        """`ops` are all those in scope, in order. `growth_of` is asked about each dim class."""
        self.ops, self.sizes, self.finite_math = ops, sizes, finite_math
        self.links: dict[Operation, list[Link]] = {}
        """For each op that is replaced, the links that grow."""
        self.unpads: Mapping[Operation, Growths] = {}
        """Slices that remove earlier padding, and the growth that their source has."""
        self.pads: Mapping[Operation, Growths] = {}
        """Pads that are to be met by growing their source instead."""
        self._growths: dict[Use | Extent, Growth] = {}
        for op, links in classes.links.items():
            for link in links:
                if growth := growth_of(classes.find(link)):
                    self._grow(op, link, growth)

    def _grow(self, op: Operation, link: Link, growth: Growth) -> None:
        members: list[Use | Extent] = [*link.uses, *link.defined]
        grown = {
            m: own for m, e in zip(members, link.extents, strict=True) if (own := growth.for_dim(e))
        }
        if grown:
            self._growths |= grown
            self.links.setdefault(op, []).append(link)

    def widen(self, use: Use, size: int) -> None:
        """Have an op get a dim that it reads through a window at a larger static size."""
        self._growths[use] = Growth(size)

    def of_operand(self, op: Operation, position: int) -> Growths:
        type_ = op.operands[position].type
        rank = type_.rank if isinstance(type_, TensorType) else 0
        return tuple(self._growths.get(Use(op, position, dim)) for dim in range(rank))

    def of_value(self, value: Value) -> Growths:
        """The growths of a result or an iter_arg, as its op defines it."""
        rank = value.type.rank if isinstance(value.type, TensorType) else 0
        return tuple(self._growths.get(Extent(value, dim)) for dim in range(rank))

    def has_first_iteration(self, op: Operation) -> bool:
        """Whether the op, if it has any iteration once padded, had one before."""
        return all(
            growth is None or growth.size is None or Formula.of(use.extent).constant
            for link in self.links[op]
            for use in link.uses
            for growth in [self._growths.get(use)]
        )
