"""Permutations as sequences of positions: entry n names the item that moves to place n."""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def is_permutation(positions: Sequence[int]) -> bool:
    return sorted(positions) == list(range(len(positions)))


def invert(permutation: Sequence[int]) -> tuple[int, ...]:
    return tuple(sorted(range(len(permutation)), key=permutation.__getitem__))


def apply(permutation: Sequence[int], items: Sequence[T]) -> list[T]:
    """`result[n]` is `items[permutation[n]]`."""
    return [items[position] for position in permutation]
