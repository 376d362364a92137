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
