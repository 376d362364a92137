// RUN: padopt %s --split-input-file --verify-diagnostics

func.func @f(%x: f32) {
  // expected-error @+1 {{passes [f32] to successor #0}}
  cf.br ^next(%x : f32)
  ^next:
  return
}

// -----

func.func @f(%c: i1) {
  // expected-error @+1 {{needs two weights}}
  cf.cond_br %c weights([1]), ^next, ^next
  ^next:
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @+1 {{must be an integer}}
  cf.switch %x : f32, [default: ^next]
  ^next:
  return
}
