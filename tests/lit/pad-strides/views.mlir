// RUN: padopt %s --pad-strides='skew=4 memory-space=3' --keep-names --verify-equivalence | grep -v // | FileCheck %s

// CHECK: %tile_padded = memref.alloc() : memref<8x33xf32, 3>
// CHECK-NEXT: %tile = memref.subview %tile_padded[0, 0] [8, 32] [1, 1] : {{.*}} to memref<8x32xf32, strided<[33, 1]>, 3>
// CHECK-NEXT: memref.copy %in, %tile
// CHECK-NEXT: %column = memref.subview %tile[0, 5] [8, 1] [1, 1] : {{.*}} to memref<8xf32, strided<[33], offset: 5>, 3>
// CHECK-NEXT: memref.copy %column, %out
// CHECK-NEXT: memref.dealloc %tile_padded
func.func @column(%in: memref<8x32xf32>, %out: memref<8xf32>) {
  %tile = memref.alloc() : memref<8x32xf32, 3>
  memref.copy %in, %tile : memref<8x32xf32> to memref<8x32xf32, 3>
  %column = memref.subview %tile[0, 5] [8, 1] [1, 1] : memref<8x32xf32, 3> to memref<8xf32, strided<[32], offset: 5>, 3>
  memref.copy %column, %out : memref<8xf32, strided<[32], offset: 5>, 3> to memref<8xf32>
  memref.dealloc %tile : memref<8x32xf32, 3>
  return
}
