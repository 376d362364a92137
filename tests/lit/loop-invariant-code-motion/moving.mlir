// RUN: padopt %s --split-input-file --loop-invariant-code-motion --verify-equivalence | FileCheck %s

// ON: 3 2 4 7
// ON: 3 0 -4 7
// CHECK-LABEL: @clamped(
// CHECK: %[[HIGH:.*]] = affine.max
// CHECK-NEXT: tensor.pad %arg0 low[1] high[%[[HIGH]]]
// CHECK-NOT: scf.if
// CHECK: scf.for
func.func @clamped(%t: tensor<?xf32>, %trips: index, %more: index, %v: f32) -> tensor<?xf32> {
  %high = affine.min affine_map<(d0) -> (d0, 8)>(%more)
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %trips step %c1 iter_args(%last = %t) -> tensor<?xf32> {
    %p = tensor.pad %t low[1] high[%high] {
  ^bb0(%y: index):
    tensor.yield %v : f32
  } : tensor<?xf32> to tensor<?xf32>
    scf.yield %p : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}

// -----

// ON: 5 2 2 2
// ON: 5 2 0 0
// ON: 5 0 2 0
// ON: 0 0 0 3
// CHECK-LABEL: @guarded_twice(
// CHECK: scf.if
// CHECK-NEXT: scf.if
// CHECK-NEXT: arith.divsi
// CHECK-NEXT: tensor.extract_slice
// CHECK-NOT: scf.if
// CHECK: scf.for
// CHECK-NEXT: scf.for
// CHECK-NEXT: scf.yield
func.func @guarded_twice(%t: tensor<?xf32>, %m: index, %n: index, %by: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %r = scf.for %i = %c0 to %m step %c1 iter_args(%outer = %t) -> tensor<?xf32> {
    %s = scf.for %j = %c0 to %n step %c1 iter_args(%inner = %outer) -> tensor<?xf32> {
      %size = arith.divsi %c8, %by : index
      %part = tensor.extract_slice %t[0] [%size] [1] : tensor<?xf32> to tensor<?xf32>
      scf.yield %part : tensor<?xf32>
    }
    scf.yield %s : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}

// -----

// ON: 6 3
// CHECK-LABEL: @sure_to_run(
// CHECK-NOT: scf.if
// CHECK: arith.divsi
// CHECK-NEXT: scf.for
func.func @sure_to_run(%a: i32, %b: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %c1 step %c1 iter_args(%sum = %a) -> i32 {
    %q = arith.divsi %a, %b : i32
    %next = arith.addi %sum, %q : i32
    scf.yield %next : i32
  }
  return %r : i32
}

// -----

// ON: 4 4 2 1
// ON: 0 4 0 1
// CHECK-LABEL: @forall(
// CHECK: arith.andi
// CHECK-NEXT: scf.if
// CHECK: scf.forall
// CHECK-NEXT: scf.forall.in_parallel
func.func @forall(%t: tensor<?xf32>, %out: tensor<4xf32>, %m: index, %n: index) -> tensor<4xf32> {
  %r = scf.forall (%i, %j) in (%m, %n) shared_outs(%shared = %out) -> tensor<4xf32> {
    %one = tensor.extract_slice %t[2] [1] [1] : tensor<?xf32> to tensor<1xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %one into %shared[%i] [1] [1] : tensor<1xf32> into tensor<4xf32>
    }
  }
  return %r : tensor<4xf32>
}

// -----

// ON: 6 3 2
// ON: 6 0 1
// CHECK-LABEL: @affine_loops(
// CHECK: arith.cmpi slt
// CHECK-NEXT: scf.if
// CHECK-NEXT: arith.divsi
// CHECK: affine.for
// CHECK-NEXT: affine.for
// CHECK-NEXT: arith.addi
func.func @affine_loops(%a: i32, %b: i32, %n: index) -> i32 {
  %r = affine.for %i = 1 to %n iter_args(%outer = %a) -> i32 {
    %s = affine.for %j = 0 to 3 iter_args(%sum = %outer) -> i32 {
      %q = arith.divsi %a, %b : i32
      %next = arith.addi %sum, %q : i32
      affine.yield %next : i32
    }
    affine.yield %s : i32
  }
  return %r : i32
}

// -----

// ON: 6 3
// CHECK-LABEL: @after_a_call_that_returns(
// CHECK: arith.divsi
// CHECK-NEXT: scf.for
func.func @after_a_call_that_returns(%a: i32, %b: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %c1 step %c1 iter_args(%sum = %a) -> i32 {
    %same = func.call @identity(%sum) : (i32) -> i32
    %q = arith.divsi %a, %b : i32
    %next = arith.addi %same, %q : i32
    scf.yield %next : i32
  }
  return %r : i32
}

func.func private @identity(%x: i32) -> i32 {
  return %x : i32
}

// -----

// CHECK-LABEL: @reads_and_unknown_regions(
// CHECK: scf.for
// CHECK-NEXT: memref.load
// CHECK-NEXT: my.kernel
// CHECK-NEXT: arith.negf
func.func @reads_and_unknown_regions(%m: memref<f32>, %n: index, %v: f32) {
  scf.for %i = %n to %n step %n {
    %old = memref.load %m[] : memref<f32>
    my.kernel {
      %minus = arith.negf %v : f32
      my.use %minus, %old
    }
  }
  return
}
