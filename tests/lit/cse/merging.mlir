// RUN: padopt %s --split-input-file --cse --verify-equivalence | FileCheck %s

// ON: 3 7 8
// CHECK-LABEL: @regions_count(
// CHECK: %[[SUM:.*]] = arith.addf
// CHECK-NEXT: %[[P:.*]] = tensor.pad
// CHECK: %[[Q:.*]] = tensor.pad
// CHECK: return %[[P]], %[[Q]], %[[P]] :
func.func @regions_count(%t: tensor<3xf32>, %a: f32, %b: f32) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) {
  %ab = arith.addf %a, %b : f32
  %ba = arith.addf %b, %a : f32
  %unused = arith.negf %a : f32
  %p = tensor.pad %t low[1] high[0] {
  ^bb0(%y: index):
    tensor.yield %ab : f32
  } : tensor<3xf32> to tensor<4xf32>
  %q = tensor.pad %t low[1] high[0] {
  ^bb0(%y: index):
    tensor.yield %a : f32
  } : tensor<3xf32> to tensor<4xf32>
  %r = tensor.pad %t low[1] high[0] {
  ^bb0(%y: index):
    tensor.yield %ba : f32
  } : tensor<3xf32> to tensor<4xf32>
  return %p, %q, %r : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>
}

// -----

// CHECK-LABEL: @loads(
// CHECK-NEXT: %[[OLD:.*]] = memref.load
// CHECK-NEXT: memref.store
// CHECK-NEXT: %[[NEW:.*]] = memref.load
// CHECK-NEXT: return %[[OLD]], %[[OLD]], %[[NEW]]
func.func @loads(%m: memref<f32>, %v: f32) -> (f32, f32, f32) {
  %0 = memref.load %m[] : memref<f32>
  %1 = memref.load %m[] : memref<f32>
  memref.store %v, %m[] : memref<f32>
  %2 = memref.load %m[] : memref<f32>
  return %0, %1, %2 : f32, f32, f32
}

// -----

// CHECK-LABEL: @only_what_dominates(
// CHECK-COUNT-3: arith.negf
// CHECK-NOT: arith.negf
func.func @only_what_dominates(%c: i1, %a: f32) -> f32 {
  cf.cond_br %c, ^left, ^right
^left:
  %0 = arith.negf %a : f32
  cf.br ^end(%0 : f32)
^right:
  %1 = arith.negf %a : f32
  cf.br ^further
^further:
  %2 = arith.negf %a : f32
  %3 = arith.addf %1, %2 : f32
  cf.br ^end(%3 : f32)
^end(%r: f32):
  %4 = arith.negf %a : f32
  %5 = arith.addf %r, %4 : f32
  return %5 : f32
}

// -----

// CHECK-LABEL: @unknown_ops(
// CHECK-COUNT-2: "my.next"
// CHECK: my.kernel
// CHECK-NEXT: arith.constant 1
func.func @unknown_ops() -> index {
  %one = arith.constant 1 : index
  %0 = "my.next"() : () -> index
  %1 = "my.next"() : () -> index
  my.kernel {
    %inner = arith.constant 1 : index
    my.use %inner
  }
  return %one : index
}
