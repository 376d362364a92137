// RUN: padopt %s | %expect
// RUN: padopt %s --mlir-print-op-generic | padopt | %expect
// RUN: padopt %s --keep-names | diff - %s

!op = !transform.any_op
!n = !transform.param<i64>
!v = !transform.any_value
module attributes {transform.with_named_sequence} {
  transform.named_sequence private @elsewhere(!op {transform.consumed}) -> !op
  transform.named_sequence @structure(%root: !op {transform.readonly}) -> !op {
    %all = transform.structured.match in %root : (!op) -> !op
    %a = transform.structured.match ops{["a.b", "c.d"]} interface{LinalgOp} attributes {kernel, n = 1} filter_result_type = f32 filter_operand_types = [f32, i1] in %root {note} : (!op) -> !op
    %b = transform.structured.match interface{LoopLikeInterface} attributes{kernel} in %root : (!op) -> !transform.op<"scf.for">
    %c = transform.get_producer_of_operand %a[1] : (!op) -> !op
    %d = transform.get_consumers_of_result %a[0] : (!op) -> !op
    %e = transform.get_parent_op %a : (!op) -> !op
    %f = transform.get_parent_op %a {op_name = "scf.for", nth_parent = 2, deduplicate, isolated_from_above, allow_empty_results} : (!op) -> !op
    %g:2 = transform.split_handle %a : (!op) -> (!op, !op)
    %h:2 = transform.split_handle %a {overflow_result = 1, fail_on_payload_too_small = false, pass_through_empty_handle = false} : (!op) -> (!op, !op)
    %i = transform.merge_handles %a, %c : !op
    %j = transform.merge_handles deduplicate %a : !op
    %k = transform.cast %a : !op to !transform.op<"tensor.pad">
    %n = transform.num_associations %a : (!op) -> !n
    %two = transform.param.constant 2 : i64 -> !n
    %text = transform.param.constant "text" -> !transform.any_param
    %l = transform.select "tensor.pad" in %all : (!op) -> !op
    %v = transform.get_result %a[0, -1] : (!op) -> !v
    %w = transform.get_operand %a[all] : (!op) -> !v
    %x = transform.get_operand %a[except(1, 2)] : (!op) -> !v
    %m = transform.get_defining_op %v : (!v) -> !op
    transform.annotate %a "mark" : !op
    transform.annotate %a "count" = %n : !op, !n
    transform.verify %a : !op
    transform.print
    transform.print {name = "all"}
    transform.print %a {name = "a", skip_regions} : !op
    transform.debug.emit_remark_at %a, "here" : !op
    transform.debug.emit_param_as_remark %n : !n
    transform.debug.emit_param_as_remark %n, "count" at %a : !n, !op
    transform.debug.emit_param_as_remark %n at %a : !n, !op
    %o = transform.include @elsewhere failures(suppress) (%c) : (!op) -> !op
    transform.foreach %a : !op {
    ^bb0(%one: !op):
      transform.print %one : !op
    }
    %p:2 = transform.foreach %a, %n with_zip_shortest : !op, !n -> !op, !n {
    ^bb0(%one: !op, %number: !n):
      transform.yield %one, %number : !op, !n
    } {note}
    %q = transform.sequence %a : !op -> !op failures(suppress) attributes {note} {
    ^bb0(%inner: !op):
      %r = get_parent_op %inner : (!op) -> !op
      %s = cast %r : !op to !op
      print %s : !op
      apply_cse to %s : !op
      apply_patterns to %s {
        transform.apply_patterns.canonicalization
      } : !op
      yield %r : !op
    }
    transform.sequence %a, %n, %v : (!op, !n, !v) failures(propagate) {
    ^bb0(%inner: !op, %number: !n, %value: !v):
    }
    transform.yield %q : !op
  }
  transform.named_sequence @rewrites(%root: !op {transform.consumed}, %n: !n {transform.readonly}) {
    %a, %loops:2 = transform.structured.tile_using_for %root tile_sizes [2, 0, %n] interchange = [1, 0, 2] : (!op, !n) -> (!op, !op, !op)
    %b, %loop = transform.structured.tile_using_for %a tile_sizes [[4]] : (!op) -> (!op, !op)
    %c:3 = transform.structured.pad %b : (!op) -> (!op, !op, !op)
    %d:3 = transform.structured.pad %c#0 pad_to_multiple_of [%n, 2] use_prescribed_tensor_shapes {padding_values = [0.0 : f32], padding_dimensions = [0, 1], nofold_flags = [1, 0], transpose_paddings = [[1, 0]], copy_back_op = "none"} : (!op, !n) -> (!op, !op, !op)
    %e:2 = transform.structured.pad_tiling_interface %d#0 to padding_sizes [%n, 2] pad_to_multiple_of {padding_values = [0.0 : f32]} : (!op, !n) -> (!op, !op)
    %f:2 = transform.structured.pad_tiling_interface %e#0 to : (!op) -> (!op, !op)
    %g = transform.structured.hoist_pad %f#1 by 1 loops : (!op) -> !op
    %h = transform.structured.hoist_pad %g by 2 loops, transpose by [1, 0] : (!op) -> !op
    %i = transform.structured.hoist_pad.build_packing_loop_nest %h above %loop : (!op, !op) -> !op
    %j = transform.structured.hoist_pad.build_packing_loop_nest %h above %loop, transpose by [1, 0] : (!op, !op) -> !op
    %k = transform.tensor.make_loop_independent %h {num_loops = 1} : (!op) -> !op
    %l = transform.structured.rewrite_in_destination_passing_style %k : (!op) -> !op
    %m = transform.structured.generalize %l : (!op) -> !op
    %pack = transform.cast %m : !op to !transform.op<"linalg.pack">
    %o:3 = transform.structured.lower_pack %pack {lowerPadLikeWithInsertSlice = false} : (!transform.op<"linalg.pack">) -> (!transform.op<"tensor.pad">, !transform.op<"tensor.expand_shape">, !transform.op<"linalg.transpose">)
    %unpack = transform.cast %i : !op to !transform.op<"linalg.unpack">
    %p:4 = transform.structured.lower_unpack %unpack : (!transform.op<"linalg.unpack">) -> (!transform.op<"tensor.empty">, !transform.op<"linalg.transpose">, !transform.op<"tensor.collapse_shape">, !transform.op<"tensor.extract_slice">)
    transform.affine.simplify_min_max_affine_ops %j : !op
    transform.apply_patterns to %loop {
    } : !op
    transform.apply_patterns to %loop {
      transform.apply_patterns.canonicalization
      transform.apply_patterns.linalg.decompose_pad
      transform.apply_patterns.linalg.tiling_canonicalization
    } {apply_cse, max_iterations = 2} : !op
    transform.apply_cse to %loop : !op
    transform.apply_dce to %loop : !op
    transform.apply_licm to %loop : !op
    %q = transform.apply_registered_pass "cse" to %loop : (!op) -> !op
    %r = transform.apply_registered_pass "tile" with options = {"sizes" = [2, %n], op = "linalg.matmul", "top-down" = false, "n" = %n, k = 3} to %q : (!op, !n, !n) -> !op
    transform.yield
  }
}
transform.sequence failures(propagate) {
^bb0(%root: !pdl.operation):
}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @is_matmul(%a: !op {transform.readonly}) -> !op {
    transform.match.operation_name %a ["linalg.matmul", "a.b"] : !op
    transform.yield %a : !op
  }
  transform.named_sequence @act(%a: !op {transform.readonly}) {
    transform.yield
  }
  transform.named_sequence @m2(%a: !op {transform.readonly}, %p: !n {transform.readonly}) -> !op {
    transform.yield %a : !op
  }
  transform.named_sequence @act2(%a: !op {transform.readonly}) -> !op {
    transform.yield %a : !op
  }
  transform.named_sequence @restructure(%a: !op {transform.consumed}, %p: !n {transform.readonly}) {
    %0:2 = transform.structured.tile_using_forall %a num_threads [2, %p] (mapping = [#gpu.thread<x>, #gpu.thread<y>]) : (!op, !n) -> (!op, !op)
    %1:2 = transform.structured.tile_using_forall %0#0 tile_sizes *(%p) : (!op, !n) -> (!op, !op)
    %2:2 = transform.structured.tile_using_forall %1#0 tile_sizes [2] num_threads [] {foo} : (!op) -> (!op, !op)
    %3:3 = transform.structured.fuse %2#0 tile_sizes [2, %p] interchange [1, 0] {apply_cleanup} : (!op, !n) -> (!op, !op, !op)
    %4:2 = transform.structured.fuse %3#0 tile_sizes [2, 3] {use_forall} : (!op) -> (!op, !op)
    %f = transform.structured.fuse %4#0 : (!op) -> (!op)
    %5:2 = transform.structured.fuse_into_containing_op %f into %4#1 : (!op, !op) -> (!op, !op)
    %6 = transform.structured.split %5#0 after 4 {dimension = 1} : !op
    %7 = transform.structured.split %6 after %p {dimension = 1} : !op, !n
    %many = transform.structured.split %7 after %p {dimension = 1, multiway} : !op, !n
    %8 = transform.structured.interchange %many iterator_interchange = [1, 0] : (!op) -> !op
    %same = transform.structured.interchange %8 : (!op) -> !op
    %c = transform.cast %same : !op to !transform.op<"scf.for">
    %9:2 = transform.loop.peel %c {peel_front = true, fail_if_already_divisible = false} : (!transform.op<"scf.for">) -> (!op, !op)
    transform.loop.hoist_loop_invariant_subsets %9#0 : !op
    transform.apply_patterns to %9#0 {
      transform.apply_patterns.tensor.fold_tensor_empty {fold_single_use_only = true}
      transform.apply_patterns.tensor.fold_tensor_empty
      transform.apply_patterns.tensor.fold_tensor_subset_ops
      transform.apply_patterns.scf.for_loop_canonicalization
    } : !op
    %10 = transform.collect_matching @is_matmul in %9#0 : (!op) -> !op
    %11 = transform.foreach_match in %9#0 @is_matmul -> @act, @act2 -> @act : (!op) -> !op
    %12:2 = transform.foreach_match restrict_root flatten_results in %11, %p @m2 -> @act2 {foo} : (!op, !n) -> (!op, !op)
    transform.match.param.cmpi lt %p, %p : !n
    transform.match.operation_empty %12#0 : !op
    transform.yield
  }
}
transform.with_pdl_patterns {
^bb0(%arg0: !pdl.operation):
  pdl.pattern @t : benefit(1) {
    %args = operands
    %results = types
    %t = type : f32
    %t2 = pdl.type
    %ts = types : [f32, i32]
    %v = operand : %t
    %v2 = operand
    %vs = operands : %ts
    %at = attribute
    %at2 = attribute = 1 : i32
    %at3 = attribute : %t2
    %1 = operation (%v, %v2, %vs : !pdl.value, !pdl.value, !pdl.range<value>) {"a" = %at, "b" = %at2, "c" = %at3} -> (%t : !pdl.type)
    %r = result 0 of %1
    %rs = results of %1
    %0 = pdl.operation "linalg.matmul"(%r, %args : !pdl.value, !pdl.range<value>) -> (%results : !pdl.range<type>)
    %2 = pdl.operation "linalg.x"(%rs : !pdl.range<value>)
    rewrite %0 with "transform.dialect"(%2 : !pdl.operation)
  }
  transform.sequence %arg0 : !pdl.operation failures(propagate) {
  ^bb1(%arg1: !pdl.operation):
    %0 = pdl_match @t in %arg1 : (!pdl.operation) -> !pdl.operation
  }
}
pdl.pattern : benefit(2) attributes {x} {
  %t = pdl.type
  %a = pdl.attribute
  %op = pdl.operation -> (%t : !pdl.type)
  %r = pdl.results 0 of %op -> !pdl.value
  %o2 = operation "a.b"(%r : !pdl.value) {"k" = %a}
  pdl.apply_native_constraint "c"(%op : !pdl.operation) {isNegated = true}
  %c = apply_native_constraint "d"(%op : !pdl.operation) : !pdl.attribute
  rewrite %o2 {
    %e = range : !pdl.range<value>
    %g = range %r, %e : !pdl.value, !pdl.range<value>
    %n = apply_native_rewrite "n"(%c : !pdl.attribute) : !pdl.operation
    apply_native_rewrite "m"(%n : !pdl.operation)
    replace %op with (%g : !pdl.range<value>)
    replace %o2 with %n
    erase %n
  }
}
