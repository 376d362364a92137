"""The rules of the bufferization, memref and vector ops."""

import re
from pathlib import Path

import pytest

from padopt.analysis.bounds import Bounds
from padopt.analysis.code_motion.speculation import is_speculatable
from padopt.analysis.effects import is_effect_free, is_trivially_dead
from padopt.diagnostics import Source
from padopt.ir import DenseElementsAttr, Extent, find_op, verify
from padopt.ir.registry import op_names
from padopt.syntax import PrintOptions, parse, print_op
from tests.support import llvm

LIT = Path(__file__).parents[2] / "lit" / "dialects"
DIALECTS = ["bufferization", "memref", "vector"]
ARGUMENTS = (
    "%t: tensor<4x8xf32>, %m: memref<4x8xf32>, %d: memref<?x8xf32>, %v: vector<4xf32>,"
    " %k: vector<4xi1>, %x: f32, %n: index"
)


def read(text):
    module = parse(Source("test.mlir", text))
    verify(module)
    return module


def last_op(*lines):
    constants = [f"%c{n} = arith.constant {n} : index" for n in range(6)]
    body = "\n".join([*constants, *lines, "return"])
    *_, end = read(f"func.func @f({ARGUMENTS}) {{\n{body}\n}}").walk()
    return end.previous


@llvm.needs_llvm
@pytest.mark.parametrize("dialect", DIALECTS)
def test_both_forms_are_those_of_mlir_opt(dialect):
    text = (LIT / f"{dialect}.mlir").read_text()
    module = read(text)
    assert print_op(module) == llvm.mlir_opt(text)
    generic = llvm.mlir_opt(text, "--mlir-print-op-generic")
    assert print_op(module, PrintOptions(generic=True)) == generic


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_op_can_be_found_and_has_an_example(dialect):
    used = set(re.findall(rf"\b{dialect}\.[\w.]+", (LIT / f"{dialect}.mlir").read_text()))
    names = op_names(dialect)
    assert [find_op(name).name for name in names] == names
    assert set(names) == used - {"vector.kind"}


READ = "vector.transfer_read %{}[%c0, %c0], %x : {}<4x8xf32>, vector<4xf32>"
WRITE = "vector.transfer_write %v, %{}[%c0, %c0] : vector<4xf32>, {}<4x8xf32>"
MATERIALIZE = "bufferization.materialize_in_destination %t in {} : (tensor<4x8xf32>, {}) -> {}"
TO_BUFFER = "bufferization.to_buffer %t {} : tensor<4x8xf32> to memref<4x8xf32>"
TO_TENSOR = "bufferization.to_tensor %{} : memref<4x8xf32> to tensor<4x8xf32>"


@pytest.mark.parametrize(
    ("text", "is_merged", "is_erased"),
    [
        (READ.format("t", "tensor"), True, True),
        (READ.format("m", "memref"), False, True),
        (WRITE.format("t", "tensor"), True, True),
        (WRITE.format("m", "memref"), False, False),
        (MATERIALIZE.format("%t", "tensor<4x8xf32>", "tensor<4x8xf32>"), False, True),
        (MATERIALIZE.format("writable %m", "memref<4x8xf32>", "()"), False, False),
        (TO_BUFFER.format("read_only"), True, True),
        (TO_BUFFER.format(""), False, True),
        (TO_TENSOR.format("m"), False, True),
        ("bufferization.alloc_tensor() : tensor<4xf32>", False, True),
        ("bufferization.dealloc_tensor %t : tensor<4x8xf32>", False, False),
        ("memref.alloc() : memref<4xf32>", False, True),
        ("memref.load %m[%n, %n] : memref<4x8xf32>", False, True),
        ("memref.store %x, %m[%n, %n] : memref<4x8xf32>", False, False),
        ("memref.dim %d, %n : memref<?x8xf32>", True, True),
        ("vector.print %x : f32", False, False),
    ],
)
def test_effects(text, is_merged, is_erased):
    op = last_op(text)
    assert (is_effect_free(op), is_trivially_dead(op)) == (is_merged, is_erased)


def test_a_masked_op_is_neither_merged_with_an_unmasked_twin_nor_moved():
    reduction = "vector.reduction <add>, %v : vector<4xf32> into f32"
    plain = last_op(reduction)
    masked = last_op(f"vector.mask %k {{ {reduction} }} : vector<4xi1> -> f32").masked_op
    assert is_effect_free(plain) and is_speculatable(plain, Bounds())
    assert not is_effect_free(masked) and not is_speculatable(masked, Bounds())


