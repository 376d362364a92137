"""How the pattern driver and a script's handles learn what a rewrite does."""

from collections.abc import Sequence

from padopt.ir import Operation, Value


class Listener:
    """An observer of a rewriter's changes. Each method does nothing unless it is overridden."""

    def inserted(self, op: Operation) -> None:
        """Called when an op is new or has moved, but not for the ops inside it."""

    def modified(self, op: Operation) -> None:
        """Called when an op's operands, attributes or types have changed."""

    def replacing(self, op: Operation, values: Sequence[Value]) -> None:
        """Called before an op's results are replaced by `values`. `erasing` follows."""

    def erasing(self, op: Operation) -> None:
        """Called before an op is erased, but not for the ops inside it."""
