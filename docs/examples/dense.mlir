func.func @dense(%x: tensor<30x64xf32>, %w: tensor<64x48xf32>) -> tensor<30x48xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<30x48xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<30x48xf32>) -> tensor<30x48xf32>
  %product = linalg.matmul ins(%x, %w : tensor<30x64xf32>, tensor<64x48xf32>)
      outs(%zeros : tensor<30x48xf32>) -> tensor<30x48xf32>
  %y = linalg.tanh ins(%product : tensor<30x48xf32>)
      outs(%empty : tensor<30x48xf32>) -> tensor<30x48xf32>
  return %y : tensor<30x48xf32>
}
