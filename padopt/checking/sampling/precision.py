"""Detects that a rewrite has changed the type in which floats are added or stored."""

from collections import Counter
from collections.abc import Sequence

from padopt.ir import FloatType, Operation, element_of

_ADDING = (
    *("arith.addf", "arith.subf", "math.fma", "linalg.softmax"),
    *("vector.contract", "vector.multi_reduction", "vector.reduction", "vector.fma"),
    "vector.outerproduct",
)


def _counts(functions: Sequence[Operation], names: Sequence[str]) -> Counter[int]:
    """Counts the ops of some names, by the precision of their float result."""
    ops = (op for function in functions for op in function.walk() if op.name in names)
    types = (element_of(type_) for op in ops for type_ in op.result_types)
    return Counter(t.format.fraction_bits + 1 for t in types if isinstance(t, FloatType))


def moved_sums(old: Sequence[Operation], new: Sequence[Operation]) -> frozenset[int]:
    """The precisions, in bits, that additions have left for a wider one or come to from one.

    Such a change is no reordering, so the rounding in these precisions must not be excused.
    """
    before, after = (_counts(side, _ADDING) for side in (old, new))
    fewer, more = before - after, after - before
    moved = {min(a, b) for a in fewer for b in more}
    # Peeling copies ops, and may make up for the one that has moved.
    moved.update(n for n in more if not before[n] and n < max(before, default=0))
    return frozenset(moved)


def has_other_conversions(old: Sequence[Operation], new: Sequence[Operation]) -> bool:
    """Whether the two versions differ in how often they narrow a float."""
    return _counts(old, ("arith.truncf",)) != _counts(new, ("arith.truncf",))
