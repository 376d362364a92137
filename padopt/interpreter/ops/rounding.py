"""Slack: how far a float may be from what it would be had no sum been rounded.

Two programs that differ only in the order of their sums agree to within their two slacks. The
slack is the rounding error that was really made, so on exact sums it is zero.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from padopt.interpreter.formats import SIGN_ONLY, FloatFormat, Format
from padopt.interpreter.ops.kernels import Kernel
from padopt.interpreter.values import Array, Data, assembled, either, if_any

DOUBLE_EPSILON = 2.0**-52


def is_negative_zero(data: Data) -> Any:
    return (data == 0) & np.signbit(data)


def plus(first: Data | None, second: Data | None) -> Data | None:
    return first if second is None else second if first is None else first + second


def rounding_error(rounded: Data, exact: Data) -> Data:
    """Infinite where rounding overflowed, and zero where `exact` is not finite itself."""
    return np.where(np.isfinite(exact), abs(rounded - exact), 0.0)


def add(a: Array, b: Array, format_: FloatFormat, *, subtract: bool = False) -> Array:
    x, y = a.data, -b.data if subtract else b.data
    total = x + y
    rounded = format_.fit(total)
    slack = plus(a.slack, b.slack)
    # Where f64 lost nothing, subtracting either term gives the other back.
    if np.count_nonzero((rounded - x != y) | (rounded - y != x) | (total == 0)):
        part = total - x
        lost = abs((x - (total - part)) + (y - part)) + abs(rounded - total)
        lost = np.where(np.isfinite(rounded), lost, np.inf)
        error = np.where(np.isfinite(x) & np.isfinite(y), lost, 0.0)
        unsigned = (total == 0) & (is_negative_zero(x) | is_negative_zero(b.data))
        slack = plus(slack, error + SIGN_ONLY * unsigned)
    return assembled(rounded, either(a.poison, b.poison), slack)


def is_on_grid(data: Data, bits: int) -> bool:
    """Whether every finite number is a multiple of 2**-bits."""
    scaled = data * 2.0**bits
    return not np.count_nonzero(abs(scaled - np.rint(scaled)) > 0)


def finish_sum(
    start: Array, total: Data, poison: Data | None, slack: Data | None, format_: FloatFormat
) -> Array:
    """`start` plus a sum that was formed in f64, rounded once."""
    result = add(start, Array(total, poison, slack), format_)
    if result.slack is None:
        return result
    # Among infinite terms, the finite ones and their errors do not count.
    settled = ~np.isfinite(start.data + total) & np.isfinite(result.slack)
    return assembled(result.data, result.poison, np.where(settled, 0.0, result.slack))


def summing_error(terms: Data, axes: tuple[int, ...], count: int) -> Data | None:
    """A bound on the error of summing in f64."""
    magnitude = abs(terms).sum(axes, keepdims=True)
    if is_on_grid(terms, 16) and magnitude.max() < 2.0**36:
        return None
    has_infinite_terms = ~np.isfinite(terms).all(axes, keepdims=True)
    return np.where(has_infinite_terms, 0.0, magnitude * (count * DOUBLE_EPSILON))


def last_places(result: Data, format_: FloatFormat, count: int = 1) -> Data:
    """So many units in the last place of each finite, non-zero element."""
    unit = np.maximum(abs(result) * format_.epsilon, format_.smallest)
    return np.where(np.isfinite(result) & (result != 0), count * unit, 0.0)


def carried(kernel: Kernel, operands: Sequence[Array], result: Data, format_: Format) -> Any:
    """The slack that operands pass on, from the corners of the box that they may lie in."""
    slacks = [if_any(operand.slack) for operand in operands]
    if all(slack is None for slack in slacks):
        return None
    sides = []
    is_loose = is_unbounded = np.zeros((), np.bool_)
    for operand, slack in zip(operands, slacks, strict=True):
        data = operand.data
        if slack is not None:
            is_loose = is_loose | (slack > 0)
            is_unbounded = is_unbounded | (np.isinf(slack) if data.dtype.kind == "f" else slack > 0)
        if slack is None or data.dtype.kind != "f":
            sides.append([data])
        else:
            reach = np.where(np.isfinite(data), slack + abs(np.spacing(data)), 0.0)
            sides.append([np.where(slack > 0, data + sign * reach, data) for sign in (-1, 1)])
    centre = np.asarray(kernel(*[operand.data for operand in operands]), np.float64)
    spread = np.zeros(())
    for corner in product(*sides):
        moved = np.asarray(kernel(*corner), np.float64)
        is_same = (moved == centre) | (np.isnan(moved) & np.isnan(centre))
        spread = np.maximum(spread, np.where(is_same, 0.0, abs(moved - centre)))
    if isinstance(format_, FloatFormat):
        spread = spread + is_loose * (last_places(result, format_) + SIGN_ONLY)
        is_unbounded = is_unbounded | (is_loose & np.isinf(result) & np.isfinite(centre))
    return np.where(is_unbounded | np.isnan(spread), np.inf, spread)
