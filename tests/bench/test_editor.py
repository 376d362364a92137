"""Runs the language server's benchmark on small inputs. No time is compared with anything."""

import pytest

from tests.bench import editor, report
from tests.bench.processes import ToolError


def test_every_row_reaches_the_page():
    rows = editor.measure(editor.Sizes(lines=100, edits=4, weights=50_000))
    page = report.with_section(editor.PAGE.read_text(), "editor", editor.table(rows))
    assert [row.limit for row in rows if row.limit] == ["100 ms", "30 ms", "flat", "2 s"]
    assert "| Open 0.05 MB of weights | 2 s | " in page


def test_a_wrong_answer_stops_the_benchmark():
    with editor.Editor() as client, pytest.raises(ToolError, match="finds errors"):
        client.open("func.func @f(")
