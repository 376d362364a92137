// RUN: padopt %s --split-input-file --verify-diagnostics

func.func @f(%s: tensor<4xf32>, %f: f32) {
  // expected-error @+1 {{does not match the inferred type 'tensor<5xf32>'}}
  tensor.pad %s low[1] high[0] { ^bb0(%i: index): tensor.yield %f : f32 } : tensor<4xf32> to tensor<?xf32>
  return
}

// -----

func.func @f(%s: tensor<4xf32>, %f: f32) {
  // expected-error @+1 {{expected 1 low values, got 2}}
  tensor.pad %s low[1, 1] high[0] { ^bb0(%i: index): tensor.yield %f : f32 } : tensor<4xf32> to tensor<5xf32>
  return
}

// -----

func.func @f(%t: tensor<?x4xf32>, %f: f32) {
  // expected-error @+1 {{expected the block to have 2 arguments}}
  tensor.pad %t low[0, 0] high[0, 0] { ^bb0(%i: index): tensor.yield %f : f32 } : tensor<?x4xf32> to tensor<?x4xf32>
  return
}

// -----

func.func @f(%f: f32) {
  // expected-error @+1 {{expected yield type to match}}
  tensor.generate { ^bb0(%i: index): tensor.yield %f : f32 } : tensor<4xi32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{block argument 1 to be an index}}
  tensor.generate { ^bb0(%i: f32): tensor.yield %i : f32 } : tensor<4xf32>
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @+1 {{has 1, expected 0}}
  tensor.empty(%n) : tensor<4xf32>
  return
}

// -----

func.func @f(%s: tensor<4xf32>) {
  // expected-error @+1 {{cast incompatible}}
  tensor.cast %s : tensor<4xf32> to tensor<5xf32>
  return
}

// -----

func.func @f(%s: tensor<4xf32>) {
  // expected-error @+1 {{cast incompatible}}
  tensor.bitcast %s : tensor<4xf32> to tensor<4xi8>
  return
}

// -----

func.func @f(%z: tensor<f32>, %n: index) {
  // expected-error @+1 {{has at least one dim}}
  tensor.dim %z, %n : tensor<f32>
  return
}

// -----

func.func @f(%s: tensor<4xf32>) {
  // expected-error @+1 {{offsets to be non-negative}}
  tensor.extract_slice %s[-1] [1] [1] : tensor<4xf32> to tensor<1xf32>
  return
}

// -----

func.func @f(%s: tensor<4xf32>, %n: index) {
  // expected-error @+1 {{offset 0 is out-of-bounds}}
  tensor.extract_slice %s[4] [%n] [1] : tensor<4xf32> to tensor<?xf32>
  return
}

// -----

func.func @f(%s: tensor<4xf32>) {
  // expected-error @+1 {{runs out-of-bounds: 4 >= 4}}
  tensor.extract_slice %s[0] [3] [2] : tensor<4xf32> to tensor<3xf32>
  return
}

// -----

func.func @f(%s: tensor<4xf32>) {
  // expected-error @+1 {{same element type}}
  tensor.extract_slice %s[0] [2] [1] : tensor<4xf32> to tensor<2xi32>
  return
}

// -----

func.func @f(%s: tensor<4xf32>, %d: tensor<?xf32>) {
  // expected-error @+1 {{or a rank-reduced version}}
  tensor.insert_slice %d into %s[0] [2] [1] : tensor<?xf32> into tensor<4xf32>
  return
}

// -----

func.func @f(%s: tensor<4xf32>) {
  // expected-error @+1 {{expects its parent op}}
  tensor.parallel_insert_slice %s into %s[0] [4] [1] : tensor<4xf32> into tensor<4xf32>
  return
}

// -----

func.func @f(%t: tensor<?x4xf32>, %n: index) {
  // expected-error @+1 {{incorrect number of indices}}
  tensor.extract %t[%n] : tensor<?x4xf32>
  return
}

// -----

func.func @f(%f: f32) {
  // expected-error @+1 {{needs 2 elements}}
  tensor.from_elements %f : tensor<2xf32>
  return
}

// -----

func.func @f(%t: tensor<?x4xf32>) {
  // expected-error @+1 {{contiguous groups}}
  tensor.collapse_shape %t [[1, 0]] : tensor<?x4xf32> into tensor<?xf32>
  return
}

// -----

func.func @f(%t: tensor<?x4xf32>) {
  // expected-error @+1 {{to be dynamic}}
  tensor.collapse_shape %t [[0, 1]] : tensor<?x4xf32> into tensor<8xf32>
  return
}

// -----

func.func @f(%s: tensor<4xf32>) {
  // expected-error @+1 {{of size 6}}
  tensor.expand_shape %s [[0, 1]] output_shape [2, 3] : tensor<4xf32> into tensor<2x3xf32>
  return
}

// -----

func.func @f(%s: tensor<4xf32>, %sh: tensor<2xi32>) {
  // expected-error @+1 {{same number of elements}}
  tensor.reshape %s(%sh) : (tensor<4xf32>, tensor<2xi32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%s: tensor<4xf32>) {
  // expected-error @+1 {{size mismatch along dim 0}}
  tensor.concat dim(0) %s, %s : (tensor<4xf32>, tensor<4xf32>) -> tensor<7xf32>
  return
}

// -----

func.func @f(%s: tensor<4xf32>) {
  // expected-error @+1 {{cannot join along dim 1}}
  tensor.concat dim(1) %s : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%s: tensor<4xf32>, %at: tensor<3x1xindex>) {
  // expected-error @+1 {{in increasing order}}
  tensor.gather %s[%at] gather_dims([1]) : (tensor<4xf32>, tensor<3x1xindex>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%s: tensor<4xf32>, %at: tensor<3x1xindex>) {
  // expected-error @+1 {{expected type tensor<3x1xf32> or tensor<3xf32>}}
  tensor.gather %s[%at] gather_dims([0]) : (tensor<4xf32>, tensor<3x1xindex>) -> tensor<4xf32>
  return
}
