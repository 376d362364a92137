// RUN: padopt %examples/dense.mlir --auto-schedule --verify-equivalence | FileCheck %s

// The sums stay in vectors through the reduction, the activation is fused, and no linalg op is left.
// CHECK-NOT: linalg.
// CHECK: scf.for {{.*}} -> (vector<{{[0-9]+}}xf32>, vector<
// CHECK-NOT: linalg.
// CHECK: vector.fma
// CHECK-NOT: vector.transfer_write
// CHECK: math.tanh {{.*}} : vector<
// CHECK-NOT: linalg.
