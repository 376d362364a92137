"""How the results of float arithmetic are rounded: as their types say, or hardly at all.

A rewrite may reorder a sum or change the sign of a sum of zeros, and libraries differ in the last
bits of `exp`. To measure how much that can matter, a function is run a second time, *wide*:

- Arithmetic is done in f64, and only conversions such as `arith.truncf` round.
- Where even f64 may have lost something, the result is nudged by more than the loss. So the two
  runs also tell the rounding of a program that is written in f64.
- A zero whose sign is open takes the other sign.

A linalg reduction is normally summed in f64 and rounded once. That cannot show a change of the
accumulator's type, so a run may name *stepwise* precisions: in those, every addition rounds to its
own type, in a wide run too.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from padopt.interpreter.formats import FloatFormat
from padopt.interpreter.values import Data

INEXACT_FLAGS = frozenset({"fast", "reassoc", "arcp", "contract", "afn"})
"""The `fastmath` flags that allow another rounding."""
_NUDGE = 2.0**-44
"""A share of the size of the terms: 256 units in the last place of an f64."""


class Rounding:
    """The rounding of one run. Each method takes operands, or a result that is good to f64."""

    def __init__(self, *, is_wide: bool = False, stepwise: Collection[int] = ()) -> None:
        self.is_wide = is_wide
        self.stepwise = stepwise
        self.is_open = False
        """Whether a wide run has met a result that a right rewrite could change."""

    def determined(self, result: Data, format_: FloatFormat) -> Data:
        """Rounds the result of an op that has one right answer, such as `mulf`."""
        return result if self.is_wide else format_.fit(result)

    def approximate(self, result: Data, format_: FloatFormat) -> Data:
        """Rounds the result of an op whose last bits are open, such as `exp`."""
        if not self.is_wide:
            return format_.fit(result)
        self.is_open = True
        return result * (1 + _NUDGE)

    def relaxed(self, result: Data, flags: Collection[str], format_: FloatFormat) -> Data:
        """In a wide run, takes the liberties that `fastmath` flags give with a rounded result."""
        if not self.is_wide:
            return result
        if not INEXACT_FLAGS.isdisjoint(flags):
            result = self.approximate(result, format_)
        if "nsz" in flags or "fast" in flags:
            self.is_open = True
            result = np.where(result == 0, -result, result)
        if "reassoc" in flags:
            # In another order, infinities need not meet: (x + inf) - inf may be x.
            result = np.where(np.isnan(result), 0.0, result)
        return result

    def add(self, x: Data, y: Data, format_: FloatFormat, *, subtract: bool = False) -> Data:
        total: Data = x - y if subtract else x + y
        if not self.is_wide or format_.precision in self.stepwise:
            return format_.fit(total)
        term = -y if subtract else y
        # Where f64 lost nothing, subtracting either term gives the other back.
        is_lossy = np.isfinite(total) & ((total - x != term) | (total - term != x))
        is_unsigned = (total == 0) & (_is_negative_zero(x) | _is_negative_zero(y))
        self.is_open = self.is_open or bool(
            np.any(is_lossy | is_unsigned | (np.isfinite(total) & (format_.fit(total) != total)))
        )
        total = np.where(is_lossy, total + _NUDGE * (abs(x) + abs(y)), total)
        return np.where(is_unsigned, -0.0, total)

    def sum(
        self,
        start: Data,
        factors: Sequence[Data],
        sum_of_products: Callable[..., Data],
        format_: FloatFormat,
    ) -> Data:
        """`start + sum_of_products(*factors)`, formed in f64 and rounded once."""
        total = start + sum_of_products(*factors)
        if not self.is_wide:
            return format_.fit(total)
        sizes = [np.where(np.isfinite(part), abs(part), 0.0) for part in (start, *factors)]
        magnitude = sizes[0] + sum_of_products(*sizes[1:])
        largest = magnitude.max()
        is_exact = largest <= 2**format_.precision and all(_is_on_grid(x, 0) for x in sizes)
        self.is_open = self.is_open or not is_exact or not total.all()
        if not is_exact and not (largest < 2.0**20 and all(_is_on_grid(x, 16) for x in sizes)):
            total = np.where(np.isfinite(total), total + _NUDGE * magnitude, total)
        return np.where(total == 0, -0.0, total)


def _is_negative_zero(data: Data) -> Any:
    return (data == 0) & np.signbit(data)


def _is_on_grid(data: Data, bits: int) -> bool:
    """Whether every number is a multiple of 2**-bits."""
    scaled = data * 2.0**bits
    return bool((scaled == np.rint(scaled)).all())
