// RUN: padopt %s | %expect
// RUN: padopt %s --keep-names | padopt | %expect

func.func @f(%a: tensor<4x4xf32>, %b: tensor<2x4x4xf32>, %m: memref<4xf32>, %x: f32, %w: tensor<2x3x3x5xf32>, %o: tensor<6x6x5x2xf32>, %v: vector<4xf32>, %n: index) {
  %0 = linalg.matmul_transpose_a ins(%a, %a : tensor<4x4xf32>, tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  %1 = linalg.batch_matmul_transpose_a ins(%b, %b : tensor<2x4x4xf32>, tensor<2x4x4xf32>) outs(%b : tensor<2x4x4xf32>) -> tensor<2x4x4xf32>
  %2 = linalg.elemwise_binary {fun = #linalg.binary_fn<div>} ins(%a, %a : tensor<4x4xf32>, tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  %3 = linalg.winograd_filter_transform m(4) r(3) ins(%w : tensor<2x3x3x5xf32>) outs(%o : tensor<6x6x5x2xf32>) -> tensor<6x6x5x2xf32>
  %4 = bufferization.to_tensor %m restrict writable : memref<4xf32>
  %5 = bufferization.to_memref %4 read_only : memref<4xf32>
  %6 = memref.atomic_rmw mulf %x, %m[%n] : (f32, memref<4xf32>) -> f32
  %7 = vector.extractelement %v[%n : index] : vector<4xf32>
  %8 = vector.transfer_read %m[%n], %x : memref<4xf32>, vector<4xf32>
  %9 = vector.shuffle %v, %v [0, 7] : vector<4xf32>, vector<4xf32>
  %10 = vector.multi_reduction <add>, %v, %x [0] : vector<4xf32> to f32
  %11:2 = affine.delinearize_index %n into (%n, %n) : index, index
  affine.if affine_set<(d0) : (d0 >= 0)>(%n) {
    memref.assume_alignment %m, 4 : memref<4xf32>
  }
  %cube = tensor.empty() : tensor<1x1x2x2x2xf32>
  %one = tensor.empty() : tensor<1x1x1x1x1xf32>
  %conv = linalg.conv_3d_ncdhw_fcdhw ins(%cube, %one : tensor<1x1x2x2x2xf32>, tensor<1x1x1x1x1xf32>) outs(%cube : tensor<1x1x2x2x2xf32>) -> tensor<1x1x2x2x2xf32>
  %window = tensor.empty() : tensor<1xf32>
  %pool = linalg.pooling_nwc_max_unsigned ins(%b, %window : tensor<2x4x4xf32>, tensor<1xf32>) outs(%b : tensor<2x4x4xf32>) -> tensor<2x4x4xf32>
  %12 = linalg.map outs(%a : tensor<4x4xf32>) () {
    linalg.yield %x : f32
  }
  return
}
