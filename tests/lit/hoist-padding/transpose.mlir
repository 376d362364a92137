// RUN: padopt %s --tile=2,3,2,4 --pad --hoist-padding='4 operand=0 transpose=1,2,0' --verify-equivalence | FileCheck %s

// A tile is turned back by the inverse permutation, which for a cycle is another one.
// CHECK: linalg.transpose {{.*}} permutation = [1, 2, 0]
// CHECK: tensor<3x4x2xf32> into tensor<2x2x2x3x4x2xf32>
// CHECK: linalg.transpose {{.*}} permutation = [2, 0, 1]
// CHECK: linalg.batch_matmul
func.func @main(%a: tensor<3x5x7xf32>, %b: tensor<3x7x5xf32>, %c: tensor<3x5x5xf32>) -> tensor<3x5x5xf32> {
  %r = linalg.batch_matmul ins(%a, %b : tensor<3x5x7xf32>, tensor<3x7x5xf32>) outs(%c : tensor<3x5x5xf32>) -> tensor<3x5x5xf32>
  return %r : tensor<3x5x5xf32>
}
