// RUN: padopt %s | %expect
// RUN: padopt %s --keep-names | padopt | %expect

func.func @linalg(%a: tensor<4x4xf32>, %h: tensor<4x4xf16>, %i: tensor<4x4xi32>, %x: f32, %k: i32, %b: tensor<2x4x4xf32>, %g: tensor<1x2x3x5x5xf32>, %f: tensor<2x4x3x1x1xf32>, %o: tensor<1x2x4x5x5xf32>) {
  %0 = linalg.elemwise_unary ins(%a : tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  %1 = linalg.elemwise_unary {fun = #linalg.unary_fn<log>} ins(%h : tensor<4x4xf16>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  %2 = linalg.elemwise_binary {fun = #linalg.binary_fn<max_signed>} ins(%a, %x : tensor<4x4xf32>, f32) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  %3 = linalg.elemwise_binary {cast = #linalg.type_fn<cast_unsigned>} ins(%a, %i : tensor<4x4xf32>, tensor<4x4xi32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  %4 = linalg.matmul_transpose_b {my.tag} ins(%h, %h : tensor<4x4xf16>, tensor<4x4xf16>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  %5 = linalg.batch_matmul_transpose_b ins(%b, %b : tensor<2x4x4xf32>, tensor<2x4x4xf32>) outs(%b : tensor<2x4x4xf32>) -> tensor<2x4x4xf32>
  %6 = linalg.fill ins(%k : i32) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  %7 = linalg.map ins(%a : tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) (%e: f32) {
    %m = arith.minf %e, %x : f32
    linalg.yield %m : f32
  }
  %8 = linalg.map { arith.maxf } ins(%a, %a : tensor<4x4xf32>, tensor<4x4xf32>) outs(%a : tensor<4x4xf32>)
  %row = tensor.empty() : tensor<4xf32>
  %9 = linalg.reduce { arith.maxf } ins(%a : tensor<4x4xf32>) outs(%row : tensor<4xf32>) dimensions = [1]
  %10 = linalg.conv_2d_ngchw_fgchw ins(%g, %f : tensor<1x2x3x5x5xf32>, tensor<2x4x3x1x1xf32>) outs(%o : tensor<1x2x4x5x5xf32>) -> tensor<1x2x4x5x5xf32>
  %11 = linalg.transpose ins(%a : tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) permutation = [1, 0]
  %12 = linalg.broadcast ins(%row : tensor<4xf32>) outs(%a : tensor<4x4xf32>) dimensions = [0]
  return
}

func.func @others(%t: tensor<8xf32>, %u: tensor<1xf32>, %n: index, %x: f32, %m: memref<?x1x?xf32>, %spare: tensor<4x3xf32>, %vague: tensor<2x?xf32>) {
  %0 = scf.foreach_thread (%i) in (%n) shared_outs(%o = %t) -> (tensor<8xf32>) {
    scf.foreach_thread.perform_concurrently {
      tensor.parallel_insert_slice %u into %o[%i] [1] [1] : tensor<1xf32> into tensor<8xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  scf.foreach_thread (%i, %j) in (%n, %n) {
  }
  %1 = tensor.pack %t padding_value(%x : f32) inner_dims_pos = [0] inner_tiles = [3] into %spare : tensor<8xf32> -> tensor<4x3xf32>
  %2 = tensor.unpack %1 inner_dims_pos = [0] inner_tiles = [3] into %t : tensor<4x3xf32> -> tensor<8xf32>
  %3 = tensor.pack %t inner_dims_pos = [0] inner_tiles = [4] into %vague : tensor<8xf32> -> tensor<2x?xf32>
  %4:2 = affine.delinearize_index %n into (%n, %n) : index, index
  %5 = vector.splat %x : vector<4xf32>
  %6 = bufferization.alloc_tensor(%n) : tensor<?xf32>
  %7 = memref.subview %m[0, 0, 0] [1, 1, %n] [1, 1, 1] : memref<?x1x?xf32> to memref<1x?xf32, strided<[?, 1], offset: ?>>
  return
}
