// RUN: padopt %s --transform-preload-library=transform-library-paths=%S/Inputs/library.mlir \
// RUN:   --transform-interpreter --erase-schedule | FileCheck %s
// RUN: padopt %s --transform-preload-library=%S/Inputs \
// RUN:   --transform-interpreter=entry-point=mark_returns | FileCheck %s --check-prefix=ENTRY
// RUN: not padopt %s --transform-interpreter 2>&1 | FileCheck %s --check-prefix=MISSING
// RUN: not padopt %s --transform-preload-library=%S/none.mlir 2>&1 | FileCheck %s --check-prefix=FILE

// CHECK: module {
// CHECK-NEXT: func.func @f() attributes {marked}
// CHECK-NOT: transform
// CHECK-NOT: module
// ENTRY: return {marked}
// MISSING: error: unresolved external named sequence @mark
// FILE: none.mlir
func.func @f() {
  return
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence private @mark(!transform.any_op {transform.readonly})
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %f = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.include @mark failures(propagate) (%f) : (!transform.any_op) -> ()
    transform.yield
  }
}
