"""Tensors whose elements are at hand in vectors, so that reading them needs no memory."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from padopt.dialects.tensor import CastOp, CollapseShapeOp, ExpandShapeOp, ExtractSliceOp
from padopt.ir import DYNAMIC, PURE, Formula, Operation, TensorType, Value, integer_of
from padopt.rewrite.builder import Builder
from padopt.transforms.vectors.emitter import Emitter, Index, lanes_of, moved, pieces_of, rows_of

VIEWS = CastOp, ExtractSliceOp, CollapseShapeOp, ExpandShapeOp


class PendingWrite(Operation, register=False):
    """A tensor that is given as rows, and is not yet written. It exists only during the rewrite.

    The first operand is the destination, which gives the sizes. The others are the rows that cover
    `shape`, an upper bound on those sizes.
    """

    name = "padopt.pending_write"
    effects = PURE
    is_total = True

    shape: Index
    lane_dim: int | None
    positions: dict[Index, int]
    """For the start of each row, its place among the operands."""
    firsts: list[int]
    """Where the rows start along the lanes."""

    @classmethod
    def build(
        cls,
        builder: Builder,
        dest: Value,
        rows: Sequence[Value],
        shape: Index,
        lane_dim: int | None,
    ) -> Value:
        """`rows` are in the order of `rows_of`."""
        op = cls([dest, *rows], [dest.type])
        op.shape, op.lane_dim = shape, lane_dim
        op.positions = {start: n for n, (start, _) in enumerate(rows_of(shape, lane_dim), 1)}
        op.firsts = [] if lane_dim is None else [first for first, _ in pieces_of(shape[lane_dim])]
        return builder.insert(op).result

    def size_of(self, value: Value, dim: int) -> Formula | None:
        return Formula.extent(self.operands[0], dim)

    def locate(self, index: Index) -> tuple[Value, int]:
        """The row that holds an element, and its lane there. Past `shape`, any element will do."""
        index = tuple(min(at, size - 1) for at, size in zip(index, self.shape, strict=True))
        if self.lane_dim is None:
            return self.operands[self.positions[index]], 0
        at = index[self.lane_dim]
        lane = at - self.firsts[bisect_right(self.firsts, at) - 1]
        return self.operands[self.positions[moved(index, self.lane_dim, -lane)]], lane


class Tile(NamedTuple):
    """A box of a pending write, perhaps with other unit dims."""

    pending: PendingWrite
    shape: Index
    """An upper bound on the sizes."""
    origin: Index
    """Where the box starts in the pending write."""
    dims: tuple[int | None, ...]
    """For each dim, that of the pending write; None for an added unit dim."""

    @property
    def lane_dim(self) -> int | None:
        dim = self.pending.lane_dim
        return self.dims.index(dim) if dim is not None and dim in self.dims else None

    def in_pending(self, index: Sequence[int]) -> Index:
        found = list(self.origin)
        for dim, at in zip(self.dims, index, strict=True):
            if dim is not None:
                found[dim] += at
        return tuple(found)

    def row(self, emitter: Emitter, start: Index, lane_dim: int | None, lanes: int | None) -> Value:
        """The elements from `start` along any dim, or the one element there."""
        if lane_dim is None or lanes is None:
            return emitter.lane(*self.pending.locate(self.in_pending(start)))
        indices = (moved(start, lane_dim, lane) for lane in range(lanes))
        places = [self.pending.locate(self.in_pending(index)) for index in indices]
        sources = list(dict.fromkeys(row for row, _ in places))
        first, second = sources[0], sources[-1]
        if len(sources) > 2 or not all(map(_is_varying, sources)):
            return emitter.gathered([emitter.lane(*place) for place in places])
        after_first = lanes_of(first) or 0
        positions = [lane if row is first else after_first + lane for row, lane in places]
        return emitter.shuffle(first, second, positions)

    def rows(self, emitter: Emitter) -> list[tuple[Value, Index]]:
        """The rows that cover the tile, each with its start."""
        dim = self.lane_dim
        return [(self.row(emitter, at, dim, lanes), at) for at, lanes in rows_of(self.shape, dim)]


def _is_varying(row: Value) -> bool:
    """Whether the value is a vector whose lanes are not at hand as scalars."""
    made_by = row.op.name if row.op else None
    return bool(lanes_of(row)) and made_by not in ("vector.broadcast", "vector.from_elements")


def view_of(op: Operation) -> tuple[Sequence[int], Sequence[int | None]] | None:
    """For a cast, a constant slice or a reshape of unit dims: the offsets in its source, and for
    each dim of its result, that of the source."""
    if not isinstance(op, VIEWS):
        return None
    source, result = op.operands[0].type, op.result.type
    if not (isinstance(source, TensorType) and isinstance(result, TensorType)) or result.encoding:
        return None
    if isinstance(op, ExtractSliceOp):
        offsets = [at for at in map(integer_of, op.mixed_offsets) if at is not None and at >= 0]
        if len(offsets) != source.rank or not op.has_unit_strides:
            return None
        return offsets, [dim for dim in range(source.rank) if dim not in op.dropped_dims]
    kept = range(source.rank) if isinstance(op, CastOp) else _dims_through_reshape(op)
    return None if kept is None else ([0] * source.rank, kept)


def tile_of(tensor: Value) -> Tile | None:
    """The tile that a tensor is, through any number of such views."""
    op = tensor.op
    if isinstance(op, PendingWrite):
        return Tile(op, op.shape, (0,) * len(op.shape), tuple(range(len(op.shape))))
    if op is None or (view := view_of(op)) is None or (whole := tile_of(op.operands[0])) is None:
        return None
    offsets, kept = view
    shape = tuple(
        1 if dim is None else whole.shape[dim] - offsets[dim] if size == DYNAMIC else size
        for dim, size in zip(kept, tensor.tensor_type.shape, strict=True)
    )
    if any(size < 1 for size in shape):
        return None
    dims = tuple(None if dim is None else whole.dims[dim] for dim in kept)
    return Tile(whole.pending, shape, whole.in_pending(offsets), dims)


def _dims_through_reshape(op: CollapseShapeOp | ExpandShapeOp) -> list[int | None] | None:
    """For each dim of the result, that of the source, if only unit dims come or go."""
    is_collapse = isinstance(op, CollapseShapeOp)
    finer = (op.operands[0] if is_collapse else op.result).tensor_type.shape
    mains = []
    for group in op.reassociation:
        large = [dim for dim in group if finer[dim] != 1]
        if len(large) > 1:
            return None
        mains.append(large[0] if large else group[-1])
    if is_collapse:
        return list(mains)
    return [mains.index(dim) if dim in mains else None for dim in range(len(finer))]
