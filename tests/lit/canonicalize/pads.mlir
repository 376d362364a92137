// RUN: padopt %s --split-input-file --canonicalize --verify-equivalence | FileCheck %s

// ON: 3 7
// CHECK-LABEL: @zero_padding_goes(
// CHECK-NEXT: return %arg0
func.func @zero_padding_goes(%t: tensor<?xf32>, %v: f32) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %p = tensor.pad %t low[%c0] high[0] {
  ^bb0(%y: index):
    tensor.yield %v : f32
  } : tensor<?xf32> to tensor<?xf32>
  return %p : tensor<?xf32>
}

// -----

// ON: 3 7
// CHECK-LABEL: @nofold_stays(
// CHECK-NEXT: tensor.pad %arg0 nofold low[0] high[0]
// CHECK: tensor<3xf32> to tensor<3xf32>
// CHECK-NEXT: tensor.cast
func.func @nofold_stays(%t: tensor<3xf32>, %v: f32) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %d = tensor.cast %t : tensor<3xf32> to tensor<?xf32>
  %p = tensor.pad %d nofold low[%c0] high[0] {
  ^bb0(%y: index):
    tensor.yield %v : f32
  } : tensor<?xf32> to tensor<?xf32>
  return %p : tensor<?xf32>
}

// -----

// ON: 3 7 2
// CHECK-LABEL: @chain_merges(
// CHECK-NEXT: %[[HIGH:.*]] = affine.apply
// CHECK-NEXT: tensor.pad %arg0 low[3] high[%[[HIGH]]]
// CHECK: } {tag} : tensor<?xf32> to tensor<12xf32>
// CHECK-NEXT: return
func.func @chain_merges(%t: tensor<?xf32>, %v: f32, %n: index) -> tensor<12xf32> {
  %p = tensor.pad %t low[1] high[%n] {
  ^bb0(%y: index):
    tensor.yield %v : f32
  } : tensor<?xf32> to tensor<?xf32>
  %q = tensor.pad %p low[2] high[4] {
  ^bb0(%y: index):
    tensor.yield %v : f32
  } {tag} : tensor<?xf32> to tensor<?xf32>
  %r = tensor.cast %q : tensor<?xf32> to tensor<12xf32>
  return %r : tensor<12xf32>
}

// -----

// ON: 3
// CHECK-LABEL: @zeros_of_two_signs(
// CHECK-COUNT-2: tensor.pad
func.func @zeros_of_two_signs(%t: tensor<3xf32>) -> tensor<5xf32> {
  %plus = arith.constant 0.0 : f32
  %minus = arith.constant -0.0 : f32
  %p = tensor.pad %t low[1] high[0] {
  ^bb0(%y: index):
    tensor.yield %plus : f32
  } : tensor<3xf32> to tensor<4xf32>
  %q = tensor.pad %p low[1] high[0] {
  ^bb0(%y: index):
    tensor.yield %minus : f32
  } : tensor<4xf32> to tensor<5xf32>
  return %q : tensor<5xf32>
}

// -----

// ON: 3
// CHECK-LABEL: @value_by_position(
// CHECK-COUNT-2: tensor.pad
func.func @value_by_position(%t: tensor<3xindex>) -> tensor<5xindex> {
  %p = tensor.pad %t low[0] high[1] {
  ^bb0(%y: index):
    tensor.yield %y : index
  } : tensor<3xindex> to tensor<4xindex>
  %q = tensor.pad %p low[1] high[0] {
  ^bb0(%y: index):
    tensor.yield %y : index
  } : tensor<4xindex> to tensor<5xindex>
  return %q : tensor<5xindex>
}

// -----

// CHECK-LABEL: @negative_amount(
// CHECK: low[%c-1] high[%c-1]
// CHECK: low[1] high[1]
func.func @negative_amount(%t: tensor<3xf32>, %v: f32) -> tensor<?xf32> {
  %less = arith.constant -1 : index
  %p = tensor.pad %t low[%less] high[%less] {
  ^bb0(%y: index):
    tensor.yield %v : f32
  } : tensor<3xf32> to tensor<?xf32>
  %q = tensor.pad %p low[1] high[1] {
  ^bb0(%y: index):
    tensor.yield %v : f32
  } : tensor<?xf32> to tensor<?xf32>
  return %q : tensor<?xf32>
}

