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
