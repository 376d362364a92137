"""Carries new strides into the types of views, loop arguments and branch results.

Where memrefs of different layouts meet, as in the result of an `scf.if`, the strides that differ
become dynamic, and each incoming memref is cast.
"""

from collections.abc import Mapping

from padopt.dialects.common.memory import StridedLayout, layout_of, memref_type
from padopt.dialects.memref.views import (
    CastOp,
    CollapseShapeOp,
    ExpandShapeOp,
    SubViewOp,
    TransposeOp,
)
from padopt.ir import DYNAMIC, MemRefType, Operation, StridedLayoutAttr, Value
from padopt.rewrite.rewriter import Rewriter, name_after
from padopt.transforms.layout.strides import forwarding
from padopt.transforms.layout.strides.legality import VIEWS, Dims


class Retyping:
    """Reads the old types when it is made, so make it before any of them changes."""

    def __init__(self, outer_dims: Mapping[Value, Dims]) -> None:
        """`outer_dims` has the values to retype: all views of the buffers, but not the buffers."""
        self._outer_dims = outer_dims
        self._old = {value: layout_of(value) for value in outer_dims}
        self._source_dims = {
            value: value.op.source_dims
            for value in outer_dims
            if isinstance(value.op, SubViewOp | TransposeOp)
        }
        self._edges = {
            value: forwarding.edges_into(value)
            for value in outer_dims
            if value.op is None or value.op.name not in VIEWS
        }

    def apply(self, rewriter: Rewriter) -> None:
        # A loop's iter_arg first takes the layout of its initial value. From then on a stride can
        # only become dynamic, so this ends.
        waiting, has_changed = set(self._outer_dims), True
        while has_changed:
            has_changed = False
            for value in self._outer_dims:
                layout = self._layout(value, waiting)
                if layout is not None and (value in waiting or layout != layout_of(value)):
                    old, has_changed = memref_type(value), True
                    new = MemRefType(old.shape, old.element, StridedLayoutAttr(*layout), old.space)
                    rewriter.set_type(value, new)
                    waiting.discard(value)
        for value, edges in self._edges.items():
            for op, position in edges:
                if (source := op.operands[position]).type is not value.type:
                    cast = rewriter.before(op).insert(CastOp.create(source=source, dest=value.type))
                    rewriter.set_operand(op, position, name_after(cast.dest, source, "cast"))

    def _layout(self, value: Value, waiting: set[Value]) -> StridedLayout | None:
        """The layout that follows from the value's sources; None if those are all still waiting."""
        if value not in self._edges:
            return None if value.owner.operands[0] in waiting else self._of_view(value.owner)
        sources = [op.operands[position] for op, position in self._edges[value]]
        layouts = [layout_of(each) for each in (*sources, value) if each not in waiting]
        if not layouts:
            return None
        strides = zip(*(layout.strides for layout in layouts), strict=True)
        offset = _common(tuple(layout.offset for layout in layouts))
        return StridedLayout(tuple(map(_common, strides)), offset)

    def _of_view(self, op: Operation) -> StridedLayout:
        result, source = op.results[0], layout_of(op.operands[0])
        if isinstance(op, SubViewOp | TransposeOp):
            strides, offset = op.full_layout() if isinstance(op, SubViewOp) else source
            return StridedLayout(tuple(strides[dim] for dim in self._source_dims[result]), offset)
        if isinstance(op, ExpandShapeOp | CollapseShapeOp):
            return StridedLayout(op.inferred_strides(), source.offset)
        if not isinstance(op, CastOp):
            return source
        # What the cast states still holds within a row, and for the buffer's first element.
        old, outer = self._old[result], self._outer_dims[result]
        strides = tuple(
            source.strides[dim] if dim in outer and stride != DYNAMIC else stride
            for dim, stride in enumerate(old.strides)
        )
        return StridedLayout(strides, old.offset if old.offset in (0, DYNAMIC) else source.offset)


def _common(numbers: tuple[int, ...]) -> int:
    return numbers[0] if len(set(numbers)) == 1 else DYNAMIC
