// padopt runs @__transform_main, which pads, and mlir-opt runs @rest, which bufferizes.
func.func @negate(%x: tensor<7xf32>, %y: tensor<7xf32>) -> tensor<7xf32> {
  %r = linalg.negf ins(%x : tensor<7xf32>) outs(%y : tensor<7xf32>) -> tensor<7xf32>
  return %r : tensor<7xf32>
}

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.negf"]} in %root : (!op) -> !op
    %padded:3 = transform.structured.pad %op pad_to_multiple_of [8] {padding_dimensions = [0]} : (!op) -> (!op, !op, !op)
    transform.yield
  }
  transform.named_sequence @rest(%root: !op {transform.consumed}) {
    %buffers = transform.bufferization.one_shot_bufferize %root {bufferize_function_boundaries = true} : (!op) -> !op
    transform.yield
  }
}
