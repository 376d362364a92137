// RUN: padopt %s --align=4 --canonicalize --cse --verify-equivalence | FileCheck %s

// The activation stays padded, and selects the zeros that the second matmul needs.
// CHECK-COUNT-3: tensor.pad %arg
// CHECK: linalg.matmul ins({{.*}} : tensor<4x8xf32>, tensor<8x8xf32>)
// CHECK: math.exp
// CHECK: linalg.index 1
// CHECK: arith.select
// CHECK-NOT: tensor.pad
// CHECK: linalg.matmul ins({{.*}} : tensor<4x8xf32>, tensor<8x4xf32>)
// CHECK-NEXT: tensor.extract_slice {{.*}} to tensor<3x2xf32>
func.func @main(%x: tensor<3x5xf32>, %u: tensor<5x6xf32>, %v: tensor<6x2xf32>) -> tensor<3x2xf32> {
  %zeros = arith.constant dense<0.0> : tensor<3x6xf32>
  %h = linalg.matmul ins(%x, %u : tensor<3x5xf32>, tensor<5x6xf32>) outs(%zeros : tensor<3x6xf32>) -> tensor<3x6xf32>
  %room = tensor.empty() : tensor<3x6xf32>
  %e = linalg.exp ins(%h : tensor<3x6xf32>) outs(%room : tensor<3x6xf32>) -> tensor<3x6xf32>
  %start = arith.constant dense<0.0> : tensor<3x2xf32>
  %y = linalg.matmul ins(%e, %v : tensor<3x6xf32>, tensor<6x2xf32>) outs(%start : tensor<3x2xf32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}
