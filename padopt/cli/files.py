"""Finds and reads the input files."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import BinaryIO, TextIO

from padopt.cli.request import STDIN, Request
from padopt.diagnostics import error
from padopt.diagnostics.saved_text import SavedText, decode, read_file


def expand_folders(paths: Sequence[str]) -> list[str]:
    """The files that the paths name or contain, each once, so that no pass rewrites one twice."""
    files: dict[str, str] = {}
    for path in paths:
        for file in _files_under(path) if path != STDIN and os.path.isdir(path) else [path]:
            files.setdefault(os.path.realpath(file), file)
    return list(files.values())


def _files_under(top: str) -> list[str]:
    """The .mlir files in a folder. An empty or unreadable folder is listed, to be reported."""
    found: list[str] = []
    faults: list[OSError] = []
    for folder, folders, names in os.walk(top, onerror=faults.append):
        folders[:] = [name for name in folders if not name.startswith(".")]
        wanted = [name for name in names if name.endswith(".mlir") and not name.startswith(".")]
        found += [os.path.join(folder, name) for name in wanted]
    return sorted([*found, *(fault.filename for fault in faults)]) or [top]


def bytes_of(stream: TextIO | None) -> BinaryIO:
    if stream is None:
        raise OSError(0, "it is closed")
    return stream.buffer


def read_input(path: str, stdin_name: str | None) -> SavedText:
    if path == STDIN:
        try:
            return decode(stdin_name or "<stdin>", bytes_of(sys.stdin).read())
        except OSError as fault:
            raise error("cannot-read", f"cannot read stdin: {fault.strerror}", None) from None
    if os.path.isdir(path) and os.access(path, os.R_OK):
        raise error("cannot-read", f"there is no .mlir file under {path}", None)
    return read_file(path)


def input_paths(request: Request) -> list[str]:
    """The paths of the IR that the request reads, with the name that it gives to stdin."""
    return [*request.files, *filter(None, [request.stdin_filename])]


def library_paths(request: Request) -> list[str]:
    """The paths of the transform libraries that the request's passes load."""
    passes = (anchored.pass_ for anchored in request.settings.pipeline)
    return [path for each in passes for path in getattr(each, "transform_library_paths", ())]


def is_among(path: str, others: Sequence[str]) -> bool:
    """Whether a path leads to the same regular file as one of these files, folders or stdin."""
    if path == "-" or not os.path.isfile(path):
        return False
    for name in expand_folders(others):
        # A missing input is reported when it is read.
        with suppress(OSError):
            file = bytes_of(sys.stdin).fileno() if name == STDIN else name
            if os.path.samestat(os.stat(file), os.stat(path)):
                return True
    return False
