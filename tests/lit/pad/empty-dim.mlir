// RUN: padopt %s --pad=4 --verify-equivalence | FileCheck %s

// The verifier refuses a static offset into a dim of size 0.
// CHECK: linalg.fill {{.*}} -> tensor<0x4xf32>
// CHECK: tensor.extract_slice %{{.*}}[%c0{{.*}}, 0] [0, 3]
func.func @empty(%t: tensor<0x3xf32>, %x: f32) -> tensor<0x3xf32> {
  %r = linalg.fill ins(%x : f32) outs(%t : tensor<0x3xf32>) -> tensor<0x3xf32>
  return %r : tensor<0x3xf32>
}
