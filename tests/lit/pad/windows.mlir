// RUN: padopt %s --split-input-file --pad=4 --verify-equivalence | FileCheck %s
// RUN: padopt %s --split-input-file --pad='4 finite-math=true' | FileCheck %s --check-prefix=FINITE

// An added tap reads a real neighbour, and 0 * inf is NaN.
// CHECK-LABEL: @float_window
// CHECK: linalg.generic {{.*}} : tensor<11xf32>, tensor<4xf32>) outs({{.*}} : tensor<8xf32>)
// CHECK: linalg.index 1
// CHECK-NOT: linalg.index
// CHECK: arith.select
// FINITE-LABEL: @float_window
// FINITE: linalg.conv_1d ins({{.*}} : tensor<11xf32>, tensor<4xf32>)
func.func @float_window(%x: tensor<7xf32>, %w: tensor<3xf32>, %y: tensor<5xf32>) -> tensor<5xf32> {
  %r = linalg.conv_1d ins(%x, %w : tensor<7xf32>, tensor<3xf32>) outs(%y : tensor<5xf32>) -> tensor<5xf32>
  return %r : tensor<5xf32>
}

// -----

// CHECK-LABEL: @integer_window
// CHECK: linalg.conv_1d ins({{.*}} : tensor<11xi32>, tensor<4xi32>)
func.func @integer_window(%x: tensor<7xi32>, %w: tensor<3xi32>, %y: tensor<5xi32>) -> tensor<5xi32> {
  %r = linalg.conv_1d ins(%x, %w : tensor<7xi32>, tensor<3xi32>) outs(%y : tensor<5xi32>) -> tensor<5xi32>
  return %r : tensor<5xi32>
}

// -----

// CHECK-LABEL: @input_is_large_enough
// CHECK: linalg.conv_1d ins(%arg0, %arg1 : tensor<20xf32>, tensor<4xf32>) outs({{.*}} : tensor<8xf32>)
func.func @input_is_large_enough(%x: tensor<20xf32>, %w: tensor<4xf32>, %y: tensor<5xf32>) -> tensor<5xf32> {
  %r = linalg.conv_1d ins(%x, %w : tensor<20xf32>, tensor<4xf32>) outs(%y : tensor<5xf32>) -> tensor<5xf32>
  return %r : tensor<5xf32>
}

// -----

// CHECK-LABEL: @input_may_be_too_large
// CHECK: scf.if
// CHECK: linalg.conv_1d ins({{.*}} : tensor<11xf32>, tensor<4xf32>)
func.func @input_may_be_too_large(%x: tensor<?xf32>, %w: tensor<4xf32>, %y: tensor<5xf32>) -> tensor<5xf32> {
  %r = linalg.conv_1d ins(%x, %w : tensor<?xf32>, tensor<4xf32>) outs(%y : tensor<5xf32>) -> tensor<5xf32>
  return %r : tensor<5xf32>
}

// -----

// CHECK-LABEL: @all_dynamic
// CHECK: %[[HIGH:.*]] = affine.max
// CHECK: tensor.pad %arg0 low[0] high[%[[HIGH]]]
func.func @all_dynamic(%x: tensor<?xf32>, %w: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.conv_1d ins(%x, %w : tensor<?xf32>, tensor<?xf32>) outs(%y : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// -----

// The output may hold more than the window writes, and all of it is returned.
// CHECK-LABEL: @scatter
// CHECK-NOT: scf.if
// CHECK: affine.max
func.func @scatter(%x: tensor<3x2xi32>, %y: tensor<?xi32>) -> tensor<?xi32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i + j)>], iterator_types = ["reduction", "reduction"]}
      ins(%x : tensor<3x2xi32>) outs(%y : tensor<?xi32>) {
  ^bb0(%e: i32, %o: i32):
    %s = arith.maxsi %e, %o : i32
    linalg.yield %s : i32
  } -> tensor<?xi32>
  return %r : tensor<?xi32>
}
