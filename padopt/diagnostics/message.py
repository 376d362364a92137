"""What padopt tells its user."""

from typing import Literal, NamedTuple

from padopt.diagnostics.location import Location

Severity = Literal["error", "warning", "remark"]


class Note(NamedTuple):
    message: str
    location: Location | None = None


class Diagnostic(NamedTuple):
    severity: Severity
    code: str
    message: str
    location: Location | None = None
    notes: tuple[Note, ...] = ()

    def __str__(self) -> str:
        place = f"{self.location}: " if self.location else ""
        return f"{place}{self.severity}: {self.message}"


class InputError(Exception):
    """The input is wrong, or a required rewrite was declined."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def error(code: str, message: str, location: Location | None, *notes: Note) -> InputError:
    """An exception that holds one error."""
    return InputError(Diagnostic("error", code, message, location, notes))
