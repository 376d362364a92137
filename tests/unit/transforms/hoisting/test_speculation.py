"""What may harm a program that would have skipped it moves only under a guard, or not at all."""

import numpy as np
import pytest

import padopt
from tests.support import llvm
from tests.support.equivalence import run_checked
from tests.support.hoisting import UP_TO_Q, compare_runs, function, hoist, nest, pad

DYNAMIC, TILE = "tensor<?xf32>", "tensor<4xf32>"
HUGE = 10**12
ARGUMENTS = f"%v: {DYNAMIC}, %w: {DYNAMIC}, %t: {TILE}, %p: index, %q: index, %f: f32"


def summing(body):
    """A loop of %p iterations that adds up an element of %box."""
    loop = f"""%result = scf.for %i = %c0 to %p step %c1 iter_args(%sum = %half) -> f32 {{
      {body}
      %element = tensor.extract %box[%i] : {DYNAMIC}
      %next = arith.addf %sum, %element : f32
      scf.yield %next : f32
    }}"""
    return function(ARGUMENTS, loop, "f32")


def wider(source, high="1"):
    return pad(source, high=high, types=f"{DYNAMIC} to {DYNAMIC}")


def cut_at(index):
    return f"""{index}
      %size = arith.minui %index, %c3 : index
      %part = tensor.extract_slice %t[0] [%size] [1] : {TILE} to {DYNAMIC}
      {wider("%part")}"""


AT_LEAST_0 = "%amount = arith.maxsi %q, %c0 : index\n"
FROM_FLOAT = "%int = arith.fptosi %f : f32 to i32\n%index = arith.index_cast %int : i32 to index"
HARMFUL = {
    "an unbounded amount": AT_LEAST_0 + wider("%v", "%amount"),
    "an amount with a huge bound": f"""{AT_LEAST_0}
      %capped = affine.min affine_map<(d0) -> (d0, {HUGE})>(%amount)
      {wider("%v", "%capped")}""",
    "an unbounded splat": f"{AT_LEAST_0}%s = tensor.splat %f[%amount] : {DYNAMIC}\n{wider('%s')}",
    "sizes that may disagree": f"%both = arith.addf %v, %w : {DYNAMIC}\n{wider('%both')}",
    "a size that may be poison": cut_at(FROM_FLOAT),
    "a shift that may be poison": cut_at("%index = arith.shli %c1, %q : index"),
}
HARMLESS = {
    "a small amount": f"{AT_LEAST_0}%n = arith.minsi %amount, %c10 : index\n{wider('%v', '%n')}",
    "another tensor's size": f"%n = tensor.dim %w, %c0 : {DYNAMIC}\n{wider('%v', '%n')}",
    "sizes that agree": f"""%minus = arith.negf %v : {DYNAMIC}
      %both = arith.mulf %v, %minus : {DYNAMIC}
      {wider("%both")}""",
    "a size that is no poison": cut_at("%index = arith.shli %q, %c1 : index"),
}


def rewritten(text, name):
    module = padopt.parse(text)
    padopt.run(module, name)
    result = padopt.to_text(module)
    assert result.rindex("tensor.pad") < result.index("scf.for")
    return result


@pytest.mark.parametrize("pass_name", ["hoist-padding", "loop-invariant-code-motion"])
@pytest.mark.parametrize("name", [*HARMFUL, *HARMLESS])
def test_only_what_may_harm_is_guarded(name, pass_name):
    text = summing((HARMFUL | HARMLESS)[name])
    result = rewritten(text, pass_name)
    assert ("scf.if" in result) == (name in HARMFUL)
    skipped = np.ones(5), np.ones(2), np.ones(4), 0, HUGE, float("-inf")
    run = np.ones(5), np.ones(5), np.ones(4), 2, 1, 2.0
    assert len(compare_runs(text, result, [skipped, run])) == 2


@pytest.mark.parametrize("name", ["an unbounded amount", "a size that may be poison"])
def test_what_no_check_can_make_harmless_stays_below_an_assertion(name):
    stop = '%ok = arith.cmpi slt, %q, %c10 : index\ncf.assert %ok, "large"\n'
    assert hoist(summing(stop + HARMFUL[name])).codes == ["may-not-be-reached"]


def only_if(condition, body):
    return f"""%taken = arith.cmpi {condition} : index
      %out = scf.if %taken -> {TILE} {{
        {body.replace("%out", "%made")}
        scf.yield %made : {TILE}
      }} else {{
        scf.yield %sum : {TILE}
      }}"""


@llvm.needs_llvm
def test_room_for_tiles_that_may_not_be_made_is_capped_by_their_source():
    text = nest(only_if("slt, %q, %c10", UP_TO_Q), k="%c0 to %q step %c4")
    hoisted = hoist(text)
    assert hoisted.codes == ["packed"]
    assert "affine.min" in hoisted.text.partition("tensor.empty")[0].rpartition("tensor.dim")[2]
    inputs = [(9,), (4,), 0, 9], [(8,), (4,), 0, 8], [(3,), (4,), 0, 400]
    assert llvm.assert_same_results(text, hoisted.text, *inputs, data="mixed") == (15, 5)


def test_room_that_nothing_bounds_is_not_allocated_for_tiles_that_may_not_be_made():
    by_position = f"""%int = arith.index_cast %k : index to i32
      %value = arith.sitofp %int : i32 to f32
      %gap = arith.subi %c4, %n : index
      {pad("%v", value="%value")}
      %out = arith.addf %sum, %box : {TILE}"""
    assert hoist(nest(by_position, k="%c0 to %q step %c1")).codes == ["packed"]
    text = nest(only_if("slt, %q, %c10", by_position), k="%c0 to %q step %c1")
    assert hoist(text).codes == ["unbounded-loop"]


@pytest.mark.parametrize(
    ("options", "code"), [("auto", "not-an-accumulator"), ("1", "loop-carried")]
)
def test_strict_accepts_an_output_tile_with_nothing_to_carry(options, code):
    body = f"""%part = tensor.extract_slice %sum[%k] [1] [1] : {TILE} to tensor<1xf32>
      {pad(high="3", types=f"tensor<1xf32> to {TILE}")}
      %twice = arith.addf %box, %box : {TILE}
      %cut = tensor.extract_slice %twice[0] [1] [1] : {TILE} to tensor<1xf32>
      %out = tensor.insert_slice %cut into %sum[%k] [1] [1] : tensor<1xf32> into {TILE}"""
    text = nest(body, k="%c0 to %c4 step %c1")
    (remark,) = hoist(text, f"loops={options}").remarks
    assert remark.code == code and "writes another tile" in remark.message
    flags = f"--hoist-padding={options}", "--strict"
    assert run_checked(text, *flags, inputs=["4 4 0 0"]).status == 0
