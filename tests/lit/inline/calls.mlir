// RUN: padopt %s --inline --verify-equivalence | FileCheck %s

// Both calls become the callee's body, and the unused private callee goes.
// CHECK-LABEL: @fourth_power
// CHECK-NEXT: %[[Y:.*]] = arith.mulf %arg0, %arg0
// CHECK-NEXT: %[[Z:.*]] = arith.mulf %[[Y]], %[[Y]]
// CHECK-NEXT: return %[[Z]]
// CHECK-NOT: @square
func.func @fourth_power(%x: f32) -> f32 {
  %y = call @square(%x) : (f32) -> f32
  %z = call @square(%y) : (f32) -> f32
  return %z : f32
}
func.func private @square(%x: f32) -> f32 {
  %y = arith.mulf %x, %x : f32
  return %y : f32
}

// CHECK-LABEL: @kept
// CHECK-NEXT: call @fourth_power(%arg0) {no_inline}
func.func @kept(%x: f32) -> f32 {
  %y = call @fourth_power(%x) {no_inline} : (f32) -> f32
  return %y : f32
}
