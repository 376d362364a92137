"""Compares what two runs gave."""

from collections.abc import Sequence

import numpy as np

from padopt.interpreter.formats import FloatFormat, Format, format_of
from padopt.interpreter.ops.rounding import DOUBLE_EPSILON, plus
from padopt.interpreter.traps import RoundingDependent
from padopt.interpreter.values import Array, Data, format_shape
from padopt.ir import Type


def first_difference(
    old: Sequence[Array], new: Sequence[Array], observables: Sequence[tuple[str, Type]]
) -> str | None:
    """Raises RoundingDependent if rounding could explain each difference, but some are large."""
    is_unsteady = False
    for before, after, (name, type_) in zip(old, new, observables, strict=True):
        if before.shape != after.shape:
            shapes = format_shape(after.shape), format_shape(before.shape)
            return "{} has the shape {}, but should have {}".format(name, *shapes)
        format_ = format_of(type_)
        with np.errstate(all="ignore"):
            wrong, doubtful = _mismatches(before, after, format_)
        if wrong.any():
            place = tuple(np.argwhere(wrong)[0].tolist())
            got, wanted = (format_.spell(array.data[place]) for array in (after, before))
            if not before.shape:
                return f"{name} is {got}, but should be {wanted}"
            share = f"{np.count_nonzero(wrong)} of {wrong.size} elements differ"
            return f"element {list(place)} of {name} is {got}, but should be {wanted} ({share})"
        is_unsteady |= bool(doubtful.any())
    if is_unsteady:
        raise RoundingDependent
    return None


def _mismatches(before: Array, after: Array, format_: Format) -> tuple[Data, Data]:
    """The elements that surely differ, and those that may."""
    a, b = before.data, after.data
    differs = a != b
    if isinstance(format_, FloatFormat):
        differs = (differs | (np.signbit(a) != np.signbit(b))) & ~(np.isnan(a) & np.isnan(b))
    slack = plus(before.slack, after.slack)
    if slack is None or not differs.any():
        return differs, np.zeros((), np.bool_)
    if not isinstance(format_, FloatFormat):
        return differs & (slack == 0), differs
    distance = abs(a - b)
    is_explained = np.isinf(slack) | ((slack > 0) & (distance <= slack * (1 + 64 * DOUBLE_EPSILON)))
    scale = np.max(abs(a), where=np.isfinite(a), initial=0.0)
    is_small = np.isfinite(slack) & (distance <= scale * 2.0 ** -(format_.precision // 2))
    return differs & ~is_explained, differs & ~is_small
