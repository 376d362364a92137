"""Pads, unpads and tiles that pass between ops and through loops."""

import re

import pytest

from tests.support import llvm
from tests.support.equivalence import assert_equivalent
from tests.support.programs import linalg_op, tensor_chain, tiled_nest
from tests.support.rewrites import program_rewritten_by
from tests.support.scripts import run_text
from tests.support.snippets import Function
from tests.support.vectors import at_most, vectorized

pytestmark = llvm.needs_llvm
NEGATE = "%y = arith.negf %x0 : f32"


def negated(f, source, *sizes):
    loops = ", ".join(f"i{n}" for n in range(len(re.findall(r"[\d?]x", f.types[source]))))
    empty = f.empty(f.types[source], *sizes)
    return f.generic(f"{loops}: {loops}; {loops}", [source], empty, NEGATE)


def rest(f, total, *parts):
    names = [f"s{n}" for n in range(len(parts))]
    map_ = f"()[{', '.join(names)}] -> ({' - '.join([str(total), *names])})"
    return f.op(f"affine.apply affine_map<{map_}>()[{', '.join(parts)}]", "index")


def insert(f, source, dest, box):
    return f.op(
        f"tensor.insert_slice {source} into {dest}{box} : $({source}) into $T", f.types[dest]
    )


def test_a_pad_whose_low_amounts_vary():
    f = Function("?x?", "index", "index")
    high = [rest(f, 3, "%a1", f.dim("%a0", 0)), rest(f, 10, "%a2", f.dim("%a0", 1))]
    padded = f.pad("%a0", ["%a1", "%a2"], high, "3x10", value=7.0)
    inputs = [[(3, 10), 0, 0], [(1, 4), 1, 3], [(2, 1), 1, 9], [(0, 3), 3, 2], [(2, 0), 0, 10]]
    vectorized(f.text(padded, negated(f, padded)), *inputs)


def test_a_border_that_is_wider_than_a_row():
    f = Function("2x3")
    vectorized(f.text(f.pad("%a0", [1, 17], [0, 9], "3x29", value=-0.5)), [(2, 3)])


def test_a_pad_of_a_tile_hides_the_tiles_masked_lanes():
    f = Function("?x?")
    source = at_most(f, "%a0", 2, 5)
    rows, columns = f.dim(source, 0), f.dim(source, 1)
    tile = negated(f, source, rows, columns)
    padded = f.pad(tile, [0, 1], [rest(f, 3, rows), rest(f, 7, columns)], "3x8", value=7.0)
    text = vectorized(f.text(f.total(padded)), [(2, 5)], [(1, 2)], [(0, 3)], [(2, 0)])
    assert "transfer_write" not in text


def test_sizes_that_are_constants_under_dynamic_types():
    f = Function("?")
    two, three = f.constant(2, "index"), f.constant(3, "index")
    padded = f.pad(f.slice("%a0", [0], [three], "?"), [two], [two], "?")
    tile = negated(f, padded, f.dim(padded, 0))
    vectorized(f.text(padded, f.slice(tile, [0], [three], "?")), [(4,)])


@pytest.mark.parametrize("least", [0, 1])
def test_an_unpad_writes_only_its_slice(least):
    f = Function("3x4", "5x6", "index", "index")
    rows = f.op(f"affine.max affine_map<(n) -> (n, {least})>(%a2)", "index")
    part = f.slice(negated(f, "%a0"), [0, 0], [rows, "%a3"], "?x?")
    whole = insert(f, part, "%a1", f"[0, 0] [{rows}, %a3] [1, 1]")
    sizes = [(3, 4), (2, 1), (1, 0), (0, 2)]
    vectorized(f.text(whole, part), *([(3, 4), (5, 6), *each] for each in sizes))


def test_a_tile_is_inserted_across_a_unit_dim_and_with_strides():
    f = Function("4x3", "1x4x5x6", "8x9")
    tile = negated(f, "%a0")
    across = insert(f, tile, "%a1", "[0, 0, 0, 0] [1, 4, 1, 3] [1, 1, 1, 1]")
    strided = insert(f, tile, "%a2", "[0, 1] [4, 3] [2, 3]")
    vectorized(f.text(across, strided, "%a1"), [(4, 3), (1, 4, 5, 6), (8, 9)])


def test_views_of_a_tile():
    f = Function("4x1x12", "index")
    tile = negated(f, "%a0")
    views = [
        f.slice(tile, [1, 0, 5], [2, 1, 6], "2x6"),
        f.slice(tile, [0, 0, 9], [4, 1, 1], "4"),
        f.slice(tile, [0, 0, 1], [2, 1, 4], "2x4", strides=[2, 1, 3]),
        f.slice(tile, [0, 0, "%a1"], [2, 1, 4], "2x4"),
        f.collapse(tile, [[0, 1], [2]], "4x12"),
        f.collapse(tile, [[0, 1, 2]], "48"),
        f.expand(tile, [[0], [1], [2, 3]], "4x1x12x1"),
        f.expand(tile, [[0], [1], [2, 3]], "4x1x3x4"),
    ]
    vectorized(f.text(*(negated(f, view) for view in views)), [(4, 1, 12), 3])


def test_a_copy_between_overlapping_slices():
    f = Function("3x8")
    moved = insert(f, f.slice("%a0", [0, 0], [2, 6], "2x6"), "%a0", "[1, 1] [2, 6] [1, 1]")
    assert "vector.transfer_write" in vectorized(f.text(moved), [(3, 8)])


