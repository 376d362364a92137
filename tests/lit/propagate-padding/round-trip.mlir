// RUN: padopt %s --propagate-padding --verify-equivalence | FileCheck %s

// CHECK-NOT: tensor.extract_slice
// CHECK: linalg.generic {{.*}} ins(%arg0 : tensor<4xf32>)
// CHECK: arith.select
// CHECK-NOT: tensor.pad
func.func @main(%padded: tensor<4xf32>) -> tensor<4xf32> {
  %zero = arith.constant 0.0 : f32
  %x = tensor.extract_slice %padded[0] [3] [1] : tensor<4xf32> to tensor<3xf32>
  %room = tensor.empty() : tensor<3xf32>
  %y = linalg.exp ins(%x : tensor<3xf32>) outs(%room : tensor<3xf32>) -> tensor<3xf32>
  %again = tensor.pad %y low[0] high[1] {
  ^bb0(%i: index):
    tensor.yield %zero : f32
  } : tensor<3xf32> to tensor<4xf32>
  return %again : tensor<4xf32>
}
