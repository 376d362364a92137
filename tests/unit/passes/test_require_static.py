"""What `--require-static` passes, fails, and cannot judge."""

import pytest

from tests.support.equivalence import said
from tests.support.scripts import run_text
from tests.support.snippets import Function


def gate(text, flag="--require-static"):
    outcome = run_text(text, flag)
    return outcome.status, said(outcome)


def padded_argument(*more):
    f = Function("?", *more)
    rest = f.op(f"affine.apply affine_map<()[n] -> (8 - n)>()[{f.dim('%a0', 0)}]", "index")
    return f, f.pad("%a0", [0], [rest], "8")


def test_padding_an_argument_and_unpadding_a_result_pass():
    f, padded = padded_argument()
    result = f.slice(f.op(f"math.cos {padded} : $T", "8"), [0], [f.dim("%a0", 0)], "?")
    assert gate(f.text(result)) == (0, "")


def test_each_op_on_a_dynamic_shape_is_named():
    f = Function("?")
    status, messages = gate(f.text(f.total(f.op("math.cos %a0 : $T", "?"))))
    assert status == 1
    assert "math.cos computes on a dynamic shape: tensor<?xf32>" in messages
    assert "linalg.generic computes" in messages


def test_an_unpad_and_a_pad_in_the_middle_fail():
    f, padded = padded_argument("index")
    again = f.pad(f.slice(padded, [0], [f.dim("%a0", 0)], "?"), [0], ["%a1"], "8")
    status, messages = gate(f.text(again))
    assert status == 1 and "tensor.extract_slice" in messages and "tensor.pad" in messages


def test_a_slice_of_a_result_that_is_no_unpad_fails():
    f, padded = padded_argument("index")
    assert gate(f.text(f.slice(padded, [1], ["%a1"], "?")))[0] == 1


def test_a_gather_from_a_dynamic_tensor_in_a_static_op_fails():
    f = Function("?")
    body = "%i = linalg.index 0 : index\n%y = tensor.extract %a0[%i] : tensor<?xf32>"
    status, messages = gate(f.text(f.generic("i: i", [], f.empty("4"), body)))
    assert status == 1 and "tensor.extract computes" in messages


def test_a_dynamic_buffer_fails():
    f = Function("memref<?xf32>", "f32")
    f.line("linalg.fill ins(%a1 : f32) outs(%a0 : $(%a0))")
    assert gate(f.text("%a1"))[0] == 1


@pytest.mark.parametrize(("body", "status"), [("", 1), ("{\nreturn %x : tensor<?xf32>\n}", 0)])
def test_a_call_passes_only_if_its_callee_is_judged(body, status):
    f = Function("?")
    text = f.text(f.op("func.call @other(%a0) : ($T) -> $T", "?"))
    callee = f"func.func private @other(%x: tensor<?xf32>) -> tensor<?xf32> {body}"
    assert gate(text + callee)[0] == status


def test_an_open_shape_in_a_foreign_type_cannot_be_judged_unless_it_is_ignored():
    f = Function("!torch.vtensor<[?,4],f32>")
    text = f.text(f.op('"torch.aten.relu"(%a0) : ($T) -> $T', f.types["%a0"]))
    assert gate(text)[0] == 4
    assert gate(text, "--require-static=ignore=torch.*")[0] == 0


@pytest.mark.parametrize("shape", ["2", "?"])
def test_a_slice_of_an_argument_is_no_unpad(shape):
    f = Function("?", "index")
    assert gate(f.text(f.slice("%a0", [0], ["%a1" if shape == "?" else 2], shape)))[0] == 1


@pytest.mark.parametrize("casts", [False, True])
def test_an_unpad_fails_if_it_is_made_static_again_and_used(casts):
    f, padded = padded_argument("index")
    real = f.slice(padded, [0], ["%a1"], "?")
    head = (
        f.op(f"tensor.cast {real} : $({real}) to $T", "2")
        if casts
        else f.slice(real, [0], [2], "2")
    )
    assert gate(f.text(f.total(head)))[0] == 1


def test_a_dynamic_pad_that_is_the_result_fails():
    f = Function("?")
    assert gate(f.text(f.pad("%a0", [1], [1], "?")))[0] == 1


def test_a_pad_of_an_argument_that_computes_its_elements_fails():
    f = Function("tensor<?xindex>", "index")
    pad = "tensor.pad %a0 low[0] high[%a1] {\n^bb0(%i: index):\ntensor.yield %i : index\n}"
    text = f.text(f.op(f"{pad} : tensor<?xindex> to $T", "tensor<8xindex>"))
    assert gate(text)[0] == 1
