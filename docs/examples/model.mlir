// Two dense layers with constant weights, for a batch of any size.
func.func @model(%x: tensor<?x4xf32>) -> tensor<?x3xf32> {
  %u = arith.constant dense<[[0.5, -1.0, 2.0], [1.5, 0.25, -0.5], [-2.0, 1.0, 0.75], [1.0, 0.5, -1.5]]> : tensor<4x3xf32>
  %v = arith.constant dense<[[1.0, -0.5, 2.0], [0.25, 2.0, 1.0], [-1.5, 0.5, 3.0]]> : tensor<3x3xf32>
  %zero = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index
  %batch = tensor.dim %x, %c0 : tensor<?x4xf32>
  %empty = tensor.empty(%batch) : tensor<?x3xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x3xf32>) -> tensor<?x3xf32>
  %xu = linalg.matmul ins(%x, %u : tensor<?x4xf32>, tensor<4x3xf32>) outs(%zeros : tensor<?x3xf32>) -> tensor<?x3xf32>
  %h = linalg.tanh ins(%xu : tensor<?x3xf32>) outs(%empty : tensor<?x3xf32>) -> tensor<?x3xf32>
  %y = linalg.matmul ins(%h, %v : tensor<?x3xf32>, tensor<3x3xf32>) outs(%zeros : tensor<?x3xf32>) -> tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}
