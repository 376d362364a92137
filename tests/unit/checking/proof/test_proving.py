"""`--prove` as a user meets it: what is proved, what is refuted, and what is left open."""

import os
import signal
import sys
import threading
from itertools import combinations, count
from pathlib import Path

import pytest
import z3

from padopt.checking.proof import integers, laws, prover, solver
from padopt.checking.proof.terms import number, parameter, term_scope
from padopt.cli.request import read_request
from padopt.diagnostics import Source
from padopt.driver import Status, process
from tests.support.command import installed, padopt  # noqa: F401 (fixtures)
from tests.support.equivalence import run_checked, said
from tests.support.proofs import is_proved, proof_of
from tests.support.scripts import run_text

MATMUL = (Path(__file__).parents[4] / "docs/examples/plain-matmul.mlir").read_text()


def proving(text, *flags, other=None):
    return run_checked(text, *flags, "--prove", "--remarks", other=other)


def summing(op="arith.addf", bound="%n", index="%i", start="0.0", type_="f32"):
    """A loop that combines the elements of a tensor."""
    return f"""func.func @sum(%t: tensor<?x{type_}>) -> {type_} {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %start = arith.constant {start} : {type_}
      %n = tensor.dim %t, %c0 : tensor<?x{type_}>
      %capped = affine.min affine_map<(n) -> (n, 1000)>(%n)
      %r = scf.for %i = %c0 to {bound} step %c1 iter_args(%s = %start) -> {type_} {{
        %back = affine.apply affine_map<(i)[n] -> (n - 1 - i)>(%i)[%n]
        %even = affine.apply affine_map<(i) -> (i floordiv 2 * 2)>(%i)
        %x = tensor.extract %t[{index}] : tensor<?x{type_}>
        %next = {op} %s, %x : {type_}
        scf.yield %next : {type_}
      }}
      return %r : {type_}
    }}"""


def scalar(body, type_="f32"):
    return f"""func.func @f(%x: {type_}, %y: {type_}) -> {type_} {{
      {body}
      return %r : {type_}
    }}"""


@pytest.mark.parametrize(
    "flags",
    [
        "--tile=2,3,4 --pad --hoist-padding=auto --decompose-pad --canonicalize --cse",
        "--tile=8,6,384 --tile=2,4,5 --pad --hoist-padding=6",
        "--pad=multiple-of=16,16,16",
    ],
)
def test_a_padded_matmul_is_proved_with_its_assumptions(flags):
    outcome = proving(MATMUL, *flags.split())
    assert outcome.status is Status.DONE, said(outcome)
    assert "tensor.pad" in outcome.text or "linalg.fill" in outcome.text
    assert f"assuming that {laws.NO_OVERFLOW}; {laws.SIGN_OF_ZERO}" in said(outcome)


def test_an_assumption_that_is_not_used_is_not_named():
    assert said(proving(MATMUL, "--tile=2,3,4")).endswith(f"assuming that {laws.NO_OVERFLOW}")


def test_prove_implies_verify_equivalence(padopt):  # noqa: F811
    ran = padopt("--tile=2,3,4", "--pad=values=1.0,1.0,0.0", "--prove", text=MATMUL)
    assert (ran.status, ran.out) == (3, "")
    assert "computes something else after --pad" in ran.err


def test_a_fault_at_a_size_that_no_constant_names_is_found_and_replayed():
    guard = """%square = arith.muli %n, %n : index
      %limit = arith.constant 1002001 : index
      %is_rare = arith.cmpi eq, %square, %limit : index
      %bound = arith.select %is_rare, %c1, %n : index
      %r = scf.for"""
    outcome = proving(summing(), other=summing(bound="%bound").replace("%r = scf.for", guard))
    assert outcome.status is Status.DIFFERENT
    assert "--inputs=1001" in said(outcome).replace("'", "")


def test_the_smallest_size_of_a_fault_is_shown():
    outcome = proving(summing(), other=summing(bound="%capped"))
    assert outcome.status is Status.DIFFERENT
    assert "--inputs=1001" in said(outcome).replace("'", "")


def test_the_order_of_steps_is_free_only_where_a_law_says_so():
    def reversal(op, **more):
        return proof_of(summing(op, **more), summing(op, index="%back", **more))

    assert reversal("arith.maximumf").assumptions == [laws.NO_OVERFLOW]
    assert reversal("arith.addi", start="0", type_="i32").assumptions == [laws.NO_OVERFLOW]
    assert laws.REORDERED_SUM in reversal("arith.addf").assumptions
    for op in ("arith.mulf", "arith.subf", "arith.divf"):
        assert isinstance(reversal(op), prover.Unproved)


