"""Measures padopt, prints the figures, and writes them into docs/speed.md."""

import argparse
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from tests.bench import blas, matmul, report, tools
from tests.bench.processes import ToolError, output

PARTS = ("tools", "golden", "growth", "auto", "dense", "networks", "matmul")


def _given_file(word: str) -> tools.Work:
    title, _, name = word.rpartition("=")
    if not Path(name).is_file():
        raise argparse.ArgumentTypeError(f"{name} is not a file")
    return tools.Work(title or f"`{Path(name).name}`", Path(name), runs=10)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument(
        "files", nargs="*", type=_given_file, metavar="[TITLE=]FILE", help="more files to time"
    )
    parser.add_argument("--only", choices=PARTS, action="append", help="measure just this part")
    parser.add_argument("--dry-run", action="store_true", help="leave the docs as they are")
    return parser.parse_args()


def _measure(arguments: argparse.Namespace, folder: Path) -> None:
    def publish(name: str, text: str) -> None:
        print(text, flush=True)
        if not arguments.dry_run:
            report.PAGE.write_text(report.with_section(report.PAGE.read_text(), name, text))

    parts = arguments.only or PARTS
    # The networks' table names its own machine.
    if set(parts) != {"networks"}:
        publish("machine", report.machine())
    if "tools" in parts:
        work = tools.standard_work(folder) + arguments.files
        publish("tools", report.tools_table([tools.compare(item) for item in work]))
    if "golden" in parts:
        publish("golden", report.golden_table(tools.race_golden_files(folder)))
    if "growth" in parts:
        publish("growth", report.growth_table([tools.grow(name, folder) for name in tools.SHAPES]))
    if "auto" in parts:
        publish("auto", report.races_table(map(blas.race_matmul, blas.SHAPES), "OpenBLAS"))
    if "dense" in parts:
        publish("dense", report.races_table(map(blas.race_dense, blas.LAYERS), "NumPy"))
        publish(
            "parallel", report.races_table(map(blas.race_parallel, blas.LAYERS), "NumPy, 2 threads")
        )
    if "auto" in parts or "dense" in parts:
        publish("blas", blas.describe_library())
    if "networks" in parts:
        publish("networks", output(sys.executable, "-m", "tests.bench.networks"))
    # Last, since matplotlib makes this process large, which would count as its children's memory.
    if "matmul" in parts:
        seconds = matmul.measure(matmul.Problem())
        publish("matmul", report.matmul_table(seconds))
        if not arguments.dry_run:
            report.draw(seconds, report.PLOT)


def main() -> None:
    arguments = _arguments()
    if not all(map(find_spec, ("xdsl", "matplotlib", "threadpoolctl", "onnxruntime"))):
        sys.exit("the benchmark needs its extra: pip install -e '.[bench]'")
    with tempfile.TemporaryDirectory() as folder:
        try:
            _measure(arguments, Path(folder))
        except ToolError as fault:
            sys.exit(str(fault))


if __name__ == "__main__":
    main()
