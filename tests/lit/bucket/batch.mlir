// RUN: padopt %s --bucket=4,8 --canonicalize --cse --verify-equivalence | FileCheck %s

// CHECK: arith.cmpi sle, %dim, %c4
// CHECK: linalg.matmul ins({{.*}} : tensor<4x5xf32>, tensor<5x5xf32>)
// CHECK: } else {
// CHECK: linalg.matmul ins({{.*}} : tensor<8x5xf32>, tensor<5x5xf32>)
// CHECK: } else {
// CHECK: linalg.matmul ins(%arg0, %arg1 : tensor<?x5xf32>, tensor<5x5xf32>)
func.func @main(%x: tensor<?x5xf32>, %w: tensor<5x5xf32>) -> tensor<?x5xf32> {
  %y = linalg.matmul ins(%x, %w : tensor<?x5xf32>, tensor<5x5xf32>) outs(%x : tensor<?x5xf32>) -> tensor<?x5xf32>
  return %y : tensor<?x5xf32>
}
