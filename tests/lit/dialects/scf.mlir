// Every op of the scf dialect, in both forms and from one to the other.
// RUN: padopt %s | %expect
// RUN: padopt %s --mlir-print-op-generic | padopt | %expect

func.func @for_and_if(%n: index, %i: i32, %c: i1, %f: f32) {
  scf.for %j = %n to %n step %n {
  }
  scf.for unsigned %j = %i to %i step %i : i32 {
    scf.yield
  } {tag}
  %0 = scf.for %j = %i to %i step %i iter_args(%a = %f) -> f32 : i32 {
    scf.yield {tag} %a : f32
  }
  %1:2 = scf.for %j = %n to %n step %n iter_args(%a = %f, %b = %n) -> (f32, index) {
    scf.yield %a, %j : f32, index
  }
  scf.if %c {
  }
  scf.if %c {
  } else {
  } {tag}
  %2 = scf.if %c -> f32 {
    scf.yield %f : f32
  } else {
    scf.yield %0 : f32
  }
  return
}

func.func @forall(%t: tensor<?x4xf32>, %n: index) {
  scf.forall (%a, %b) in (%n, 4) {
  } {mapping = [#gpu.thread<x>, #gpu.thread<y>], tag}
  scf.forall (%a) = (0) to (4) step (1) {
  }
  scf.forall () in () {
  }
  %0:2 = scf.forall (%a) = (%n) to (4) step (2) shared_outs(%p = %t, %q = %t) -> (tensor<?x4xf32>, tensor<?x4xf32>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %t into %q[%a, 0] [%n, 4] [1, 1] : tensor<?x4xf32> into tensor<?x4xf32>
    } {tag}
  }
  %1 = scf.forall (%a) in (4) shared_outs(%q = %t) -> tensor<?x4xf32> {
  }
  return
}

func.func @parallel(%n: index, %f: f32) {
  scf.parallel (%a, %b) = (%n, %n) to (%n, %n) step (%n, %n) {
  } {tag}
  %0:2 = scf.parallel (%a) = (%n) to (%n) step (%n) init (%f, %n) -> (f32, index) {
    scf.reduce(%f, %a : f32, index) {
    ^bb0(%u: f32, %v: f32):
      scf.reduce.return %u : f32
    }, {
    ^bb0(%u: index, %v: index):
      scf.reduce.return %v : index
    } {tag}
  }
  return
}

func.func @while(%n: index, %c: i1, %f: f32) {
  %0 = scf.while (%a = %f) : (f32) -> index {
    scf.condition(%c) {tag} %n : index
  } do {
  ^bb0(%b: index):
    scf.yield %f : f32
  } attributes {tag}
  scf.while : () -> () {
    scf.condition(%c)
  } do {
    scf.yield
  }
  return
}

func.func @regions(%n: index, %f: f32) {
  scf.execute_region no_inline {
    scf.yield
  } {tag}
  %0 = scf.execute_region -> f32 {
    scf.yield %f : f32
  ^unreached:
    scf.yield %f : f32
  }
  scf.index_switch %n {tag}
  case 1 {
    scf.yield
  }
  case -2 {
    scf.yield
  }
  default {
  }
  %1:2 = scf.index_switch %n -> f32, index
  default {
    scf.yield %f, %n : f32, index
  }
  return
}
