// RUN: padopt %examples/matmul.mlir --hoist-padding=2 --verify-equivalence | %expect two
// RUN: padopt %examples/matmul.mlir --hoist-padding --keep-names | %expect auto
// RUN: padopt %examples/matmul.mlir --hoist-padding=2 | FileCheck %s
// RUN: not padopt %examples/matmul.mlir --hoist-padding=2 --strict 2>&1 | FileCheck %s --check-prefix=STRICT

// CHECK: tensor<2x4xf32> into tensor<?x2x4xf32>
// CHECK: tensor<4x3xf32> into tensor<?x?x4x3xf32>
// CHECK: tensor<?x2x4xf32> to tensor<2x4xf32>
// CHECK: tensor<?x?x4x3xf32> to tensor<4x3xf32>
// CHECK: tensor<?x?xf32> to tensor<2x3xf32>
// CHECK-NEXT: linalg.matmul

// STRICT: error: %c_box is not hoisted: the pad depends on %Ck, which the loop over %k carries [loop-carried]
// STRICT: note: %Ck may change in each iteration
// STRICT: note: hint: {{.*}}outputs=true
