"""Pairs aimed at what the prover assumes: that assertions hold, and the original is defined."""

from itertools import pairwise

import pytest

from padopt.driver import Status
from tests.support.equivalence import run_checked, said
from tests.support.proofs import is_proved, proof_of
from tests.support.scripts import run_text

V = "tensor<?xi32>"


def function(*lines):
    return f"""func.func private @guard(%c: i1) {{
      cf.assert %c, "in a callee"
      return
    }}
    func.func @f(%t: {V}, %i: index, %flag: i1) -> i32 {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c9 = arith.constant 9 : index
      %zero = arith.constant 0 : i32
      %n = tensor.dim %t, %c0 : {V}
      %last = arith.subi %n, %c1 : index
      %below = arith.cmpi slt, %i, %n : index
      %at_most = arith.cmpi sle, %i, %n : index
      %above = arith.cmpi sge, %i, %c0 : index
      %inside = arith.cmpi ult, %i, %n : index
      %small = arith.cmpi slt, %n, %c9 : index
      {chr(10).join(lines)}
      return %zero : i32
    }}"""


def main_first(text):
    callee, _, main = text.partition("func.func @f")
    return f"func.func @f{main}\n{callee}"


def check(condition):
    return f'cf.assert {condition}, "checked"'


def loop(*lines, lower="%c0", upper="%n"):
    return f"scf.for %k = {lower} to {upper} step %c1 {{\n{chr(10).join(lines)}\n}}"


READ = f"%x = tensor.extract %t[%i] : {V}"
EACH = f"%e = tensor.extract %t[%k] : {V}"
POSITIVE = f"%ok = arith.cmpi sgt, %e, %zero : i32\n{check('%ok')}"
NEXT = f"%k1 = arith.addi %k, %c1 : index\n%after = tensor.extract %t[%k1] : {V}"
NOT_LAST = f"%more = arith.cmpi slt, %k, %last : index\n{check('%more')}"
BACKWARDS = f"%back = arith.subi %last, %k : index\n%e = tensor.extract %t[%back] : {V}"
BOUNDS = [check("%below"), check("%above")]

KEPT = {
    "unchanged": ([*BOUNDS, READ], [*BOUNDS, READ]),
    "swapped": ([*BOUNDS, READ], [*BOUNDS[::-1], READ]),
    "joined": ([*BOUNDS, READ], [check("%inside"), READ]),
    "split": ([check("%inside"), READ], [*BOUNDS, READ]),
    "implied": ([check("%below"), check("%at_most")], [check("%below")]),
    "earlier": ([READ, check("%small")], [check("%small"), READ]),
    "implied by what ran before": ([READ, check("%below")], [READ]),
    "inlined": (["func.call @guard(%small) : (i1) -> ()"], [check("%small")]),
    "on each element": ([loop(EACH, POSITIVE)], [loop(EACH, POSITIVE)]),
    "backwards": ([loop(EACH, POSITIVE)], [loop(BACKWARDS, POSITIVE)]),
    "after a trap in its loop": ([loop(NEXT, EACH, POSITIVE)], [loop(NEXT, EACH, POSITIVE)]),
}
LOST = {
    "dropped": ([check("%small")], []),
    "one of two": (BOUNDS, BOUNDS[:1]),
    "weakened": ([check("%below")], [check("%at_most")]),
    "with the read that it guards": ([*BOUNDS, READ], [READ]),
    "after the read that it guards": ([*BOUNDS, READ], [READ, *BOUNDS]),
    "for one on poison": (
        [check("%small")],
        ["%p = ub.poison : i1", "%c = arith.select %small, %small, %p : i1", check("%c")],
    ),
    "under a branch": ([check("%small")], [f"scf.if %flag {{\n{check('%small')}\n}}"]),
    "from a branch": ([f"scf.if %flag {{\n{check('%small')}\n}}"], []),
    "into a loop that may not run": ([check("%below")], [loop(check("%below"))]),
    "with its call": (["func.call @guard(%small) : (i1) -> ()"], []),
    "from a loop": ([loop(EACH, POSITIVE)], [loop(EACH)]),
    "for the last element": ([loop(EACH, POSITIVE)], [loop(EACH, POSITIVE, upper="%last")]),
    "for the first element": ([loop(EACH, POSITIVE)], [loop(EACH, POSITIVE, lower="%c1")]),
    "that a later iteration seems to imply": (
        [loop(NOT_LAST, NEXT, upper="%i")],
        [loop(NEXT, upper="%i")],
    ),
    "after a trap of an earlier iteration": (
        [loop(NOT_LAST, NEXT, upper="%i")],
        [loop(NEXT, NOT_LAST, upper="%i")],
    ),
}


@pytest.mark.parametrize("name", KEPT)
def test_an_assertion_that_is_kept_is_proved(name):
    assert is_proved(*(main_first(function(*lines)) for lines in KEPT[name]))


@pytest.mark.parametrize("name", LOST)
def test_an_assertion_that_is_lost_is_not_proved(name):
    outcome = proof_of(*(main_first(function(*lines)) for lines in LOST[name]))
    assert "wherever an assertion failed before" in outcome.reason


def test_an_assertion_in_a_tiled_body_is_proved():
    text = f"""func.func @f(%t: {V}) -> {V} {{
      %zero = arith.constant 0 : i32
      %r = linalg.map ins(%t : {V}) outs(%t : {V}) (%e: i32, %out: i32) {{
        {POSITIVE}
        linalg.yield %e : i32
      }}
      return %r : {V}
    }}"""
    tiled = f"""func.func @f(%t: {V}) -> {V} {{
      %zero = arith.constant 0 : i32
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %n = tensor.dim %t, %c0 : {V}
      scf.for %p = %c0 to %n step %c4 {{
        %end = affine.min affine_map<(p)[n] -> (p + 4, n)>(%p)[%n]
        {loop(EACH, POSITIVE, lower="%p", upper="%end")}
      }}
      return %t : {V}
    }}"""
    assert is_proved(text, tiled)
    assert not is_proved(text, tiled.replace("p + 4", "p + 3"))


