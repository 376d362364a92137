// RUN: padopt %s --split-input-file --transform-interpreter --verify-diagnostics --verify-equivalence | FileCheck %s

// Both inputs are packed, and the output is carried. The result holds the hoisted pads.
// CHECK-LABEL: @every_pad
// CHECK-DAG: tensor<4x2xf32> into tensor<2x4x2xf32>
// CHECK-DAG: tensor<3x4xf32> into tensor<2x2x3x4xf32>
// CHECK: -> (tensor<2x3xf32>)
// CHECK-NOT: tensor.pad
// CHECK: linalg.matmul
func.func @every_pad(%a: tensor<3x7xf32>, %b: tensor<7x5xf32>, %c: tensor<3x5xf32>) -> tensor<3x5xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<3x7xf32>, tensor<7x5xf32>) outs(%c : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %r : tensor<3x5xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %tiled, %loops:3 = transform.structured.tile_using_for %op tile_sizes [2, 3, 4] : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op, !transform.any_op)
    %padded, %pads, %copy = transform.structured.pad %tiled {padding_dimensions = [0, 1, 2]} : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    %hoisted = transform.structured.hoist_pad %pads by 2 loops, transpose by [1, 0] : (!transform.any_op) -> !transform.op<"tensor.pad">
    %count = transform.num_associations %hoisted : (!transform.op<"tensor.pad">) -> !transform.param<i64>
    // expected-remark @below {{3}}
    transform.debug.emit_param_as_remark %count : !transform.param<i64>
    transform.yield
  }
}

// -----

// CHECK-LABEL: @nests_only
// CHECK: tensor<2x4xf32> into tensor<?x?x2x4xf32>
// CHECK: scf.for {{.*}} -> (tensor<3x5xf32>)
// CHECK: %[[PART:.*]] = tensor.extract_slice
// CHECK: tensor.pad %[[PART]]
// CHECK: scf.for {{.*}} = %[[PART]]) -> (tensor<3x5xf32>, tensor<?x5xf32>)
// CHECK-COUNT-3: tensor.pad
func.func @nests_only(%a: tensor<3x7xf32>, %b: tensor<7x5xf32>, %c: tensor<3x5xf32>) -> tensor<3x5xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<3x7xf32>, tensor<7x5xf32>) outs(%c : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %r : tensor<3x5xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %tiled, %loops:2 = transform.structured.tile_using_for %op tile_sizes [2, 0, 4] : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    %padded, %pads, %copy = transform.structured.pad %tiled {padding_dimensions = [0, 1, 2]} : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    %a = transform.get_producer_of_operand %padded[0] : (!transform.any_op) -> !transform.any_op
    %c = transform.get_producer_of_operand %padded[2] : (!transform.any_op) -> !transform.any_op
    %nest = transform.structured.hoist_pad.build_packing_loop_nest %a above %loops#0 : (!transform.any_op, !transform.any_op) -> !transform.op<"scf.for">
    %one = transform.structured.hoist_pad.build_packing_loop_nest %c above %loops#1 : (!transform.any_op, !transform.any_op) -> !transform.op<"tensor.pad">
    transform.yield
  }
}

// -----

func.func @outer_loop_changes_the_tile(%a: tensor<3x7xf32>, %b: tensor<7x5xf32>, %c: tensor<3x5xf32>) -> tensor<3x5xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<3x7xf32>, tensor<7x5xf32>) outs(%c : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %r : tensor<3x5xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %tiled, %loops:2 = transform.structured.tile_using_for %op tile_sizes [2, 0, 4] : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    %padded, %pads, %copy = transform.structured.pad %tiled {padding_dimensions = [0, 1, 2]} : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    %c = transform.get_producer_of_operand %padded[2] : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{could not build packing loop nest: the pad goes no further than}}
    transform.structured.hoist_pad.build_packing_loop_nest %c above %loops#0 : (!transform.any_op, !transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

func.func @no_loop_keeps_the_tile(%a: tensor<3x7xf32>, %b: tensor<7x5xf32>, %c: tensor<3x5xf32>) -> tensor<3x5xf32> {
  // expected-note @below {{when applied to this op}}
  %r = linalg.matmul ins(%a, %b : tensor<3x7xf32>, tensor<7x5xf32>) outs(%c : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %r : tensor<3x5xf32>
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %tiled, %loop = transform.structured.tile_using_for %op tile_sizes [2] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %padded, %pads, %copy = transform.structured.pad %tiled {padding_dimensions = [0, 1, 2]} : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    %c = transform.get_producer_of_operand %padded[2] : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{transform.structured.hoist_pad failed to apply}}
    transform.structured.hoist_pad %c by 1 loops : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
