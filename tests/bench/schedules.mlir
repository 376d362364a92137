// LLVM's own schedule for the matmul, which padopt's is measured against.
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
}
