// RUN: padopt %s --swap-slice-of-pad --verify-equivalence | FileCheck %s

// CHECK-LABEL: @static_slices
// CHECK-NOT: tensor.pad
// CHECK: tensor.extract_slice %arg0[1] [3] [1] : tensor<6xf32> to tensor<3xf32>
// CHECK-NEXT: tensor.generate
// CHECK: %[[PART:.*]] = tensor.extract_slice %arg0[0] [2] [1]
// CHECK-NEXT: tensor.pad %[[PART]] low[1] high[0]
// CHECK: {stage = 2 : i64} : tensor<2xf32> to tensor<3xf32>
func.func @static_slices(%t: tensor<6xf32>, %edge: f32) -> (tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) {
  %wide = tensor.pad %t low[2] high[4] {
  ^bb0(%x: index):
    tensor.yield %edge : f32
  } {stage = 2} : tensor<6xf32> to tensor<12xf32>
  %inside = tensor.extract_slice %wide[3] [3] [1] : tensor<12xf32> to tensor<3xf32>
  %outside = tensor.extract_slice %wide[8] [3] [1] : tensor<12xf32> to tensor<3xf32>
  %across = tensor.extract_slice %wide[1] [3] [1] : tensor<12xf32> to tensor<3xf32>
  return %inside, %outside, %across : tensor<3xf32>, tensor<3xf32>, tensor<3xf32>
}

// CHECK-LABEL: @any_row
// CHECK: %[[ROW:.*]] = scf.if %{{.*}} -> (tensor<1x5xindex>)
// CHECK: tensor.generate
// CHECK: else
// CHECK: tensor.pad
// CHECK-NEXT: ^bb0(%[[Y:.*]]: index, %{{.*}}: index):
// CHECK-NEXT: arith.addi %[[Y]], %arg1
// CHECK: tensor.extract_slice %[[ROW]][0, 0] [1, 5] [1, 1] : tensor<1x5xindex> to tensor<5xindex>
func.func @any_row(%t: tensor<3x4xindex>, %row: index) -> tensor<5xindex> {
  %wide = tensor.pad %t low[1, 1] high[1, 0] {
  ^bb0(%y: index, %x: index):
    tensor.yield %y : index
  } : tensor<3x4xindex> to tensor<5x5xindex>
  %line = tensor.extract_slice %wide[%row, 0] [1, 5] [1, 1] : tensor<5x5xindex> to tensor<5xindex>
  return %line : tensor<5xindex>
}

// Every window is proven to meet the source.
// CHECK-LABEL: @windows_need_no_guard
// CHECK: scf.for
// CHECK-NOT: scf.if
// CHECK: tensor.pad
func.func @windows_need_no_guard(%t: tensor<8xf32>, %edge: f32, %init: tensor<3xf32>) -> tensor<3xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %wide = tensor.pad %t low[1] high[1] {
  ^bb0(%x: index):
    tensor.yield %edge : f32
  } : tensor<8xf32> to tensor<10xf32>
  %total = scf.for %i = %c0 to %c8 step %c1 iter_args(%so_far = %init) -> tensor<3xf32> {
    %window = tensor.extract_slice %wide[%i] [3] [1] : tensor<10xf32> to tensor<3xf32>
    %sum = arith.addf %so_far, %window : tensor<3xf32>
    scf.yield %sum : tensor<3xf32>
  }
  return %total : tensor<3xf32>
}

// CHECK-LABEL: @nofold_still_copies
// CHECK: tensor.pad %{{.*}} nofold low[0] high[0]
func.func @nofold_still_copies(%t: tensor<6xf32>, %edge: f32) -> tensor<3xf32> {
  %wide = tensor.pad %t nofold low[0] high[2] {
  ^bb0(%x: index):
    tensor.yield %edge : f32
  } : tensor<6xf32> to tensor<8xf32>
  %inside = tensor.extract_slice %wide[1] [3] [1] : tensor<8xf32> to tensor<3xf32>
  return %inside : tensor<3xf32>
}

// CHECK-LABEL: @stride_of_a_single_row
// CHECK-NOT: tensor<9x7xf32>
// CHECK: return
func.func @stride_of_a_single_row(%t: tensor<5x5xf32>, %v: f32) -> tensor<4xf32> {
  %p = tensor.pad %t low[2, 1] high[2, 1] {
  ^bb0(%y: index, %x: index):
    tensor.yield %v : f32
  } : tensor<5x5xf32> to tensor<9x7xf32>
  %row = tensor.extract_slice %p[3, 0] [1, 4] [2, 1] : tensor<9x7xf32> to tensor<4xf32>
  return %row : tensor<4xf32>
}
