"""The samples of each version, against LLVM 22 and against that version where it is installed."""

import shutil
import subprocess
from pathlib import Path

import pytest

import padopt
from tests.support import fuzz, llvm

SAMPLES = Path(__file__).parents[2] / "lit" / "upgrades"


def upgraded(text):
    return padopt.to_text(padopt.parse(text))


@llvm.needs_llvm
@pytest.mark.parametrize("path", sorted(SAMPLES.glob("llvm-*.mlir")), ids=lambda path: path.stem)
def test_llvm_22_reads_the_upgrade(path):
    text = upgraded(path.read_text())
    assert llvm.mlir_opt(text).strip() == text.strip()


@pytest.mark.parametrize("version", [13, 14, 16, 19])
def test_the_generic_form_of_an_old_tool_gives_the_same(version):
    tool, path = f"mlir-opt-{version}", SAMPLES / f"llvm-{version}.mlir"
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    command = [tool, str(path), "--mlir-print-op-generic"]
    generic = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert upgraded(generic) == upgraded(path.read_text())


def test_numbers_and_marks_of_the_old_generic_form():
    text = upgraded("""
      "func"() ({
      ^bb0(%t: tensor<?xf32>, %m: memref<4xf32>, %n: index, %x: f32):
        %0 = "std.subtensor"(%t, %n) {operand_segment_sizes = dense<[1, 0, 1, 0]> : vector<4xi32>,
          static_offsets = [3], static_sizes = [-1], static_strides = [-1]}
          : (tensor<?xf32>, index) -> tensor<?xf32>
        %1 = "std.atomic_rmw"(%x, %m, %n) {kind = 3} : (f32, memref<4xf32>, index) -> f32
        "std.return"() : () -> ()
      }) {sym_name = "f", type = (tensor<?xf32>, memref<4xf32>, index, f32) -> ()} : () -> ()""")
    assert "tensor.extract_slice %arg0[3] [%arg2] [-1]" in text
    assert "memref.atomic_rmw maximumf" in text


def test_a_mutant_of_old_syntax_is_refused_or_reads_back_the_same():
    modules = [fuzz.check(fuzz.mutant(seed, old=True)) for seed in range(300)]
    assert 0 < modules.count(None) < len(modules)
