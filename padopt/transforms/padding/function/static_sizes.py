"""Chooses the growth that makes the dims of one bucket static.

    S <= 16:     S -> 16,     B * S -> B x 16,     S + 1 -> 17,     64 - S -> 64

Each dim that is a polynomial of the chosen ones gets the largest size that it can have in the
bucket. A dim that a window slides over gets as many elements as the padded loops reach.
"""

import math
from collections.abc import Hashable, Sequence

from padopt.analysis.bounds import Bounds
from padopt.analysis.cache import Analyses
from padopt.analysis.shapes import Poly, Shapes
from padopt.analysis.sizes import Sizes
from padopt.analysis.tensor_ops import tensor_ops
from padopt.dialects.linalg import LinalgOp
from padopt.dialects.tensor import ExtractOp
from padopt.ir import Extent, Operation
from padopt.transforms.padding.core import windows
from padopt.transforms.padding.core.dim_classes import DimClasses
from padopt.transforms.padding.core.factors import Factoring
from padopt.transforms.padding.core.growth import Growth, Plan
from padopt.transforms.padding.core.links import Link, Product, Use
from padopt.transforms.padding.core.model import can_be_padded
from padopt.transforms.padding.one_op.shapes import MAX_SIZE
from padopt.transforms.utils.iteration_space import may_overrun


class StaticSizes:
    """Plans each bucket of one function, in which the independent `dims` become static."""

    def __init__(
        self, shapes: Shapes, dims: Sequence[Extent], symbols: Sequence[int], analyses: Analyses
    ) -> None:
        """`symbols` has the symbol that each of the `dims` is."""
        self._shapes, self._atoms, self._analyses = shapes, set(dims), analyses
        self._symbols = symbols

    def _is_settled(self, extent: Extent) -> bool:
        """Whether the dim is static, or its size follows from the chosen dims alone."""
        return self._is_chosen(self._shapes.of(extent))

    def _is_chosen(self, size: Poly) -> bool:
        return self._shapes.symbols.atoms(size) <= self._atoms

    def _windows(self, op: Operation) -> list[Use]:
        maps = enumerate(op.maps if isinstance(op, LinalgOp) and op.on_tensors else ())
        return [
            Use(op, n, d) for n, map_ in maps for d, s in enumerate(map_.results) if s.kind != "dim"
        ]

    def _can_widen(self, use: Use) -> bool:
        assert isinstance(use.op, LinalgOp)
        subscript, loops = windows.subscript_of(use), use.op.iteration_domain()
        extents = [use.extent, *(loops[n] for n in subscript.used_dims())]
        is_input = use.position < len(use.op.inputs)
        return is_input and windows.is_rising(subscript) and all(map(self._is_settled, extents))

    def may_overrun(self, op: Operation) -> bool:
        """Whether a window may not fit its image, as it need not in an op without iterations."""
        bounds = self._analyses.get(Bounds)
        return isinstance(op, LinalgOp) and any(
            not self._can_widen(use)
            and may_overrun(op, windows.subscript_of(use), use.extent, bounds)
            for use in self._windows(op)
        )

    def plan(self, body: Sequence[Operation], sizes: Sequence[int], traced: Sizes) -> Plan:
        """The plan for a copy of the body, in which each chosen dim is at most its size."""
        shapes, ops = self._shapes, list(tensor_ops(body))
        highest = dict(zip(self._symbols, sizes, strict=True))
        overrunning, unequal = set(filter(self.may_overrun, ops)), dict[Operation, str]()

        def growth_of(size: Poly) -> Growth | None:
            if size.constant is not None or not self._is_chosen(size):
                return None
            most = shapes.symbols.range(size, highest)[1]
            return Growth(max(int(most), 1)) if most <= MAX_SIZE else None

        def may_link(op: Operation, link: Link) -> bool:
            size, *others = set(map(shapes.of, link.extents))
            if others:
                unequal[op] = "the sizes that it ties are not known to be equal in a bucket"
            if others or not all(map(self._can_widen, link.windows)):
                return False
            # Empty arguments take the original, but a size that is computed may still be 0.
            return op not in overrunning or all(
                c > 0 and all(n in highest for n in m) for m, c in size
            )

        classes = DimClasses(ops, traced, may_link)
        relations = [
            r
            for r in classes.relations
            if isinstance(r, Product) and shapes.depends(r.whole.extents[0], self._symbols)
        ]
        factoring = Factoring(classes, relations, lambda op: shapes)

        def of_class(class_: Hashable) -> Growth | None:
            size = shapes.of(classes.members[class_][0][1].extents[0])
            if size.constant and size.constant > 0:
                return Growth(size.constant)  # Some types may not state it.
            if class_ in factoring.leaves:
                return factoring.growth(class_, lambda leaf: growth_of(leaf.size))
            return growth_of(size)

        growths = {class_: of_class(class_) for class_ in classes.members}

        def agrees(relation: Product) -> bool:
            """Whether it holds without common factors, as for S -> (S floordiv 2) x 2."""
            whole, outer = (growths[classes.find(link)] for link in relation.links[:2])
            inner = math.prod(shapes.of(p.extents[0]).constant or 0 for p in relation.parts[1:])
            if not (outer and outer.size and inner) or outer.factors:
                return False
            return whole == Growth(outer.size * inner)

        factored = set(factoring.relations)
        holding = [r for r in relations if r in factored or agrees(r)]
        result = Plan(ops, classes, traced, growths.get, holding)
        result.stop_reasons = unequal
        for gather in (op for outer in body for op in outer.walk() if isinstance(op, ExtractOp)):
            source, rank = gather.operands[0], len(gather.indices)
            wanted = tuple(growth_of(shapes.of(Extent(source, dim))) for dim in range(rank))
            if any(wanted) and can_be_padded(source) and not any(result.of_value(source)):
                result.gathers[gather] = wanted
        for op in classes.links:
            grown = {link.loop for link in result.links.get(op, ())}
            for use in filter(self._can_widen, self._windows(op)):
                size = shapes.of(use.extent)
                if size.constant is None or grown.intersection(
                    windows.subscript_of(use).used_dims()
                ):
                    own = growth_of(size)
                    windows.widen(use, (own.size if own else size.constant) or 0, result)
        return result
