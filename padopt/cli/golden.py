"""`--golden`: compares output with a file, or with a folder that mirrors the inputs."""

import os
from collections.abc import Sequence

from padopt.cli.diffs import path_in_diff, unified_diff
from padopt.cli.files import expand_folders
from padopt.cli.request import STDIN, Request
from padopt.cli.work import FileResult
from padopt.cli.writing import write_file
from padopt.diagnostics import Diagnostic, InputError, Note, error
from padopt.diagnostics.saved_text import read_file
from padopt.driver import Outcome, Status, worst
from padopt.passes import UsageError


def compare_file(path: str, text: str, update: bool) -> str:
    """The diff from a golden file to the text; with `update`, the file gets the text instead."""
    if not os.path.exists(path):
        if not update:
            advice = Note("add --update-golden to write it")
            raise error("cannot-read", f"the golden file {path} does not exist", None, advice)
        write_file(path, text)
        return ""
    golden = read_file(path)
    if golden.source.text == text:
        return ""
    if update:
        write_file(path, golden.saved_alike(text))
        return ""
    return unified_diff(path_in_diff(path), golden.original, golden.saved_alike(text))


def names_folder(golden: str, inputs: Sequence[str]) -> bool:
    """Whether `--golden` means a folder. A file that exists holds the output of all inputs."""
    if os.path.exists(golden):
        return os.path.isdir(golden)
    return golden.endswith(os.sep) or len(inputs) > 1 or os.path.isdir(inputs[0])


class GoldenFolder:
    """A golden file for each input, at the input's path below the folder that holds all inputs."""

    def __init__(self, folder: str, request: Request) -> None:
        if STDIN in request.files:
            raise UsageError(f"--golden={folder} is a folder, so the input cannot be stdin")
        self._folder = folder
        self._update = request.update_golden
        given = [os.path.abspath(path) for path in request.files]
        self._input_folders = [path for path in given if os.path.isdir(path)]
        self._top = os.path.commonpath(
            [path if os.path.isdir(path) else os.path.dirname(path) for path in given]
        )
        self.inputs = expand_folders(request.files)
        if _is_below(folder, self._top):
            # The golden files of an earlier run are no inputs.
            self.inputs = [path for path in self.inputs if not _is_below(path, folder)]
        if not self.inputs:
            raise UsageError(f"every input is inside the golden folder {folder}")
        real_inputs = set(map(os.path.realpath, self.inputs))
        for golden in map(self._golden_of, self.inputs):
            if os.path.realpath(golden) in real_inputs:
                raise UsageError(f"{golden} would be both an input and a golden file")

    def _golden_of(self, path: str) -> str:
        return os.path.normpath(os.path.join(self._folder, os.path.relpath(path, self._top)))

    def compare(self, results: Sequence[FileResult]) -> Outcome:
        """Compare or update each golden file. The outcome's pieces are the diffs."""
        if self._update and any(result.status is not Status.DONE for result in results):
            return Outcome(Status.DONE)
        errors: list[Diagnostic] = []
        diffs = []
        for path, result in zip(self.inputs, results, strict=True):
            if result.status is not Status.DONE:
                continue
            golden, text = self._golden_of(path), "".join([result.printed, *result.pieces])
            try:
                if self._update:
                    _make_folder(os.path.dirname(golden) or os.curdir)
                diffs.append(compare_file(golden, text, self._update))
            except InputError as fault:
                errors += fault.diagnostics
        status = worst([Status.BAD_INPUT] * bool(errors) + [Status.DIFFERENT] * any(diffs))
        return Outcome(status, [*errors, *self._strays()], diffs)

    def _strays(self) -> list[Diagnostic]:
        """A warning for each golden file whose input has gone from a folder that was given."""
        mirrors = [self._golden_of(folder) for folder in self._input_folders]
        known = {os.path.realpath(p) for p in (*self.inputs, *map(self._golden_of, self.inputs))}
        return [
            Diagnostic("warning", "stray-golden", f"the golden file {path} has no input")
            for path in expand_folders(mirrors)
            if os.path.isfile(path) and os.path.realpath(path) not in known
        ]


def _is_below(path: str, folder: str) -> bool:
    path, folder = os.path.realpath(path), os.path.realpath(folder)
    return path != folder and os.path.commonpath([path, folder]) == folder


def _make_folder(path: str) -> None:
    try:
        os.makedirs(path, exist_ok=True)
    except OSError as fault:
        raise error("cannot-write", f"cannot make {path}: {fault.strerror}", None) from None
