"""Each kind of op and of body becomes vectors, and computes the same."""

import re

import numpy as np
import pytest

from tests.support import llvm
from tests.support.snippets import Function
from tests.support.vectors import at_most, vectorized

pytestmark = llvm.needs_llvm


def test_a_matmul_is_multiply_adds_on_rows_of_a_power_of_two():
    f = Function("2x3", "3x21")
    text = vectorized(f.text(f.matmul("%a0", "%a1", "2x21")), [(2, 3), (3, 21)])
    assert re.findall(r"vector\.fma .*<(\d+)xf32>", text) == ["16", "5"] * 6


def test_masked_iterations_of_a_matmul_add_nothing_even_to_infinities():
    f = Function("?x?", "?x?", "?x?")
    a, b, c = at_most(f, "%a0", 3, 2), at_most(f, "%a1", 2, 4), at_most(f, "%a2", 3, 4)
    sizes = [(3, 2, 4), (2, 1, 3), (0, 2, 4), (3, 0, 4), (3, 2, 0), (1, 1, 1)]
    inputs = [[(m, k), (k, n), (m, n)] for m, k, n in sizes]
    vectorized(f.text(f.named("matmul", [a, b], c)), *inputs)


@pytest.mark.parametrize("stride", [1, 2, 5])
def test_a_window_of_varying_size_reads_nothing_past_its_image(stride):
    f = Function("?", "?", "?")
    operands = ["%a0", at_most(f, "%a1", 3)], at_most(f, "%a2", 4)
    body = "%p = arith.mulf %x0, %x1 : f32\n%y = arith.addf %out, %p : f32"
    result = f.generic(f"i, k: i * {stride} + k * 2; k; i", *operands, body)
    sizes = [(4, 3), (2, 2), (1, 1)]
    inputs = [[((n - 1) * stride + 2 * k - 1,), (k,), (n,)] for n, k in sizes]
    vectorized(f.text(result), *inputs)


def test_a_strided_pool():
    f = Function("1x5x5x4", "3x3", "1x2x2x4")
    steps = "{strides = dense<2> : vector<2xi64>, dilations = dense<1> : vector<2xi64>}"
    result = f.named("pooling_nhwc_max", ["%a0", "%a1"], "%a2", steps)
    vectorized(f.text(result), [(1, 5, 5, 4), (3, 3), (1, 2, 2, 4)])


def test_maps_that_reverse_repeat_or_take_a_diagonal():
    f = Function("6", "6x6")
    copy = "%y = arith.negf %x0 : f32"
    maps = [("5 - i", "%a0"), ("i floordiv 2", "%a0"), ("i mod 4", "%a0"), ("i, i", "%a1")]
    results = [f.generic(f"i: {at}; i", [x], f.empty("6"), copy) for at, x in maps]
    vectorized(f.text(*results), [(6,), (6, 6)])


def test_unit_dims_and_rank_0():
    f = Function("1x4x1", "")
    moved = f.transpose("%a0", [1, 2, 0], "4x1x1")
    spread = f.generic("i, j: ; i, j", ["%a1"], f.empty("1x3"), "%y = arith.negf %x0 : f32")
    vectorized(f.text(moved, spread, f.total("%a1"), f.total(moved)), [(1, 4, 1), ()])


@pytest.mark.parametrize(
    ("element", "combiners"),
    [
        ("f32", "addf subf maximumf minimumf maxnumf minnumf"),
        ("i8", "addi muli andi ori xori maxsi minsi maxui minui"),
    ],
)
def test_every_combiner_ignores_masked_lanes(element, combiners):
    f = Function(f"?x{element}", f"tensor<{element}>")
    terms = at_most(f, "%a0", 4)
    bodies = [f"%y = arith.{name} %out, %x0 : {element}" for name in combiners.split()]
    text = f.text(*(f.generic("i: i;", [terms], "%a1", body) for body in bodies))
    inputs = [[(0,), ()], [(3,), ()]]
    if element == "f32":
        inputs += [[np.array([np.nan, x]), np.array(np.nan)] for x in (1, np.nan)]
    assert vectorized(text, *inputs).count("vector.reduction") == len(bodies)


def test_a_masked_maximum_keeps_the_sign_of_zero():
    f = Function("?")
    start = f.named("fill", [f.constant("0xFF800000")], f.empty(""))
    top = f.generic("i: i;", [at_most(f, "%a0", 4)], start, "%y = arith.maximumf %out, %x0 : f32")
    text = vectorized(f.text(top), [(3,)])
    (call,) = llvm.run(text, [np.array([-0.0, -1, -0.0])], data="mixed")
    assert call.results[0] == 0 and np.signbit(call.results[0])


def test_poison_in_a_masked_lane_stays_there():
    f = Function("?xi32")
    body = """%one = arith.constant 1 : i32
        %less = arith.subi %x0, %one overflow<nuw> : i32
        %y = arith.addi %less, %out : i32"""
    total = f.generic("i: i;", [at_most(f, "%a0", 8)], f.fill("tensor<i32>"), body)
    vectorized(f.text(total), [(3,)])


@pytest.mark.parametrize("narrow", ["i1", "i4", "i8", "f16", "index"])
def test_narrow_elements_keep_their_layout(narrow):
    f = Function("2x?xi32")
    source = at_most(f, "%a0", 11)
    casts = {"f16": ("sitofp", "fptosi"), "index": ("index_cast",) * 2}
    down, up = casts.get(narrow, ("trunci", "extsi"))
    size, same = f.dim(source, 1), "i, j: i, j; i, j"
    small = f.empty(f"tensor<2x?x{narrow}>", size)
    small = f.generic(same, [source], small, f"%y = arith.{down} %x0 : i32 to {narrow}")
    # A select of whole tensors makes the tile go through memory.
    small = f.op(f"arith.select {f.constant(1, 'i1')}, {small}, {small} : $T", f.types[small])
    wide = f.empty("2x?xi32", size)
    wide = f.generic(same, [small], wide, f"%y = arith.{up} %x0 : {narrow} to i32")
    vectorized(f.text(wide), [(2, 11)], [(2, 3)], [(2, 0)])


