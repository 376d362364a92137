"""How a script op fails.

A silenceable failure leaves valid IR, so `failures(suppress)` may go on. A definite one is an
InputError, and ends the run.
"""

from collections.abc import Sequence
from typing import Any

from padopt.diagnostics import Diagnostic, InputError, Note, error
from padopt.ir import Operation
from padopt.rewrite.declined import Declined

Payloads = Sequence[Sequence[Any]]
"""For each result of a script op, the ops, values or attributes that it holds."""


class Silenceable(Exception):
    """Create a failure. The op's handles hold `results`, or else are empty."""

    def __init__(self, *diagnostics: Diagnostic, results: Payloads = ()) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics
        self.results = results


def silenceable(op: Operation, code: str, message: str, *notes: Note) -> Silenceable:
    return Silenceable(Diagnostic("error", code, message, op.location, notes))


def definite(op: Operation, code: str, message: str, *notes: Note) -> InputError:
    return error(code, message, op.location, *notes)


def declined(
    op: Operation,
    target: Operation,
    reason: Declined,
    headline: str = "",
    target_note: str = "when applied to this op",
) -> Silenceable:
    """The failure for a declined rewrite: mlir-opt's wording for its tests, then our reason."""
    message = f"{headline or f'{op.name} failed to apply'}: {reason.message}"
    return silenceable(op, reason.code, message, Note(target_note, target.location), *reason.notes)


def wrong_kind(op: Operation, target: Operation) -> Silenceable:
    reason = Declined("wrong-op-kind", f"it does not apply to {target.name}")
    return declined(op, target, reason, "transform applied to the wrong op kind")
