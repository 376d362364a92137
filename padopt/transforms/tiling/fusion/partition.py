"""Proves that the boxes which the iterations of a loop nest work on are a partition of a tensor.

Each induction variable must index one dim, in which its iteration stays within the range from
`variable * scale` to `(variable + step) * scale`. The scale is guessed from the box's offset, and
all the rest is proven by value bounds.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from padopt.affine import AffineMap
from padopt.analysis.bounds import Bounds
from padopt.analysis.code_motion import LoopDim, dims_of
from padopt.dialects.affine import MapOp
from padopt.dialects.scf import ForallOp, ForOp
from padopt.dialects.tensor import DimOp, ExtractSliceOp, InsertSliceOp, ParallelInsertSliceOp
from padopt.ir import INDEX, Formula, LoopLike, Operation, Quantity, Slice, Value

_MAX_DEPTH = 4
"""How many ops may lie between an induction variable and an offset."""


class Partition(NamedTuple):
    """Boxes of which no two share an element."""

    box: Slice
    cuts: dict[int, tuple[LoopDim, Formula]]
    """For each dim that is cut, the induction variable and its scale."""
    bounds: Bounds

    def covers(self, extents: Sequence[Quantity]) -> bool:
        """Whether each element of a tensor of this shape is proven to be in some box.

        This holds unless one of the `doubtful_dims` has an empty range.
        """
        return all(self._covers_dim(*pair) for pair in enumerate(extents))

    @property
    def doubtful_dims(self) -> list[LoopDim]:
        """The dims with a bound such as `n ceildiv size`, which a negative size leaves empty."""
        return [
            dim
            for dim, _ in self.cuts.values()
            if not all(self.bounds.proves(c, ">=", 0) for c in _conditions_of(dim.limits[0][1]))
        ]

    def _covers_dim(self, dim: int, extent: Quantity) -> bool:
        offset = Formula.of(self.box.offsets[dim])
        bounds = self.bounds.where_defined(offset, self.box.sizes[dim])
        end = offset + self.box.sizes[dim]
        if dim not in self.cuts:
            return bounds.proves(offset, "<=", 0) and bounds.proves(end, ">=", extent)
        loop_dim, scale = self.cuts[dim]
        ((lower, upper),), (start, stop) = loop_dim.limits, _range_of(loop_dim, scale)
        inside = bounds.assuming(Formula.of(extent) - start - 1)
        # A divisor that is not positive is allowed for only if the loop cannot run with it.
        running = bounds.assuming(self.box.sizes[dim])
        if not all(running.proves(each, ">=", -1) for each in _conditions_of(upper)):
            return False
        # The loop's bounds are judged outside it, where nothing says that it runs.
        outside = Bounds().assuming(Formula.of(extent) - 1, *_conditions_of(upper))
        return (
            outside.proves(lower, "==", 0)
            and outside.proves(scale * upper, ">=", extent)
            and inside.proves(offset, "<=", start)
            and inside.assuming(stop - end - 1).proves(end, ">=", extent)
        )


def partition(loops: Sequence[LoopLike], box: Slice, bounds: Bounds) -> Partition | None:
    """None unless the iterations of these nested loops are proven to have disjoint boxes."""
    if not box.has_unit_strides or not all(isinstance(each, ForOp | ForallOp) for each in loops):
        return None
    outermost, cuts = loops[0], dict[int, tuple[LoopDim, Formula]]()
    dims = [dim for loop in loops for dim in dims_of(loop)]
    for loop_dim in dims:
        lowers, uppers, step = loop_dim.range
        if loop_dim.variable.type is not INDEX or loop_dim.loop.is_unsigned:
            return None
        if not all(_is_fixed(each, outermost) for each in (*lowers, *uppers, step)):
            return None
        fitting = (
            (dim, scale)
            for dim, offset in enumerate(box.offsets)
            if dim not in cuts
            for scale in _scales(Formula.of(offset), loop_dim.variable, _MAX_DEPTH)
            if _is_fixed(scale, outermost) and _stays_in_range(box, dim, loop_dim, scale, bounds)
        )
        if found := next(fitting, None):
            cuts[found[0]] = loop_dim, found[1]
        elif loop_dim.constant_trips() != 1:
            return None
    return Partition(box, cuts, bounds)


def _conditions_of(bound: Quantity) -> Sequence[Formula]:
    """Formulas that are >= 0 if each divisor in the bound is positive."""
    op = bound.op if isinstance(bound, Value) else None
    return (op.preconditions() if isinstance(op, MapOp) else None) or ()


def _range_of(loop_dim: LoopDim, scale: Formula) -> tuple[Formula, Formula]:
    start = scale * loop_dim.variable
    return start, start + scale * loop_dim.range.step


def _stays_in_range(
    box: Slice, dim: int, loop_dim: LoopDim, scale: Formula, bounds: Bounds
) -> bool:
    start, stop = _range_of(loop_dim, scale)
    offset, size = Formula.of(box.offsets[dim]), Formula.of(box.sizes[dim])
    not_empty = bounds.assuming(size - 1)
    return not_empty.proves(offset, ">=", start) and not_empty.proves(offset + size, "<=", stop)


def _scales(offset: Formula, variable: Value, depth: int) -> Iterator[Formula]:
    """Candidates for how far the offset moves when the variable grows by 1."""

    def with_atom(atom: Value, value: Quantity) -> Formula:
        atoms = [value if each is atom else each for each in offset.atoms]
        return Formula.of_map(AffineMap(0, len(atoms), (offset.expr,)), atoms)[0]

    if variable in offset.atoms:
        yield with_atom(variable, 1) - with_atom(variable, 0)
        return
    for atom in offset.atoms if depth else ():
        if isinstance(atom, Value) and atom.op is not None:
            for fact in atom.op.facts_about(atom):
                for formula in fact.formulas if fact.relation in ("equal", "min") else ():
                    yield from _scales(with_atom(atom, formula), variable, depth - 1)


def _is_fixed(quantity: Quantity, loop: Operation) -> bool:
    """Whether the quantity is the same in all iterations of the loop."""
    formula, atoms = Formula.of(quantity), Formula.of(quantity).atoms
    used = (atoms[n] for n in AffineMap(0, len(atoms), (formula.expr,)).used_symbols())
    return not any(loop.defines(atom if isinstance(atom, Value) else atom.value) for atom in used)


class OwnedTiles(NamedTuple):
    """A carried tensor of which each iteration reads and writes only its own tile.

    So when an iteration starts, its tile still holds what the initial value had there.
    """

    iter_arg: Value
    """The tensor as the innermost loop sees it."""
    reads: list[ExtractSliceOp]
    partition: Partition


def owned_tiles(outermost: LoopLike, position: int, bounds: Bounds) -> OwnedTiles | None:
    """Follow a carried tensor into the nest. None unless each iteration is proven to own a tile."""
    loops = [outermost]
    while True:
        loop, tensor = loops[-1], loops[-1].iter_args[position]
        reads = [user for user in tensor.users if isinstance(user, ExtractSliceOp)]
        others = [user for user in tensor.users if not isinstance(user, DimOp | ExtractSliceOp)]
        if len(others) != 1 or tensor.users[update := others[0]] != 1:
            return None
        if not isinstance(update, ForOp) or reads:
            break
        inner = update.initial_values.index(tensor)
        if not _is_only_yielded(update.results[inner], loop, position):
            return None
        loops.append(update)
        position = inner
    if not isinstance(update, InsertSliceOp | ParallelInsertSliceOp) or update.dest is not tensor:
        return None
    if isinstance(update, InsertSliceOp) and not _is_only_yielded(update.result, loop, position):
        return None
    if not all(is_same_box(read.slice, update.slice, bounds) for read in reads):
        return None
    found = partition(loops, update.slice, bounds)
    return found and OwnedTiles(tensor, reads, found)


def _is_only_yielded(value: Value, loop: LoopLike, position: int) -> bool:
    return not loop.is_parallel and loop.yielded[position] is value and value.use_count == 1


def is_same_box(first: Slice, second: Slice, bounds: Bounds) -> bool:
    pairs = (pair for lists in zip(first, second, strict=True) for pair in zip(*lists, strict=True))
    return all(a is b or bounds.proves(a, "==", b) for a, b in pairs)
