"""`split`, `interchange` and `hoist_loop_invariant_subsets`, run before and after."""

import random

import pytest

from tests.support import llvm
from tests.support.equivalence import assert_same
from tests.support.programs import linalg_op
from tests.support.scripts import PAYLOAD, codes, diagnostics, match, rewritten, run_script

LAST = (
    match("%return", "func.return")
    + "%op = transform.get_producer_of_operand %return[0] : (!op) -> !op\n"
)
DATA = ["mixed", "infinite"]


def split(size, loop):
    return (
        LAST
        + f"%parts = transform.structured.split %op after {size} {{dimension = {loop}}} : !op\n"
    )


def interchange(order):
    return LAST + (
        "%generic = transform.structured.generalize %op : (!op) -> !op\n"
        f"transform.structured.interchange %generic iterator_interchange = {order} : (!op) -> !op"
    )


def first_that_changes(seed, scripts):
    """A generated program, and what the first of the scripts that rewrites it makes of it."""
    for attempt in range(seed * 20, seed * 20 + 20):
        program, rng = linalg_op(attempt), random.Random(attempt)
        for script, unchanged in scripts(rng, program):
            outcome = run_script(script, payload=program.text)
            if not diagnostics(outcome, "error") and outcome.text != rewritten(
                unchanged, program.text
            ):
                return program, outcome.text
    pytest.fail("no script applied")


def splits(rng, program):
    return [(split(rng.randint(1, 3), rng.randrange(program.loops)), "")]


def interchanges(rng, program):
    return [(interchange(rng.sample(range(program.loops), program.loops)), interchange([]))]


@llvm.needs_llvm
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("scripts", [splits, interchanges])
def test_generated_ops_keep_their_results(scripts, seed):
    program, after = first_that_changes(seed, scripts)
    llvm.assert_same_results(program.text, after, *program.inputs, data=DATA)


def generic(body, shape="4x6", read="i, j"):
    """A reduction of all of %x, in which %i and %j are the indices."""
    return f"""func.func @main(%x: tensor<{shape}xi32>, %y: tensor<i32>) -> tensor<i32> {{
      %r = linalg.generic {{iterator_types = ["reduction", "reduction"],
          indexing_maps = [affine_map<(i, j) -> ({read})>, affine_map<(i, j) -> ()>]}}
          ins(%x : tensor<{shape}xi32>) outs(%y : tensor<i32>) {{
      ^bb0(%in: i32, %old: i32):
        %index = linalg.index 1 : index
        %j = arith.index_cast %index : index to i32
        {body}
        linalg.yield %new : i32
      }} -> tensor<i32>
      return %r : tensor<i32>
    }}"""


WEIGHTED = generic("%term = arith.muli %in, %j : i32\n%new = arith.addi %old, %term : i32")
ORDERED = generic("%term = arith.muli %old, %j : i32\n%new = arith.addi %in, %term : i32")


@pytest.mark.parametrize("script", [split(4, 1), interchange([1, 0])])
def test_indices_follow_and_order_is_kept_where_it_matters(script):
    after = rewritten(script, WEIGHTED)
    assert after.count("linalg.generic") == 2 or "linalg.index 0" in after
    assert_same(WEIGHTED, after, [[(4, 6), ()]])
    assert codes(script, ORDERED) == ["order-matters"]


def test_the_outermost_loop_of_any_body_can_be_split():
    assert_same(ORDERED, rewritten(split(1, 0), ORDERED), [[(4, 6), ()]])


def test_many_ways_and_past_the_end():
    script = LAST + (
        "%a = transform.param.constant 3 : i64 -> !n\n"
        "%sizes = transform.merge_handles %a, %a, %a, %a : !n\n"
        "%parts = transform.structured.split %op after %sizes {dimension = 0, multiway} : !op, !n\n"
        "%three:3 = transform.split_handle %parts : (!op) -> (!op, !op, !op)"
    )
    after = rewritten(script, PAYLOAD)
    assert after.count("linalg.matmul") == 3 and "tensor<1x9xf32>" in after
    assert_same(PAYLOAD, after)
    assert rewritten(split(7, 0), PAYLOAD) == rewritten("", PAYLOAD)


def test_an_op_on_memrefs_is_split_into_subviews():
    text = """func.func @main(%x: memref<?xf32>, %y: memref<?xf32>) {
      linalg.negf ins(%x : memref<?xf32>) outs(%y : memref<?xf32>)
      return
    }"""
    after = rewritten(match("%op", "linalg.negf") + split(3, 0).removeprefix(LAST), text)
    assert after.count("memref.subview") == 4
    assert_same(text, after, [[(7,), (7,)], [(2,), (2,)]])


CONVOLUTION = """func.func @main(%x: T, %w: T, %y: T) -> T {
  %r = linalg.conv_1d ins(%x, %w : T, T) outs(%y : T) -> T
  return %r : T
}""".replace("T", "tensor<?xf32>")


