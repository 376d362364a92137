// Two steps of mlir-opt's way from padded tiles to machine code, for the functions marked {kernel}.
!op = !transform.any_op

module attributes {transform.with_named_sequence} {
  // Tiles become vectors, and the matmul of a tile a vector.contract.
  transform.named_sequence @to_vectors(%root: !op {transform.readonly}) {
    %scalar = transform.structured.match attributes {kernel} in %root : (!op) -> !op
    %vector = transform.structured.vectorize_children_and_apply_patterns %scalar
        {vectorize_padding} : (!op) -> !op
    transform.yield
  }

  // Contractions become fused multiply-adds, and transfers move one row at a time.
  transform.named_sequence @to_rows(%root: !op {transform.readonly}) {
    %kernel = transform.structured.match attributes {kernel} in %root : (!op) -> !op
    transform.apply_patterns to %kernel {
      transform.apply_patterns.vector.lower_contraction lowering_strategy = "outerproduct"
      transform.apply_patterns.vector.lower_outerproduct
      transform.apply_patterns.vector.lower_transpose
      transform.apply_patterns.vector.transfer_to_scf full_unroll = true
    } : !op
    transform.yield
  }
}
