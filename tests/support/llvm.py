"""LLVM 22 as a judge that shares no code with padopt: it prints programs, and it runs them."""

import functools
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from tests.support import path_with_scripts
from tests.support.caller import ENTRY, RUN_MARK, read_results, write_caller
from tests.support.data import DATA, assert_same_arrays, make_arguments
from tests.support.instrument import PAD_MARK, instrument

OPT, RUNNER = "mlir-opt-22", "mlir-runner-22"
MISSING = next(
    (
        f"{tool} is not on PATH (on Debian, install mlir-22-tools and llvm-22-tools)"
        for tool in (OPT, RUNNER)
        if not shutil.which(tool)
    ),
    None,
)
REQUIRED = bool(os.environ.get("CI"))
needs_llvm = pytest.mark.llvm

LOWERING = [
    "--convert-elementwise-to-linalg",
    "--lower-vector-mask",
    "--generate-runtime-verification=verbose-level=0",
    # Not `copy-before-write`: with it, LLVM 22 crashes or hangs at random on a call.
    "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops",
    "--convert-bufferization-to-memref",
    "--convert-linalg-to-loops",
    "--scf-forall-to-for",
    "--lower-vector-multi-reduction",
    "--convert-vector-to-scf",
    "--expand-strided-metadata",
    "--lower-affine",
    "--arith-expand",
    "--convert-math-to-llvm",
    "--convert-scf-to-cf",
    "--convert-vector-to-llvm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
LOWER_PACKS = Path(__file__).with_name("lower-packs.mlir")


class LLVMError(AssertionError):
    """LLVM refused a program, or the program failed a check while it ran."""


@dataclass(frozen=True)
class Run:
    """One call of a function."""

    given: tuple
    data: str
    arguments: list[np.ndarray]
    results: list[np.ndarray]
    pads: int  # How many times a tensor.pad ran.


def launch(command, text):
    environment = os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1"}
    return subprocess.run(
        command, input=text, capture_output=True, encoding="utf-8", timeout=60, env=environment
    )


@functools.lru_cache(maxsize=64)
def mlir_opt(text, *flags):
    """What mlir-opt prints for `text`. Raises `LLVMError` with its message if it fails."""
    done = launch([OPT, "--mlir-disable-threading", *flags], text)
    if done.returncode:
        raise LLVMError(f"{OPT} exited with {done.returncode}:\n{done.stderr[:3000]}")
    return done.stdout


def run(text, *inputs, data=DATA, function=None):
    """Call a function on each of `inputs` with each kind of `data`, all in one launch.

    An input has an entry for each argument: a shape (a tuple) or an array for a tensor, a number
    for a scalar. The function is by default @main, or else the first one.
    """
    assert inputs, "give at least one input; `()` calls a function that takes no argument"
    module = mlir_opt(text, "--test-transform-dialect-erase-schedule")
    name, argument_types, result_types = find_signature(module, function)
    calls = [
        (tuple(given), kind, make_arguments(argument_types, given, kind))
        for given in inputs
        for kind in ([data] if isinstance(data, str) else data)
    ]
    caller = write_caller(name, argument_types, result_types, [call[2] for call in calls])
    module, opening, resources = instrument(module).partition("\n{-#")
    done = execute(module.rstrip().removesuffix("}") + caller + "}" + opening + resources)
    _, *outputs = done.stdout.split(f"{RUN_MARK}\n")
    if done.returncode:
        where = " on {} with {} data".format(*calls[len(outputs) - 1]) if outputs else ""
        said = done.stdout[done.stdout.index("ERROR") :] if "ERROR" in done.stdout else done.stderr
        raise LLVMError(f"@{name} failed{where}:\n{said[:1000]}\n{text}")
    return [
        Run(*call, read_results(output, result_types), output.count(PAD_MARK))
        for call, output in zip(calls, outputs, strict=True)
    ]


def assert_same_results(before, after, *inputs, data=DATA, function=None):
    """Run both texts as `run` does, and compare. Returns the pads that each ran in all."""
    old, new = (run(text, *inputs, data=data, function=function) for text in (before, after))
    for want, got in zip(old, new, strict=True):
        context = f"on {want.given} with {want.data} data of\n{after}"
        assert_same_arrays(got.results, want.results, context)
    return sum(call.pads for call in old), sum(call.pads for call in new)


def find_signature(module, function):
    headers = dict(re.findall(r"^  func\.func (?:\w+ )?@(\S+?)(\(.*) \{$", module, re.M))
    name = function or ("main" if "main" in headers else next(iter(headers)))
    arguments, _, results = re.sub(r"\{.*?\}|%[\w.$-]+", "", headers[name]).partition("->")
    types = re.compile(r"tensor<.*?>|\b(?:index|bf16|[if]\d+)\b")
    return name, types.findall(arguments), types.findall(results)


def execute(module):
    flags = LOWERING
    if re.search(r"linalg\.((un)?pack|softmax) ", module):
        library = f"--transform-preload-library=transform-library-paths={LOWER_PACKS}"
        flags = [library, "--transform-interpreter", *flags]
    lowered = mlir_opt(module, *flags)
    # What is left of an erased transform script has no translation to LLVM IR.
    lowered = re.sub(r"(?m)^  module .*\{\n  \}\n", "", lowered)
    libraries = Path(shutil.which(RUNNER)).resolve().parents[1] / "lib"
    runtime = min(libraries.glob("libmlir_c_runner_utils.*"))
    options = ["-e", ENTRY, "--entry-point-result=void", f"--shared-libs={runtime}"]
    # A failed check aborts, which would lose its message in the buffer of stdout.
    return launch(["stdbuf", "-oL", RUNNER, *options], lowered)


IREE_OPT = os.environ.get("IREE_OPT") or shutil.which("iree-opt", path=path_with_scripts())
needs_iree = pytest.mark.skipif(not IREE_OPT, reason="iree-opt (iree-base-compiler) is missing")


def iree_opt(text, *flags):
    """What LLVM 24 prints for `text`, as IREE's release has it. Raises `LLVMError` likewise."""
    done = launch([IREE_OPT, "--mlir-disable-threading", *flags], text)
    if done.returncode:
        raise LLVMError(f"iree-opt exited with {done.returncode}:\n{done.stderr[:3000]}")
    return done.stdout
