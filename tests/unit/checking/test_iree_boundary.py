"""IREE's entry points are checked as functions on tensors, and initializers are followed."""

import pytest

from padopt.driver import Status
from tests.support.equivalence import run_checked, said

pytestmark = pytest.mark.parametrize("mode", [(), ("--prove",)], ids=["sampled", "proved"])

T, VIEW, FENCE = "tensor<2x?xf32>", "!hal.buffer_view", "!hal.fence"
ENTRY = f"""
util.func public @main$async(%a: {VIEW}, %b: {VIEW}, %ready: {FENCE}, %done: {FENCE}) -> {VIEW} {{
  %c1 = arith.constant 1 : index
  %n = hal.buffer_view.dim<%a : {VIEW}>[1] : index
  %x = hal.tensor.import wait(%ready) => %a "x" : {VIEW} -> {T}{{%n}}
  %m = hal.buffer_view.dim<%b : {VIEW}>[1] : index
  %y = hal.tensor.import wait(%ready) => %b : {VIEW} -> {T}{{%m}}
  %z = arith.subf %x, %y : {T}
  %size = tensor.dim %z, %c1 : {T}
  %joined = hal.tensor.barrier join(%z : {T}) => %done : {FENCE}
  %view = hal.tensor.export %joined : {T}{{%size}} -> {VIEW}
  util.return %view : {VIEW}
}}
util.func public @main(%a: {VIEW}, %b: {VIEW}) -> {VIEW} {{
  %c0 = arith.constant 0 : index
  %forever = arith.constant -1 : i32
  %null = util.null : {FENCE}
  %device = hal.devices.get %c0 : !hal.device
  %fence = hal.fence.create device(%device : !hal.device) flags("None") : {FENCE}
  %r = util.call @main$async(%a, %b, %null, %fence) : ({VIEW}, {VIEW}, {FENCE}, {FENCE}) -> {VIEW}
  %status = hal.fence.await until([%fence]) timeout_millis(%forever) flags("None") : i32
  util.return %r : {VIEW}
}}"""


def compared(before, old, new, mode):
    assert old in before
    return run_checked(before, *mode, other=before.replace(old, new))


def test_the_entry_point_and_its_wrapper_are_run(mode):
    outcome = compared(ENTRY, "tensor.dim %z", "tensor.dim %x", (*mode, "--remarks"))
    assert outcome.status is Status.DONE, said(outcome)
    assert "@main$async " in said(outcome) and "@main " in said(outcome)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("subf %x, %y", "subf %y, %x"),
        ("{%size}", "{%c1}"),
        (f"<%a : {VIEW}>[1]", f"<%a : {VIEW}>[0]"),
        ("@main$async(%a, %b, %null", "@main$async(%b, %a, %null"),
    ],
)
def test_a_wrong_result_or_size_differs(mode, old, new):
    assert compared(ENTRY, old, new, mode).status is Status.DIFFERENT


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("wait(%ready) => %b", "%b"),
        ("=> %done", "=> %ready"),
        ("export %joined", "export %z"),
        ('"x"', '"input"'),
        ("until([%fence])", "until([%null])"),
        ("%null, %fence)", "%fence, %null)"),
    ],
)
def test_another_use_of_fences_or_names_is_not_approved(mode, old, new):
    assert compared(ENTRY, old, new, mode).status is Status.UNDECIDED


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (f"-> {T}{{%m}}", f"-> tensor<2x?xi32> as {T}{{%m}}"),
        ("  %z =", f"  hal.buffer_view.trace %a : {VIEW}\n  %z ="),
    ],
)
def test_a_buffer_view_that_is_used_in_another_way_is_not_run(mode, old, new):
    before = ENTRY.replace(old, new)
    assert compared(before, "tensor.dim %z", "tensor.dim %x", mode).status is Status.UNDECIDED


def test_the_generic_form_is_run(mode):
    text = f"""func.func @f(%a: {VIEW}) -> {VIEW} {{
      %n = "hal.buffer_view.dim"(%a) <{{index = 1 : index}}> : ({VIEW}) -> index
      %x = "hal.tensor.import"(%a, %n) <{{target_encoding = {T}}}> : ({VIEW}, index) -> {T}
      %y = arith.mulf %x, %x : {T}
      %v = "hal.tensor.export"(%y, %n) <{{source_encoding = {T}}}> : ({T}, index) -> {VIEW}
      return %v : {VIEW}
    }}"""
    assert compared(text, "%y", "%square", mode).status is Status.DONE
    assert compared(text, "mulf", "addf", mode).status is Status.DIFFERENT


def test_a_global_holds_what_its_initializer_computes(mode):
    head = 'util.global private @w = #flow.parameter.named<"w"> : tensor<4xf32>\n'
    negated = "%w = util.global.load @w : tensor<4xf32>\n%n = arith.negf %w : tensor<4xf32>\n"

    def function(body):
        return f"func.func @f() -> tensor<4xf32> {{\n{body}return %n : tensor<4xf32>\n}}"

    after = f"""{head}util.global private @n : tensor<4xf32>
    util.initializer {{
      {negated}util.global.store %n, @n : tensor<4xf32>
      util.return
    }}
    {function("%n = util.global.load @n : tensor<4xf32>" + chr(10))}"""
    before = head + function(negated)
    assert run_checked(before, *mode, other=after).status is Status.DONE
    wrong = after.replace("store %n", "store %w")
    assert run_checked(before, *mode, other=wrong).status is Status.DIFFERENT
