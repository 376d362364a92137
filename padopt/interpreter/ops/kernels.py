"""The arithmetic of arith, index and math on arrays. Callers wrap or round each result."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from padopt.interpreter.formats import FloatFormat, IntegerFormat
from padopt.interpreter.fused import multiply_add
from padopt.interpreter.values import Data

Kernel = Callable[..., Any]


def _truncating_quotient(a: Data, b: Data) -> Any:
    return (a - np.fmod(a, b)) // b


def _ceiling_quotient(a: Data, b: Data) -> Any:
    return a // b + (a % b != 0)


def _bit_counts(count: Callable[[int, int], int]) -> Kernel:
    return lambda width, a: np.vectorize(lambda n: count(width, int(n)), otypes=[np.int64])(a)


SIGNED: dict[str, Kernel] = {
    "addi": np.add,
    "subi": np.subtract,
    "muli": np.multiply,
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "maxsi": np.maximum,
    "minsi": np.minimum,
    "divsi": _truncating_quotient,
    "floordivsi": np.floor_divide,
    "ceildivsi": _ceiling_quotient,
    "remsi": np.fmod,
    "shli": np.left_shift,
    "shrsi": np.right_shift,
    "absi": np.abs,
    "ipowi": lambda a, b: np.where((b >= 0) | (abs(a) == 1), a ** (abs(b) & 2**63 - 1), 0),
    "extsi": np.asarray,
    "trunci": np.asarray,
    "index_cast": np.asarray,
    "sitofp": np.asarray,
}
UNSIGNED: dict[str, Kernel] = {
    "maxui": np.maximum,
    "minui": np.minimum,
    "divui": np.floor_divide,
    "ceildivui": _ceiling_quotient,
    "remui": np.remainder,
    "shrui": np.right_shift,
    "extui": np.asarray,
    "index_castui": np.asarray,
    "uitofp": np.asarray,
}
BIT_COUNTS: dict[str, Kernel] = {
    "ctpop": _bit_counts(lambda width, n: n.bit_count()),
    "ctlz": _bit_counts(lambda width, n: width - n.bit_length()),
    "cttz": _bit_counts(lambda width, n: (n & -n).bit_length() - 1 if n else width),
}
DIVISIONS = ("divsi", "floordivsi", "ceildivsi", "remsi", "divui", "ceildivui", "remui")
SIGNED_DIVISIONS = DIVISIONS[:4]
"""These trap on the lowest integer and -1, as the machine's instruction does."""
BITWISE_FLOAT = ("bitcast", "negf", "absf", "copysign")
"""The ops that only move bits: they do not round, and they keep the payload of a NaN."""
CONVERSIONS = ("truncf", "sitofp", "uitofp")
"""The ops with a float result that round even in a wide run."""
ONE_BY_ONE = ("erf", "erfc", *BIT_COUNTS)
"""NumPy has no kernel for these, so Python is called for each element."""
SHIFTS = ("shli", "shrsi", "shrui")
INDEX_OPS = {
    **{name: f"{name}i" for name in ("add", "sub", "mul", "and", "or", "xor", "shl", "cmp")},
    **{
        f"{name}{sign}": f"{name}{sign}i"
        for name in ("div", "ceildiv", "rem", "max", "min", "shr")
        for sign in "su"
    },
    "floordivs": "floordivsi",
    "casts": "index_cast",
    "castu": "index_castui",
}
"""The op of arith that each op of the index dialect equals."""


def _ordering_zeros(choose: Kernel, is_negative: Kernel) -> Kernel:
    """Wraps a minimum or maximum so that -0.0 is less than 0.0, which NumPy leaves open."""

    def kernel(a: Data, b: Data) -> Data:
        chosen: Data = choose(a, b)
        if not (are_zeros := (a == 0) & (b == 0)).any():
            return chosen
        zero = np.where(is_negative(np.signbit(a), np.signbit(b)), -0.0, 0.0)
        return np.where(are_zeros, zero, chosen)

    return kernel


def _round_half_away(a: Data) -> Any:
    whole = np.trunc(a)
    return np.copysign(whole + np.sign(a) * (abs(a - whole) >= 0.5), a)


_maximum = _ordering_zeros(np.maximum, np.logical_and)
_minimum = _ordering_zeros(np.minimum, np.logical_or)


