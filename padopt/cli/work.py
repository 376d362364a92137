"""The work on each file, in this process or spread over several."""

import gc
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from padopt.cli.files import read_input, write_file
from padopt.cli.request import Request
from padopt.cli.terminal import progress_of_checks, rendered, with_progress
from padopt.diagnostics import Diagnostic, Location
from padopt.diagnostics.saved_text import SavedText
from padopt.driver import Outcome, Status, failure, process

if TYPE_CHECKING:
    from padopt.diagnostics.render import Span


class FileResult(NamedTuple):
    """Plain data, so that it can come back from another process."""

    status: Status
    stderr: "list[Span]"
    pieces: Sequence[str]
    """The IR, or the diff under `--diff`."""
    printed: str


def work_on_files(paths: Sequence[str], request: Request) -> list[FileResult]:
    if len(paths) == 1:
        with progress_of_checks() as progress:
            settings = request.settings._replace(progress=progress)
            return [_work_on(paths[0], request._replace(settings=settings))]
    work = partial(_work_and_free, request=request)
    if request.jobs == 1:
        return with_progress(map(work, paths), len(paths))
    import signal
    from concurrent.futures import ProcessPoolExecutor

    # On Ctrl-C the workers finish the files that they have, and this process hands out no more.
    ignore = (signal.SIGINT, signal.SIG_IGN)
    workers = min(request.jobs, len(paths))
    pool = ProcessPoolExecutor(workers, initializer=signal.signal, initargs=ignore)
    try:
        return with_progress(pool.map(work, paths), len(paths))
    finally:
        pool.shutdown(cancel_futures=True)


def _work_and_free(path: str, request: Request) -> FileResult:
    result = _work_on(path, request)
    # The collector is off, so all that this file left behind is in the youngest generation.
    gc.collect(0)
    return result


def _work_on(path: str, request: Request) -> FileResult:
    try:
        saved = read_input(path, request.stdin_filename)
        outcome = process(saved.source, request.settings)
        if request.edits_source:
            outcome = _edit(path, saved, outcome, request)
    except Exception as fault:
        outcome = failure(fault, debug=request.settings.debug, stage=path)
    stderr = rendered(outcome.messages, request.diagnostics)
    return FileResult(outcome.status, stderr, outcome.pieces, outcome.printed)


def _edit(path: str, saved: SavedText, outcome: Outcome, request: Request) -> Outcome:
    """Replace the file by its result, or compare the two."""
    messages = [outcome.printed, *outcome.messages]
    if outcome.status is not Status.DONE or outcome.text == saved.source.text:
        return Outcome(outcome.status, messages)
    new = saved.saved_alike(outcome.text)
    if request.in_place:
        write_file(path, new)
        return Outcome(Status.DONE, messages)
    if request.diff:
        from padopt.cli.diffs import unified_diff

        diff = unified_diff(saved.source.name, saved.original, new)
        return Outcome(Status.DIFFERENT, messages, [diff])
    pairs = enumerate(zip(saved.source.text, outcome.text, strict=False))
    shorter = min(len(saved.source.text), len(outcome.text))
    first = Location(saved.source, next((n for n, (a, b) in pairs if a != b), shorter))
    change = Diagnostic("error", "would-change", "the file would change, first here", first)
    return Outcome(Status.DIFFERENT, [*messages, change])
