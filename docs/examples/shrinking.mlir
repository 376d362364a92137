// A pad that is smaller in each iteration.
func.func @shrinking(%row: tensor<4xf32>, %edge: f32, %from: index, %to: index) {
  %c1 = arith.constant 1 : index
  scf.for %i = %from to %to step %c1 {
    %left = arith.subi %to, %i : index
    %wide = tensor.pad %row low[0] high[%left] {
    ^bb0(%x: index):
      tensor.yield %edge : f32
    } : tensor<4xf32> to tensor<?xf32>
    "my.use"(%wide) : (tensor<?xf32>) -> ()
  }
  return
}
