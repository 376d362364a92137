// RUN: padopt %s --split-input-file --hoist-padding --verify-equivalence --strict | FileCheck %s

// CHECK-LABEL: @rank_zero
// CHECK: tensor<f32> into tensor<3xf32>
func.func @rank_zero(%v: tensor<3xf32>, %init: tensor<f32>, %zero: f32) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %all = scf.for %j = %c0 to %c3 step %c1 iter_args(%outer = %init) -> (tensor<f32>) {
    %row = scf.for %k = %c0 to %c3 step %c1 iter_args(%sum = %outer) -> (tensor<f32>) {
      %one = tensor.extract_slice %v[%k] [1] [1] : tensor<3xf32> to tensor<f32>
      %box = tensor.pad %one nofold low[] high[] {
        tensor.yield %zero : f32
      } : tensor<f32> to tensor<f32>
      %next = arith.subf %box, %sum : tensor<f32>
      scf.yield %next : tensor<f32>
    }
    scf.yield %row : tensor<f32>
  }
  return %all : tensor<f32>
}

// -----

// The first pad moves with the second, so only the finished tiles are stored.
// CHECK-LABEL: @pad_of_a_pad
// CHECK-NOT: tensor<3x2xi8>
// CHECK: tensor<4xi8> into tensor<3x4xi8>
// CHECK-NOT: tensor.pad
func.func @pad_of_a_pad(%v: tensor<3xi8>, %init: tensor<4xi8>, %a: i8, %b: i8) -> tensor<4xi8> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %all = scf.for %j = %c0 to %c3 step %c1 iter_args(%outer = %init) -> (tensor<4xi8>) {
    %row = scf.for %k = %c0 to %c3 step %c1 iter_args(%sum = %outer) -> (tensor<4xi8>) {
      %one = tensor.extract_slice %v[%k] [1] [1] : tensor<3xi8> to tensor<1xi8>
      %two = tensor.pad %one low[1] high[0] {
      ^bb0(%x: index):
        tensor.yield %a : i8
      } : tensor<1xi8> to tensor<2xi8>
      %four = tensor.pad %two low[0] high[2] {
      ^bb0(%x: index):
        tensor.yield %b : i8
      } : tensor<2xi8> to tensor<4xi8>
      %next = arith.subi %four, %sum : tensor<4xi8>
      scf.yield %next : tensor<4xi8>
    }
    scf.yield %row : tensor<4xi8>
  }
  return %all : tensor<4xi8>
}

// -----

// Each accumulator feeds the other, and both are carried.
// CHECK-LABEL: @two_accumulators
// CHECK: scf.for {{.*}} -> (tensor<4xi32>, tensor<4xi32>)
// CHECK-NOT: tensor.pad
func.func @two_accumulators(%u: tensor<3xi32>, %v: tensor<3xi32>, %zero: i32) -> (tensor<3xi32>, tensor<3xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r:2 = scf.for %k = %c0 to %c3 step %c1 iter_args(%a = %u, %b = %v) -> (tensor<3xi32>, tensor<3xi32>) {
    %a_box = tensor.pad %a low[0] high[1] {
    ^bb0(%x: index):
      tensor.yield %zero : i32
    } : tensor<3xi32> to tensor<4xi32>
    %b_box = tensor.pad %b low[0] high[1] {
    ^bb0(%x: index):
      tensor.yield %zero : i32
    } : tensor<3xi32> to tensor<4xi32>
    %new:2 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
        outs(%a_box, %b_box : tensor<4xi32>, tensor<4xi32>) {
    ^bb0(%x: i32, %y: i32):
      %sum = arith.addi %x, %y : i32
      linalg.yield %y, %sum : i32, i32
    } -> (tensor<4xi32>, tensor<4xi32>)
    %a_next = tensor.extract_slice %new#0[0] [3] [1] : tensor<4xi32> to tensor<3xi32>
    %b_next = tensor.extract_slice %new#1[0] [3] [1] : tensor<4xi32> to tensor<3xi32>
    scf.yield %a_next, %b_next : tensor<3xi32>, tensor<3xi32>
  }
  return %r#0, %r#1 : tensor<3xi32>, tensor<3xi32>
}
