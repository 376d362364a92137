"""Finds the shape of a tensor of tiles: a dim for each indexing loop, then the dims of a tile."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from padopt.affine.permutation import apply as permuted
from padopt.analysis.bounds import Bound, Bounds
from padopt.analysis.code_motion import LARGEST_HARMLESS_SIZE, LoopDim, is_bounded
from padopt.dialects.tensor import ExtractSliceOp, PadOp
from padopt.ir import (
    DYNAMIC,
    INDEX,
    Formula,
    Operation,
    Type,
)
from padopt.ir.elements import element_bytes
from padopt.ir.sizes import Atom
from padopt.rewrite.declined import Declined
from padopt.transforms.hoisting.pads.nest import (
    Dependency,
    KnownSize,
    Level,
    describe_loop,
    divides_by_a_variable,
    indexing_dims,
    inputs_of,
    is_harmless,
    results_of,
    spans_of,
    value_of,
)

LARGEST_STATIC_BOUND = 4096
"""A constant bound above this may be far above the real size, so a formula is tried first."""

_ONE = Formula.of(1)


class TilesDim(NamedTuple):
    """The size of one dim, `span ceildiv step`, in values that exist before the indexing loops."""

    span: Bound
    step: Formula = _ONE
    span_may_be_negative: bool = False
    step_may_be_zero: bool = False

    @staticmethod
    def fixed(size: int) -> "TilesDim":
        # A slice of a dim whose static size is 0 is invalid, even in a loop that never runs.
        return TilesDim(Bound("min", (Formula.of(max(size, 1)),)))

    @property
    def static(self) -> int | None:
        is_plain = self.step is _ONE and len(self.span.formulas) == 1
        return self.span.formulas[0].constant if is_plain else None

    def limit(self, bounds: Bounds) -> int | None:
        """A constant that the dim is proven not to exceed."""
        limits = [bounds.upper(formula) for formula in self.span.formulas]
        known = [limit for limit in limits if limit is not None]
        if not known or (self.span.combine == "max" and None in limits):
            return None
        span = min(known) if self.span.combine == "min" else max(known)
        return max(0, -(-span // max(bounds.lower(self.step) or 1, 1)))


class TilesShape(NamedTuple):
    """The dims of a tensor of tiles, and what must be cloned before it is allocated."""

    dims: list[TilesDim]
    element: Type
    early_dependencies: list[Dependency]
    """Harmless ops from inside the indexing loops, which are cloned before them for the sizes."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(DYNAMIC if dim.static is None else dim.static for dim in self.dims)

    def bytes_for(self, sizes: Sequence[int | None]) -> int | None:
        known = [size for size in sizes if size is not None]
        each = element_bytes(self.element)
        return None if each is None or len(known) < len(sizes) else each * prod(known)

    @property
    def static_bytes(self) -> int | None:
        return self.bytes_for([dim.static for dim in self.dims])


def find_tiles_shape(
    pad: PadOp, levels: list[Level], transpose: Sequence[int], bounds: Bounds, may_abort: bool
) -> TilesShape | Declined:
    """The shape for these levels, which are outermost first and include an indexing loop."""
    tile = pad.result.tensor_type
    if tile.encoding is not None:
        return Declined(
            "has-encoding",
            f"tiles of {tile} cannot be stacked, as its encoding may depend on the rank",
            hint="set the encoding after hoisting",
        )
    if 0 in tile.shape:
        return Declined("empty-tile", f"{tile} has no elements to store")
    sizer = _Sizer(levels, bounds, may_abort)
    dims = sizer.dims(pad)
    if isinstance(dims, Declined) and sizer.lift_invariant_dependencies():
        dims = sizer.dims(pad)
    if isinstance(dims, Declined):
        return dims
    if transpose:
        dims[-tile.rank :] = permuted(transpose, dims[-tile.rank :])
    return TilesShape(dims, tile.element, sizer.early_dependencies)


