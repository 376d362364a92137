// RUN: padopt %s --split-input-file --pad=4 --verify-equivalence | FileCheck %s

// CHECK-LABEL: @fill_matmul_negate
// CHECK: %[[FILLED:.*]] = linalg.fill {{.*}} -> tensor<4x8xf32>
// CHECK: %[[PRODUCT:.*]] = linalg.matmul {{.*}} outs(%[[FILLED]] :
// CHECK: linalg.negf ins(%[[PRODUCT]] :
func.func @fill_matmul_negate(%a: tensor<3x2xf32>, %b: tensor<2x5xf32>, %c: tensor<3x5xf32>) -> tensor<3x5xf32> {
  %one = arith.constant 1.0 : f32
  %f = linalg.fill ins(%one : f32) outs(%c : tensor<3x5xf32>) -> tensor<3x5xf32>
  %p = linalg.matmul ins(%a, %b : tensor<3x2xf32>, tensor<2x5xf32>) outs(%f : tensor<3x5xf32>) -> tensor<3x5xf32>
  %n = linalg.negf ins(%p : tensor<3x5xf32>) outs(%c : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %n : tensor<3x5xf32>
}

// -----

// The padding of the exponentials holds exp(0), which the sum must not see.
// CHECK-LABEL: @padding_is_not_neutral
// CHECK: %[[EXP:.*]] = linalg.exp
// CHECK: %[[SLICE:.*]] = tensor.extract_slice %[[EXP]]
// CHECK: tensor.pad %[[SLICE]]
func.func @padding_is_not_neutral(%x: tensor<5xf32>, %sum: tensor<f32>) -> tensor<f32> {
  %e = linalg.exp ins(%x : tensor<5xf32>) outs(%x : tensor<5xf32>) -> tensor<5xf32>
  %r = linalg.reduce { arith.addf } ins(%e : tensor<5xf32>) outs(%sum : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}

// -----

// Whatever the first product holds in its padding, the second multiplies it by 0.
// CHECK-LABEL: @integer_products
// CHECK: %[[FIRST:.*]] = linalg.matmul
// CHECK: linalg.matmul ins(%[[FIRST]],
func.func @integer_products(%a: tensor<3x3xi32>) -> tensor<3x3xi32> {
  %p = linalg.matmul ins(%a, %a : tensor<3x3xi32>, tensor<3x3xi32>) outs(%a : tensor<3x3xi32>) -> tensor<3x3xi32>
  %q = linalg.matmul ins(%p, %a : tensor<3x3xi32>, tensor<3x3xi32>) outs(%a : tensor<3x3xi32>) -> tensor<3x3xi32>
  return %q : tensor<3x3xi32>
}

// -----

// CHECK-LABEL: @slice_of_a_pad
// CHECK: %[[PADDED:.*]] = tensor.pad
// CHECK-NOT: tensor.pad
// CHECK: linalg.reduce { arith.addf } ins(%[[PADDED]] :
func.func @slice_of_a_pad(%x: tensor<5xf32>, %sum: tensor<f32>) -> tensor<f32> {
  %zero = arith.constant 0.0 : f32
  %p = tensor.pad %x low[0] high[3] {
  ^bb0(%i: index):
    tensor.yield %zero : f32
  } : tensor<5xf32> to tensor<8xf32>
  %s = tensor.extract_slice %p[0] [5] [1] : tensor<8xf32> to tensor<5xf32>
  %r = linalg.reduce { arith.addf } ins(%s : tensor<5xf32>) outs(%sum : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}

// -----

// CHECK-LABEL: @slice_leaves_data_out
// CHECK: %[[SLICE:.*]] = tensor.extract_slice
// CHECK: tensor.pad %[[SLICE]]
func.func @slice_leaves_data_out(%x: tensor<6xf32>, %sum: tensor<f32>) -> tensor<f32> {
  %zero = arith.constant 0.0 : f32
  %p = tensor.pad %x low[0] high[2] {
  ^bb0(%i: index):
    tensor.yield %zero : f32
  } : tensor<6xf32> to tensor<8xf32>
  %s = tensor.extract_slice %p[0] [5] [1] : tensor<8xf32> to tensor<5xf32>
  %r = linalg.reduce { arith.addf } ins(%s : tensor<5xf32>) outs(%sum : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}

// -----

// The padding of the squares holds 0 * 0, which suits the sum.
// CHECK-LABEL: @padding_stays_neutral
// CHECK: %[[SQUARES:.*]] = linalg.mul
// CHECK: %[[TURNED:.*]] = linalg.transpose ins(%[[SQUARES]] :
// CHECK: linalg.reduce { arith.addf } ins(%[[TURNED]] :
func.func @padding_stays_neutral(%x: tensor<3x5xf32>, %y: tensor<5x3xf32>, %sum: tensor<5xf32>) -> tensor<5xf32> {
  %s = linalg.mul ins(%x, %x : tensor<3x5xf32>, tensor<3x5xf32>) outs(%x : tensor<3x5xf32>) -> tensor<3x5xf32>
  %t = linalg.transpose ins(%s : tensor<3x5xf32>) outs(%y : tensor<5x3xf32>) permutation = [1, 0]
  %r = linalg.reduce { arith.addf } ins(%t : tensor<5x3xf32>) outs(%sum : tensor<5xf32>) dimensions = [1]
  return %r : tensor<5xf32>
}

// -----

// A broadcast copies real data into its padding.
// CHECK-LABEL: @padding_holds_data
// CHECK: %[[SPREAD:.*]] = linalg.broadcast
// CHECK: %[[SLICE:.*]] = tensor.extract_slice %[[SPREAD]]
// CHECK: tensor.pad %[[SLICE]]
func.func @padding_holds_data(%x: tensor<3xf32>, %y: tensor<3x5xf32>) -> tensor<3xf32> {
  %b = linalg.broadcast ins(%x : tensor<3xf32>) outs(%y : tensor<3x5xf32>) dimensions = [1]
  %r = linalg.reduce { arith.addf } ins(%b : tensor<3x5xf32>) outs(%x : tensor<3xf32>) dimensions = [1]
  return %r : tensor<3xf32>
}

// -----

// A factor of 0 does not cancel an element that was never set.
// CHECK-LABEL: @padding_is_unset
// CHECK: %[[SLICE:.*]] = tensor.extract_slice
// CHECK: tensor.pad %[[SLICE]]
func.func @padding_is_unset(%x: tensor<3xi32>, %sum: tensor<i32>) -> tensor<i32> {
  %e = tensor.empty() : tensor<4xi32>
  %w = tensor.insert_slice %x into %e[0] [3] [1] : tensor<3xi32> into tensor<4xi32>
  %d = linalg.add ins(%w, %w : tensor<4xi32>, tensor<4xi32>) outs(%e : tensor<4xi32>) -> tensor<4xi32>
  %s = tensor.extract_slice %d[0] [3] [1] : tensor<4xi32> to tensor<3xi32>
  %r = linalg.dot ins(%s, %x : tensor<3xi32>, tensor<3xi32>) outs(%sum : tensor<i32>) -> tensor<i32>
  return %r : tensor<i32>
}