@pytest.mark.parametrize(
    ("script", "payload", "code"),
    [
        (split(2, 3), PAYLOAD, "bad-dimension"),
        (split(2, 0), PAYLOAD.replace("9", "0"), "empty-op"),
        (split(-2, 0), PAYLOAD, "bad-tile-size"),
        (split(2, 0), CONVOLUTION, "part-may-be-empty"),
        (interchange([1, 0]), PAYLOAD, "wrong-count"),
    ],
    ids=lambda each: each[-12:],
)
def test_declines(script, payload, code):
    assert codes(script, payload) == [code]


HOIST = match("%f", "func.func") + "transform.loop.hoist_loop_invariant_subsets %f : !op"


def updating(*steps, size=12, depth=1):
    """Loops that run %n times. A step (a, b) reads 3 elements at a, and writes at b."""
    lines, tensor = [], f"%t{depth}"
    for n, (read, write) in enumerate(steps):
        lines += [
            f"%s{n} = tensor.extract_slice {tensor}[{read}] [3] [1] : T to tensor<3xf32>",
            f"%new{n} = linalg.add ins(%s{n}, %by : PART, PART) outs(%s{n} : PART) -> PART",
            f"%u{n} = tensor.insert_slice %new{n} into {tensor}[{write}] [3] [1]"
            " : tensor<3xf32> into T",
        ]
        tensor = f"%u{n}"
    for level in range(depth, 0, -1):
        head = f"%r{level} = scf.for %i{level} = %c0 to %n step %c1"
        head += f" iter_args(%t{level} = %t{level - 1}) -> T {{"
        lines, tensor = [head, *lines, f"scf.yield {tensor} : T", "}"], f"%r{level}"
    head = "func.func @main(%t0: T, %by: tensor<3xf32>, %n: index) -> T {"
    constants = ["%c0 = arith.constant 0 : index", "%c1 = arith.constant 1 : index"]
    text = "\n".join([head, *constants, *lines, "return %r1 : T", "}"])
    return text.replace("PART", "tensor<3xf32>").replace("T", f"tensor<{size}xf32>")


def slices_in_loops(text):
    return text.partition("scf.for")[2].partition("scf.yield")[0].count("extract_slice")


@llvm.needs_llvm
@pytest.mark.parametrize("seed", range(4))
def test_subsets_leave_the_loops(seed):
    rng = random.Random(seed)
    others = [(rng.randint(3, 9), rng.randint(3, 9)) for _ in range(rng.randint(0, 2))]
    steps = rng.sample([(0, 0), *others], 1 + len(others))
    text = updating(*steps, size="?" if seed % 2 else 12, depth=2 - seed % 2)
    after = rewritten(HOIST, text)
    assert slices_in_loops(after) <= len(others)
    assert ("scf.if" in after) == bool(seed % 2)
    inputs = [[(12,), (3,), 0], [(12,), (3,), 3], *[[(1,), (3,), 0]] * (seed % 2)]
    llvm.assert_same_results(text, after, *inputs, data=DATA)


@pytest.mark.parametrize("other", [(2, 6), (6, 2), (0, 0), ("%i1", 6)])
def test_a_subset_that_others_touch_stays(other):
    text = updating((0, 0), other)
    assert slices_in_loops(rewritten(HOIST, text)) == 2
    assert "subset-in-use" in codes(HOIST, text, "remark")


def test_a_subset_that_moves_stays():
    assert slices_in_loops(rewritten(HOIST, updating(("%i1", "%i1")))) == 1


@pytest.mark.parametrize(
    ("before", "code"), [("%s0 =", "may-not-be-reached"), ("%u0 =", "cannot-guard")]
)
def test_an_unknown_op_keeps_a_doubtful_subset_in_its_loop(before, code):
    text = updating((0, 0), size="?").replace(before, f'"my.op"() : () -> ()\n{before}')
    assert code in codes(HOIST, text, "remark")
    assert slices_in_loops(rewritten(HOIST, text)) == 1


@pytest.mark.parametrize("in_bounds", ["true", "false"])
def test_transfers_pair_up_only_in_bounds(in_bounds):
    text = f"""func.func @main(%init: T, %n: index, %z: f32) -> T {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %r = scf.for %i = %c0 to %n step %c1 iter_args(%t = %init) -> T {{
        %v = vector.transfer_read %t[%c1], %z {{in_bounds = [{in_bounds}]}} : T, vector<4xf32>
        %w = arith.addf %v, %v : vector<4xf32>
        %u = vector.transfer_write %w, %t[%c1] {{in_bounds = [{in_bounds}]}} : vector<4xf32>, T
        scf.yield %u : T
      }}
      return %r : T
    }}""".replace("T", "tensor<?xf32>")
    after = rewritten(HOIST, text)
    is_hoisted = (
        after.index("_read")
        < after.index("scf.for")
        < after.index("scf.yield")
        < after.index("_write")
    )
    assert is_hoisted == (in_bounds == "true")
