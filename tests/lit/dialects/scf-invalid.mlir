// RUN: padopt %s --split-input-file --verify-diagnostics

func.func @f(%n: index, %f: f32) {
  // expected-error @+1 {{the yielded values}}
  scf.for %i = %n to %n step %n iter_args(%a = %f) -> f32 { scf.yield %n : index }
  return
}

// -----

func.func @f(%n: index, %f: f32) {
  // expected-error @+1 {{1 loop-carried values, but 2 types}}
  scf.for %i = %n to %n step %n iter_args(%a = %f) -> (f32, f32) { scf.yield %a : f32 }
  return
}

// -----

func.func @f(%c: i1, %f: f32) {
  // expected-error @+1 {{must have an else block}}
  scf.if %c -> f32 { scf.yield %f : f32 }
  return
}

// -----

func.func @f(%c: i1, %f: f32) {
  // expected-error @+1 {{the yielded values}}
  scf.if %c { scf.yield %f : f32 }
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{expected 2 upper bound values}}
  scf.forall (%i, %j) in (4) { }
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{must match op rank}}
  scf.forall (%i, %j) in (4, 4) { } {mapping = [#gpu.thread<x>]}
  return
}

// -----

func.func @f(%s: tensor<4xf32>) {
  // expected-error @+1 {{only insert into a shared output}}
  scf.forall (%i) in (4) { scf.forall.in_parallel { tensor.parallel_insert_slice %s into %s[0] [4] [1] : tensor<4xf32> into tensor<4xf32> } }
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{not tensor.empty}}
  scf.forall (%i) in (4) { scf.forall.in_parallel { %e = tensor.empty() : tensor<f32> } }
  return
}

// -----

func.func @f(%n: index) {
  %zero = arith.constant 0 : index
  // expected-error @+1 {{must be positive}}
  scf.parallel (%i) = (%n) to (%n) step (%zero) { }
  return
}

// -----

func.func @f(%n: index, %f: f32) {
  // expected-error @+1 {{the reduced values}}
  scf.parallel (%i) = (%n) to (%n) step (%n) init (%f) -> f32 { }
  return
}

// -----

func.func @f(%c: i1) {
  // expected-error @+1 {{the values after the condition}}
  scf.while : () -> f32 { scf.condition(%c) } do { scf.yield }
  return
}

// -----

func.func @f(%f: f32) {
  // expected-error @+1 {{the yielded values}}
  scf.execute_region { scf.yield %f : f32 }
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @+1 {{duplicate case}}
  scf.index_switch %n case 1 { scf.yield } case 1 { scf.yield } default { }
  return
}
