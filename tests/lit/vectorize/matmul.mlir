// RUN: padopt %s --tile=0,0,1 --canonicalize --vectorize --canonicalize --cse --verify-equivalence | %expect

// The fill and the sums stay in registers, and each element of %a is loaded as a scalar.
func.func @matmul(%a: tensor<2x5xf32>, %b: tensor<5x8xf32>) -> tensor<2x8xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<2x8xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<2x8xf32>) -> tensor<2x8xf32>
  %r = linalg.matmul ins(%a, %b : tensor<2x5xf32>, tensor<5x8xf32>) outs(%zeros : tensor<2x8xf32>) -> tensor<2x8xf32>
  return %r : tensor<2x8xf32>
}
