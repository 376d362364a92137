// A matmul, and a script that tiles it, pads it and hoists the pad of B.
func.func @matmul(%A: tensor<7x9xf32>, %B: tensor<9x5xf32>, %C: tensor<7x5xf32>) -> tensor<7x5xf32> {
  %r = linalg.matmul ins(%A, %B : tensor<7x9xf32>, tensor<9x5xf32>) outs(%C : tensor<7x5xf32>) -> tensor<7x5xf32>
  return %r : tensor<7x5xf32>
}

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %tiled, %loops:3 = transform.structured.tile_using_for %op tile_sizes [2, 3, 4] : (!op) -> (!op, !op, !op, !op)
    %padded, %pads, %copy = transform.structured.pad %tiled {padding_dimensions = [0, 1, 2]} : (!op) -> (!op, !op, !op)
    %b = transform.get_producer_of_operand %padded[1] : (!op) -> !op
    %hoisted = transform.structured.hoist_pad %b by 3 loops : (!op) -> !op
    transform.yield
  }
}