def test_any_and_all_of_booleans():
    f = Function("?xi1")
    flags = at_most(f, "%a0", 11)
    results = [
        f.generic("i: i;", [flags], f.fill("tensor<i1>", value=n), f"%y = {op} %x0, %out : i1")
        for op, n in [("arith.ori", 0), ("arith.andi", 1), ("arith.addi", 0), ("arith.maxsi", 1)]
    ]
    vectorized(f.text(*results), [(11,)], [np.ones(3)], [np.zeros(3)], [(0,)])


def test_look_ups_by_row_and_by_lane():
    f = Function("3x9", "2x4xi32")
    start = """%i = linalg.index 0 : index
        %j = linalg.index 1 : index
        %c3 = arith.constant 3 : index
        %id = arith.index_cast %x0 : i32 to index
        %row = arith.remui %id, %c3 : index
        %next = arith.addi %j, %c3 : index
        %twice = affine.apply affine_map<(j) -> (2 * j + 1)>(%j)
        %y = tensor.extract %a0"""
    results = [
        f.generic("i, j: i, j; i, j", ["%a1"], f.empty("2x4"), f"{start}[{at}] : $(%a0)")
        for at in ("%i, %next", "%row, %j", "%i, %twice")
    ]
    assert "vector.transfer_read %arg0" in vectorized(f.text(*results), [(3, 9), (2, 4)])


def test_ops_that_take_no_vectors_run_on_each_lane():
    f = Function("4", "4xi32")
    bodies = [
        "%y = math.fpowi %x0, %x1 : f32, i32",
        *(f"%n = arith.constant {n} : i32\n%y = math.fpowi %x0, %n : f32, i32" for n in (2, 3)),
        """%n = index.casts %x1 : i32 to index
        %m = index.mul %n, %n
        %k = index.casts %m : index to i32
        %y = arith.sitofp %k : i32 to f32""",
    ]
    results = [f.generic("i: i; i; i", ["%a0", "%a1"], f.empty("4"), body) for body in bodies]
    text = vectorized(f.text(*results), [(4,), (4,)])
    assert (text.count("math.fpowi"), text.count("arith.mulf")) == (4, 3)


def test_a_reduction_that_keeps_its_order_runs_across_rows():
    f = Function("3x?", "3")
    body = "%twice = arith.addf %out, %out : f32\n%y = arith.subf %x0, %twice : f32"
    result = f.generic("i, j: i, j; i", [at_most(f, "%a0", 9)], "%a1", body)
    text = vectorized(f.text(result), [(3, 9), (3,)], [(3, 4), (3,)], [(3, 0), (3,)])
    assert "vector<3xf32>" in text


def test_a_window_that_keeps_its_order_is_not_moved_inwards():
    f = Function("5x2", "2x2", "4")
    body = "%twice = arith.addf %out, %out : f32\n%y = arith.subf %x0, %twice : f32"
    result = f.generic("i, k, c: i + k, c; k, c; i", ["%a0", "%a1"], "%a2", body)
    vectorized(f.text(result), [(5, 2), (2, 2), (4,)])


ARGMAX = """
func.func @main(%x: tensor<16xf32>, %top: tensor<f32>, %at: tensor<i64>) -> (TYPES) {
  %r:2 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>,
      affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      ins(%x : tensor<16xf32>) outs(%top, %at : tensor<f32>, tensor<i64>) {
  ^bb0(%next: f32, %best: f32, %where: i64):
    %i = linalg.index 0 : index
    %here = arith.index_cast %i : index to i64
    %larger = arith.maximumf %next, %best : f32
    %wins = arith.cmpf ogt, %next, %best : f32
    %place = arith.select %wins, %here, %where : i64
    linalg.yield %larger, %place : f32, i64
  } -> (tensor<f32>, tensor<i64>)
  return VALUES : TYPES
}"""


@pytest.mark.parametrize(("result", "type_"), [(0, "tensor<f32>"), (1, "tensor<i64>")])
def test_a_maximum_is_reordered_only_if_its_argmax_is_unused(result, type_):
    text = ARGMAX.replace("TYPES", type_).replace("VALUES", f"%r#{result}")
    assert ("vector.reduction" in vectorized(text, [(16,), (), ()])) == (result == 0)


def test_an_assertion_still_fails_in_any_lane():
    f = Function("4")
    body = """%zero = arith.constant 0.0 : f32
        %ok = arith.cmpf ogt, %x0, %zero : f32
        cf.assert %ok, "not positive"
        %y = arith.negf %x0 : f32"""
    text = f.text(f.generic("i: i; i", ["%a0"], f.empty("4"), body))
    text = vectorized(text, [(4,)], data="positive")
    with pytest.raises(llvm.LLVMError, match="@main failed"):
        llvm.run(text, [np.array([1, 1, 1, -1])], data="mixed")


def test_a_product_that_is_used_twice_is_not_fused():
    f = Function("2x4", "4")
    body = """%square = arith.mulf %x0, %x0 : f32
        %once = arith.addf %out, %square : f32
        %y = arith.addf %once, %square : f32"""
    text = f.text(f.generic("k, i: k, i; i", ["%a0"], "%a1", body))
    assert "vector.fma" not in vectorized(text, [(2, 4), (4,)])
