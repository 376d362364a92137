// RUN: padopt %s --transform-interpreter --erase-schedule | %expect

func.func @empties(%n: index, %m: index) -> (tensor<2x3x?x7xf32>, tensor<6x?xf32>, tensor<5x?x?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?x?xf32>) {
  %0 = tensor.empty(%n) : tensor<6x?xf32>
  %1 = tensor.expand_shape %0 [[0, 1], [2, 3]] output_shape [2, 3, %m, 7] : tensor<6x?xf32> into tensor<2x3x?x7xf32>
  %2 = tensor.empty(%n) : tensor<2x3x?x7xf32>
  %3 = tensor.collapse_shape %2 [[0, 1], [2, 3]] : tensor<2x3x?x7xf32> into tensor<6x?xf32>
  %4 = tensor.empty(%n, %m) : tensor<5x?x?xf32>
  %5 = tensor.empty(%m, %m) : tensor<5x?x?xf32>
  %6 = tensor.concat dim(1) %4, %5 : (tensor<5x?x?xf32>, tensor<5x?x?xf32>) -> tensor<5x?x?xf32>
  %7 = tensor.extract_slice %0[0, 0] [1, %m] [1, 1] : tensor<6x?xf32> to tensor<?xf32>
  %e = tensor.empty(%n, %m) : tensor<?x?xf32>
  %8 = tensor.collapse_shape %e [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %s = tensor.empty() : tensor<2x3xf32>
  %9 = tensor.concat dim(1) %s, %s : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<?x?xf32>
  return %1, %3, %6, %7, %8, %9 : tensor<2x3x?x7xf32>, tensor<6x?xf32>, tensor<5x?x?xf32>, tensor<?xf32>, tensor<?xf32>, tensor<?x?xf32>
}
func.func @slices(%t: tensor<?x?x?xf32>, %i: index, %j: index, %v: vector<4x2xf32>, %w: tensor<4x2xf32>, %x: tensor<?xf32>, %y: tensor<?xf32>) -> (vector<4xf32>, tensor<?x?x?xf32>, tensor<?x?x?xf32>, tensor<2xf32>) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %z = arith.constant 0.0 : f32
  %0 = tensor.extract_slice %t[%i, 2, %j] [%j, 1, 9] [1, 1, 1] : tensor<?x?x?xf32> to tensor<?x9xf32>
  %1 = vector.transfer_read %0[%j, %c3], %z {in_bounds = [true], permutation_map = affine_map<(a, b) -> (a)>} : tensor<?x9xf32>, vector<4xf32>
  %2 = vector.transfer_write %v, %w[%c0, %c0] {in_bounds = [true, true]} : vector<4x2xf32>, tensor<4x2xf32>
  %3 = tensor.insert_slice %2 into %t[%i, 2, %j] [4, 1, 2] [1, 1, 1] : tensor<4x2xf32> into tensor<?x?x?xf32>
  %4 = tensor.insert_slice %x into %y[%j] [%i] [1] : tensor<?xf32> into tensor<?xf32>
  %5 = tensor.insert_slice %4 into %t[%i, 2, %j] [1, %i, 1] [1, 1, 1] : tensor<?xf32> into tensor<?x?x?xf32>
  %6 = tensor.extract_slice %x[%i][4][1] : tensor<?xf32> to tensor<4xf32>
  %7 = tensor.extract_slice %6[1][2][1] : tensor<4xf32> to tensor<2xf32>
  return %1, %3, %5, %7 : vector<4xf32>, tensor<?x?x?xf32>, tensor<?x?x?xf32>, tensor<2xf32>
}
// Each of these would read or write other elements if it were folded.
func.func @not_folded(%t: tensor<?xf32>, %v: vector<4xf32>, %w: tensor<6xf32>, %x: tensor<2xf32>, %z: f32) -> (vector<4xf32>, vector<4xf32>, tensor<?xf32>, tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %short = tensor.extract_slice %t[1] [3] [1] : tensor<?xf32> to tensor<3xf32>
  %padded = vector.transfer_read %short[%c0], %z : tensor<3xf32>, vector<4xf32>
  %sparse = tensor.extract_slice %t[1] [4] [2] : tensor<?xf32> to tensor<4xf32>
  %strided = vector.transfer_read %sparse[%c0], %z {in_bounds = [true]} : tensor<4xf32>, vector<4xf32>
  %partly = vector.transfer_write %v, %w[%c0] {in_bounds = [true]} : vector<4xf32>, tensor<6xf32>
  %written = tensor.insert_slice %partly into %t[1] [6] [1] : tensor<6xf32> into tensor<?xf32>
  %inner = tensor.insert_slice %x into %w[0] [2] [1] : tensor<2xf32> into tensor<6xf32>
  %outer = tensor.insert_slice %inner into %t[1] [6] [1] : tensor<6xf32> into tensor<?xf32>
  return %padded, %strided, %written, %outer : vector<4xf32>, vector<4xf32>, tensor<?xf32>, tensor<?xf32>
}
// The loop keeps the size of its first tensor, and not that of its second.
func.func @loops(%a: tensor<?xf32>, %z: f32) -> (index, index) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %r:2 = scf.for %i = %c0 to %c16 step %c4 iter_args(%kept = %a, %grown = %a) -> (tensor<?xf32>, tensor<?xf32>) {
    %size = affine.min affine_map<(i) -> (16 - i, 4)>(%i)
    %m = tensor.dim %kept, %c0 : tensor<?xf32>
    %n = tensor.dim %grown, %c0 : tensor<?xf32>
    "my.use"(%size, %m, %n) : (index, index, index) -> ()
    %next = tensor.insert %z into %kept[%i] : tensor<?xf32>
    %longer = tensor.concat dim(0) %grown, %a : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    scf.yield %next, %longer : tensor<?xf32>, tensor<?xf32>
  }
  %m = tensor.dim %r#0, %c0 : tensor<?xf32>
  %n = tensor.dim %r#1, %c0 : tensor<?xf32>
  return %m, %n : index, index
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %f = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %f {
      transform.apply_patterns.tensor.fold_tensor_empty
      transform.apply_patterns.tensor.fold_tensor_subset_ops
      transform.apply_patterns.scf.for_loop_canonicalization
    } : !transform.any_op
    transform.yield
  }
}
