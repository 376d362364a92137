"""The check is of the text that is written, whatever form its functions and weights have."""

import pytest

from padopt.driver import Status, run
from tests.support.equivalence import run_checked, said

SQUARE = "tensor<5x5xf32>"
PRODUCT = f"%p = linalg.matmul ins(%a, %w : {SQUARE}, {SQUARE}) outs(%a : {SQUARE}) -> {SQUARE}"
PLAIN = f"""func.func @f(%a: {SQUARE}, %w: {SQUARE}) -> {SQUARE} {{
  {PRODUCT}
  return %p : {SQUARE}
}}"""


@pytest.mark.parametrize("flags", [(), ("--pad=4",)])
def test_a_fault_of_the_printer_is_found(monkeypatch, flags):
    faithful = run.print_pieces

    def faulty(*arguments):
        return [
            "".join(faithful(*arguments)).replace("return %", "return %arg0 : " + SQUARE + "//")
        ]

    monkeypatch.setattr(run, "print_pieces", faulty)
    outcome = run_checked(PLAIN, *flags)
    assert outcome.status is Status.DIFFERENT
    assert "computes something else as it is printed" in said(outcome)


IREE = f"""util.global private @weights = #flow.parameter.named<"w"> : {SQUARE}
util.global private @others : {SQUARE}
util.func private @layer(%a: {SQUARE}, %unused: index) -> {SQUARE} {{
  %w = util.global.load @weights : {SQUARE}
  {PRODUCT}
  util.return %p : {SQUARE}
}}
util.func public @f(%x: {SQUARE} {{iree.abi.name = "x)"}}, %n: index) -> {SQUARE} {{
  %y = util.call @layer(%x, %n) : ({SQUARE}, index) -> {SQUARE}
  %z = util.optimization_barrier %y : {SQUARE}
  util.return %z : {SQUARE}
}}"""


@pytest.mark.parametrize("flags", [(), ("--keep-names",)])
def test_functions_of_another_dialect_run(flags):
    outcome = run_checked(IREE, "--pad=4", "--remarks", *flags)
    assert outcome.status is Status.DONE, said(outcome)
    assert "@f gave the same results" in said(outcome)
    assert "util.func" in outcome.text and "tensor.pad" in outcome.text
    assert run_checked(IREE, "--pad=4 values=1.0,1.0,0.0", *flags).status is Status.DIFFERENT


@pytest.mark.parametrize(
    ("old", "new"), [("load @weights", "load @others"), ("util.return %z", "util.return %x")]
)
def test_a_fault_in_their_own_ops_is_found(old, new):
    assert run_checked(IREE, other=IREE.replace(old, new)).status is Status.DIFFERENT


def with_resource(digits):
    return f"""func.func @f() -> tensor<2xf32> {{
      %w = arith.constant dense_resource<w> : tensor<2xf32>
      return %w : tensor<2xf32>
    }}
    {{-# dialect_resources: {{ builtin: {{ w: "0x04000000{digits}" }} }} #-}}"""


def test_resources_are_read():
    text = with_resource("0000803F00000040")
    inline = text.partition("{-#")[0].replace("dense_resource<w>", "dense<[1.0, 2.0]>")
    assert run_checked(text, other=inline).status is Status.DONE
    assert run_checked(text, other=with_resource("0000803F00004040")).status is Status.DIFFERENT
    assert run_checked(text, other=with_resource("0000803F")).status is Status.UNDECIDED
