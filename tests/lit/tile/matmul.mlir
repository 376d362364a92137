// RUN: padopt %s --tile=2,0,3 --verify-equivalence | FileCheck %s
// CHECK: #[[EDGE:.*]] = affine_map<(d0) -> (-d0 + 5, 2)>
// CHECK: scf.for %[[I:.*]] = %{{.*}} to %c5 step %c2
// CHECK-NEXT: scf.for %[[K:.*]] = %{{.*}} to %c6 step %c3
// CHECK-NEXT: %[[ROWS:.*]] = affine.min #[[EDGE]](%[[I]])
// CHECK-NEXT: tensor.extract_slice %arg0[%[[I]], %[[K]]] [%[[ROWS]], 3]
// CHECK: linalg.matmul ins({{.*}} : tensor<?x3xf32>, tensor<3x?xf32>)

// RUN: padopt %s --tile='2,4,3 interchange=2,0,1' --tile=1,2,0 --verify-equivalence | FileCheck %s --check-prefix=TWICE
// TWICE: scf.for {{.*}} to %c6 step %c3
// TWICE-NEXT: scf.for {{.*}} to %c5 step %c2
// TWICE-NEXT: scf.for {{.*}} step %c4
// TWICE: scf.for {{.*}} step %c1
// TWICE-NEXT: scf.for {{.*}} step %c2
// TWICE: linalg.matmul ins({{.*}} : tensor<1x3xf32>, tensor<3x?xf32>)

// RUN: padopt %s --tile=2,2 --tile='2,2,2 op=linalg.fill' --tile=0,0,0 2>&1 | FileCheck %s --check-prefix=NONE
// NONE: warning: --tile matches no op: no linalg op has 2 loops [matches-no-op]
// NONE: warning: --tile matches no op: there is no structured op named 'linalg.fill'
// NONE-NOT: scf.for

// RUN: not padopt %s --tile='2,2,2 interchange=0,0,1' 2>&1 | FileCheck %s --check-prefix=ORDER
// ORDER: 'interchange' must name each of 0 to 2 once
// RUN: not padopt %s --tile 2>&1 | FileCheck %s --check-prefix=SIZES
// SIZES: needs sizes

func.func @main(%a: tensor<5x6xf32>, %b: tensor<6x?xf32>, %c: tensor<5x?xf32>) -> tensor<5x?xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<5x6xf32>, tensor<6x?xf32>) outs(%c : tensor<5x?xf32>) -> tensor<5x?xf32>
  return %r : tensor<5x?xf32>
}
