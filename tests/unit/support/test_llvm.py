"""The judge must run programs correctly, and notice each fault that it is trusted to notice."""

import numpy as np
import pytest

from tests.support import ROOT, llvm

pytestmark = llvm.needs_llvm

MATMUL = (ROOT / "docs/examples/matmul.mlir").read_text()
PLAIN_MATMUL = (ROOT / "docs/examples/plain-matmul.mlir").read_text()
SHAPES = [(7, 9), (9, 13), (7, 13)]


def test_results_are_numpys_and_pads_are_counted():
    full, empty = llvm.run(MATMUL, SHAPES, [(4, 0), (0, 3), (4, 3)], data="mixed")
    a, b, c = full.arguments
    np.testing.assert_array_equal(full.results[0], a @ b + c)
    np.testing.assert_array_equal(empty.results[0], empty.arguments[2])
    assert (full.pads, empty.pads) == (3 * 4 * 5 * 3, 0)


def test_the_two_examples_compute_the_same():
    assert llvm.assert_same_results(PLAIN_MATMUL, MATMUL, SHAPES) == (0, 180 * len(llvm.DATA))


def test_a_wrong_padding_value_is_noticed():
    with pytest.raises(AssertionError, match="result 0 on"):
        llvm.assert_same_results(MATMUL, MATMUL.replace("0.0 : f32", "1.0 : f32"), SHAPES)


def test_every_element_type_goes_in_and_comes_out():
    types = ["tensor<?xf16>", "tensor<2xbf16>", "tensor<f64>", "tensor<?x2xi1>", "tensor<3xi8>"]
    types += ["tensor<2xindex>", "f32", "i1", "index"]
    names = [f"%a{n}" for n in range(len(types))]
    text = f"""func.func @f({", ".join(map("{}: {}".format, names, types))}) -> ({", ".join(types)})
        {{ return {", ".join(names)} : {", ".join(types)} }}"""
    for call in llvm.run(text, [(9,), (2,), (), (3, 2), (3,), np.array([4, -5]), -np.inf, 1, -7]):
        for result, argument in zip(call.results, call.arguments, strict=True):
            np.testing.assert_array_equal(result, argument, strict=True)


def function(body):
    return f"""func.func @main(%t: tensor<?xf32>, %n: index) -> tensor<?xf32> {{
      %zero = arith.constant 0.0 : f32
      {body}
      return %r : tensor<?xf32>
    }}"""


PAD = "tensor.pad %t low[0] high[%n] { ^bb0(%i: index): tensor.yield %zero : f32 } : tensor<?xf32>"
EMPTY = "%r = tensor.empty(%n) : tensor<?xf32>"
FAULTS = {
    "out-of-bounds": (
        "%r = tensor.extract_slice %t[1] [%n] [1] : tensor<?xf32> to tensor<?xf32>",
        4,
    ),
    "negative pad amount": (f"%r = {PAD} to tensor<?xf32>", -1),
    "does not add up": (
        f"%p = {PAD} to tensor<6xf32> %r = tensor.cast %p : tensor<6xf32> to tensor<?xf32>",
        1,
    ),
    "negative size": (EMPTY, -1),
    "division by zero": (f"%q = arith.ceildivsi %n, %n : index {EMPTY}", 0),
    "slice's size": (
        "%s = tensor.extract_slice %t[0] [2] [1] : tensor<?xf32> to tensor<2xf32>"
        " %c = tensor.cast %s : tensor<2xf32> to tensor<?xf32>"
        " %r = tensor.insert_slice %c into %t[0] [%n] [1] : tensor<?xf32> into tensor<?xf32>",
        3,
    ),
}


@pytest.mark.parametrize("message", FAULTS)
def test_undefined_behaviour_is_reported_with_its_input(message):
    body, bad = FAULTS[message]
    with pytest.raises(llvm.LLVMError, match=rf"(?s)on \(\(4,\), {bad}\) with mixed.*{message}"):
        llvm.run(function(body), [(4,), 2], [(4,), bad])


def test_an_empty_tensor_holds_junk():
    [call] = llvm.run(function(EMPTY), [(1,), 3], data="mixed")
    assert np.isnan(call.results[0]).tolist() == [True] * 3


def test_a_script_beside_the_function_is_ignored():
    script = """module attributes {transform.with_named_sequence} {
      transform.named_sequence @__transform_main(%m: !transform.any_op) { transform.yield }
    }"""
    assert llvm.assert_same_results(PLAIN_MATMUL, PLAIN_MATMUL + script, SHAPES) == (0, 0)


def test_invalid_text_gives_llvms_message():
    with pytest.raises(llvm.LLVMError, match="use of undeclared SSA value"):
        llvm.mlir_opt(function(""))