// -----

// ON: 3 7 1 true
// ON: 3 7 5 false
// CHECK-LABEL: @cast_in_a_branch(
// CHECK: tensor<3xf32> to tensor<?xf32>
func.func @cast_in_a_branch(%t: tensor<3xf32>, %v: f32, %n: index, %fits: i1) -> f32 {
  %c3 = arith.constant 3 : index
  %p = tensor.pad %t low[0] high[%n] {
  ^bb0(%y: index):
    tensor.yield %v : f32
  } : tensor<3xf32> to tensor<?xf32>
  %r = scf.if %fits -> f32 {
    %four = tensor.cast %p : tensor<?xf32> to tensor<4xf32>
    %twice = arith.addf %four, %four : tensor<4xf32>
    %last = tensor.extract %twice[%c3] : tensor<4xf32>
    scf.yield %last : f32
  } else {
    scf.yield %v : f32
  }
  return %r : f32
}

// -----

// ON: 9x9 7 3 1 2 2
// CHECK-LABEL: @rows_then_columns(
// CHECK-NEXT: tensor.extract_slice %arg0[2, 5] [%arg2, %arg4]
// CHECK-NEXT: tensor.pad {{.*}} nofold low[0, 0] high[%arg3, %arg5]
// CHECK-NOT: tensor.pad
func.func @rows_then_columns(%t: tensor<9x9xf32>, %v: f32, %m: index, %below: index, %n: index, %right: index) -> tensor<4x4xf32> {
  %rows = tensor.extract_slice %t[2, 0] [%m, 9] [1, 1] : tensor<9x9xf32> to tensor<?x9xf32>
  %p = tensor.pad %rows low[0, 0] high[%below, 0] {
  ^bb0(%y: index, %x: index):
    tensor.yield %v : f32
  } : tensor<?x9xf32> to tensor<4x9xf32>
  %tile = tensor.extract_slice %p[0, 5] [4, %n] [1, 1] : tensor<4x9xf32> to tensor<4x?xf32>
  %q = tensor.pad %tile nofold low[0, 0] high[0, %right] {
  ^bb0(%y: index, %x: index):
    tensor.yield %v : f32
  } : tensor<4x?xf32> to tensor<4x4xf32>
  return %q : tensor<4x4xf32>
}

// -----

// ON: 3 7
// CHECK-LABEL: @pad_of_fill(
// CHECK-NOT: tensor.pad
// CHECK: linalg.fill
// CHECK-NEXT: return
func.func @pad_of_fill(%t: tensor<?xf32>, %v: f32) -> tensor<?xf32> {
  %f = linalg.fill ins(%v : f32) outs(%t : tensor<?xf32>) -> tensor<?xf32>
  %p = tensor.pad %f low[1] high[2] {
  ^bb0(%y: index):
    tensor.yield %v : f32
  } : tensor<?xf32> to tensor<?xf32>
  return %p : tensor<?xf32>
}

// -----

// ON: 2 12 7
// CHECK-LABEL: @pad_into_fill(
// CHECK: tensor.insert_slice %arg0 into %{{.*}}[3] [2] [1]
// CHECK-NEXT: tensor.insert_slice %padded into %{{.*}}[2] [4] [2]
func.func @pad_into_fill(%t: tensor<2xf32>, %out: tensor<12xf32>, %v: f32) -> (tensor<12xf32>, tensor<12xf32>) {
  %f = linalg.fill ins(%v : f32) outs(%out : tensor<12xf32>) -> tensor<12xf32>
  %p = tensor.pad %t low[1] high[1] {
  ^bb0(%y: index):
    tensor.yield %v : f32
  } : tensor<2xf32> to tensor<4xf32>
  %dense = tensor.insert_slice %p into %f[2] [4] [1] : tensor<4xf32> into tensor<12xf32>
  %strided = tensor.insert_slice %p into %f[2] [4] [2] : tensor<4xf32> into tensor<12xf32>
  return %dense, %strided : tensor<12xf32>, tensor<12xf32>
}
