"""Compares the results of two runs, within the rounding that wide runs measure.

Results that are equal bit for bit agree. Otherwise both functions are run again, wide (see
`interpreter.rounding`). An element is wrong if it differs in both pairs of runs, by more than
their *noise*: how far each function's result lies from its own wide result. If the wide runs met
nothing that a right rewrite could change, every difference is wrong.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from padopt.interpreter.formats import FloatFormat, format_of
from padopt.interpreter.traps import RoundingDependent
from padopt.interpreter.values import Array, Data, format_shape
from padopt.ir import Type

_MOST_EXCUSED = 2.0**-15
"""The share of a result's mean size by which the wide runs may differ, and still agree."""


class Results(NamedTuple):
    """What the original and the rewritten function gave on one input."""

    old: Sequence[Array]
    new: Sequence[Array]

    def are_identical(self) -> bool:
        return all(
            old.shape == new.shape and _is_same(old.data, new.data).all()
            for old, new in zip(self.old, self.new, strict=True)
        )


def first_difference(
    results: Results, wide: Results | None, observables: Sequence[tuple[str, Type]]
) -> str | None:
    """Describes the first wrong element. Without `wide`, there is no tolerance.

    Raises RoundingDependent if no element is surely wrong, but the noise could hide a fault.
    """
    is_doubtful = False
    for n, (name, type_) in enumerate(observables):
        old, new = results.old[n].data, results.new[n].data
        if wide and (wide.old[n].shape, wide.new[n].shape) != (old.shape, new.shape):
            is_doubtful = True
            continue
        if old.shape != new.shape:
            shapes = format_shape(new.shape), format_shape(old.shape)
            return "{} has the shape {}, but should have {}".format(name, *shapes)
        format_, wrong = format_of(type_), ~_is_same(old, new)
        if wide and wrong.any():
            runs = old, new, wide.old[n].data, wide.new[n].data
            with np.errstate(all="ignore"):
                if isinstance(format_, FloatFormat):
                    wrong, has_doubts = _judge_floats(*runs, format_)
                else:
                    wrong, has_doubts = _judge_integers(*runs)
            is_doubtful |= has_doubts
        if wrong.any():
            place = tuple(np.argwhere(wrong)[0].tolist())
            got, wanted = format_.spell(new[place]), format_.spell(old[place])
            if not old.shape:
                return f"{name} is {got}, but should be {wanted}"
            share = f"{np.count_nonzero(wrong)} of {wrong.size} elements differ"
            return f"element {list(place)} of {name} is {got}, but should be {wanted} ({share})"
    if is_doubtful:
        raise RoundingDependent
    return None


def _is_same(a: Data, b: Data) -> Data:
    """Marks the elements whose bits are equal. Any NaN counts as equal to any other."""
    is_same: Data = a.view(np.int64) == b.view(np.int64)
    if a.dtype.kind == "f" and not is_same.all():
        return is_same | (np.isnan(a) & np.isnan(b))
    return is_same


def _distance(a: Data, b: Data) -> Data:
    distance = abs(a - b)
    return np.where(_is_same(a, b), 0.0, np.where(np.isnan(distance), np.inf, distance))


def _judge_integers(old: Data, new: Data, wide_old: Data, wide_new: Data) -> tuple[Data, bool]:
    """Returns the wrong elements, and whether rounded floats leave others in doubt."""
    differs = old != new
    wrong = differs & (old == wide_old) & (new == wide_new)
    return wrong, bool((differs & (wide_old != wide_new)).any() or differs.mean() > 0.5)


def _judge_floats(
    old: Data, new: Data, wide_old: Data, wide_new: Data, format_: FloatFormat
) -> tuple[Data, bool]:
    """Returns the wrong elements, and whether rounding leaves others in doubt."""
    distance, wide_distance = _distance(old, new), _distance(wide_old, wide_new)
    noise = _distance(old, wide_old) + _distance(new, wide_new)
    is_finite = np.isfinite(wide_old)
    size = np.where(is_finite, abs(wide_old), 0.0)
    mean_size = size.sum() / max(np.count_nonzero(is_finite), 1)
    last_place = np.maximum(size * format_.epsilon, format_.smallest)
    is_small = wide_distance <= np.maximum(mean_size * _MOST_EXCUSED, last_place)
    # One element's noise may be small by chance, so the others have a say: the noisiest of them
    # where the difference is small anyway, and their mean where it is not.
    finite_noise = np.where(np.isfinite(noise), noise, 0.0)
    pooled = np.where(is_small, 4 * finite_noise.max(), 8 * finite_noise.mean())
    wrong = np.minimum(distance, wide_distance) > 4 * noise + pooled + 4 * last_place
    is_steady = _is_same(old, wide_old) & _is_same(new, wide_new)
    wrong |= (old == new) & ~_is_same(old, new) & is_steady  # Zeros of fixed, opposite signs.
    is_far = distance > np.maximum(size, mean_size) * 2.0 ** -(format_.precision // 2)
    return wrong, bool(((distance > 0) & ~is_small).any() or is_far.mean() > 0.5)
