// RUN: padopt %s --split-input-file --verify-diagnostics

func @f(%t: tensor<?xf32>) {
  // expected-error @+1 {{needs an output_shape, since the sizes of dims [0, 1] are open}}
  %0 = linalg.tensor_expand_shape %t [[0, 1]] : tensor<?xf32> into tensor<?x?xf32>
  return
}

// -----

func @f(%t: tensor<9xf32>, %x: f32) {
  // expected-error @+1 {{cannot pad tensor<9xf32> to the smaller tensor<4xf32>}}
  %0 = linalg.simple_pad %t pad %x : tensor<9xf32> to tensor<4xf32> pad f32
  return
}

// -----

func @f(%n: index) {
  // expected-error @+1 {{must have the sizes of its result type}}
  %0 = linalg.init_tensor [%n, 2] : tensor<2x?xf32>
  return
}

// -----

func @f(%m: memref<?x?x?xf32>) {
  // expected-error @+1 {{has a negative 'padding', which no op of today has}}
  linalg.conv(%m, %m, %m) {padding = dense<-1> : tensor<1x2xi64>} : memref<?x?x?xf32>, memref<?x?x?xf32>, memref<?x?x?xf32>
  return
}

// -----

// Nothing shows that this file is old, so the slice is a mistake.
func.func @f(%t: tensor<4xf32>) {
  // expected-error @+1 {{out-of-bounds}}
  %0 = tensor.extract_slice %t[2] [3] [1] : tensor<4xf32> to tensor<3xf32>
  return
}

// -----

func @f(%v: vector<4xf32>, %w: vector<2x4xf32>, %n: index) {
  // expected-warning @+1 {{it is read as 'maxnumf', so write 'maximumf'}}
  %0 = vector.reduction <maxf>, %v : vector<4xf32> into f32
  // expected-warning @+1 {{it is read as 'minimumf', so write 'minnumf'}}
  %1 = vector.multi_reduction <minf>, %w, %v [0] : vector<2x4xf32> to vector<4xf32>
  // expected-warning @+1 {{'linalg.range' is not in LLVM 22, and is left as it is}}
  %2 = linalg.range %n : %n : %n : !linalg.range
  return
}

// -----

func @f(%m: memref<?x?x?x?xf32>, %w: memref<?x?xf32>) {
  // expected-warning @+1 {{could drop one in LLVM 13}}
  linalg.pooling_nhwc_max ins(%m, %w : memref<?x?x?x?xf32>, memref<?x?xf32>) outs(%m : memref<?x?x?x?xf32>)
  return
}

// -----

func.func @f(%m: memref<?x?x?x?x?xf32>) {
  %t = bufferization.to_tensor %m : memref<?x?x?x?x?xf32>
  // expected-warning @+1 {{up to LLVM 17 this op took its filter as gfchw}}
  linalg.conv_2d_ngchw_fgchw ins(%m, %m : memref<?x?x?x?x?xf32>, memref<?x?x?x?x?xf32>) outs(%m : memref<?x?x?x?x?xf32>)
  return
}

// -----

func.func @f(%x: f32, %m: memref<f32>) {
  // expected-warning @+1 {{whose 'kind' had other numbers}}
  %0 = "memref.atomic_rmw"(%x, %m) {kind = 3} : (f32, memref<f32>) -> f32
  %1 = "memref.atomic_rmw"(%x, %m) <{kind = 3}> : (f32, memref<f32>) -> f32
  return
}

// -----

// Nothing else shows that this file is old. Each name is reported once.
func.func @f(%m: memref<?xf32>, %n: index) {
  // expected-warning @+1 {{'linalg.range' is not in LLVM 22, and is left as it is}}
  %0 = linalg.range %n : %n : %n : !linalg.range
  %1 = linalg.range %n : %n : %n : !linalg.range
  // expected-warning @+1 {{'linalg.slice' is not in LLVM 22}}
  %2 = linalg.slice %m[%0] : memref<?xf32>, !linalg.range, memref<?xf32>
  // expected-warning @+1 {{'tensor.never_was' is not in LLVM 22}}
  "tensor.never_was"() : () -> ()
  "other.op"() : () -> ()
  return
}

// -----

// A file for another tool is not held to LLVM 22.
func.func @f(%n: index) {
  %0 = linalg.range %n : %n : %n : !linalg.range
  other.op %0
  return
}
