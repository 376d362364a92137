"""Faults in networks are found, right rewrites of them pass, and blind runs count for nothing."""

import random
import re

import pytest

from padopt.checking.sampling import verdicts
from padopt.driver import Status
from tests.support.equivalence import run_checked, said
from tests.unit.checking.sampling.networks import Network, residual_network, uniform_classifier

FAULTS = {
    "arith.addf": "arith.subf",
    "arith.mulf": "arith.addf",
    "math.exp": "math.exp2",
    "constant 1.5": "constant 1.502",
}
TILED = "--tile=0,0,5 op=linalg.matmul"
PADDED = "--pad=8 op=linalg.matmul"


def rewritten(text, *flags):
    outcome = run_checked(text, *flags)
    assert outcome.status is Status.DONE, said(outcome)
    return outcome.text


def mutant(text, seed):
    sites = [(found, new) for old, new in FAULTS.items() for found in re.finditer(old, text)]
    found, new = random.Random(seed).choice(sites)
    return text[: found.start()] + new + text[found.end() :]


@pytest.mark.parametrize("seed", range(10))
def test_a_fault_in_a_deep_network_is_found(seed):
    text = residual_network(12)
    outcome = run_checked(text, other=mutant(text, seed))
    assert outcome.status is Status.DIFFERENT, said(outcome)


@pytest.mark.parametrize("element", ["f32", "f64", "bf16"])
def test_reordered_sums_pass_but_hide_no_fault(element):
    text = residual_network(4, element=element)
    tiled = rewritten(text, TILED)
    assert "scf.for" in tiled
    wrong = tiled.replace("1.500000e+00", "2.5" if element == "bf16" else "1.501", 1)
    assert run_checked(text, other=wrong).status is Status.DIFFERENT


def test_a_padding_that_joins_the_denominator_of_a_softmax_is_found():
    net = Network()
    text = net.text(net.dense(net.softmax(net.dense("%x"))))
    line = text[: text.index('"reduction"')].count("\n") + 1
    assert "tensor.pad" in rewritten(text, f"--lines={line}", "--pad=8")
    outcome = run_checked(text, f"--lines={line}", "--pad=8 values=0.01,0.0")
    assert outcome.status is Status.DIFFERENT, said(outcome)


def test_results_that_are_always_nan_show_nothing():
    def network(line):
        net = Network()
        nans = net.each(f"arith.mulf %a, {net.constant('0x7FC00000')}", "%x")
        return net.text(net.dense(net.each(line, nans)))

    text = network("math.exp %a")
    outcome = run_checked(text, other=text.replace("math.exp %a", "math.sqrt %a"))
    assert outcome.status is Status.UNDECIDED, said(outcome)


def test_a_network_whose_result_never_changes_is_checked_in_pieces():
    outcome = run_checked(uniform_classifier(), PADDED, "--remarks")
    assert outcome.status is Status.DONE
    assert "changed in 3 pieces" in said(outcome)


def test_a_piece_that_differs_where_the_whole_does_not_is_reported():
    outcome = run_checked(uniform_classifier(), other=uniform_classifier("arith.addf %a, %a"))
    assert outcome.status is Status.UNDECIDED
    assert "a piece of it differs" in said(outcome)
    assert "--inputs='5x12'" in said(outcome)


def test_a_piece_may_rely_on_its_weights():
    text = uniform_classifier()
    weight = re.search(r"%v\d+ = arith.constant dense<0.125> : (.*)", text)
    transposed = (
        f"%flat = arith.constant dense<0.125> : {weight[1]}\n{weight[0].split()[0]} = "
        f"linalg.transpose ins(%flat : {weight[1]}) outs(%flat : {weight[1]}) permutation = [1, 0]"
    )
    outcome = run_checked(text, "--remarks", other=text.replace(weight[0], transposed))
    assert outcome.status is Status.DONE, said(outcome)
    assert "changed in 1 piece" in said(outcome)


@pytest.fixture
def everything_is_large(monkeypatch):
    monkeypatch.setattr(verdicts, "_SHARE_FOR_A_SMALL_FUNCTION", 1e-6)


def test_a_large_function_is_checked_where_it_changed(everything_is_large):
    outcome = run_checked(residual_network(3), PADDED, "--cse", "--remarks")
    assert outcome.status is Status.DONE
    assert re.search(r"changed in \d+ pieces", said(outcome))


@pytest.mark.parametrize("seed", range(5))
def test_the_whole_function_confirms_a_fault_in_a_piece(everything_is_large, seed):
    text = residual_network(3)
    outcome = run_checked(text, other=mutant(text, seed))
    assert outcome.status is Status.DIFFERENT, said(outcome)


def test_pieces_notice_an_operand_that_was_swapped_for_its_like(everything_is_large):
    text = residual_network(3)
    assert run_checked(text, other=text.replace(", %w3 :", ", %w1 :")).status is Status.DIFFERENT


def test_pieces_notice_unused_code_that_traps(everything_is_large):
    text = residual_network(2)
    trap = """%c9 = arith.constant 9 : index
    %unused = tensor.extract %x[%c9, %c9] : tensor<5x12xf32>
    return"""
    outcome = run_checked(text, other=text.replace("return", trap))
    assert outcome.status is Status.DIFFERENT
    assert "out of bounds" in said(outcome)


def test_a_caller_that_cannot_run_passes_only_with_its_callee():
    main = """func.func private @show(tensor<5x12xf32>)
    func.func @main(%x: tensor<5x12xf32>, %w: tensor<12x12xf32>) {
      %y = call @net(%x, %w, %w) : (tensor<5x12xf32>, tensor<12x12xf32>, tensor<12x12xf32>)
        -> tensor<5x12xf32>
      call @show(%y) : (tensor<5x12xf32>) -> ()
      return
    }"""
    text = residual_network(1) + main
    assert "tensor.pad" in rewritten(text, PADDED)
    outcome = run_checked(text, other=text.replace("math.exp", "math.exp2"))
    assert outcome.status is Status.DIFFERENT
    assert "cannot tell whether @main" in said(outcome)
    changed_caller = rewritten(text, PADDED).replace("call @show(%0)", "call @show(%arg0)")
    assert run_checked(text, other=changed_caller).status is Status.UNDECIDED
