// RUN: padopt %s --split-input-file --transform-interpreter --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @tiles(
// CHECK: %[[EDGE:.*]] = affine.min
// CHECK-NEXT: "my.use"(%c4{{.*}}, %[[EDGE]], %arg1)
func.func @tiles(%n: index) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %end = affine.apply affine_map<()[s0] -> ((s0 ceildiv 4) * 4)>()[%n]
  scf.for %i = %c0 to %end step %c4 {
    %whole = affine.min affine_map<(d0)[s0] -> (s0 - d0, 4)>(%i)[%end]
    %edge = affine.min affine_map<(d0)[s0] -> (s0 - d0, 4)>(%i)[%n]
    %start = affine.max affine_map<(d0) -> (0, d0)>(%i)
    "my.use"(%whole, %edge, %start) : (index, index, index) -> ()
  }
  return
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %ops = transform.structured.match ops{["affine.min", "affine.max"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.affine.simplify_min_max_affine_ops %ops : !transform.any_op
    transform.yield
  }
}

// -----

func.func @nothing_to_drop(%n: index) -> index {
  %0 = affine.min affine_map<()[s0] -> (s0, 4)>()[%n]
  return %0 : index
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %ops = transform.structured.match ops{["affine.min"]} in %root : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{failed to simplify any of the target operations}}
    transform.affine.simplify_min_max_affine_ops %ops : !transform.any_op
    transform.yield
  }
}

// -----

func.func @other_op(%n: index) -> index {
  // expected-note @below {{target op}}
  %0 = arith.addi %n, %n : index
  return %0 : index
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %ops = transform.structured.match ops{["arith.addi"]} in %root : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{target must be affine.min or affine.max}}
    transform.affine.simplify_min_max_affine_ops %ops : !transform.any_op
    transform.yield
  }
}
