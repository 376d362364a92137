// RUN: padopt %s --split-input-file --pad=4 --verify-equivalence | FileCheck %s

#each = affine_map<(i) -> (i)>

// The added lanes look up element 0, which the real ones show to exist.
// CHECK-LABEL: @gather
// CHECK-NOT: scf.if
// CHECK: linalg.generic {{.*}} : tensor<8xi8>)
// CHECK-NOT: scf.if
func.func @gather(%keys: tensor<5xi8>, %table: tensor<?xf32>, %out: tensor<5xf32>) -> tensor<5xf32> {
  %three = arith.constant 3 : i8
  %r = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%keys : tensor<5xi8>) outs(%out : tensor<5xf32>) {
  ^bb0(%key: i8, %o: f32):
    %low = arith.andi %key, %three : i8
    %i = arith.index_cast %low : i8 to index
    %e = tensor.extract %table[%i] : tensor<?xf32>
    linalg.yield %e : f32
  } -> tensor<5xf32>
  return %r : tensor<5xf32>
}

// -----

#each = affine_map<(i) -> (i)>

// With no real lane, the table may be empty.
// CHECK-LABEL: @gather_of_nothing
// CHECK: scf.if
// CHECK: tensor.extract
func.func @gather_of_nothing(%all: tensor<4xi8>, %table: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %size = affine.min affine_map<()[n] -> (n, 4)>()[%n]
  %keys = tensor.extract_slice %all[0] [%size] [1] : tensor<4xi8> to tensor<?xi8>
  %out = tensor.empty(%size) : tensor<?xf32>
  %one = arith.constant 1 : i8
  %r = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%keys : tensor<?xi8>) outs(%out : tensor<?xf32>) {
  ^bb0(%key: i8, %o: f32):
    %low = arith.andi %key, %one : i8
    %i = arith.index_cast %low : i8 to index
    %e = tensor.extract %table[%i] : tensor<?xf32>
    linalg.yield %e : f32
  } -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// -----

#each = affine_map<(i) -> (i)>
#all = affine_map<(i) -> ()>

// CHECK-LABEL: @argmax
// CHECK: arith.constant 0xFF800000 : f32
// CHECK-NOT: arith.cmpi
func.func @argmax(%x: tensor<5xf32>, %best: tensor<f32>, %at: tensor<index>) -> (tensor<f32>, tensor<index>) {
  %r:2 = linalg.generic {indexing_maps = [#each, #all, #all], iterator_types = ["reduction"]}
      ins(%x : tensor<5xf32>) outs(%best, %at : tensor<f32>, tensor<index>) {
  ^bb0(%e: f32, %b: f32, %a: index):
    %i = linalg.index 0 : index
    %wins = arith.cmpf ogt, %e, %b : f32
    %nb = arith.select %wins, %e, %b : f32
    %na = arith.select %wins, %i, %a : index
    linalg.yield %nb, %na : f32, index
  } -> (tensor<f32>, tensor<index>)
  return %r#0, %r#1 : tensor<f32>, tensor<index>
}

// -----

#both = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>

// Each output is masked along the loop that it reduces. No one value suits both.
// CHECK-LABEL: @rows_and_columns
// CHECK: linalg.index 1
// CHECK: arith.select
// CHECK: linalg.index 0
// CHECK: arith.select
func.func @rows_and_columns(%x: tensor<3x5xf32>, %sums: tensor<3xf32>, %tops: tensor<5xf32>) -> (tensor<3xf32>, tensor<5xf32>) {
  %r:2 = linalg.generic {indexing_maps = [#both, #row, #column], iterator_types = ["reduction", "reduction"]}
      ins(%x : tensor<3x5xf32>) outs(%sums, %tops : tensor<3xf32>, tensor<5xf32>) {
  ^bb0(%e: f32, %s: f32, %t: f32):
    %ns = arith.addf %s, %e : f32
    %nt = arith.maximumf %t, %e : f32
    linalg.yield %ns, %nt : f32, f32
  } -> (tensor<3xf32>, tensor<5xf32>)
  return %r#0, %r#1 : tensor<3xf32>, tensor<5xf32>
}
