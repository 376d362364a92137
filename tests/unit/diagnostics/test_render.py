import json

import pytest

from padopt.diagnostics import Diagnostic, Location, Note, Source
from padopt.diagnostics.render import MAX_ERRORS, render_json, render_text


def at(text, mark="@"):
    return Location(Source("a.mlir", text), text.index(mark))


def shown(*messages):
    return "".join(text for text, _ in render_text(messages))


def test_an_error_with_notes():
    text = "one\n  two @ three\nfour"
    notes = (Note("because", at(text, "four")), Note("hint: this"))
    assert shown(Diagnostic("error", "code", "wrong", at(text), notes)).splitlines() == [
        "a.mlir:2:7: error: wrong [code]",
        "  two @ three",
        "      ^",
        "a.mlir:3:1: note: because",
        "four",
        "^",
        "note: hint: this",
    ]


@pytest.mark.parametrize(
    ("line", "echo", "caret"),
    [
        ("\ta @", "\ta @", "\t  ^"),
        ("填充e\u0301@", "填充e\u0301@", "     ^"),
        ("\x1b[1m@", "\\x1b[1m@", "       ^"),
    ],
)
def test_the_caret_stays_under_its_character(line, echo, caret):
    assert shown(Diagnostic("error", "c", "m", at(line))).splitlines()[1:] == [echo, caret]


@pytest.mark.parametrize(("before", "after"), [(0, 10**6), (10**6, 0), (10**6, 10**6)])
def test_huge_lines_and_messages_are_cut(before, after):
    line = f"{'a' * before}@{'b' * after}"
    text = shown(Diagnostic("error", "c", line, at(line)))
    _, echo, caret = text.splitlines()
    assert len(text) < 1500
    assert echo[caret.index("^")] == "@"
    assert (echo.startswith("..."), echo.endswith("...")) == (before > 0, after > 0)


def test_only_errors_are_capped():
    text = shown(*[Diagnostic(kind, "c", "m") for kind in ["error", "remark"] * 25])
    assert (text.count("error: "), text.count("remark: ")) == (MAX_ERRORS, 25)
    assert text.endswith(f"only {MAX_ERRORS} of 25 errors are shown\n")


def test_json():
    ((line, _),) = render_json([Diagnostic("warning", "c", "a\nb", at("x @"), (Note("n"),))])
    assert line.count("\n") == 1
    assert json.loads(line) == {
        "file": "a.mlir",
        "line": 1,
        "column": 3,
        "severity": "warning",
        "code": "c",
        "message": "a\nb",
        "notes": [{"file": None, "line": None, "column": None, "message": "n"}],
    }
