// RUN: padopt %s --split-input-file --verify-diagnostics

func.func @f() {
  // expected-error @+1 {{signless integer type}}
  %0 = arith.constant 1 : ui8
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{an integer, a float or elements}}
  %0 = arith.constant "one" : i8
  return
}

// -----

func.func @f(%a: f32) {
  // expected-error @+1 {{must be a signless integer or index}}
  %0 = arith.addi %a, %a : f32
  return
}

// -----

func.func @f(%a: f32) {
  // expected-error @+1 {{one of: reassoc}}
  %0 = arith.addf %a, %a fastmath<quick> : f32
  return
}

// -----

func.func @f(%a: i8) {
  // expected-error @+1 {{must cast to a wider type}}
  %0 = arith.extsi %a : i8 to i8
  return
}

// -----

func.func @f(%a: f16) {
  // expected-error @+1 {{must cast to a narrower type}}
  %0 = arith.truncf %a : f16 to bf16
  return
}

// -----

func.func @f(%a: i8) {
  // expected-error @+1 {{between index and an integer}}
  %0 = arith.index_cast %a : i8 to i32
  return
}

// -----

func.func @f(%a: i8) {
  // expected-error @+1 {{of the same width}}
  %0 = arith.bitcast %a : i8 to f16
  return
}

// -----

func.func @f(%a: tensor<2xi8>) {
  // expected-error @+1 {{nothing but the element type}}
  %0 = arith.sitofp %a : tensor<2xi8> to tensor<?xf32>
  return
}

// -----

func.func @f(%c: vector<2xi1>, %a: f32) {
  // expected-error @+1 {{cannot choose the elements}}
  %0 = arith.select %c, %a, %a : vector<2xi1>, f32
  return
}

// -----

func.func @f(%a: f32, %n: vector<2xi8>) {
  // expected-error @+1 {{nothing but the element type}}
  %0 = math.fpowi %a, %n : f32, vector<2xi8>
  return
}

// -----

func.func @f(%a: index) {
  // expected-error @+1 {{between index and an integer}}
  %0 = index.casts %a : index to index
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{two numbers of type f32}}
  %0 = complex.constant [1.0, 2.0] : complex<f32>
  return
}
