// RUN: padopt %s | %expect
// RUN: padopt %s --mlir-print-op-generic | padopt | %expect

module {
  memref.global "private" constant @table : memref<2xi32> = dense<[1, 2]> {alignment = 64 : i64}
  memref.global @scratch : memref<4xf32> = uninitialized
  memref.global "private" @outside : memref<f32>
  func.func @globals() {
    %0 = memref.get_global @table : memref<2xi32> {tag}
    return
  }
}

func.func @buffers(%n: index, %u: memref<*xf32>) {
  %0 = memref.alloc(%n) {alignment = 16} : memref<?x4xf32>
  %1 = memref.alloca()[%n] : memref<2x4xf32, strided<[4, 1], offset: ?>>
  %2 = memref.alloc()[%n] : memref<4xf32, affine_map<(i)[s] -> (i + s)>, 1>
  %3 = memref.load %0[%n, %n] {nontemporal = true, alignment = 4} : memref<?x4xf32>
  memref.store %3, %0[%n, %n] {nontemporal = false} : memref<?x4xf32>
  memref.copy %0, %1 : memref<?x4xf32> to memref<2x4xf32, strided<[4, 1], offset: ?>>
  %4 = memref.dim {tag} %0, %n : memref<?x4xf32>
  %5 = memref.rank %u : memref<*xf32>
  memref.dealloc %0 : memref<?x4xf32>
  return
}

func.func @casts(%m: memref<2x4xf32>, %n: index) {
  %0 = memref.cast %m : memref<2x4xf32> to memref<?x4xf32, strided<[?, 1], offset: ?>>
  %1 = memref.cast %m : memref<2x4xf32> to memref<*xf32>
  %2 = memref.memory_space_cast %m : memref<2x4xf32> to memref<2x4xf32, 3>
  %3 = memref.reinterpret_cast %m to offset: [1], sizes: [%n, 2], strides: [2, %n] : memref<2x4xf32> to memref<?x2xf32, strided<[2, ?], offset: 1>>
  %4 = memref.transpose %m (i, j) -> (j, i) {tag} : memref<2x4xf32> to memref<4x2xf32, strided<[1, 4]>>
  return
}

func.func @subviews(%m: memref<8x4xf32>, %a: memref<4x4xf32, affine_map<(i, j)[s] -> (i * 8 + j + s)>>, %n: index) {
  %0 = memref.subview %m[1, 2] [3, 2] [2, 1] : memref<8x4xf32> to memref<3x2xf32, strided<[8, 1], offset: 6>>
  %1 = memref.subview %m[%n, 0] [1, %n] [1, 1] : memref<8x4xf32> to memref<?xf32, strided<[1], offset: ?>>
  %2 = memref.subview %m[0, 0] [2, 4] [1, 1] : memref<8x4xf32> to memref<2x4xf32>
  %3 = memref.subview %a[0, 1] [1, 1] [1, %n] : memref<4x4xf32, affine_map<(i, j)[s] -> (i * 8 + j + s)>> to memref<1xf32, strided<[8], offset: ?>>
  return
}

func.func @reshapes(%m: memref<?x4xf32>, %s: memref<2x4x1xf32, strided<[8, 2, 1], offset: 3>>, %shape: memref<1xi32>, %bytes: memref<64xi8>, %n: index) {
  %0 = memref.expand_shape %m [[0, 1], [2]] output_shape [%n, 2, 4] : memref<?x4xf32> into memref<?x2x4xf32>
  %1 = memref.collapse_shape %m [[0, 1]] : memref<?x4xf32> into memref<?xf32>
  %2 = memref.collapse_shape %s [[0, 1, 2]] : memref<2x4x1xf32, strided<[8, 2, 1], offset: 3>> into memref<8xf32, strided<[2], offset: 3>>
  %3 = memref.expand_shape %2 [[0, 1]] output_shape [2, 4] : memref<8xf32, strided<[2], offset: 3>> into memref<2x4xf32, strided<[8, 2], offset: 3>>
  %4 = memref.reshape %m(%shape) : (memref<?x4xf32>, memref<1xi32>) -> memref<?xf32>
  %5 = memref.view %bytes[%n][%n] : memref<64xi8> to memref<?x2xf32>
  return
}

func.func @storage(%m: memref<2x4xf32>, %v: memref<4xf32>, %z: memref<f32>, %n: index) {
  %0 = memref.assume_alignment %m, 16 : memref<2x4xf32>
  %1:2 = memref.distinct_objects %m, %v : memref<2x4xf32>, memref<4xf32>
  %2 = memref.extract_aligned_pointer_as_index %m : memref<2x4xf32> -> index {tag}
  %3:6 = memref.extract_strided_metadata %m : memref<2x4xf32> -> memref<f32>, index, index, index, index, index
  %4:2 = memref.extract_strided_metadata %z : memref<f32> -> memref<f32>, index
  %5 = memref.realloc %v(%3#5) {alignment = 8} : memref<4xf32> to memref<?xf32>
  %6 = memref.realloc %5 : memref<?xf32> to memref<2xf32>
  return
}

func.func @scopes(%n: index) {
  memref.alloca_scope {
    %0 = memref.alloca() : memref<f32>
  } {tag}
  %1 = memref.alloca_scope -> (index) {
    memref.alloca_scope.return %n : index
  }
  return
}

func.func @hardware(%m: memref<4xf32>, %d: memref<2x2xf32, 1>, %tag: memref<1xi32>, %n: index, %x: f32, %i: i32) {
  %0 = memref.atomic_rmw maximumf %x, %m[%n] : (f32, memref<4xf32>) -> f32
  %1 = memref.atomic_rmw xori %i, %tag[%n] : (i32, memref<1xi32>) -> i32
  %2 = memref.generic_atomic_rmw %m[%n] : memref<4xf32> {
  ^bb0(%old: f32):
    memref.atomic_yield %old : f32
  } {tag}
  memref.dma_start %m[%n], %d[%n, %n], %n, %tag[%n] : memref<4xf32>, memref<2x2xf32, 1>, memref<1xi32>
  memref.dma_start %m[%n], %d[%n, %n], %n, %tag[%n], %n, %n : memref<4xf32>, memref<2x2xf32, 1>, memref<1xi32>
  memref.dma_wait %tag[%n], %n : memref<1xi32>
  memref.prefetch %m[%n], write, locality<2>, data : memref<4xf32>
  memref.prefetch %m[%n], read, locality<0>, instr : memref<4xf32>
  return
}
