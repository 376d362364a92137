// A loop over %k that pads each tile of %v, inside a loop over %j that repeats it.
func.func @rows(%v: tensor<10xf32>, %init: tensor<4xf32>, %zero: f32) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c10 = arith.constant 10 : index
  %all = scf.for %j = %c0 to %c10 step %c4 iter_args(%outer = %init) -> (tensor<4xf32>) {
    %row = scf.for %k = %c0 to %c10 step %c4 iter_args(%sum = %outer) -> (tensor<4xf32>) {
      %len = affine.min affine_map<(k) -> (4, 10 - k)>(%k)
      %gap = arith.subi %c4, %len : index
      %part = tensor.extract_slice %v[%k] [%len] [1] : tensor<10xf32> to tensor<?xf32>
      %box = tensor.pad %part low[0] high[%gap] {
      ^bb0(%i: index):
        tensor.yield %zero : f32
      } : tensor<?xf32> to tensor<4xf32>
      %next = arith.addf %sum, %box : tensor<4xf32>
      scf.yield %next : tensor<4xf32>
    }
    scf.yield %row : tensor<4xf32>
  }
  return %all : tensor<4xf32>
}
