"""Times `padopt --lsp` as an editor meets it, and writes the figures into its docs page."""

import argparse
import json
import os
import platform
import re
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tests.bench import inputs, report
from tests.bench.processes import ToolError

PAGE = report.PAGE.with_name("language-server.md")
_DOCUMENT = {"uri": "file:///benchmark.mlir"}


class Sizes(NamedTuple):
    lines: int = 10_000
    edits: int = 1_000
    weights: int = 50_000_000


class Row(NamedTuple):
    title: str
    limit: str
    figure: str
    cpu: str = ""
    ratio: str = ""


class Took(NamedTuple):
    wall: float
    cpu: float
    """The server's own seconds, which other work on the machine changes far less."""


class Editor:
    """A bare client, so that the times are the server's and not a client library's."""

    def __init__(self) -> None:
        command = [sys.executable, "-m", "padopt", "--lsp"]
        self._server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._count = 0
        self.ask("initialize", processId=None, rootUri=None, capabilities={})

    def __enter__(self) -> "Editor":
        return self

    def __exit__(self, *_) -> None:
        self._server.communicate()

    def _send(self, **message: Any) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._server.stdin.flush()

    def _wait(self, is_wanted: Callable[[dict], bool]) -> dict:
        for line in self._server.stdout:
            if line.startswith(b"Content-Length"):
                length = int(line.split()[1])
            elif line == b"\r\n" and is_wanted(got := json.loads(self._server.stdout.read(length))):
                return got
        raise ToolError("the server has ended")

    def ask(self, method: str, **params: Any) -> Any:
        self._count += 1
        self._send(id=self._count, method=method, params=params)
        return self._wait(lambda message: message.get("id") == self._count)["result"]

    def _errors_after(self, method: str, document: dict, **params: Any) -> int:
        self._count += 1
        document = {**_DOCUMENT, "version": self._count, **document}
        self._send(method=f"textDocument/{method}", params={"textDocument": document, **params})
        found = self._wait(lambda message: message.get("params", {}).get("version") == self._count)
        return sum(each["severity"] == 1 for each in found["params"]["diagnostics"])

    def open(self, text: str) -> None:
        if self._errors_after("didOpen", {"languageId": "mlir", "text": text}):
            raise ToolError("the server finds errors in a valid file")

    def insert(self, line: int, replaced: int, text: str, errors: int) -> None:
        """Replace the start of a line, and wait for that many errors."""
        place = {
            key: {"line": line, "character": n} for key, n in (("start", 0), ("end", replaced))
        }
        found = self._errors_after("didChange", {}, contentChanges=[{"range": place, "text": text}])
        if found != errors:
            raise ToolError(f"the server reports {found} errors instead of {errors}")

    def hover(self, line: int, column: int) -> None:
        position = {"line": line, "character": column}
        if not self.ask("textDocument/hover", textDocument=_DOCUMENT, position=position):
            raise ToolError("the server has no hover")

    def timed(self, request: Callable[..., object], *arguments: Any) -> Took:
        cpu, wall = self._cpu_seconds(), time.perf_counter()
        request(*arguments)
        return Took(time.perf_counter() - wall, self._cpu_seconds() - cpu)

    def _cpu_seconds(self) -> float:
        threads = Path(f"/proc/{self._server.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    @property
    def megabytes(self) -> float:
        status = Path(f"/proc/{self._server.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024


def _edit_and_hover(
    editor: Editor, text: str, edits: int
) -> tuple[list[Took], list[Took], list[float]]:
    """The times of the edits, those of the hovers, and the memory after each edit.

    The edits go from pad to pad. Each adds an op with an error above one, or mends that op.
    """
    pads = [
        (n, at) for n, line in enumerate(text.split("\n")) if (at := line.find("tensor.pad")) > 0
    ]
    typing, hovering, memory, typed = [], [], [], {}
    for n in range(edits):
        line, column = pads[n // 2 * 37 % len(pads)]
        old, is_wrong = typed.get(line, ""), n % 2 == 0
        typed[line] = f"%typed{line} = arith.constant {n} : {'i' if is_wrong else 'index'} "
        typing.append(editor.timed(editor.insert, line, len(old), typed[line], int(is_wrong)))
        if not is_wrong:
            hovering.append(editor.timed(editor.hover, line, len(typed[line]) + column))
        memory.append(editor.megabytes)
    return typing, hovering, memory


def _spread(seconds: Sequence[float]) -> str:
    if len(seconds) == 1:
        return f"{seconds[0]:.2f} s"
    late = statistics.quantiles(seconds, n=20, method="inclusive")[-1]
    return f"{1000 * statistics.median(seconds):.0f} ms; 95% within {1000 * late:.0f} ms"


def _command_seconds(text: str) -> float:
    command = [sys.executable, "-m", "padopt"]
    options = {"input": text.encode(), "stdout": subprocess.DEVNULL, "check": True}
    return min(timeit.repeat(lambda: subprocess.run(command, **options), number=1, repeat=2))


def measure(sizes: Sizes) -> list[Row]:
    def row(title: str, limit: str, times: list[Took], unit: float) -> Row:
        wall, cpu = zip(*times, strict=True)
        ratio = f"{statistics.median(wall) / unit:.3f}x"
        return Row(title, limit, _spread(wall), _spread(cpu), ratio)

    text, lines = "".join(inputs.many_functions(sizes.lines)), f"{sizes.lines:,} lines"
    unit = _command_seconds(text)
    with Editor() as editor:
        opening = editor.timed(editor.open, text)
        typing, hovering, memory = _edit_and_hover(editor, text, sizes.edits)
    half = sizes.edits // 2
    peaks = f"{max(memory[:half]):.0f} MB, then {max(memory[half:]):.0f} MB"
    rows = [
        row(f"Open {lines} of small functions", "", [opening], unit),
        row("Diagnostics after an edit in one of them", "100 ms", typing, unit),
        row("Hover on a pad in it", "30 ms", hovering, unit),
        Row(f"Peak memory in each half of {sizes.edits:,} edits", "flat", peaks),
    ]
    text = "".join(inputs.one_function(sizes.lines))
    with Editor() as editor:
        editor.open(text)
        typing, _, _ = _edit_and_hover(editor, text, 10)
    title = f"Diagnostics after an edit, if the {lines} are one function"
    rows.append(row(title, "", typing, _command_seconds(text)))
    text = "".join(inputs.weights(sizes.weights))
    with Editor() as editor:
        opening = editor.timed(editor.open, text)
    title = f"Open {sizes.weights / 1e6:g} MB of weights"
    return [*rows, row(title, "2 s", [opening], _command_seconds(text))]


def table(rows: list[Row]) -> str:
    head = "Work", "Limit", "Measured", "The server's CPU time", "Against the command"
    lines = [head, ("---", *["--:"] * 4), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def _machine() -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    name = processor[1] if processor else platform.machine()
    cores = f"{os.cpu_count()} cores with a load average of {os.getloadavg()[0]:.1f}"
    return f"{name}, {cores}; Python {platform.python_version()}.\n"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.bench.editor", description=__doc__)
    parser.add_argument("--dry-run", action="store_true", help="leave the docs as they are")
    arguments = parser.parse_args()
    try:
        figures = f"{_machine()}\n{table(measure(Sizes()))}"
    except ToolError as fault:
        sys.exit(str(fault))
    print(figures)
    if not arguments.dry_run:
        PAGE.write_text(report.with_section(PAGE.read_text(), "editor", figures))


if __name__ == "__main__":
    main()