def test_a_term_that_is_added_twice_is_not_proved():
    assert not is_proved(summing(), summing(index="%even"))
    assert not is_proved(summing(index="%even"), summing())


@pytest.mark.parametrize(
    ("before", "after", "type_"),
    [
        # A zero is only neutral in a reduction, where the remark then says so.
        ("%r = arith.divf %y, %x : T", "%s = arith.addf %x, %zero : T\n%r = arith.divf %y, %s : T", "f32"),  # noqa: E501
        ("%r = arith.mulf %x, %zero : T", "%r = arith.mulf %zero, %zero : T", "f32"),
        ("%r = arith.addf %x, %y : T", "%r = arith.addf %x, %y fastmath<nnan> : T", "f32"),
        ("%r = arith.addi %x, %y : T", "%r = arith.addi %x, %y overflow<nuw> : T", "index"),
        ("%r = arith.subi %x, %y : T", "%r = arith.subi %y, %x : T", "i32"),
        ("%r = arith.addi %x, %zero : T", "%s = arith.addi %x, %x : T\n%t = arith.addi %x, %y : T\n%c = arith.cmpi sgt, %t, %x : T\n%d = arith.cmpi sgt, %y, %zero : T\n%e = arith.cmpi eq, %c, %d : i1\n%r = arith.select %e, %x, %s : T", "i8"),  # noqa: E501
        ("%r = arith.muli %x, %zero : T", "%p = ub.poison : T\n%r = arith.muli %p, %zero : T", "i32"),  # noqa: E501
        ("%r = arith.muli %x, %zero : T", "%p = arith.shli %x, %y : T\n%r = arith.muli %p, %zero : T", "i32"),  # noqa: E501
    ],
)  # fmt: skip
def test_no_law_is_used_that_does_not_hold(before, after, type_):
    zero = f"%zero = arith.constant {'0.0' if type_ == 'f32' else '0'} : T\n"
    texts = [scalar((zero + body).replace("T", type_), type_) for body in (before, after)]
    assert not is_proved(*texts)
    assert is_proved(texts[0], texts[0])


def test_zero_padding_does_not_excuse_the_other_factor():
    padded = run_text(MATMUL, "--pad=multiple-of=1,1,4").text
    one_sided = padded.replace("0.000000e+00", "0x7F800000", 1)
    assert is_proved(MATMUL, padded)
    assert not is_proved(MATMUL, one_sided)


def test_finite_math_is_an_assumption_of_its_own():
    before = scalar("%r = arith.addf %x, %y : f32").replace("%x: f32", "%x: f32, %t: tensor<3xf32>")
    loop = """%c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %zero = arith.constant 0.0 : f32
      %s = arith.addf %x, %y : f32
      %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %s) -> f32 {
        %e = tensor.extract %t[%i] : tensor<3xf32>
        %p = arith.mulf %e, %zero : f32
        %n = arith.addf %a, %p : f32
        scf.yield %n : f32
      }"""
    after = before.replace("%r = arith.addf %x, %y : f32", loop)
    assert not is_proved(before, after)
    assert laws.FINITE_DATA in proof_of(before, after, finite=True).assumptions


def test_only_an_assertion_that_the_user_asked_for_is_assumed():
    check = '%ok = arith.cmpi eq, %n, %capped : index\ncf.assert %ok, "small"\n%r = scf.for'
    after = summing(bound="%capped").replace("%r = scf.for", check)
    assert not is_proved(summing(), after)
    assert 'the assertion "small" holds' in proof_of(summing(), after, assumptions=["small"])[0]


def test_a_tile_that_several_threads_write_is_not_proved():
    def forall(offset):
        return f"""func.func @f(%t: tensor<4xf32>, %x: tensor<1xf32>) -> tensor<4xf32> {{
          %r = scf.forall (%i) in (4) shared_outs(%o = %t) -> tensor<4xf32> {{
            scf.forall.in_parallel {{
              tensor.parallel_insert_slice %x into %o[{offset}] [1] [1]
                : tensor<1xf32> into tensor<4xf32>
            }}
          }}
          return %r : tensor<4xf32>
        }}"""

    assert is_proved(forall("%i"), forall("%i"))
    assert "write different elements" in proof_of(forall("0"), forall("0")).reason


