"""Element types: wrapping, rounding, and the bits of numbers."""

from functools import cache

import numpy as np

from padopt.interpreter.fused import integer_to_odd
from padopt.interpreter.traps import Unsupported
from padopt.interpreter.values import Array, Data, Shape
from padopt.ir import FloatType, IndexType, IntegerType, Type, element_of


class IntegerFormat:
    dtype = np.int64

    def __init__(self, width: int, shows_unsigned: bool = False) -> None:
        self.width = width
        self.shows_unsigned = shows_unsigned
        self.lowest = -(1 << width - 1)
        self.highest = (1 << width - 1) - 1

    def fit(self, data: Data) -> Data:
        """Wraps numbers around to the width."""
        unused = 64 - self.width
        data = data.astype(np.int64, copy=False)
        return data << unused >> unused if unused else data

    def to_bits(self, data: Data) -> Data:
        """The numbers, read as unsigned."""
        return data.astype(np.uint64) & np.uint64((1 << self.width) - 1)

    from_bits = fit

    def spell(self, number: float) -> str:
        if self.width == 1:
            return "true" if number else "false"
        return str(int(number) % (1 << self.width) if self.shows_unsigned else int(number))


class FloatFormat:
    dtype = np.float64

    def __init__(self, type_: FloatType) -> None:
        self.width = type_.width
        self.precision = type_.format.fraction_bits + 1
        self.epsilon = 2.0 ** (1 - self.precision)
        self.highest = (2 - self.epsilon) * 2.0**type_.format.bias
        self.lowest = -self.highest
        self.smallest = 2.0 ** (1 - type_.format.bias) * self.epsilon
        # NumPy has no bf16, which is the upper half of an f32.
        self.is_halved = type_.name == "bf16"
        self.carrier = np.dtype("f4" if self.is_halved else f"f{self.width // 8}")

    def fit(self, data: Data) -> Data:
        """Rounds numbers to the nearest of the format, with ties to even."""
        if self.is_halved:
            data = integer_to_odd(data) if data.dtype.kind in "iu" else data
            unit = np.maximum(np.ldexp(1.0, np.frexp(data)[1] - self.precision), self.smallest)
            data = np.rint(data / unit) * unit
        return data.astype(self.carrier, copy=False).astype(np.float64, copy=False)

    def to_bits(self, data: Data) -> Data:
        """The encodings of the numbers. A NaN keeps its sign and payload, even a signalling one."""
        narrow = self.fit(data).astype(self.carrier).view(f"u{self.carrier.itemsize}")
        bits = narrow.astype(np.uint64) >> np.uint64(16 * self.is_halved)
        if not (is_nan := np.isnan(data)).any():
            return bits
        # The conversion has set the quiet bit, so take that bit from the f64.
        quiet = np.uint64(1 << self.precision - 2)
        kept = np.asarray(data).view(np.uint64) >> np.uint64(53 - self.precision) & quiet
        return np.where(is_nan, bits & ~quiet | kept, bits)

    def from_bits(self, bits: Data) -> Data:
        """The numbers with these encodings. It is the inverse of `to_bits`, also for NaNs."""
        bits = bits.astype(np.uint64)
        narrow = (bits << np.uint64(16 * self.is_halved)).astype(f"u{self.carrier.itemsize}")
        with np.errstate(invalid="ignore"):
            data = np.asarray(narrow.view(self.carrier).astype(np.float64))
        if not (is_nan := np.isnan(data)).any():
            return data
        quiet, wide = np.uint64(1 << 51), data.view(np.uint64)
        kept = bits << np.uint64(53 - self.precision) & quiet
        return np.where(is_nan, wide & ~quiet | kept, wide).view(np.float64)

    def spell(self, number: float) -> str:
        return str(self.carrier.type(number))


Format = IntegerFormat | FloatFormat


@cache
def format_of(type_: Type) -> Format:
    """The format of a scalar type, or of the elements of a container."""
    element = element_of(type_)
    if isinstance(element, IndexType):
        return IntegerFormat(64)
    if isinstance(element, IntegerType) and 1 <= element.width <= 64:
        return IntegerFormat(element.width, element.sign == "u")
    if isinstance(element, FloatType) and element.name in ("f16", "bf16", "f32", "f64"):
        return FloatFormat(element)
    raise Unsupported(f"the interpreter has no type {element}")


def uninitialised(shape: Shape, format_: Format) -> Array:
    """A read-only array of poison, which takes no memory."""
    strides = (0,) * len(shape)
    data = np.ndarray(shape, format_.dtype, bytes(8), strides=strides)
    return Array(data, np.ndarray(shape, np.bool_, b"\x01", strides=strides))
