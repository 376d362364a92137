"""What differs on a terminal: colour and progress bars. rich is imported only there."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TextIO, TypeVar

from padopt.diagnostics import Diagnostic

if TYPE_CHECKING:
    from padopt.diagnostics.render import Span

T = TypeVar("T")


def rendered(messages: Sequence[Diagnostic | str], form: str) -> "list[Span]":
    if not any(messages):
        return []
    from padopt.diagnostics.render import render_json, render_text

    return list(render_json(messages) if form == "json" else render_text(messages))


def show(spans: "Sequence[Span]", stream: TextIO) -> None:
    if not spans:
        return
    if stream.isatty():
        from rich.console import Console
        from rich.text import Text

        Console(file=stream).print(Text.assemble(*spans), end="", soft_wrap=True)
    else:
        stream.write("".join(text for text, _ in spans))
    stream.flush()


def with_progress(results: Iterable[T], total: int) -> list[T]:
    """Collect the result of each file, under a bar that is gone afterwards."""
    if total < 2 or not sys.stderr.isatty():
        return list(results)
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(file=sys.stderr)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
        return list(progress.track(results, total, description="Files"))
