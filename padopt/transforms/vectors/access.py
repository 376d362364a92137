"""Reads and writes rows of tensors whose sizes may be known only at run time.

Along its lanes a row may run past the end of the tensor, as a transfer that is not `in_bounds`.
A transfer must be inside the tensor in its other dims. So in place of a row that does not exist,
the last row is read or written again. Only if there may be no last row, or if a read must give
padding, is the transfer guarded by an `scf.if`: around writes, that makes LLVM 22 copy the tile.
"""

from collections.abc import Sequence
from typing import NamedTuple

from padopt.affine import AffineMap
from padopt.analysis.bounds import Bounds
from padopt.dialects.vector.common import bit_width
from padopt.ir import Extent, Formula, Operation, Quantity, Size, TensorType, Value
from padopt.rewrite.builder import Builder
from padopt.transforms.vectors.emitter import Emitter, Index, lanes_of, moved, row_type


class Read(NamedTuple):
    """An op that reads a row or an element at constant indices from its first operand."""

    op: Operation
    start: Index
    lane_dim: int | None
    needs_padding: bool
    """Whether lanes past the end may exist, and must hold the op's padding value."""


def has_vector_layout(tensor: Value) -> bool:
    """Whether a vector lies in memory as a row of the tensor does. One of i1 packs its bits."""
    return bit_width(tensor.tensor_type.element) in (8, 16, 32, 64)


