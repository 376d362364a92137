"""Hoisting out of affine.for and scf.forall."""

import random

import numpy as np
import pytest

from tests.support import llvm
from tests.support.equivalence import run_checked
from tests.support.hoisting import PADDED_TILE, USE, WHOLE, compare_runs, function, hoist, pad, tile

TILE, ROWS = "tensor<4xf32>", "tensor<3x3x3x4xf32>"
ARGUMENTS = f"%v: tensor<?xf32>, %init: {TILE}, %p: index, %q: index"
SIZE = "%n = tensor.dim %v, %c0 : tensor<?xf32>"


def affine_nest(*ranges, body=PADDED_TILE):
    """Loops over %i, %j and %k, or the last of those, around a body that makes %out from %sum."""
    carried, result = "%sum", "%out"
    for depth, (name, range_) in enumerate(zip("kji", ranges[::-1], strict=False), 1):
        init, made = ("%init", "%result") if depth == len(ranges) else (f"%a{name}", f"%r{name}")
        body = f"""{made} = affine.for %{name} = {range_} iter_args({carried} = {init}) -> {TILE} {{
          {body}
          affine.yield {result} : {TILE}
        }}"""
        carried, result = init, made
    return function(ARGUMENTS, f"{SIZE}\n{body}")


def forall(ranges, body, ivs="%a, %b, %c"):
    """Each thread makes %row from its own part of the output, %mine."""
    place = f"[{ivs}, 0] [1, 1, 1, 4] [1, 1, 1, 1]"
    loop = f"""%result = scf.forall {ranges} shared_outs(%all = %init) -> {ROWS} {{
      %mine = tensor.extract_slice %all{place} : {ROWS} to {TILE}
      {body}
      scf.forall.in_parallel {{
        tensor.parallel_insert_slice %row into %all{place} : {TILE} into {ROWS}
      }}
    }}"""
    return function(ARGUMENTS.replace(TILE, ROWS), f"{SIZE}\n{loop}", ROWS)


def along_k(start="%c0"):
    return f"""%row = scf.for %k = {start} to %n step %c4 iter_args(%sum = %mine) -> {TILE} {{
      {tile()}\n{pad()}\n{USE}
      scf.yield %out : {TILE}
    }}"""


REUSE = ["0 to 3", "0 to %p", "%q to %p", "max affine_map<()[s] -> (s, 1)>()[%q] to 3"]
PACK = [
    "0 to %n step 4",
    "1 to %n step 3",
    "max affine_map<()[s] -> (s, 1)>()[%q] to %n step 4",
    "0 to min affine_map<()[s, t] -> (s, t * 3)>()[%n, %p] step 4",
    "0 to min affine_map<()[s] -> (s, 9)>()[%n] step 2",
    "max affine_map<(d)[s] -> (d, s)>(%j)[%q] to min affine_map<(d)[s] -> (d + 7, s)>(%j)[%n]",
    "affine_map<(d) -> (d * 2)>(%j) to %n step 4",
]


@llvm.needs_llvm
@pytest.mark.parametrize("seed", range(len(PACK)))
def test_affine_loops_pack_and_reuse(seed):
    pick = random.Random(seed)
    text = affine_nest(pick.choice(REUSE), pick.choice(REUSE), PACK[seed])
    hoisted = hoist(text)
    assert hoisted.codes == ["packed"]
    assert hoisted.text.rindex("tensor.pad") < hoisted.text.index("affine.for")
    sizes = [(11, 3, 0), (13, 4, 2), (0, 2, 0), (5, 0, 1), (3, 2, 7), (9, -1, 0)]
    inputs = [[(n,), (4,), p, q] for n, p, q in sizes]
    # LLVM cannot bufferize an affine.for that carries a tensor.
    lowered = (llvm.mlir_opt(each, "--lower-affine") for each in (text, hoisted.text))
    before, after = llvm.assert_same_results(*lowered, *inputs)
    assert after < before


def test_a_slice_that_needs_the_affine_loop_to_run_is_guarded():
    text = affine_nest("%q to %p", "0 to %p step 4", body=f"{tile(end='%p')}\n{pad()}\n{USE}")
    hoisted = hoist(text)
    assert "under a guard" in hoisted.remarks[0].message
    inputs = [(np.arange(6.0), np.ones(4), p, q) for p, q in ((6, 0), (99, 99), (5, 4))]
    assert len(compare_runs(text, hoisted.text, inputs)) == 3


def test_an_affine_loop_carries_an_accumulator():
    body = f"""{pad("%sum", high="2", types=f"{TILE} to tensor<6xf32>")}
      %twice = arith.addf %box, %box : tensor<6xf32>
      %out = tensor.extract_slice %twice[0] [4] [1] : tensor<6xf32> to {TILE}"""
    text = affine_nest("0 to %p", "1 to %q", body=body)
    hoisted = hoist(text)
    assert hoisted.codes == ["carried"]
    inputs = [(np.ones(1), np.arange(4.0), p, q) for p, q in ((2, 3), (0, 3), (2, 0))]
    assert len(compare_runs(text, hoisted.text, inputs)) == 3


