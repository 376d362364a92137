// RUN: padopt %s --split-input-file --verify-diagnostics

func.func @f(%t: tensor<f32>, %p: f32) {
  // expected-error @+1 {{expected a permutation_map}}
  vector.transfer_read %t[], %p : tensor<f32>, vector<1xf32>
  return
}

// -----

func.func @f(%t: tensor<4xf32>, %i: index, %p: f32) {
  // expected-error @+1 {{needs 1 values in 'in_bounds'}}
  vector.transfer_read %t[%i], %p {in_bounds = [true, true]} : tensor<4xf32>, vector<2xf32>
  return
}

// -----

func.func @f(%t: tensor<4xf32>, %i: index, %p: f32) {
  // expected-error @+1 {{distinct dims or zeros}}
  vector.transfer_read %t[%i], %p {permutation_map = affine_map<(i) -> (i + 1)>} : tensor<4xf32>, vector<2xf32>
  return
}

// -----

func.func @f(%t: tensor<4xf32>, %i: index, %v: vector<2xf32>) {
  // expected-error @+1 {{cannot broadcast}}
  vector.transfer_write %v, %t[%i] {permutation_map = affine_map<(i) -> (0)>} : vector<2xf32>, tensor<4xf32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{only zero sizes}}
  vector.constant_mask [0, 1] : vector<2x2xi1>
  return
}

// -----

func.func @f(%k: vector<2xi1>, %v: vector<4xf32>) {
  // expected-error @+1 {{needs a mask of type vector<4xi1>}}
  vector.mask %k { vector.reduction <add>, %v : vector<4xf32> into f32 } : vector<2xi1> -> f32
  return
}

// -----

func.func @f(%k: vector<2xi1>) {
  // expected-error @+1 {{cannot mask vector.step}}
  vector.mask %k { vector.step : vector<2xindex> } : vector<2xi1> -> vector<2xindex>
  return
}

// -----

func.func @f(%m: memref<4xf32, strided<[2]>>, %i: index) {
  // expected-error @+1 {{stride of 1}}
  vector.load %m[%i] : memref<4xf32, strided<[2]>>, vector<2xf32>
  return
}

// -----

func.func @f(%v: vector<2xf32>) {
  // expected-error @+1 {{cannot broadcast}}
  vector.broadcast %v : vector<2xf32> to vector<2x4xf32>
  return
}

// -----

func.func @f(%v: vector<4xf32>) {
  // expected-error @+1 {{scalable dims}}
  vector.shape_cast %v : vector<4xf32> to vector<2x[2]xf32>
  return
}

// -----

func.func @f(%v: vector<4xf32>) {
  // expected-error @+1 {{as many bits}}
  vector.bitcast %v : vector<4xf32> to vector<4xi8>
  return
}

// -----

func.func @f(%v: vector<2xf32>) {
  // expected-error @+1 {{from -1 to 3}}
  vector.shuffle %v, %v [4] : vector<2xf32>, vector<2xf32>
  return
}

// -----

func.func @f(%v: vector<2xf32>) {
  // expected-error @+1 {{has the position 2}}
  vector.extract %v[2] : f32 from vector<2xf32>
  return
}

// -----

func.func @f(%v: vector<4xf32>) {
  // expected-error @+1 {{out of bounds in dim 0}}
  vector.extract_strided_slice %v {offsets = [3], sizes = [2], strides = [1]} : vector<4xf32> to vector<2xf32>
  return
}

// -----

func.func @f(%v: vector<4xf32>) {
  // expected-error @+1 {{cannot combine}}
  vector.reduction <xor>, %v : vector<4xf32> into f32
  return
}

// -----

func.func @f(%v: vector<2xf32>, %w: vector<4xf32>, %x: f32) {
  // expected-error @+1 {{disagree on the size of d0}}
  vector.contract {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]} %v, %w, %x : vector<2xf32>, vector<4xf32> into f32
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @+1 {{along with a string}}
  vector.print %x : f32 str "text"
  return
}
