// RUN: padopt %s --resolve-dims --remarks 2>&1 >/dev/null | FileCheck %s

// CHECK: [no-shape-rule]
// CHECK: [unknown-dim]
func.func @loop_that_grows(%t: tensor<?xf32>, %n: index) -> (index, index) {
  %c0 = arith.constant 0 : index
  %r = scf.for %i = %c0 to %n step %n iter_args(%so_far = %t) -> tensor<?xf32> {
    %more = tensor.concat dim(0) %so_far, %t : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    scf.yield %more : tensor<?xf32>
  }
  %size = tensor.dim %r, %c0 : tensor<?xf32>
  %any = tensor.dim %r, %n : tensor<?xf32>
  return %size, %any : index, index
}
