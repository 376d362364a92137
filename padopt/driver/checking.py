"""Runs `--verify-equivalence`, `--compare-with` and `--prove` on one chunk of the input."""

from collections.abc import Sequence
from importlib import import_module
from itertools import pairwise

from padopt.checking import elided
from padopt.checking.changes import changed_functions, is_same_module
from padopt.checking.equivalence import check
from padopt.checking.outcomes import DIFFERENT, EQUAL, UNDECIDED, CheckOptions, WrongInputs
from padopt.checking.snapshots import snapshot
from padopt.diagnostics import Diagnostic, Note, Source
from padopt.driver.outcome import Status, worst
from padopt.driver.settings import Settings
from padopt.interpreter.functions import Path
from padopt.ir import Operation, verify
from padopt.passes import Context, UsageError
from padopt.syntax import parse

_STATUSES = {DIFFERENT: Status.DIFFERENT, UNDECIDED: Status.UNDECIDED}


class EquivalenceCheck:
    """Takes a snapshot before each pass, and at the end checks the printed output."""

    def __init__(self, settings: Settings, context: Context) -> None:
        self.settings = settings
        self.context = context
        self.history: list[Operation] = []
        self.checks_passes = settings.verify_equivalence or settings.prove
        self._assumes_finite = [
            getattr(step.pass_, "finite_math", False) for step in settings.pipeline
        ]
        if settings.prove:
            try:
                import_module("z3")
            except ImportError:
                raise UsageError("--prove needs z3: pip install 'padopt[prove]'") from None

    def before_pass(self, root: Operation) -> None:
        if self.checks_passes or any(self._assumes_finite):
            self.history.append(snapshot(root))

    def finish(self, root: Operation, read_back: Operation) -> Status:
        """Emits the verdicts. `read_back` is what the printed text of `root` reads as.

        The verdicts are about `read_back`. `root` serves to tell a pass's fault from the printer's.
        """
        settings, result, written = self.settings, snapshot(root), snapshot(read_back)
        # Where the two are the same, the IR in memory is used: it has the input's names and lines.
        is_faithful = is_same_module(result, written)
        finite = self._finite_functions([*self.history, result])
        compared = []
        if settings.compare_with is not None:
            ours = snapshot(root if is_faithful else read_back)
            compared = self._against_file(ours, settings.compare_with, finite)
        verdicts = []
        if self.checks_passes:
            verdicts = self._across_passes(result, None if is_faithful else written, finite)
        if compared and (not settings.pipeline or any(x.code != EQUAL for x in compared)):
            # A remark about the passes or the printer would read as one about the other file.
            verdicts = [verdict for verdict in verdicts if verdict.code != EQUAL]
        verdicts += compared
        for verdict in verdicts:
            if verdict.severity != "remark" or settings.remarks:
                self.context.emit(verdict)
        return worst(_STATUSES.get(verdict.code, Status.DONE) for verdict in verdicts)

    def _finite_functions(self, versions: list[Operation]) -> set[Path]:
        """The functions that a pass with `finite-math=true` changed, or whose callees it did."""
        steps = zip(self._assumes_finite, pairwise(versions), strict=False)
        return {path for is_finite, pair in steps if is_finite for path in changed_functions(*pair)}

    def _across_passes(
        self, result: Operation, misprinted: Operation | None, finite: set[Path]
    ) -> list[Diagnostic]:
        """Compares the input with the output. `misprinted` is the output's text, if it differs."""
        original, *later = *self.history, result
        stages = list(zip(self._labels(), later, strict=True))
        merged = elided.number_by_origin([original, *later])
        if misprinted is not None:
            elided.number_like(misprinted, result)
            stages.append(("as it is printed", misprinted))
        if not stages:
            return []
        passes = [anchored.pass_ for anchored in self.settings.pipeline]
        assumptions = [text for pass_ in passes for text in getattr(pass_, "assumptions", ())]
        verdicts = self._check(original, stages, finite, assumptions, only_changed=True)
        notes = [
            Note(f"the passes merged the elided constants of {type_}, so they count as equal")
            for type_ in merged
        ]
        return [verdict._replace(notes=(*verdict.notes, *notes)) for verdict in verdicts]

    def _against_file(self, ours: Operation, source: Source, finite: set[Path]) -> list[Diagnostic]:
        implicit_module = not self.settings.no_implicit_module
        parsed = parse(source, implicit_module=implicit_module, warn=self.context.emit)
        verify(parsed)
        other = snapshot(parsed)
        are_paired = elided.number_by_order([ours, other])
        verdicts = self._check(ours, [(f"in {source.name}", other)], finite, (), only_changed=False)
        return verdicts if are_paired else list(map(_doubted, verdicts))

    def _check(
        self,
        original: Operation,
        stages: list[tuple[str, Operation]],
        finite: set[Path],
        assumptions: Sequence[str],
        *,
        only_changed: bool,
    ) -> list[Diagnostic]:
        settings = self.settings
        options = CheckOptions(
            settings.inputs,
            assumptions=assumptions,
            progress=settings.progress,
            prove=settings.prove,
        )
        try:
            return check(original, stages, options, only_changed=only_changed, finite=finite)
        except WrongInputs as fault:
            raise UsageError(f"--inputs: {fault}") from None

    def _labels(self) -> list[str]:
        names = [step.pass_.name for step in self.settings.pipeline]
        return [
            f"after --{name}" + f" (pass {n} of {len(names)})" * (names.count(name) > 1)
            for n, name in enumerate(names, 1)
        ]


def _doubted(verdict: Diagnostic) -> Diagnostic:
    """Turns a difference into `cannot-tell`, for files whose elided constants do not pair up."""
    if verdict.code != DIFFERENT:
        return verdict
    reason = "the files have different numbers of elided constants, which are paired by their order"
    message = f"cannot tell whether {verdict.message}: {reason}"
    return verdict._replace(code=UNDECIDED, message=message)
