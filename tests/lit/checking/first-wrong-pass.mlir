// RUN: padopt %s --tile=4 --pad --verify-equivalence --remarks 2>&1 | FileCheck %s --check-prefix=RIGHT
// RUN: not padopt %s --tile=4 --pad=values=0.0,0.0 --decompose-pad --verify-equivalence 2>&1 | FileCheck %s

// RIGHT: remark: @largest gave the same results on {{[0-9]+}} inputs
// RIGHT: tensor.pad

// CHECK: error: @largest computes something else after --pad [not-equivalent]
// CHECK: result 0 is 0.0, but should be -
// CHECK: the smallest input found is --inputs='1 -{{[0-9]}}.0'
// CHECK-NOT: tensor.pad
func.func @largest(%t: tensor<?xf32>, %start: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce { arith.maximumf } ins(%t : tensor<?xf32>) outs(%start : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}

// No pass changes this one, so it need not run.
func.func @opaque() {
  "some.op"() : () -> ()
  return
}
