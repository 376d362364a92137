// RUN: padopt %s | %expect
// RUN: padopt %s --mlir-print-op-generic | padopt | %expect

#same = affine_map<(i, j) -> (i, j)>
#swap = affine_map<(i, j) -> (j, i)>
#km = affine_map<(m, n, k) -> (k, m)>
#kn = affine_map<(m, n, k) -> (k, n)>
#mn = affine_map<(m, n, k) -> (m, n)>
#traits = {indexing_maps = [#same], iterator_types = ["parallel", "parallel"]}
!v = tensor<?xf32>
!m = tensor<4x4xf32>
!b = tensor<2x4x4xf32>

func.func @generic(%a: !m, %s: f32, %buffer: memref<4x?xindex>) {
  %0:2 = linalg.generic {doc = "two", library_call = "two", first, indexing_maps = [#swap, affine_map<(i, j) -> ()>, #same, #same], iterator_types = ["parallel", "parallel"]} ins(%a, %s : !m, f32) outs(%a, %a : !m, !m) attrs = {second} {
  ^bb0(%w: f32, %x: f32, %y: f32, %z: f32):
    linalg.yield %w, %x {note} : f32, f32
  } -> (!m, !m)
  linalg.generic #traits outs(%buffer : memref<4x?xindex>) {
  ^bb0(%x: index):
    %j = linalg.index 1 : index
    linalg.yield %j : index
  }
  return
}

