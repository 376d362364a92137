"""docs/examples/lower.sh."""

import math
import re

import pytest

from tests.support import ROOT, llvm
from tests.support.snippets import Function

pytestmark = llvm.needs_llvm


def lower(text):
    return llvm.launch(["sh", ROOT / "docs/examples/lower.sh"], text)


def result_of(text):
    done = lower(text)
    assert not done.returncode, done.stderr
    return float(llvm.launch([llvm.RUNNER], done.stdout).stdout)


def test_it_keeps_the_c_interface_and_frees_what_it_does_not_return():
    f = Function("64x64")
    text = f.text(f.matmul(f.matmul("%a0", "%a0", "64x64"), "%a0", "64x64"))
    lowered = lower(text.replace(") {", ") attributes {llvm.emit_c_interface} {", 1)).stdout
    assert "llvm.func @_mlir_ciface_main" in lowered
    assert (lowered.count("llvm.call @malloc"), lowered.count("llvm.call @free")) == (2, 1)


@pytest.mark.parametrize(
    "text",
    [
        "not IR",
        "func.func @f(%x: complex<f32>) -> complex<f32> {\n"
        "%y = complex.exp %x : complex<f32>\nreturn %y : complex<f32> }",
    ],
)
def test_it_fails_and_writes_nothing_if_a_stage_fails_or_an_op_is_left(text):
    done = lower(text)
    assert done.returncode and "error" in done.stderr and not done.stdout


def test_the_sine_of_a_large_number_is_right():
    text = """func.func @sine(%x: f32) -> f32 {
      %y = math.sin %x : f32
      return %y : f32
    }
    func.func @main() -> f32 {
      %large = arith.constant 1.0e9 : f32
      %y = call @sine(%large) : (f32) -> f32
      return %y : f32
    }"""
    assert result_of(text) == pytest.approx(math.sin(1e9))


def test_a_buffer_in_a_parallel_loop_does_not_pile_up_on_the_stack():
    text = """func.func @main(%x: tensor<?x4xf32>, %shift: index) -> tensor<?x4xf32> {
      %c0 = arith.constant 0 : index
      %rows = tensor.dim %x, %c0 : tensor<?x4xf32>
      %r = scf.forall (%i) in (%rows) shared_outs(%all = %x) -> tensor<?x4xf32> {
        %first = tensor.extract %all[%i, %c0] : tensor<?x4xf32>
        %scratch = tensor.splat %first : tensor<8xf32>
        %row = tensor.extract_slice %scratch[%shift] [4] [1] : tensor<8xf32> to tensor<4xf32>
        scf.forall.in_parallel {
          tensor.parallel_insert_slice %row into %all[%i, 0] [1, 4] [1, 1]
              : tensor<4xf32> into tensor<?x4xf32>
        }
      }
      return %r : tensor<?x4xf32>
    }"""
    lowered = lower(text).stdout
    assert "llvm.func @main" in lowered and not re.search(r"llvm\.alloca .* x f32", lowered)


def test_the_angle_of_the_origin_is_zero():
    text = """func.func @angle(%x: f32) -> f32 {
      %y = math.atan2 %x, %x : f32
      return %y : f32
    }
    func.func @main() -> f32 {
      %zero = arith.constant 0.0 : f32
      %y = call @angle(%zero) : (f32) -> f32
      return %y : f32
    }"""
    assert result_of(text) == 0


def test_reads_of_a_buffer_are_not_merged_across_a_write():
    text = """func.func @main() -> f32 {
      %c0 = arith.constant 0 : index
      %one = arith.constant 1.0 : f32
      %five = arith.constant 5.0 : f32
      %buffer = memref.alloc() : memref<1xf32>
      memref.store %one, %buffer[%c0] : memref<1xf32>
      %t = bufferization.to_tensor %buffer restrict : memref<1xf32> to tensor<1xf32>
      %before = tensor.extract %t[%c0] : tensor<1xf32>
      memref.store %five, %buffer[%c0] : memref<1xf32>
      %after = tensor.extract %t[%c0] : tensor<1xf32>
      %change = arith.subf %after, %before : f32
      return %change : f32
    }"""
    assert result_of(text) == 4


