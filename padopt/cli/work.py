"""Processes each input file, in this process or in worker processes."""

import gc
import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from padopt.cli.files import read_input
from padopt.cli.request import STDIN, Request
from padopt.cli.terminal import progress_of_checks, rendered, with_progress
from padopt.cli.writing import digest_of, write_file
from padopt.diagnostics import Diagnostic, InputError, Location
from padopt.diagnostics.saved_text import SavedText
from padopt.driver import Outcome, Status, failure, process

if TYPE_CHECKING:
    from padopt.diagnostics.render import Span

_LARGEST_BATCH = 8
_SLICE = 1 << 16


class FileResult(NamedTuple):
    """The outcome for one file, as plain data that can come back from a worker process."""

    status: Status
    stderr: "list[Span]"
    pieces: Sequence[str]
    """The IR, or the diff under `--diff`."""
    printed: str
    replacement: str | None = None
    """Under `-i`, the text that the file is to get."""
    digest: bytes | None = None
    """If the output is to replace this file, a hash of what was read, to detect a later save."""


def work_on_files(paths: Sequence[str], request: Request) -> list[FileResult]:
    """Process each file. Only this process writes, so no file changes once it is killed."""
    if len(paths) == 1:
        with progress_of_checks() as progress:
            settings = request.settings._replace(progress=progress)
            result = _work_on(paths[0], request._replace(settings=settings))
        return [_write_back(paths[0], result, request)]
    work, write = partial(_work_and_free, request=request), partial(_write_back, request=request)
    if request.jobs == 1:
        return with_progress(map(write, paths, map(work, paths)), len(paths))
    from concurrent.futures import ProcessPoolExecutor

    pool = ProcessPoolExecutor(min(request.jobs, len(paths)), initializer=_start_worker)
    # Handing a small file to a worker costs about as much as the work on it.
    batch = min(_LARGEST_BATCH, len(paths) // (8 * request.jobs) + 1)
    try:
        results = pool.map(work, paths, chunksize=batch)
        return with_progress(map(write, paths, results), len(paths))
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    """Leave Ctrl-C to the main process, and end as soon as that has ended, however it did."""
    import signal
    from multiprocessing import parent_process
    from threading import Thread

    def end_with_parent() -> None:
        if (parent := parent_process()) is not None:
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=end_with_parent, daemon=True).start()


def _write_back(path: str, result: FileResult, request: Request) -> FileResult:
    if result.replacement is not None:
        try:
            write_file(path, result.replacement, expected=result.digest)
        except InputError as fault:
            stderr = [*result.stderr, *rendered(fault.diagnostics, request.diagnostics)]
            result = result._replace(status=Status.BAD_INPUT, stderr=stderr)
    return result._replace(replacement=None)


def _work_and_free(path: str, request: Request) -> FileResult:
    result = _work_on(path, request)
    # The collector is off, so all that this file left behind is in the youngest generation.
    gc.collect(0)
    return result


def _work_on(path: str, request: Request) -> FileResult:
    replacement = digest = None
    try:
        saved = read_input(path, request.stdin_filename)
        outcome = process(saved.source, request.settings)
        if request.edits_source:
            new = _new_text(saved, outcome, request)
            replacement = new if request.in_place else None
            outcome = _report_edit(saved, outcome, None if request.in_place else new, request)
        if replacement is not None or _is_output(path, request):
            digest = digest_of(saved.original)
    except Exception as fault:
        outcome = failure(fault, debug=request.settings.debug, stage=path)
    stderr = rendered(outcome.messages, request.diagnostics)
    return FileResult(outcome.status, stderr, outcome.pieces, outcome.printed, replacement, digest)


def _is_output(path: str, request: Request) -> bool:
    """Whether `-o` names this input file."""
    if request.output in (None, "-") or path == STDIN or not os.path.isfile(path):
        return False
    return os.path.realpath(path) == os.path.realpath(request.output or "")


def _new_text(saved: SavedText, outcome: Outcome, request: Request) -> str | None:
    """The file as it would be saved, or None if it stays as it is."""
    if outcome.status is not Status.DONE or outcome.text == saved.source.text:
        return None
    if not (request.settings.keep_untouched_lines and saved.has_mixed_line_ends):
        return saved.saved_alike(outcome.text)
    from padopt.driver.untouched_lines import Editor

    # The driver saw only LF, so the lines that it kept still need their own ends back.
    editor = Editor(saved.original, [saved.saved_alike(saved.source.text)])
    return editor.restore(editor.edit([saved.saved_alike(outcome.text)]))


def _report_edit(saved: SavedText, outcome: Outcome, new: str | None, request: Request) -> Outcome:
    """What `--diff` or `--check` says about the new text, if there is one."""
    messages = [outcome.printed, *outcome.messages]
    if new is None:
        return Outcome(outcome.status, messages)
    if request.diff:
        from padopt.cli.diffs import path_in_diff, unified_diff

        diff = unified_diff(path_in_diff(saved.source.name), saved.original, new)
        return Outcome(Status.DIFFERENT, messages, [diff])
    first = Location(saved.source, _first_difference(saved.source.text, outcome.text))
    change = Diagnostic("error", "would-change", "the file would change, first here", first)
    return Outcome(Status.DIFFERENT, [*messages, change])


def _first_difference(old: str, new: str) -> int:
    """The length of the common prefix. Whole slices are compared first, for speed."""
    for start in range(0, len(old), _SLICE):
        slices = [text[start : start + _SLICE] for text in (old, new)]
        if slices[0] != slices[1]:
            return start + len(os.path.commonprefix(slices))
    return len(old)
