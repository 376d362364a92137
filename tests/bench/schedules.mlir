// What LLVM does to the matmul. matmul.py names each sequence as an entry point.
!op = !transform.any_op

module attributes {transform.with_named_sequence} {
  // Upstream's own tiling, padding and hoisting: A leaves two loops, B three.
  transform.named_sequence @hand_picked(%root: !op {transform.readonly}) {
    %matmul = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %tile, %loops:3 = transform.structured.tile_using_for %matmul tile_sizes [8, 32, 4]
        : (!op) -> (!op, !op, !op, !op)
    %full_tile, %pads, %copy = transform.structured.pad %tile
        {copy_back_op = "none", nofold_flags = [1, 1, 0], padding_dimensions = [0, 1, 2]}
        : (!op) -> (!op, !op, !op)
    %a = transform.get_producer_of_operand %full_tile[0] : (!op) -> !op
    transform.structured.hoist_pad %a by 2 loops : (!op) -> !op
    %b = transform.get_producer_of_operand %full_tile[1] : (!op) -> !op
    transform.structured.hoist_pad %b by 3 loops : (!op) -> !op
    transform.yield
  }

  // Tiles become vectors, and the matmul of a tile a vector.contract.
  transform.named_sequence @to_vectors(%root: !op {transform.readonly}) {
    %scalar = transform.structured.match attributes {timed} in %root : (!op) -> !op
    %vector = transform.structured.vectorize_children_and_apply_patterns %scalar
        {vectorize_padding} : (!op) -> !op
    transform.yield
  }

  // Contractions become fused multiply-adds, and transfers move one row at a time.
  transform.named_sequence @to_rows(%root: !op {transform.readonly}) {
    %timed = transform.structured.match attributes {timed} in %root : (!op) -> !op
    transform.apply_patterns to %timed {
      transform.apply_patterns.vector.lower_contraction lowering_strategy = "outerproduct"
      transform.apply_patterns.vector.lower_outerproduct
      transform.apply_patterns.vector.lower_transpose
      transform.apply_patterns.vector.transfer_to_scf full_unroll = true
    } : !op
    transform.yield
  }
}
