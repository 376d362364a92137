"""Random networks, run through LLVM before and after, with infinities in the data."""

import re

import numpy as np
import pytest

from tests.support import llvm
from tests.support.programs import LAYERS, network
from tests.support.scripts import run_text

pytestmark = llvm.needs_llvm
DATA = ("mixed", "infinite")


def rewritten(text, *flags):
    outcome = run_text(text, *flags)
    assert outcome.status == 0, outcome.messages
    return outcome.text


def count(text, op):
    return len(re.findall(rf"= {op}\b", text))


@pytest.mark.parametrize("first", range(5))
def test_every_kind_of_layer_is_aligned(first):
    program = network(first, LAYERS[first::5], dynamic=first % 2 == 1)
    assert run_text(program.text, "--require-aligned=4").status == 1
    aligned = rewritten(program.text, "--align=4", "--require-aligned=4")
    assert count(aligned, "linalg.matmul") == count(program.text, "linalg.matmul")
    assert rewritten(aligned, "--align=4") == aligned
    llvm.assert_same_results(program.text, aligned, *program.inputs, data=DATA)


@pytest.mark.parametrize("seed", range(8))
def test_each_role_gets_its_own_multiple(seed):
    program, roles = network(seed), "m=3 n=4 k=8 batch=2"
    assert run_text(program.text, f"--require-aligned={roles}").status == 1
    aligned = rewritten(program.text, "--cse", f"--align={roles}")
    llvm.assert_same_results(program.text, aligned, *program.inputs, data=DATA)
    assert aligned != rewritten(program.text, "--cse")


@pytest.mark.parametrize("seed", range(4))
def test_propagation_leaves_fewer_copies(seed):
    program = network(seed, ["bias", "relu", LAYERS[seed + 3], "dense"], dynamic=seed == 3)
    padded = rewritten(program.text, "--pad=8 op=linalg.matmul,linalg.gen*")
    propagated = rewritten(padded, "--propagate-padding")
    copies = [count(text, r"tensor\.(?:pad|extract_slice)") for text in (padded, propagated)]
    assert copies[1] < copies[0]
    llvm.assert_same_results(program.text, propagated, *program.inputs, data=DATA)


@pytest.mark.parametrize("first", range(3))
def test_buckets_give_the_results_of_the_original(first):
    program = network(first, LAYERS[first::6], dynamic=True)
    bucketed = rewritten(program.text, "--bucket=3,5 dim=0:0")
    assert all(f"tensor<{rows}x5xf32>" in bucketed for rows in (3, 5, "?"))
    llvm.assert_same_results(program.text, bucketed, *program.inputs, data=DATA)


def test_iree_compiles_an_aligned_network_and_gives_the_same_numbers():
    compiler = pytest.importorskip("iree.compiler.tools")
    runtime = pytest.importorskip("iree.runtime")
    program = network(3, ["bias", "relu", "layer_norm", "attention", "heads"], dynamic=False)
    aligned = rewritten(program.text, "--align=8", "--canonicalize", "--cse", "--llvm=24")
    assert "tensor<8x8xf32>" in aligned
    (expected,) = llvm.run(program.text, program.inputs[0], data="mixed")
    options = ["--iree-llvmcpu-target-cpu=generic"]
    binary = compiler.compile_str(aligned, target_backends=["llvm-cpu"], extra_args=options)
    result = runtime.load_vm_flatbuffer(binary, driver="local-sync").main(*expected.arguments)
    np.testing.assert_allclose(result.to_host(), expected.results[0], rtol=1e-3, atol=1e-4)
