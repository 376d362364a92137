// RUN: padopt %s --split-input-file --verify-diagnostics

func.func @f() {
  // expected-error @+1 {{needs 1 dynamic sizes}}
  bufferization.alloc_tensor() : tensor<?xf32>
  return
}

// -----

func.func @f(%t: tensor<?xf32>, %n: index) {
  // expected-error @+1 {{cannot have dynamic sizes}}
  bufferization.alloc_tensor(%n) copy(%t) : tensor<?xf32>
  return
}

// -----

func.func @f(%t: tensor<2xf32>, %m: memref<2xf32>) {
  // expected-error @+1 {{must be 'writable'}}
  bufferization.materialize_in_destination %t in %m : (tensor<2xf32>, memref<2xf32>) -> ()
  return
}

// -----

func.func @f(%t: tensor<2xf32>, %d: tensor<3xf32>) {
  // expected-error @+1 {{incompatible shapes}}
  bufferization.materialize_in_destination %t in %d : (tensor<2xf32>, tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%t: tensor<2xf32>) {
  // expected-error @+1 {{must have one result}}
  bufferization.materialize_in_destination %t in %t : (tensor<2xf32>, tensor<2xf32>) -> ()
  return
}

// -----

func.func @f(%m: memref<2xf32>) {
  // expected-error @+1 {{needs the same shape}}
  bufferization.to_tensor %m : memref<2xf32> to tensor<?xf32>
  return
}

// -----

func.func @f(%t: tensor<2xf32>) {
  // expected-error @+1 {{needs the same element type}}
  bufferization.to_buffer %t : tensor<2xf32> to memref<2xi32>
  return
}

// -----

func.func @f(%m: memref<2xf32>, %c: i1) {
  // expected-error @+1 {{one condition for each}}
  bufferization.dealloc (%m : memref<2xf32>) if (%c, %c)
  return
}

// -----

func.func @f(%m: memref<2xf32>) {
  // expected-error @+1 {{one result for each}}
  "bufferization.dealloc"(%m) <{operandSegmentSizes = array<i32: 0, 0, 1>}> : (memref<2xf32>) -> ()
  return
}
