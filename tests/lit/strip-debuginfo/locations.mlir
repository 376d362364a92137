// RUN: padopt %s --strip-debuginfo --mlir-print-debuginfo --mlir-print-local-scope | FileCheck %s

// The locations of ops and arguments go. One that is the value of an attribute stays.
// CHECK: func.func @f(%arg0: f32 loc(unknown))
// CHECK-NEXT: arith.negf %arg0 {origin = loc("model.py":1:1)} : f32 loc(unknown)
// CHECK-NEXT: return %0 : f32 loc(unknown)
func.func @f(%x: f32 loc("x")) -> f32 {
  %y = arith.negf %x {origin = loc("model.py":1:1)} : f32 loc("model.py":7:11)
  return %y : f32
}
