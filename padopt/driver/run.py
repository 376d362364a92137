"""Parse, verify, run the passes and print, for each chunk of a text."""

import gc
from collections import Counter
from time import perf_counter
from typing import TYPE_CHECKING

from padopt.diagnostics import Diagnostic, InputError, Source
from padopt.driver.chunks import MARKER, counterparts, split
from padopt.driver.outcome import Outcome, Status, failure, worst
from padopt.driver.settings import Settings
from padopt.ir import Operation, verify
from padopt.passes import Pass
from padopt.passes.manager import BrokenIRError, PassManager
from padopt.syntax import PrintOptions, parse, print_pieces
from padopt.syntax.preserving.trivia import llvm_of

if TYPE_CHECKING:
    from padopt.driver.report import Report

_LARGE_TEXT = 1 << 22
"""From this many characters on, freeing the IR before the output is built is worth its time."""


def process(source: Source, settings: Settings) -> Outcome:
    """Parse, rewrite and print a source. This never raises: each failure is in the outcome."""
    marker = settings.split_input_file
    chunks = list(split(source, marker)) if marker else [("", source)]
    statistics: list[Counter[str]] = [Counter() for _ in settings.pipeline]
    seconds: dict[str, float] = {}
    report = None
    if settings.report:
        from padopt.driver.report import Report

        report = Report()
    try:
        others = counterparts(settings.compare_with, len(chunks), marker)
    except InputError as fault:
        return failure(fault, debug=settings.debug)
    runs = [
        _ChunkRun(chunk, settings._replace(compare_with=other), seconds, report, statistics)
        for (_, chunk), other in zip(chunks, others, strict=True)
    ]
    outcomes = [run.outcome() for run in runs]
    if settings.llvm is None and len(versions := {run.input_llvm for run in runs} - {0}) > 1:
        # One tool will read all chunks, so write them all for the newest LLVM that any of them
        # shows.
        return process(source, settings._replace(llvm=max(versions)))
    messages = [message for outcome in outcomes for message in outcome.messages]
    if report and any(outcome.status is Status.DONE for outcome in outcomes):
        messages.append(report.render(as_json=settings.report == "json"))
    if settings.mlir_pass_statistics:
        from padopt.driver.statistics import render as render_statistics

        titles = [_title(anchored.pass_) for anchored in settings.pipeline]
        messages.append(render_statistics(titles, statistics))
    if settings.mlir_timing:
        messages.append(_timing_table(source, seconds))
    pieces = []
    for (written, _), outcome in zip(chunks, outcomes, strict=True):
        if written:
            pieces.append(written if settings.keep_names else MARKER)
        pieces += outcome.pieces
    status = worst(outcome.status for outcome in outcomes)
    # If every chunk failed, print nothing, not even the markers.
    if all(outcome.status is not Status.DONE for outcome in outcomes):
        pieces = []
    return Outcome(status, messages, pieces, "".join(outcome.printed for outcome in outcomes))


