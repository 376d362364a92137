"""The verdicts that a check can give, and the functions that it is asked about."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from padopt.diagnostics import Diagnostic, Note
from padopt.ir import Operation
from padopt.ir.symbols import symbol_of

EQUAL = "equivalent"
DIFFERENT = "not-equivalent"
UNDECIDED = "cannot-tell"

BUDGET = 50_000_000
"""The most work for the check of one function, in units of about a microsecond."""

Progress = Callable[[str, float], None]
"""Is told the name of a function, and the share of its check that is done."""


class WrongInputs(Exception):
    """The value of `--inputs` cannot be read, or does not fit."""


class CheckOptions(NamedTuple):
    """How a check is made."""

    inputs: Sequence[str] = ()
    """The values of `--inputs`."""
    finite: bool = False
    """Whether the data must hold no infinities or NaNs."""
    assumptions: Collection[str] = ()
    """The messages of the `cf.assert` ops by which a rewritten function may refuse an input."""
    progress: Progress | None = None
    prove: bool = False
    """Whether only a proof counts as `equivalent`."""


class Versions(NamedTuple):
    """A function, and what became of it."""

    old: Operation
    later: Sequence[tuple[str, Operation | None]]
    """Each with the words for where it is, such as `after --pad`. The last is the one to check."""

    @property
    def new(self) -> Operation:
        function = self.later[-1][1]
        assert function is not None
        return function

    @property
    def name(self) -> str:
        return f"@{symbol_of(self.old)}"


def undecided(op: Operation, reason: str, *notes: Note) -> Diagnostic:
    """The verdict `cannot-tell`."""
    subject = f"@{symbol_of(op)}" if op.name == "func.func" else "this"
    message = f"cannot tell whether {subject} computes the same: {reason}"
    return Diagnostic("error", UNDECIDED, message, op.location, notes)
