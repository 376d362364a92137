"""Limits on the input, all far above real use. Input past one is refused before it costs much."""

import sys

MAX_NESTING = 500
"""The deepest nesting of regions, of brackets, of affine expressions and of aliases."""
MAX_NUMBER_LENGTH = 2000
MAX_ALIAS_EXPANSION = 1_000_000
"""How many characters aliases may add to one type or attribute, beyond the file's own length."""
MAX_RESULTS = 100_000
MAX_INTEGER_WIDTH = (1 << 24) - 1

TOO_DEEP = f"this nests deeper than the limit of {MAX_NESTING} levels"
TOO_LONG = f"this number is longer than the limit of {MAX_NUMBER_LENGTH} characters"


def allow_deep_recursion() -> None:
    """Raise the recursion limit: reading and printing take several frames for each level of
    nesting."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 40 * MAX_NESTING))
