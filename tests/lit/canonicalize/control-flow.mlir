// RUN: padopt %s --split-input-file --canonicalize --verify-equivalence | FileCheck %s

// ON: 5
// CHECK-LABEL: @trivial_loops(
// CHECK-NOT: scf.for
func.func @trivial_loops(%a: index) -> index {
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %once = scf.for %i = %c2 to %c4 step %c4 iter_args(%s = %a) -> index {
    %next = arith.muli %s, %i : index
    scf.yield %next : index
  }
  %never = scf.for %i = %c4 to %c2 step %c2 iter_args(%s = %once) -> index {
    scf.yield %i : index
  }
  return %never : index
}

// -----

// ON: 0 3 4
// ON: 2 3 4
// CHECK-LABEL: @needless_iter_args(
// CHECK: scf.for {{.*}} -> (index) {
// CHECK: return %arg1, %[[R:.*]], %[[R]] :
func.func @needless_iter_args(%n: index, %a: index, %b: index) -> (index, index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:4 = scf.for %i = %c0 to %n step %c1 iter_args(%same = %a, %unread = %a, %one = %b, %twin = %b) -> (index, index, index, index) {
    %sum = arith.addi %twin, %same : index
    scf.yield %same, %i, %sum, %sum : index, index, index, index
  }
  return %r#0, %r#2, %r#3 : index, index, index
}

// -----

// ON: 0 3 7
// ON: 2 3 7
// CHECK-LABEL: @only_kept_shapes_become_static(
// CHECK: scf.for {{.*}} -> (tensor<3xf32>, tensor<?xf32>)
func.func @only_kept_shapes_become_static(%n: index, %t: tensor<3xf32>, %v: f32) -> (tensor<?xf32>, tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %d = tensor.cast %t : tensor<3xf32> to tensor<?xf32>
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%kept = %d, %grows = %d) -> (tensor<?xf32>, tensor<?xf32>) {
    %set = tensor.insert %v into %kept[%i] : tensor<?xf32>
    %p = tensor.pad %grows low[1] high[0] {
  ^bb0(%y: index):
    tensor.yield %v : f32
  } : tensor<?xf32> to tensor<?xf32>
    scf.yield %set, %p : tensor<?xf32>, tensor<?xf32>
  }
  return %r#0, %r#1 : tensor<?xf32>, tensor<?xf32>
}

// -----

// CHECK-LABEL: @unknown_ops_stay(
// CHECK: scf.for
// CHECK-NEXT: my.log
// CHECK: scf.if
// CHECK-NEXT: my.log
func.func @unknown_ops_stay(%a: index) {
  %false = arith.constant false
  scf.for %i = %a to %a step %a {
    my.log %i
  }
  scf.if %false {
    my.log %a
  }
  return
}

// -----

// ON: true 6 3
// ON: false 6 0
// CHECK-LABEL: @branches_join(
// CHECK: arith.select %arg0, %arg2, %arg1
// CHECK: scf.if %arg0 -> (i32)
// CHECK-NEXT: arith.divsi
// CHECK-NEXT: arith.remsi
// CHECK-NOT: scf.if
func.func @branches_join(%c: i1, %a: i32, %b: i32) -> (i32, i32) {
  %true = arith.constant true
  %not = arith.xori %c, %true : i1
  %q:2 = scf.if %not -> (i32, i32) {
    scf.yield %a, %a : i32, i32
  } else {
    %0 = arith.divsi %a, %b : i32
    scf.yield %0, %b : i32, i32
  }
  %r = scf.if %c -> i32 {
    %1 = scf.if %c -> i32 {
      %2 = arith.remsi %q#0, %b : i32
      scf.yield %2 : i32
    } else {
      scf.yield %b : i32
    }
    scf.yield %1 : i32
  } else {
    scf.yield %q#0 : i32
  }
  return %r, %q#1 : i32, i32
}

// -----

// ON: 2 6
// CHECK-LABEL: @forall_of_one(
// CHECK-NEXT: %[[FIRST:.*]] = tensor.insert_slice %arg0 into %arg1[3] [2] [1]
// CHECK-NEXT: tensor.insert_slice %arg0 into %[[FIRST]][0] [2] [1]
func.func @forall_of_one(%part: tensor<2xf32>, %t: tensor<6xf32>) -> tensor<6xf32> {
  %c4 = arith.constant 4 : index
  %r = scf.forall (%i) = (3) to (%c4) step (2) shared_outs(%out = %t) -> tensor<6xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%i] [2] [1] : tensor<2xf32> into tensor<6xf32>
      tensor.parallel_insert_slice %part into %out[0] [2] [1] : tensor<2xf32> into tensor<6xf32>
    }
  }
  return %r : tensor<6xf32>
}
