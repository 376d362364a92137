// The position of the maximum is dropped, with the ops that compute it.
// RUN: padopt %s --simplify-linalg --verify-equivalence | %expect

#each = affine_map<(m, n) -> (m, n)>
#row = affine_map<(m, n) -> (m)>
func.func @main(%x: tensor<3x5xf32>, %max: tensor<3xf32>, %at: tensor<3xindex>) -> tensor<3xf32> {
  %0:2 = linalg.generic {indexing_maps = [#each, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<3x5xf32>) outs(%max, %at : tensor<3xf32>, tensor<3xindex>) {
  ^bb0(%in: f32, %best: f32, %best_at: index):
    %n = linalg.index 1 : index
    %larger = arith.maximumf %in, %best : f32
    %is_better = arith.cmpf ogt, %in, %best : f32
    %larger_at = arith.select %is_better, %n, %best_at : index
    linalg.yield %larger, %larger_at : f32, index
  } -> (tensor<3xf32>, tensor<3xindex>)
  return %0#0 : tensor<3xf32>
}