def _skipping_nan(choose: Kernel) -> Kernel:
    """Wraps a minimum or maximum so that it ignores a NaN operand, even a signalling one."""
    return lambda a, b: np.where(np.isnan(a), b, np.where(np.isnan(b), a, choose(a, b)))


EXACT_FLOAT: dict[str, Kernel] = {
    "mulf": np.multiply,
    "divf": np.divide,
    "remf": np.fmod,
    "negf": np.negative,
    "maximumf": _maximum,
    "minimumf": _minimum,
    "maxnumf": _skipping_nan(_maximum),
    "minnumf": _skipping_nan(_minimum),
    "extf": lambda a: a * 1.0,  # This quiets a signalling NaN.
    "truncf": np.asarray,
    "fptosi": np.trunc,
    "fptoui": lambda a: np.where(a >= 2.0**63, a - 2.0**64, np.trunc(a)),
    "absf": np.abs,
    "copysign": np.copysign,
    "ceil": np.ceil,
    "floor": np.floor,
    "trunc": np.trunc,
    "round": _round_half_away,
    "roundeven": np.rint,
    "sqrt": np.sqrt,
    "clampf": lambda a, low, high: _maximum(_minimum(a, high), low),
    "isnan": np.isnan,
    "isinf": np.isinf,
    "isfinite": np.isfinite,
}
APPROXIMATE_FLOAT: dict[str, Kernel] = {
    **{
        name: getattr(np, name)
        for name in ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt")
        + ("sin", "cos", "tan", "sinh", "cosh", "tanh")
    },
    **{
        f"a{name}": getattr(np, f"arc{name}")
        for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")
    },
    "powf": np.power,
    # An exponent past 2**53 would lose its parity, and so the sign, on its way to f64.
    "fpowi": lambda a, n: np.copysign(np.power(abs(a), n), np.where(n & 1, a, 1.0)),
    "erf": np.vectorize(math.erf, otypes=[np.float64]),
    "erfc": np.vectorize(math.erfc, otypes=[np.float64]),
}
"""Libraries differ in the last bits of these."""
FORMAT_DEPENDENT: dict[str, Callable[[FloatFormat], Kernel]] = {
    "fma": lambda format_: lambda a, b, c: multiply_add(a, b, c, format_.width),
    "rsqrt": lambda format_: lambda a: 1 / format_.fit(np.sqrt(a)),  # LLVM rounds twice.
    "isnormal": lambda format_: (
        lambda a: np.isfinite(a) & (abs(a) >= format_.smallest / format_.epsilon)
    ),
}
"""The ops whose kernel depends on the format of their operands."""
INEXACT = (*APPROXIMATE_FLOAT, "fma", "rsqrt")
"""The ops that a right rewrite may replace by ones that round otherwise."""

# In the order of the predicates' numbers.
INTEGER_PREDICATES = ("eq", "ne", "lt", "le", "gt", "ge", "lt", "le", "gt", "ge")
FIRST_UNSIGNED_PREDICATE = 6
_ORDERED: list[Kernel] = [
    np.equal,
    np.greater,
    np.greater_equal,
    np.less,
    np.less_equal,
    lambda a, b: (a < b) | (a > b),
]


def float_predicate(number: int) -> Kernel:
    """The kernel of the `arith.cmpf` predicate with this number.

    0 is false and 15 true. 1 to 6 fail on a NaN and 8 to 13 hold on one. 7 and 14 test for one.
    """

    def kernel(a: Data, b: Data) -> Any:
        unordered = np.isnan(a) | np.isnan(b)
        if number in (0, 7, 14, 15):
            return np.where(unordered, number >= 14, number in (7, 15))
        return _ORDERED[(number - 1) % 7](a, b) | (unordered & (number > 7))

    return kernel


def overflows(name: str, flag: str, source: IntegerFormat, target: IntegerFormat) -> Kernel:
    """A kernel that marks the elements on which an op overflows despite `nsw` or `nuw`."""
    low, high = (target.lowest, target.highest) if flag == "nsw" else (0, 2**target.width - 1)

    def kernel(*operands: Data) -> Any:
        read = [x if flag == "nsw" else source.to_bits(x) for x in operands]
        whole = [np.asarray(x).astype(object) for x in read]
        if name == "shli":
            whole[1] = np.asarray(np.clip(operands[1], 0, 64)).astype(object)
        exact = SIGNED[name](*whole)
        return np.asarray((exact < low) | (exact > high), np.bool_)

    return kernel