def partly_uninitialised(size, start, op):
    """Writes `start op x` into the front of a tensor that is one element longer."""
    t = f"tensor<{size}xi32>"
    return f"""func.func @f(%x: {t}) -> {V} {{
      %c0 = arith.constant 0 : index
      %zero = arith.constant 0 : i32
      %n = tensor.dim %x, %c0 : {t}
      %empty = tensor.empty({"%n" * (size == "?")}) : {t}
      %s = {op} {start}, %x : {t}
      %r = tensor.pad %s low[0] high[%n] {{
      ^bb0(%i: index):
        tensor.yield %zero : i32
      }} : {t} to {V}
      return %r : {V}
    }}"""


@pytest.mark.parametrize("size", ["4", "?"])
def test_an_original_with_poison_in_a_part_of_its_result_proves_nothing(size):
    before, after = (
        partly_uninitialised(size, "%empty", op) for op in ("arith.addi", "arith.subi")
    )
    assert "uninitialised or poison" in proof_of(before, after).reason
    assert is_proved(*[partly_uninitialised(size, "%x", "arith.addi")] * 2)


def test_a_product_into_an_empty_tensor_proves_nothing():
    t = "tensor<?x?xf32>"
    text = f"""func.func @f(%a: {t}, %n: index) -> {t} {{
      %empty = tensor.empty(%n, %n) : {t}
      %r = linalg.matmul ins(%a, %a : {t}, {t}) outs(%empty : {t}) -> {t}
      return %r : {t}
    }}"""
    assert "uninitialised or poison" in proof_of(text, run_text(text, "--tile=2,2,2").text).reason


def test_an_original_that_is_only_defined_on_empty_tensors_proves_nothing():
    text = f"""func.func @f(%x: {V}) -> {V} {{
      %twice = tensor.concat dim(0) %x, %x : ({V}, {V}) -> {V}
      %r = arith.addi %twice, %x : {V}
      return %r : {V}
    }}"""
    assert "results are empty" in proof_of(text, text.replace("addi", "subi")).reason


def test_a_proof_is_followed_by_a_run():
    # The prover takes `size ** 64` to be positive, but it overflows for every size above 1.
    squares = "\n".join(f"%p{k + 1} = arith.muli %p{k}, %p{k} : index" for k in range(6))
    before = f"""func.func @f(%t: {V}) -> i1 {{
      %c0 = arith.constant 0 : index
      %p0 = tensor.dim %t, %c0 : {V}
      {squares}
      %r = arith.cmpi eq, %p6, %c0 : index
      return %r : i1
    }}"""
    after = before.replace("eq, %p6", "eq, %p0")
    assert is_proved(before, after)
    outcome = run_checked(before, "--prove", other=after)
    assert outcome.status is Status.DIFFERENT, said(outcome)


def test_an_original_that_traps_on_all_data_proves_nothing():
    before = """func.func @f(%x: i32) -> i32 {
      %y = arith.muli %x, %x : i32
      %zero = arith.subi %y, %y : i32
      %unused = arith.divui %x, %zero : i32
      return %x : i32
    }"""
    assert is_proved(before, before)
    assert run_checked(before, "--prove", other=before).status is Status.UNDECIDED


def perceptron(sizes=(5, 7, 6, 9, 3)):
    """Layers of a matmul, a bias and a ReLU, on a batch of 5."""
    arguments, lines = [f"%x0: tensor<5x{sizes[0]}xf32>"], []
    for n, (k, m) in enumerate(pairwise(sizes)):
        x, w, y = (f"tensor<{a}x{b}xf32>" for a, b in [(5, k), (k, m), (5, m)])
        arguments += [f"%w{n}: {w}", f"%b{n}: {y}"]
        lines.append(f"""%e{n} = tensor.empty() : {y}
          %z{n} = linalg.fill ins(%zero : f32) outs(%e{n} : {y}) -> {y}
          %p{n} = linalg.matmul ins(%x{n}, %w{n} : {x}, {w}) outs(%z{n} : {y}) -> {y}
          %s{n} = linalg.add ins(%p{n}, %b{n} : {y}, {y}) outs(%e{n} : {y}) -> {y}
          %x{n + 1} = linalg.max ins(%s{n}, %z{n} : {y}, {y}) outs(%e{n} : {y}) -> {y}""")
    return f"""func.func @f({", ".join(arguments)}) -> {y} {{
      %zero = arith.constant 0.0 : f32
      {chr(10).join(lines)}
      return %x{n + 1} : {y}
    }}"""


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("inner_dims_pos = [0, 1]", "inner_dims_pos = [1, 0]"),
        ("inner_dims_pos = [1, 0]", "inner_dims_pos = [0, 1]"),
        ("arith.constant 7 : index", "arith.constant 8 : index"),
        ("arith.constant 7 : index", "arith.constant 6 : index"),
    ],
)
def test_a_packed_network_is_proved_but_not_with_a_fault_in_its_first_layer(right, wrong):
    packed = run_text(perceptron(), "--pack=m=4 n=4 k=4").text
    assert packed.count("linalg.unpack") == 1 and right in packed
    assert is_proved(perceptron(), packed)
    assert not is_proved(perceptron(), packed.replace(right, wrong, 1))