def test_a_carried_tensor_that_grows_is_not_taken_to_keep_its_shape():
    text = """func.func @f(%t: tensor<?xf32>, %n: index) -> tensor<?xf32> {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %t) -> tensor<?xf32> {
        %b = tensor.concat dim(0) %a, %t : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
        scf.yield %b : tensor<?xf32>
      }
      return %r : tensor<?xf32>
    }"""
    assert "may change" in proof_of(text, text.replace("return %r", "return %t")).reason


def test_an_op_that_is_not_modelled_is_named_with_status_4():
    loop = """%yes = arith.constant true
      %no = arith.constant false
      %r = scf.while (%a = %x, %again = %yes) : (f32, i1) -> f32 {
        scf.condition(%again) %a : f32
      } do { ^bb0(%b: f32): scf.yield %b, %no : f32, i1 }"""
    same = scalar("%r = arith.maximumf %x, %x : f32")
    outcome = proving(same, other=scalar(loop))
    assert outcome.status is Status.UNDECIDED
    assert "the proof stops at 'scf.while'" in said(outcome)
    assert "sampling found no difference" in said(outcome)
    assert outcome.messages[0].notes[0].location.source.name == "other.mlir"

    wrong = scalar(loop.replace("%a = %x", "%a = %y"))
    assert proving(same, other=wrong).status is Status.DIFFERENT


def test_an_original_that_is_never_defined_proves_nothing():
    never = scalar('%no = arith.constant false\ncf.assert %no, "no"\n%r = arith.addf %x, %y : f32')
    assert "no input" in proof_of(never, never.replace("addf", "subf")).reason


def test_work_is_bounded_and_repeats(monkeypatch):
    tiled = run_text(MATMUL, "--tile=2,3,4", "--pad", "--hoist-padding=3").text

    def shares():
        seen = []
        proof_of(MATMUL, tiled, progress=lambda name, share: seen.append(share))
        return seen

    assert shares() == shares() != []
    monkeypatch.setattr(prover, "BUDGET", 20_000)
    monkeypatch.setattr(prover, "_BUDGET_PER_OP", 0)
    assert "past its budget" in proof_of(MATMUL, tiled).reason


def pigeonholes():
    """Twenty pigeons do not fit in nineteen holes, which takes the solver very long to see."""
    pigeons = [parameter(n) for n in range(20)]
    apart = [integers.negation(integers.equal(a, b)) for a, b in combinations(pigeons, 2)]
    return integers.both(*apart, *[integers.in_range(x, number(19)) for x in pigeons])


def test_ctrl_c_ends_a_query(monkeypatch):
    z3.Solver().check()  # Another user of z3 leaves the handler restarting system calls.
    limit = 100_000_000
    monkeypatch.setattr(solver, "_WORK_PER_QUERY", limit)
    hard = solver.Solver(budget=2 * limit)
    with term_scope():
        housed = pigeonholes()

        def ask():
            threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
            hard.is_impossible(housed)

        with pytest.raises(KeyboardInterrupt):
            hard.interruptibly(ask)
    assert hard.work < limit


@pytest.mark.parametrize("stall", ["query", "terms"])
def test_a_proof_that_counts_no_work_ends_at_its_time_limit(monkeypatch, stall):
    def run_on(proof):
        if stall == "query":
            proof.solver.is_impossible(pigeonholes())
        for n in count():
            number(n % 2)

    monkeypatch.setattr(solver, "_WORK_PER_QUERY", 0)  # For z3, this is no limit.
    monkeypatch.setattr(solver, "_SECONDS_WITHOUT_WORK", 0.2)
    with monkeypatch.context() as patch:
        patch.setattr(prover._Proof, "_prove", run_on)
        threads = set(threading.enumerate())
        assert "past its time limit" in proof_of(MATMUL, MATMUL).reason
    for thread in set(threading.enumerate()) - threads:
        thread.join(5)
        assert not thread.is_alive()
    monkeypatch.undo()
    assert isinstance(proof_of(MATMUL, MATMUL), prover.Proved)


def test_without_z3_prove_says_what_to_install(padopt, monkeypatch):  # noqa: F811
    monkeypatch.setitem(sys.modules, "z3", None)
    ran = padopt("--cse", "--prove", text=MATMUL)
    assert (ran.status, ran.out) == (2, "")
    assert "pip install 'padopt[prove]'" in ran.err
    settings = read_request(
        ["--tile=2,2,2", "--verify-equivalence", "--inputs=2x2 2x2 2x2"]
    ).settings
    assert process(Source("a.mlir", MATMUL), settings).status is Status.DONE
