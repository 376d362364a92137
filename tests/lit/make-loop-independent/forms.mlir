// RUN: padopt %s --make-loop-independent=2 --verify-equivalence | FileCheck %s

// CHECK-DAG: #[[$SPAN:.*]] = affine_map<()[s0, s1] -> (s0 - s1)>
// CHECK-LABEL: @high
// CHECK: %[[MOST:.*]] = affine.apply #[[$SPAN]]()[%arg2, %arg1]
// CHECK: %[[WIDE:.*]] = tensor.pad %arg0 low[1] high[%[[MOST]]]
// CHECK: tensor.extract_slice %[[WIDE]][0]
func.func @high(%t: tensor<4xindex>, %from: index, %to: index) -> index {
  %c1 = arith.constant 1 : index
  %total = scf.for %i = %from to %to step %c1 iter_args(%so_far = %c1) -> index {
    %left = arith.subi %to, %i : index
    %wide = tensor.pad %t low[1] high[%left] {
    ^bb0(%x: index):
      tensor.yield %x : index
    } : tensor<4xindex> to tensor<?xindex>
    %element = tensor.extract %wide[%left] : tensor<?xindex>
    %sum = arith.addi %so_far, %element : index
    scf.yield %sum : index
  }
  return %total : index
}

// The last iteration is 4, not 5.
// CHECK-LABEL: @static_result
// CHECK: %[[WIDE:.*]] = tensor.pad %arg0 nofold low[4] high[6]
// CHECK: tensor<2xf32> to tensor<12xf32>
// CHECK: tensor.extract_slice %[[WIDE]][%{{.*}}] [8] [1]
func.func @static_result(%t: tensor<2xf32>, %edge: f32, %init: tensor<8xf32>) -> tensor<8xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %total = scf.for %i = %c0 to %c6 step %c2 iter_args(%so_far = %init) -> tensor<8xf32> {
    %rest = arith.subi %c6, %i : index
    %shifted = tensor.pad %t nofold low[%i] high[%rest] {
    ^bb0(%x: index):
      tensor.yield %edge : f32
    } : tensor<2xf32> to tensor<8xf32>
    %sum = arith.addf %so_far, %shifted : tensor<8xf32>
    scf.yield %sum : tensor<8xf32>
  }
  return %total : tensor<8xf32>
}

// The empty gets the tile's size. The pad has it already.
// CHECK-LABEL: @ragged_tiles
// CHECK: %[[ROOM:.*]] = tensor.empty() : tensor<4xf32>
// CHECK: tensor.extract_slice %[[ROOM]][0]
// CHECK: %[[TILE:.*]] = tensor.pad
// CHECK: arith.addf %{{.*}}, %[[TILE]]
func.func @ragged_tiles(%n: index, %one: f32, %init: tensor<4xf32>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %total = scf.for %i = %c0 to %n step %c4 iter_args(%so_far = %init) -> tensor<4xf32> {
    %size = affine.min affine_map<(i)[n] -> (4, n - i)>(%i)[%n]
    %room = tensor.empty(%size) : tensor<?xf32>
    %ones = linalg.fill ins(%one : f32) outs(%room : tensor<?xf32>) -> tensor<?xf32>
    %rest = arith.subi %c4, %size : index
    %tile = tensor.pad %ones low[0] high[%rest] {
    ^bb0(%x: index):
      %zero = arith.constant 0.0 : f32
      tensor.yield %zero : f32
    } : tensor<?xf32> to tensor<4xf32>
    %sum = arith.addf %so_far, %tile : tensor<4xf32>
    scf.yield %sum : tensor<4xf32>
  }
  return %total : tensor<4xf32>
}

// CHECK-LABEL: @attributes_stay
// CHECK: } {tag} : tensor<4xf32> to tensor<6xf32>
func.func @attributes_stay(%t: tensor<4xf32>, %v: f32) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%so_far = %t) -> tensor<4xf32> {
    %p = tensor.pad %so_far low[%i] high[0] {
    ^bb0(%x: index):
      tensor.yield %v : f32
    } {tag} : tensor<4xf32> to tensor<?xf32>
    %front = tensor.extract_slice %p[0] [4] [1] : tensor<?xf32> to tensor<4xf32>
    scf.yield %front : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}
