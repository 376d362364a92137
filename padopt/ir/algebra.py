"""The laws of an op on scalars, as its row in a dialect states them.

Folds and `padopt.analysis.neutral` both read these, so each law is written down once.
"""

import math
from collections.abc import Callable
from enum import Enum, auto
from typing import Literal, NamedTuple

from padopt.ir.attributes import FloatAttr, IntegerAttr
from padopt.ir.interning import Type
from padopt.ir.types import IndexType, IntegerType

Number = IntegerAttr | FloatAttr


class Special(Enum):
    """A number that plays the same part in every type, such as the lowest."""

    ZERO = auto()
    NEGATIVE_ZERO = auto()
    ONE = auto()
    ALL_ONES = auto()
    LOWEST = auto()
    """The most negative integer, or -inf."""
    HIGHEST = auto()
    NAN = auto()

    def value_in(self, type_: Type) -> float:
        """The number in an integer or float type."""
        if self in _VALUES:
            return _VALUES[self]
        if isinstance(type_, IntegerType | IndexType):
            lowest = -(1 << type_.width >> 1)
            return lowest if self is Special.LOWEST else ~lowest
        return -math.inf if self is Special.LOWEST else math.inf

    def matches(self, number: object) -> bool:
        """Whether the attribute is this number. The sign of a zero is ignored."""
        if not isinstance(number, Number):
            return False
        if self is Special.NAN:
            return math.isnan(number.value)
        wanted = self.value_in(number.type)
        if isinstance(number, IntegerAttr):
            return number.unsigned == int(wanted) % (1 << number.type.width)
        return number.value == wanted


_VALUES = {
    Special.ZERO: 0,
    Special.NEGATIVE_ZERO: -0.0,
    Special.ONE: 1,
    Special.ALL_ONES: -1,
    Special.NAN: math.nan,
}

Operator = Literal[
    "add",
    "subtract",
    "multiply",
    "divide",
    "negate",
    "power",
    "multiply-add",
    "compare",
    "select",
    "extend",
    "look-up",
]
"""extend: to a wider type, keeping the value. look-up: in a tensor, at the other operands."""


class Algebra(NamedTuple):
    """What holds for an op whatever its operands are. The default states no law."""

    operator: Operator | None = None
    """What the op does, for the ops that an analysis has rules about."""
    neutral: Special | None = None
    """The right operand that leaves the left one as it is; either operand, if `is_combiner`."""
    neutral_without_nan: Special | None = None
    """Another neutral operand, provided that the other one is no NaN."""
    absorbing: Special | None = None
    """The operand that is the result, whatever the other one is."""
    is_combiner: bool = False
    """The op is commutative and, but for rounding, associative."""
    accumulates: tuple[str, int] | None = None
    """A combiner and an operand: `a - b` adds something to operand 0, as `arith.addf` does."""
    cancels_itself: bool = False
    """Two equal operands give zero."""
    keeps_zero: bool = False
    """An operand of zero gives a zero."""
    keeps_finite: bool = False
    """A finite operand gives a finite result."""
    converts_integer: bool = False
    """The result is the operand as a float, which is finite if the type has the range."""
    exact_result: Callable[[float], float | None] | None = None
    """For the operands at which every implementation of a unary op agrees, the result."""
    integer_division: Literal["signed", "unsigned"] | None = None
    """A divisor of zero is undefined, and so is the lowest signed number divided by -1."""
    may_poison: bool = False
    """Some operands give poison, even if the op has no flags."""
