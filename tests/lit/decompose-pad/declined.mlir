// RUN: padopt %s --decompose-pad --remarks --verify-diagnostics | FileCheck %s

// CHECK-COUNT-2: tensor.pad
func.func @f(%t: tensor<4xf32>, %zero: f32, %whole: i32) -> (tensor<3xf32>, tensor<5xi32>) {
  // expected-remark @below {{the high pad amount of dim 0 is negative: -1}}
  %cropped = tensor.pad %t low[0] high[-1] {
  ^bb0(%x: index):
    tensor.yield %zero : f32
  } : tensor<4xf32> to tensor<3xf32>
  // expected-remark @below {{the source holds f32, but the result holds i32}}
  %mixed = tensor.pad %t low[0] high[1] {
  ^bb0(%x: index):
    tensor.yield %whole : i32
  } : tensor<4xf32> to tensor<5xi32>
  return %cropped, %mixed : tensor<3xf32>, tensor<5xi32>
}
