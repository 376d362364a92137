"""The abstract domain on which linalg bodies are evaluated."""

import math
from typing import NamedTuple

from padopt.ir import ArrayAttr, Attribute, IntegerAttr, Value, constant_of
from padopt.ir.algebra import Number, Special


class AbstractScalar(NamedTuple):
    """What is known about a scalar. The default is nothing: it may even be poison."""

    number: Number | None = None
    identity: object = None
    """Scalars with equal identities other than None are equal."""
    is_real: bool = False
    """Whether it is data, not padding.

    All real scalars occur together in some original iteration.
    """
    is_defined: bool = False
    """Whether it is neither poison nor uninitialised. A factor of zero does not cancel those."""
    is_finite: bool = False
    is_zero: bool = False
    """Whether it is a zero of either sign."""

    @classmethod
    def of_constant(cls, constant: Attribute | None) -> "AbstractScalar":
        """What is known about a number or a complex pair; nothing about anything else."""
        if isinstance(constant, Number):
            is_finite = isinstance(constant, IntegerAttr) or math.isfinite(constant.value)
            return cls(constant, constant, False, True, is_finite, Special.ZERO.matches(constant))
        if not isinstance(constant, ArrayAttr):
            return cls()
        is_zero = all(map(Special.ZERO.matches, constant.items))
        return cls(is_defined=True, is_finite=is_zero, is_zero=is_zero)

    @classmethod
    def of_value(cls, value: Value) -> "AbstractScalar":
        """What is known about an SSA value, which is nothing unless it is a constant."""
        return cls.of_constant(constant_of(value))

    def equals(self, special: Special | None) -> bool:
        """Whether the scalar is known to be that number. The sign of a zero is ignored."""
        if special in (Special.ZERO, Special.NEGATIVE_ZERO):
            return self.is_zero
        return special is not None and special.matches(self.number)

    def is_same(self, other: "AbstractScalar") -> bool:
        return self.identity is not None and self.identity == other.identity
