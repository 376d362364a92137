"""Builds the choice of the smallest bucket that fits, as one flat chain of branches.

    if %length <= 32 and %batch <= 1 {...} else if %length <= 32 {...} else if ... else {...}

Two other forms are avoided for the sake of IREE 3.14. It refuses an `scf.index_switch` whose result
has a dynamic shape. And if two branches end in the same dynamic work after a branch or an
assertion, its VM merges those ends into one block, and then mixes up the block's 32-bit and 64-bit
arguments. One choice inside another gives such ends, and so do two copies of the original.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

from padopt.ir import Value
from padopt.rewrite.builder import Builder

Copy = Callable[[tuple[int, ...] | None, Builder], list[Value]]
"""Builds the body for some sizes, or the original for None, and returns its results."""


class Choice(NamedTuple):
    """The buckets of one dim."""

    sizes: Sequence[int]
    assertion: str | None
    """The message with which a larger input stops; None if it takes the original."""


def build(
    actual: Sequence[Value],
    choices: Sequence[Choice],
    copy: Copy,
    builder: Builder,
    *,
    keeps_empty: bool,
) -> list[Value]:
    """Run the body for the actual sizes. If `keeps_empty`, a size of 0 takes the original."""
    for size, (sizes, assertion) in zip(actual, choices, strict=True):
        if assertion:
            builder.create("cf.assert", arg=_fits(size, sizes[-1], builder), msg=assertion)

    def chain(remaining: Sequence[tuple[int, ...]], at: Builder) -> list[Value]:
        if not remaining:
            return copy(None, at)
        tests = [
            _fits(size, bucket, at)
            for size, bucket, choice in zip(actual, remaining[0], choices, strict=True)
            if not (choice.assertion or keeps_empty) or bucket < choice.sizes[-1]
        ]
        if not tests:
            return copy(remaining[0], at)
        fits = _combined("arith.andi", tests, at)
        return at.if_else(fits, partial(copy, remaining[0]), partial(chain, remaining[1:])).results

    # In this order, the first combination that fits is the smallest in each dim.
    bucketed = partial(chain, list(product(*(choice.sizes for choice in choices))))
    if not keeps_empty:
        return bucketed(builder)
    misfits = [_compare("eq", size, 0, builder) for size in actual] + [
        _compare("sgt", size, choice.sizes[-1], builder)
        for size, choice in zip(actual, choices, strict=True)
        if not choice.assertion
    ]
    has_no_bucket = _combined("arith.ori", misfits, builder)
    return builder.if_else(has_no_bucket, partial(copy, None), bucketed).results


def _compare(predicate: str, size: Value, number: int, builder: Builder) -> Value:
    return builder.create(
        "arith.cmpi", predicate=predicate, lhs=size, rhs=builder.materialize(number)
    ).result


def _fits(size: Value, bucket: int, builder: Builder) -> Value:
    fits = _compare("sle", size, bucket, builder)
    fits.name = f"fits_{bucket}"
    return fits


def _combined(name: str, conditions: Sequence[Value], builder: Builder) -> Value:
    combined, *others = conditions
    for other in others:
        combined = builder.value(name, lhs=combined, rhs=other)
    return combined
