"""How a file becomes what is checked: globals, resources, elided weights and visibility."""

import pytest

from padopt.driver import Status
from tests.support.equivalence import run_checked, said

pytestmark = pytest.mark.parametrize("mode", [(), ("--prove",)], ids=["sampled", "proved"])

T = "tensor<2x2xf32>"
ONE_TO_FOUR = "0000803F000000400000404000008040"
LAST_IS_100 = "0000803F00000040000040400000C842"
LOAD = f"%w = util.global.load @w : {T}"
RESOURCE = f"dense_resource<blob> : {T}"
ELIDED = f"arith.constant dense_resource<__elided__> : {T}"


def module(head, weight=LOAD, blob=ONE_TO_FOUR, dialect="util", key="blob"):
    return f"""{head}
    {dialect}.func public @f(%x: {T}) -> {T} {{
      {weight}
      %r = arith.mulf %x, %w : {T}
      {dialect}.return %r : {T}
    }}
    {{-# dialect_resources: {{ builtin: {{ {key}: "0x04000000{blob}" }} }} #-}}"""


def status(before, after, mode):
    return run_checked(before, *mode, other=after).status


@pytest.mark.parametrize("dialect", ["util", "func"])
def test_the_blob_behind_a_global_is_compared(mode, dialect):
    head = f"util.global private @w = {RESOURCE}"
    before = module(head, dialect=dialect)
    assert status(before, before, mode) is Status.DONE
    assert status(before, module(head, blob=LAST_IS_100, dialect=dialect), mode) is Status.DIFFERENT


def test_a_private_global_may_be_inlined_and_dropped(mode):
    before = module(f"util.global private @w = {RESOURCE}")
    inlined = f"%w = arith.constant {RESOURCE}"
    assert status(before, module("", inlined), mode) is Status.DONE
    assert status(before, module("", inlined, LAST_IS_100), mode) is Status.DIFFERENT
    assert (
        status(before.replace("private", "public"), module("", inlined), mode) is Status.UNDECIDED
    )


@pytest.mark.parametrize(
    "head",
    [
        f"util.global private mutable @w = {RESOURCE}",
        f"""util.global private @w : {T}
        util.initializer {{
          %c = flow.tensor.constant {RESOURCE}
          util.global.store %c, @w : {T}
          util.return
        }}""",
    ],
    ids=["mutable", "initializer"],
)
def test_a_blob_that_only_an_unknown_op_names_is_compared(mode, head):
    assert status(module(head), module(head), mode) is Status.DONE
    assert status(module(head), module(head, blob=LAST_IS_100), mode) is Status.UNDECIDED


def test_a_global_that_an_initializer_overwrites_is_not_its_initial_value(mode):
    head = f"""util.global private @w = dense<1.0> : {T}
    util.initializer {{
      %c = arith.constant dense<2.0> : {T}
      util.global.store %c, @w : {T}
      util.return
    }}"""
    inlined = module(head, f"%w = arith.constant dense<1.0> : {T}")
    assert status(module(head), inlined, mode) is Status.DIFFERENT


def test_a_global_is_not_the_resource_of_the_same_name(mode):
    head = f"util.global private @w : {T}"
    resource = module(head, f"%w = arith.constant dense_resource<w> : {T}", key="w")
    assert status(module(head, key="w"), resource, mode) is Status.DIFFERENT


def test_each_module_has_its_own_globals(mode):
    def nested(first):
        parts = [module(f"util.global private @w = dense<{x}> : {T}") for x in (first, "3.0")]
        return "".join(f"module @m{n} {{ {x.partition('{-#')[0]} }}\n" for n, x in enumerate(parts))

    assert status(nested("1.0"), nested("1.0"), mode) is Status.DONE
    assert status(nested("1.0"), nested("2.0"), mode) is Status.DIFFERENT


def test_what_other_modules_can_reach_must_stay(mode):
    before = module("", f"%w = arith.constant {RESOURCE}", dialect="func")
    assert status(before, before.replace("public", "private"), mode) is Status.UNDECIDED
    one, two = (f"memref.global constant @g : memref<2xf32> = dense<{x}>\n" for x in (1.0, 2.0))
    assert status(one + before, one + before, mode) is Status.DONE
    assert status(one + before, two + before, mode) is Status.UNDECIDED


def layer(scale="%a", bias="%b", second=f"%b = {ELIDED}"):
    return f"""func.func @f(%x: {T}) -> {T} {{
      %a = {ELIDED}
      {second}
      %p = linalg.matmul ins(%x, {scale} : {T}, {T}) outs(%x : {T}) -> {T}
      %r = arith.addf %p, {bias} : {T}
      return %r : {T}
    }}"""


def test_elided_constants_are_told_apart_by_their_order(mode):
    assert status(layer(), layer(), mode) is Status.DONE
    assert status(layer(), layer("%b", "%a"), mode) is Status.DIFFERENT


def test_elided_constants_that_do_not_pair_up_leave_it_open(mode):
    outcome = run_checked(layer(), *mode, other=layer(bias="%a", second=""))
    assert outcome.status is Status.UNDECIDED
    assert "different numbers of elided constants" in said(outcome)


def test_elided_constants_are_followed_through_the_passes(mode):
    padded = run_checked(layer(), "--pad=4", "--remarks", *mode)
    assert padded.status is Status.DONE and "tensor.pad" in padded.text
    assert "merged" not in said(padded)
    merged = run_checked(layer(), "--pad=4", "--cse", "--remarks", *mode)
    assert merged.status is Status.DONE and merged.text.count("__elided__") == 1
    assert f"merged the elided constants of {T}" in said(merged)
