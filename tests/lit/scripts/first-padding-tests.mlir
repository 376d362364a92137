// The RUN lines and scripts of the first padding tests.
// RUN: padopt %s -test-transform-dialect-interpreter -split-input-file | FileCheck %s
// RUN: padopt %s -split-input-file | padopt -split-input-file -transform-interpreter | FileCheck %s

// CHECK-LABEL: @by_pattern
// CHECK: scf.for
// CHECK: tensor.pad %{{.*}} nofold
// CHECK: linalg.matmul {kernel} ins({{.*}} : tensor<4x9xf32>, tensor<9x5xf32>)
// CHECK: linalg.matmul ins({{.*}} : tensor<7x9xf32>, tensor<9x5xf32>)
func @by_pattern(%a: tensor<7x9xf32>, %b: tensor<9x5xf32>, %c: tensor<7x5xf32>) -> tensor<7x5xf32> {
  %r = linalg.matmul {kernel} ins(%a, %b : tensor<7x9xf32>, tensor<9x5xf32>) outs(%c : tensor<7x5xf32>) -> tensor<7x5xf32>
  %s = linalg.matmul ins(%a, %b : tensor<7x9xf32>, tensor<9x5xf32>) outs(%r : tensor<7x5xf32>) -> tensor<7x5xf32>
  return %s : tensor<7x5xf32>
}

transform.with_pdl_patterns {
^bb0(%module: !pdl.operation):
  pdl.pattern @kernel : benefit(1) {
    %inputs = operands
    %outputs = types
    %mark = attribute
    %op = pdl.operation "linalg.matmul"(%inputs : !pdl.range<value>) {"kernel" = %mark} -> (%outputs : !pdl.range<type>)
    rewrite %op with "transform.dialect"
  }

  transform.sequence %module {
  ^bb1(%root: !pdl.operation):
    %op = pdl_match @kernel in %root
    %tiled, %loop = transform.structured.tile %op [4]
    %padded = transform.structured.pad %tiled {padding_dimensions = [0], pack_paddings = [1]}
  }
}

// -----

// CHECK-LABEL: @fused
// CHECK: scf.forall
// CHECK: scf.for
// CHECK: linalg.exp
// CHECK: linalg.generic {{.*}} ins({{.*}} : tensor<2x6xf32>)
// CHECK: linalg.generic {{.*}} ins({{.*}} : tensor<1x6xf32>)
func.func @fused(%x: tensor<10x6xf32>, %y: tensor<10x6xf32>) -> tensor<10x6xf32> {
  %e = linalg.exp ins(%x : tensor<10x6xf32>) outs(%y : tensor<10x6xf32>) -> tensor<10x6xf32>
  %r = linalg.abs ins(%e : tensor<10x6xf32>) outs(%y : tensor<10x6xf32>) -> tensor<10x6xf32>
  return %r : tensor<10x6xf32>
}

transform.with_pdl_patterns {
^bb0(%module: !pdl.operation):
  sequence %module failures(propagate) {
  ^bb1(%root: !pdl.operation):
    %exp = transform.structured.match ops{["linalg.exp"]} in %root
    %abs = transform.structured.match ops{["linalg.abs"]} in %root
    %threads, %part = transform.structured.tile_to_foreach_thread_op %abs num_threads [2]
    %inside = transform.structured.fuse_into_containing_op %exp into %threads
    %generic = transform.structured.generalize %part
    %same = transform.structured.interchange %generic {iterator_interchange = [0, 1]}
    %tiled, %loop = transform.structured.fuse %same {tile_sizes = [2], tile_interchange = [0]}
    %main = transform.loop.peel %loop
    %f = transform.structured.match ops{["func.func"]} in %root
    %clean = transform.apply_registered_pass "canonicalize" to %f
  }
}

// -----

// CHECK-LABEL: @no_operand
// CHECK: scf.forall
// CHECK: linalg.exp
// CHECK: linalg.abs
func.func @no_operand(%x: tensor<10xf32>, %y: tensor<10xf32>) -> tensor<10xf32> {
  %e = linalg.exp ins(%x : tensor<10xf32>) outs(%y : tensor<10xf32>) -> tensor<10xf32>
  %r = linalg.abs ins(%e : tensor<10xf32>) outs(%y : tensor<10xf32>) -> tensor<10xf32>
  return %r : tensor<10xf32>
}

transform.sequence {
^bb0(%root: !pdl.operation):
  %abs = transform.structured.match ops{["linalg.abs"]} in %root
  %tiled, %loop = transform.structured.fuse %abs [5] apply_cleanup = true use_forall = true
}
