"""Finding, reading and safely writing files."""

import os
import stat
import sys
from collections.abc import Sequence
from typing import BinaryIO, TextIO

from padopt.cli.request import STDIN
from padopt.diagnostics import error
from padopt.diagnostics.saved_text import SavedText, decode, read_file

_SLICE = 1 << 18


def expand_folders(paths: Sequence[str]) -> list[str]:
    """The files that the paths name or hold, each once, so that no pass rewrites one twice."""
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


def _bytes_of(stream: TextIO | None) -> BinaryIO:
    if stream is None:
        raise OSError(0, "it is closed")
    return stream.buffer


def read_input(path: str, stdin_name: str | None) -> SavedText:
    if path == STDIN:
        try:
            return decode(stdin_name or "<stdin>", _bytes_of(sys.stdin).read())
        except OSError as fault:
            raise error("cannot-read", f"cannot read stdin: {fault.strerror}", None) from None
    if os.path.isdir(path) and os.access(path, os.R_OK):
        raise error("cannot-read", f"there is no .mlir file under {path}", None)
    return read_file(path)


def write_stdout(*pieces: str) -> None:
    if not any(pieces):
        return
    try:
        stdout = _bytes_of(sys.stdout)
        sys.stdout.flush()
        _write(stdout, pieces)
    except BrokenPipeError:
        raise
    except OSError as fault:
        raise error("cannot-write", f"cannot write to stdout: {fault.strerror}", None) from None


def write_file(path: str, *pieces: str) -> None:
    """Replace a file atomically, keeping its mode and the symbolic links to it."""
    if path in ("-", "/dev/stdout"):
        write_stdout(*pieces)
        return
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as device:
                _write(device, pieces)
        else:
            _replace(os.path.realpath(path), pieces)
    except BrokenPipeError:
        raise
    except OSError as fault:
        raise error("cannot-write", f"cannot write {path}: {fault.strerror}", None) from None


def _replace(path: str, pieces: Sequence[str]) -> None:
    mode = None
    if os.path.exists(path):
        # Renaming would get round a read-only mode; opening the file does not.
        with open(path, "ab") as old:
            mode = stat.S_IMODE(os.fstat(old.fileno()).st_mode)
    draft = os.path.join(os.path.dirname(path), f".padopt-{os.urandom(8).hex()}")
    try:
        with open(draft, "xb") as file:
            if mode is not None:
                os.chmod(draft, mode)
            _write(file, pieces)
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        if os.path.exists(draft):
            os.unlink(draft)


def _write(file: BinaryIO, pieces: Sequence[str]) -> None:
    """Write text in slices, so that a large one is not held a second time as bytes."""
    for text in pieces:
        for start in range(0, len(text), _SLICE):
            file.write(text[start : start + _SLICE].encode(errors="surrogateescape"))
    file.flush()
