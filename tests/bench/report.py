"""Turns measurements into the tables and the plot of docs/speed.md."""

import os
import platform
import re
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

from tests.bench.blas import Race
from tests.bench.inputs import HERE
from tests.bench.matmul import DEPTHS, UPSTREAM
from tests.bench.processes import MLIR_OPT, Cost, output
from tests.bench.tools import Comparison, GoldenRace, Growth

PAGE = HERE.parent.parent / "docs/speed.md"
PLOT = PAGE.with_suffix(".svg")


def _table(head: list[str], rows: list[list[str]]) -> str:
    lines = [head, ["---", *["--:"] * (len(head) - 1)], *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def _cost(cost: Cost) -> str:
    return f"{cost.seconds:.{3 if cost.seconds < 1 else 1}f} s, {cost.megabytes:,.0f} MB"


def tools_table(comparisons: list[Comparison]) -> str:
    def row(found: Comparison) -> list[str]:
        unit, xdsl = found.mlir_opt.seconds, ["cannot read it", ""]
        if found.xdsl is not None:
            mark = "" if found.xdsl_verified else " †"
            xdsl = [_cost(found.xdsl), f"{found.xdsl.seconds / unit:.1f}x{mark}"]
        ratio = f"**{found.padopt.seconds / unit:.1f}x**"
        return [found.title, _cost(found.mlir_opt), _cost(found.padopt), ratio, *xdsl]

    head = ["Work", MLIR_OPT, "padopt", "Ratio", "xdsl-opt", "Ratio"]
    return _table(head, [row(found) for found in comparisons])


def golden_table(race: GoldenRace) -> str:
    ratio = f"**{race.padopt.seconds / race.mlir_opt.seconds:.2f}x**"
    head = ["Work", f"{MLIR_OPT}, a run for each file", "padopt, one run", "Ratio"]
    return _table(head, [[f"{race.files} files", _cost(race.mlir_opt), _cost(race.padopt), ratio]])


def growth_table(growths: list[Growth]) -> str:
    def row(found: Growth) -> list[str]:
        ratios = found.time_ratio, found.large.megabytes / found.small.megabytes
        costs = _cost(found.small), _cost(found.large)
        return [found.title.capitalize(), *costs, *(f"{ratio:.1f}x" for ratio in ratios)]

    lines = growths[0].lines
    head = ["Input", f"{lines:,} lines", f"{10 * lines:,} lines", "Time", "Memory"]
    return _table(head, [row(found) for found in growths])


def matmul_table(seconds: dict[str, float]) -> str:
    titles = {depth: f"`--hoist-padding={depth}`" for depth in DEPTHS}
    titles |= {"0": "No hoisting", UPSTREAM: "Upstream's best"}

    def row(name: str) -> list[str]:
        ratios = (f"{seconds[name] / seconds[unit]:.2f}x" for unit in ("0", UPSTREAM))
        return [titles[name], f"{1000 * seconds[name]:.1f} ms", *ratios]

    head = ["Schedule", "One product", "Against no hoisting", "Against upstream's best"]
    return _table(head, [row(name) for name in titles])


def races_table(races: Iterable[Race], peer: str) -> str:
    """Each of our times with its ratio to the peer's, and below several rows their mean."""
    races = list(races)
    names = list(races[0].seconds)

    def row(race: Race) -> list[str]:
        ours = (f"{1000 * s:.1f} ms, {s / race.peer:.2f}x" for s in race.seconds.values())
        return [race.title, f"{1000 * race.peer:.1f} ms", *ours]

    means = (geometric_mean(race.seconds[name] / race.peer for race in races) for name in names)
    last = [["Geometric mean", "", *(f"**{mean:.2f}x**" for mean in means)]]
    return _table(["MxKxN", peer, *names], [*map(row, races), *last[: len(races) > 2]])


def networks_table(times: Mapping[str, tuple[float, float, float]]) -> str:
    """For each network: onnxruntime's seconds, ours, and those that padopt took."""
    rows = [
        [
            title,
            f"{1000 * peer:.2f} ms",
            f"{1000 * ours:.2f} ms",
            f"**{ours / peer:.2f}x**",
            f"{took:.1f} s",
        ]
        for title, (peer, ours, took) in times.items()
    ]
    return _table(["Network", "onnxruntime", "`--auto-schedule`", "Ratio", "padopt's run"], rows)


def processor() -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else platform.machine()


def machine() -> str:
    llvm = re.search(r"LLVM version [\d.]+", output(MLIR_OPT, "--version"))
    return (
        f"{processor()}, {os.cpu_count()} cores,"
        f" {platform.system()}; Python {platform.python_version()}, {llvm[0]},"
        f" xDSL {version('xdsl')}.\n"
    )


def with_section(page: str, name: str, text: str) -> str:
    """The page with new text between the two comments of that name."""
    opening, closing = f"<!-- measured: {name} -->\n", f"<!-- end of {name} -->"
    return page[: page.index(opening) + len(opening)] + text + page[page.index(closing) :]


def draw(seconds: dict[str, float], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3), layout="constrained")
    axes = figure.subplots()
    heights = [1000 * seconds[depth] for depth in DEPTHS]
    bars = axes.bar(["none", *DEPTHS[1:]], heights, width=0.6, color="#9db7d1")
    bars[-1].set_color("#3b78b5")
    axes.bar_label(bars, fmt="%.0f", padding=4)
    best = 1000 * seconds[UPSTREAM]
    label = f"upstream's best hand-picked schedule: {best:.0f}"
    axes.axhline(best, color="#b5482a", linestyle="--", linewidth=1, label=label, zorder=0)
    axes.set(xlabel="Loops that the pads leave (--hoist-padding)", ylabel="One product (ms)")
    axes.margins(y=0.12)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    # Text stays text, and equal figures give equal bytes.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "padopt"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
