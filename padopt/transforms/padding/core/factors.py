"""Splits merged dims into factors, so that padding can lie inside them.

    24 --expand--> 2 x 12          the class of 24 has the factors (2, 12)
    72 --slices--> 24, 24, 24      the class of 72 has the factors (3, 2, 12)

Each `Relation` makes two lists of factors the same. Where their sizes differ, the larger factor is
split, from the innermost outward. A relation without common factors, such as 6x4 to 4x6, is left
out, and its op gets those dims unpadded.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence

from padopt.analysis.shapes import Poly, Shapes
from padopt.ir import Formula, Operation
from padopt.transforms.padding.core.dim_classes import DimClasses
from padopt.transforms.padding.core.growth import Growth, merged_growth
from padopt.transforms.padding.core.links import Blocks, Link, Relation

ShapesOf = Callable[[Operation], Shapes | None]
"""The shape analysis that holds for an op, if there is one."""


class Factor:
    """A dim class, or a part of one."""

    def __init__(self, size: Poly, shapes: Shapes | None, *, is_count: bool = False) -> None:
        self.size, self.shapes = size, shapes
        self.is_count = is_count
        """It counts the parts of a concat or a slice, and so cannot grow."""
        self.parts: Sequence[Factor] = ()
        """The factors that it is a product of, or the one that it is the same as."""

    def leaves(self) -> list["Factor"]:
        """The factors that are not split further, from the outermost."""
        found, pending = [], [self]
        while pending:
            factor = pending.pop()
            pending += reversed(factor.parts)
            found += [] if factor.parts else [factor]
        if self.parts:
            self.parts = found
        return found

    def become(self, *parts: "Factor") -> None:
        self.parts = parts
        for part in parts:
            part.is_count |= self.is_count

    @property
    def formula(self) -> Formula:
        formula = self.shapes.symbols.formula(self.size) if self.shapes else None
        return formula or Formula.of(self.size.constant or 0)


class Factoring:
    """The factors of each dim class that some relation touches."""

    def __init__(
        self, classes: DimClasses, relations: Iterable[Relation], shapes_of: ShapesOf
    ) -> None:
        self._classes, self._shapes_of = classes, shapes_of
        self._sizes: dict[Hashable, tuple[Poly, Shapes | None] | None] = {}
        self.relations = [r for r in relations if all(map(self._size_of, r.links))]
        """The relations that hold."""
        while True:
            self._factors: dict[Hashable, Factor] = {}
            holding = [relation for relation in self.relations if self._add(relation)]
            if len(holding) == len(self.relations):
                break
            # One that fails halfway leaves splits that nothing needs.
            self.relations = holding
        self.leaves = {class_: factor.leaves() for class_, factor in self._factors.items()}

    def growth(self, class_: Hashable, of_leaf: Callable[[Factor], Growth | None]) -> Growth | None:
        """How a class grows, given how each of its factors does."""
        return merged_growth((leaf.formula, of_leaf(leaf)) for leaf in self.leaves[class_])

    def _size_of(self, link: Link) -> tuple[Poly, Shapes | None] | None:
        """The size that all dims of the link's class have, if it is known wherever they exist."""
        class_ = self._classes.find(link)
        if class_ not in self._sizes:
            self._sizes[class_] = self._common_size(self._classes.members[class_])
        return self._sizes[class_]

    def _common_size(
        self, members: Sequence[tuple[Operation, Link]]
    ) -> tuple[Poly, Shapes | None] | None:
        sizes, shapes = set(), None
        for op, link in members:
            for extent in link.extents:
                if (static := Formula.of(extent).constant) is not None:
                    sizes.add(Poly.of(static))
                elif shapes := self._shapes_of(op):
                    sizes.add(shapes.of(extent))
                else:
                    return None
        size = sizes.pop()
        if sizes or not size.terms:
            return None
        if shapes and not (shapes.is_known_at_entry(size) and shapes.symbols.formula(size)):
            return None
        return size, shapes

    def _factor(self, link: Link) -> Factor:
        class_, size = self._classes.find(link), self._size_of(link)
        assert size is not None
        return self._factors.setdefault(class_, Factor(*size))

    def _add(self, relation: Relation) -> bool:
        if not isinstance(relation, Blocks):
            parts = list(map(self._factor, relation.parts))
            return _unify([self._factor(relation.whole)], parts)
        block = Factor(Poly.of(relation.size), None)
        for factor in map(self._factor, relation.links):
            count = (factor.size.constant or 0) // relation.size
            counter = [Factor(Poly.of(count), None, is_count=True)] if count > 1 else []
            if not _unify([factor], [*counter, block]):
                return False
        return True


def _unify(left: list[Factor], right: list[Factor]) -> bool:
    """Make two products consist of the same factors. Returns whether that is possible."""
    while left and right:
        for side in left, right:
            side += side.pop().leaves()
        first, second = left.pop(), right.pop()
        if first.size == second.size:
            if first is not second:
                second.become(first)
            continue
        for large, small, side in (first, second, left), (second, first, right):
            if rest := _quotient(large, small):
                large.become(rest, small)
                side.append(rest)
                break
        else:
            return False
    return not (left or right)


def _quotient(large: Factor, small: Factor) -> Factor | None:
    size, shapes = large.size.divided_by(small.size), large.shapes
    if size is None or (shapes and not shapes.symbols.is_nonnegative(size)):
        return None
    return Factor(size, shapes)
