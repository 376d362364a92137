// A front end copies the weights for each batch. The product reads the one matrix instead.
// RUN: padopt %s --simplify-linalg --verify-equivalence | %expect

func.func @main(%x: tensor<2x3x4xf32>, %w: tensor<4x5xf32>, %y: tensor<2x3x5xf32>) -> tensor<2x3x5xf32> {
  %empty = tensor.empty() : tensor<2x4x5xf32>
  %copies = linalg.broadcast ins(%w : tensor<4x5xf32>) outs(%empty : tensor<2x4x5xf32>) dimensions = [0]
  %0 = linalg.batch_matmul ins(%x, %copies : tensor<2x3x4xf32>, tensor<2x4x5xf32>) outs(%y : tensor<2x3x5xf32>) -> tensor<2x3x5xf32>
  return %0 : tensor<2x3x5xf32>
}
