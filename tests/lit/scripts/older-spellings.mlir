// RUN: padopt %s | %expect
// RUN: padopt %s | padopt | %expect

transform.sequence failures(propagate) {
^bb0(%root: !pdl.operation):
  %found = transform.structured.match ops{["linalg.matmul"]} in %root
  %a, %loops:2 = transform.structured.tile_to_scf_for %found [4, 0, 2] {interchange = [2, 1, 0]}
  %b, %loop = transform.structured.tile %a [0, 3] : (!pdl.operation) -> (!pdl.operation, !pdl.operation)
  %c, %inner = transform.structured.tile_using_for %b [2] interchange = [0] : (!pdl.operation) -> (!pdl.operation, !pdl.operation)
  %d = transform.structured.pad %c {pack_paddings = [1, 0], padding_dimensions = [0], pad_to_multiple_of = [2]}
  %e, %pads = transform.structured.pad %d {padding_dimensions = [1]}
  %f:2 = transform.structured.pad %e {copy_back = false} : (!pdl.operation) -> (!pdl.operation, !pdl.operation)
  %g:3 = transform.structured.pad %f#0 {pack_paddings = [1]} : (!pdl.operation) -> (!pdl.operation, !pdl.operation, !pdl.operation)
  %pad = get_producer_of_operand %g#0[1]
  %hoisted = transform.structured.hoist_pad %pad by 1 loops, transpose by [1, 0]
  %function = get_closest_isolated_parent %hoisted : (!pdl.operation) -> !pdl.operation
  %for = transform.loop.get_parent_for %hoisted {num_loops = 2}
  %two:2 = split_handles %pads in [2] : (!pdl.operation) -> (!pdl.operation, !pdl.operation)
  %both = transform.merge_handles %two#0, %two#1
  transform.print %both {name = "pads"}
  %cleaned = transform.apply_registered_pass "hoist-padding" to %function {options = "loops=2 outputs"} : (!pdl.operation) -> !pdl.operation
  %pack = transform.structured.match ops{["tensor.pack"]} in %root : (!pdl.operation) -> !transform.op<"tensor.pack">
  transform.structured.lower_pack %pack : (!transform.op<"tensor.pack">) -> (!transform.op<"tensor.pad">, !transform.op<"tensor.expand_shape">, !transform.op<"linalg.transpose">)
  // Ops that padopt does not know pass through, with or without their prefix.
  %copies = replicate num(%root) %for : !pdl.operation, !pdl.operation
  transform.structured.vectorize %root : !pdl.operation
}
