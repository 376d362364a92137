"""Colour and progress bars, which appear only on a terminal. rich is imported only then."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import TYPE_CHECKING, Any, TextIO, TypeVar

from padopt.diagnostics import Diagnostic

if TYPE_CHECKING:
    from rich.progress import Progress

    from padopt.diagnostics.render import Span

T = TypeVar("T")
_SECONDS_WITHOUT_A_BAR = 0.7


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
    from rich.progress import MofNCompleteColumn, Progress

    with _bars(*Progress.get_default_columns(), MofNCompleteColumn()) as progress:
        return list(progress.track(results, total, description="Files"))


def _bars(*columns: Any) -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    console = Console(file=sys.stderr)
    return Progress(*columns, console=console, transient=True, redirect_stdout=False)


@contextmanager
def progress_of_checks() -> Iterator[Callable[[str, float], None] | None]:
    """A progress callback for an equivalence check.

    It shows a bar once the run has taken a while.
    """
    start, bars = monotonic(), None

    def report(function: str, share: float) -> None:
        nonlocal bars
        if bars is None and monotonic() - start >= _SECONDS_WITHOUT_A_BAR:
            from rich.progress import BarColumn, TextColumn, TimeElapsedColumn

            name = TextColumn("Checking {task.description}", markup=False)
            bars = _bars(name, BarColumn(), TimeElapsedColumn())
            bars.add_task("", total=1)
            bars.start()
        if bars is not None:
            bars.update(bars.task_ids[0], description=ascii(function)[1:-1], completed=0.99 * share)

    try:
        yield report if sys.stderr.isatty() else None
    finally:
        if bars is not None:
            bars.stop()
