"""Generated transformers in the styles of ONNX and torch.export, aligned and bucketed."""

import re

import numpy as np
import pytest

from padopt import parse
from padopt.interpreter.calling import run_function
from tests.support import iree, llvm
from tests.support.equivalence import assert_same_or_stopped, said
from tests.support.programs import exports
from tests.support.scripts import run_text

ONNX = "reshapes", "block_scales"
TORCH = "reshapes", "flat_rows", "fused_qkv", "named_softmax"
LLAMA = "flat_rows", "shared_keys", "rotary", "gate_and_up"

BUCKETS = {
    exports.encoder: ["8,16 dim=0:1", "1,4 dim=0:0"],
    exports.prefill: ["8,16 dim=0:1"],
    exports.decode_step: ["7,15 dim=1:2"],
    exports.speech: ["8,16 dim=0:2"],
}
ALIGN = "--align=4 max-inner-work=4", "--fold-constants", "--canonicalize", "--cse"
ALIGNED = "--require-aligned=4"
CASES = [
    pytest.param(make, styles, id=f"{make.__name__}-{name}")
    for make, name, styles in [
        (exports.encoder, "onnx", ONNX),
        (exports.encoder, "torch", TORCH),
        (exports.prefill, "llama", LLAMA),
        (exports.decode_step, "onnx", ONNX),
        (exports.decode_step, "llama", LLAMA),
        (exports.speech, "torch", TORCH),
    ]
]


def buckets(make, options="otherwise=assert"):
    return [f"--bucket={each} {options}" for each in BUCKETS[make]]


def rewritten(text, *flags):
    outcome = run_text(text, *flags)
    assert outcome.status == 0, said(outcome)
    return outcome.text


def count(text, op):
    return len(re.findall(rf"= {op}\b", text))


def matmuls(text):
    return count(text, r"linalg\.(?:batch_)?matmul")


@pytest.mark.llvm
@pytest.mark.parametrize(("make", "styles"), CASES)
def test_llvm_gives_the_same_results_for_static_and_aligned_bodies(make, styles):
    model = make(0, styles)
    assert run_text(model.text, "--require-static").status == 1
    after = rewritten(model.text, *buckets(make), *ALIGN, ALIGNED, "--require-static")
    assert count(after, r"scf\.if .* -> \(tensor") == 2 ** len(BUCKETS[make]) - 1
    llvm.assert_same_results(model.text, after, *model.inputs, data="mixed")


@pytest.mark.llvm
@pytest.mark.parametrize(("make", "seed"), [(exports.encoder, 2), (exports.vision, 3)])
def test_llvm_gives_the_same_results_after_alignment_alone(make, seed):
    model = make(seed)
    assert run_text(model.text, ALIGNED).status == 1
    after = rewritten(model.text, *ALIGN, ALIGNED)
    llvm.assert_same_results(model.text, after, *model.inputs, data="mixed")


@pytest.mark.parametrize("make", [exports.encoder, exports.prefill, exports.decode_step])
def test_a_malformed_request_stops_before_an_outlined_body_answers(make):
    model = make(1, layers=2 if make is exports.decode_step else 1)
    flags = *buckets(make, "otherwise=assert outline=true"), *ALIGN, ALIGNED, "--require-static"
    after = assert_same_or_stopped(model.text, flags, [model.inputs[1], *model.malformed])
    static = [line for line in re.findall(r"func\.func .*", after) if "?" not in line]
    assert len(static) == 2 ** len(BUCKETS[make])


def test_a_longer_cache_takes_the_original():
    model = exports.decode_step(4, TORCH)
    after = assert_same_or_stopped(model.text, ["--bucket=7 dim=1:2"], model.inputs[2:4])
    keys = re.findall(r"batch_matmul ins\(.*, tensor<\d+x6x([\d?]+)xf32>\)", after)
    assert keys == ["8", "?"]


@pytest.mark.parametrize("styles", [["reshapes"], ["flat_rows"]])
def test_a_second_layer_adds_no_copy(styles):
    flags = "--bucket=8 dim=0:1 otherwise=assert", "--bucket=4 dim=0:0 otherwise=assert", *ALIGN
    one, two = (rewritten(exports.encoder(0, styles, layers).text, *flags) for layers in (1, 2))
    assert matmuls(two) == 2 * matmuls(one)
    assert count(one, r"tensor\.pad") == count(two, r"tensor\.pad") == 2
    assert count(one, r"tensor\.extract_slice") == count(two, r"tensor\.extract_slice")


@iree.needs_runtime
def test_iree_runs_two_bucketed_dims(tmp_path):
    model = exports.encoder(0, ["reshapes"])
    after = rewritten(model.text, *buckets(exports.encoder), *ALIGN, "--require-static")
    assert "scf.yield %out" not in after  # IREE warns of a mask that reads an empty tensor.
    function = next(op for op in parse(model.text).walk() if op.is_function)
    given = model.inputs[-1]
    (wanted,) = run_function(function, *given)
    got = iree.run(after, given, tmp_path)
    np.testing.assert_allclose(got, wanted.astype("f4"), 1e-4, 1e-4, strict=True)


def test_a_barrier_on_several_results_hides_no_matmul():
    t = "tensor<4xf32>"
    text = f"""util.func public @main(%a: {t}, %b: {t}, %done: !hal.fence) -> ({t}, {t}) {{
      %r:2 = hal.tensor.barrier join(%a, %b : {t}, {t}) => %done : !hal.fence
      util.return %r#0, %r#1 : {t}, {t}
    }}"""
    assert run_text(text, ALIGNED).status == 0
    assert run_text(text.replace("hal.tensor.barrier", "hal.tensor.other"), ALIGNED).status == 4
