// A dense layer, and a @main that runs it.
!x = tensor<45x70xf32>
!w = tensor<70x50xf32>
!bias = tensor<50xf32>
!y = tensor<45x50xf32>
#each = affine_map<(m, n) -> (m, n)>
#column = affine_map<(m, n) -> (n)>

func.func @layer(%x: !x, %w: !w, %bias: !bias) -> !y {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !y
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !y) -> !y
  %product = linalg.matmul ins(%x, %w : !x, !w) outs(%zeros : !y) -> !y
  %y = linalg.generic {indexing_maps = [#each, #column, #each], iterator_types = ["parallel", "parallel"]}
      ins(%product, %bias : !y, !bias) outs(%empty : !y) {
  ^bb0(%sum: f32, %offset: f32, %unused: f32):
    %shifted = arith.addf %sum, %offset : f32
    %positive = arith.maximumf %shifted, %zero : f32
    linalg.yield %positive : f32
  } -> !y
  return %y : !y
}

// The last element of the result: 70 * 2 * 3 + 1.
func.func @main() -> f32 {
  %x = arith.constant dense<2.0> : !x
  %w = arith.constant dense<3.0> : !w
  %bias = arith.constant dense<1.0> : !bias
  %row = arith.constant 44 : index
  %column = arith.constant 49 : index
  %y = func.call @layer(%x, %w, %bias) : (!x, !w, !bias) -> !y
  %last = tensor.extract %y[%row, %column] : !y
  return %last : f32
}
