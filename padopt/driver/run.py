"""Parse, verify, run the passes and print, for each chunk of a text."""

from time import perf_counter
from typing import TYPE_CHECKING

from padopt.diagnostics import Diagnostic, InputError, Source
from padopt.driver.chunks import MARKER, counterparts, split
from padopt.driver.outcome import Outcome, Status, failure, worst
from padopt.driver.settings import Settings
from padopt.ir import Operation, verify
from padopt.passes.manager import BrokenIRError, PassManager
from padopt.syntax import PrintOptions, parse, print_op, print_pieces
from padopt.syntax.preserving.trivia import llvm_of

if TYPE_CHECKING:
    from padopt.transforms.hoist_padding.costs import PadCost


def process(source: Source, settings: Settings) -> Outcome:
    """Parse, rewrite and print a source. This never raises: each failure is in the outcome."""
    chunks = list(split(source)) if settings.split_input_file else [("", source)]
    seconds: dict[str, float] = {}
    costs: list[PadCost] = []
    try:
        others = counterparts(settings.compare_with, len(chunks), settings.split_input_file)
    except InputError as fault:
        return failure(fault, debug=settings.debug)
    runs = [
        _ChunkRun(chunk, settings._replace(compare_with=other), seconds, costs)
        for (_, chunk), other in zip(chunks, others, strict=True)
    ]
    outcomes = [run.outcome() for run in runs]
    if settings.llvm is None and len(versions := {run.input_llvm for run in runs} - {0}) > 1:
        # All chunks go back to one tool, though only some show which it is.
        return process(source, settings._replace(llvm=max(versions)))
    messages = [message for outcome in outcomes for message in outcome.messages]
    if settings.report and any(outcome.status is Status.DONE for outcome in outcomes):
        from padopt.driver.report import render

        messages.append(render(costs, settings.report))
    if settings.mlir_timing:
        messages.append(_timing_table(source, seconds))
    pieces = []
    for (marker, _), outcome in zip(chunks, outcomes, strict=True):
        if marker:
            pieces.append(marker if settings.keep_names else MARKER)
        pieces += outcome.pieces
    status = worst(outcome.status for outcome in outcomes)
    # Markers alone are no result.
    if all(outcome.status is not Status.DONE for outcome in outcomes):
        pieces = []
    return Outcome(status, messages, pieces, "".join(outcome.printed for outcome in outcomes))


class _ChunkRun:
    def __init__(
        self, source: Source, settings: Settings, seconds: dict[str, float], costs: "list[PadCost]"
    ) -> None:
        self.source = source
        self.settings = settings
        self.manager = PassManager(
            remarks=settings.remarks, strict=settings.strict, lines=settings.lines
        )
        self.context = self.manager.context
        self.context.wants_records = settings.report is not None
        self.costs = costs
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
        if self.settings.verify_diagnostics and outcome.status in (Status.DONE, Status.BAD_INPUT):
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
        as_read = self.print_options._replace(llvm=None)
        before = print_op(root, as_read) if settings.keep_untouched_lines else None
        check = None
        if settings.has_check:
            from padopt.driver.checking import EquivalenceCheck

            check = EquivalenceCheck(settings, context)
        for anchored in settings.pipeline:
            if check:
                self.begin("checking")
                check.before_pass(root)
            self.begin(f"--{anchored.pass_.name}")
            self.manager.run(anchored, root)
            if context.failed:
                return Outcome(Status.BAD_INPUT)
            if settings.mlir_print_ir_after_all:
                self.begin("printing")
                title = f"{type(anchored.pass_).__name__} ({anchored.pass_.name})"
                text = print_op(root, self.print_options)
                context.write(f"// -----// IR Dump After {title} //----- //\n{text}\n")
        self.begin("printing")
        outcome = Outcome(Status.DONE, pieces=print_pieces(root, self.print_options))
        if before is not None:
            from padopt.driver.untouched_lines import keep_untouched_lines

            text = keep_untouched_lines(self.source.text, before, outcome.text)
            outcome = outcome._replace(pieces=[text])
        if check:
            self.begin("checking")
            if status := check.finish(root, self.read_back(outcome.text)):
                return Outcome(status)
        elif settings.read_back and outcome.text != self.source.text:
            self.begin("reading the output back")
            self.read_back(outcome.text)
        if settings.report:
            from padopt.driver.report import costs_of_run

            self.begin("reporting")
            self.costs += costs_of_run(root, context)
        return outcome

    @property
    def print_options(self) -> PrintOptions:
        return PrintOptions(
            generic=self.settings.mlir_print_op_generic,
            debug_info=self.settings.mlir_print_debuginfo,
            local_scope=self.settings.mlir_print_local_scope,
            keep_names=self.settings.keep_names,
            llvm=self.settings.llvm,
        )

    def read_back(self, text: str) -> Operation:
        output = Source(f"<new {self.source.name}>", text)
        try:
            # Read as the input was, so that the text of an unchanged unknown op compares equal.
            root = parse(
                output,
                implicit_module=not self.settings.no_implicit_module,
                keep_spelling=self.settings.keep_names,
            )
            verify(root)
        except InputError as fault:
            raise BrokenIRError(*fault.diagnostics) from None
        return root

    def held_to_expectations(self, outcome: Outcome) -> Outcome:
        from padopt.driver.expectations import mismatches

        errors = mismatches(self.source, [m for m in outcome.messages if isinstance(m, Diagnostic)])
        texts = [message for message in outcome.messages if isinstance(message, str)]
        if errors:
            return Outcome(Status.BAD_INPUT, [*texts, *errors])
        # A chunk that is meant to fail must not vanish from a file that is edited in place.
        is_kept = outcome.status is not Status.DONE and self.settings.keep_names
        return Outcome(Status.DONE, texts, [self.source.text] if is_kept else outcome.pieces)


def _timing_table(source: Source, seconds: dict[str, float]) -> str:
    total = sum(seconds.values())
    rows = [*seconds.items(), ("total", total)]
    lines = [f"{took:9.4f} s {took / total:7.1%}  {stage}\n" for stage, took in rows]
    return f"Wall time for {source.name}:\n{''.join(lines)}"
