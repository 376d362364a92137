"""Binary float formats: exact conversion to and from bits, and LLVM's decimal spelling."""

import math
from typing import Literal, NamedTuple


class FloatFormat(NamedTuple):
    exponent_bits: int
    fraction_bits: int
    bias: int
    # Which bit patterns are not finite numbers.
    specials: Literal["ieee", "all-ones", "minus-zero", "none"] = "ieee"
    signed: bool = True
    stores_leading_bit: bool = False

    @property
    def width(self) -> int:
        return self.signed + self.exponent_bits + self.stores_leading_bit + self.fraction_bits

    @property
    def _exponent_shift(self) -> int:
        return self.fraction_bits + self.stores_leading_bit

    @property
    def _sign_bit(self) -> int:
        return 1 << (self.exponent_bits + self._exponent_shift)

    def _assemble(self, negative: bool, magnitude: int) -> int:
        """Bits from a magnitude that is laid out with an implicit leading bit."""
        if self.stores_leading_bit:
            exponent, fraction = divmod(magnitude, 1 << self.fraction_bits)
            magnitude = ((exponent << 1 | bool(exponent)) << self.fraction_bits) | fraction
        if not self.signed or (magnitude == 0 and self.specials == "minus-zero"):
            return magnitude
        return magnitude | self._sign_bit * negative

    def _largest_finite(self) -> int:
        ones = (1 << (self.exponent_bits + self.fraction_bits)) - 1
        return ones - {"ieee": 1 << self.fraction_bits, "all-ones": 1}.get(self.specials, 0)

    def _overflow(self, negative: bool) -> int:
        if self.specials == "minus-zero":
            return self._sign_bit
        return self._assemble(negative, self._largest_finite() + (self.specials != "none"))

    def round(
        self, negative: bool, numerator: int, denominator: int, mode: str = "to_nearest_even"
    ) -> int:
        """The bits for a sign and a non-negative ratio, in one of arith's rounding modes."""
        if numerator == 0:
            return self._assemble(negative, 0)
        exponent = numerator.bit_length() - denominator.bit_length()
        if numerator << max(-exponent, 0) < denominator << max(exponent, 0):
            exponent -= 1
        exponent = max(exponent, bool(self.fraction_bits) - self.bias)
        shift = self.fraction_bits - exponent
        denominator <<= max(-shift, 0)
        whole, rest = divmod(numerator << max(shift, 0), denominator)
        truncates = mode in ("toward_zero", "upward" if negative else "downward")
        if mode == "to_nearest_even":
            whole += 2 * rest > denominator or (2 * rest == denominator and whole & 1)
        elif not truncates:
            whole += 2 * rest >= denominator if mode == "to_nearest_away" else rest > 0
        magnitude = max(((exponent + self.bias - 1) << self.fraction_bits) + whole, 0)
        if magnitude > self._largest_finite() and not truncates:
            return self._overflow(negative)
        return self._assemble(negative, min(magnitude, self._largest_finite()))

    def encode(self, value: float) -> int:
        negative = math.copysign(1.0, value) < 0
        if math.isnan(value) and self.specials == "ieee":
            return self._overflow(negative) | 1 << (self.fraction_bits - 1)
        if not math.isfinite(value):
            return self._overflow(negative)
        return self.round(negative, *abs(value).as_integer_ratio())

    def _split(self, bits: int) -> tuple[int, int] | float:
        """The magnitude as significand and power of two, or else infinity or NaN."""
        magnitude = bits & (self._sign_bit - 1)
        exponent = magnitude >> self._exponent_shift
        fraction = bits & ((1 << self.fraction_bits) - 1)
        if self.specials == "ieee" and exponent == (1 << self.exponent_bits) - 1:
            return math.nan if fraction else math.inf
        if self.specials == "all-ones" and magnitude == self._sign_bit - 1:
            return math.nan
        if self.specials == "minus-zero" and bits == self._sign_bit:
            return math.nan
        if exponent == 0 and self.fraction_bits:
            return fraction, 1 - self.bias - self.fraction_bits
        return fraction | 1 << self.fraction_bits, exponent - self.bias - self.fraction_bits

    def decode(self, bits: int) -> float:
        """The value as a Python float, which is exact for formats up to f64."""
        parts = self._split(bits)
        try:
            magnitude = parts if isinstance(parts, float) else math.ldexp(*parts)
        except OverflowError:
            magnitude = math.inf
        return -magnitude if bits & self._sign_bit else magnitude

    def spell(self, bits: int) -> str:
        """The literal: six digits if they read back exactly, else all that are needed, else hex."""
        parts = self._split(bits)
        if isinstance(parts, float):
            return f"0x{bits:X}"
        negative = bool(bits & self._sign_bit)
        sign = "-" * negative
        digits, power = _decimal(*parts, precision=6)
        ratio = int(digits) * 10 ** max(power, 0), 10 ** max(-power, 0)
        if self.round(negative, *ratio) == bits:
            return f"{sign}{digits[0]}.{digits[1:]:0<6}e{power + len(digits) - 1:+03}"
        text = _spell_fully(*parts, precision=2 + (self.fraction_bits + 1) * 59 // 196)
        return sign + text if "." in text else f"0x{bits:X}"


def _decimal(significand: int, exponent: int, precision: int) -> tuple[str, int]:
    """A number's decimal digits and power of ten. Like LLVM, it truncates before it rounds."""
    if significand == 0:
        return "0", 0
    zeros = (significand & -significand).bit_length() - 1
    significand, exponent = significand >> zeros, exponent + zeros
    number = significand << exponent if exponent >= 0 else significand * 5**-exponent
    dropped = max(number.bit_length() - (precision * 196 + 58) // 59, 0) * 59 // 196
    digits, power = str(number // 10**dropped), min(exponent, 0) + dropped
    if len(digits) > precision:
        power += len(digits) - precision
        digits = str(int(digits[:precision]) + (digits[precision] >= "5"))
    kept = digits.rstrip("0")
    return kept, power + len(digits) - len(kept)


def _spell_fully(significand: int, exponent: int, precision: int) -> str:
    digits, power = _decimal(significand, exponent, precision)
    whole = len(digits) + power
    if power > 3 or whole > precision or whole < -2:
        return f"{digits[0]}.{digits[1:] or 0}E{whole - 1:+}"
    if power >= 0:
        return digits + "0" * power
    return f"{digits[:whole]}.{digits[whole:]}" if whole > 0 else f"0.{'0' * -whole}{digits}"


FLOAT_FORMATS = {
    "f16": FloatFormat(5, 10, 15),
    "bf16": FloatFormat(8, 7, 127),
    "tf32": FloatFormat(8, 10, 127),
    "f32": FloatFormat(8, 23, 127),
    "f64": FloatFormat(11, 52, 1023),
    "f80": FloatFormat(15, 63, 16383, stores_leading_bit=True),
    "f128": FloatFormat(15, 112, 16383),
    "f8E5M2": FloatFormat(5, 2, 15),
    "f8E4M3": FloatFormat(4, 3, 7),
    "f8E3M4": FloatFormat(3, 4, 3),
    "f8E4M3FN": FloatFormat(4, 3, 7, "all-ones"),
    "f8E5M2FNUZ": FloatFormat(5, 2, 16, "minus-zero"),
    "f8E4M3FNUZ": FloatFormat(4, 3, 8, "minus-zero"),
    "f8E4M3B11FNUZ": FloatFormat(4, 3, 11, "minus-zero"),
    "f8E8M0FNU": FloatFormat(8, 0, 127, "all-ones", signed=False),
    "f6E2M3FN": FloatFormat(2, 3, 1, "none"),
    "f6E3M2FN": FloatFormat(3, 2, 3, "none"),
    "f4E2M1FN": FloatFormat(2, 1, 1, "none"),
}
