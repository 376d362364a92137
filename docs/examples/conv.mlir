// A 3x3 convolution with channels first, a border of zeros, and a bias that is broadcast.
!image = tensor<1x3x8x8xf32>
!framed = tensor<1x3x10x10xf32>
!filter = tensor<4x3x3x3xf32>
!result = tensor<1x4x8x8xf32>
func.func @conv(%x: !image, %w: !filter, %bias: tensor<4xf32>) -> !result {
  %zero = arith.constant 0.0 : f32
  %framed = tensor.pad %x low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^bb0(%n: index, %c: index, %i: index, %j: index):
    tensor.yield %zero : f32
  } : !image to !framed
  %empty = tensor.empty() : !result
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !result) -> !result
  %sums = linalg.conv_2d_nchw_fchw ins(%framed, %w : !framed, !filter) outs(%zeros : !result) -> !result
  %biases = linalg.broadcast ins(%bias : tensor<4xf32>) outs(%empty : !result) dimensions = [0, 2, 3]
  %y = linalg.add ins(%sums, %biases : !result, !result) outs(%empty : !result) -> !result
  return %y : !result
}
