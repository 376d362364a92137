"""Tells apart the constants that are written `dense_resource<__elided__>`.

Their data is missing, and two of one type are equal as attributes, though they stand for different
weights. Each gets a key of its own here, in a snapshot, so that it gets data of its own.
"""

from collections import Counter
from collections.abc import Sequence

from padopt.ir import DenseResourceAttr, Operation, Type
from padopt.ir.elements import ELIDED

_Use = tuple[Operation, str, Type]
"""An op, the name of its attribute that is elided, and the type of that attribute."""


def _uses(root: Operation) -> list[_Use]:
    return [
        (op, name, value.type)
        for op in root.walk()
        for name, value in op.attributes.items()
        if isinstance(value, DenseResourceAttr) and value.key.startswith(ELIDED)
        if op.name != "arith.constant" or op.is_used
    ]


def number_by_order(modules: Sequence[Operation]) -> bool:
    """Pairs the nth elided constant of a type in one file with the nth in the others.

    Returns whether all files have equally many of each type. If not, the pairs are a guess.
    """
    counts = []
    for root in modules:
        seen: Counter[Type] = Counter()
        for op, name, type_ in _uses(root):
            _number(op, name, seen[type_])
            seen[type_] += 1
        counts.append(seen)
    return all(count == counts[0] for count in counts)


def number_by_origin(versions: Sequence[Operation]) -> list[Type]:
    """Follows each elided constant through the passes, which may move or copy it, by its location.

    `--cse` and `--canonicalize` merge elided constants of one type, as mlir-opt does. Those of
    such a type all stay one tensor, and the types for which that happened are returned.
    """
    uses = [_uses(root) for root in versions]
    origins: list[dict[Type, set[int]]] = []
    for found in uses:
        origins.append({})
        for op, _, type_ in found:
            origins[-1].setdefault(type_, set()).add(op.location.offset)
    merged = [
        type_
        for type_, offsets in origins[0].items()
        if any(later.get(type_, offsets) != offsets for later in origins)
    ]
    for op, name, type_ in (use for found in uses for use in found):
        if type_ in origins[0] and type_ not in merged:
            _number(op, name, sorted(origins[0][type_]).index(op.location.offset))
    return [type_ for type_ in merged if len(origins[0][type_]) > 1]


def number_like(copy: Operation, model: Operation) -> None:
    """Gives the elided constants of a module the keys that they have in `model`, in order."""
    for (op, name, _), (twin, twin_name, _) in zip(_uses(copy), _uses(model), strict=False):
        op.attributes[name] = twin.attributes[twin_name]


def _number(op: Operation, name: str, number: int) -> None:
    value = op.attributes[name]
    assert isinstance(value, DenseResourceAttr)
    op.attributes[name] = DenseResourceAttr(value.type, f"{ELIDED} {number}")
