"""`--verify-equivalence` and `--compare-with`, for one chunk."""

from importlib import import_module

from padopt.checking.changes import is_same_module
from padopt.checking.equivalence import check
from padopt.checking.outcomes import DIFFERENT, UNDECIDED, CheckOptions, WrongInputs
from padopt.checking.snapshots import snapshot
from padopt.diagnostics import Diagnostic
from padopt.driver.outcome import Status, worst
from padopt.driver.settings import Settings
from padopt.ir import Operation, verify
from padopt.passes import Context, UsageError
from padopt.syntax import parse

_STATUSES = {DIFFERENT: Status.DIFFERENT, UNDECIDED: Status.UNDECIDED}


class EquivalenceCheck:
    """Takes a snapshot of the IR before each pass, and then checks the printed output against
    them."""

    def __init__(self, settings: Settings, context: Context) -> None:
        self.settings = settings
        self.context = context
        self.history: list[Operation] = []
        self.checks_passes = settings.verify_equivalence or settings.prove
        if settings.prove:
            try:
                import_module("z3")
            except ImportError:
                raise UsageError("--prove needs z3: pip install 'padopt[prove]'") from None

    def before_pass(self, root: Operation) -> None:
        if self.checks_passes:
            self.history.append(snapshot(root))

    def finish(self, root: Operation, read_back: Operation) -> Status:
        """Emits the verdicts. `read_back` is what the printed text of `root` reads as.

        The verdicts are about `read_back`. `root` serves to tell a pass's fault from the printer's.
        """
        settings, result, written = self.settings, snapshot(root), snapshot(read_back)
        # Where the two are the same, the IR in memory is used: it has the input's names and lines.
        is_faithful = is_same_module(result, written)
        verdicts = []
        if self.checks_passes:
            original, *later = *self.history, result
            stages = list(zip(self._labels(), later, strict=True))
            if not is_faithful:
                stages.append(("as it is printed", written))
            if stages:
                verdicts += self._compare(original, stages, only_changed=True)
        if (source := settings.compare_with) is not None:
            implicit_module = not settings.no_implicit_module
            other = parse(source, implicit_module=implicit_module, warn=self.context.emit)
            verify(other)
            ours = result if is_faithful else written
            stages = [(f"in {source.name}", snapshot(other))]
            verdicts += self._compare(ours, stages, only_changed=False)
        for verdict in verdicts:
            if verdict.severity == "error" or settings.remarks:
                self.context.emit(verdict)
        return worst(_STATUSES.get(verdict.code, Status.DONE) for verdict in verdicts)

    def _compare(
        self, original: Operation, stages: list[tuple[str, Operation]], *, only_changed: bool
    ) -> list[Diagnostic]:
        settings = self.settings
        # If a pass may assume finite numbers, the check uses only finite inputs.
        finite = any(getattr(step.pass_, "finite_math", False) for step in settings.pipeline)
        passes = [anchored.pass_ for anchored in settings.pipeline] if only_changed else []
        assumptions = [text for pass_ in passes for text in getattr(pass_, "assumptions", ())]
        options = CheckOptions(
            settings.inputs, finite, assumptions, progress=settings.progress, prove=settings.prove
        )
        try:
            return check(original, stages, options, only_changed=only_changed)
        except WrongInputs as fault:
            raise UsageError(f"--inputs: {fault}") from None

    def _labels(self) -> list[str]:
        names = [step.pass_.name for step in self.settings.pipeline]
        return [
            f"after --{name}" + f" (pass {n} of {len(names)})" * (names.count(name) > 1)
            for n, name in enumerate(names, 1)
        ]
