"""How a run ended."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from padopt.diagnostics import Diagnostic, InputError
from padopt.passes import UsageError
from padopt.passes.manager import BrokenIRError


class Status(IntEnum):
    """The exit statuses, from the mildest to the gravest."""

    DONE = 0
    UNDECIDED = 4
    DIFFERENT = 3
    BAD_INPUT = 1
    BAD_USAGE = 2
    FAULT = 70


class Outcome(NamedTuple):
    status: Status
    messages: Sequence[Diagnostic | str] = ()
    """The diagnostics and texts for stderr."""
    pieces: Sequence[str] = ()
    """The IR; after a failure, only that of the chunks that succeeded."""
    printed: str = ""
    """What passes wrote for stdout."""

    @property
    def text(self) -> str:
        return "".join(self.pieces)


def worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=list(Status).index, default=Status.DONE)


def failure(fault: Exception, *, debug: bool, stage: str = "") -> Outcome:
    """What to tell the user about an exception, which was raised during `stage`."""
    messages: list[Diagnostic | str] = []
    if isinstance(fault, UsageError):
        return Outcome(Status.BAD_USAGE, [Diagnostic("error", "usage", str(fault))])
    if isinstance(fault, MemoryError):
        return Outcome(Status.BAD_INPUT, [Diagnostic("error", "out-of-memory", "out of memory")])
    if isinstance(fault, BrokenIRError):
        messages += fault.diagnostics
        cause = "the result is not valid IR"
    elif isinstance(fault, InputError):
        return Outcome(Status.BAD_INPUT, fault.diagnostics)
    else:
        cause = " ".join(f"{type(fault).__name__}: {fault}".split()).removesuffix(":")
    message = (
        f"internal fault{stage and f' in {stage}'} ({cause}); please report it with the input, "
        "the command line and what --debug prints"
    )
    messages.insert(0, Diagnostic("error", "internal", message))
    if debug:
        import traceback

        messages += traceback.format_exception(fault)
    return Outcome(Status.FAULT, messages)
