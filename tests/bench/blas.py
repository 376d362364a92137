"""Races the code of `--tile=auto` against NumPy, whose matmul is OpenBLAS's."""

from typing import NamedTuple

from tests.bench.inputs import HERE
from tests.bench.matmul import PRODUCT, Problem, compiled, element, run
from tests.bench.processes import output

SHAPES = [
    Problem(*sizes, calls=12)
    for sizes in [(1023, 1021, 1022), (197, 768, 3070), (3001, 250, 77), (45, 2045, 1001)]
]
LAYERS = [SHAPES[1], Problem(1024, 1024, 1024, calls=12)]
ROUNDS = 5

DENSE = """
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !C
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !C) -> !C
  %product = linalg.matmul ins(%A, %B : !A, !B) outs(%zeros : !C) -> !C
  %result = linalg.generic {iterator_types = ["parallel", "parallel"], indexing_maps = [
        affine_map<(m, n) -> (m, n)>, affine_map<(m, n) -> (n)>, affine_map<(m, n) -> (m, n)>]}
      ins(%product, %bias : !C, !bias) outs(%C : !C) {
  ^bb0(%sum: f32, %offset: f32, %unused: f32):
    %shifted = arith.addf %sum, %offset : f32
    %positive = arith.maximumf %shifted, %zero : f32
    linalg.yield %positive : f32
  } -> !C"""

_PACK = "--pad=op=linalg.matmul nofold=1,1,0"
FIXED = ["--tile=8,32,4 op=linalg.matmul", _PACK, "--hoist-padding"]
AUTO = ["--tile=auto target=native", _PACK, "--hoist-padding"]
FUSED = ["--tile=auto target=native fuse=true", "--pad", "--hoist-padding"]
PARALLEL = [f"{FUSED[0]} parallel=true", "--pad", "--hoist-padding=forall=true"]
FOLD = "--fold-constants"


class Race(NamedTuple):
    title: str
    peer: float
    """The seconds of NumPy's fastest call."""
    seconds: dict[str, float]
    """Those of each of our programs."""


def _matrix(rows: int, columns: int):
    # NumPy is imported late, since this process's memory would count as that of the timed tools.
    import numpy as np

    return element(*np.indices((rows, columns))).astype(np.float32)


def with_constant_weights(kernel: str, problem: Problem) -> str:
    weights = _matrix(problem.K, problem.N).tobytes().hex()
    return f'%W = arith.constant dense<"0x{weights}"> : !B\n{kernel.replace("%B", "%W")}'


def dense_checksum(problem: Problem) -> int:
    """What the program around `DENSE` must print last."""
    import numpy as np

    product = _matrix(problem.M, problem.K) @ _matrix(problem.K, problem.N)
    result = np.maximum(product + _matrix(2, problem.N)[1], 0).astype(np.int64)
    return int(np.arange(1, problem.M + 1) @ result @ np.arange(1, problem.N + 1))


def build(text: str, flags: list[str]) -> str:
    return compiled(output("padopt", *flags, "--canonicalize", "--cse", stdin=text))


def numpy_seconds(work: str, threads: int, problem: Problem) -> float:
    return float(output("python", HERE / "numpy_timer.py", work, threads, *problem[:3]))


def _race(problem: Problem, programs: dict[str, str], work: str, threads: int = 1) -> Race:
    """Runs NumPy and the programs in turns, and checks each result."""
    checksum = dense_checksum(problem) if work == "dense" else problem.checksum
    peer, seconds = [], {name: [] for name in programs}
    for _ in range(ROUNDS):
        peer.append(numpy_seconds(work, threads, problem))
        for name, program in programs.items():
            seconds[name] += run(program, checksum)
    title = "x".join(map(str, problem[:3]))
    return Race(title, min(peer), {name: min(each) for name, each in seconds.items()})


def race_matmul(problem: Problem) -> Race:
    constant = problem.around(with_constant_weights(PRODUCT, problem))
    programs = {
        "`--tile=8,32,4`": build(problem.text, FIXED),
        "`--tile=auto`": build(problem.text, AUTO),
        "Constant weights": build(constant, [*AUTO, FOLD]),
    }
    return _race(problem, programs, "matmul")


def race_dense(problem: Problem) -> Race:
    constant = problem.around(with_constant_weights(DENSE, problem))
    programs = {
        "`fuse=true`": build(problem.around(DENSE), FUSED),
        "Constant weights": build(constant, [*FUSED, FOLD]),
    }
    return _race(problem, programs, "dense")


def race_parallel(problem: Problem) -> Race:
    text = problem.around(DENSE, clock="wall_clock")
    programs = {"One thread": build(text, FUSED), "`parallel=true`": build(text, PARALLEL)}
    return _race(problem, programs, "dense", threads=2)


def describe_library() -> str:
    """NumPy's BLAS, with the kernels that it chose for this processor."""
    import numpy as np
    from threadpoolctl import threadpool_info

    (blas,) = (each for each in threadpool_info() if each["user_api"] == "blas")
    return (
        f"NumPy {np.__version__}, with {blas['internal_api']} {blas['version']}"
        f" and its {blas.get('architecture', 'default')} kernels.\n"
    )
