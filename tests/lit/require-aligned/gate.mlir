// RUN: not padopt %s --require-aligned=4 2>&1 | FileCheck %s
// RUN: padopt %s --align=4 --require-aligned=4 -o /dev/null

// CHECK: error: linalg.matmul is not aligned: m = 3 is not a multiple of 4 [not-aligned]
func.func @main(%x: tensor<3x4xf32>, %w: tensor<4x4xf32>) -> tensor<3x4xf32> {
  %y = linalg.matmul ins(%x, %w : tensor<3x4xf32>, tensor<4x4xf32>) outs(%x : tensor<3x4xf32>) -> tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}
