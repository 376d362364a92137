// RUN: padopt %s --pack='m=4 n=4 k=4' --keep-names --verify-equivalence | grep -v // | FileCheck %s
// RUN: padopt %s --pack='m=8 n=4 k=4' --remarks -o /dev/null 2>&1 | grep remark: | FileCheck %s --check-prefix=WHY

// CHECK: %y_packed = linalg.batch_mmt4d
// CHECK-NEXT: %flat_packed = tensor.collapse_shape %y_packed {{.*}} tensor<2x1x2x4x4xf32> into tensor<2x2x4x4xf32>
// CHECK-NOT: linalg.unpack
// CHECK: %r_packed = linalg.mmt4d ins(%flat_packed, %u_packed
// CHECK-NEXT: %r = linalg.unpack %r_packed

// WHY: the tensor is unpacked for this tensor.collapse_shape: a tile of 8 is not known to divide dim 1 of tensor<2x4x8xf32>
func.func @layers(%x: tensor<2x4x8xf32>, %w: tensor<2x8x8xf32>, %u: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %y = linalg.batch_matmul ins(%x, %w : tensor<2x4x8xf32>, tensor<2x8x8xf32>) outs(%x : tensor<2x4x8xf32>) -> tensor<2x4x8xf32>
  %flat = tensor.collapse_shape %y [[0, 1], [2]] : tensor<2x4x8xf32> into tensor<8x8xf32>
  %r = linalg.matmul ins(%flat, %u : tensor<8x8xf32>, tensor<8x8xf32>) outs(%u : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %r : tensor<8x8xf32>
}
