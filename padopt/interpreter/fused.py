"""Results that are rounded once, though f64 cannot hold their exact values.

Rounding to f64 and then to a narrower type is wrong where the first step lands on a tie of the
second. *Rounding to odd* prevents that: an inexact result takes the neighbour whose last bit is 1.
"""

import math
from fractions import Fraction

import numpy as np

from padopt.interpreter.values import Data

_SAFE_EXPONENT = 400
"""Within this range, the product of two numbers and its rounding error are normal f64 numbers."""


def _two_sum(a: Data, b: Data) -> tuple[Data, Data]:
    """The rounded sum, and exactly what the rounding lost."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _sum_to_odd(a: Data, b: Data) -> Data:
    total, lost = map(np.asarray, _two_sum(a, b))
    if not np.count_nonzero(lost):
        return total
    moves = np.isfinite(total) & (lost != 0) & (total.view(np.int64) & 1 == 0)
    return np.where(moves, np.nextafter(total, np.copysign(np.inf, lost)), total)


def integer_to_odd(numbers: Data) -> Data:
    """64-bit integers, signed or not, as f64 numbers that are rounded to odd."""
    low = numbers & numbers.dtype.type(0xFFFFFFFF)
    return _sum_to_odd((numbers - low).astype(np.float64), low.astype(np.float64))


def _halves(a: Data) -> tuple[Data, Data]:
    """Splits a number into two of 26 bits each, so that their products are exact."""
    scaled = a * (2.0**27 + 1)
    high = scaled - (scaled - a)
    return high, a - high


def _exact_multiply_add(a: float, b: float, c: float) -> float:
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        return float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf


def multiply_add(a: Data, b: Data, c: Data, width: int) -> Data:
    """`a * b + c` in f64, such that rounding it to a float of `width` bits rounds only once."""
    product = a * b
    if width < 64:
        return _sum_to_odd(product, c)  # The product is exact.
    a, b, c = np.broadcast_arrays(a, b, c)
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    error = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
    total, lost = _two_sum(c, product)
    has_finite_factors = np.isfinite(a) & np.isfinite(b)
    is_ordinary = has_finite_factors & np.isfinite(c) & (a != 0) & (b != 0)
    # An infinite addend wins over a product that overflows only when it is rounded.
    special = np.where(has_finite_factors & np.isinf(c), c, total)
    result = np.where(is_ordinary, total + _sum_to_odd(lost, error), special)
    exponents = np.maximum.reduce([abs(np.frexp(x)[1]) for x in (a, b, c)])
    for at in map(tuple, np.argwhere(is_ordinary & (exponents > _SAFE_EXPONENT))):
        result[at] = _exact_multiply_add(float(a[at]), float(b[at]), float(c[at]))
    return result