EDGE = "vector.transfer_read %t[{}], %x {{in_bounds = [{}]}} : tensor<4x8xf32>, vector<4xf32>"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (EDGE.format("%c3, %c4", "true"), True),
        (EDGE.format("%c3, %c5", "true"), False),
        (EDGE.format("%c3, %c5", "false"), True),
        (EDGE.format("%c4, %c0", "false"), False),
        (EDGE.format("%c0, %n", "false"), False),
        ("memref.dim %d, %c1 : memref<?x8xf32>", True),
        ("memref.dim %d, %c2 : memref<?x8xf32>", False),
        ("memref.cast %m : memref<4x8xf32> to memref<?x8xf32, strided<[?, 1], offset: ?>>", True),
        ("memref.cast %d : memref<?x8xf32> to memref<4x8xf32>", False),
        ("memref.subview %m[0, 0] [2, 8] [1, 1] : memref<4x8xf32> to memref<2x8xf32>", True),
        ("memref.subview %d[0, 0] [2, 8] [1, 1] : memref<?x8xf32> to memref<2x8xf32>", False),
        ("vector.extract %v[%c3] : f32 from vector<4xf32>", True),
        ("vector.extract %v[%c4] : f32 from vector<4xf32>", False),
    ],
)
def test_only_ops_that_are_proven_defined_are_speculatable(text, expected):
    assert is_speculatable(last_op(text), Bounds()) is expected


def test_the_dim_of_a_subview_skips_the_dims_that_it_drops():
    view = "memref<?xf32, strided<[1]>>"
    op = last_op(
        f"%s = memref.subview %d[0, 0] [1, %n] [1, 1] : memref<?x8xf32> to {view}",
        f"memref.dim %s, %c0 : {view}",
    )
    assert [value.name for value in op.fold()] == ["n"]


def test_dim_folds_only_within_the_rank():
    assert last_op("memref.dim %d, %c1 : memref<?x8xf32>").fold()[0].value == 8
    assert last_op("memref.dim %d, %c0 : memref<?x8xf32>").fold() is None
    assert last_op("memref.dim %d, %c2 : memref<?x8xf32>").fold() is None


def test_a_transposed_view_has_the_sizes_of_its_source():
    op = last_op(
        "memref.transpose %d (i, j) -> (j, i) : memref<?x8xf32> to memref<8x?xf32, strided<[1, 8]>>"
    )
    assert op.size_of(op.result, 1).atoms == (Extent(op.source, 0),)


def test_a_round_trip_through_a_buffer_folds_unless_a_write_may_come_between():
    there, back = "%b = " + TO_BUFFER.format(""), TO_TENSOR.format("b")
    assert [value.name for value in last_op(there, back).fold()] == ["t"]
    assert last_op(there, "memref.store %x, %b[%n, %n] : memref<4x8xf32>", back).fold() is None


def test_extract_sees_through_an_insert_only_at_the_same_position():
    insert = "%w = vector.insert %x, %v [%n] : f32 into vector<4xf32>"
    extract = "vector.extract %w[{}] : f32 from vector<4xf32>"
    assert [value.name for value in last_op(insert, extract.format("%n")).fold()] == ["x"]
    assert last_op(insert, extract.format("0")).fold() is None


@pytest.mark.parametrize("bits", [0x80000000, 0x7FC00001, 0xFF800000])
def test_a_broadcast_constant_keeps_its_bits(bits):
    op = last_op(
        f"%c = arith.constant 0x{bits:X} : f32", "vector.broadcast %c : f32 to vector<4xf32>"
    )
    assert op.fold() == [DenseElementsAttr.of_bits(op.result.type, [bits])]


def test_a_square_transpose_does_not_fold_away():
    square = "%s = vector.broadcast %v : vector<4xf32> to vector<4x4xf32>"
    transpose = "vector.transpose %s, [{}] : vector<4x4xf32> to vector<4x4xf32>"
    assert last_op(square, transpose.format("1, 0")).fold() is None
    assert [value.name for value in last_op(square, transpose.format("0, 1")).fold()] == ["s"]
