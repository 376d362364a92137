// RUN: padopt %s --symbol-dce | FileCheck %s

// A function that only a dead one calls is dead too. An unknown op may name one by a string.
// CHECK-NOT: @dead
// CHECK: func.func private @called
// CHECK-NEXT: func.func private @named_by_a_string
// CHECK-NEXT: func.func @main
func.func private @dead() {
  call @dead_callee() : () -> ()
  return
}
func.func private @dead_callee()
func.func private @called()
func.func private @named_by_a_string()
func.func @main() {
  call @called() : () -> ()
  "my.launch"() {kernel = "named_by_a_string"} : () -> ()
  return
}
