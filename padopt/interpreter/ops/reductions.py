"""Folds whole axes at once, for the bodies that combine a term with their output."""

import math
from typing import Any

import numpy as np

from padopt.interpreter.formats import FloatFormat, Format
from padopt.interpreter.ops import kernels, rounding
from padopt.interpreter.ops.rounding import DOUBLE_EPSILON
from padopt.interpreter.values import Array, Data, assembled, either

Axes = tuple[int, ...]

_FLOAT_EXTREMA = {
    "maximumf": np.maximum,
    "minimumf": np.minimum,
    "maxnumf": np.fmax,
    "minnumf": np.fmin,
}
_OF_INTEGERS = ("addi", "muli", "andi", "ori", "xori", "maxsi", "minsi", "maxui", "minui")
COMBINERS = ("addf", "mulf", *_FLOAT_EXTREMA, *_OF_INTEGERS)


def fold(name: str, start: Array, terms: Array, axes: Axes, format_: Format) -> Array:
    """Combine `start`, which has size 1 along `axes`, with all of `terms`."""

    def along(function: Any, data: Data | None) -> Any:
        return None if data is None else function.reduce(data, axes, keepdims=True)

    poison = along(np.logical_or, terms.poison)
    count = math.prod(terms.shape[axis] for axis in axes)
    if name == "addf":
        assert isinstance(format_, FloatFormat)
        error = rounding.summing_error(terms.data, axes, count)
        slack = rounding.plus(along(np.add, terms.slack), error)
        total = terms.data.sum(axes, keepdims=True, initial=-0.0)
        return rounding.finish_sum(start, total, poison, slack, format_)
    slack = rounding.plus(start.slack, along(np.maximum, terms.slack))
    if name == "mulf":
        assert isinstance(format_, FloatFormat)
        data = format_.fit(start.data * along(np.multiply, terms.data))
        slack = _product_slack(start, terms, axes, data, format_)
    elif name in _FLOAT_EXTREMA:
        best = along(_FLOAT_EXTREMA[name], terms.data)
        if not best.all():
            wanted = -0.0 if name.startswith("min") else 0.0
            has_it = along(
                np.logical_or, (terms.data == 0) & (np.signbit(terms.data) == np.signbit(wanted))
            )
            best = np.where(best == 0, np.where(has_it, wanted, -wanted), best)
        data = kernels.EXACT_FLOAT[name](start.data, best)
    else:
        combine = kernels.UNSIGNED.get(name) or kernels.SIGNED[name]
        read = format_.to_bits if name in kernels.UNSIGNED else np.asarray
        data = format_.fit(combine(read(start.data), along(combine, read(terms.data))))
        slack = None if slack is None else np.where(slack > 0, np.inf, 0.0)
    return assembled(data, either(start.poison, poison), slack)


def _product_slack(
    start: Array, terms: Array, axes: Axes, result: Data, format_: FloatFormat
) -> Data:
    """Products depend on their order too, unless every part of one is a small whole number."""
    count = math.prod(terms.shape[axis] for axis in axes) + 1
    growth = relative = np.zeros(())
    is_whole = np.ones((), np.bool_)
    for factor in (start, terms):
        size = abs(factor.data)
        bits = np.where(np.isfinite(size) & (size > 0), abs(np.log2(size)), 0.0)
        growth = growth + bits.sum(axes, keepdims=True)
        is_whole = is_whole & (size == np.rint(size)).all(axes, keepdims=True)
        if factor.slack is not None:
            share = np.where(factor.slack > 0, factor.slack / size, 0.0)
            relative = relative + share.sum(axes, keepdims=True)
    is_exact = is_whole & (growth < format_.precision)
    slack = ~is_exact * rounding.last_places(result, format_, count)
    slack = slack + np.nan_to_num(abs(result), posinf=0) * np.expm1(relative)
    may_overflow = growth >= math.log2(format_.highest) - 2
    return np.where(may_overflow | ~np.isfinite(slack), np.inf, slack)


def contract(start: Array, x: Array, y: Array, axes: Axes, format_: Format) -> Array | None:
    """`start` plus the sum of x * y, by matrix products. None where those would not be faithful."""
    if x.data.ndim != y.data.ndim or any(x.shape[axis] != y.shape[axis] for axis in axes):
        return None
    if x.poison is not None or y.poison is not None:
        return None
    kept = [axis for axis in range(x.data.ndim) if axis not in axes]
    batch = [axis for axis in kept if x.shape[axis] == y.shape[axis]]
    rows = [axis for axis in kept if x.shape[axis] > y.shape[axis]]
    columns = [axis for axis in kept if x.shape[axis] < y.shape[axis]]
    order = [*batch, *rows, *columns, *axes]

    def stacked(data: Data, *parts: Any) -> Data:
        sizes = [math.prod(data.shape[axis] for axis in part) for part in parts]
        return np.moveaxis(
            data, [a for part in parts for a in part], range(sum(map(len, parts)))
        ).reshape(sizes)

    def product(a: Data, b: Data) -> Data:
        flat: Data = stacked(a, batch, rows, axes) @ stacked(b, batch, axes, columns)
        sizes = [1 if axis in axes else max(x.shape[axis], y.shape[axis]) for axis in order]
        return flat.reshape(sizes).transpose(np.argsort(order))

    if not isinstance(format_, FloatFormat):
        if any(array.slack is not None for array in (start, x, y)):
            return None
        return assembled(format_.fit(start.data + product(x.data, y.data)), start.poison, None)
    sizes = [np.nan_to_num(abs(array.data), posinf=0) for array in (x, y)]
    largest, count = sizes[0].max() * sizes[1].max(), math.prod(x.shape[axis] for axis in axes)
    if not largest * count < format_.highest:
        return None
    slack = None
    is_whole = rounding.is_on_grid(x.data, 0) and rounding.is_on_grid(y.data, 0)
    if not (is_whole and largest <= 2**format_.precision and largest * count < 2**53):
        # The body would have rounded each product.
        slack = product(*sizes) * (format_.epsilon + count * DOUBLE_EPSILON)
        slack += count * format_.smallest
    if x.slack is not None or y.slack is not None:
        x_slack, y_slack = (np.zeros(a.shape) if a.slack is None else a.slack for a in (x, y))
        passed = product(sizes[0] + x_slack, y_slack) + product(x_slack, sizes[1])
        slack = rounding.plus(slack, np.where(np.isnan(passed), np.inf, passed))
    return rounding.finish_sum(start, product(x.data, y.data), None, slack, format_)
