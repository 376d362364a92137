"""The run time of a rewritten matmul. Every schedule goes through the same lowering."""

import shutil
from pathlib import Path
from string import Template
from typing import NamedTuple

from tests.bench.inputs import HERE, KERNEL
from tests.bench.processes import MLIR_OPT, ToolError, output

RUNNER = "mlir-runner-22"
TILE_AND_PAD = ["--tile=8,32,4 op=linalg.matmul", "--pad=nofold=1,1,0 op=linalg.matmul"]
DEPTHS = ["0", "1", "2", "3", "auto"]
UPSTREAM = "upstream"
PRODUCT = "%result = linalg.matmul ins(%A, %B : !A, !B) outs(%C : !C) -> !C"

_SCHEDULES = f"--transform-preload-library=transform-library-paths={HERE / 'schedules.mlir'}"
_LOWER = KERNEL.with_name("lower.sh")
_TO_THREADS = [
    "--scf-forall-to-parallel",
    "--async-parallel-for=num-workers=2 min-task-size=1",
    "--async-to-async-runtime",
    "--async-runtime-ref-counting",
    "--async-runtime-ref-counting-opt",
    "--convert-async-to-llvm",
]


class Problem(NamedTuple):
    """C += A * B, `calls` times. A is MxK, and B is KxN."""

    M: int = 1023
    K: int = 1021
    N: int = 1022
    calls: int = 8

    @property
    def text(self) -> str:
        return self.around(PRODUCT)

    def around(self, kernel: str, clock: str = "clock") -> str:
        """The program that times these ops, which make %result from %A, %B, %bias and %C."""
        template = Template((HERE / "matmul.mlir.in").read_text())
        return template.substitute(self._asdict(), kernel=kernel, clock=clock)

    @property
    def checksum(self) -> int:
        """What the program must print last, found without multiplying the matrices."""
        return self.calls * sum(
            sum((i + 1) * element(i, k) for i in range(self.M))
            * sum((j + 1) * element(k, j) for j in range(self.N))
            for k in range(self.K)
        )


def element(row, column):
    return (row * 2 + column * 5) % 17 - 7


def rewritten(problem: Problem, schedule: str) -> str:
    """`schedule` is UPSTREAM or one of DEPTHS."""
    if schedule == UPSTREAM:
        flags = [_SCHEDULES, "--transform-interpreter=entry-point=hand_picked"]
        return output(MLIR_OPT, *flags, stdin=problem.text)
    hoisting = [] if schedule == "0" else [f"--hoist-padding={schedule}"]
    return output("padopt", *TILE_AND_PAD, *hoisting, stdin=problem.text)


def compiled(text: str) -> str:
    threads = _TO_THREADS if "scf.forall" in text else []
    clean_up = "--canonicalize", "--cse"
    vectors = output("padopt", *clean_up, "--vectorize", *clean_up, stdin=text)
    return output("sh", _LOWER, *threads, stdin=vectors)


def runtime_library(name: str) -> Path:
    llvm = Path(shutil.which(RUNNER) or RUNNER).resolve().parent.parent
    return min(llvm.glob(f"lib/libmlir_{name}.so*"))


def run(program: str, checksum: int) -> list[float]:
    """The seconds of each call. Raises ToolError if the result is wrong."""
    runtime = ",".join(str(runtime_library(name)) for name in ("c_runner_utils", "async_runtime"))
    flags = ["-O3", "--entry-point-result=void", f"--shared-libs={runtime}"]
    *microseconds, printed = map(int, output(RUNNER, *flags, stdin=program).split())
    if printed != checksum:
        raise ToolError(f"the matmul is wrong: its checksum is {printed}, not {checksum}")
    return [took / 1e6 for took in microseconds]


def measure(problem: Problem, rounds: int = 8) -> dict[str, float]:
    """The seconds of the fastest call under each schedule. The programs run in turns."""
    programs = {name: compiled(rewritten(problem, name)) for name in [*DEPTHS, UPSTREAM]}
    checksum = problem.checksum
    turns = [{name: min(run(p, checksum)) for name, p in programs.items()} for _ in range(rounds)]
    return {name: min(turn[name] for turn in turns) for name in programs}
