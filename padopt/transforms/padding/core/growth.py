"""How each dim grows: the plan that the engine carries out."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from padopt.affine import AffineExpr
from padopt.analysis.neutral import AbstractScalar
from padopt.analysis.padding_contents import Contents
from padopt.analysis.sizes import Sizes
from padopt.dialects.common.reshapes import product
from padopt.ir import DYNAMIC, Extent, Formula, Operation, TensorType, Value
from padopt.ir.sizes import Atom
from padopt.transforms.padding.core.links import Link, Relation, Use

if TYPE_CHECKING:
    from padopt.transforms.padding.core.dim_classes import DimClasses


class Growth(NamedTuple):
    """What a dim is padded to: a static size, or else the next multiple at run time.

    The padding lies at the dim's end, unless it has `factors`: then it lies at the end of each.
    """

    size: int | None = None
    multiple: int = 1
    factors: "tuple[FactorGrowth, ...]" = ()

    def of(self, real: Formula) -> Formula:
        """The padded size of a dim of that real size."""
        if self.size is not None:
            return Formula.of(self.size)
        if self.factors:
            return product(factor.padded for factor in self.factors)
        return real.ceildiv(self.multiple) * self.multiple

    def for_dim(self, extent: Extent) -> "Growth | None":
        """This growth as it applies to one dim: static if the dim is, and None if it fits."""
        real = extent.value.tensor_type.shape[extent.dim]
        if real == DYNAMIC or self.factors:
            return self
        size = self.of(Formula.of(real)).constant
        return None if size == real else Growth(size)

    @property
    def has_bucketed_factors(self) -> bool:
        """Whether the padded size is static, but not the places of the padding inside."""
        return self.size is not None and any(factor.atoms for factor in self.factors)

    @property
    def is_fixed(self) -> bool:
        """Whether the dim, or a factor, gets elements even if it has none."""
        return self.size is not None or any(f.growth and f.growth.is_fixed for f in self.factors)


class FactorGrowth(NamedTuple):
    """One factor of a merged dim: its real size as the parts of a formula, and its growth."""

    expr: AffineExpr
    atoms: tuple[Atom, ...]
    growth: Growth | None

    @property
    def real(self) -> Formula:
        return Formula(self.expr, self.atoms)

    @property
    def padded(self) -> Formula:
        return self.growth.of(self.real) if self.growth else self.real


def merged_growth(factors: Iterable[tuple[Formula, Growth | None]]) -> Growth | None:
    """The growth of a product of dims, from the outermost, with as few factors as will do."""
    merged: list[FactorGrowth] = []
    for real, growth in factors:
        # A factor that does not grow only makes the steps of the one before it longer.
        if merged and growth is None and (merged[-1].growth is None or real.constant):
            outer, times = merged.pop(), real.constant or 1
            real, growth = outer.real * real, outer.growth
            if growth:
                growth = (
                    Growth(growth.size * times)
                    if growth.size
                    else Growth(None, growth.multiple * times)
                )
        merged.append(FactorGrowth(real.expr, real.atoms, growth))
    if len(merged) == 1:
        return merged[0].growth
    return Growth(product(factor.padded for factor in merged).constant, 1, tuple(merged))


Growths = tuple[Growth | None, ...]
"""For each dim of a tensor, its growth, or None if it has its real size."""


def grown_dims(growths: Growths) -> list[int]:
    return [dim for dim, growth in enumerate(growths) if growth]


def grown_type(value: Value, growths: Growths) -> TensorType:
    type_ = value.tensor_type
    pairs = zip(type_.shape, growths, strict=True)
    return type_.with_shape(size if not g or g.size is None else g.size for size, g in pairs)


class Padded(NamedTuple):
    """A tensor of the original with padding at the end of some dims, or of their factors."""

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
        relations: Iterable[Relation] = (),
        *,
        finite_math: bool = False,
    ) -> None:
        """`ops` are all those in scope, in order. `growth_of` is asked about each dim class.

        `relations` are those that the growths keep.
        """
        self.ops, self.sizes, self.finite_math = ops, sizes, finite_math
        self.links: dict[Operation, list[Link]] = {}
        """For each op that is replaced, the links that grow."""
        self.relations: dict[Operation, list[Relation]] = {}
        """Its relations that grow."""
        self.unpads: Mapping[Operation, Growths] = {}
        """Slices that remove earlier padding, and the growth that their source has."""
        self.pads: Mapping[Operation, Growths] = {}
        """Pads that are to be met by growing their source instead."""
        self.gathers: dict[Operation, Growths] = {}
        """Ops that pick elements of a tensor that no op grows, and how to pad it for them."""
        self.stop_reasons: Mapping[Operation, str] = {}
        """Why padding stops at an op, where that is the plan's choice and not the op's nature."""
        self.trusts_callers = True
        """False if a caller may come to pad the dynamic arguments, and with any value."""
        self._growths: dict[Use | Extent, Growth] = {}
        for op, links in classes.links.items():
            for link in links:
                growth = growth_of(classes.find(link))
                if growth and growth.factors and (link.at_end or link.windows):
                    growth = Growth(growth.size) if growth.has_bucketed_factors else None
                if growth and self._grow(link, growth):
                    self.links.setdefault(op, []).append(link)
        for relation in relations:
            growths = [(link, growth_of(classes.find(link))) for link in relation.links]
            if sum(self._grow(link, growth) for link, growth in growths if growth):
                self.links.setdefault(relation.op, [])
                self.relations.setdefault(relation.op, []).append(relation)

    def _grow(self, link: Link, growth: Growth) -> bool:
        members: list[Use | Extent] = [*link.uses, *link.defined]
        grown = {
            m: own for m, e in zip(members, link.extents, strict=True) if (own := growth.for_dim(e))
        }
        self._growths |= grown
        return bool(grown)

    def widen(self, use: Use, size: int) -> None:
        """Have an op get a dim that it reads through a window at a larger static size."""
        self._growths[use] = Growth(size)
        self.links.setdefault(use.op, [])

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
            growth is None or not growth.is_fixed or Formula.of(use.extent).constant
            for link in self.links[op]
            for use in link.uses
            for growth in [self._growths.get(use)]
        )
