// A producer, and a pad of its result.
func.func @halo(%x: tensor<6xf32>, %edge: f32) -> tensor<8xf32> {
  %empty = tensor.empty() : tensor<6xf32>
  %y = linalg.exp ins(%x : tensor<6xf32>) outs(%empty : tensor<6xf32>) -> tensor<6xf32>
  %wide = tensor.pad %y low[1] high[1] {
  ^bb0(%i: index):
    tensor.yield %edge : f32
  } : tensor<6xf32> to tensor<8xf32>
  return %wide : tensor<8xf32>
}
