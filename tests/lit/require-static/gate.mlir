// RUN: not padopt %s --require-static 2>&1 | FileCheck %s
// RUN: padopt %s --bucket='8 otherwise=assert' --require-static -o /dev/null

// CHECK: gate.mlir:7:8: error: math.exp computes on a dynamic shape: tensor<?xf32> [not-static]
// CHECK: hint: run --bucket
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = math.exp %x : tensor<?xf32>
  return %y : tensor<?xf32>
}
