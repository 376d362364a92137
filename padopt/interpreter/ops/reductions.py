"""Reduces whole axes at once, for the linalg bodies that combine a term with their output."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from padopt.interpreter.formats import FloatFormat, Format
from padopt.interpreter.ops import kernels
from padopt.interpreter.rounding import Rounding
from padopt.interpreter.traps import RoundingDependent
from padopt.interpreter.values import Array, Data, Shape, assembled, either

Axes = tuple[int, ...]

_FLOAT_EXTREMA = {
    "maximumf": np.maximum,
    "minimumf": np.minimum,
    "maxnumf": np.fmax,
    "minnumf": np.fmin,
}
_OF_INTEGERS = ("addi", "muli", "andi", "ori", "xori", "maxsi", "minsi", "maxui", "minui")
COMBINERS = ("addf", "mulf", *_FLOAT_EXTREMA, *_OF_INTEGERS)
_NEUTRAL = {
    "addf": -0.0,
    "mulf": 1.0,
    "maximumf": -math.inf,
    "minimumf": math.inf,
    "maxnumf": math.nan,
    "minnumf": math.nan,
    "muli": 1,
    "andi": -1,
    "minui": -1,
}
_FEWEST_INTEGERS_FOR_BLAS = 1 << 10


def _any_poison(array: Array, axes: Axes) -> Any:
    return None if array.poison is None else array.poison.any(axes, keepdims=True)


def neutral_term(name: str, format_: Format) -> float:
    """The number that changes nothing under `arith.NAME`."""
    return (_NEUTRAL | {"maxsi": format_.lowest, "minsi": format_.highest}).get(name, 0)


def masked(name: str, terms: Array, condition: Array, format_: Format) -> Array:
    """The terms, with one that changes nothing under `arith.NAME` where the condition is false."""
    counts = np.broadcast_to(condition.data != 0, terms.shape)
    data = np.where(counts, terms.data, neutral_term(name, format_))
    poison = either(condition.poison, None if terms.poison is None else terms.poison & counts)
    return assembled(data, None if poison is None else np.broadcast_to(poison, terms.shape))


def reduce_axes(
    name: str, start: Array, terms: Array, axes: Axes, format_: Format, rounding: Rounding
) -> Array:
    """Combines `start`, which has size 1 along `axes`, with all of `terms` by `arith.NAME`."""

    def along(function: Any, data: Data, **options: float) -> Any:
        return function.reduce(data, axes, keepdims=True, **options)

    if not isinstance(format_, FloatFormat):
        combine = kernels.UNSIGNED.get(name) or kernels.SIGNED[name]
        read = format_.to_bits if name in kernels.UNSIGNED else np.asarray
        data = format_.fit(combine(read(start.data), along(combine, read(terms.data))))
    elif name == "addf":
        data = rounding.sum(
            start.data, [terms.data], lambda x: along(np.add, x, initial=-0.0), format_
        )
    elif name == "mulf":
        if rounding.is_wide:
            exponents = along(np.add, abs(np.frexp(terms.data)[1])) + abs(np.frexp(start.data)[1])
            if exponents.max() > 1000:
                raise RoundingDependent  # In some order, the product overflows even an f64.
        data = rounding.approximate(start.data * along(np.multiply, terms.data), format_)
    else:
        best = along(_FLOAT_EXTREMA[name], terms.data)
        if not best.all():
            wanted = -0.0 if name.startswith("min") else 0.0
            is_wanted = (terms.data == 0) & (np.signbit(terms.data) == np.signbit(wanted))
            has_it = along(np.logical_or, is_wanted)
            best = np.where(best == 0, np.where(has_it, wanted, -wanted), best)
        data = kernels.EXACT_FLOAT[name](start.data, best)
    return assembled(data, either(start.poison, _any_poison(terms, axes)))


class Contraction:
    """A sum of products as one batched matrix product, given the loops that each factor uses."""

    def __init__(
        self, loop_count: int, left: Collection[int], right: Collection[int], summed: Axes
    ) -> None:
        kept = [loop for loop in range(loop_count) if loop not in summed]
        batch = [loop for loop in kept if (loop in left) == (loop in right)]
        rows = [loop for loop in kept if loop in left and loop not in right]
        columns = [loop for loop in kept if loop in right and loop not in left]
        self.summed = summed
        self.loops = [(*batch, *rows, *summed), (*batch, *columns, *summed), tuple(kept)]
        """The loops along which the left factor, the right factor and the result have a size."""
        self._groups = batch, rows, columns, summed
        self._left_order = [*batch, *rows, *summed, *columns]
        self._right_order = [*batch, *summed, *columns, *rows]
        self._result_order = [*batch, *rows, *columns, *summed]
        self._to_loop_order = sorted(range(loop_count), key=self._result_order.__getitem__)

    def run(
        self, start: Array, x: Array, y: Array, sizes: Shape, format_: Format, rounding: Rounding
    ) -> Array:
        """`start` plus the sum of `x * y`, over loops of the given sizes."""
        b, m, n, k = [math.prod([sizes[loop] for loop in group]) for group in self._groups]
        shape = [1 if loop in self.summed else sizes[loop] for loop in self._result_order]
        x, y = (
            factor.broadcast_to(tuple([s if at in loops else 1 for at, s in enumerate(sizes)]))
            for factor, loops in ((x, self.loops[0]), (y, self.loops[1]))
        )
        left = x.data.transpose(self._left_order).reshape(b, m, k)
        right = y.data.transpose(self._right_order).reshape(b, k, n)

        def product(first: Data, second: Data) -> Data:
            flat: Data = first @ second
            return flat.reshape(shape).transpose(self._to_loop_order)

        if isinstance(format_, FloatFormat):
            data = rounding.sum(start.data, [left, right], product, format_)
        else:
            if left.size >= _FEWEST_INTEGERS_FOR_BLAS:
                # NumPy has no fast product of integers, and f64 is exact on small ones.
                floats = left.astype(np.float64), right.astype(np.float64)
                if abs(floats[0]).max() * abs(floats[1]).max() * k < 2.0**53:
                    left, right = floats
            data = format_.fit(start.data + product(left, right).astype(np.int64, copy=False))
        poison = either(_any_poison(x, self.summed), _any_poison(y, self.summed))
        return assembled(data, either(start.poison, poison))
