"""What the ops that expand and collapse dims share, on tensors and on memrefs."""

import math
from collections.abc import Iterable, Sequence

from padopt.dialects.common.slices import equal, verify_mixed
from padopt.ir import (
    DYNAMIC,
    INDEX,
    PURE,
    Folded,
    Formula,
    Invalid,
    MemRefType,
    Operand,
    Operands,
    Operation,
    Quantity,
    Shape,
    Size,
    Value,
    join_sizes,
)
from padopt.ir import properties as prop
from padopt.ir.constraints import RANKED

Reassociation = Sequence[Sequence[int]]
"""For each collapsed dim, the expanded dims that make it up."""


def collapsed_shape(expanded: Shape, reassociation: Reassociation) -> Shape:
    groups = ([expanded[dim] for dim in group] for group in reassociation)
    return tuple(DYNAMIC if DYNAMIC in sizes else math.prod(sizes) for sizes in groups)


def product(factors: Iterable[Quantity]) -> Formula:
    total = Formula.of(1)
    for factor in factors:
        total *= factor
    return total


class _Reshape(Operation):
    """The base of reshapes. A subclass redeclares `src` and `result` with its own types."""

    src = Operand(RANKED)
    reassociation = prop.array_of(prop.array_of(prop.integer()))

    effects = PURE

    def verify_groups(self, expanded: Shape, collapsed: Shape) -> None:
        groups = self.reassociation
        if len(expanded) < len(collapsed):
            raise Invalid(
                f"has an expanded rank of {len(expanded)},"
                f" below its collapsed rank of {len(collapsed)}"
            )
        if len(groups) != len(collapsed):
            raise Invalid(f"needs {len(collapsed)} reassociation groups, but has {len(groups)}")
        if not groups:
            # For tensors, mlir-opt leaves this to run time.
            if isinstance(self.src.type, MemRefType) and any(size != 1 for size in expanded):
                raise Invalid("can reshape only dims of size 1 to or from rank 0")
            return
        if not all(groups) or [d for group in groups for d in group] != [*range(len(expanded))]:
            raise Invalid(f"needs contiguous groups that cover dims 0 to {len(expanded) - 1}")
        for dim, size in enumerate(collapsed_shape(expanded, groups)):
            if size != collapsed[dim]:
                wanted = "dynamic" if size == DYNAMIC else f"of size {size}"
                raise Invalid(f"expected dimension {dim} of the collapsed type to be {wanted}")

    def fold(self) -> Folded:
        if self.src.type is self.result.type:
            return [self.src]
        inner = self.src.op
        if not isinstance(inner, _Reshape) or inner.src.type is not self.result.type:
            return None
        # The element count, of all dims or of one group, pins down one unknown size.
        shape = self.result.shaped_type.shape
        groups: Reassociation = [range(len(shape))]
        if type(inner) is not type(self) and inner.reassociation == self.reassociation:
            if isinstance(self, CollapseLike):
                return [inner.src]
            groups = self.reassociation
        parts = ([shape[dim] for dim in group] for group in groups)
        is_pinned = all(sizes.count(DYNAMIC) <= (0 not in sizes) for sizes in parts)
        return [inner.src] if is_pinned else None


class CollapseLike(_Reshape):
    format = " {src} {reassociation}{attrs} : {type(src)} into {type(result)}"

    def verify_signature(self) -> None:
        self.verify_groups(self.src.shaped_type.shape, self.result.shaped_type.shape)

    def size_of(self, value: Value, dim: int) -> Formula | None:
        return product(Formula.extent(self.src, part) for part in self.reassociation[dim])

    def preconditions(self) -> Sequence[Formula] | None:
        if self.reassociation:
            return ()
        dims = range(self.src.shaped_type.rank)
        return equal(product(Formula.extent(self.src, dim) for dim in dims), 1)


class ExpandLike(_Reshape):
    output_shape = Operands(INDEX)
    static_output_shape = prop.dense_integers()
    format = (
        " {src} {reassociation} output_shape {mixed(output_shape, static_output_shape)}{attrs}"
        " : {type(src)} into {type(result)}"
    )

    @property
    def mixed_output_shape(self) -> list[Size]:
        return join_sizes(self.static_output_shape, self.output_shape)

    def verify_signature(self) -> None:
        shape = self.result.shaped_type.shape
        verify_mixed("output_shape", self.static_output_shape, self.output_shape, len(shape))
        self.verify_groups(shape, self.src.shaped_type.shape)

    def size_of(self, value: Value, dim: int) -> Formula | None:
        return Formula.of(self.mixed_output_shape[dim])

    def preconditions(self) -> Sequence[Formula] | None:
        sizes = self.mixed_output_shape
        conditions = [Formula.of(size) for size in sizes]
        for size, static in zip(sizes, self.result.shaped_type.shape, strict=True):
            if static not in (DYNAMIC, size):
                conditions += equal(Formula.of(size), static)
        for dim, group in enumerate(self.reassociation):
            conditions += equal(Formula.extent(self.src, dim), product(sizes[d] for d in group))
        return conditions if self.reassociation else conditions + equal(product(sizes), 1)
