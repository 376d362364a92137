"""Why a run ends without results."""

from padopt.ir import Operation


class Stop(Exception):
    op: Operation | None = None
    """The innermost op that was running. The machine fills it in."""


class Trap(Stop):
    """The program is undefined on this input. The message follows the op's name.

    `gap` is how far a number is from being allowed, and `stage` tells which of the op's checks
    failed, later ones having higher numbers. Both steer the search for valid inputs.
    """

    def __init__(self, message: str, gap: int = 0, stage: int = 0) -> None:
        super().__init__(message)
        self.gap = abs(gap)
        self.stage = stage


class FailedAssertion(Trap):
    """The condition of a `cf.assert` is false."""


class Unsupported(Stop):
    """The interpreter cannot run this. The program may well be right."""


class OverBudget(Stop):
    """The run needs more work or memory than it was given."""


class OutOfWork(OverBudget):
    """The run would need more work than it was given. With a larger budget it might finish."""

    def __init__(self) -> None:
        super().__init__("the work is past the budget")


class RoundingDependent(Stop):
    """The outcome depends on the order of roundings so much that the run shows nothing."""
