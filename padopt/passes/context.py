"""The context, through which a running pass changes IR and emits diagnostics."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from padopt.diagnostics import Diagnostic, Location, Note
from padopt.diagnostics.saved_text import read_file
from padopt.ir import Operation, verify
from padopt.passes.usage import UsageError

if TYPE_CHECKING:
    from padopt.rewrite.declined import Declined
    from padopt.rewrite.rewriter import Rewriter
    from padopt.transforms.hoisting.pads.costs import PadCost

Op = TypeVar("Op", bound=Operation)

ALL_DECLINED = "all-declined"
CANNOT_JUDGE = "cannot-judge"
"""The code of the error that a gate emits for an op that it cannot judge."""


class Context:
    """The state that the passes share while they run on one file, or on one chunk of it."""

    def __init__(
        self,
        *,
        remarks: bool = False,
        strict: bool = False,
        lines: range | None = None,
        run_nested: Callable[[Operation, str, str], None] | None = None,
    ) -> None:
        self._run_nested = run_nested
        self.remarks = remarks
        self.strict = strict
        self.lines = lines
        self.messages: list[Diagnostic | str] = []
        """The diagnostics and texts for stderr, in order."""
        self.printed: list[str] = []
        """The texts for stdout, which are printed before the IR."""
        self.wants_records = False
        self.records: list[PadCost] = []
        """The cost of each pad that hoisting met, for `--report`, if `wants_records` is set."""
        self.libraries: list[Operation] = []
        """Modules of transform scripts that one pass loaded for a later one."""
        self.failed = False
        self._has_applied = False
        self._unshown_declines: list[Note] = []

    @cached_property
    def rewriter(self) -> "Rewriter":
        """The one way to change IR. Its `analyses` are cached, and follow the changes."""
        # A run without passes imports no rewriting code.
        from padopt.rewrite.rewriter import Rewriter

        return Rewriter()

    @property
    def is_undecided(self) -> bool:
        """Whether the run has failed only because a gate could not judge some op."""
        diagnostics = (each for each in self.messages if isinstance(each, Diagnostic))
        return {each.code for each in diagnostics if each.severity == "error"} == {CANNOT_JUDGE}

    def selected(self, op: Operation) -> bool:
        """Whether `--lines` lets a pass rewrite the op."""
        return self.lines is None or op.location.line in self.lines

    def ops(self, root: Operation, kind: type[Op]) -> Iterator[Op]:
        """The selected ops of a class, in order, without those that are erased meanwhile."""
        for op in [op for op in root.walk() if isinstance(op, kind)]:
            if self.selected(op) and root.contains(op):
                yield op

    def applied(self, place: Operation | Location, code: str, message: str) -> None:
        """Say what was done, if `--remarks` asks for it."""
        self._has_applied = True
        self.remark(place, code, message)

    def remark(self, place: Operation | Location, code: str, message: str) -> None:
        """Say something that is neither a rewrite nor a decline, if `--remarks` asks for it."""
        if self.remarks:
            self.emit(Diagnostic("remark", code, message, _location(place)))

    def declined(self, place: Operation | Location, reason: "Declined") -> None:
        """Say what was not done: a remark under `--remarks`, an error under `--strict`."""
        if not (self.remarks or self.strict):
            self._unshown_declines.append(Note(reason.message, _location(place)))
            return
        remark = Diagnostic("remark", reason.code, reason.message, _location(place), reason.notes)
        self.emit(remark._replace(severity="error") if self.strict else remark)

    def unmatched(self, code: str, message: str, *notes: Note) -> None:
        """Say that the pass's options select no op: a warning, or an error under `--strict`."""
        self.emit(Diagnostic("error" if self.strict else "warning", code, message, None, notes))

    def end_pass(self, name: str) -> None:
        """Warn if the pass that just ended declined every op, which would otherwise look like
        success."""
        if (declines := self._unshown_declines) and not self._has_applied:
            count = f"all {len(declines)} ops" if len(declines) > 1 else "the one op"
            hint = Note("hint: --remarks gives each reason, and what would help")
            message = f"--{name} declined {count} that it could have rewritten"
            self.warn(None, ALL_DECLINED, message, declines[0], hint)
        self._has_applied, self._unshown_declines = False, []

    def warn(
        self, place: Operation | Location | None, code: str, message: str, *notes: Note
    ) -> None:
        self.emit(Diagnostic("warning", code, message, _location(place), notes))

    def has_said(self, code: str) -> bool:
        """Whether the run has a diagnostic of that code already."""
        return any(isinstance(each, Diagnostic) and each.code == code for each in self.messages)

    def emit(self, diagnostic: Diagnostic) -> None:
        """Show a diagnostic whatever the flags. An error fails the run when the pass ends."""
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
        if self._run_nested is None:
            raise UsageError("only the context that padopt.run gives a pass can run other passes")
        self._run_nested(root, name, options)


def _location(place: Operation | Location | None) -> Location | None:
    return place.location if isinstance(place, Operation) else place
