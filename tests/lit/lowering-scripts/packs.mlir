// RUN: padopt %s --transform-interpreter --erase-schedule --verify-equivalence | FileCheck %s
// RUN: sed 's/ = false/ = true/' %s | padopt --transform-interpreter --erase-schedule \
// RUN:   | FileCheck %s --check-prefix=SLICES

// CHECK: linalg.fill
// CHECK: tensor.expand_shape {{.*}} {expand}
// CHECK: linalg.transpose {{.*}} {into_tiles}
// CHECK: tensor.empty() {empty}
// CHECK: linalg.transpose {{.*}} {out_of_tiles}
// CHECK: tensor.collapse_shape {{.*}} {collapse}
// CHECK: tensor.extract_slice {{.*}} {slice}
// CHECK: linalg.copy

// SLICES: linalg.fill
// SLICES-NEXT: tensor.insert_slice
// SLICES-NEXT: tensor.insert_slice
// SLICES-NEXT: tensor.extract_slice {{.*}} {slice}
// SLICES-NEXT: return
func.func @one_tile(%t: tensor<3x2xf32>, %edge: f32, %dest: tensor<1x1x4x4xf32>) -> (tensor<1x1x4x4xf32>, tensor<3x2xf32>) {
  %tile = linalg.pack %t padding_value(%edge : f32) inner_dims_pos = [0, 1] inner_tiles = [4, 4]
    into %dest : tensor<3x2xf32> -> tensor<1x1x4x4xf32>
  %back = linalg.unpack %dest inner_dims_pos = [0, 1] inner_tiles = [4, 4] into %t : tensor<1x1x4x4xf32> -> tensor<3x2xf32>
  return %tile, %back : tensor<1x1x4x4xf32>, tensor<3x2xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %pack = transform.structured.match ops{["linalg.pack"]} in %root
      : (!transform.any_op) -> !transform.op<"linalg.pack">
    %pad, %expand, %into = transform.structured.lower_pack %pack {lowerPadLikeWithInsertSlice = false}
      : (!transform.op<"linalg.pack">)
      -> (!transform.op<"tensor.pad">, !transform.op<"tensor.expand_shape">, !transform.op<"linalg.transpose">)
    transform.annotate %expand "expand" : !transform.op<"tensor.expand_shape">
    transform.annotate %into "into_tiles" : !transform.op<"linalg.transpose">

    %function = transform.get_parent_op %pad : (!transform.op<"tensor.pad">) -> !transform.any_op
    transform.apply_patterns to %function {
      transform.apply_patterns.linalg.decompose_pad
    } : !transform.any_op

    %unpack = transform.structured.match ops{["linalg.unpack"]} in %root
      : (!transform.any_op) -> !transform.op<"linalg.unpack">
    %empty, %out, %collapse, %slice = transform.structured.lower_unpack %unpack {lowerUnpadLikeWithExtractSlice = false}
      : (!transform.op<"linalg.unpack">) -> (!transform.op<"tensor.empty">, !transform.op<"linalg.transpose">,
          !transform.op<"tensor.collapse_shape">, !transform.op<"tensor.extract_slice">)
    transform.annotate %empty "empty" : !transform.op<"tensor.empty">
    transform.annotate %out "out_of_tiles" : !transform.op<"linalg.transpose">
    transform.annotate %collapse "collapse" : !transform.op<"tensor.collapse_shape">
    transform.annotate %slice "slice" : !transform.op<"tensor.extract_slice">
    transform.yield
  }
}
