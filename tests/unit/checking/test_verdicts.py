"""Verdicts that depend on more than one function: private callees, finite math, two comparisons."""

import pytest

from padopt.driver import Status
from tests.support.equivalence import run_checked, said
from tests.support.proofs import proof_of

both_checks = pytest.mark.parametrize("mode", [(), ("--prove",)], ids=["sampled", "proved"])

CALL = "%r = func.call @scale(%x, %k) : (f32, f32) -> f32"
TWO = "%k = arith.constant 2.0 : f32\n"


def program(body, factor="%k", visibility="private", more=""):
    return f"""func.func {visibility} @scale(%x: f32, %k: f32) -> f32 {{
      %two = arith.constant 2.0 : f32
      %r = arith.mulf %x, {factor} : f32
      return %r : f32
    }}
    func.func @main(%x: f32, %y: f32) -> f32 {{
      {body}
      return %r : f32
    }}
    {more}"""


def specialised(body, mode, **more):
    """The outcome of putting the constant 2.0 in the place of the callee's factor."""
    return run_checked(program(body, **more), *mode, other=program(body, "%two", **more))


@both_checks
@pytest.mark.parametrize(
    "factor", [TWO, "%one = arith.constant 1.0 : f32\n%k = arith.addf %one, %one : f32\n"]
)
def test_a_private_function_is_judged_on_what_its_callers_pass(mode, factor):
    assert specialised(factor + CALL, mode).status is Status.DONE


@both_checks
def test_a_constant_is_followed_through_a_chain_of_calls(mode):
    middle = f"func.func private @middle(%x: f32, %k: f32) -> f32 {{\n{CALL}\nreturn %r : f32\n}}"
    body = TWO + CALL.replace("@scale", "@middle")
    assert specialised(body, mode, more=middle).status is Status.DONE


@both_checks
@pytest.mark.parametrize(
    "others",
    [
        {"visibility": "public"},
        {"more": f"func.func @other(%x: f32, %k: f32) -> f32 {{\n{CALL}\nreturn %r : f32\n}}"},
        {"more": '"runtime.export"() {function = @scale} : () -> ()'},
    ],
    ids=["public", "second-caller", "exported"],
)
def test_a_function_that_others_can_call_is_judged_on_all_inputs(mode, others):
    assert specialised(TWO + CALL, mode, **others).status is Status.DIFFERENT


@both_checks
def test_a_private_function_that_nothing_calls_is_judged_on_all_inputs(mode):
    assert specialised("%r = arith.addf %x, %y : f32", mode).status is Status.DIFFERENT


def test_a_difference_that_the_runs_of_the_caller_miss_is_no_pass():
    hidden = CALL.replace("%r", "%unused") + "\n%r = arith.addf %x, %y : f32"
    passed_on = specialised(hidden.replace("%k", "%y"), ())
    assert passed_on.status is Status.DIFFERENT
    computed = specialised("%k = math.exp %y : f32\n" + hidden, ())
    assert computed.status is Status.UNDECIDED
    assert "no run of @main gave it" in said(computed)


@both_checks
def test_a_private_function_may_lose_an_argument(mode):
    before = program(TWO + CALL)
    after = program("%r = func.call @scale(%x) : (f32) -> f32", "%two").replace(", %k: f32", "")
    assert run_checked(before, *mode, other=after).status is Status.DONE
    assert run_checked(before, *mode, other=after.replace("2.0", "3.0")).status is Status.DIFFERENT


T = "tensor<3x3xf32>"
PRODUCT_AND_SUM = f"""func.func @product(%a: {T}) -> {T} {{
  %r = linalg.matmul ins(%a, %a : {T}, {T}) outs(%a : {T}) -> {T}
  return %r : {T}
}}
func.func @sum(%x: tensor<3xf32>, %s: f32, %o: tensor<f32>) -> tensor<f32> {{
  %r = linalg.reduce ins(%x : tensor<3xf32>) outs(%o : tensor<f32>) dimensions = [0]
    (%a: f32, %b: f32) {{
      %p = arith.mulf %a, %s : f32
      %y = arith.addf %b, %p : f32
      linalg.yield %y : f32
    }}
  return %r : tensor<f32>
}}"""


@both_checks
def test_finite_math_holds_only_for_the_functions_that_its_pass_changed(mode):
    elsewhere = "--pad=4 op=linalg.matmul finite-math=true"
    zeros = "--pad=4 op=linalg.reduce values=0.0,0.0"
    assert run_checked(PRODUCT_AND_SUM, elsewhere, zeros, *mode).status is Status.DIFFERENT
    assert run_checked(PRODUCT_AND_SUM, f"{zeros} finite-math=true", *mode).status is Status.DONE


def test_a_function_that_differs_from_the_other_file_is_not_also_called_proved():
    before = program(TWO + "%dead = arith.addf %x, %y : f32\n" + CALL, visibility="public")
    other = before.replace("mulf", "divf")
    outcome = run_checked(before, "--cse", "--prove", "--remarks", other=other)
    assert outcome.status is Status.DIFFERENT
    assert "is proved" not in said(outcome)


def test_a_tree_of_calls_that_is_too_large_to_prove_is_refused_before_it_is_run():
    text = "".join(
        f"""func.func @f{n}(%x: f32) -> f32 {{
          %y = func.call @f{n - 1}(%x) : (f32) -> f32
          %r = func.call @f{n - 1}(%y) : (f32) -> f32
          return %r : f32
        }}\n"""
        for n in range(30, 0, -1)
    )
    text += "func.func @f0(%x: f32) -> f32 { return %x : f32 }"
    assert "with its calls inlined" in proof_of(text, text).reason
