// RUN: padopt %s --linalg-generalize-named-ops --mlir-print-local-scope --verify-equivalence | FileCheck %s

// The generic spells out the maps, the iterators and the body, with its conversions.
// CHECK: linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d0)>]
// CHECK-SAME: iterator_types = ["parallel", "reduction"]
// CHECK: %[[A:.*]] = arith.extsi %in : i8 to i32
// CHECK-NEXT: %[[X:.*]] = arith.extsi %in_0 : i8 to i32
// CHECK-NEXT: %[[P:.*]] = arith.muli %[[A]], %[[X]]
// CHECK-NEXT: arith.addi %out, %[[P]]
func.func @f(%a: tensor<2x3xi8>, %x: tensor<3xi8>, %y: tensor<2xi32>) -> tensor<2xi32> {
  %r = linalg.matvec ins(%a, %x : tensor<2x3xi8>, tensor<3xi8>) outs(%y : tensor<2xi32>) -> tensor<2xi32>
  return %r : tensor<2xi32>
}
