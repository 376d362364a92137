"""Races whole networks, compiled by `--auto-schedule`, against onnxruntime. Both use one thread.

It runs as a process of its own, `python -m tests.bench.networks`, since it loads large libraries
and changes how malloc frees memory. It prints its table.
"""

import ctypes
import re
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from padopt.transforms.tiling.sizes import native_target
from tests.bench import report
from tests.bench.inputs import KERNEL
from tests.bench.matmul import RUNNER, runtime_library
from tests.bench.processes import MLIR_OPT, ToolError, cost, output

LOWER = KERNEL.with_name("lower.sh")
ROUNDS, CALLS = 20, 3
TOLERANCE = 1e-3
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_TO_LINALG = [
    "--torch-onnx-to-torch-backend-pipeline",
    "--torch-backend-to-linalg-on-tensors-backend-pipeline",
]


class Times(NamedTuple):
    """CPU seconds."""

    peer: float
    ours: float
    padopt: float


def compile_network(source: Path) -> tuple[Path, float]:
    """A shared library with the C interface of each function, and the seconds that padopt took."""
    scheduled, code, library = (source.with_suffix(end) for end in (".tiled", ".o", ".so"))
    seconds = cost("padopt", source, "--auto-schedule=target=native", "-o", scheduled).seconds
    lowered = output("sh", LOWER, stdin=output(MLIR_OPT, scheduled, "--llvm-request-c-wrappers"))
    # mlir-runner compiles for this processor, but writes the object only once it has run something.
    runnable = re.sub(r"(?m)^module.*\{$", r"\g<0>\nllvm.func @none() { llvm.return }", lowered)
    runtime = runtime_library("c_runner_utils")
    entry = ["-e", "none", "--entry-point-result=void", f"--shared-libs={runtime}"]
    output(RUNNER, "-O3", *entry, "--dump-object-file", f"--object-filename={code}", stdin=runnable)
    links = [runtime, "-lm", f"-Wl,-z,notext,-rpath,{runtime.parent}"]
    output("cc", "-shared", code, *links, "-o", library)
    return library, seconds


def _descriptor(array: np.ndarray):
    """A memref, as MLIR's C interface takes it: two pointers, an offset, sizes and strides."""
    strides = [stride // array.itemsize for stride in array.strides]
    words = [array.ctypes.data, array.ctypes.data, 0, *array.shape, *strides]
    return (ctypes.c_ssize_t * len(words))(*words)


def caller(library: Path, given: np.ndarray, like: np.ndarray) -> Callable[[], np.ndarray]:
    """A call of the library's @network on an input, whose result has the shape of `like`."""
    function, free = ctypes.CDLL(str(library))._mlir_ciface_network, ctypes.CDLL(None).free

    def call() -> np.ndarray:
        # The network may write into its argument.
        argument, made, result = given.copy(), _descriptor(like), np.empty_like(like)
        function(made, _descriptor(argument))
        allocated, aligned, offset = made[:3]
        ctypes.memmove(result.ctypes.data, aligned + offset * result.itemsize, result.nbytes)
        if allocated != argument.ctypes.data:
            free(ctypes.c_void_p(allocated))
        return result

    return call


def check(ours: np.ndarray, theirs: np.ndarray) -> None:
    if not (error := np.abs(ours - theirs).max()) <= TOLERANCE * np.abs(theirs).max():
        raise ToolError(f"the network is wrong: an element is off by {error}")


def _seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def race(model, folder: Path) -> Times:
    """Runs both in turns, and checks that their results agree."""
    import onnxruntime

    exported, source = folder / "network.onnx", folder / "network.mlir"
    exported.write_bytes(model.SerializeToString())
    source.write_text(output("iree-opt", *_TO_LINALG, stdin=output("iree-import-onnx", exported)))
    library, padopt_seconds = compile_network(source)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(exported, options)
    given = np.random.default_rng(0).normal(size=session.get_inputs()[0].shape).astype(np.float32)

    def peer() -> np.ndarray:
        return session.run(None, {"input": given})[0]

    ours = caller(library, given, peer())
    check(ours(), peer())
    rounds = [[min(map(_seconds, [c] * CALLS)) for c in (peer, ours)] for _ in range(ROUNDS)]
    return Times(*map(min, zip(*rounds, strict=True)), padopt_seconds)


def main() -> None:
    from tests.bench.onnx_models import NETWORKS

    # onnxruntime keeps the memory that it frees, so malloc is told to keep ours.
    ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 1 << 30)
    ctypes.CDLL(None).mallopt(_M_MMAP_MAX, 0)
    times = {}
    for title, make in NETWORKS.items():
        with tempfile.TemporaryDirectory() as folder:
            try:
                times[title] = race(make(), Path(folder))
            except ToolError as fault:
                sys.exit(str(fault))
    print(report.networks_table(times))
    machine = f"{report.processor()}, as `{native_target().name}`"
    print(f"Measured on {machine}, with onnxruntime {version('onnxruntime')}.")


if __name__ == "__main__":
    main()
