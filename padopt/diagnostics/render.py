"""Diagnostics as text for people, and as JSON for editors."""

import unicodedata
from collections.abc import Iterable, Iterator

from padopt.diagnostics.location import Location
from padopt.diagnostics.message import Diagnostic

Span = tuple[str, str]
"""A piece of text, and the name of its style in rich."""

MAX_ERRORS = 10
_MAX_MESSAGE = 1000
_WINDOW = 120
_COLOURS = {"error": "red", "warning": "magenta", "remark": "blue", "note": "cyan"}


def render_text(messages: Iterable[Diagnostic | str]) -> Iterator[Span]:
    """Diagnostics with their source lines. Plain strings among them pass through."""
    errors = 0
    for message in messages:
        if isinstance(message, str):
            yield message, ""
            continue
        errors += message.severity == "error"
        if message.severity == "error" and errors > MAX_ERRORS:
            continue
        yield from _entry(message.severity, f"{message.message} [{message.code}]", message.location)
        for note in message.notes:
            yield from _entry("note", note.message, note.location)
    if errors > MAX_ERRORS:
        yield from _entry("note", f"only {MAX_ERRORS} of {errors} errors are shown", None)


def render_json(messages: Iterable[Diagnostic | str]) -> Iterator[Span]:
    """One object a line. Plain strings among them pass through."""
    import json

    for message in messages:
        if isinstance(message, str):
            yield message, ""
            continue
        notes = [{**_place(n.location), "message": shortened(n.message)} for n in message.notes]
        fields = {
            **_place(message.location),
            "severity": message.severity,
            "code": message.code,
            "message": shortened(message.message),
            "notes": notes,
        }
        yield json.dumps(fields) + "\n", ""


def _place(location: Location | None) -> dict[str, object]:
    if location is None:
        return {"file": None, "line": None, "column": None}
    return {"file": location.source.name, "line": location.line, "column": location.column}


def _entry(label: str, message: str, location: Location | None) -> Iterator[Span]:
    if location is not None:
        yield printable(f"{location}: "), "bold"
    elif label != "note":
        yield "padopt: ", "bold"
    yield f"{label}: ", f"bold {_COLOURS[label]}"
    yield "\n".join(map(printable, shortened(message).split("\n"))) + "\n", ""
    if location is not None:
        before, after = _excerpt(location)
        if (before + after).strip():
            yield f"{before}{after}\n", ""
            yield f"{''.join(map(_blank, before))}^\n", "bold green"


def shortened(message: str) -> str:
    """The message, or its two ends if it is very long."""
    if len(message) <= _MAX_MESSAGE:
        return message
    return f"{message[: _MAX_MESSAGE // 2]} ... {message[-_MAX_MESSAGE // 2 :]}"


def _excerpt(location: Location) -> tuple[str, str]:
    """The source line on either side of the place; only a window of a long line."""
    text, offset = location.source.text, location.offset
    line_start = text.rfind("\n", 0, offset) + 1
    line_end = text.find("\n", offset)
    if line_end < 0:
        line_end = len(text)
    start = max(line_start, min(offset - _WINDOW // 2, line_end - _WINDOW))
    end = min(line_end, start + _WINDOW)
    before = "..." * (start > line_start) + text[start:offset]
    return printable(before), printable(text[offset:end] + "..." * (end < line_end))


def printable(text: str) -> str:
    """The text with nothing in it that a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in text)


def _blank(character: str) -> str:
    """White space as wide as the character."""
    if character == "\t":
        return character
    if unicodedata.combining(character):
        return ""
    return "  " if unicodedata.east_asian_width(character) in "WF" else " "
