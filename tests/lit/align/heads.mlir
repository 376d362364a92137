// RUN: padopt %s --align="n=4 k=4" --canonicalize --cse --verify-equivalence | FileCheck %s

// Two heads of 3 grow to 4 in the weights, and no activation is copied.
// CHECK:      %[[HEADS:.*]] = tensor.expand_shape %arg1 {{.*}} into tensor<4x2x3xf32>
// CHECK-NEXT: %[[WIDE:.*]] = tensor.pad %[[HEADS]] low[0, 0, 0] high[0, 0, 1]
// CHECK:      %[[W:.*]] = tensor.collapse_shape %[[WIDE]] {{.*}} into tensor<4x8xf32>
// CHECK:      %[[Q:.*]] = linalg.matmul ins(%arg0, %[[W]] :
// CHECK-NEXT: tensor.expand_shape %[[Q]] {{.*}} into tensor<4x2x4xf32>
// CHECK-NOT:  tensor.pad
// CHECK-NOT:  tensor.extract_slice
func.func @main(%x: tensor<4x4xf32>, %w: tensor<4x6xf32>, %k: tensor<4x3x4xf32>, %s: tensor<4x2x4xf32>)
    -> tensor<4x2x4xf32> {
  %zeros = arith.constant dense<0.0> : tensor<4x6xf32>
  %q = linalg.matmul ins(%x, %w : tensor<4x4xf32>, tensor<4x6xf32>) outs(%zeros : tensor<4x6xf32>) -> tensor<4x6xf32>
  %heads = tensor.expand_shape %q [[0], [1, 2]] output_shape [4, 2, 3] : tensor<4x6xf32> into tensor<4x2x3xf32>
  %y = linalg.batch_matmul ins(%heads, %k : tensor<4x2x3xf32>, tensor<4x3x4xf32>) outs(%s : tensor<4x2x4xf32>) -> tensor<4x2x4xf32>
  return %y : tensor<4x2x4xf32>
}
