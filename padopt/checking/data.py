"""The kinds of data that arguments are filled with.

Most are small whole numbers, on which sums are exact in any order.
"""

from collections.abc import Sequence

import numpy as np

from padopt.interpreter.formats import FloatFormat, Format
from padopt.interpreter.values import Data, Shape

ESSENTIAL = ("mixed", "negative", "positive", "infinite")
"""No function is called equal before it has been given each of these."""
KINDS = (
    *ESSENTIAL,
    *("wide", "lowest", "highest", "special", "constants", "sparse", "signs", "nan", "zero"),
)
HARMLESS = ("positive", "indices", "bits", "zero")
"""For integers that serve as divisors, indices or sizes."""


def fill(
    kind: str,
    shape: Shape,
    format_: Format,
    seed: Sequence[int],
    constants: Sequence[float] = (),
    finite: bool = False,
) -> Data:
    """`constants` are those of the program. `finite` rules out infinities and NaNs."""
    random = np.random.default_rng(seed)
    is_float = isinstance(format_, FloatFormat)
    most = 3 if is_float and format_.width == 16 else 9
    sizes = random.integers(1, most, shape, endpoint=True)
    mixed = sizes * (2 * random.integers(0, 2, shape) - 1)
    lowest, highest = format_.lowest, format_.highest
    if is_float:
        lowest, highest = (-1024.0, 1024.0) if finite else (-np.inf, np.inf)

    def sprinkled(numbers: Sequence[float], share: float | None = None) -> Data:
        # A few are enough: with many, every sum would be a NaN.
        share = share or max(0.3 * random.random() ** 3, min(0.5, 1.5 / max(mixed.size, 1)))
        return np.where(random.random(shape) < share, random.choice(numbers, shape), mixed)

    data: Data | float = mixed
    if kind in ("negative", "positive"):
        data = -sizes if kind == "negative" else sizes
    elif kind in ("lowest", "highest", "zero"):
        data = {"lowest": lowest, "highest": highest, "zero": 0}[kind]
    elif kind in ("bits", "indices"):
        data = sizes % (2 if kind == "bits" else 4)
    elif kind == "signs":
        data = np.sign(mixed)
    elif kind == "sparse":
        data = sprinkled([0], 0.6)
    elif kind == "infinite":
        data = sprinkled([lowest, highest])
    elif kind == "special":
        data = sprinkled([lowest, highest, 0, *([-0.0, 0.5 if finite else np.nan] * is_float)])
    elif kind == "nan" and is_float and not finite:
        data = np.nan
    elif kind == "constants":
        usable = [n for n in constants if isinstance(n, float) == is_float]
        data = sprinkled([n for n in usable if np.isfinite(n) or not finite] or [0], 0.7)
    elif kind == "wide" and is_float:
        data = random.standard_normal(shape) * 2.0 ** random.integers(-4, 5, shape)
    elif kind == "wide":
        data = random.integers(int(lowest), int(highest), shape, endpoint=True)
    if format_.width == 1 and kind in ("negative", "positive"):
        data = kind == "negative"
    with np.errstate(all="ignore"):
        return np.asarray(format_.fit(np.broadcast_to(data, shape).astype(format_.dtype)))
