// RUN: padopt %s --fuse-pad=copy=true --tile='auto all=true fuse=true vector-bytes=16 registers=6' \
// RUN:   --canonicalize --cse --verify-equivalence | FileCheck %s

!x = tensor<1x2x7x1xf32>
!y = tensor<1x2x7x6xf32>

// A tile is 4 pixels by 4 channels. The last 3 pixels and the last 2 channels are peeled, not padded.
// CHECK-LABEL: @layer
// CHECK: %[[PACKED:.*]] = linalg.pack {{.*}} -> tensor<2x1x2x1x4xf32>
// CHECK-NOT: tensor.pad
// CHECK: tensor.extract_slice %[[PACKED]]
// CHECK-NEXT: linalg.conv_2d_nhwc_hwcf {{.*}} -> tensor<1x1x4x4xf32>
// CHECK: linalg.exp {{.*}} -> tensor<1x1x4x4xf32>
// CHECK: linalg.conv_2d_nhwc_hwcf {{.*}} -> tensor<1x1x4x2xf32>
// CHECK: linalg.conv_2d_nhwc_hwcf {{.*}} -> tensor<1x1x3x4xf32>
// CHECK: linalg.conv_2d_nhwc_hwcf {{.*}} -> tensor<1x1x3x2xf32>
func.func @layer(%x: !x, %start: !y) -> !y {
  %zero = arith.constant 0.0 : f32
  %w = arith.constant dense<[[[[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]], [[0.5, 0.0, -1.0, -2.0, -3.0, -4.0]]]]> : tensor<1x2x1x6xf32>
  %wide = tensor.pad %x low[0, 0, 1, 0] high[0, 0, 0, 0] {
  ^bb0(%n: index, %i: index, %j: index, %c: index):
    tensor.yield %zero : f32
  } : !x to tensor<1x2x8x1xf32>
  %y = linalg.conv_2d_nhwc_hwcf ins(%wide, %w : tensor<1x2x8x1xf32>, tensor<1x2x1x6xf32>) outs(%start : !y) -> !y
  %empty = tensor.empty() : !y
  %r = linalg.exp ins(%y : !y) outs(%empty : !y) -> !y
  return %r : !y
}
