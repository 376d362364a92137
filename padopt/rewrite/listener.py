"""How the pattern driver and a script's handles learn what a rewrite does."""

from collections.abc import Sequence

from padopt.ir import Operation, Value


class Listener:
    """Each method does nothing unless it is overridden."""

    def inserted(self, op: Operation) -> None:
        """The op is new or has moved. There is no further call for the ops inside it."""

    def modified(self, op: Operation) -> None:
        """Its operands or attributes have changed."""

    def replacing(self, op: Operation, values: Sequence[Value]) -> None:
        """Its results are about to be replaced. `erasing` follows."""

    def erasing(self, op: Operation) -> None:
        """It is about to be erased. There is no further call for the ops inside it."""
