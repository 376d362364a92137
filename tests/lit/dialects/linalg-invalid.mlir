// RUN: padopt %s --split-input-file --verify-diagnostics

func.func @f(%w: tensor<4x5xf32>, %a: tensor<4x4xf32>) {
  // expected-error @+1 {{dim 0 of operand #1 must be 5, but is 4}}
  linalg.matmul ins(%w, %a : tensor<4x5xf32>, tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%m: memref<4x4xf32>, %a: tensor<4x4xf32>) {
  // expected-error @+1 {{must work either on tensors or on memrefs}}
  linalg.copy ins(%m : memref<4x4xf32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>) {
  // expected-error @+1 {{must have a result of the type of each output tensor}}
  linalg.copy ins(%a : tensor<4x4xf32>) outs(%a : tensor<4x4xf32>)
  return
}

// -----

func.func @f(%u: tensor<*xf32>, %v: tensor<4xf32>) {
  // expected-error @+1 {{needs operands of known rank}}
  "linalg.copy"(%u, %v) <{operandSegmentSizes = array<i32: 1, 1>}> ({
  ^bb0(%x: f32, %y: f32):
    linalg.yield %x : f32
  }) : (tensor<*xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>) {
  // expected-error @+1 {{takes 2 inputs and 1 output, but has 1 and 1}}
  linalg.matmul ins(%a : tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%v: tensor<4xf32>, %a: tensor<4x4xf32>) {
  // expected-error @+1 {{operand #0 has rank 1}}
  linalg.matmul ins(%v, %a : tensor<4xf32>, tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%i: tensor<4xi32>) {
  // expected-error @+1 {{cannot apply 'exp' to elements of type i32}}
  linalg.exp ins(%i : tensor<4xi32>) outs(%i : tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @f(%s: complex<f32>, %i: tensor<4xi32>) {
  // expected-error @+1 {{fills elements of type i32 with a value of complex<f32>}}
  linalg.fill ins(%s : complex<f32>) outs(%i : tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @f(%v: tensor<4xf32>, %k: tensor<2xf32>) {
  // expected-error @+1 {{dim 0 of operand #0 must be at least 5, but is 4}}
  linalg.conv_1d ins(%v, %k : tensor<4xf32>, tensor<2xf32>) outs(%v : tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%b: tensor<2x4x4xf32>) {
  // expected-error @+1 {{'strides' must be dense i64 elements of shape [1]}}
  linalg.conv_1d_nwc_wcf {strides = dense<1> : tensor<2xi64>} ins(%b, %b : tensor<2x4x4xf32>, tensor<2x4x4xf32>) outs(%b : tensor<2x4x4xf32>) -> tensor<2x4x4xf32>
  return
}

// -----

func.func @f(%v: tensor<4xf32>, %a: tensor<4x4xf32>) {
  // expected-error @+1 {{must transpose or broadcast}}
  linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>] ins(%v, %a : tensor<4xf32>, tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>, %v: tensor<4xf32>) {
  // expected-error @+1 {{indexes only one input}}
  linalg.contract indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n)>, affine_map<(m, n, k) -> (n)>] ins(%a, %v : tensor<4x4xf32>, tensor<4xf32>) outs(%v : tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%m: memref<4x4xf32>) {
  // expected-error @+1 {{must add the product of the inputs to the output}}
  "linalg.matmul"(%m, %m, %m) <{operandSegmentSizes = array<i32: 2, 1>}> ({
  ^bb0(%x: f32, %y: f32, %z: f32):
    linalg.yield %x : f32
  }) : (memref<4x4xf32>, memref<4x4xf32>, memref<4x4xf32>) -> ()
  return
}

// -----

func.func @f(%v: tensor<4xf32>) {
  // expected-error @+1 {{has 2 indexing maps for 1 operands}}
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%v : tensor<4xf32>) {
  ^bb0(%x: f32):
    linalg.yield %x : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @f(%v: tensor<4xf32>) {
  // expected-error @+1 {{has a loop whose size no operand gives}}
  linalg.generic {indexing_maps = [affine_map<(i) -> (i + 1)>], iterator_types = ["parallel"]} outs(%v : tensor<4xf32>) {
  ^bb0(%x: f32):
    linalg.yield %x : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @f(%v: tensor<4xf32>) {
  // expected-error @+1 {{gives a negative index}}
  linalg.generic {indexing_maps = [affine_map<(i) -> (i - 1)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%v : tensor<4xf32>) outs(%v : tensor<4xf32>) {
  ^bb0(%x: f32, %y: f32):
    linalg.yield %x : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @f(%v: tensor<4xf32>) {
  // expected-error @+1 {{an iterator type must be}}
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["sideways"]} outs(%v : tensor<4xf32>) {
  ^bb0(%x: f32):
    linalg.yield %x : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @f(%v: tensor<4xf32>) {
  // expected-error @+1 {{its body must take an element of each operand}}
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%v : tensor<4xf32>) {
  ^bb0(%x: f32, %y: f32):
    linalg.yield %x : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @f(%v: tensor<4xf32>) {
  // expected-error @+3 {{must yield an element of each output}}
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%v : tensor<4xf32>) {
  ^bb0(%x: f32):
    linalg.yield
  } -> tensor<4xf32>
  return
}

// -----

func.func @f(%v: tensor<4xf32>) {
  // expected-error @+3 {{names loop 1, but linalg.generic has 1 loops}}
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%v : tensor<4xf32>) {
  ^bb0(%x: f32):
    %n = linalg.index 1 : index
    linalg.yield %x : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{expects its parent op to be a structured linalg op}}
  linalg.index 0 : index
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>) {
  // expected-error @+1 {{is not a permutation of 2 dims}}
  linalg.transpose ins(%a : tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) permutation = [1, 1]
  return
}

// -----

func.func @f(%w: tensor<4x5xf32>) {
  // expected-error @+1 {{cannot turn the shape}}
  linalg.transpose ins(%w : tensor<4x5xf32>) outs(%w : tensor<4x5xf32>) permutation = [1, 0]
  return
}

// -----

func.func @f(%v: tensor<4xf32>, %a: tensor<4x4xf32>) {
  // expected-error @+1 {{must be distinct dims below 2}}
  linalg.broadcast ins(%v : tensor<4xf32>) outs(%a : tensor<4x4xf32>) dimensions = [2]
  return
}

// -----

func.func @f(%w: tensor<4x5xf32>, %a: tensor<4x4xf32>) {
  // expected-error @+1 {{must have one shape}}
  linalg.map { arith.negf } ins(%w : tensor<4x5xf32>) outs(%a : tensor<4x4xf32>)
  return
}

// -----

func.func @f(%w: tensor<4x5xf32>, %v: tensor<4xf32>) {
  // expected-error @+1 {{cannot reduce dims [0]}}
  linalg.reduce { arith.addf } ins(%w : tensor<4x5xf32>) outs(%v : tensor<4xf32>) dimensions = [0]
  return
}

// -----

func.func @f(%p: tensor<4x2x2xf32>, %w: tensor<4x5xf32>) {
  // expected-error @+1 {{the packed type must be tensor<4x3x2xf32>}}
  linalg.unpack %p inner_dims_pos = [1] inner_tiles = [2] into %w : tensor<4x2x2xf32> -> tensor<4x5xf32>
  return
}

// -----

func.func @f(%w: tensor<4x5xf32>, %q: tensor<4x2x4xf32>) {
  // expected-error @+1 {{needs a 'padding_value'}}
  linalg.pack %w inner_dims_pos = [1] inner_tiles = [4] into %q : tensor<4x5xf32> -> tensor<4x2x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>, %p: tensor<4x2x2xf32>) {
  // expected-error @+1 {{tile sizes must be positive}}
  linalg.pack %a inner_dims_pos = [1] inner_tiles = [0] into %p : tensor<4x4xf32> -> tensor<4x2x2xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf32>) {
  // expected-error @+1 {{has no dim 2}}
  linalg.softmax dimension(2) ins(%a : tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%f: tensor<1x4x4x1xf32>) {
  // expected-error @+1 {{the filter must be 3x3, 3x1 or 1x3}}
  linalg.winograd_filter_transform fmr(F_2_3) ins(%f : tensor<1x4x4x1xf32>) outs(%f : tensor<1x4x4x1xf32>) -> tensor<1x4x4x1xf32>
  return
}

// -----

func.func @f(%m: memref<4x4xf32>) {
  // expected-error @+1 {{attribute 'linalg.memoized_indexing_maps' must be}}
  linalg.conv_2d {linalg.memoized_indexing_maps = []} ins(%m, %m : memref<4x4xf32>, memref<4x4xf32>) outs(%m : memref<4x4xf32>)
  return
}
