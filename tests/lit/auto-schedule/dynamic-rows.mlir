// RUN: padopt %s --auto-schedule='vector-bytes=16 registers=9' --remarks 2>&1 | FileCheck %s

// CHECK: remark: running --resolve-dims{{.*}} --tile='auto all=true fuse=true vector-bytes=16 registers=9'
// CHECK: remark: {{.*}}operand 1 is to be stored as panels

// The weights are two panels of 8 columns. The last rows are clamped, so nothing is padded.
// CHECK: module
// CHECK: arith.constant dense<{{.*}}> : tensor<2x1x8xf32>
// CHECK-NOT: {{tensor\.pad|linalg\.}}
// CHECK: vector.fma {{.*}} : vector<8xf32>
// CHECK-NOT: {{tensor\.pad|linalg\.}}
func.func @layer(%x: tensor<?x1xf32>, %y: tensor<?x16xf32>) -> tensor<?x16xf32> {
  %w = arith.constant dense<[[0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 8., 7., 6., 5., 4., 3.]]> : tensor<1x16xf32>
  %0 = linalg.matmul ins(%x, %w : tensor<?x1xf32>, tensor<1x16xf32>) outs(%y : tensor<?x16xf32>) -> tensor<?x16xf32>
  return %0 : tensor<?x16xf32>
}
