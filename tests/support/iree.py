"""Compiles a module with IREE for this processor, and runs its `@main`."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.support.llvm import IREE_OPT

_TOOLS = Path(IREE_OPT or "").parent
needs_runtime = pytest.mark.skipif(
    not (IREE_OPT and (_TOOLS / "iree-run-module").exists()),
    reason="iree-run-module (iree-base-runtime) is not beside iree-opt",
)


def _call(tool, *words):
    done = subprocess.run([_TOOLS / tool, *words], capture_output=True, text=True, timeout=300)
    assert not done.returncode, done.stderr[:3000]


def run(text, arguments, folder, parameters=None):
    """The one result of `@main` on NumPy arrays. `parameters` are f32, in the scope "model"."""
    source, binary, result = (folder / name for name in ("in.mlir", "out.vmfb", "result.npy"))
    source.write_text(text)
    cpu = "--iree-hal-local-target-device-backends=llvm-cpu", "--iree-llvmcpu-target-cpu=host"
    _call("iree-compile", source, "--iree-hal-target-device=local", *cpu, "-o", binary)
    words = [f"--module={binary}", "--function=main", f"--output=@{result}"]
    for n, array in enumerate(arguments):
        np.save(folder / f"{n}.npy", array)
        words.append(f"--input=@{folder / f'{n}.npy'}")
    for name, array in (parameters or {}).items():
        entry = {"dtype": "F32", "shape": array.shape, "data_offsets": [0, array.nbytes]}
        header = json.dumps({name: entry}).ljust(248).encode()
        path = folder / f"{name}.safetensors"
        path.write_bytes(len(header).to_bytes(8, "little") + header + array.tobytes())
        words.append(f"--parameters=model={path}")
    _call("iree-run-module", *words)
    return np.load(result)