def test_a_size_that_an_affine_loop_keeps_does_not_hold_the_pad():
    loop = f"""%last = affine.for %k = 0 to %p iter_args(%acc = %v) -> tensor<?xf32> {{
      %size = tensor.dim %acc, %c0 : tensor<?xf32>
      %gap = arith.subi %c4, %size : index
      {pad("%v")}
      %end = tensor.extract %box[%k] : {TILE}
      %next = tensor.insert %end into %acc[%c0] : tensor<?xf32>
      affine.yield %next : tensor<?xf32>
    }}
    %result = tensor.cast %last : tensor<?xf32> to tensor<?xf32>"""
    text = function(ARGUMENTS, loop, "tensor<?xf32>")
    hoisted = hoist(text)
    assert hoisted.codes == ["moved"]
    inputs = [(np.arange(float(n)), np.ones(4), p, 0) for n, p in ((3, 4), (3, 2), (9, 0))]
    assert len(compare_runs(text, hoisted.text, inputs)) == 3


def test_an_affine_op_on_a_packing_variable_keeps_the_pad_in():
    choice = f"""{tile()}
      %fill = affine.if affine_set<(d) : (d - 4 >= 0)>(%k) -> f32 {{
        affine.yield %half : f32
      }} else {{
        %other = arith.negf %half : f32
        affine.yield %other : f32
      }}
      {pad(value="%fill")}\n{USE}"""
    assert hoist(affine_nest("0 to 3", "0 to %n step 4", body=choice)).codes == ["enclosing-op"]


def test_a_bound_that_may_divide_by_zero_stays_in_its_loop():
    text = affine_nest("0 to %q", "0 to affine_map<()[s, t] -> (s floordiv t)>()[%n, %q] step 4")
    (remark,) = hoist(text).remarks
    assert remark.code == "enclosing-op"
    assert "divides" in remark.message


THREADS = [
    "(%a, %b, %c) in (%p, 3, %q)",
    "(%a, %b, %c) = (1, %q, 0) to (3, 3, %p) step (1, 1, 2)",
    "(%a, %b, %c) in (2, 3, 2)",
]
STARTS = ["()", "(a)", "(b)", "(c * 2)", "(a + c * 2)", "(a * 3 + b)"]


@llvm.needs_llvm
@pytest.mark.parametrize("seed", range(2 * len(STARTS)))
def test_threads_share_tiles_that_are_packed_in_parallel(seed):
    start = STARTS[seed // 2].replace("()", "(0)")
    used = [name for name in "abc" if name in start]
    operands = f"({', '.join(used)}) -> {start}>({', '.join(f'%{name}' for name in used)})"
    inner = along_k("%start")
    if seed % 2:
        inner = f"{tile(at='%start')}\n{pad()}\n{USE.replace('%sum', '%mine')}"
        inner = inner.replace("%out", "%row")
    text = forall(THREADS[seed % 3], f"%start = affine.apply affine_map<{operands}\n{inner}")
    hoisted = hoist(text, "forall=true")
    packs = bool(used) or not seed % 2
    assert hoisted.codes == ["packed" if packs else "moved"]
    assert hoisted.text.count("scf.forall (") == 1 + packs
    assert hoisted.text.rindex("tensor.pad") < hoisted.text.rindex("scf.forall (")
    sizes = [(11, 3, 2), (14, 2, 1), (10, 0, 2), (12, 3, 0), (10, 1, 3)]
    inputs = [[(n,), (3, 3, 3, 4), p, q] for n, p, q in sizes]
    before, after = llvm.assert_same_results(text, hoisted.text, *inputs)
    assert after < before


def test_a_slice_that_needs_a_thread_to_run_is_guarded():
    row = WHOLE.replace("%sum", "%mine").replace("%out", "%row")
    text = forall("(%a, %b, %c) in (%p, 3, %q)", row)
    hoisted = hoist(text, "forall=true")
    sizes = [(3, 1, 1), (9, 0, 1), (9, 1, 0)]
    inputs = [(np.arange(float(n)), np.ones((3, 3, 3, 4)), p, q) for n, p, q in sizes]
    assert "under a guard" in hoisted.remarks[0].message
    assert len(compare_runs(text, hoisted.text, inputs)) == 3


def test_without_the_option_a_pad_stays_in_the_forall():
    text = forall(THREADS[0], WHOLE.replace("%sum", "%mine").replace("%out", "%row"))
    (remark,) = hoist(text).remarks
    assert remark.code == "enclosing-op"
    assert "forall=true" in remark.notes[-1].message
    assert run_checked(text, "--hoist-padding", "--strict").status == 1


def test_strict_accepts_the_pad_of_a_threads_own_output():
    body = f"""{pad("%mine", high="2", types=f"{TILE} to tensor<6xf32>")}
      %row = tensor.extract_slice %box[1] [4] [1] : tensor<6xf32> to {TILE}"""
    text = forall(THREADS[2], body)
    assert hoist(text, "forall=true").codes == ["loop-carried"]
    assert run_checked(text, "--hoist-padding=forall=true", "--strict").status == 0