class _ChunkRun:
    def __init__(
        self,
        source: Source,
        settings: Settings,
        seconds: dict[str, float],
        report: "Report | None",
        statistics: list[Counter[str]],
    ) -> None:
        self.source = source
        self.settings = settings
        self.manager = PassManager(
            remarks=settings.remarks, strict=settings.strict, lines=settings.lines
        )
        self.context = self.manager.context
        self.context.wants_records = settings.report is not None
        self.report = report
        self.statistics = statistics
        self.seconds = seconds
        self.input_llvm = 0
        self.stage = "parsing"
        self.stage_start = perf_counter()

    def outcome(self) -> Outcome:
        try:
            outcome = self.rewrite()
        except Exception as fault:
            stage = f"{self.stage}, on {self.source.name}"
            outcome = failure(fault, debug=self.settings.debug, stage=stage)
        self.begin("")
        outcome = outcome._replace(messages=[*self.context.messages, *outcome.messages])
        is_expectable = outcome.status in (Status.DONE, Status.BAD_INPUT)
        if self.settings.verify_diagnostics and (is_expectable or self.context.is_undecided):
            outcome = self.held_to_expectations(outcome)
        printed = "".join(self.context.printed)
        if outcome.status is Status.DONE:
            return outcome._replace(printed=printed)
        return Outcome(
            outcome.status, [printed, *outcome.messages] if printed else outcome.messages
        )

    def begin(self, stage: str) -> None:
        """Start a stage, and add the time of the one that ends to `--mlir-timing`'s table."""
        now = perf_counter()
        self.seconds[self.stage] = self.seconds.get(self.stage, 0) + now - self.stage_start
        self.stage, self.stage_start = stage, now

    def rewrite(self) -> Outcome:
        settings, context = self.settings, self.context
        try:
            root = parse(
                self.source,
                implicit_module=not settings.no_implicit_module,
                keep_spelling=settings.keep_names,
                warn=context.emit,
            )
        except InputError as first:
            # A test that was written for mlir-opt expects only the first syntax error.
            if settings.verify_diagnostics:
                raise
            from padopt.syntax.parsing.parts import with_other_errors

            raise with_other_errors(self.source, first) from None
        self.input_llvm = llvm_of(root)
        self.begin("verifying")
        verify(root)
        if not settings.allow_unregistered_dialect:
            from padopt.driver.verifying import verify_dialects_are_known

            verify_dialects_are_known(root)
        self.check_round_trip(root)
        editor = None
        if settings.keep_untouched_lines:
            from padopt.driver.untouched_lines import Editor

            as_read = self.print_options._replace(llvm=None)
            editor = Editor(self.source.text, print_pieces(root, as_read))
        if self.report:
            self.report.note_input(root)
        check = None
        if settings.has_check:
            from padopt.driver.checking import EquivalenceCheck

            check = EquivalenceCheck(settings, context)
        for position in range(len(settings.pipeline)):
            if check:
                self.begin("checking")
                check.before_pass(root)
            self.run_pass(position, root)
            if context.failed:
                return Outcome(Status.UNDECIDED if context.is_undecided else Status.BAD_INPUT)
        if settings.pipeline:
            self.check_round_trip(root)
        self.begin("printing")
        pieces = self.elided(print_pieces(root, self.print_options))
        if editor:
            pieces = [editor.edit(pieces)]
        elif settings.read_back:
            pieces = ["".join(pieces)]
        if (
            not (check or self.report)
            and (editor or settings.read_back)
            and len(self.source.text) > _LARGE_TEXT
        ):
            # The IR has its own copy of the weights. It is cyclic, and the collector is off.
            del root
            gc.collect()
        outcome = Outcome(Status.DONE, pieces=[editor.restore(pieces[0])] if editor else pieces)
        if check:
            self.begin("checking")
            # Read as the input was, so that the text of an unchanged unknown op compares equal.
            output = self.read_back(outcome.text, keep_spelling=settings.keep_names)
            if status := check.finish(root, output):
                return Outcome(status)
        elif settings.read_back and outcome.text != self.source.text:
            self.begin("reading the output back")
            self.read_back(outcome.text, keep_spelling=False)
        if self.report:
            self.begin("reporting")
            self.report.add_output(root, context)
        return outcome

    def run_pass(self, position: int, root: Operation) -> None:
        settings = self.settings
        anchored = settings.pipeline[position]
        pass_ = anchored.pass_
        if settings.mlir_print_ir_before_all or pass_.name in settings.mlir_print_ir_before:
            self.dump(f"Before {_title(pass_)}", root)
        self.begin(f"--{pass_.name}")
        before = set(root.walk()) if settings.mlir_pass_statistics else None
        is_last = position == len(settings.pipeline) - 1
        self.manager.run(anchored, root, verifies=settings.verify_each or is_last)
        if before is not None:
            from padopt.driver.statistics import count_changes

            self.statistics[position].update(count_changes(before, root))
        is_dumped = settings.mlir_print_ir_after_all or pass_.name in settings.mlir_print_ir_after
        if is_dumped and not self.context.failed:
            self.dump(f"After {_title(pass_)}", root)

    def dump(self, title: str, root: Operation) -> None:
        self.begin("printing")
        text = "".join(self.elided(print_pieces(root, self.print_options)))
        self.context.write(f"// -----// IR Dump {title} //----- //\n{text}\n")

    def elided(self, pieces: list[str]) -> list[str]:
        most = self.settings.mlir_elide_elementsattrs_if_larger
        longest = self.settings.mlir_elide_resource_strings_if_larger
        if most is None and longest is None:
            return pieces
        from padopt.driver.eliding import elide_elements, elide_resources

        text = "".join(pieces) if most is None else elide_elements("".join(pieces), most)
        return [text if longest is None else elide_resources(text, longest)]

    def check_round_trip(self, root: Operation) -> None:
        if self.settings.verify_roundtrip:
            from padopt.driver.verifying import verify_round_trip

            self.begin("reading the output back")
            verify_round_trip(root)

    @property
    def print_options(self) -> PrintOptions:
        return PrintOptions(
            generic=self.settings.mlir_print_op_generic,
            debug_info=self.settings.mlir_print_debuginfo,
            local_scope=self.settings.mlir_print_local_scope,
            keep_names=self.settings.keep_names,
            llvm=self.settings.llvm,
        )

    def read_back(self, text: str, *, keep_spelling: bool) -> Operation:
        output = Source(f"<new {self.source.name}>", text)
        try:
            root = parse(
                output,
                implicit_module=not self.settings.no_implicit_module,
                keep_spelling=keep_spelling,
            )
            verify(root)
        except InputError as fault:
            raise BrokenIRError(*fault.diagnostics) from None
        return root

    def held_to_expectations(self, outcome: Outcome) -> Outcome:
        from padopt.driver.expectations import mismatches

        diagnostics = [m for m in outcome.messages if isinstance(m, Diagnostic)]
        only_expected = self.settings.verify_diagnostics == "only-expected"
        errors = mismatches(self.source, diagnostics, only_expected=only_expected)
        texts = [message for message in outcome.messages if isinstance(message, str)]
        if errors:
            return Outcome(Status.BAD_INPUT, [*texts, *errors])
        # A chunk that is meant to fail must not vanish from a file that is edited in place.
        is_kept = outcome.status is not Status.DONE and self.settings.keep_names
        return Outcome(Status.DONE, texts, [self.source.text] if is_kept else outcome.pieces)


def _title(pass_: Pass) -> str:
    return f"{type(pass_).__name__} ({pass_.name})"


def _timing_table(source: Source, seconds: dict[str, float]) -> str:
    from padopt.diagnostics.render import printable

    total = sum(seconds.values())
    rows = [*seconds.items(), ("total", total)]
    lines = [f"{took:9.4f} s {took / total:7.1%}  {stage}\n" for stage, took in rows]
    return f"Wall time for {printable(source.name)}:\n{''.join(lines)}"
