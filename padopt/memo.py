"""Caches that let go, for a process that reads one module after another.

IR is cyclic, so it is the garbage collector that frees a module. Every cache here is emptied as a
full collection starts, and the types, attributes and expressions that only a cache kept alive go
with their module. A lookup costs no more than in a plain cache, and the command line, which turns
the collector off, never loses an entry.
"""

import gc
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound=dict[Any, Any] | set[Any])

_OLDEST_GENERATION = 2
_clearers: list[Callable[[], None]] = []


def memoized(function: F) -> F:
    """Like `functools.cache`, for a function whose arguments come from the input."""
    cached = cache(function)
    _clearers.append(cached.cache_clear)
    return cast(F, cached)


def memo_table(table: C) -> C:
    """Make a long-lived dict or set such a cache. It may be emptied between any two statements."""
    _clearers.append(table.clear)
    return table


def _clear_before_full_collection(phase: str, info: dict[str, int]) -> None:
    if phase == "start" and info["generation"] == _OLDEST_GENERATION:
        for clear in _clearers:
            clear()


gc.callbacks.append(_clear_before_full_collection)
