// RUN: padopt %s --canonicalize --remarks 2>&1 >/dev/null | FileCheck %s --check-prefix=TIDY
// RUN: padopt %s --loop-invariant-code-motion --remarks 2>&1 >/dev/null | FileCheck %s
// RUN: not padopt %s --resolve-dims --strict 2>&1 | FileCheck %s

// TIDY: ops before: 8; ops after: 8
// TIDY: negative-amount
// CHECK: the low pad amount of dim 0 is negative: -1
func.func @negative(%t: tensor<?xf32>, %v: f32, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %r = scf.for %i = %c0 to %n step %n iter_args(%last = %n) -> index {
    %p = tensor.pad %t low[-1] high[0] {
    ^bb0(%x: index):
      tensor.yield %v : f32
    } : tensor<?xf32> to tensor<?xf32>
    %size = tensor.dim %p, %c0 : tensor<?xf32>
    scf.yield %size : index
  }
  return %r : index
}
