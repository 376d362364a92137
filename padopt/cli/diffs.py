"""Unified diffs that `patch -p0` and `git apply -p0` apply."""

import difflib
import io
import json
import os

from padopt.diagnostics.render import Span, printable

_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def path_in_diff(path: str) -> str:
    """A file's path from the current folder, or from the root if the file is not below that.

    Both tools refuse an absolute path, a `..` and a symbolic link, and git refuses a `./`.
    """
    real = os.path.realpath(path)
    relative = os.path.relpath(real)
    return real.lstrip(os.sep) if relative.split(os.sep)[0] == os.pardir else relative


def unified_diff(name: str, old: str, new: str) -> str:
    # `patch` ends a name at the first blank unless it is quoted.
    if any(character in name for character in ' \t\n"'):
        name = json.dumps(name, ensure_ascii=False)
    lines = difflib.unified_diff(_lines(old), _lines(new), name, name)
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def coloured(diff: str) -> list[Span]:
    return [
        (printable(line.rstrip("\r\n")) + "\n", _STYLES.get(line[0], "")) for line in _lines(diff)
    ]


def _lines(text: str) -> list[str]:
    """The lines of a text as `patch` sees them: unlike in `str.splitlines`, only LF ends one."""
    return io.StringIO(text, newline="\n").readlines()
