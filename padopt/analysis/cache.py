"""The analyses of one run, each built on first use and dropped when the IR changes under it."""

from typing import TypeVar, cast

from padopt.ir import Operation


class Analysis:
    """Something that remembers answers about the IR. A subclass is created without arguments."""

    def survives(self, changed: Operation) -> bool:
        """Whether the answers still hold now that this op is inserted, modified or erased.

        An analysis may forget the answers that the change touches, and then return True.
        """
        return False


A = TypeVar("A", bound=Analysis)


class Analyses:
    """Holds at most one analysis of each class. The rewriter reports every change to it."""

    def __init__(self) -> None:
        self._cached: dict[type[Analysis], Analysis] = {}
        self.changes = 0
        """How many changes have been reported."""

    def get(self, kind: type[A]) -> A:
        """The analysis of that class. Ask again after a change, instead of keeping it."""
        if kind not in self._cached:
            self._cached[kind] = kind()
        return cast(A, self._cached[kind])

    def invalidate(self, changed: Operation) -> None:
        """Drop each analysis that does not survive a change to this op."""
        self.changes += 1
        if self._cached:
            self._cached = {k: a for k, a in self._cached.items() if a.survives(changed)}

    def clear(self) -> None:
        self._cached = {}
