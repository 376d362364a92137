// RUN: padopt %s | %expect
// RUN: padopt %s --keep-names | padopt | %expect

#swap = affine_map<(i, j) -> (j, i)>
func private @callee(i32) -> i32

func @scalars(%a: i32, %x: f32, %m: memref<4xf32>, %k: memref<4xi32>, %i: index) -> i32 {
  %0 = and %a, %a : i32
  %1 = divi_unsigned %0, %a : i32
  %2 = shift_right_signed %1, %a : i32
  %3 = floordivi_signed %2, %a : i32
  %4 = zexti %3 : i32 to i64
  %5 = fpext %x : f32 to f64
  %6 = fmaf %x, %x, %x : f32
  %7 = ceilf %6 : f32
  %8 = cmpf olt, %7, %x : f32
  %9 = select %8, %x, %7 : f32
  %10 = splat %9 : vector<4xf32>
  %11 = splat %9 : tensor<4xf32>
  %12 = rank %11 : tensor<4xf32>
  %13 = atomic_rmw "maxf" %x, %m[%i] : (f32, memref<4xf32>) -> f32
  %14 = atomic_rmw "muli" %a, %k[%i] : (i32, memref<4xi32>) -> i32
  %15 = generic_atomic_rmw %m[%i] : memref<4xf32> {
  ^bb0(%old: f32):
    atomic_yield %old : f32
  }
  %16 = constant [1.0 : f32, 2.0 : f32] : complex<f32>
  %17 = constant opaque<"_", "0xDEADBEEF"> : tensor<64xf32>
  %f = constant @callee : (i32) -> i32
  %18 = call_indirect %f(%a) : (i32) -> i32
  scf.if %8 {
    %19 = call @callee(%a) : (i32) -> i32
  }
  assert %8, "must be less"
  switch %a : i32, [default: ^left, 1: ^join(%0 : i32), 2: ^left]
^left:
  cond_br %8, ^join(%a : i32), ^right
^right:
  br ^join(%1 : i32)
^join(%r: i32):
  return %r : i32
}

func @tensors(%t: tensor<?x6xf32>, %n: index, %x: f32) -> tensor<?x?xf32> {
  %init = linalg.init_tensor [%n, 9] : tensor<?x9xf32>
  %full = linalg.fill(%x, %init) : f32, tensor<?x9xf32> -> tensor<?x9xf32>
  // The pad.
  %box = linalg.pad_tensor %t low[%n, 1] high[0, 2] into %full {
  ^bb0(%i: index, %j: index):
    linalg.yield %x : f32  // Its value.
  } {my.tag} : tensor<?x6xf32> to tensor<?x9xf32>
  %wide = linalg.tensor_expand_shape %box [[0, 1], [2, 3]] : tensor<?x9xf32> into tensor<2x?x3x3xf32>
  %flat = linalg.tensor_collapse_shape %wide [[0, 1], [2, 3]] : tensor<2x?x3x3xf32> into tensor<?x9xf32>
  %rows = tensor.extract_slice %flat[1] [2] [1] : tensor<?x9xf32> to tensor<2x9xf32>
  %past = tensor.extract_slice %rows[2, 0] [0, 9] [1, 1] : tensor<2x9xf32> to tensor<0x9xf32>
  %any = tensor.cast %rows : tensor<2x9xf32> to tensor<?x?xf32>
  %vague = tensor.insert_slice %rows into %flat[0, 0] [%n, 9] [1, 1] : tensor<2x9xf32> into tensor<?x9xf32>
  %unranked = tensor.cast %rows : tensor<2x9xf32> to tensor<*xf32>
  %element = tensor.extract %unranked[%n, %n] : tensor<*xf32>
  %changed = tensor.insert %element into %unranked[%n, %n] : tensor<*xf32>
  %c2 = constant 2 : index
  %c0 = constant 0 : index
  %out = linalg.tiled_loop (%p, %q) = (%c0, %c0) to (%n, %n) step (%c2, %c2)
      ins (%in = %t: tensor<?x6xf32>) outs (%acc = %any: tensor<?x?xf32>)
      iterators["parallel", "reduction"] {
    %tile = tensor.extract_slice %in[%p, %q] [1, 1] [1, 1] : tensor<?x6xf32> to tensor<1x1xf32>
    %new = tensor.insert_slice %tile into %acc[%p, %q] [1, 1] [1, 1] : tensor<1x1xf32> into tensor<?x?xf32>
    linalg.yield %new : tensor<?x?xf32>
  }
  return %out : tensor<?x?xf32>
}

