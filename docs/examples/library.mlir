// A script for other files: it pads the rows of each matmul to a multiple of 8.
!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %padded:3 = transform.structured.pad %op pad_to_multiple_of [8] {padding_dimensions = [0]} : (!op) -> (!op, !op, !op)
    transform.yield
  }
}