class Access(Emitter):
    """An emitter that reads and writes tensors. Its reads at constant indices go to `reads`."""

    def __init__(self, builder: Builder, reads: list[Read]) -> None:
        super().__init__(builder)
        self._reads = reads
        self._bounds = Bounds()
        self._nonnegative: set[Size] = set()
        self._ranges: dict[Extent, tuple[int, int | None]] = {}

    # Sizes

    def size(self, extent: Extent) -> Size:
        size: Size = self.once(extent, lambda: self.builder.dim(*extent))
        return size

    def compute(self, quantity: Quantity) -> Size:
        formula = Formula.of(quantity)
        size: Size = self.once((formula.expr, formula.atoms), lambda: self.builder.compute(formula))
        return size

    def assume(self, extent: Extent, least: int, most: int) -> None:
        """State the range of a size, where the caller knows more than value bounds do."""
        self._ranges[extent] = least, most

    def _range(self, extent: Extent) -> tuple[int, int | None]:
        if (static := Formula.of(extent).constant) is not None:
            return static, static
        if extent not in self._ranges:
            self._ranges[extent] = self._bounds.lower(extent) or 0, self._bounds.upper(extent)
        return self._ranges[extent]

    def _is_inside(self, index: Size, extent: Extent) -> bool:
        """Whether an index that is not negative is proven to be below the size."""
        if isinstance(index, int):
            return index < self._range(extent)[0]
        return self._bounds.proves(index, "<", extent)

    def _is_nonnegative(self, index: Size) -> bool:
        if isinstance(index, int):
            return index >= 0
        return index in self._nonnegative or self._bounds.is_nonnegative(index)

    def _is_outside(self, index: Size, extent: Extent) -> bool:
        most = self._range(extent)[1]
        return isinstance(index, int) and (index < 0 or (most is not None and index >= most))

    def _conditions(self, index: Size, extent: Extent) -> list[Value]:
        """What must be true at run time for the index to be inside the dim."""
        conditions = []
        if not self._is_nonnegative(index):
            conditions.append(self.is_less(-1, index))
        if not self._is_inside(index, extent):
            conditions.append(self.is_less(index, self.size(extent)))
        return conditions

    # Reading

    def read(
        self,
        tensor: Value,
        start: Sequence[Size],
        lane_dim: int | None = None,
        lanes: int | None = None,
        padding: Value | None = None,
    ) -> Value:
        """A row of the tensor, or one element if there is no `lane_dim`.

        What lies outside the tensor is `padding`; without one, it is any value.
        """
        key = tensor, tuple(start), lane_dim, lanes, padding
        row: Value = self.once(key, lambda: self._read(tensor, start, lane_dim, lanes, padding))
        return row

    def _read(
        self,
        tensor: Value,
        start: Sequence[Size],
        lane_dim: int | None,
        lanes: int | None,
        padding: Value | None,
    ) -> Value:
        if lane_dim is not None and lanes is not None:
            first = start[lane_dim]
            if not has_vector_layout(tensor):
                places = (self._moved(start, lane_dim, lane) for lane in range(lanes))
                return self.gathered([self.read(tensor, at, padding=padding) for at in places])
            if not self._is_nonnegative(first):
                return self._read_before_start(tensor, start, lane_dim, lanes, padding)
        extents = [Extent(tensor, d) for d in range(len(start))]
        if any(map(self._is_outside, start, extents)):
            return self.splat(self._filler(tensor, padding), lanes)

        indices, conditions = list(start), []
        for d, (index, extent) in enumerate(zip(start, extents, strict=True)):
            if d == lane_dim or (isinstance(index, int) and self._is_inside(index, extent)):
                continue
            if padding is None and isinstance(index, int) and self._range(extent)[0] > 0:
                indices[d] = self._clamped(index, extent)
            else:
                conditions += self._conditions(index, extent)

        fields: dict[str, object] = {"indices": [self.index(index) for index in indices]}
        is_inside = True
        if lane_dim is None or lanes is None:
            name = "tensor.extract"
            fields.update(tensor=tensor)
        else:
            name = "vector.transfer_read"
            is_inside = self._fits(start[lane_dim], lanes, extents[lane_dim])
            fields.update(
                base=tensor,
                padding=self._filler(tensor, padding),
                vector=row_type(tensor.tensor_type.element, lanes),
                permutation_map=AffineMap.projection(len(start), [lane_dim]),
                in_bounds=[is_inside],
            )

        def build(builder: Builder) -> list[Value]:
            op = builder.create(name, **fields)
            if len(fixed := tuple(at for at in start if isinstance(at, int))) == len(start):
                self._reads.append(Read(op, fixed, lane_dim, padding is not None and not is_inside))
            return op.results

        if not conditions:
            return build(self.builder)[0]
        otherwise = self.splat(self._filler(tensor, padding), lanes)
        return self.builder.if_else(self.all_of(conditions), build, lambda _: [otherwise]).result

    def _read_before_start(
        self, tensor: Value, start: Sequence[Size], dim: int, lanes: int, padding: Value | None
    ) -> Value:
        """A row that may begin before the tensor does, which no transfer may: read it from the
        start of the tensor, and shift it."""
        first, border = start[dim], self.splat(self._filler(tensor, padding), lanes)
        inside = 0 if isinstance(first, int) else self.builder.maximum(first, 0)
        self._nonnegative.add(inside)
        from_inside = [inside if d == dim else at for d, at in enumerate(start)]
        row = self.read(tensor, from_inside, dim, lanes, padding)
        if isinstance(first, int):
            sources = range(first, first + lanes)
            return self.shuffle(row, border, [at if at >= 0 else lanes for at in sources])
        # No op shifts lanes by a distance that varies, so the row goes through memory.
        shift = self.builder.minimum(Formula.of(inside) - first, lanes)
        type_ = TensorType((2 * lanes,), tensor.tensor_type.element)
        scratch = self.builder.create("tensor.empty", result=type_).result
        scratch = self.write([(border, [0]), (row, [shift])], scratch, 0)
        return self.read(scratch, [0], 0, lanes)

    def _filler(self, tensor: Value, padding: Value | None) -> Value:
        return padding or self.number(0, tensor.tensor_type.element)

    def _clamped(self, index: int, extent: Extent) -> Size:
        last = Formula.of(self.size(extent)) - 1
        clamped: Size = self.once((index, extent), lambda: self.builder.minimum(index, last))
        return clamped

    def _moved(self, start: Sequence[Size], dim: int, distance: int) -> Sequence[Size]:
        index = self.compute(Formula.of(start[dim]) + distance)
        return [index if d == dim else at for d, at in enumerate(start)]

    def _fits(self, first: Size, lanes: int, extent: Extent) -> bool:
        if isinstance(first, int):
            return self._is_inside(first + lanes - 1, extent)
        return self._bounds.proves(Formula.of(first) + lanes, "<=", extent)

    # Writing

    def write(
        self, rows: Sequence[tuple[Value, Sequence[Size]]], tensor: Value, lane_dim: int | None
    ) -> Value:
        """The tensor with rows or elements written to it, less what lies past its end.

        The rows come with their starts, in rising order. If some may not exist, they must cover
        the tensor.
        """
        extents = [Extent(tensor, d) for d in range(tensor.tensor_type.rank)]
        if lane_dim is not None and not has_vector_layout(tensor):
            elements = [
                (self.lane(row, lane), moved(start, lane_dim, lane))
                for row, start in rows
                for lane in range(lanes_of(row) or 1)
            ]
            return self.write(elements, tensor, None)
        written: dict[tuple[Size, ...], Value] = {}
        for row, start in rows:
            if any(map(self._is_outside, start, extents)):
                continue
            indices, conditions = list(start), []
            for d, (index, extent) in enumerate(zip(start, extents, strict=True)):
                if d == lane_dim or self._is_inside(index, extent):
                    continue
                exists = self.is_less(index, self.size(extent))
                if isinstance(index, int) and self._range(extent)[0] > 0:
                    indices[d] = self._clamped(index, extent)
                    row = self.select(exists, row, written[moved(start, d, -1)])
                else:
                    conditions.append(exists)
            written[tuple(start)] = row
            fits = lane_dim is None or self._fits(
                start[lane_dim], lanes_of(row) or 1, extents[lane_dim]
            )
            tensor = self._write_if(conditions, row, tensor, indices, lane_dim, fits)
        return tensor

    def _write_if(
        self,
        conditions: Sequence[Value],
        row: Value,
        tensor: Value,
        start: Sequence[Size],
        lane_dim: int | None,
        fits: bool,
    ) -> Value:
        indices = [self.index(index) for index in start]

        def build(builder: Builder) -> list[Value]:
            if lane_dim is None:
                return [
                    builder.create("tensor.insert", scalar=row, dest=tensor, indices=indices).result
                ]
            return builder.create(
                "vector.transfer_write",
                value_to_store=row,
                base=tensor,
                indices=indices,
                outputs=[tensor.type],
                permutation_map=AffineMap.projection(len(start), [lane_dim]),
                in_bounds=[fits],
            ).results

        if not conditions:
            return build(self.builder)[0]
        return self.builder.if_else(self.all_of(conditions), build, lambda _: [tensor]).result
