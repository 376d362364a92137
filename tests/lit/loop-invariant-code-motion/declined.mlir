// RUN: padopt %s --loop-invariant-code-motion --remarks 2>&1 >/dev/null | FileCheck %s

// CHECK: [may-not-be-reached]
func.func @checked_first(%a: i32, %b: i32, %fine: i1, %m: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %c1 step %c1 {
    cf.assert %fine, "the divisor is 0"
    %q = arith.divsi %a, %b : i32
    memref.store %q, %m[] : memref<i32>
  }
  return
}

// CHECK: moved arith.muli out of a loop
// CHECK: [cannot-guard]
func.func @while_loop(%a: i32, %b: i32, %again: i1, %m: memref<i32>) {
  scf.while : () -> () {
    scf.condition(%again)
  } do {
    %square = arith.muli %a, %a : i32
    %q = arith.divsi %square, %b : i32
    memref.store %q, %m[] : memref<i32>
    scf.yield
  }
  return
}
