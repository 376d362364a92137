"""How a running pass speaks to its user and reaches beyond its own IR."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeVar

from padopt.diagnostics import Diagnostic, Location, Note
from padopt.diagnostics.saved_text import read_file
from padopt.ir import Operation, verify
from padopt.passes.lookup import create_pass

if TYPE_CHECKING:
    from padopt.rewrite.declined import Declined

Op = TypeVar("Op", bound=Operation)


class Context:
    """Shared by the passes that run on one file, or on one chunk of a split file."""

    def __init__(
        self, *, remarks: bool = False, strict: bool = False, lines: range | None = None
    ) -> None:
        self.remarks = remarks
        self.strict = strict
        self.lines = lines
        self.messages: list[Diagnostic | str] = []
        """What is bound for stderr, in order."""
        self.printed: list[str] = []
        """What is bound for stdout, ahead of the IR."""
        self.wants_records = False
        self.records: list[object] = []
        """Facts that passes leave for a report, if `wants_records` is set."""
        self.libraries: list[Operation] = []
        """Modules of transform scripts that one pass loaded for a later one."""
        self.failed = False

    def selected(self, op: Operation) -> bool:
        """Whether `--lines` lets a pass rewrite the op."""
        return self.lines is None or op.location.line in self.lines

    def ops(self, root: Operation, kind: type[Op]) -> Iterator[Op]:
        """The selected ops of a class, in order, without those that are erased meanwhile."""
        for op in root.walk():
            if isinstance(op, kind) and self.selected(op) and root.contains(op):
                yield op

    def applied(self, place: Operation | Location, code: str, message: str) -> None:
        """Say what was done, if `--remarks` asks for it."""
        if self.remarks:
            self.emit(Diagnostic("remark", code, message, _location(place)))

    def declined(self, place: Operation | Location, reason: "Declined") -> None:
        """Say what was not done: a remark under `--remarks`, an error under `--strict`."""
        if not (self.remarks or self.strict):
            return
        remark = Diagnostic("remark", reason.code, reason.message, _location(place), reason.notes)
        self.emit(remark._replace(severity="error") if self.strict else remark)

    def warn(
        self, place: Operation | Location | None, code: str, message: str, *notes: Note
    ) -> None:
        self.emit(Diagnostic("warning", code, message, _location(place), notes))

    def emit(self, diagnostic: Diagnostic) -> None:
        """Always shown. An error fails the run once the current pass has ended."""
        self.messages.append(diagnostic)
        self.failed |= diagnostic.severity == "error"

    def write(self, text: str, *, stdout: bool = False) -> None:
        """Print text as it is, on stderr unless `stdout` is set."""
        if stdout:
            self.printed.append(text)
        else:
            self.messages.append(text)

    def parse_file(self, path: str) -> Operation:
        """The verified module in another file. Raises InputError."""
        from padopt.syntax import parse

        module = parse(read_file(path).source, warn=self.emit)
        verify(module)
        return module

    def run_pass(self, root: Operation, name: str, options: str = "") -> None:
        """Run what `--name=options` asks for, as part of the current pass. Raises UsageError."""
        create_pass(name, options).run(root, self)


def _location(place: Operation | Location | None) -> Location | None:
    return place.location if isinstance(place, Operation) else place
