// RUN: padopt %s --channels-last --verify-equivalence | FileCheck %s

!image = tensor<1x3x4x5xf32>

// The input and the result are transposed once. The bias, the sum, the pad and the pool follow.
// CHECK-LABEL: @residual
// CHECK: %[[X:.*]] = linalg.transpose ins(%arg0 {{.*}} permutation = [0, 2, 3, 1]
// CHECK: linalg.broadcast {{.*}} dimensions = [0, 1, 2]
// CHECK: %[[Y:.*]] = linalg.conv_2d_nhwc_hwcf {{.*}} ins(%[[X]], %{{.*}} : tensor<1x4x5x3xf32>, tensor<1x1x3x3xf32>)
// CHECK-NEXT: %[[SUM:.*]] = linalg.add ins(%[[Y]], %[[X]] :
// CHECK-NEXT: tensor.pad %[[SUM]] low[0, 1, 0, 0] high[0, 0, 1, 0]
// CHECK-NOT: linalg.transpose
// CHECK: %[[MAX:.*]] = linalg.pooling_nhwc_max
// CHECK: linalg.transpose ins(%[[MAX]] {{.*}} permutation = [0, 3, 1, 2]
func.func @residual(%x: !image, %w: tensor<3x3x1x1xf32>, %bias: tensor<3xf32>) -> !image {
  %low = arith.constant 0xFF800000 : f32
  %empty = tensor.empty() : !image
  %start = linalg.broadcast ins(%bias : tensor<3xf32>) outs(%empty : !image) dimensions = [0, 2, 3]
  %y = linalg.conv_2d_nchw_fchw ins(%x, %w : !image, tensor<3x3x1x1xf32>) outs(%start : !image) -> !image
  %sum = linalg.add ins(%y, %x : !image, !image) outs(%empty : !image) -> !image
  %wide = tensor.pad %sum low[0, 0, 1, 0] high[0, 0, 0, 1] {
  ^bb0(%n: index, %c: index, %i: index, %j: index):
    tensor.yield %low : f32
  } : !image to tensor<1x3x5x6xf32>
  %lowest = linalg.fill ins(%low : f32) outs(%empty : !image) -> !image
  %window = tensor.empty() : tensor<2x2xf32>
  %max = linalg.pooling_nchw_max ins(%wide, %window : tensor<1x3x5x6xf32>, tensor<2x2xf32>) outs(%lowest : !image) -> !image
  return %max : !image
}
