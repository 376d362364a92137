"""The kinds of data that arguments are filled with.

Most are small whole numbers or sixteenths, on which one sum is exact in any order.
"""

import math
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from padopt.interpreter.formats import FloatFormat, Format, format_of
from padopt.interpreter.values import Data, Shape
from padopt.ir import DenseResourceAttr

PLAIN = ("fractions", "mixed", "negative", "positive", "infinite")
"""The kinds of data that every function is run on."""
FOR_FLOATS = ("halves", "one-nan", "one-infinity", "positive-fractions", "tiny")
"""The kinds of data that only make a difference for floats."""
FURTHER = ("wide", "constants", "lowest", "highest", "special", "sparse", "signs", "nan", "zero")
"""The optional kinds of data, which are tried as far as the effort allows."""
HARMLESS = ("positive", "indices", "bits", "zero")
"""The kinds of data that are likely to be valid as divisors, indices or sizes."""
IDS = "ids"
"""Any row of the table that an argument indexes, as token ids do. Other integers get bits."""

_FRACTIONS = ("fractions", "positive-fractions", "tiny", "one-nan", "one-infinity")
_HALVES = (2.5, -0.5, 1.5, -3.5, 0.5, -2.5, 3.5, -1.5, 4.5)


class Filling(NamedTuple):
    """What is known of an argument, apart from its shape."""

    format: Format
    fan_in: int = 1
    """For a weight, the number of terms in each sum that it takes part in."""
    constants: Sequence[float] = ()
    """The scalar constants of the two programs."""
    is_finite: bool = False
    """Whether infinities and NaNs are ruled out."""
    has_roots: bool = False
    """Whether the program takes roots or logarithms, so that a vector may be a variance."""
    rows: int = 0
    """For an argument that indexes a table of static size, the number of its rows."""


def fill(kind: str, shape: Shape, filling: Filling, seed: Sequence[int]) -> Data:
    """Generates an array of one kind of data, in the interpreter's representation."""
    random, format_ = np.random.default_rng(seed), filling.format
    is_float = isinstance(format_, FloatFormat)
    data: Data | float
    if is_float and kind in _FRACTIONS:
        data = _fractions(kind, shape, filling, random)
    elif is_float and kind == "halves":
        data = np.resize(np.roll(_HALVES, -sum(seed)), shape)
    elif is_float and kind == "wide":
        data = random.standard_normal(shape) * 2.0 ** random.integers(-4, 5, shape)
    elif kind == "wide" or (format_.width == 8 and kind in _FRACTIONS):
        # A quantized network uses the whole range of its bytes.
        data = random.integers(int(format_.lowest), int(format_.highest), shape, endpoint=True)
    elif format_.width == 1 and kind in ("negative", "positive"):
        data = kind == "negative"
    else:
        data = _whole_numbers(kind, shape, filling, random)
    with np.errstate(all="ignore"):
        return np.asarray(format_.fit(np.broadcast_to(data, shape).astype(format_.dtype)))


def edge_values(format_: Format) -> list[float]:
    """The values of a type at which arithmetic overflows or has a special case, oddest first."""
    if isinstance(format_, FloatFormat):
        tiny, normal = format_.smallest, format_.smallest / format_.epsilon
        finite = [format_.highest, format_.lowest, tiny, -0.0, 0.0, -tiny, normal, 1.0, -1.0]
        return [*finite, 2.0**format_.precision, math.inf, -math.inf, math.nan]
    low, high, root = format_.lowest, format_.highest, 1 << format_.width // 2
    numbers = [low, high, -1, 1, 0, low + 1, high - 1, high // 2 + 1, low // 2 - 1, root, -root]
    return [number for number in numbers if low <= number <= high]


def stand_in(resource: DenseResourceAttr) -> Data:
    """Weights for a resource that the file does not hold. They depend on its name and type."""
    shape = resource.type.shape
    terms = math.prod(shape) // max((*shape[:1], *shape[-1:], 1))
    filling = Filling(format_of(resource.type), max(terms, 1), has_roots=True)
    return fill("fractions", shape, filling, [zlib.crc32(ascii(resource.key).encode())])


def _nonzero(most: int, shape: Shape, random: np.random.Generator) -> Data:
    """Draws non-zero integers from -most to most."""
    numbers = random.integers(-most, most, shape, np.int8)
    return np.asarray(numbers + (numbers >= 0))


def _fractions(kind: str, shape: Shape, filling: Filling, random: np.random.Generator) -> Data:
    """Sixteenths, scaled so that a layer's results are about as large as its inputs."""
    numbers = _nonzero(16, shape, random)
    gain = 2 / math.sqrt(filling.fan_in)
    if kind in ("positive-fractions", "one-infinity"):
        numbers, gain = abs(numbers), 2 / filling.fan_in  # These terms do not cancel.
    elif filling.has_roots and sum(size > 1 for size in shape) == 1:
        numbers = abs(numbers)
    exponent = min(round(math.log2(gain)), 0) - 4 - 4 * (kind == "tiny")
    data = np.array(numbers * 2.0**exponent)
    if kind in ("one-nan", "one-infinity") and data.size and not filling.is_finite:
        data.flat[random.integers(data.size)] = np.nan if kind == "one-nan" else np.inf
    return data


def _whole_numbers(
    kind: str, shape: Shape, filling: Filling, random: np.random.Generator
) -> Data | float:
    format_, is_finite = filling.format, filling.is_finite
    is_float = isinstance(format_, FloatFormat)
    mixed = _nonzero(3 if is_float and format_.width == 16 else 9, shape, random)
    lowest, highest = format_.lowest, format_.highest
    if is_float:
        lowest, highest = (-1024.0, 1024.0) if is_finite else (-np.inf, np.inf)

    def sprinkled(numbers: Sequence[float], share: float | None = None) -> Data:
        # A few are enough: with many, every sum would be a NaN.
        share = share or max(0.3 * random.random() ** 3, min(0.5, 1.5 / max(mixed.size, 1)))
        return np.where(random.random(shape) < share, random.choice(numbers, shape), mixed)

    match kind:
        case "negative" | "positive":
            return -abs(mixed) if kind == "negative" else abs(mixed)
        case "lowest" | "highest" | "zero":
            return {"lowest": lowest, "highest": highest, "zero": 0}[kind]
        case "ids" if filling.rows:
            return random.integers(min(filling.rows, int(highest) + 1), size=shape)
        case "bits" | "indices" | "ids":
            return abs(mixed) % (4 if kind == "indices" else 2)
        case "signs":
            return np.sign(mixed)
        case "sparse":
            return sprinkled([0], 0.6)
        case "infinite":
            return sprinkled([lowest, highest])
        case "special":
            of_floats = [-0.0, 0.5 if is_finite else np.nan] * is_float
            return sprinkled([lowest, highest, 0, *of_floats])
        case "nan" if is_float and not is_finite:
            return np.nan
        case "constants":
            usable = [n for n in filling.constants if isinstance(n, float) == is_float]
            usable = [n for n in usable if math.isfinite(n) or not is_finite] or [0]
            beyond = [2 * n for n in usable if abs(n) < 2**30]
            return sprinkled([*usable, *usable, *beyond], 0.7)
    return mixed
