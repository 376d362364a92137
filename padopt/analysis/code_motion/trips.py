"""How often a loop runs, and whether it runs at all."""

from itertools import product
from math import prod
from typing import NamedTuple

from padopt.analysis.bounds import Bounds
from padopt.ir import INDEX, AnyLoop, Formula, LoopRange, Quantity, Value


class LoopDim(NamedTuple):
    """One induction variable of a loop, with its range."""

    loop: AnyLoop
    variable: Value
    range: LoopRange

    @property
    def limits(self) -> list[tuple[Quantity, Quantity]]:
        """Each pair of a lower and an upper bound.

        The loop runs only if lower < upper in every pair.
        """
        return list(product(self.range.lower_bounds, self.range.upper_bounds))

    def constant_trips(self) -> int | None:
        """The trip count, if the bounds are constants and the step is a positive constant."""
        step, counts = Formula.of(self.range.step).constant, []
        for pair in self.limits:
            lower, upper = (Formula.of(bound).constant for bound in pair)
            if lower is None or upper is None or step is None or step <= 0:
                return None
            if self.loop.is_unsigned and min(lower, upper) < 0:
                return None
            counts.append(max(0, -((lower - upper) // step)))
        return min(counts)

    def counts_as_signed(self, bounds: Bounds) -> bool:
        """Whether the loop is signed, or is proven to run as if it were."""
        lower, upper, step = self.range
        return not self.loop.is_unsigned or all(map(bounds.is_nonnegative, (*lower, *upper, step)))

    def always_runs(self, bounds: Bounds) -> bool:
        """Whether the range is proven not to be empty."""
        if (trips := self.constant_trips()) is not None:
            return trips > 0
        if self.variable.type is not INDEX or not self.counts_as_signed(bounds):
            return False
        return all(bounds.proves(lower, "<", upper) for lower, upper in self.limits)


def dims_of(loop: AnyLoop) -> list[LoopDim]:
    """The loop's dims, outermost first; none if it does not state its ranges."""
    pairs = zip(loop.regions[0].block.arguments, loop.loop_ranges, strict=False)
    return [LoopDim(loop, variable, range_) for variable, range_ in pairs]


def always_runs(loop: AnyLoop, bounds: Bounds) -> bool:
    """Whether the loop is proven to run its body at least once."""
    dims = dims_of(loop)
    return bool(dims) and all(dim.always_runs(bounds) for dim in dims)


def constant_trips(loop: AnyLoop) -> int | None:
    """How often the loop runs its body, if all its bounds and steps are constants."""
    counts = [dim.constant_trips() for dim in dims_of(loop)]
    known = [count for count in counts if count is not None]
    return prod(known) if known and known == counts else None
