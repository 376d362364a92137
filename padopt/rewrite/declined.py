"""A rewrite's answer when it does not apply."""

from typing import NamedTuple

from padopt.diagnostics import Note
from padopt.ir import Operation, Value


class Declined(NamedTuple):
    code: str
    """The stable code of the reason, in kebab case. The pass's page in docs/ lists it."""
    message: str
    culprit: Operation | Value | None = None
    """The op or value in the way."""
    note: str = ""
    """What to say at the culprit's location."""
    hint: str = ""
    """What would help."""

    @property
    def notes(self) -> tuple[Note, ...]:
        notes = []
        if (culprit := self.culprit) is not None:
            name = f"this {culprit.name}" if isinstance(culprit, Operation) else repr(culprit)
            notes.append(Note(self.note or f"{name} is in the way", culprit.location))
        elif self.note:
            notes.append(Note(self.note))
        if self.hint:
            notes.append(Note(f"hint: {self.hint}"))
        return tuple(notes)
