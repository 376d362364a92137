// RUN: padopt %s --resolve-dims --canonicalize --cse --verify-equivalence | FileCheck %s

// CHECK-NOT:     i64
// CHECK-COUNT-1: cf.assert
// CHECK-NOT:     cf.assert
// CHECK:         tensor.expand_shape %arg1 {{\[}}[0], [1, 2]] output_shape [%{{.*}}, 2, 3]
func.func @main(%x: tensor<?xf32>, %y: tensor<?x6xf32>) -> tensor<?x?x3xf32> {
  %c0 = arith.constant 0 : index
  %three = arith.constant 3 : i64
  %six = arith.constant 6 : i64
  %x_dim = tensor.dim %x, %c0 : tensor<?xf32>
  %y_dim = tensor.dim %y, %c0 : tensor<?x6xf32>
  %rows = arith.index_cast %x_dim : index to i64
  %y_rows = arith.index_cast %y_dim : index to i64
  %same = arith.cmpi eq, %rows, %y_rows : i64
  cf.assert %same, "mismatched size"
  %all = arith.muli %y_rows, %six : i64
  %per_head = arith.muli %rows, %three : i64
  %heads = arith.divsi %all, %per_head : i64
  %fits = arith.cmpi sle, %y_rows, %rows : i64
  cf.assert %fits, "too many rows"
  %shape = tensor.from_elements %rows, %heads, %three : tensor<3xi64>
  %split = tensor.reshape %y(%shape) : (tensor<?x6xf32>, tensor<3xi64>) -> tensor<?x?x3xf32>
  return %split : tensor<?x?x3xf32>
}
