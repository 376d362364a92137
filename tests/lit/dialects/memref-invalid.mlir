// RUN: padopt %s --split-input-file --verify-diagnostics

func.func @f() {
  // expected-error @+1 {{needs 2 symbols}}
  memref.alloc() : memref<2xf32, strided<[?], offset: ?>>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{power of two}}
  memref.alloc() {alignment = 3} : memref<2xf32>
  return
}

// -----

func.func @f(%m: memref<2xf32>) {
  // expected-error @+1 {{needs 1 indices}}
  memref.load %m[] : memref<2xf32>
  return
}

// -----

func.func @f(%m: memref<2xf32>, %d: memref<3xf32>) {
  // expected-error @+1 {{needs the same shape}}
  memref.copy %m, %d : memref<2xf32> to memref<3xf32>
  return
}

// -----

func.func @f(%m: memref<f32>, %i: index) {
  // expected-error @+1 {{at least one dim}}
  memref.dim %m, %i : memref<f32>
  return
}

// -----

func.func @f(%m: memref<2xf32>) {
  // expected-error @+1 {{incompatible layouts}}
  memref.cast %m : memref<2xf32> to memref<2xf32, strided<[2]>>
  return
}

// -----

func.func @f(%m: memref<2xf32>) {
  // expected-error @+1 {{same memory space}}
  memref.cast %m : memref<2xf32> to memref<2xf32, 1>
  return
}

// -----

func.func @f(%m: memref<2xf32>) {
  // expected-error @+1 {{only the memory space}}
  memref.memory_space_cast %m : memref<2xf32> to memref<?xf32, 1>
  return
}

// -----

func.func @f(%m: memref<4x4xf32>) {
  // expected-error @+1 {{memref<2x2xf32, strided<[4, 1], offset: 4>>}}
  memref.subview %m[1, 0] [2, 2] [1, 1] : memref<4x4xf32> to memref<2x2xf32>
  return
}

// -----

func.func @f(%m: memref<4xf32>) {
  // expected-error @+1 {{out-of-bounds}}
  memref.subview %m[0] [5] [1] : memref<4xf32> to memref<5xf32>
  return
}

// -----

func.func @f(%m: memref<4xf32>) {
  // expected-error @+1 {{has 1 as its offset}}
  memref.reinterpret_cast %m to offset: [1], sizes: [2], strides: [1] : memref<4xf32> to memref<2xf32>
  return
}

// -----

func.func @f(%m: memref<2x2xf32, strided<[4, 1]>>) {
  // expected-error @+1 {{not contiguous}}
  memref.collapse_shape %m [[0, 1]] : memref<2x2xf32, strided<[4, 1]>> into memref<4xf32, strided<[1]>>
  return
}

// -----

func.func @f(%m: memref<4xf32, strided<[2]>>) {
  // expected-error @+1 {{strided<[4, 2]>}}
  memref.expand_shape %m [[0, 1]] output_shape [2, 2] : memref<4xf32, strided<[2]>> into memref<2x2xf32>
  return
}

// -----

func.func @f(%m: memref<2x3xf32>) {
  // expected-error @+1 {{strided<[1, 3]>}}
  memref.transpose %m (i, j) -> (j, i) : memref<2x3xf32> to memref<3x2xf32>
  return
}

// -----

func.func @f(%m: memref<8xi8>, %i: index) {
  // expected-error @+1 {{identity layout}}
  memref.view %m[%i][] : memref<8xi8> to memref<2xf32, strided<[2]>>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{does not reference a valid global}}
  memref.get_global @missing : memref<2xf32>
  return
}

// -----

func.func @f(%m: memref<f32>, %x: f32) {
  // expected-error @+1 {{cannot apply 'addi'}}
  memref.atomic_rmw addi %x, %m[] : (f32, memref<f32>) -> f32
  return
}

// -----

func.func @f(%m: memref<f32>, %i: index) {
  // expected-error @+1 {{both stride operands or neither}}
  memref.dma_start %m[], %m[], %i, %m[], %i : memref<f32>, memref<f32>, memref<f32>
  return
}
