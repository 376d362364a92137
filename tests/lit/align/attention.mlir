// RUN: padopt %s --align=4 --canonicalize --cse --require-aligned=4 --verify-equivalence | FileCheck %s

#query = affine_map<(b, m, n, k, key) -> (b, m, k)>
#key = affine_map<(b, m, n, k, key) -> (b, key, k)>
#value = affine_map<(b, m, n, k, key) -> (b, key, n)>
#scale = affine_map<(b, m, n, k, key) -> ()>
#mask = affine_map<(b, m, n, k, key) -> (m, key)>
#result = affine_map<(b, m, n, k, key) -> (b, m, n)>

// The mask is padded with -inf, which hides the added keys.
// CHECK-LABEL: func.func @masked
// CHECK: %[[HIDDEN:.*]] = arith.constant 0xFF800000
// CHECK: tensor.pad %arg1
// CHECK-NEXT: ^bb0
// CHECK-NEXT: tensor.yield %[[HIDDEN]]
// CHECK: iree_linalg_ext.attention {{.*}} f32, tensor<8x8xf32>) outs({{.*}} : tensor<2x8x4xf32>)
// CHECK: tensor.extract_slice {{.*}} to tensor<2x5x3xf32>
func.func @masked(%x: tensor<2x5x3xf32>, %mask: tensor<5x5xf32>) -> tensor<2x5x3xf32> {
  %scale = arith.constant 0.5 : f32
  %empty = tensor.empty() : tensor<2x5x3xf32>
  %r = iree_linalg_ext.attention <indexing_maps = [#query, #key, #value, #scale, #mask, #result]>
      ins(%x, %x, %x, %scale, %mask : tensor<2x5x3xf32>, tensor<2x5x3xf32>, tensor<2x5x3xf32>, f32, tensor<5x5xf32>)
      outs(%empty : tensor<2x5x3xf32>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<2x5x3xf32>
  return %r : tensor<2x5x3xf32>
}

// An op without a mask gets one along the keys.
// CHECK-LABEL: func.func @unmasked
// CHECK: %[[MASK:.*]] = linalg.generic {{.*}} outs({{.*}} : tensor<8xi1>)
// CHECK: arith.cmpi slt
// CHECK: iree_linalg_ext.attention {{.*}}, %[[MASK]] : {{.*}} f32, tensor<8xi1>)
func.func @unmasked(%x: tensor<2x5x3xf32>) -> tensor<2x5x3xf32> {
  %scale = arith.constant 0.5 : f32
  %empty = tensor.empty() : tensor<2x5x3xf32>
  %r = iree_linalg_ext.attention <indexing_maps = [#query, #key, #value, #scale, #result]>
      ins(%x, %x, %x, %scale : tensor<2x5x3xf32>, tensor<2x5x3xf32>, tensor<2x5x3xf32>, f32)
      outs(%empty : tensor<2x5x3xf32>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<2x5x3xf32>
  return %r : tensor<2x5x3xf32>
}
