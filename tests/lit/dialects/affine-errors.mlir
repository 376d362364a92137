// RUN: padopt %s --split-input-file --verify-diagnostics

func.func @f(%a: index) {
  // expected-error @+1 {{expected 0 dims and 1 symbols}}
  %0 = affine.apply affine_map<()[s0] -> (s0)>(%a)
  return
}

// -----

func.func @f(%a: index) {
  // expected-error @+1 {{with one result}}
  %0 = affine.apply affine_map<(d0) -> (d0, d0)>(%a)
  return
}

// -----

func.func @f(%a: index) {
  // expected-error @+1 {{needs 2 operands}}
  %0 = affine.min affine_map<(d0, d1) -> (d0, d1)>(%a)
  return
}

// -----

func.func @f() {
  affine.for %i = 0 to 4 {
  // expected-error @+1 {{cannot use %i as a symbol}}
  %0 = affine.apply affine_map<()[s0] -> (s0 + 1)>()[%i]
  }
  return
}

// -----

func.func @f() {
  affine.for %i = 0 to 4 {
  // expected-error @+1 {{cannot use %i as an affine symbol}}
  affine.for %j = 0 to %i {
  }
  }
  return
}

// -----

func.func @f(%m: memref<?xindex>) {
  affine.for %i = 0 to 4 {
  %0 = affine.load %m[%i] : memref<?xindex>
  // expected-error @+1 {{cannot use %0 as an affine dim}}
  %1 = affine.load %m[%0] : memref<?xindex>
  }
  return
}

// -----

func.func @f(%m: memref<?xindex>) {
  affine.for %i = 0 to 4 {
  // expected-error @+1 {{cannot use %i as an affine symbol}}
  %1 = affine.load %m[symbol(%i)] : memref<?xindex>
  }
  return
}

// -----

func.func @f(%m: memref<4x4xf32>) {
  // expected-error @+1 {{needs 2 indices}}
  %0 = affine.load %m[0] : memref<4x4xf32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{needs 'min' before it}}
  affine.for %i = 0 to affine_map<() -> (1, 2)>() {
  }
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @+1 {{needs an else region}}
  %0 = affine.if affine_set<() : (0 == 0)>() -> f32 {
    affine.yield %x : f32
  }
  return
}

// -----

func.func @f(%x: f32) {
  affine.for %i = 0 to 4 {
  // expected-error @+1 {{but its parent gives}}
  affine.yield %x : f32
  }
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @+1 {{cannot reduce f32 with addi}}
  %0 = affine.parallel (%i) = (0) to (4) reduce ("addi") -> f32 {
    affine.yield %x : f32
  }
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{a step for each loop}}
  affine.parallel (%i, %j) = (0) to (4, 4) {
  }
  return
}

// -----

func.func @f(%a: index) {
  // expected-error @+1 {{needs a positive basis}}
  %0:2 = affine.delinearize_index %a into (2, 0) : index, index
  return
}

// -----

func.func @f(%a: index) {
  // expected-error @+1 {{a basis element for each index}}
  %0 = affine.linearize_index [%a] by (2, 2) : index
  return
}
