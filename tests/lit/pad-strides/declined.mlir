// RUN: padopt %s --pad-strides='64 max-bytes=300' --remarks -o /dev/null 2>&1 | grep remark: | FileCheck %s

// CHECK: rows not padded: memref.collapse_shape merges the padded dim with another
func.func @flattened() {
  %m = memref.alloca() : memref<4x10xf32>
  %flat = memref.collapse_shape %m [[0, 1]] : memref<4x10xf32> into memref<40xf32>
  return
}

// CHECK-NEXT: rows not padded: vector.load may run from one row into the next
func.func @any_column(%i: index) -> vector<4xf32> {
  %m = memref.alloca() : memref<4x10xf32>
  %v = vector.load %m[%i, %i] : memref<4x10xf32>, vector<4xf32>
  return %v : vector<4xf32>
}

// CHECK-NEXT: rows not padded: the buffers would take 320 bytes, over 300
func.func @too_large() {
  %m = memref.alloca() : memref<5x10xf32>
  return
}
