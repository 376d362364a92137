// RUN: padopt %s --split-input-file --canonicalize --verify-equivalence | FileCheck %s

// ON: 4x6
// CHECK-LABEL: @static_slices(
// CHECK-NEXT: %[[ROW:.*]] = tensor.extract_slice %arg0[1, 2] [1, 3] [1, 1] : tensor<4x6xf32> to tensor<3xf32>
// CHECK-NEXT: tensor.insert_slice %[[ROW]] into %arg0[2, 0] [1, 3] [1, 2] : tensor<3xf32> into tensor<4x6xf32>
// CHECK-NEXT: tensor.cast
func.func @static_slices(%t: tensor<4x6xf32>) -> tensor<?x?xf32> {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %d = tensor.cast %t : tensor<4x6xf32> to tensor<?x?xf32>
  %row = tensor.extract_slice %d[1, %c2] [1, %c3] [1, 1] : tensor<?x?xf32> to tensor<?xf32>
  %first = tensor.insert_slice %row into %d[2, 0] [1, %c3] [1, 2] : tensor<?xf32> into tensor<?x?xf32>
  %again = tensor.insert_slice %row into %first[2, 0] [1, %c3] [1, %c2] : tensor<?xf32> into tensor<?x?xf32>
  return %again : tensor<?x?xf32>
}

// -----

// The verifier would reject these sizes if they were static.
// CHECK-LABEL: @sizes_that_stay(
// CHECK: tensor.extract_slice %arg0[%c4] [0] [1]
// CHECK: tensor.empty(%c-2)
// CHECK: high[%c9223372036854775807]
func.func @sizes_that_stay(%t: tensor<4xf32>, %v: f32) -> (tensor<0xf32>, tensor<?xf32>, tensor<?xf32>) {
  %c4 = arith.constant 4 : index
  %less = arith.constant -2 : index
  %most = arith.constant 9223372036854775807 : index
  %none = tensor.extract_slice %t[%c4] [0] [1] : tensor<4xf32> to tensor<0xf32>
  %e = tensor.empty(%less) : tensor<?xf32>
  %p = tensor.pad %t low[0] high[%most] {
  ^bb0(%y: index):
    tensor.yield %v : f32
  } : tensor<4xf32> to tensor<?xf32>
  return %none, %e, %p : tensor<0xf32>, tensor<?xf32>, tensor<?xf32>
}

// -----

// CHECK-LABEL: @encoding_changes(
// CHECK-NEXT: tensor.cast
// CHECK-NEXT: tensor.extract_slice %cast
func.func @encoding_changes(%t: tensor<4xf32, "blocked">) -> tensor<2xf32> {
  %d = tensor.cast %t : tensor<4xf32, "blocked"> to tensor<?xf32>
  %s = tensor.extract_slice %d[0] [2] [1] : tensor<?xf32> to tensor<2xf32>
  return %s : tensor<2xf32>
}

// -----

// ON: 2x3 3x4 7
// CHECK-LABEL: @sizes_spread(
// CHECK-NEXT: %[[EMPTY:.*]] = tensor.empty() : tensor<2x4xf32>
// CHECK-NEXT: %[[INIT:.*]] = linalg.fill ins(%arg2 : f32) outs(%[[EMPTY]]
// CHECK: linalg.matmul ins(%arg0, %{{.*}} : tensor<2x3xf32>, tensor<3x4xf32>) outs(%[[INIT]]
func.func @sizes_spread(%a: tensor<2x3xf32>, %b: tensor<?x?xf32>, %v: f32) -> tensor<2x4xf32> {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %n = tensor.dim %b, %c1 : tensor<?x?xf32>
  %e = tensor.empty(%c2, %n) : tensor<?x?xf32>
  %init = linalg.fill ins(%v : f32) outs(%e : tensor<?x?xf32>) -> tensor<?x?xf32>
  %r = linalg.matmul ins(%a, %b : tensor<2x3xf32>, tensor<?x?xf32>) outs(%init : tensor<?x?xf32>) -> tensor<?x?xf32>
  %known = tensor.cast %r : tensor<?x?xf32> to tensor<2x4xf32>
  return %known : tensor<2x4xf32>
}

// -----

// ON: 5 7
// CHECK-LABEL: @dim_and_element_of_fill(
// CHECK-NEXT: return %arg0, %arg1
func.func @dim_and_element_of_fill(%n: index, %v: f32) -> (index, f32) {
  %c0 = arith.constant 0 : index
  %e = tensor.empty(%n) : tensor<?xf32>
  %f = linalg.fill ins(%v : f32) outs(%e : tensor<?xf32>) -> tensor<?xf32>
  %any = tensor.cast %f : tensor<?xf32> to tensor<*xf32>
  %size = tensor.dim %any, %c0 : tensor<*xf32>
  %first = tensor.extract %f[%c0] : tensor<?xf32>
  return %size, %first : index, f32
}

// -----

// ON: 2
// CHECK-LABEL: @element_of_generate(
// CHECK-NEXT: arith.muli %arg0, %arg0
// CHECK-NEXT: return
func.func @element_of_generate(%at: index) -> index {
  %c4 = arith.constant 4 : index
  %squares = tensor.generate %c4 {
  ^bb0(%i: index):
    %square = arith.muli %i, %i : index
    tensor.yield %square : index
  } : tensor<?xindex>
  %r = tensor.extract %squares[%at] : tensor<?xindex>
  return %r : index
}

// -----

