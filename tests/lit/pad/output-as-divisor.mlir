// RUN: padopt %s --pad=4 --verify-equivalence | FileCheck %s

// Each element of the output is read once, so its padding value reaches the division.
// CHECK-NOT: scf.if
// CHECK: arith.constant 1 : i32
// CHECK-NOT: scf.if
// CHECK: outs({{.*}} : tensor<8xi32>)
// CHECK-NOT: scf.if
#each = affine_map<(i) -> (i)>
func.func @divide_in_place(%x: tensor<5xi32>, %y: tensor<5xi32>) -> tensor<5xi32> {
  %r = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%x : tensor<5xi32>) outs(%y : tensor<5xi32>) {
  ^bb0(%a: i32, %b: i32):
    %q = arith.divui %a, %b : i32
    linalg.yield %q : i32
  } -> tensor<5xi32>
  return %r : tensor<5xi32>
}