def test_sums_stay_in_registers_through_a_ragged_loop():
    f = Function("?x?", "?x?", "?x?")
    text = f.text(f.named("matmul", ["%a0", "%a1"], "%a2"))
    inputs = [[(m, k), (k, n), (m, n)] for m, k, n in [(3, 5, 7), (2, 0, 4), (0, 1, 1)]]
    text = vectorized(text, *inputs, before=["--tile=2,4,2", "--pad"])
    assert "vector<4xf32>, vector<4xf32>) {" in text


def test_partial_results_are_reduced_after_the_loop():
    f = Function("?")
    text = vectorized(f.text(f.total("%a0")), [(30,)], [(0,)], before=["--tile=12 op=*generic"])
    assert "vector<8xf32>, vector<4xf32>) {" in text
    assert text.index("vector.reduction") > text.index("scf.yield")


def loop(f, count, inits, body):
    """An scf.for whose `body` takes the carried values and returns the next."""
    zero, one = f.constant(0, "index"), f.constant(1, "index")
    carried, results = ([f"%{stem}{n}" for n in range(len(inits))] for stem in ("t", "r"))
    for names in (carried, results):
        f.types.update(zip(names, map(f.types.get, inits), strict=True))
    pairs = ", ".join(map(" = ".join, zip(carried, inits, strict=True)))
    head = f"{', '.join(results)} = scf.for %n = {zero} to {count} step {one}"
    f.line(f"{head} iter_args({pairs}) -> ({', '.join(map(f.types.get, inits))}) {{")
    f.line(f"scf.yield {f.typed(*body(*carried))}\n}}")
    return results


def test_a_running_total_that_the_loop_reads_is_not_deferred():
    f = Function("8", "", "index")

    def step(total, row):
        total = f.generic("i: i;", [row], total, "%y = arith.addf %x0, %out : f32")
        return total, f.generic("i: ; i", [total], row, "%y = arith.subf %out, %x0 : f32")

    vectorized(f.text(*loop(f, "%a2", ["%a1", "%a0"], step)), [(8,), (), 3], [(8,), (), 0])


def test_reductions_of_two_kinds_keep_their_order_in_a_loop():
    f = Function("8", "", "index")

    def step(total):
        for name in ("maximumf", "addf"):
            total = f.generic("i: i;", ["%a0"], total, f"%y = arith.{name} %x0, %out : f32")
        return [total]

    vectorized(f.text(*loop(f, "%a2", ["%a1"], step)), [(8,), (), 3])


def test_tiles_that_trade_places():
    f = Function("4", "4", "index")
    results = loop(f, "%a2", ["%a0", "%a1"], lambda x, y: (negated(f, y), x))
    vectorized(f.text(*results), *([(4,), (4,), count] for count in (0, 1, 3)))


def test_a_tensor_whose_size_changes_is_not_carried_as_rows():
    f = Function("?", "4", "index")

    def step(_):
        return [f.op(f"tensor.cast {negated(f, '%a1')} : tensor<4xf32> to $T", "?")]

    results = loop(f, "%a2", [at_most(f, "%a0", 4)], step)
    vectorized(f.text(*results), [(2,), (4,), 0], [(2,), (4,), 1])


def test_an_initial_value_that_is_larger_than_the_tile_survives_a_loop_that_does_not_run():
    f = Function("?", "4", "index")
    results = loop(f, "%a2", ["%a0"], lambda t: [f.generic("i: i; i", ["%a1"], t, NEGATE)])
    beyond = negated(f, f.slice(results[0], [5], [3], "3"))
    vectorized(f.text(beyond), [(9,), (4,), 0])


def test_a_tile_of_a_parallel_loop():
    f = Function("5x6")
    text = f.text(negated(f, "%a0"))
    assert "scf.forall" in vectorized(text, [(5, 6)], before=["--tile=2,4 parallel=true"])


@pytest.mark.parametrize("clean_up", [[], ["--canonicalize", "--cse"]])
def test_a_buffer_is_read_after_the_store_that_comes_first(clean_up):
    f = Function("memref<4xf32>", "f32", "index")
    view = f.op("bufferization.to_tensor %a0 restrict : memref<4xf32> to $T", "4")

    def step(total):
        f.line("memref.store %a1, %a0[%n] : memref<4xf32>")
        return [f.generic("i: i; i", [view], total, "%y = arith.addf %x0, %out : f32")]

    text = f.text(*loop(f, "%a2", [view], step))
    assert "vector." in assert_equivalent(text, "--vectorize", *clean_up, inputs=["4 7 3"])


@pytest.mark.parametrize("case", range(1, 4))
@pytest.mark.parametrize(
    ("generate", "before"),
    [(linalg_op, ["--tile=2,3,2"]), (tiled_nest, []), (tensor_chain, [])],
)
def test_generated_programs(generate, before, case):
    program = program_rewritten_by(generate, case, *before, "--vectorize")
    assert_equivalent(program.text, *before, "--vectorize", inputs=program.inputs)


def test_a_reduction_that_the_user_wrote_stays_in_its_loop():
    f = Function("vector<4xf32>", "f32", "4", "index")

    def step(total, row):
        reduction = f"vector.reduction <add>, %a0, {total} : $(%a0) into f32"
        return f.op(reduction, "f32"), negated(f, row)

    text = run_text(f.text(*loop(f, "%a3", ["%a1", "%a2"], step)), "--vectorize").text
    assert text.index("vector.reduction") < text.index("scf.yield")
