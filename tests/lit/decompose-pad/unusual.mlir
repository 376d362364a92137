// REQUIRES: llvm
// RUN: padopt %s --decompose-pad | mlir-opt-22 --allow-unregistered-dialect | FileCheck %s

// CHECK-LABEL: @encoding
// CHECK: tensor.empty() : tensor<4xcomplex<f32>, "banked">
func.func @encoding(%t: tensor<3xcomplex<f32>>, %edge: complex<f32>) -> tensor<4xcomplex<f32>, "banked"> {
  %wide = tensor.pad %t low[0] high[1] {
  ^bb0(%x: index):
    tensor.yield %edge : complex<f32>
  } : tensor<3xcomplex<f32>> to tensor<4xcomplex<f32>, "banked">
  return %wide : tensor<4xcomplex<f32>, "banked">
}

// CHECK-LABEL: @odd_elements
// CHECK-NOT: tensor.pad
func.func @odd_elements(%t: tensor<3xvector<2xf32>>, %v: vector<2xf32>, %u: tensor<3x!my.cell>, %c: !my.cell)
    -> (tensor<4xvector<2xf32>>, tensor<4x!my.cell>) {
  %vectors = tensor.pad %t low[0] high[1] {
  ^bb0(%x: index):
    tensor.yield %v : vector<2xf32>
  } : tensor<3xvector<2xf32>> to tensor<4xvector<2xf32>>
  %cells = tensor.pad %u low[0] high[1] {
  ^bb0(%x: index):
    tensor.yield %c : !my.cell
  } : tensor<3x!my.cell> to tensor<4x!my.cell>
  return %vectors, %cells : tensor<4xvector<2xf32>>, tensor<4x!my.cell>
}

// An unknown op runs as often as before: once for each element of padding.
// CHECK-LABEL: @unknown_op_in_the_region
// CHECK: else
// CHECK-NEXT: "my.count"
func.func @unknown_op_in_the_region(%t: tensor<3xf32>, %edge: f32) -> tensor<4xf32> {
  %wide = tensor.pad %t low[0] high[1] {
  ^bb0(%x: index):
    "my.count"() : () -> ()
    tensor.yield %edge : f32
  } : tensor<3xf32> to tensor<4xf32>
  return %wide : tensor<4xf32>
}

// CHECK-LABEL: @pad_in_a_pad
// CHECK-NOT: tensor.pad
func.func @pad_in_a_pad(%t: tensor<3xf32>, %edge: f32) -> tensor<4xf32> {
  %wide = tensor.pad %t low[0] high[1] {
  ^bb0(%x: index):
    %inner = tensor.pad %t low[1] high[0] {
    ^bb0(%y: index):
      tensor.yield %edge : f32
    } : tensor<3xf32> to tensor<4xf32>
    %c1 = arith.constant 1 : index
    %first = tensor.extract %inner[%c1] : tensor<4xf32>
    tensor.yield %first : f32
  } : tensor<3xf32> to tensor<4xf32>
  return %wide : tensor<4xf32>
}