// ON: 2x3x4
// CHECK-LABEL: @reshapes(
// CHECK-NEXT: tensor.collapse_shape %arg0 {{.*}} into tensor<6x4xf32>
// CHECK-NEXT: tensor.collapse_shape %arg0 {{.*}} into tensor<24xf32>
// CHECK-NEXT: tensor.collapse_shape %arg0 {{.*}} into tensor<2x12xf32>
// CHECK-NEXT: return
func.func @reshapes(%t: tensor<2x3x4xf32>) -> (tensor<6x4xf32>, tensor<24xf32>, tensor<2x12xf32>) {
  %fine = tensor.expand_shape %t [[0], [1], [2, 3]] output_shape [2, 3, 2, 2] : tensor<2x3x4xf32> into tensor<2x3x2x2xf32>
  %rows = tensor.collapse_shape %fine [[0, 1], [2, 3]] : tensor<2x3x2x2xf32> into tensor<6x4xf32>
  %flat = tensor.collapse_shape %rows [[0, 1]] : tensor<6x4xf32> into tensor<24xf32>
  %halves = tensor.expand_shape %flat [[0, 1]] output_shape [2, 12] : tensor<24xf32> into tensor<2x12xf32>
  return %rows, %flat, %halves : tensor<6x4xf32>, tensor<24xf32>, tensor<2x12xf32>
}

// -----

// ON: 2x3x4 3x4x2 4x3x2 5x4x3x2 5x4x6x3x2
// CHECK-LABEL: @rearrangements(
// CHECK-NEXT: linalg.transpose ins(%arg0 {{.*}} permutation = [2, 1, 0]
// CHECK-NEXT: linalg.broadcast {{.*}} dimensions = [0, 2]
// CHECK-NEXT: return
func.func @rearrangements(%t: tensor<2x3x4xf32>, %a: tensor<3x4x2xf32>, %b: tensor<4x3x2xf32>, %c: tensor<5x4x3x2xf32>, %d: tensor<5x4x6x3x2xf32>) -> tensor<5x4x6x3x2xf32> {
  %0 = linalg.transpose ins(%t : tensor<2x3x4xf32>) outs(%a : tensor<3x4x2xf32>) permutation = [1, 2, 0]
  %1 = linalg.transpose ins(%0 : tensor<3x4x2xf32>) outs(%b : tensor<4x3x2xf32>) permutation = [1, 0, 2]
  %2 = linalg.broadcast ins(%1 : tensor<4x3x2xf32>) outs(%c : tensor<5x4x3x2xf32>) dimensions = [0]
  %3 = linalg.broadcast ins(%2 : tensor<5x4x3x2xf32>) outs(%d : tensor<5x4x6x3x2xf32>) dimensions = [2]
  return %3 : tensor<5x4x6x3x2xf32>
}

// -----

// ON: 3 3 300
// CHECK-LABEL: @copy_that_converts(
// CHECK: linalg.copy
func.func @copy_that_converts(%wide: tensor<3xi32>, %narrow: tensor<3xi8>, %v: i32) -> tensor<3xi8> {
  %f = linalg.fill ins(%v : i32) outs(%wide : tensor<3xi32>) -> tensor<3xi32>
  %r = linalg.copy ins(%f : tensor<3xi32>) outs(%narrow : tensor<3xi8>) -> tensor<3xi8>
  return %r : tensor<3xi8>
}

// -----

// ON: 8 2x4 8 7
// CHECK-LABEL: @round_trip(
// CHECK-NEXT: return %arg0
func.func @round_trip(%t: tensor<8xf32>, %tiles: tensor<2x4xf32>, %out: tensor<8xf32>, %v: f32) -> tensor<8xf32> {
  %p = linalg.pack %t padding_value(%v : f32) inner_dims_pos = [0] inner_tiles = [4] into %tiles : tensor<8xf32> -> tensor<2x4xf32>
  %u = linalg.unpack %p inner_dims_pos = [0] inner_tiles = [4] into %out : tensor<2x4xf32> -> tensor<8xf32>
  return %u : tensor<8xf32>
}

// -----

// ON: 8 2x4 7
// CHECK-LABEL: @round_trip_that_crops(
// CHECK: linalg.unpack
func.func @round_trip_that_crops(%t: tensor<?xf32>, %tiles: tensor<?x4xf32>, %out: tensor<?xf32>) -> tensor<?xf32> {
  %p = linalg.pack %t inner_dims_pos = [0] inner_tiles = [4] into %tiles : tensor<?xf32> -> tensor<?x4xf32>
  %u = linalg.unpack %p inner_dims_pos = [0] inner_tiles = [4] into %out : tensor<?x4xf32> -> tensor<?xf32>
  return %u : tensor<?xf32>
}

// -----

// ON: 2x4 8
// CHECK-LABEL: @slice_of_unpack(
// CHECK: linalg.unpack {{.*}} -> tensor<5xf32>
// CHECK: linalg.unpack {{.*}} -> tensor<8xf32>
func.func @slice_of_unpack(%tiles: tensor<2x4xf32>, %out: tensor<8xf32>) -> (tensor<5xf32>, tensor<4xf32>) {
  %u = linalg.unpack %tiles inner_dims_pos = [0] inner_tiles = [4] into %out : tensor<2x4xf32> -> tensor<8xf32>
  %five = tensor.extract_slice %u[0] [5] [1] : tensor<8xf32> to tensor<5xf32>
  %w = linalg.unpack %tiles inner_dims_pos = [0] inner_tiles = [4] into %out : tensor<2x4xf32> -> tensor<8xf32>
  %one_tile = tensor.extract_slice %w[0] [4] [1] : tensor<8xf32> to tensor<4xf32>
  return %five, %one_tile : tensor<5xf32>, tensor<4xf32>
}
