"""The laws of arithmetic that a proof may use on data. Constants are folded apart from these.

An op is named without its dialect. A test has the solver check each entry, in its theories of
floats and bit vectors. Any NaN counts as equal to any other.
"""

import math

NO_OVERFLOW = "index math does not overflow"
SIGN_OF_ZERO = "a sum of zeros may have either sign"
REORDERED_SUM = "the terms of a sum may be added in another order"
FINITE_DATA = "the arguments hold no infinity or NaN"

EXACTLY_ASSOCIATIVE = frozenset(
    {"addi", "muli", "andi", "ori", "xori", "maxsi", "minsi", "maxui", "minui"}
    | {"maximumf", "minimumf"}
)
"""A reduction by one of these gives the same in any order."""
COMMUTATIVE = EXACTLY_ASSOCIATIVE | {"addf", "mulf", "maxnumf", "minnumf"}

SOFTMAX_ROW = "softmax_row"
"""The step that adds one score to the running maximum and sum of a row of `linalg.softmax`."""

NEUTRAL: dict[str, float] = {
    **dict.fromkeys(["addi", "subi", "ori", "xori", "maxui", "shli", "shrsi", "shrui"], 0),
    **dict.fromkeys(["muli", "divsi", "divui", "floordivsi", "ceildivsi", "ceildivui"], 1),
    **dict.fromkeys(["andi", "minui"], -1),
    **dict.fromkeys(["mulf", "divf"], 1.0),
    **dict.fromkeys(["maxnumf", "minnumf"], math.nan),
    "addf": -0.0,
    "subf": 0.0,
    "maximumf": -math.inf,
    "minimumf": math.inf,
    SOFTMAX_ROW: -math.inf,
}
"""`x op c` is `x`. See `neutral_value` for the ops whose `c` depends on the width."""
NEUTRAL_BUT_FOR_SIGN = {"addf": 0.0, "subf": -0.0}
"""`x op c` is `x`, except that -0.0 becomes 0.0."""
ABSORBING = {"muli": 0, "andi": 0, "ori": -1}
"""`x op c` is `c`, unless `x` is poison."""
SELF_CANCELLING = frozenset({"subi", "xori"})
"""`x op x` is 0, unless `x` is poison."""
IDEMPOTENT = frozenset(
    {"andi", "ori", "maxsi", "minsi", "maxui", "minui"}
    | {"maximumf", "minimumf", "maxnumf", "minnumf"}
)
"""`x op x` is `x`."""
ZERO_IF_FINITE = "mulf"
"""`x op 0.0` is a zero of either sign if `x` is finite, and otherwise a NaN."""


def neutral_value(name: str, width: int) -> float | None:
    """The `c` for which `x op c` is always `x`."""
    lowest = -(1 << width - 1)
    return {"maxsi": lowest, "minsi": -lowest - 1}.get(name, NEUTRAL.get(name))


def is_same_number(a: float | None, b: float | None) -> bool:
    """Whether both are numbers, and equal with the sign of zero, or both NaN."""
    return a is not None and repr(a) == repr(b)
