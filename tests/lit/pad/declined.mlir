// RUN: padopt %s > %t
// RUN: padopt %s --pad --remarks 2> %t.remarks | diff - %t
// RUN: FileCheck %s < %t.remarks

#each = affine_map<(i) -> (i)>

// CHECK: dim 0 has no static bound [no-static-bound]
// CHECK: the size of dim 0 of %x is not bounded
func.func @unbounded(%x: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.exp ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// CHECK: [not-on-tensors]
func.func @buffers(%x: memref<3xf32>) {
  linalg.exp ins(%x : memref<3xf32>) outs(%x : memref<3xf32>)
  return
}

// CHECK: %x has an encoding{{.*}} [has-encoding]
func.func @encoded(%x: tensor<3xf32, "blocked">, %y: tensor<3xf32>) -> tensor<3xf32> {
  %r = linalg.exp ins(%x : tensor<3xf32, "blocked">) outs(%y : tensor<3xf32>) -> tensor<3xf32>
  return %r : tensor<3xf32>
}

// CHECK: the body holds my.op{{.*}} [unknown-op]
func.func @opaque(%x: tensor<3xf32>) -> tensor<3xf32> {
  %r = linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]} outs(%x : tensor<3xf32>) {
  ^bb0(%e: f32):
    %v = "my.op"(%e) : (f32) -> f32
    linalg.yield %v : f32
  } -> tensor<3xf32>
  return %r : tensor<3xf32>
}

// CHECK: dim 1 has both size 3 and size 4 [sizes-disagree]
func.func @mismatch(%x: tensor<?x3xf32>, %y: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %r = linalg.exp ins(%x : tensor<?x3xf32>) outs(%y : tensor<?x4xf32>) -> tensor<?x4xf32>
  return %r : tensor<?x4xf32>
}

// CHECK: %x is indexed by -d0 + 7{{.*}} [unsupported-map]
func.func @reversed(%x: tensor<8xf32>, %n: index) -> tensor<?xf32> {
  %size = affine.min affine_map<()[n] -> (n, 8)>()[%n]
  %y = tensor.empty(%size) : tensor<?xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (7 - i)>, #each], iterator_types = ["parallel"]}
      ins(%x : tensor<8xf32>) outs(%y : tensor<?xf32>) {
  ^bb0(%e: f32, %o: f32):
    linalg.yield %e : f32
  } -> tensor<?xf32>
  return %r : tensor<?xf32>
}
