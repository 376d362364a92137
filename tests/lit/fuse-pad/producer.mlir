// RUN: padopt %s --fuse-pad --keep-names --verify-equivalence | grep -v // | FileCheck %s

// CHECK-LABEL: func.func @direct
// CHECK-NEXT: %p_buffer = bufferization.alloc_tensor() : tensor<7xf32>
// CHECK-NEXT: %p_background = linalg.fill ins(%v : f32) outs(%p_buffer
// CHECK-NEXT: %p_interior = tensor.extract_slice %p_background[1] [4] [1]
// CHECK-NEXT: %y = linalg.negf ins(%x : tensor<4xf32>) outs(%p_interior
// CHECK-NEXT: %p = tensor.insert_slice %y into %p_background[1] [4] [1]
// CHECK-NEXT: return %p
func.func @direct(%x: tensor<4xf32>, %v: f32) -> tensor<7xf32> {
  %empty = tensor.empty() : tensor<4xf32>
  %y = linalg.negf ins(%x : tensor<4xf32>) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  %p = tensor.pad %y low[1] high[2] {
  ^bb0(%i: index):
    tensor.yield %v : f32
  } : tensor<4xf32> to tensor<7xf32>
  return %p : tensor<7xf32>
}

// CHECK-LABEL: func.func @through_an_expand
// CHECK-NEXT: bufferization.alloc_tensor() : tensor<2x3x6xf32>
// CHECK-NEXT: linalg.fill
// CHECK-NEXT: %[[FLAT:.*]] = tensor.collapse_shape {{.*}} into tensor<6x6xf32>
// CHECK-NEXT: %p_interior = tensor.extract_slice %[[FLAT]][0, 1] [6, 4] [1, 1]
// CHECK-NEXT: %y = linalg.negf ins(%x : tensor<6x4xf32>) outs(%p_interior
// CHECK-NEXT: tensor.insert_slice %y into %[[FLAT]][0, 1] [6, 4] [1, 1]
// CHECK-NEXT: %p = tensor.expand_shape {{.*}} into tensor<2x3x6xf32>
// CHECK-NEXT: return %p
func.func @through_an_expand(%x: tensor<6x4xf32>, %v: f32) -> tensor<2x3x6xf32> {
  %empty = tensor.empty() : tensor<6x4xf32>
  %y = linalg.negf ins(%x : tensor<6x4xf32>) outs(%empty : tensor<6x4xf32>) -> tensor<6x4xf32>
  %groups = tensor.expand_shape %y [[0, 1], [2]] output_shape [2, 3, 4] : tensor<6x4xf32> into tensor<2x3x4xf32>
  %p = tensor.pad %groups low[0, 0, 1] high[0, 0, 1] {
  ^bb0(%i: index, %j: index, %k: index):
    tensor.yield %v : f32
  } : tensor<2x3x4xf32> to tensor<2x3x6xf32>
  return %p : tensor<2x3x6xf32>
}
