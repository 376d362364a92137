"""Rare forms that LLVM 22 accepts, or prints in a way of its own."""

import pytest

from tests.support import llvm
from tests.support.scripts import run_text

ROW = "memref<8xf32, strided<[1]>>"
DOT = ", ".join(f"affine_map<(k) -> ({result})>" for result in ("k", "k", ""))
SPARSE = "#sparse_tensor.encoding<{ map = (d0) -> (d0 : compressed) }>"
EXPAND = f"%0 = memref.expand_shape %m [[0, 1]] output_shape [2, 4] : {ROW} into "


def function(body, more=""):
    arguments = f"%m: {ROW}, %i: index, %f: f32, %v: vector<4xf32>, %w: vector<4xi1>{more}"
    return f"func.func @f({arguments}) {{\n{body}\nreturn\n}}\n"


@llvm.needs_llvm
@pytest.mark.parametrize(
    "text",
    [
        function(EXPAND + "memref<2x4xf32>"),
        function(f"%0 = memref.realloc %m : {ROW} to memref<9xf32>"),
        function(
            f"%0 = vector.mask %w, %v {{ vector.transfer_read %m[%i], %f : {ROW}, vector<4xf32> }}"
            " : vector<4xi1> -> vector<4xf32>"
        ),
        function(
            f'%0 = vector.contract {{indexing_maps = [{DOT}], iterator_types = ["reduction"]}}'
            " %v, %v, %f : vector<4xf32>, vector<4xf32>, f32 into f32"
        ),
        function("", ", %a: f32 {my.map = affine_map<(i) -> (i + 1)>}"),
        function(
            "%0 = affine.apply affine_map<(i) -> (i + 2)>(%i)\n"
            "%1 = affine.apply affine_map<(i) -> (i + 1)>(%i)",
            ", %a: f32 {my.maps = [affine_map<(i) -> (i + 1)>, affine_map<(i) -> (i + 3)>]}",
        ),
        f"#rows = {SPARSE}\n" + function("", ", %t: tensor<4xf32, #rows>"),
    ],
)
def test_it_is_printed_as_mlir_opt_prints_it(text):
    assert run_text(text).text == llvm.mlir_opt(text)


def test_a_reshape_that_an_earlier_release_demanded_is_still_read():
    strided = "memref<2x4xf32, strided<[4, 1]>>"
    assert strided in run_text(function(EXPAND + strided)).text
