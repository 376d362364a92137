// RUN: padopt %s --transform-interpreter --erase-schedule --verify-equivalence | FileCheck %s

// CHECK-LABEL: @elements
// CHECK: tensor.empty() : tensor<f32>
// CHECK-NEXT: tensor.insert %arg0 into %{{.*}}[]
// CHECK: tensor.empty() : tensor<2x2xf32>
// CHECK: tensor.insert %arg0 into %{{.*}}[%c0, %c0]
// CHECK-NEXT: tensor.insert %arg1 into %{{.*}}[%c0, %c1]
// CHECK-NEXT: tensor.insert %arg1 into %{{.*}}[%c1, %c0]
// CHECK-NEXT: tensor.insert %arg1 into %{{.*}}[%c1, %c1] {{.*}}last
func.func @elements(%a: f32, %b: f32) -> (tensor<f32>, tensor<2x2xf32>) {
  %one = tensor.from_elements %a : tensor<f32>
  %four = tensor.from_elements %a, %b, %b, %b : tensor<2x2xf32>
  return %one, %four : tensor<f32>, tensor<2x2xf32>
}

// CHECK-LABEL: @generate
// CHECK: %[[EMPTY:.*]] = tensor.empty(%arg0)
// CHECK: linalg.generic {{.*}} outs(%[[EMPTY]]
// CHECK: %[[Y:.*]] = linalg.index 0
// CHECK: %[[X:.*]] = linalg.index 1
// CHECK: arith.subi %[[Y]], %[[X]]
func.func @generate(%n: index) -> tensor<?x3xindex> {
  %grid = tensor.generate %n {
  ^bb0(%y: index, %x: index):
    %apart = arith.subi %y, %x : index
    tensor.yield %apart : index
  } : tensor<?x3xindex>
  return %grid : tensor<?x3xindex>
}

// CHECK-LABEL: @pads
// CHECK: linalg.fill
// CHECK: tensor.insert_slice {{.*}}last
// CHECK: linalg.generic
// CHECK: tensor.insert_slice {{.*}}last
// CHECK: bufferization.alloc_tensor
// CHECK: linalg.copy {{.*}}last
func.func @pads(%t: tensor<?x6xindex>, %up: index, %down: index, %right: index)
    -> (tensor<?x?xindex>, tensor<?x?xindex>, tensor<?x6xindex>) {
  %filled = tensor.pad %t low[3, %up] high[%down, %right] {
  ^bb0(%y: index, %x: index):
    %seven = arith.constant 7 : index
    tensor.yield %seven : index
  } : tensor<?x6xindex> to tensor<?x?xindex>
  %computed = tensor.pad %t low[3, %up] high[%down, %right] {
  ^bb0(%y: index, %x: index):
    %sum = arith.addi %y, %x : index
    tensor.yield %sum : index
  } : tensor<?x6xindex> to tensor<?x?xindex>
  %copied = tensor.pad %t nofold low[0, 0] high[0, 0] {
  ^bb0(%y: index, %x: index):
    tensor.yield %up : index
  } : tensor<?x6xindex> to tensor<?x6xindex>
  return %filled, %computed, %copied : tensor<?x?xindex>, tensor<?x?xindex>, tensor<?x6xindex>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %old = transform.structured.match ops{["tensor.from_elements", "tensor.generate", "tensor.pad"]} in %root
      : (!transform.any_op) -> !transform.any_op
    %new = transform.structured.rewrite_in_destination_passing_style %old : (!transform.any_op) -> !transform.any_op
    transform.annotate %new "last" : !transform.any_op
    transform.yield
  }
}
