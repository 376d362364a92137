"""An op that writes many rows becomes a loop: LLVM cannot bufferize a long chain of writes."""

import re

import pytest

from tests.support import llvm
from tests.support.scripts import run_text
from tests.support.snippets import Function
from tests.support.vectors import at_most, vectorized

pytestmark = llvm.needs_llvm
COUNT = """%i = linalg.index 0 : index
    %n = arith.index_cast %i : index to i32
    %f = arith.sitofp %n : i32 to f32
    %y = arith.addf %f, %x0 : f32"""


def in_strips(text, *inputs, **options):
    text = vectorized(text, *inputs, data="mixed", **options)
    assert "scf.for" in text
    assert len(re.findall(r"transfer_write|tensor\.insert ", text)) <= 20
    return text


@pytest.mark.parametrize("at", ["i, j", "36 - i, j", "i mod 5, 2 - j"])
def test_the_last_strip_may_be_shorter(at):
    f = Function("37x3")
    in_strips(f.text(f.generic(f"i, j: {at}; i, j", ["%a0"], f.empty("37x3"), COUNT)), [(37, 3)])


def test_strips_of_sizes_that_vary():
    f = Function("?x?")
    x = at_most(f, "%a0", 40, 4)
    in_strips(f.text(f.generic("i, j: i, j; i, j", [x], x, COUNT)), [(40, 4)], [(3, 1)], [(0, 2)])


@pytest.mark.parametrize("size", ["43", "?"])
def test_booleans_are_written_one_by_one_and_so_cut_along_the_lanes(size):
    f = Function(f"{size}xi32", f"{size}xi1")
    body = "%y = arith.trunci %x0 : i32 to i1"
    result = f.generic("i: i; i", [at_most(f, "%a0", 43)], "%a1", body)
    in_strips(f.text(result), *([(n,), (n,)] for n in ([43, 9, 0] if size == "?" else [43])))


def test_a_reduction_stays_whole_in_each_strip():
    f = Function("35x?", "?x2", "35x2")
    result = f.named("matmul", [at_most(f, "%a0", 2), "%a1"], "%a2")
    text = f.text(result)
    vectorized(text, *([(35, k), (k, 2), (35, 2)] for k in (2, 1, 0)), data="mixed")
    f = Function("35x16", "35")
    total = f.generic("i, j: i, j; i", ["%a0"], "%a1", "%y = arith.addf %x0, %out : f32")
    in_strips(f.text(total), [(35, 16), (35,)])


def test_a_pad_is_written_straight_to_where_it_is_inserted():
    f = Function("?x3", "2x40x6")
    high = f.op(f"affine.apply affine_map<(n) -> (35 - n)>({f.dim('%a0', 0)})", "index")
    padded = f.pad("%a0", [2, 1], [high, 0], "37x4", value=7.0)
    box = "[1, 2, 1] [1, 37, 4] [1, 1, 1] : tensor<37x4xf32> into $T"
    text = f.text(f.op(f"tensor.insert_slice {padded} into %a1{box}", "2x40x6"))
    assert "tensor.empty" not in in_strips(text, *([(n, 3), (2, 40, 6)] for n in (35, 4, 0)))


def test_a_large_pad_that_is_only_read_is_never_written():
    f = Function("40x2")
    padded = f.pad("%a0", [1, 0], [0, 2], "41x4", value=7.0)
    assert "transfer_write" not in run_text(f.text(f.total(padded)), "--vectorize").text
    in_strips(f.text(f.total(padded), padded), [(40, 2)])


def test_a_large_copy_between_overlapping_slices():
    f = Function("41x3")
    part = f.slice("%a0", [0, 0], [40, 2], "40x2")
    box = "[1, 1] [40, 2] [1, 1] : tensor<40x2xf32> into $T"
    in_strips(f.text(f.op(f"tensor.insert_slice {part} into %a0{box}", "41x3")), [(41, 3)])


def test_a_loop_that_one_output_reduces_is_not_cut():
    text = """!x = tensor<6x8x6xf32>
    #all = affine_map<(i, j, k) -> (i, j, k)>
    #moved = affine_map<(i, j, k) -> (k, j, i)>
    func.func @main(%x: !x, %sums: tensor<8xf32>) -> (!x, tensor<8xf32>) {
      %r:2 = linalg.generic {indexing_maps = [#all, #moved, affine_map<(i, j, k) -> (j)>],
          iterator_types = ["reduction", "parallel", "reduction"]}
          ins(%x : !x) outs(%x, %sums : !x, tensor<8xf32>) {
      ^bb0(%next: f32, %unused: f32, %sum: f32):
        %negative = arith.negf %next : f32
        %more = arith.subf %next, %sum : f32
        linalg.yield %negative, %more : f32, f32
      } -> (!x, tensor<8xf32>)
      return %r#0, %r#1 : !x, tensor<8xf32>
    }"""
    assert "vector<8xf32>" in vectorized(text, [(6, 8, 6), (8,)], data="mixed")
