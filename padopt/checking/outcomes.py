"""Defines the verdicts, the options and the input of a check."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from padopt.diagnostics import Diagnostic, Note
from padopt.ir import Operation, StringAttr
from padopt.ir.symbols import symbol_of

EQUAL = "equivalent"
DIFFERENT = "not-equivalent"
UNDECIDED = "cannot-tell"

BUDGET = 50_000_000
"""The most work for the check of one function, in units of about a microsecond."""

Progress = Callable[[str, float], None]
"""A callback that takes the name of a function and the share of its check that is done."""


class WrongInputs(Exception):
    """The value of `--inputs` cannot be read, or does not fit."""


class CheckOptions(NamedTuple):
    """The options of a check."""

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
    """The original of a function, and its later versions."""

    old: Operation
    later: Sequence[tuple[str, Operation | None]]
    """Each version has a label for messages, such as `after --pad`. The last one is checked."""

    @property
    def new(self) -> Operation:
        function = self.later[-1][1]
        assert function is not None
        return function

    @property
    def name(self) -> str:
        return f"@{symbol_of(self.old)}"


def is_private(symbol: Operation) -> bool:
    return symbol.attributes.get("sym_visibility") is StringAttr("private")


def equivalent(function: Operation, text: str, *notes: Note) -> Diagnostic:
    """The verdict `equivalent`. `text` follows the name of the function."""
    return Diagnostic("remark", EQUAL, f"@{symbol_of(function)} {text}", function.location, notes)


def undecided(op: Operation, reason: str, *notes: Note) -> Diagnostic:
    """The verdict `cannot-tell`."""
    subject = f"@{symbol_of(op)}" if op.name == "func.func" else "this"
    message = f"cannot tell whether {subject} computes the same: {reason}"
    return Diagnostic("error", UNDECIDED, message, op.location, notes)
