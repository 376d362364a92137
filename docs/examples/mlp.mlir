// Two dense layers, with a bias and a ReLU between them. No size is a multiple of 16.
#each = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>
func.func @mlp(%x: tensor<13x50xf32>, %u: tensor<50x70xf32>, %bias: tensor<70xf32>,
               %v: tensor<70x10xf32>) -> tensor<13x10xf32> {
  %zero = arith.constant 0.0 : f32
  %h_empty = tensor.empty() : tensor<13x70xf32>
  %h_zeros = linalg.fill ins(%zero : f32) outs(%h_empty : tensor<13x70xf32>) -> tensor<13x70xf32>
  %xu = linalg.matmul ins(%x, %u : tensor<13x50xf32>, tensor<50x70xf32>)
                      outs(%h_zeros : tensor<13x70xf32>) -> tensor<13x70xf32>
  %h = linalg.generic {indexing_maps = [#each, #column, #each],
                       iterator_types = ["parallel", "parallel"]}
      ins(%xu, %bias : tensor<13x70xf32>, tensor<70xf32>) outs(%h_empty : tensor<13x70xf32>) {
  ^bb0(%a: f32, %b: f32, %out: f32):
    %sum = arith.addf %a, %b : f32
    %relu = arith.maximumf %sum, %zero : f32
    linalg.yield %relu : f32
  } -> tensor<13x70xf32>
  %y_empty = tensor.empty() : tensor<13x10xf32>
  %y_zeros = linalg.fill ins(%zero : f32) outs(%y_empty : tensor<13x10xf32>) -> tensor<13x10xf32>
  %y = linalg.matmul ins(%h, %v : tensor<13x70xf32>, tensor<70x10xf32>)
                     outs(%y_zeros : tensor<13x10xf32>) -> tensor<13x10xf32>
  return %y : tensor<13x10xf32>
}
