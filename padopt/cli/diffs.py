"""Unified diffs that `patch -p0` and `git apply -p0` apply."""

import os
import re

from padopt.diagnostics.render import Span, printable
from padopt.driver.line_matching import LineMatcher

_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def path_in_diff(path: str) -> str:
    """A file's path from the current folder, or from the root if the file is not below that.

    Both tools refuse an absolute path, a `..` and a symbolic link, and git refuses a `./`.
    """
    real = os.path.realpath(path)
    relative = os.path.relpath(real)
    return real.lstrip(os.sep) if relative.split(os.sep)[0] == os.pardir else relative


def unified_diff(name: str, old: str, new: str) -> str:
    before, after = _lines(old), _lines(new)
    lines = []
    for hunk in LineMatcher(before, after).get_grouped_opcodes():
        (_, i, _, j, _), (_, _, i_end, _, j_end) = hunk[0], hunk[-1]
        lines.append(f"@@ -{_line_range(i, i_end)} +{_line_range(j, j_end)} @@\n")
        for tag, i, i_end, j, j_end in hunk:
            lines += ((" " if tag == "equal" else "-") + line for line in before[i:i_end])
            lines += ("+" + line for line in after[j:j_end] if tag != "equal")
    header = [f"{sign} {_quoted(name)}\n" for sign in ("---", "+++") if lines]
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
        for line in [*header, *lines]
    )


def _line_range(start: int, stop: int) -> str:
    """A hunk's first line and length. An empty range gives the line before it."""
    length = stop - start
    return str(stop) if length == 1 else f"{start + bool(length)},{length}"


def _quoted(name: str) -> str:
    """The name as a C string if it needs to be one: `patch` ends a bare name at the first blank."""
    escaped = "".join(map(_escaped, name))
    return name if escaped == name and " " not in name else f'"{escaped}"'


def _escaped(character: str) -> str:
    if not character.isprintable():
        return "".join(f"\\{byte:03o}" for byte in os.fsencode(character))
    return f"\\{character}" if character in '"\\' else character


def coloured(diff: str) -> list[Span]:
    return [
        (printable(line.rstrip("\r\n")) + "\n", _STYLES.get(line[0], "")) for line in _lines(diff)
    ]


def _lines(text: str) -> list[str]:
    """The lines of a text as `patch` sees them: unlike in `str.splitlines`, only LF ends one."""
    return re.findall(r".*+\n|.+", text)
