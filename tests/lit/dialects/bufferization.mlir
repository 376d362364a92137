// RUN: padopt %s | %expect
// RUN: padopt %s --mlir-print-op-generic | padopt | %expect

func.func @alloc_tensor(%n: index, %t: tensor<?x4xf32>) {
  %0 = bufferization.alloc_tensor() : tensor<2x4xf32>
  %1 = bufferization.alloc_tensor(%n) size_hint = %n {memory_space = 1 : i64} : tensor<?x4xf32>
  %2 = bufferization.alloc_tensor() copy(%t) size_hint = %n : tensor<?x4xf32>
  bufferization.dealloc_tensor %2 : tensor<?x4xf32>
  return
}

func.func @materialize(%t: tensor<?x4xf32>, %d: tensor<3x4xf32>, %m: memref<3x?xf32>) {
  %0 = bufferization.materialize_in_destination %t in %d : (tensor<?x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  bufferization.materialize_in_destination %t in restrict writable %m {tag} : (tensor<?x4xf32>, memref<3x?xf32>) -> ()
  return
}

func.func @convert(%t: tensor<?x4xf32>, %u: memref<*xi8>) {
  %0 = bufferization.to_buffer %t : tensor<?x4xf32> to memref<?x4xf32, strided<[?, 1], offset: ?>, 2>
  %1 = bufferization.to_buffer %t read_only : tensor<?x4xf32> to memref<?x4xf32>
  %2 = bufferization.to_tensor %1 restrict writable {tag} : memref<?x4xf32> to tensor<?x4xf32>
  %3 = bufferization.to_tensor %u : memref<*xi8> to tensor<*xi8>
  return
}

func.func @own(%m: memref<2xf32>, %u: memref<*xi8>, %c: i1) {
  %0 = bufferization.clone %m : memref<2xf32> to memref<?xf32>
  %1:2 = bufferization.dealloc (%0 : memref<?xf32>) if (%c) retain (%m, %u : memref<2xf32>, memref<*xi8>) {tag}
  %2 = bufferization.dealloc retain (%m : memref<2xf32>)
  bufferization.dealloc (%m, %u : memref<2xf32>, memref<*xi8>) if (%c, %2)
  bufferization.dealloc
  return
}
