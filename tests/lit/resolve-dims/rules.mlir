// RUN: padopt %s --split-input-file --resolve-dims --verify-equivalence | FileCheck %s

// ON: 3x2 4 7
// ON: 0x2 0 7
// CHECK-LABEL: @pad_concat_collapse(
// CHECK-NOT: tensor.pad
// CHECK-NOT: tensor.co
// CHECK: tensor.dim %arg0
// CHECK-NEXT: affine.apply
// CHECK-NEXT: return
func.func @pad_concat_collapse(%t: tensor<?x2xf32>, %n: index, %v: f32) -> index {
  %c0 = arith.constant 0 : index
  %p = tensor.pad %t low[1, 0] high[%n, 0] {
  ^bb0(%y: index, %x: index):
    tensor.yield %v : f32
  } : tensor<?x2xf32> to tensor<?x2xf32>
  %both = tensor.concat dim(0) %p, %t : (tensor<?x2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
  %flat = tensor.collapse_shape %both [[0, 1]] : tensor<?x2xf32> into tensor<?xf32>
  %size = tensor.dim %flat, %c0 : tensor<?xf32>
  return %size : index
}

// -----

// ON: 2x3 3x4 2x4 5
// CHECK-LABEL: @loop_that_keeps_its_shape(
// CHECK-NOT: scf.for
// CHECK: tensor.dim %arg2, %c1
func.func @loop_that_keeps_its_shape(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>, %c: tensor<?x?xf32>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %c) -> tensor<?x?xf32> {
    %next = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x?xf32>) outs(%sum : tensor<?x?xf32>) -> tensor<?x?xf32>
    scf.yield %next : tensor<?x?xf32>
  }
  %size = tensor.dim %r, %c1 : tensor<?x?xf32>
  return %size : index
}

// -----

// ON: 7 2 7
// CHECK-LABEL: @pack_and_unpack(
// CHECK-NOT: linalg.
// CHECK: return %arg1, %{{.*}} :
func.func @pack_and_unpack(%t: tensor<?xf32>, %count: index, %v: f32) -> (index, index) {
  %c0 = arith.constant 0 : index
  %tiles = tensor.empty(%count) : tensor<?x4xf32>
  %p = linalg.pack %t padding_value(%v : f32) inner_dims_pos = [0] inner_tiles = [4] into %tiles : tensor<?xf32> -> tensor<?x4xf32>
  %u = linalg.unpack %p inner_dims_pos = [0] inner_tiles = [4] into %t : tensor<?x4xf32> -> tensor<?xf32>
  %minus = linalg.negf ins(%u : tensor<?xf32>) outs(%t : tensor<?xf32>) -> tensor<?xf32>
  %outer = tensor.dim %p, %c0 : tensor<?x4xf32>
  %size = tensor.dim %minus, %c0 : tensor<?xf32>
  return %outer, %size : index, index
}

// -----

// ON: 3 7 2
// CHECK-LABEL: @through_a_lost_rank(
// CHECK-NOT: tensor.pad
// CHECK-NOT: tensor.cast
// CHECK: return
func.func @through_a_lost_rank(%t: tensor<?xf32>, %v: f32, %n: index) -> (index, index) {
  %c0 = arith.constant 0 : index
  %p = tensor.pad %t low[1] high[%n] {
  ^bb0(%x: index):
    tensor.yield %v : f32
  } : tensor<?xf32> to tensor<?xf32>
  %unranked = tensor.cast %p : tensor<?xf32> to tensor<*xf32>
  %ranked = tensor.cast %unranked : tensor<*xf32> to tensor<?xf32>
  %first = tensor.dim %unranked, %c0 : tensor<*xf32>
  %second = tensor.dim %ranked, %c0 : tensor<?xf32>
  return %first, %second : index, index
}

// -----

// ON: 3 5 2 7
// ON: 3 5 0 7
// CHECK-LABEL: @while_loop(
// CHECK: %[[LOOP:.*]]:3 = scf.while
// CHECK: %[[KEPT:.*]] = tensor.dim %arg0,
// CHECK: %[[REPLACED:.*]] = tensor.dim %[[LOOP]]#0,
// CHECK: return %[[KEPT]], %[[REPLACED]]
func.func @while_loop(%t: tensor<?xf32>, %u: tensor<?xf32>, %n: index, %v: f32) -> (index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:3 = scf.while (%a = %t, %b = %u, %i = %c0) : (tensor<?xf32>, tensor<?xf32>, index) -> (tensor<?xf32>, tensor<?xf32>, index) {
    %more = arith.cmpi slt, %i, %n : index
    scf.condition(%more) %b, %a, %i : tensor<?xf32>, tensor<?xf32>, index
  } do {
  ^bb0(%b: tensor<?xf32>, %a: tensor<?xf32>, %i: index):
    %set = tensor.insert %v into %a[%i] : tensor<?xf32>
    %next = arith.addi %i, %c1 : index
    scf.yield %set, %a, %next : tensor<?xf32>, tensor<?xf32>, index
  }
  %kept = tensor.dim %r#1, %c0 : tensor<?xf32>
  %replaced = tensor.dim %r#0, %c0 : tensor<?xf32>
  return %kept, %replaced : index, index
}