func @buffers(%a: memref<?x?xf32>, %b: memref<?x?xf32>, %c: memref<?x?x?xf32>, %m: memref<8x16x4xf32>,
              %t: tensor<?x?xf32>, %s: memref<4x6xf32, offset: ?, strides: [6, 1]>, %n: index, %x: f32) {
  linalg.copy(%a, %b) : memref<?x?xf32>, memref<?x?xf32>
  linalg.copy(%a, %b) {inputPermutation = #swap} : memref<?x?xf32>, memref<?x?xf32>
  linalg.conv(%c, %c, %c) {strides = [2], dilations = [3]} : memref<?x?x?xf32>, memref<?x?x?xf32>, memref<?x?x?xf32>
  linalg.pooling_max(%a, %a, %b) {strides = [2, 1]} : memref<?x?xf32>, memref<?x?xf32>, memref<?x?xf32>
  linalg.conv_1d_ncw ins(%c, %c : memref<?x?x?xf32>, memref<?x?x?xf32>) outs(%c : memref<?x?x?xf32>)
  linalg.conv_1d_nwc ins(%c, %c : memref<?x?x?xf32>, memref<?x?x?xf32>) outs(%c : memref<?x?x?xf32>)
  linalg.matmul ins(%t, %a : tensor<?x?xf32>, memref<?x?xf32>) outs(%b : memref<?x?xf32>)
  linalg.generic {indexing_maps = [#swap, affine_map<(i, j) -> (i, 0)>], iterator_types = ["parallel", "window"]}
      ins(%a : memref<?x?xf32>) outs(%b : memref<?x?xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  }
  %0 = memref.subview %m[1, 0] [1, 4] [1, 1] : memref<8x16x4xf32> to memref<4x4xf32, offset: 64, strides: [4, 1]>
  %1 = memref.collapse_shape %s [[0, 1]] : memref<4x6xf32, offset: ?, strides: [6, 1]> into memref<24xf32, offset: ?, strides: [1]>
  %2 = memref.expand_shape %a [[0], [1, 2]] : memref<?x?xf32> into memref<?x?x1xf32>
  %3 = memref.buffer_cast %t : memref<?x?xf32>
  %4 = memref.clone %3 : memref<?x?xf32> to memref<?x?xf32>
  %5 = memref.tensor_load %4 : memref<?x?xf32>
  memref.tensor_store %5, %a : memref<?x?xf32>
  %plain = memref.reinterpret_cast %a to offset: [%n], sizes: [4], strides: [1] : memref<?x?xf32> to memref<4xf32>
  memref.assume_alignment %a, 8 : memref<?x?xf32>
  %6 = affine.parallel (%i) = (0) to (4) reduce ("minf") -> f32 {
    affine.yield %x : f32
  }
  %7 = affine.for %i = 1 to %n iter_args(%y = %x) -> f32 {
    affine.yield %y : f32
  }
  %8:2 = scf.parallel (%i) = (%n) to (%n) step (%n) init (%x, %n) -> (f32, index) {
    scf.reduce(%x) : f32 {
    ^bb0(%l: f32, %r: f32):
      %sum = addf %l, %r : f32
      scf.reduce.return %sum : f32
    }
    %twice = addi %i, %i : index
    scf.reduce(%twice) : index {
    ^bb0(%l: index, %r: index):
      scf.reduce.return %l : index
    }
  }
  scf.parallel (%i) = (%n) to (%n) step (%n) {
    scf.yield
  }
  return
}

func @vectors(%v: vector<4xf32>, %w: vector<4x8xi32>, %k: i32, %t: tensor<?x?xf32>, %i: index, %mask: vector<2x4xi1>) {
  %0 = vector.extract %w[1] : vector<4x8xi32>
  %1 = vector.extract %w[1 : i64, 2] : vector<4x8xi32>
  %2 = vector.insert %1, %w[1 : i64, 3] : i32 into vector<4x8xi32>
  %3 = vector.extractelement %v[%k : i32] : vector<4xf32>
  %4 = vector.insertelement %3, %v[%k : i32] : vector<4xf32>
  %5 = vector.reduction "add", %v, %3 : vector<4xf32> into f32
  %6 = vector.reduction "min", %0 : vector<8xi32> into i32
  %7 = vector.multi_reduction #vector.kind<max>, %w [0] : vector<4x8xi32> to vector<8xi32>
  %8 = vector.transpose %w, [1, 0] : vector<4x8xi32> to vector<8x4xi32>
  %9 = vector.shuffle %v, %v [0, 5] : vector<4xf32>, vector<4xf32>
  %10 = vector.constant_mask [2] : vector<4xi1>
  %11 = vector.outerproduct %0, %k, %0 {kind = #vector.kind<min>} : vector<8xi32>, i32
  %12 = vector.contract {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>],
      iterator_types = ["reduction"]} %v, %v, %3 : vector<4xf32>, vector<4xf32> into f32
  %13 = vector.transfer_read %t[%i, %i], %3, %mask {permutation_map = #swap} : tensor<?x?xf32>, vector<2x4xf32>
  %14 = vector.transfer_write %13, %t[%i, %i] : vector<2x4xf32>, tensor<?x?xf32>
  %15 = vector.extract_strided_slice %v {offsets = [1], sizes = [2], strides = [1]} : vector<4xf32> to vector<2xf32>
  vector.print %v : vector<4xf32>
  return
}
