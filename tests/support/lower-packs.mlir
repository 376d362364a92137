// LLVM cannot bufferize a pack, an unpack or a softmax, so this script lowers them first.
!any = !transform.any_op
!pack = !transform.op<"linalg.pack">
!unpack = !transform.op<"linalg.unpack">
!transpose = !transform.op<"linalg.transpose">

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%module: !any {transform.readonly}) {
    %packs = transform.structured.match ops{["linalg.pack"]} in %module : (!any) -> !pack
    %unpacks = transform.structured.match ops{["linalg.unpack"]} in %module : (!any) -> !unpack
    transform.structured.lower_pack %packs {lowerPadLikeWithInsertSlice = false}
      : (!pack) -> (!transform.op<"tensor.pad">, !transform.op<"tensor.expand_shape">, !transpose)
    transform.structured.lower_unpack %unpacks {lowerUnpadLikeWithExtractSlice = false}
      : (!unpack) -> (!transform.op<"tensor.empty">, !transpose,
                      !transform.op<"tensor.collapse_shape">, !transform.op<"tensor.extract_slice">)
    %softmaxes = transform.structured.match ops{["linalg.softmax"]} in %module : (!any) -> !any
    transform.structured.decompose_interface %softmaxes : (!any) -> !any
    transform.yield
  }
}
