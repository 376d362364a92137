// RUN: padopt %s --split-input-file --canonicalize --verify-equivalence | FileCheck %s

// ON: 1 9
// ON: 5 2
// CHECK: #map = affine_map<()[s0, s1] -> (6, s1, s0 * 2 + 1)>
// CHECK-LABEL: @min_of_min(
// CHECK-NEXT: affine.min #map()[%arg0, %arg1]
// CHECK-NEXT: return
func.func @min_of_min(%a: index, %b: index) -> index {
  %c6 = arith.constant 6 : index
  %twice = affine.apply affine_map<(d0) -> (d0 * 2)>(%a)
  %inner = affine.min affine_map<(d0, d1) -> (d0 + 3, d1, 8)>(%twice, %b)
  %outer = affine.min affine_map<(d0, d1, d2) -> (d0 + 1, d1, d2)>(%twice, %inner, %c6)
  return %outer : index
}

// -----

// ON: 100
// ON: -3
// CHECK-LABEL: @constants_gather(
// CHECK-DAG: %[[C:.*]] = arith.constant -29 : i8
// CHECK: %[[LEFT:.*]] = arith.subi %[[C]], %arg0 : i8
// CHECK: arith.cmpi uge, %[[LEFT]], %c9_i8
func.func @constants_gather(%a: i8) -> (i8, i1) {
  %c9 = arith.constant 9 : i8
  %c100 = arith.constant 100 : i8
  %c127 = arith.constant 127 : i8
  %true = arith.constant true
  %0 = arith.subi %c100, %a : i8
  %1 = arith.addi %c127, %0 : i8
  %2 = arith.cmpi ugt, %c9, %1 : i8
  %3 = arith.xori %2, %true : i1
  return %1, %3 : i8, i1
}