@pytest.mark.parametrize(
    ("stated", "left"), [("", 1), ("{my.note}", 1), ("{bufferization.writable = true}", 5)]
)
def test_a_function_with_the_c_interface_leaves_its_arguments_unchanged(stated, left):
    text = """func.func @set(%x: tensor<1xf32> STATED, %i: index) -> f32
        attributes {llvm.emit_c_interface} {
      %c0 = arith.constant 0 : index
      %five = arith.constant 5.0 : f32
      %y = tensor.insert %five into %x[%i] : tensor<1xf32>
      %first = tensor.extract %y[%c0] : tensor<1xf32>
      return %first : f32
    }
    func.func @main() -> f32 {
      %c0 = arith.constant 0 : index
      %one = arith.constant 1.0 : f32
      %buffer = memref.alloc() : memref<1xf32>
      memref.store %one, %buffer[%c0] : memref<1xf32>
      %t = bufferization.to_tensor %buffer restrict writable : memref<1xf32> to tensor<1xf32>
      %first = call @set(%t, %c0) : (tensor<1xf32>, index) -> f32
      %left = memref.load %buffer[%c0] : memref<1xf32>
      return %left : f32
    }"""
    assert result_of(text.replace("STATED", stated)) == left


def test_a_slice_with_gaps_between_its_rows_is_copied_for_a_call():
    text = """func.func private @third(%x: tensor<?x?xf32>) -> f32 {
      %c2 = arith.constant 2 : index
      %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
      %y = tensor.extract %flat[%c2] : tensor<?xf32>
      return %y : f32
    }
    func.func @unpad(%x: tensor<?x?xf32>, %n: index) -> f32 {
      %real = tensor.extract_slice %x[0, 0] [%n, %n] [1, 1] : tensor<?x?xf32> to tensor<?x?xf32>
      %y = call @third(%real) : (tensor<?x?xf32>) -> f32
      return %y : f32
    }
    func.func @main() -> f32 {
      %c2 = arith.constant 2 : index
      %padded = arith.constant dense<[[1., 2., 0.], [3., 4., 0.]]> : tensor<2x3xf32>
      %x = tensor.cast %padded : tensor<2x3xf32> to tensor<?x?xf32>
      %y = call @unpad(%x, %c2) : (tensor<?x?xf32>, index) -> f32
      return %y : f32
    }"""
    assert result_of(text) == 3


def test_a_cast_in_the_program_stays_a_view():
    text = """!rows = memref<?x?xf32, strided<[?, 1]>>
    func.func private @set(%x: memref<?x?xf32>) {
      %c0 = arith.constant 0 : index
      %five = arith.constant 5.0 : f32
      memref.store %five, %x[%c0, %c0] : memref<?x?xf32>
      return
    }
    func.func @through(%x: !rows) {
      %view = memref.cast %x : !rows to memref<?x?xf32>
      call @set(%view) : (memref<?x?xf32>) -> ()
      return
    }
    func.func @main() -> f32 {
      %c0 = arith.constant 0 : index
      %one = arith.constant 1.0 : f32
      %buffer = memref.alloc() : memref<2x2xf32>
      memref.store %one, %buffer[%c0, %c0] : memref<2x2xf32>
      %x = memref.cast %buffer : memref<2x2xf32> to !rows
      call @through(%x) : (!rows) -> ()
      %y = memref.load %buffer[%c0, %c0] : memref<2x2xf32>
      return %y : f32
    }"""
    assert result_of(text) == 5


def test_it_lowers_a_reshape_whose_sizes_are_indices():
    f = Function("?x4", "tensor<2xindex>")
    text = f.text(f.op("tensor.reshape %a0(%a1) : ($(%a0), $(%a1)) -> $T", "?x?"))
    assert "llvm.func @main" in lower(text).stdout