func.func @contractions(%a: !m, %b: !b, %v: !v, %i: tensor<4x4xi8>) {
  %0 = linalg.matmul ins(%a, %a : !m, !m) outs(%a : !m) {late} -> !m
  %1 = linalg.matmul indexing_maps = [#km, #kn, #mn] {cast = #linalg.type_fn<cast_unsigned>} ins(%i, %i : tensor<4x4xi8>, tensor<4x4xi8>) outs(%a : !m) -> !m
  %2 = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (k)>, #kn, #mn] ins(%v, %a : !v, !m) outs(%a : !m) -> !m
  %3 = linalg.contract indexing_maps = [#km, #kn, #mn] ins(%a, %a : !m, !m) outs(%a : !m) -> !m
  %4 = linalg.batch_matmul ins(%b, %b : !b, !b) outs(%b : !b) -> !b
  %5 = linalg.batch_matmul indexing_maps = [affine_map<(b, m, n, k) -> (m, k)>, affine_map<(b, m, n, k) -> (b, n, k)>, affine_map<(b, m, n, k) -> (b, m, n)>] ins(%a, %b : !m, !b) outs(%b : !b) -> !b
  %6 = linalg.batch_reduce_matmul ins(%b, %b : !b, !b) outs(%a : !m) -> !m
  return
}

func.func @windows(%image: tensor<1x9x3xf32>, %filter: tensor<3x3x2xf32>, %out: tensor<1x3x2xf32>, %window: tensor<2xf32>, %pooled: tensor<1x8x3xf32>) {
  %0 = linalg.conv_1d_nwc_wcf {strides = dense<2> : vector<1xi64>, dilations = dense<2> : tensor<1xi64>} ins(%image, %filter : tensor<1x9x3xf32>, tensor<3x3x2xf32>) outs(%out : tensor<1x3x2xf32>) -> tensor<1x3x2xf32>
  %1 = linalg.pooling_nwc_max ins(%image, %window : tensor<1x9x3xf32>, tensor<2xf32>) outs(%pooled : tensor<1x8x3xf32>) -> tensor<1x8x3xf32>
  return
}

func.func @pointwise(%a: !m, %s: f32, %c: tensor<4x4xi1>, %buffer: memref<4x4xf32>) {
  %0 = linalg.fill ins(%s : f32) outs(%a : !m) -> !m
  %1 = linalg.fill ins(%s : f32) outs(%0 : !m) -> !m
  %2 = linalg.copy {cast = #linalg.type_fn<cast_signed>} ins(%c : tensor<4x4xi1>) outs(%a : !m) -> !m
  linalg.add ins(%buffer, %s : memref<4x4xf32>, f32) outs(%buffer : memref<4x4xf32>)
  %3 = linalg.elementwise kind=#linalg.elementwise_kind<exp> indexing_maps = [#swap, #same] {note} ins(%a : !m) outs(%a : !m) -> !m
  %4 = linalg.elementwise kind=#linalg.elementwise_kind<select> ins(%c, %a, %a : tensor<4x4xi1>, !m, !m) outs(%a : !m) -> !m
  return
}

func.func @payloads(%a: !m, %r: tensor<4xf32>, %s: f32, %i: tensor<4xi32>) {
  %0 = linalg.map { arith.addf {fastmath = #arith.fastmath<fast>} } ins(%a, %a : !m, !m) outs(%a : !m) {note}
  %1 = linalg.map { arith.addi } ins(%i, %i : tensor<4xi32>, tensor<4xi32>) outs(%i : tensor<4xi32>)
  %2 = linalg.map ins(%a, %a : !m, !m) outs(%a : !m) (%x: f32, %y: f32, %z: f32) {
    %d = arith.subf %y, %x : f32
    linalg.yield %d : f32
  }
  %3 = linalg.map outs(%a : !m) (%z: f32) {
    linalg.yield %s : f32
  }
  %4 = linalg.reduce { arith.addf } ins(%a : !m) outs(%r : tensor<4xf32>) dimensions = [1] {note}
  %5 = linalg.reduce ins(%a : !m) outs(%r : tensor<4xf32>) dimensions = [0] (%x: f32, %sum: f32) {
    %d = arith.subf %sum, %x : f32
    linalg.yield %d : f32
  }
  %6:2 = linalg.reduce ins(%a, %a : !m, !m) outs(%r, %r : tensor<4xf32>, tensor<4xf32>) dimensions = [1] (%w: f32, %x: f32, %y: f32, %z: f32) {
    linalg.yield %w, %x : f32, f32
  }
  return
}

func.func @layouts(%a: tensor<5x8xf32>, %t: tensor<8x5xf32>, %b: tensor<5x2x8xf32>, %p: tensor<4x2x3x2xf32>, %q: tensor<5x?x?xf32>, %s: f32, %n: index) {
  %0 = linalg.transpose ins(%a : tensor<5x8xf32>) outs(%t : tensor<8x5xf32>) permutation = [1, 0] {note}
  %1 = linalg.broadcast ins(%a : tensor<5x8xf32>) outs(%b : tensor<5x2x8xf32>) dimensions = [1]
  %2 = linalg.pack %a padding_value(%s : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [3, 2] into %p {note} : tensor<5x8xf32> -> tensor<4x2x3x2xf32>
  %3 = linalg.pack %a outer_dims_perm = [] inner_dims_pos = [1] inner_tiles = [%n] into %q : tensor<5x8xf32> -> tensor<5x?x?xf32>
  %4 = linalg.unpack %p outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [3, 2] into %a : tensor<4x2x3x2xf32> -> tensor<5x8xf32>
  %5 = linalg.unpack %q inner_dims_pos = [1] inner_tiles = [%n] into %a : tensor<5x?x?xf32> -> tensor<5x8xf32>
  return
}

func.func @aggregates(%a: !m, %buffer: memref<4xf32>, %f: tensor<7x3x3x2xf32>, %g: tensor<4x4x2x7xf32>, %i: tensor<1x6x8x2xf32>, %j: tensor<4x4x2x3x1x2xf32>, %o: tensor<1x4x6x2xf32>) {
  %0 = linalg.softmax {note} dimension(1) ins(%a : !m) outs(%a : !m) -> !m
  linalg.softmax dimension(0) ins(%buffer : memref<4xf32>) outs(%buffer : memref<4xf32>)
  %1 = linalg.winograd_filter_transform fmr(F_2_3) ins(%f : tensor<7x3x3x2xf32>) outs(%g : tensor<4x4x2x7xf32>) -> tensor<4x4x2x7xf32>
  %2 = linalg.winograd_input_transform fmr(F_2_3) ins(%i : tensor<1x6x8x2xf32>) outs(%j : tensor<4x4x2x3x1x2xf32>) -> tensor<4x4x2x3x1x2xf32>
  %3 = linalg.winograd_output_transform fmr(F_2_3) ins(%j : tensor<4x4x2x3x1x2xf32>) outs(%o : tensor<1x4x6x2xf32>) -> tensor<1x4x6x2xf32>
  return
}
