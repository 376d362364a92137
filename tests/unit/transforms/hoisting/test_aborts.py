"""A program that stops at an assertion must still stop there, with nothing undefined before it."""

import itertools
import random

import numpy as np
import pytest

from tests.support import llvm
from tests.support.hoisting import (
    PADDED_TILE,
    UP_TO_Q,
    USE,
    WHOLE,
    compare_runs,
    dynamic_tile,
    hoist,
    nest,
    pad,
    tile,
)

TO_Q = "%c0 to %q step %c4"
HELPERS = """
func.func private @check(%ok: i1) {
  cf.assert %ok, "stop"
  return
}
func.func private @relay(%ok: i1) {
  call @check(%ok) : (i1) -> ()
  return
}
func.func private @quiet(%ok: i1) {
  scf.if %ok {
    func.call @quiet(%ok) : (i1) -> ()
  }
  return
}
func.func private @outside(i1)
"""


def require(comparison, stop='cf.assert %ok, "stop"'):
    return f"%ok = arith.cmpi {comparison} : index\n{stop}\n"


def call(name):
    return require("sle, %q, %n", f"func.call @{name}(%ok) : (i1) -> ()")


def grid(sizes, ps, qs):
    combinations = itertools.product(sizes, ps, qs)
    return [(np.arange(1.0, size + 1), np.ones(4), p, q) for size, p, q in combinations]


STOPPING = {
    "before the slice": nest(require("sle, %q, %n") + UP_TO_Q, k=TO_Q),
    "between the loops": nest(UP_TO_Q, between=require("sle, %q, %n"), k=TO_Q),
    "before the next iteration's slice": nest(f"{UP_TO_Q}\n{require('sle, %q, %n')}", k=TO_Q),
    "in a callee": nest(call("relay") + UP_TO_Q, k=TO_Q) + HELPERS,
    "before a step of 0": nest(between=require("sgt, %q, %c0"), k="%c0 to %n step %q"),
    "before a negative amount": nest(require("sle, %n, %c4") + WHOLE),
    "before a divisor of 0": nest(
        require("sgt, %q, %c0")
        + "%at = affine.apply affine_map<(k)[q] -> (k floordiv q)>(%k)[%q]\n"
        + f"{tile(at='%at')}\n{pad()}\n{USE}"
    ),
}


@pytest.mark.parametrize("name", STOPPING)
def test_a_pad_is_hoisted_above_a_stop_with_a_check(name):
    text = STOPPING[name]
    hoisted = hoist(text, "loops=2")
    assert "no further" not in hoisted.remarks[0].message
    assert "under a guard" in hoisted.remarks[0].message
    seen = compare_runs(text, hoisted.text, grid([3, 10], [0], [0, 4, 10, 40]))
    assert "cf.assert" in seen and any(isinstance(outcome, list) for outcome in seen)


@llvm.needs_llvm
def test_checked_tiles_are_padded_once():
    text = STOPPING["before the slice"]
    given = [(10,), (4,), 0, 10]
    assert llvm.assert_same_results(text, hoist(text).text, given, data="mixed") == (9, 3)


@pytest.mark.parametrize(
    ("body", "is_checked"),
    [
        (call("outside") + UP_TO_Q, True),
        ('"my.exit"() : () -> ()\n' + UP_TO_Q, True),
        (call("quiet") + UP_TO_Q, False),
        (f"{WHOLE}\n{call('outside')}", False),
    ],
    ids=["declared callee", "unknown op", "callee that returns", "stop after the only tile"],
)
def test_which_ops_count_as_stops(body, is_checked):
    hoisted = hoist(nest(body, k="%c0 to %c10 step %c4") + HELPERS)
    assert hoisted.codes in (["packed"], ["moved"])
    assert ("arith.cmpi sge" in hoisted.text) == is_checked


def test_a_proven_slice_needs_no_check():
    hoisted = hoist(nest(require("sle, %q, %n") + PADDED_TILE))
    assert hoisted.codes == ["packed"] and "scf.if" not in hoisted.text


def test_an_op_that_cannot_be_checked_stays_below_the_stop():
    body = f"%at = arith.divsi %k, %q : index\n{tile(at='%at')}\n{pad()}\n{USE}"
    stop = require("ne, %q, %c0")
    assert hoist(nest(stop + body), "loops=2").codes == ["may-not-be-reached"]
    (remark,) = hoist(nest(body, between=stop), "loops=2").remarks
    assert "no further because arith.divsi may be undefined" in remark.message


def random_nest(seed):
    """Ranges, slices and conditions that are valid for only some inputs."""
    pick = random.Random(seed).choice
    outer = ["%c0", "%c1", "%c3", "%p", "%q", "%n"]
    inner = [*outer, "%j", "%j", "%mix"]

    def range_of(values):
        return f"{pick(['%c0', *values])} to {pick(values)} step {pick(['%c2'] * 6 + values[1:])}"

    def maybe_stop(name, values):
        test = f"{pick(['sle', 'ne', 'slt'])}, {pick(values)}, {pick(values)}"
        return pick(["", "", require(test).replace("%ok", name)])

    kind = pick(["addi", "subi", "muli", "minsi", "maxsi", "divsi", "remsi", "ceildivsi"])
    mix = f"%mix = arith.{kind} {pick(['%j', '%n'])}, {pick(outer)} : index\n"
    at, end = pick(["%k", "%k", "%j", "%mix"]), pick(["%n", "%n", "%q"])
    size = f"%len = arith.subi {pick([end, '%mix'])}, {at} : index"
    body = pick([f"{tile(end, at)}\n{pad()}\n{USE}"] * 2 + [WHOLE, dynamic_tile(size)])
    body = body.replace("%sum[%j]", "%sum[%c1]")
    innermost = [*inner, "%k"]
    body = f"{maybe_stop('%first', innermost)}{body}\n{maybe_stop('%last', innermost)}"
    if pick([False, False, True]):
        body = f"""%taken = arith.cmpi slt, {pick(innermost)}, {pick(innermost)} : index
          %out = scf.if %taken -> tensor<4xf32> {{
            {body.replace("%out", "%made")}
            scf.yield %made : tensor<4xf32>
          }} else {{
            scf.yield %sum : tensor<4xf32>
          }}"""
    return nest(body, range_of(outer), range_of(inner), maybe_stop("%outer_ok", inner[:-1]) + mix)


@pytest.mark.parametrize("seed", range(12))
def test_random_nests_with_stops(seed):
    text = random_nest(seed)
    hoisted = hoist(text, "loops=2")
    assert hoisted.codes in ([["unbounded-loop"]] if seed == 5 else [["packed"], ["moved"]])
    compare_runs(text, hoisted.text, grid([0, 3, 7], [-1, 0, 2], [0, 1, 5, 9]))
