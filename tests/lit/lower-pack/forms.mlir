// RUN: padopt %s --lower-pack --verify-equivalence | FileCheck %s

// CHECK-LABEL: @pack
// CHECK: tensor.pad %arg0 low[0, 0, 0] high[0, 1, 3]
// CHECK: tensor.expand_shape %{{.*}} {{\[}}[0], [1, 2], [3, 4]] output_shape [2, 3, 2, 3, 4]
// CHECK: linalg.transpose {{.*}} permutation = [3, 0, 1, 4, 2]
func.func @pack(%t: tensor<2x5x9xi32>, %edge: i32, %dest: tensor<3x2x3x4x2xi32>) -> tensor<3x2x3x4x2xi32> {
  %tiles = linalg.pack %t padding_value(%edge : i32) outer_dims_perm = [2, 0, 1]
    inner_dims_pos = [2, 1] inner_tiles = [4, 2] into %dest : tensor<2x5x9xi32> -> tensor<3x2x3x4x2xi32>
  return %tiles : tensor<3x2x3x4x2xi32>
}

// CHECK-LABEL: @unpack
// CHECK: tensor.empty() : tensor<2x3x2x3x4xi32>
// CHECK: linalg.transpose {{.*}} permutation = [1, 2, 4, 0, 3]
// CHECK: tensor.collapse_shape {{.*}} into tensor<2x6x12xi32>
// CHECK: tensor.extract_slice %{{.*}}[0, 0, 0] [2, 5, 9]
// CHECK: linalg.copy {{.*}} outs(%arg1
func.func @unpack(%tiles: tensor<3x2x3x4x2xi32>, %dest: tensor<2x5x9xi32>) -> tensor<2x5x9xi32> {
  %t = linalg.unpack %tiles outer_dims_perm = [2, 0, 1] inner_dims_pos = [2, 1] inner_tiles = [4, 2]
    into %dest : tensor<3x2x3x4x2xi32> -> tensor<2x5x9xi32>
  return %t : tensor<2x5x9xi32>
}

// CHECK-LABEL: @tile_size_at_run_time
// CHECK: tensor.expand_shape {{.*}} : tensor<?xf32> into tensor<?x?xf32>
func.func @tile_size_at_run_time(%t: tensor<7xf32>, %edge: f32, %tile: index) -> tensor<?x?xf32> {
  %c7 = arith.constant 7 : index
  %count = arith.ceildivsi %c7, %tile : index
  %dest = tensor.empty(%count, %tile) : tensor<?x?xf32>
  %tiles = linalg.pack %t padding_value(%edge : f32) inner_dims_pos = [0] inner_tiles = [%tile]
    into %dest : tensor<7xf32> -> tensor<?x?xf32>
  return %tiles : tensor<?x?xf32>
}

// CHECK-LABEL: @one_tile
// CHECK: tensor.pad
// CHECK: tensor.insert_slice %{{.*}}[0, 0, 0, 0] [1, 1, 4, 4]
// CHECK-NEXT: tensor.extract_slice %{{.*}}[0, 0, 0, 0] [1, 1, 3, 2]
// CHECK-NEXT: return
func.func @one_tile(%t: tensor<3x2xf32>, %edge: f32, %dest: tensor<1x1x4x4xf32>) -> tensor<3x2xf32> {
  %tile = linalg.pack %t padding_value(%edge : f32) inner_dims_pos = [0, 1] inner_tiles = [4, 4]
    into %dest : tensor<3x2xf32> -> tensor<1x1x4x4xf32>
  %back = linalg.unpack %tile inner_dims_pos = [0, 1] inner_tiles = [4, 4]
    into %t : tensor<1x1x4x4xf32> -> tensor<3x2xf32>
  return %back : tensor<3x2xf32>
}

// The tile is the last packed dim but the first unpacked one, so a slice alone would be wrong.
// CHECK-LABEL: @one_tile_beside_an_untiled_dim
// CHECK: linalg.transpose
func.func @one_tile_beside_an_untiled_dim(%tile: tensor<1x1x8xf32>, %dest: tensor<5x1xf32>) -> tensor<5x1xf32> {
  %t = linalg.unpack %tile inner_dims_pos = [0] inner_tiles = [8] into %dest : tensor<1x1x8xf32> -> tensor<5x1xf32>
  return %t : tensor<5x1xf32>
}

// arith.constant has no zero of this type, and none is needed.
// CHECK-LABEL: @whole_tiles_of_unsigned
// CHECK-NOT: tensor.pad
// CHECK: tensor.expand_shape %arg0
func.func @whole_tiles_of_unsigned(%t: tensor<8xui8>, %dest: tensor<2x4xui8>) -> tensor<2x4xui8> {
  %tiles = linalg.pack %t inner_dims_pos = [0] inner_tiles = [4] into %dest : tensor<8xui8> -> tensor<2x4xui8>
  return %tiles : tensor<2x4xui8>
}
