"""What a run of padopt costs: beside other tools, and as its input grows."""

from pathlib import Path
from typing import NamedTuple

from tests.bench import inputs
from tests.bench.processes import MLIR_OPT, Cost, ToolError, cost, least_costs, output

XDSL_OPT = "xdsl-opt"
PIPELINE = ["--hoist-padding=3", "--canonicalize", "--cse"]
CLEANUP = ("--canonicalize", "--cse")
SHAPES = {"many functions": inputs.many_functions, "one function": inputs.one_function}


class Work(NamedTuple):
    title: str
    path: Path
    runs: int
    flags: tuple[str, ...] = ()
    """For padopt. The other tools only read, verify and print."""
    shares_flags: bool = False
    """The other tools get the flags too."""


class Comparison(NamedTuple):
    title: str
    padopt: Cost
    mlir_opt: Cost
    xdsl: Cost | None
    """None if it cannot read the file."""
    xdsl_verified: bool


class GoldenRace(NamedTuple):
    files: int
    padopt: Cost
    mlir_opt: Cost


class Growth(NamedTuple):
    title: str
    lines: int
    """Of the smaller file."""
    idle: Cost
    small: Cost
    large: Cost

    @property
    def time_ratio(self) -> float:
        """Without start-up, which would hide the growth."""
        return (self.large.seconds - self.idle.seconds) / (self.small.seconds - self.idle.seconds)


def standard_work(folder: Path, scale: float = 1) -> list[Work]:
    layers, lines, size = (round(n * scale) for n in (100, 100_000, 50_000_000))
    network = inputs.save(folder / "network.mlir", inputs.model(layers))
    long = inputs.save(folder / "long.mlir", inputs.many_functions(lines))
    medium = inputs.save(folder / "medium.mlir", inputs.many_functions(lines * 3 // 10))
    weights = inputs.save(folder / "weights.mlir", inputs.weights(size))
    return [
        Work("One kernel, `--hoist-padding=2`", inputs.KERNEL, 30, ("--hoist-padding=2",)),
        Work(f"A network of {layers} layers", network, 10),
        Work(f"{lines:,} lines", long, 3),
        Work(f"{lines * 3 // 10:,} lines, `{' '.join(CLEANUP)}` in each", medium, 5, CLEANUP, True),
        Work(f"{size / 1e6:g} MB of weights", weights, 5),
    ]


def compare(work: Work) -> Comparison:
    shared = work.flags if work.shares_flags else ()
    commands = [["padopt", work.path, *work.flags], [MLIR_OPT, work.path, *shared]]
    passes = ["-p", ",".join(flag.lstrip("-") for flag in shared)] if shared else []
    return Comparison(work.title, *least_costs(commands, work.runs), *_xdsl(work.path, passes))


def race_golden_files(folder: Path, files: int = 500, runs: int = 2) -> GoldenRace:
    """One run of padopt that compares every file, and a run of mlir-opt for each, which prints."""
    (kernels := folder / "kernels").mkdir()
    paths = [inputs.save(kernels / f"{n}.mlir", inputs.small_file(n)) for n in range(files)]
    ours = ["padopt", kernels, *CLEANUP, f"--golden={folder / 'golden'}"]
    output(*ours, "--update-golden")
    rounds = []
    for _ in range(runs):
        seconds, megabytes = zip(*(cost(MLIR_OPT, path, *CLEANUP) for path in paths), strict=True)
        rounds.append((cost(*ours), Cost(sum(seconds), max(megabytes))))
    return GoldenRace(files, *map(min, zip(*rounds, strict=True)))


def _xdsl(path: Path, passes: list[str]) -> tuple[Cost | None, bool]:
    """Its verifier refuses some valid pads, so a refused file is tried again without it."""
    for flags in (passes, [*passes, "--disable-verify"]):
        try:
            first = cost(XDSL_OPT, path, *flags)
        except ToolError:
            continue
        repeats = 4 if first.seconds < 2 else 0
        return min(
            [first, *(cost(XDSL_OPT, path, *flags) for _ in range(repeats))]
        ), flags == passes
    return None, False


def grow(title: str, folder: Path, lines: int = 3_000, runs: int = 2) -> Growth:
    files = [inputs.save(folder / f"{n}.mlir", SHAPES[title](n)) for n in (lines, 10 * lines)]
    commands = [["padopt", path, *PIPELINE] for path in (inputs.KERNEL, *files)]
    return Growth(title, lines, *least_costs(commands, runs))
