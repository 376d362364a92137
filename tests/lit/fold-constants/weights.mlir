// RUN: padopt %s --fold-constants --verify-equivalence | FileCheck %s

// The weights are transposed and padded at compile time. The pad of the argument stays.
// CHECK-LABEL: func.func @main
// CHECK-NOT: linalg.transpose
// CHECK: %[[WEIGHTS:.*]] = arith.constant dense<{{\[\[}}1, 4], [2, 5], [3, 6], [0, 0]]> : tensor<4x2xi32>
// CHECK-NEXT: %[[X:.*]] = tensor.pad %arg0
// CHECK-NOT: tensor.pad
// CHECK: linalg.matmul ins(%[[X]], %[[WEIGHTS]] :
func.func @main(%x: tensor<1x3xi32>, %bias: tensor<1x2xi32>) -> tensor<1x2xi32> {
  %zero = arith.constant 0 : i32
  %w = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %empty = tensor.empty() : tensor<3x2xi32>
  %t = linalg.transpose ins(%w : tensor<2x3xi32>) outs(%empty : tensor<3x2xi32>) permutation = [1, 0]
  %weights = tensor.pad %t low[0, 0] high[1, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %zero : i32
  } : tensor<3x2xi32> to tensor<4x2xi32>
  %padded = tensor.pad %x low[0, 0] high[0, 1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %zero : i32
  } : tensor<1x3xi32> to tensor<1x4xi32>
  %y = linalg.matmul ins(%padded, %weights : tensor<1x4xi32>, tensor<4x2xi32>) outs(%bias : tensor<1x2xi32>) -> tensor<1x2xi32>
  return %y : tensor<1x2xi32>
}