class _Sizer:
    """Bounds each size in terms of the values that exist before the outermost indexing loop."""

    def __init__(self, levels: list[Level], bounds: Bounds, may_abort: bool) -> None:
        first = next(n for n, level in enumerate(levels) if level.role == "index")
        self._outermost: Operation = levels[0].op
        self._inner = levels[first:]
        self._bounds = bounds
        self._made = {
            atom
            for level in levels[:first]
            for each in level.dependencies
            for atom in results_of(each)
        }
        self._made.update(value for level in levels[:first] for value in level.iter_args)
        self.early_dependencies: list[Dependency] = []
        self._slices = [
            s for level in levels for s in level.dependencies if isinstance(s, ExtractSliceOp)
        ]
        self._is_speculative = may_abort or any(
            level.may_not_run and (n > first or level.role == "unguarded")
            for n, level in enumerate(levels)
        )
        """Whether the tensor may be allocated where the program would have made no tile."""

    def _exists(self, atom: Atom) -> bool:
        value = value_of(atom)
        return atom in self._made or value in self._made or not self._outermost.defines(value)

    def lift_invariant_dependencies(self) -> bool:
        """Lets sizes use the harmless, loop-invariant dependencies.

        Returns whether there are any.
        """
        for each in (each for level in self._inner for each in level.dependencies):
            is_small = isinstance(each, KnownSize) or not each.regions
            is_invariant = is_small and all(map(self._exists, inputs_of(each)))
            if is_invariant and is_harmless(each, self._bounds):
                self.early_dependencies.append(each)
                self._made.update(results_of(each))
        return bool(self.early_dependencies)

    def dims(self, pad: PadOp) -> list[TilesDim] | Declined:
        dims = []
        for loop_dim in indexing_dims(self._inner):
            if (trips := self._capped_trips(loop_dim)) is None:
                return Declined(
                    "unbounded-loop",
                    f"no bound was found for the trip count of {describe_loop(loop_dim.loop)}",
                    loop_dim.loop,
                    "no constant or tensor bounds its range before the loops around it",
                    "cap its upper bound with affine.min",
                )
            dims.append(trips)
        # The allocation stands right before the first loop, which a step of 0 makes undefined.
        dims[0] = dims[0]._replace(step_may_be_zero=False)
        for position in range(pad.result.tensor_type.rank):
            extent = Formula.extent(pad.result, position)
            if (size := self._capped(self._bounded(extent, _ONE), extent)) is None:
                return Declined(
                    "unbounded-tile",
                    f"no bound was found for dim {position} of the padded tile",
                    pad.source,
                    f"the size of {pad.source} or an amount is not bounded before the loops",
                    "pad to a static size, or cap the size with affine.min",
                )
            dims.append(size)
        return dims

    def _capped(self, dim: TilesDim | None, needed: Formula) -> TilesDim | None:
        """The dim, capped if need be so that a speculative allocation is bounded.

        Each tile that is made needs a span of `needed`, and has all its slices in bounds.
        """
        if dim is None or dim.static is not None or not self._is_speculative:
            return dim
        quantifier = any if dim.span.combine == "min" else all
        if quantifier(is_bounded(span, self._bounds) for span in dim.span.formulas):
            return dim
        slices = [
            op
            for op in self._slices
            if all(self._bounds.proves(s, ">", 0) for s in op.slice.strides)
        ]
        in_bounds = self._bounds.assuming(*(c for op in slices for c in op.preconditions() or ()))
        sources = [op.source for op in slices if self._exists(op.source)]
        for source in sources:
            for extent in (Formula.extent(source, n) for n in range(source.tensor_type.rank)):
                excess = in_bounds.upper(needed - extent)
                if excess is not None and excess <= LARGEST_HARMLESS_SIZE:
                    spans = dim.span.formulas if dim.span.combine == "min" else ()
                    return self._make_dim(Bound("min", (*spans, extent + excess)), dim.step)
        return None

    def _capped_trips(self, dim: LoopDim) -> TilesDim | None:
        trips = self._trips(dim)
        # The loop starts at the largest lower bound, so a cap that holds from any of them will do.
        reached = (Formula.of(dim.variable) - lower + 1 for lower in dim.range.lower_bounds)
        return next(filter(None, (self._capped(trips, needed) for needed in reached)), None)

    def _trips(self, dim: LoopDim) -> TilesDim | None:
        if (trips := dim.constant_trips()) is not None:
            return TilesDim.fixed(trips)
        spans, step = spans_of(dim), Formula.of(dim.range.step)
        is_index = dim.variable.type is INDEX
        if not all(map(self._exists, step.atoms)):
            step = Formula.of(max(self._bounds.lower(step) or 1, 1) if is_index else 1)
        # The range is as long as the least of its spans, so each of them bounds it.
        known = [span for span in spans if all(map(self._exists, span.atoms))]
        if not known:
            bounded = (self._bounded(span, step) for span in spans if is_index)
            return next(filter(None, bounded), None)
        fixed = [self._bounds.constant(span) if is_index else None for span in known]
        if constants := [n for n in fixed if n is not None and n <= LARGEST_STATIC_BOUND]:
            return self._make_dim(Bound("min", (Formula.of(min(constants)),)), step)
        least = [span if n is None else Formula.of(n) for span, n in zip(known, fixed, strict=True)]
        return self._make_dim(Bound("min", tuple(least)), step)

    def _bounded(self, span: Formula, step: Formula) -> TilesDim | None:
        most = self._bounds.upper(span)
        if most is not None and most <= LARGEST_STATIC_BOUND:
            return self._make_dim(Bound("min", (Formula.of(most),)), step)
        bound = self._bounds.upper_in_terms_of(span, self._exists)
        if bound is None or any(map(divides_by_a_variable, bound.formulas)):
            return None
        return self._make_dim(bound, step)

    def _make_dim(self, span: Bound, step: Formula) -> TilesDim:
        fixed = span.formulas[0].constant if len(span.formulas) == 1 else None
        if fixed is not None and step.constant is not None:
            return TilesDim.fixed(-(-fixed // max(step.constant, 1)))
        quantifier = all if span.combine == "min" else any
        is_nonnegative = quantifier(map(self._bounds.is_nonnegative, span.formulas))
        return TilesDim(span, step, not is_nonnegative, not self._bounds.proves(step, ">", 0))
