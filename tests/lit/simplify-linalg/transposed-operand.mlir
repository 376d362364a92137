// Six rows read the right operand, so it is worth making its columns contiguous.
// RUN: padopt %s --simplify-linalg --verify-equivalence | %expect

func.func @main(%x: tensor<6x4xf32>, %w: tensor<5x4xf32>, %y: tensor<6x5xf32>) -> tensor<6x5xf32> {
  %0 = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%x, %w : tensor<6x4xf32>, tensor<5x4xf32>) outs(%y : tensor<6x5xf32>) -> tensor<6x5xf32>
  return %0 : tensor<6x5xf32>
}
